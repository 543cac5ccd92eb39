"""One animal's parts, with no world in them."""

from .bam.model import BAM
from .cmac import CMAC
from .functional_link.model import FunctionalLinkNet
from .fuzzy import FuzzyController
from .nets.brain import Brain
from .nets.recurrent import RecurrentNet

__all__ = ["BAM", "CMAC", "Brain", "FunctionalLinkNet", "FuzzyController", "RecurrentNet"]
