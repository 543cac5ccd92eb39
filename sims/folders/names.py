"""The names of the files that more than one command knows."""

import functools
from importlib.metadata import version
from pathlib import Path

DEFAULT_PARENT = Path("runs")
MARK, LOCK = ".tungara.json", ".lock"
SUMMARY, REPORT, POLICY = "summary.json", "report.html", "policy.toml"
PICKS = "picks.csv"
PLAN, CELLS, RECEIPT = "sweep.json", "cells", "cell.json"  # in a sweep's folder, and in each cell
CHECKPOINTS = {"run": "world.npz", "evolution": "checkpoint.npz", "sweep": PLAN}  # what can resume
LINEAGES, VOICES, VOICE_SOUND = "lineages.csv", "voices.csv", "voices.flac"  # of a living pond


def cue_sound(cue: int) -> str:
    return f"cue-{cue}.wav"


def cell_name(condition: int, replicate: int) -> str:
    """Where a sweep keeps one cell, within its folder."""
    return f"{CELLS}/{condition}-{replicate}"


def condition_name(condition: int | str) -> str:
    """Where a sweep keeps one condition's scenario, within its folder."""
    return f"conditions/{condition}.toml"


@functools.cache
def own_version() -> str:
    return version("tungara")
