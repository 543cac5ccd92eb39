"""Rules that decide what an animal does."""
