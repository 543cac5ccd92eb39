"""Rules that decide what an animal does. Each is a class, as a user's own is."""

from .base import BUILT_IN, Behaviour, trait
from .built_in.chooser import Chooser
from .built_in.exciter import Exciter
from .built_in.independent import Independent
from .built_in.oscillator import Oscillator
from .built_in.resetter import Resetter
from .built_in.territorial import Territorial, TerritorialOscillator
from .plugins import load_plugin

BUILT_IN |= {
    "resetter": Resetter,
    "oscillator": Oscillator,
    "exciter": Exciter,
    "independent": Independent,
    "chooser": Chooser,
    "territorial": Territorial,
    "territorial-oscillator": TerritorialOscillator,
}

__all__ = ["Behaviour", "load_plugin", "trait"]
