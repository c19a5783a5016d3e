"""Models, their fits, and the comparison of fits."""
