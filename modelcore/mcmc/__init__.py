"""Bayesian fits, by NUTS."""
