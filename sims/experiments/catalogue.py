"""The experiments by name. Each lives in the module of that name, with _ for -."""

from importlib import import_module

from ...core.errors import InputError, suggest
from .study import Study

EXPERIMENTS: dict[str, str] = {
    "chucks": "How females' preference for chucks fades as chorus noise rises",
    "wild-males": "Túngara males, by rule and by net, against wild ones; deaf, alone and cut",
    "injury": "A CMAC relearns a body that loses half the strength of one side",
    "reflexes": "Survival and matings under a hunting bat, with and without fuzzy reflexes",
    "functional-link": "Products of delay taps learn a pulse period, against two other learners",
    "dear-enemy": "Bullfrogs tolerate neighbours at home, and challenge strangers",
    "cricket": "A recurrent net, a delay line and a resonator, fitted to crickets' responses",
    "recognition": "Which nets can evolve to tell a whine from noise, its reversal and a rise",
    "activation-rate": "How often an animal must think, and whether evolution finds that rate",
    "communication": "Whether foragers evolve food calls, among kin and among strangers",
    "signals": "Whether a sender and a listener evolve words for 2 to 8 cues",
    "words": "How far a language of rhythms gets with 8, 16 and 32 cues",
    "chorus-timing": "Whether a male evolves to call just ahead of a deaf rival",
    "structure": "Whether a bare net grows delays or feedback just where a task needs them",
    "speciation": "Whether one population splits in two, with tuned ears, flat ears and none",
    "pond": "The living pond's late animals against earlier ones, deafened and without memory",
}


def find_study(name: str) -> Study:
    if name not in EXPERIMENTS:
        raise InputError(f"there is no experiment '{name}'; {suggest(name, EXPERIMENTS)}")
    return import_module(f".{name.replace('-', '_')}", __package__).STUDY
