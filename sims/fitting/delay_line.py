"""A brain of delay lines and a recurrent layer, whose output is the log-odds of starting a call.

    onsets -> gates -> traces -> (delays) -> taps -> recurrent units -> call
                                               \\_______________________/
Only the weights into `call` are learned, so the training has one best answer.
"""

import math

import numpy as np

from ...agents.nets.architecture import (
    INPUTS,
    MAX_LAG,
    MAX_TIME_CONSTANT_S,
    Architecture,
    Layer,
    Link,
)
from ...agents.nets.brain import Brain
from ...agents.nets.recurrent import RecurrentNet
from ...agents.perception.ears import LEVEL_UNIT_DB
from .staging import THRESHOLD_DB, Stage

SENSES = ("own_call_began", "call_began", "loudness", "chance")
OWN, HEARD, LOUDNESS, CHANCE = range(4)
READ_OUT = ("taps", "recurrent")
_TAPS, _UNITS = 12, 24
_EARLY = 0.12  # of the usual interval
_SHUT = 30.0  # a gate's drive when there is no onset
_CHANCE_UNIT = 10.0  # of log-odds, in the sense `chance`


def blank_brain(stage: Stage, group: int) -> Brain:
    """Everything but the weights into `call`. Its lines are its own, others', and loud others'."""
    delays, widths = _taps(stage, group)
    lines, count = 2 + (stage.segments.near_m > 0), len(delays)
    size, tick_s = lines * count, 1 / stage.tick_hz
    slow_s = tuple(np.repeat(widths * tick_s, lines).clip(0, MAX_TIME_CONSTANT_S).tolist())
    layers = (
        Layer(name="gates", size=lines, start=(-1,)),
        Layer(name="traces", size=size, kind="linear", time_constant_s=slow_s),
        Layer(name="taps", size=size, time_constant_s=slow_s),
        Layer(name="recurrent", size=_UNITS),
        Layer(name="call", size=1, kind="linear"),
    )
    links = (
        Link(name="onsets", source=INPUTS, target="gates", units=(OWN, HEARD, LOUDNESS)),
        # A call's level is read an activation after its onset, when it fills the whole reading.
        Link(name="late_onset", source=INPUTS, target="gates", units=(HEARD,), lag=1),
        Link(name="pulses", source="gates", target="traces"),
        *(
            Link(
                name=f"tap{k}",
                source="traces",
                target="taps",
                lag=lag,
                units=tuple(range(k * lines, (k + 1) * lines)),
            )
            for k, lag in enumerate(delays.tolist())
        ),
        Link(name="mixing", source="taps", target="recurrent"),
        Link(name="feedback", source="recurrent", target="recurrent"),
        *(Link(name=f"from_{name}", source=name, target="call") for name in READ_OUT),
        Link(name="chance", source=INPUTS, target="call", units=(CHANCE,)),
    )
    architecture = Architecture(
        inputs=SENSES, outputs=("call",), output_units=(("call", 0),), layers=layers, links=links
    )
    brain = Brain(
        architecture, architecture.blank_genes(), stage.tick_hz, {"group": stage.names[group]}
    )
    brain["gates.bias"][:] = -_SHUT
    brain["onsets.weights"][[OWN, HEARD], [0, 1]] = 2 * _SHUT
    if lines > 2:  # half open for a caller at the edge of those that are near, and graded over 6 dB
        brain["late_onset.weights"][0, 2], brain["onsets.weights"][LOUDNESS, 2] = (
            _SHUT,
            LEVEL_UNIT_DB / 6,
        )
        brain["gates.bias"][2] -= LEVEL_UNIT_DB / 6 * loudness_at(stage, stage.segments.near_m)
    # A gate rests at -1. One onset lifts a trace to 1, and its tap saturates if there are several.
    gains = 0.5 / -np.expm1(-1 / widths)
    brain["pulses.weights"][:] = np.kron(gains, np.eye(lines))
    brain["traces.bias"][:] = np.repeat(gains, lines)
    for k in range(count):
        brain[f"tap{k}.weights"][:, k * lines : (k + 1) * lines] = np.eye(lines)
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(count, lines, _UNITS))
    mixing = (mixing + np.roll(mixing, 1, axis=0) + np.roll(mixing, -1, axis=0)) * 0.9
    brain["mixing.weights"][:] = mixing.reshape(size, _UNITS)
    brain["recurrent.bias"][:] = rng.normal(0, 0.7, _UNITS)
    brain["feedback.weights"][:] = rng.normal(0, 0.4 / math.sqrt(_UNITS), (_UNITS, _UNITS))
    brain["chance.weights"][:] = _CHANCE_UNIT
    return brain


