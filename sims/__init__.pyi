from .brains import save_brain
from .choice import ChoiceResult, choose
from .evolution import EvolveResult, evolve
from .experiments import ExperimentResult, experiment
from .fitting import FitResult, fit
from .frogs.teaching import teach
from .measures.measuring import MeasureResult, measure
from .recognition import Classification, Evaluation, TrainResult, classify, evaluate, train
from .runs.recorder import RunResult
from .runs.running import run
from .sweeps import SweepResult, sweep
from .viewer import watch
from .voicing import VoiceResult, voice

__all__ = [
    "ChoiceResult",
    "Classification",
    "Evaluation",
    "EvolveResult",
    "ExperimentResult",
    "FitResult",
    "MeasureResult",
    "RunResult",
    "SweepResult",
    "TrainResult",
    "VoiceResult",
    "choose",
    "classify",
    "evaluate",
    "evolve",
    "experiment",
    "fit",
    "measure",
    "run",
    "save_brain",
    "sweep",
    "teach",
    "train",
    "voice",
    "watch",
]
