"""Functional-link nets: a linear unit on fixed nonlinear terms."""
