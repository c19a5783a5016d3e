"""Checks of a fit against its data, most of them by simulation."""
