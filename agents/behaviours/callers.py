"""The two classic rules for when to call: inhibitory resetting, and the phase oscillator."""

import math
from typing import Annotated

from ...core.jit import kernel
from ...core.random import normal, uniform
from ...core.records import Record, record
from ...core.settings import Settings
from ..perception.senses import Purpose, chance
from ..traits import Trait, Within

CALLER = record(last_s="f8", due_s="f8", period_s="f8", rebound_s="f8")  # of the cycle under way


class CallerSettings(Settings):
    """The timing of a `resetter` or an `oscillator`. The defaults are modelling choices."""

    jitter: Annotated[Trait, Within(0, 0.3)] = 0.05
    """The standard deviation of its period from call to call, as a share of the period."""
    effector_s: Annotated[Trait, Within(0, 10)] = 0.05
    """The delay from triggering a call to its start. A triggered call always goes out."""
    reset_slope: Annotated[Trait, Within(0, 1)] = 0.2
    """Resetter: s in T' = T + s d, for a call heard d after its own. Low values alternate."""
    coupling: Annotated[Trait, Within(-1, 1)] = 0.4
    """Oscillator: K in the shift K (sin p - gamma sin 2p) that a call heard at phase p gives."""
    gamma: Annotated[Trait, Within(0, 1)] = 0.25
    """Oscillator: from 1/6 to 1/2, three callers settle in thirds or two against one."""


@kernel
def start_caller(animal: Record) -> None:
    caller = animal.caller
    caller.period_s = animal.traits.period_s
    caller.due_s = caller.period_s * uniform(chance(animal, 0, Purpose.PERIOD))
    caller.last_s = caller.due_s - caller.period_s


@kernel
def reset_ramp(animal: Record, now_s: float, call_s: float) -> None:
    """Greenfield's rule. A heard call holds the ramp down; the later it began, the faster the rise.

    `call_s` is the length of the animal's own call, during which the free ramp waits too.
    """
    caller, mind = animal.caller, animal.attention
    if mind.hearing and now_s >= caller.last_s:
        if mind.began:
            caller.rebound_s = (
                caller.period_s - call_s - (1 - animal.traits.reset_slope) * (now_s - caller.last_s)
            )
        caller.due_s = now_s + max(caller.rebound_s, animal.traits.effector_s)


@kernel
def shift_phase(animal: Record, now_s: float) -> None:
    """Aihara's coupling, applied as one shift for each call heard."""
    caller, traits = animal.caller, animal.traits
    if animal.attention.began and now_s >= caller.last_s:
        phase = 2 * math.pi * (1 - (caller.due_s - now_s) / caller.period_s)
        shift = traits.coupling * (math.sin(phase) - traits.gamma * math.sin(2 * phase))
        caller.due_s -= shift / (2 * math.pi) * caller.period_s


@kernel
def trigger_if_due(animal: Record, tick: int, tick_s: float, step_s: float) -> None:
    """Commit to the next call if waiting one more activation would make it late."""
    caller, traits, now_s = animal.caller, animal.traits, tick * tick_s
    if now_s >= caller.last_s and now_s + step_s + traits.effector_s > caller.due_s:
        caller.last_s = max(caller.due_s, now_s + tick_s)
        animal.voice.next_tick = round(caller.last_s / tick_s)
        wobble = min(max(normal(chance(animal, tick + 1, Purpose.PERIOD)), -3.0), 3.0)
        caller.period_s = traits.period_s * (1 + traits.jitter * wobble)
        caller.due_s = caller.last_s + caller.period_s
