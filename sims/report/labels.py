"""World 0's calls as labels on audio.wav, for Raven and Audacity."""

import csv
import math
from pathlib import Path

import numpy as np

from ...audio.sample_rates import LOST_SHARE
from ...core.files import replacing
from ...envs.build.outdoors import medium_of
from ...envs.config.schema import Group
from ...envs.world import World
from ..soundtrack import microphone_heights_m, microphones

RAVEN, AUDACITY = "calls.selections.txt", "calls.labels.txt"
_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Annotation"),
)
_CARRIED = ("x_m", "y_m", "group", "species")  # so that measuring it finds the same neighbours
_FAINT = 0.1  # a harmonic under this share of the strongest may lie outside the box
_MARGIN = 1.1


def write_labels(folder: Path, world: World, seconds: float) -> None:
    """Each call is timed as it reaches its nearest microphone, whose channel Raven is given."""
    import soundfile

    scenario = world.scenario
    pitches = _pitches(folder)
    standing = microphones(scenario)
    points = np.c_[standing["x_m"], standing["y_m"], microphone_heights_m(scenario)].tolist()
    speed = medium_of(scenario.world).speed_m_per_s
    top_hz = soundfile.info(folder / "audio.wav").samplerate / 2
    bands = {name: _band_hz(group) for name, group in scenario.animals.items()}
    with (
        (folder / "calls.csv").open(newline="", encoding="utf-8") as calls,
        replacing(folder / RAVEN) as raven_draft,
        replacing(folder / AUDACITY) as audacity_draft,
        raven_draft.open("w", encoding="utf-8") as raven,
        audacity_draft.open("w", encoding="utf-8") as audacity,
    ):
        rows = csv.DictReader(line for line in calls if line.startswith(("world,", "0,")))
        carried = [name for name in _CARRIED if name in (rows.fieldnames or ())]
        raven.write("\t".join([*_RAVEN_COLUMNS, *carried]) + "\n")
        selection = 0
        for call in rows:
            place = float(call["x_m"]), float(call["y_m"]), scenario.animals[call["group"]].height_m
            distance_m, channel = min((math.dist(place, p), n) for n, p in enumerate(points, 1))
            start_s, end_s = (float(call[key]) + distance_m / speed for key in ("start_s", "end_s"))
            pitch = pitches.get(int(call["animal"]), 1.0)
            low_hz, high_hz = (hz * pitch for hz in bands[call["group"]])
            if call["pitch_hz"]:
                low_hz = high_hz = float(call["pitch_hz"])
            if start_s > seconds - 0.0001 or low_hz > 2 * LOST_SHARE * top_hz:
                continue
            selection += 1
            times, label = (
                f"{start_s:.4f}\t{min(end_s, seconds):.4f}",
                f"{call['group']} {call['animal']}",
            )
            box = f"{low_hz / _MARGIN:.1f}\t{min(high_hz * _MARGIN, top_hz):.1f}"
            about = "\t".join([label, *(call[name] for name in carried)])
            raven.write(f"{selection}\tSpectrogram 1\t{channel}\t{times}\t{box}\t{about}\n")
            audacity.write(f"{times}\t{label}\n")


def _pitches(folder: Path) -> dict[int, float]:
    with (folder / "animals.csv").open(newline="", encoding="utf-8") as file:
        rows = (row for row in csv.DictReader(file) if row["world"] == "0")
        return {int(row["animal"]): float(row["pitch"]) for row in rows}


def _band_hz(group: Group) -> list[float]:
    """As its call states it, or else from the lowest to the highest strong harmonic."""
    if group.call and (group.call.band_hz or group.call.file):
        return list(group.call.band_hz or (0, math.inf))
    sounded_hz = []
    for note in group.call.notes.values() if group.call else ():
        curve = (
            [hz for _, hz in note.pitch_hz] if isinstance(note.pitch_hz, tuple) else [note.pitch_hz]
        )
        strong = 1 + np.flatnonzero(np.array(note.harmonics) >= _FAINT * max(note.harmonics))
        sounded_hz += np.outer([*curve, note.end_hz or curve[0]], strong).ravel().tolist()
    return [min(sounded_hz, default=0), max(sounded_hz, default=0)]
