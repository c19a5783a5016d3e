"""Tidy tables in, Plotly figures out."""
