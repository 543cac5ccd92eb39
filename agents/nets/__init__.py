"""Recurrent nets with delay lines: their shape, their files, and the kernels that step them."""
