"""The recogniser's fixed layers, which turn band levels into a pattern of rhythm by frequency.

    levels -> adaptation -> resonators and delay lines -> products -> pooling -> normalisation

They are ordinary layers of a brain, so an animal computes them as `classify` does. Every constant
is a modelling choice.
"""

import functools
from typing import NamedTuple

import numpy as np

from ...agents.nets.recogniser import BANDS, NEWS, TICK_HZ, level_names
from ...agents.nets.step_sparse import SparseNet
from ...agents.perception.ears import LEVEL_UNIT_DB
from ...audio.ear import Ear
from ...audio.levels import to_db
from .circuit import Circuit, Units

RATES_HZ = (0.6, 1.25, 2.5, 5, 10, 20, 40, 75)  # of calls, notes and pulses
SETTLE_TICKS = round(7 * TICK_HZ)  # after which the start is forgotten

_BACKGROUND_S = 1.5
_BACKGROUND_SHARE = 0.75  # of it is taken away: with all, an unbroken call would count for nothing
_SOFTNESS_DB = 8.0  # a band's response falls by a factor of e over this, when it is low
_WIND_HZ = 500.0  # sensitivity falls below this, or lower in an ear for low calls
_MEAN_RESPONSE = 0.1  # which the shared inhibition maintains
_RELEASE_DB_PER_S = 20.0
_TILT = 0.2  # slow changes are the largest in all natural sound, so fast ones are raised
_POOL_S = 0.35
_REGIONS = 8
_SWEEP_LAGS, _SWEEP_WEIGHT = (4, 12), 1 / 3
_ORDER_S, _ORDER_WEIGHT = 0.1, 1 / 3
_NOISE_SALIENCE = 0.003  # that of steady noise, below which nothing is amplified further
_FAINT = 0.008  # a salience that steady noise seldom passes
_SATURATION = 6.0
_KNOWN_S, _KNOWN_SHARE, _NONE_NEWS = 0.4, 0.8, 0.5


class FixedLayers(NamedTuple):
    circuit: Circuit
    pattern: list[Units]  # together, a vector of length 1
    salience: Units


def fixed_layers(ear: Ear) -> FixedLayers:
    circuit = Circuit(level_names())
    response = _adapt(circuit, ear)
    power = circuit.square("power", response)
    pooled = [
        # What noise of the same strength would put at this rate is taken away.
        circuit.layer(
            f"rhythm{k}", BANDS, (energy, 1), (power, -np.diag(share)), time_constant_s=_POOL_S
        )
        for k, (energy, share) in enumerate(
            zip(_resonate(circuit, response), _noise_shares(ear), strict=True)
        )
    ]
    usual = circuit.layer("usual", BANDS, (response, 2), time_constant_s=0.5)
    fresh = circuit.layer("fresh", BANDS, (response, 2), (usual, -1), time_constant_s=0.01)
    pooled += [_sweeps(circuit, fresh), _order(circuit, fresh)]
    scaled, total = _normalise(circuit, "scaled", pooled, _NOISE_SALIENCE, 10)
    saturated = [
        circuit.layer(f"saturated{k}", len(units.numbers), (units, _SATURATION), tanh=True)
        for k, units in enumerate(scaled)
    ]
    least = _NOISE_SALIENCE**2
    # Without this the pattern of faint noise, once scaled up, could be anything.
    faint = circuit.curve("faint", total, lambda x: 0.1 + 5 / (1 + x / _FAINT**2), least, 10, 1)
    pattern, _ = _normalise(circuit, "pattern", [*saturated, faint], 0.5, 100)
    salience = circuit.curve("salience", total, lambda x: np.sqrt(x + least / 10), least, 10, 1)
    return FixedLayers(circuit, pattern, salience)


def add_news(circuit: Circuit, outputs: Units, salience: Units) -> None:
    """What the latest sound has added to each output, over what earlier calls left ringing."""
    count = len(outputs.numbers)
    strength = circuit.multiply("strength", outputs, salience.part([0] * count))
    known = circuit.layer("known", count, (strength, 1), time_constant_s=_KNOWN_S)
    # A mixture of two species is neither, and so raises the output for none.
    weights = np.diag([*[1] * (count - 1), _NONE_NEWS])
    circuit.layer(NEWS, count, (strength, weights), (known, -_KNOWN_SHARE * weights))


@functools.lru_cache(4)
def pattern_net(ear: Ear) -> SparseNet:
    """Its outputs are the pattern, whose first part is (rates, bands), and then the salience."""
    circuit, pattern, salience = fixed_layers(ear)
    return SparseNet(circuit.brain(*pattern, salience))


@functools.lru_cache(4)
def noise_power(ear: Ear) -> np.ndarray:
    """(ticks, bands): a minute of Gaussian noise, with a mean power of 1 in every band."""
    y = np.random.default_rng(0).standard_normal(61 * ear.sr, np.float32)
    power = ear.power(y, ear.sr)[round(TICK_HZ) :]
    return power / power.mean(axis=0)


def wind_db(ear: Ear) -> np.ndarray:
    """How much each band is played down, since low sound is mostly wind."""
    return to_db(1 + min(_WIND_HZ, 4 * ear.low_hz) / ear.centres_hz)


