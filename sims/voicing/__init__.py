"""`voice`: from recordings to a species."""

from .voicing import VoiceResult, voice

__all__ = ["VoiceResult", "voice"]
