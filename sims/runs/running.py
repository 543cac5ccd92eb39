"""Simulating a scenario headless, into a folder."""

import contextlib
import math
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.random import fresh_seed
from ...envs import Scenario, World, load_scenario
from ...envs.config.saving import SCENARIO
from ..folders import check_unused, new_folder
from ..resuming import own_scenario, run_named_by, set_setting
from .checkpoints import (
    CHECKPOINT,
    FREE,
    clear_for_resuming,
    finished_summary,
    has_begun,
    occupy,
    resumable,
)
from .recorder import Recorder, RunResult, recording_needs
from .repeating import headless_source


def run(
    scenario: str | Path | Scenario,
    *,
    seconds: float | None = None,
    worlds: int | None = None,
    seed: int | None = None,
    audio: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    brain: str | Path | None = None,
    hours: float | None = None,
    resume: bool = False,
    threads: int | None = None,
    out: str | Path | None = None,
    progress: bool = False,
) -> RunResult:
    """Simulate a built-in scenario, a TOML file or a run's folder, and write its files.

    What is not given comes from the scenario. `settings` changes it by dotted keys. `hours` limits
    the time on the clock. Without `out`, the folder is the next free runs/NAME-001. On Ctrl-C the
    files are finished as far as the run got. `resume` goes on with the run in `out`, or with the
    scenario's latest under runs/. If any animals have a life, `hours` alone lifts the limit on
    seconds.

    >>> run("chorus", seconds=30, settings={"world.noise_db": 50}).metrics["males.calls"]
    """
    options = {
        "run.seconds": seconds,
        "run.worlds": worlds,
        "run.seed": seed,
        "record.audio": audio,
    }
    changes, deadline = with_options(settings, options), deadline_after(hours)
    if resume and isinstance(scenario, str | Path) and out is None:
        if (Path(scenario) / SCENARIO).is_file():  # even if it was killed before its first save
            scenario, out = Path(scenario) / SCENARIO, scenario
        else:
            scenario, out = run_named_by(scenario, CHECKPOINT, "run")
    name, scenario, brain, _ = headless_source(scenario, brain)
    chosen = load_scenario(scenario, changes, brain=brain)
    for key in (key for key in changes if key.startswith("evolve.")):
        warnings.warn(f"{key} has no effect on a run; use `tungara evolve`", stacklevel=2)
    endless = bool(hours and chosen.living and "run.seconds" not in changes)
    if endless and chosen.record.audio:
        raise InputError("--hours alone sets no length, and audio.wav needs one; add --seconds")
    if resume and has_begun(out):
        folder = Path(out or "")
        chosen = own_scenario(folder, chosen, changes, brain, FREE, "start a new run")
        return _resumed(folder, chosen, threads, deadline, endless, progress)
    check_unused(out, resumable_by=CHECKPOINT)
    world = World(chosen := seeded(chosen), recording_needs(chosen), threads=threads)
    recorder = Recorder(world)
    return recorder.run(new_folder(out, name), deadline, progress, endless)


def _resumed(
    folder: Path,
    scenario: Scenario,
    threads: int | None,
    deadline: float,
    endless: bool,
    progress: bool,
) -> RunResult:
    with contextlib.ExitStack() as held:
        occupy(folder, held)
        if (summary := finished_summary(folder, scenario)) is not None:
            return RunResult(folder, summary, scenario)
        saved = resumable(folder, scenario)
        world = World(scenario, recording_needs(scenario), threads=threads)
        recorder = Recorder(world, occupied=True)
        if saved:
            saved.restore(world)
        clear_for_resuming(folder, saved)
        set_setting(folder, "run", "seconds", scenario.run.seconds)
        return recorder.run(folder, deadline, progress, endless, saved)


def seeded(scenario: Scenario) -> Scenario:
    """The scenario with a seed: its own, or a new one."""
    if scenario.run.seed is not None:
        return scenario
    settings = scenario.run.model_copy(update={"seed": fresh_seed()})
    return scenario.model_copy(update={"run": settings})


def with_options(settings: Mapping[str, Any] | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, overridden by those of a command's own options that were given."""
    return {**(settings or {}), **{k: value for k, value in options.items() if value is not None}}


def deadline_after(hours: float | None) -> float:
    """A time on `time.monotonic`'s clock."""
    if hours is not None and not hours > 0:
        raise InputError(f"hours is {hours}: give a number above 0")
    return time.monotonic() + 3600 * (hours or math.inf)
