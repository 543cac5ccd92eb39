"""Built-in studies, each with its controls.

To add one, write a module that defines `STUDY` (see `study.Study`), and list it in `catalogue`.
"""

from .catalogue import EXPERIMENTS
from .running import ExperimentResult, experiment

__all__ = ["EXPERIMENTS", "ExperimentResult", "experiment"]
