"""Learning species from recordings, with the ears and the net that animals have."""

from .classifying import Classification, classify
from .evaluation import Evaluation, evaluate
from .training import TrainResult, train
from .validation import Validation

__all__ = [
    "Classification",
    "Evaluation",
    "TrainResult",
    "Validation",
    "classify",
    "evaluate",
    "train",
]