def loudness_at(stage: Stage, distance_m: float) -> float:
    return (stage.level_db - 20 * math.log10(distance_m / 0.5) - THRESHOLD_DB) / LEVEL_UNIT_DB


def _taps(stage: Stage, group: int) -> tuple[np.ndarray, np.ndarray]:
    """Each tap's delay and width, in ticks. They spread with age, but close up at the period."""
    usual = stage.observed.intervals_s[group] * stage.tick_hz
    longest = max(stage.segments.gap_s * stage.tick_hz / 2, 3 * usual)
    middles = np.r_[
        np.geomspace(1, 0.6 * usual, _TAPS - 2), usual * np.array([0.78, 0.93, 1.1, 1.4])
    ]
    middles = np.r_[middles, np.geomspace(2 * usual, longest, 2 + (longest > 10 * usual))]
    widths = np.maximum(np.gradient(middles) / 2, 0.5)
    delays = np.maximum(
        np.rint(middles - 1.5 * widths), np.arange(len(middles)) * (middles < usual / 2)
    )
    return np.minimum(delays, min(2 * usual, MAX_LAG)).astype(int), widths


def read_out(brain: Brain, senses: np.ndarray) -> np.ndarray:
    """(callers, ticks, units): what `call` reads, given (callers, ticks, SENSES)."""
    net = RecurrentNet.from_brain(brain)
    return np.concatenate([net.run(senses, layer=name, threads=1) for name in READ_OUT], axis=-1)


def kinds_of_weight(stage: Stage, brain: Brain, group: int) -> np.ndarray:
    """Numbers the units that `call` reads: by line, early or late, and last the recurrent ones.

    Early taps are apart since answers can be strong there, though later calls have no effect.
    """
    sizes, usual = brain.architecture.sizes, stage.observed.intervals_s[group] * stage.tick_hz
    late = _taps(stage, group)[0] > _EARLY * usual
    kinds = (2 * np.arange(sizes["gates"]) + late[:, None]).ravel()
    return np.r_[kinds, np.full(sizes["recurrent"], 2 * sizes["gates"])]


def with_weights(brain: Brain, weights: np.ndarray, bias: float) -> Brain:
    trained = Brain(brain.architecture, brain.genes.copy(), brain.activation_hz, brain.extras)
    taps = brain.architecture.sizes["taps"]
    trained["from_taps.weights"][:, 0], trained["from_recurrent.weights"][:, 0] = np.split(
        weights, [taps]
    )
    trained["call.bias"][:] = bias
    return trained


def listens_for(brain: Brain, stage: Stage, group: int) -> dict[str, np.ndarray]:
    """How one call moves the log-odds of calling, by the time since it.

    A heard call's effect is averaged over when it comes among calls of the usual rhythm.
    """
    usual = round(stage.observed.intervals_s[group] * stage.tick_hz)
    shown, call = round(1.5 * usual), round(stage.calls_s[group] * stage.tick_hz)
    net, near_m = RecurrentNet.from_brain(brain), stage.segments.near_m
    silence = np.zeros((8, 2 * usual + shown, len(SENSES)))
    beats = (np.arange(silence.shape[1]) + (np.arange(8)[:, None] + 0.5) * usual // 8) % usual == 0
    rhythm = silence.copy()
    rhythm[..., OWN] = beats

    def effect(before: np.ndarray, sense: int, distance_m: float) -> np.ndarray:
        after = before.copy()
        after[:, -shown, sense] = 1
        after[:, -shown:, LOUDNESS][:, :call] = loudness_at(stage, distance_m)
        return (net.run(after) - net.run(before))[:, -shown:, 0].mean(axis=0)

    heard = {"a near call": near_m / 2, "a far call": 2 * near_m} if near_m > 0 else {"a call": 2}
    curves = {f"{name} that it hears": effect(rhythm, HEARD, at_m) for name, at_m in heard.items()}
    own = effect(silence, OWN, 0.5)
    own[:call] = np.nan  # it can't call while it is calling
    return {"time_s": (1 + np.arange(shown)) / stage.tick_hz, "its own call": own} | curves