def _adapt(circuit: Circuit, ear: Ear) -> Units:
    """Each band's response, from 0 to 1, against its own background and the loudest bands."""
    levels, inhibition = circuit.inputs, Units("inhibition", [0], lag=1)
    background = circuit.layer("background", BANDS, (levels, 1), time_constant_s=_BACKGROUND_S)
    gain = LEVEL_UNIT_DB / (2 * _SOFTNESS_DB)
    excited = circuit.layer(
        "excited",
        BANDS,
        (levels, gain),
        (background, -gain * _BACKGROUND_SHARE),
        (inhibition, np.full((1, BANDS), -gain)),
        bias=-gain * wind_db(ear) / LEVEL_UNIT_DB,
        tanh=True,
    )
    response = circuit.layer("response", BANDS, (excited, 0.5), bias=0.5)
    # An integrator, so that a change of level is cancelled in full.
    release = _RELEASE_DB_PER_S / LEVEL_UNIT_DB / TICK_HZ
    mean = np.full((BANDS, 1), release / _MEAN_RESPONSE / BANDS)
    circuit.layer("inhibition", 1, (inhibition, 1), (response, mean), bias=-release)
    return response


def _resonate(circuit: Circuit, response: Units) -> list[Units]:
    """For each rate, the squares of units that ring at it through their own delayed values."""
    change = circuit.layer("change", BANDS, (response, 2), (response.ago(2), -2))
    energies = []
    for k, rate_hz in enumerate(RATES_HZ):
        turn = 2 * np.pi * rate_hz / TICK_HZ
        sharpness = 1 if rate_hz < 2 else max(1.4, rate_hz / 30)
        kept = 1 / (1 + np.tan(turn / sharpness / 2))
        own = Units(f"ringing{k}", range(BANDS))
        circuit.layer(
            own.layer,
            BANDS,
            (change, (1 - kept) * (rate_hz / 5) ** _TILT),
            (own.ago(1), 2 * kept * np.cos(turn)),
            (own.ago(2), 1 - 2 * kept),
        )
        energies.append(circuit.square(f"energy{k}", own))
    return energies


def _sweeps(circuit: Circuit, fresh: Units) -> Units:
    """Each band times its neighbour a little earlier: positive where pitch rises."""
    lower, upper = fresh.part(range(BANDS - 1)), fresh.part(range(1, BANDS))
    drives = []
    for lag, own in zip(_SWEEP_LAGS, np.eye(len(_SWEEP_LAGS)), strict=True):
        rising = circuit.multiply(f"rising{lag}", upper, lower.ago(lag))
        falling = circuit.multiply(f"falling{lag}", lower, upper.ago(lag))
        sweep = circuit.layer(
            f"sweep{lag}", BANDS - 1, (rising, 1), (falling, -1), time_constant_s=_POOL_S
        )
        drives.append((sweep, np.kron(own, _SWEEP_WEIGHT * _regions(BANDS - 1))))
    return circuit.layer("sweeps", len(_SWEEP_LAGS) * _REGIONS, *drives)


def _order(circuit: Circuit, fresh: Units) -> Units:
    """For each pair of regions of the spectrum: positive where the higher follows the lower."""
    region = circuit.layer("region", _REGIONS, (fresh, _ORDER_WEIGHT * _regions(BANDS)))

    def now_and_lately(name: str, numbers: np.ndarray) -> tuple[Units, Units]:
        now = circuit.layer(name, len(numbers), (region, np.eye(_REGIONS)[:, numbers]))
        return now, circuit.layer(
            f"{name}_lately", len(numbers), (now, 1), time_constant_s=_ORDER_S
        )

    (low, low_lately), (high, high_lately) = map(
        now_and_lately, ("low", "high"), np.triu_indices(_REGIONS, 2)
    )
    up, down = circuit.multiply("up", high, low_lately), circuit.multiply("down", low, high_lately)
    return circuit.layer("order", len(low.numbers), (up, 1), (down, -1), time_constant_s=_POOL_S)


def _regions(bands: int) -> np.ndarray:
    """(bands, regions): overlapping triangles."""
    apart = np.arange(bands)[:, None] - np.linspace(1, bands - 2, _REGIONS)
    return np.maximum(0, 1 - abs(apart) * _REGIONS / BANDS)


def _normalise(
    circuit: Circuit, name: str, groups: list[Units], floor: float, most: float
) -> tuple[list[Units], Units]:
    """The groups over their joint length, or over `floor` if that is more; and its square."""
    squares = [circuit.square(f"{name}_squares{k}", units) for k, units in enumerate(groups)]
    total = circuit.layer(f"{name}_total", 1, *((s, np.ones((len(s.numbers), 1))) for s in squares))
    gain = circuit.curve(
        f"{name}_gain", total, lambda x: (x + floor**2) ** -0.5, floor**2, most, BANDS
    )
    return [
        circuit.multiply(f"{name}{k}", units, gain.part(range(len(units.numbers))))
        for k, units in enumerate(groups)
    ], total


@functools.lru_cache(4)
def _noise_shares(ear: Ear) -> np.ndarray:
    """(rates, bands): each resonator's energy in steady noise, for a unit of its band's power."""
    circuit = Circuit(level_names())
    response = _adapt(circuit, ear)
    net = SparseNet(circuit.brain(circuit.square("power", response), *_resonate(circuit, response)))
    levels = (30 + to_db(noise_power(ear))) / LEVEL_UNIT_DB
    means = net.run(levels, np.arange(SETTLE_TICKS, len(levels))).mean(axis=0).reshape(-1, BANDS)
    return means[1:] / means[0]
