"""What an animal acts with: its voice, its legs and its energy."""
