"""The parts of the `symptrace` command. Each module has `register`, which adds its parsers and what they run."""
