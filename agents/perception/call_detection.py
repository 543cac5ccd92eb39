"""Picking calls out of what the ears report: against the background, and loudest first."""

from typing import Annotated

from ...core.jit import kernel
from ...core.records import Record, clear, record
from ...core.settings import Settings
from ..traits import Trait, Within

_FORGETS_DB_PER_S = 1.0  # how fast the memory of the loudest neighbour fades
_FALLS_FASTER = 4.0  # than the background rises
_OWN_ECHO_S = 0.015  # its own voice rings in its ears for this long

ATTENTION = record(
    background_db="f4",
    loudest_db="f4",
    peak_db="f4",
    awake="?",
    hearing="?",  # a call is under way
    began="?",  # at this activation
    heard_until_s="f8",
    own_until_s="f8",
)


class AttentionSettings(Settings):
    """Which sounds a classic caller or a chooser takes for calls."""

    detect_db: Annotated[Trait, Within(0.1, 100)] = 6.0
    """How far a call must rise above the running background. A modelling choice."""
    background_s: Annotated[Trait, Within(0.01, 1000)] = 3.0
    """The time constant with which the background rises. A modelling choice."""
    attend_db: Annotated[Trait, Within(0, 200)] = 200.0
    """It ignores calls more than this far below its loudest neighbour's."""
    fade_db: Annotated[Trait, Within(1, 200)] = 15.0
    """A call is over once it falls this far below its peak. A modelling choice."""
    bridge_s: Annotated[Trait, Within(0, 10)] = 0.04
    """Gaps up to this long, as between pulses, don't end a call."""


@kernel
def attend(animal: Record, now_s: float, step_s: float) -> None:
    """Follow the background, and mark where attended calls begin and end."""
    mind, traits, level_db = animal.attention, animal.traits, animal.ear.level_db
    mind.began = False
    if animal.voice.sound >= 0 and animal.voice.calling:
        mind.own_until_s = now_s + step_s + _OWN_ECHO_S
    if now_s <= mind.own_until_s:
        mind.hearing = False
        clear(animal.impression)
        return
    if not mind.awake:
        mind.awake, mind.background_db = True, level_db
    excess_db = level_db - mind.background_db
    haste = 1.0 if excess_db > 0 else _FALLS_FASTER
    mind.background_db += excess_db * min(1.0, haste * step_s / traits.background_s)
    mind.loudest_db -= _FORGETS_DB_PER_S * step_s
    stands_out = excess_db > traits.detect_db
    if stands_out:
        mind.loudest_db = max(mind.loudest_db, level_db)
    if mind.hearing:
        mind.peak_db = max(mind.peak_db, level_db)
        if excess_db > traits.detect_db / 2 and level_db > mind.peak_db - traits.fade_db:
            mind.heard_until_s = now_s
        elif now_s - mind.heard_until_s > traits.bridge_s:
            mind.hearing = False
    elif stands_out and level_db >= mind.loudest_db - traits.attend_db:
        mind.hearing = mind.began = True
        mind.peak_db, mind.heard_until_s = level_db, now_s
