"""Maximum marginal likelihood, for any family that supplies conditional log-densities."""
