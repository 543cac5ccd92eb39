"""Design, step 2: which inputs each lattice covers, and its fields' proportions."""

import numpy as np

from .spectrum import Spectrum

_FAINT = 2e-4  # of the variance: too little to earn inputs a lattice of their own
_MOST_LATTICES = 12
_SLOWEST = 0.3  # cycles per range


def proportions(spectrum: Spectrum, axes: np.ndarray) -> np.ndarray:
    """Fields to a range, up to a common factor, for a lattice over `axes`.

    Neighbouring weights are equally correlated on every axis when each width is inversely
    proportional to that axis's bandwidth.
    """
    return np.where(axes, np.maximum(spectrum.within(axes).bandwidths(), _SLOWEST), 0.0)


def covered(terms: np.ndarray) -> np.ndarray:
    """For distinct rows of booleans, whether another row has all that each one has."""
    return (terms[:, None] <= terms[None]).all(2).sum(1) > 1


def structures(spectrum: Spectrum, varying: np.ndarray) -> list[np.ndarray]:
    """Ways to share the inputs among lattices, each as booleans (lattices, inputs).

    A line that is constant along an input needs no weights along it. So a sum of terms in few
    inputs is cheapest with one lattice for each term.
    """
    options = [varying[None]]
    if not len(spectrum.power):
        return options
    terms, which = np.unique(spectrum.frequencies != 0, axis=0, return_inverse=True)
    power = np.bincount(which.ravel(), spectrum.power)
    order = np.argsort(-power)[:_MOST_LATTICES]
    terms, power = terms[order], power[order]
    for least in (0.0, _FAINT, 0.02):
        kept = terms[power >= min(least, power[0])]
        used = kept.any(0)
        options += [np.atleast_2d(used), kept[~covered(kept)], kept]
    options.append(np.eye(len(varying), dtype=bool)[terms.any(0)])
    options = [np.unique(option, axis=0) for option in options]
    return list({option.tobytes(): option for option in options}.values())
