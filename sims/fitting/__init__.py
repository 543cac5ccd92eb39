"""From a table of who called when to a model chorus that can be run."""

from .fitting import DEFAULT_BEHAVIOURS, FitResult, fit

__all__ = ["DEFAULT_BEHAVIOURS", "FitResult", "fit"]
