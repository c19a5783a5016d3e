"""Whole pieces of work in one call each. The command and the server's jobs go through these too."""
