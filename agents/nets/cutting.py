"""A control for any net: taking away its ways of handling time."""

from collections.abc import Collection
from typing import Literal, get_args

import numpy as np

from ...core.errors import InputError, suggest
from ...core.settings import validate
from .architecture import Architecture

Cut = Literal["delays", "feedback", "time_constants"]


def cut_architecture(whole: Architecture, cuts: Collection[str]) -> Architecture:
    """Delays are shorted and not removed, so that a steady input drives the net as it did."""
    for name in set(cuts) - set(get_args(Cut)):
        raise InputError(f"there is no cut '{name}'; {suggest(name, get_args(Cut))}")
    table, order = whole.model_dump(), list(whole.sizes)
    if "feedback" in cuts:
        table["links"] = [
            link
            for link in table["links"]
            if order.index(link["source"]) < order.index(link["target"])
        ]
    if "delays" in cuts:
        table["links"] = [link | {"delay_s": None, "lag": 0} for link in table["links"]]
    if "time_constants" in cuts:
        table["layers"] = [layer | {"time_constant_s": (0.0,)} for layer in table["layers"]]
    return validate(Architecture, table, "brain.cut")


def cut_genes(whole: Architecture, genes: np.ndarray, cuts: Collection[str]) -> np.ndarray:
    """Those of `cut_architecture`."""
    left = cut_architecture(whole, cuts)
    kept = left.blank_genes()
    for name in left.parameters:
        left.view(kept, name)[...] = whole.view(genes, name)
    if "time_constants" in cuts:
        kept[left.slices["time_constants_s"]] = 0
    return kept
