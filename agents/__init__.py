"""One animal's parts, with no world in them."""

from .bam.model import BAM
from .behaviours import Behaviour, load_plugin, trait
from .cmac import CMAC
from .functional_link.model import FunctionalLinkNet
from .fuzzy import FuzzyController
from .nets.brain import Brain
from .nets.recurrent import RecurrentNet

__all__ = [
    "BAM",
    "CMAC",
    "Behaviour",
    "Brain",
    "FunctionalLinkNet",
    "FuzzyController",
    "RecurrentNet",
    "load_plugin",
    "trait",
]
