"""From a checked scenario to the arrays of a batch of worlds."""
