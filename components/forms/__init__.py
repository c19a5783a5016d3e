"""The controls of a model, of a what-if scenario and of an import."""
