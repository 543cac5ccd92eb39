"""Births, deaths, inheritance and food that runs out."""
