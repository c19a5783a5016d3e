"""What a model's parameters are, and how an optimiser moves them."""
