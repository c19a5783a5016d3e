"""What-if simulations: a scenario, the trials that it gives, and their analyses."""
