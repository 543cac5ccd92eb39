"""From a behaviour's class to a function that the tick calls by its address."""
