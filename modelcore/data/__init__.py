"""From a file to a Dataset: table, then mapping, then checked values."""
