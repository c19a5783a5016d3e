"""Predictors and responses, and the integration of their likelihood over the random effects."""
