"""The tick and its phases."""
