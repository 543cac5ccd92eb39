"""How the ground reflects the sound of a point source."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

Ground = Literal["water", "grass", "forest"]


class Surface(NamedTuple):
    flow_resistivity: float  # kPa s/m^2
    reflected_m: float  # the path over which undergrowth leaves 1/e of a reflection's pressure


# Grass is from Salomons 2001. Leaf litter's resistivity is assumed, and its undergrowth is fitted.
SURFACES = {
    "water": Surface(math.inf, math.inf),
    "grass": Surface(200.0, math.inf),
    "forest": Surface(50.0, 1.0),
}
HARD = 100_000.0  # a flow resistivity from which the ground reflects everything, as water does
# On soft ground, nothing is lower than this: a body has a size, and so have blades and clods.
LOWEST_M = 0.05


def reflection(resistivity: float, f_hz: Any, wavenumbers: Any, path_m: Any, sine: Any) -> Any:
    """The complex share of pressure that is reflected, in which a positive phase is a lag.

    This is the spherical-wave coefficient (Chessell 1977), for the impedance that Delany and
    Bazley (1970) give a porous ground. `sine` is of the angle between the path and the ground.
    """
    if resistivity >= HARD:
        return 1.0
    from scipy.special import wofz

    ratio = np.maximum(f_hz, 1e-3) / resistivity
    admittance = 1 / (1 + 9.08 * ratio**-0.75 + 11.9j * ratio**-0.73)
    plane = (sine - admittance) / (sine + admittance)
    w = np.sqrt(0.5j * wavenumbers * path_m) * (sine + admittance)
    return plane + (1 - plane) * (1 + 1j * np.sqrt(np.pi) * w * wofz(w))
