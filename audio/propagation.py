"""What happens to sound between a source and a listener.

It arrives in three ways: straight, reflected by the ground, and scattered by plants. The first two
interfere. The third comes late, and adds in power.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError, suggest
from .ground import HARD, LOWEST_M, SURFACES, Ground, Surface, reflection

# Power spreads as (REFERENCE_M / max(distance, NEAREST_M)) ** 2.
REFERENCE_M = 0.5
NEAREST_M = 0.1
MAX_HEIGHT_M = 200.0

Habitat = Literal["open", "scrub", "forest"]


class Plants(NamedTuple):
    """What a habitat does to sound."""

    db_per_m: float  # absorbed, at high frequencies
    reverberation_s: float  # to fall by 60 dB, at low frequencies


# The forest's absorption is fitted to the two forests of Haupert et al. 2023. The rest is assumed.
HABITATS = {"open": Plants(0.0, 0.0), "scrub": Plants(0.17, 0.4), "forest": Plants(0.17, 1.2)}

_KELVIN = 273.15
_FOLIAGE_HZ = 1750.0  # where plants absorb half of their most
_FOLIAGE_MOST_M = 200.0  # a longer path arches over the plants (ISO 9613-2)
_UNSCATTERED_M = 50.0  # the mean free path among trunks 0.2 m thick, one to each 10 m^2
_DAMPED_HZ = 5000.0  # above this, reverberation is shorter in proportion


def absorption_db_per_m(f_hz: ArrayLike, temperature_c: Any, humidity_percent: Any) -> Any:
    """Absorption by air at one atmosphere, from ISO 9613-1."""
    f2 = np.square(f_hz, dtype=float)
    kelvin = temperature_c + _KELVIN
    warmth = kelvin / 293.15
    vapour = humidity_percent * 10 ** (4.6151 - 6.8346 * (273.16 / kelvin) ** 1.261)
    oxygen_hz = 24 + 40400 * vapour * (0.02 + vapour) / (0.391 + vapour)
    nitrogen_hz = warmth**-0.5 * (9 + 280 * vapour * np.exp(-4.170 * (warmth ** (-1 / 3) - 1)))
    oxygen = 0.01275 * np.exp(-2239.1 / kelvin) / (oxygen_hz + f2 / oxygen_hz)
    nitrogen = 0.1068 * np.exp(-3352 / kelvin) / (nitrogen_hz + f2 / nitrogen_hz)
    return 8.686 * f2 * (1.84e-11 * warmth**0.5 + warmth**-2.5 * (oxygen + nitrogen))


@dataclass(frozen=True)
class Medium:
    """The air, the ground and the plants. None leaves a setting to the ground or the habitat.

    Distances are straight from source to listener, and heights are as `raised` gives them.
    """

    temperature_c: float = 26.0
    humidity_percent: float = 80.0
    ground: Ground = "water"
    habitat: Habitat | None = None
    reverberation_s: float | None = None
    flow_resistivity: float | None = None

    def __post_init__(self) -> None:
        if self.ground not in SURFACES:
            raise InputError(f"unknown ground '{self.ground}'; {suggest(self.ground, SURFACES)}")
        if self.habitat is not None and self.habitat not in HABITATS:
            raise InputError(f"unknown habitat '{self.habitat}'; {suggest(self.habitat, HABITATS)}")
        if not -50 <= self.temperature_c <= 60:
            raise InputError(f"temperature_c is {self.temperature_c}: give -50 to 60")
        if not 0 <= self.humidity_percent <= 100:
            raise InputError(f"humidity_percent is {self.humidity_percent}: give 0 to 100")

    @property
    def speed_m_per_s(self) -> float:
        """The speed of sound in dry air. Humidity would add under 1%."""
        return 331.3 * math.sqrt(1 + self.temperature_c / _KELVIN)

    @property
    def surface(self) -> Surface:
        if self.flow_resistivity is None:
            return SURFACES[self.ground]
        return Surface(self.flow_resistivity, math.inf)

    @property
    def plants(self) -> Plants:
        plants = HABITATS[self.habitat or ("forest" if self.ground == "forest" else "open")]
        if self.reverberation_s is None:
            return plants
        return plants._replace(reverberation_s=self.reverberation_s)

    def decay_s(self, f_hz: ArrayLike) -> np.ndarray:
        """The time constant with which the power of reverberation falls."""
        return (
            self.plants.reverberation_s / math.log(1e6) / np.hypot(1, np.divide(f_hz, _DAMPED_HZ))
        )

    def raised(self, height_m: ArrayLike) -> np.ndarray:
        """Heights as sound has them."""
        return np.maximum(height_m, 0.0 if self.surface.flow_resistivity >= HARD else LOWEST_M)

    def reflects(self, source_m: ArrayLike) -> bool:
        """Whether reflection matters for any of these sources.

        For one that is on a hard surface it only doubles the pressure, as in its stated level.
        """
        return bool(self.raised(source_m).any())

    def loss_db(
        self, distance_m: ArrayLike, f_hz: ArrayLike, source_m: float = 0, listener_m: float = 0
    ) -> np.ndarray:
        """(distances, frequencies): what a steady tone loses, apart from spreading."""
        distance_m, f_hz = np.ravel(distance_m).astype(float)[:, None], np.ravel(f_hz).astype(float)
        source_m, listener_m = self.raised([source_m, listener_m])
        kept = self.prompt(distance_m, f_hz, source_m, listener_m) + self.late(distance_m, f_hz)
        return -10 * np.log10(np.maximum(kept, 1e-300))

    def prompt(
        self, distance_m: Any, f_hz: Any, source_m: float, listener_m: float, blur: Any = 0.0
    ) -> np.ndarray:
        """The share of power that comes straight and by reflection, apart from spreading.

        The lag between the two is taken to be uncertain by `blur` radians.
        """
        if not self.reflects(source_m):
            return self.unscattered(distance_m, f_hz)
        both = self._both(distance_m, f_hz, source_m, listener_m, blur)
        return both / self.at_reference(f_hz, source_m)

    def late(self, distance_m: Any, f_hz: Any) -> np.ndarray:
        """The share of power that comes as reverberation, apart from spreading."""
        return self._unabsorbed(distance_m, f_hz) * self._scattered(distance_m)

    def unscattered(self, distance_m: Any, f_hz: Any) -> np.ndarray:
        """The share of power that stays on a straight or a reflected path of this length."""
        return self._unabsorbed(distance_m, f_hz) * (1 - self._scattered(distance_m))

    def reflected(self, path_m: Any, f_hz: Any, heights_m: float) -> np.ndarray:
        """The complex share of pressure on a path by way of the ground, between two heights that
        add up to `heights_m`."""
        resistivity, reflected_m = self.surface
        sine = np.minimum(heights_m / path_m, 1)
        share = reflection(resistivity, f_hz, self.wavenumbers(f_hz), path_m, sine)
        kept = np.sqrt(self.unscattered(path_m, f_hz)) * np.exp(-path_m / reflected_m)
        return share * kept

    def at_reference(self, f_hz: Any, source_m: float) -> np.ndarray:
        """How much power the ground adds where a level is stated: level with the source.

        The ripple of interference is smoothed away, or a pitch that happened to cancel there
        would be made far too loud everywhere else.
        """
        lag_m = math.hypot(REFERENCE_M, 2 * source_m) - REFERENCE_M
        blur = (self.wavenumbers(f_hz) * lag_m / 2) ** 2  # next to none under a radian of lag
        return self._both(REFERENCE_M, f_hz, source_m, source_m, blur)

    def wavenumbers(self, f_hz: Any) -> Any:
        return 2 * np.pi * f_hz / self.speed_m_per_s

    def _both(
        self, distance_m: Any, f_hz: Any, source_m: float, listener_m: float, blur: Any
    ) -> np.ndarray:
        longer_m = np.maximum(reflected_path_m(distance_m, source_m, listener_m), NEAREST_M)
        distance_m = np.maximum(distance_m, NEAREST_M)
        straight = np.sqrt(self.unscattered(distance_m, f_hz))
        echo = self.reflected(longer_m, f_hz, source_m + listener_m) * (distance_m / longer_m)
        in_phase = (echo * np.exp(1j * self.wavenumbers(f_hz) * (longer_m - distance_m))).real
        both = straight**2 + abs(echo) ** 2 + 2 * straight * in_phase * np.exp(-0.5 * blur**2)
        return np.maximum(both, 0)

    def _unabsorbed(self, distance_m: Any, f_hz: Any) -> np.ndarray:
        """A stated level is the level at `REFERENCE_M`, so the loss counts from there."""
        path_m = np.maximum(distance_m - REFERENCE_M, 0)
        loss_db = path_m * absorption_db_per_m(f_hz, self.temperature_c, self.humidity_percent)
        per_m = self.plants.db_per_m * f_hz**2 / (f_hz**2 + _FOLIAGE_HZ**2)
        return 10.0 ** (-(loss_db + np.minimum(path_m, _FOLIAGE_MOST_M) * per_m) / 10)

    def _scattered(self, distance_m: Any) -> Any:
        if not self.plants.reverberation_s:
            return 0.0
        return -np.expm1(-np.maximum(distance_m - REFERENCE_M, 0) / _UNSCATTERED_M)


def reflected_path_m(distance_m: Any, source_m: Any, listener_m: Any) -> Any:
    """The length of the path by way of the ground, from that of the straight one."""
    return np.sqrt(np.square(distance_m) + 4 * source_m * listener_m)
