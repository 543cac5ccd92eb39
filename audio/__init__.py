"""Sound, with no animals in it."""

from .calls import Call, Note
from .ear import Ear
from .levels import to_db, to_power
from .mixer import Mixer
from .noise import LoopedRecording, Noise, PinkNoise
from .propagation import Medium, absorption_db_per_m
from .sounds import Recording, Sound, Utterance

__all__ = [
    "Call",
    "Ear",
    "LoopedRecording",
    "Medium",
    "Mixer",
    "Noise",
    "Note",
    "PinkNoise",
    "Recording",
    "Sound",
    "Utterance",
    "absorption_db_per_m",
    "to_db",
    "to_power",
]
