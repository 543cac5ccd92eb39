"""Making the brains of the net frogs."""
