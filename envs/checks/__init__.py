"""Notes on settings that are valid, but will not do what was meant."""
