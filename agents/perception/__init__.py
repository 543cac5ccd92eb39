"""Hearing and the other senses: from sound at the ears to calls heard."""
