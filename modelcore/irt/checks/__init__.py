"""Simulated checks of an item response model."""
