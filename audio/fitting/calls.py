"""From cleaned calls to the notes that copy them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.settings import validate
from ..calls import Call
from .cleaning import Cut
from .notes import is_near, measure_pulsed, measure_run, spacing_s
from .segments import Run, alike, runs_of
from .spectra import analytic

_MOST_TRIED, _TRIED_S = 3, 4.0  # calls that are each measured, and their length in all
_MOST_NOTES, _MOST_COUNTED = 5, 7
_SHARED = 0.4  # of the calls, that must have the same parts
_RARE = 0.15  # a last note that fewer calls have is more likely another animal's


def candidates(cuts: list[Cut], sr: int) -> Iterator[Call]:
    """Calls of notes, measured from the first few cuts: as one note, and part by part.

    How often the last note repeats comes from all the cuts.
    """
    calls = [_runs(cut, sr) for cut in cuts]
    models = calls[: _tried(cuts)]
    # The commonest call may lack an ornament that many others have.
    models += [call for call in calls if len(call) == len(calls[0]) + 1][:1]
    for model in models:
        matched = [runs for call in calls if (runs := _lined_up(model, call))]
        common = sum(bool(runs[-1]) for runs in matched) >= _RARE * len(matched)
        common &= len(model) == 1 or len(matched) > _SHARED * len(calls)
        if len(model) <= _MOST_NOTES and common:
            yield _fitted(model, matched)
        if len(model) > 1:
            whole = [[sound for run in model for sound in run]]
            yield _fitted(whole, [whole])


def pulsed_candidates(cuts: list[Cut], sr: int, pulse_hz: float) -> Iterator[Call]:
    """Calls of one note that pulses at about this rate, from the same cuts."""
    for cut in cuts[: _tried(cuts)]:
        keys = measure_pulsed([sound for run in _runs(cut, sr) for sound in run], pulse_hz).keys
        yield _call({"note1": keys})


def states_rate(call: Call, pulse_hz: float) -> bool:
    """Whether some note pulses, or repeats, at about this rate."""
    return any(
        is_near(note.pulse_hz, pulse_hz)
        or (note.repeats != 1 and is_near(1 / (note.duration_s + note.gap_s), pulse_hz))
        for note in call.notes.values()
    )


def _runs(cut: Cut, sr: int) -> list[Run]:
    return runs_of(analytic(np.pad(cut.clean, sr // 50)), sr, cut.residue)


def _tried(cuts: list[Cut]) -> int:
    lengths_s = np.cumsum([cut.span.duration_s for cut in cuts[:_MOST_TRIED]])
    return 1 + int(np.searchsorted(lengths_s[:-1], _TRIED_S))


def _lined_up(model: list[Run], call: list[Run]) -> list[Run] | None:
    """With an empty run for the model's last one, if that is all that the call lacks."""
    if len(model) - len(call) not in (0, 1):
        return None
    pairs = zip(model, call, strict=False)
    if all(alike(*(max(run, key=lambda sound: sound.peak) for run in pair)) for pair in pairs):
        return [*call, []][: len(model)]
    return None


def _fitted(typical: list[Run], matched: list[list[Run]]) -> Call:
    notes: dict[str, Any] = {}
    measured = [measure_run(run, run is typical[0]) for run in typical]
    end_s = measured[0].start_s
    for place, (run, note) in enumerate(zip(typical, measured, strict=True)):
        others = [runs[place] for runs in matched]
        duration_s, keys = note.keys["duration_s"], dict(note.keys)
        counted = note.repeated or (place > 0 and len(run) == 1)
        counts = [len(other) if counted else min(len(other), 1) for other in others]
        repeats = len(run) if note.repeated else 1
        # One gap serves before the note and between its repeats.
        gap_s = spacing_s(run) - duration_s if note.repeated else note.start_s - end_s
        if place or note.repeated:
            keys["gap_s"] = max(gap_s, 0)
        if place:
            keys["level_db"] = round(
                float(np.clip(note.level_db - measured[0].level_db, -80, 40)), 1
            )
        if place == len(typical) - 1 and len(set(counts)) > 1 and max(counts) <= _MOST_COUNTED:
            keys["repeats"] = [Counter(counts)[count] for count in range(max(counts) + 1)]
        elif repeats > 1:
            keys["repeats"] = repeats
        notes[f"note{place + 1}"] = keys
        end_s = note.start_s + repeats * duration_s + (repeats - 1) * keys.get("gap_s", 0)
    return _call(notes)


def _call(notes: dict[str, Any]) -> Call:
    return validate(Call, {"notes": _rounded(notes)}, "the fit went astray")


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [_rounded(each) for each in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value
