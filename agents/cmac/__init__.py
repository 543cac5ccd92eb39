"""The CMAC: a sum of weights from overlapping local fields, and its design from samples."""

from .kernels import Tiling, learn_pair, locate, recall_pair
from .model import CMAC

__all__ = ["CMAC", "Tiling", "learn_pair", "locate", "recall_pair"]
