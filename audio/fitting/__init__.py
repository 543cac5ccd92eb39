"""From a recording to a voice: finding the caller, cutting out his calls, and fitting notes."""

from .cleaning import cut_out
from .measures import CallMeasures
from .voices import VoiceFit, fit_voice

__all__ = ["CallMeasures", "VoiceFit", "cut_out", "fit_voice"]
