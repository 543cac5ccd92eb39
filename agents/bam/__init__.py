"""A bidirectional associative memory."""
