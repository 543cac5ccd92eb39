"""Simulating a scenario headless, into a folder."""

import math
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...agents.behaviours.base import named_if_behaviour
from ...core.disk import check_disk
from ...core.errors import InputError
from ...core.random import fresh_seed
from ...envs import Scenario
from ...envs.config.saving import SCENARIO
from ..folders import Output
from ..folders.code import behaviour_digests
from ..folders.mark import remove_all
from ..folders.resuming import own_scenario, set_setting, source_digest, to_resume
from .checkpoints import CHECKPOINT, FREE, finished_summary, resumable
from .policies import check_same_roles, driven_world
from .recorder import AUDIO, Recorder, RunResult, final_files, recording_needs
from .repeating import source_of
from .sizes import MEND, audio_bytes, table_bytes
from .voices import voice_files


def run(
    scenario: str | Path | Scenario,
    *,
    seconds: float | None = None,
    worlds: int | None = None,
    seed: int | None = None,
    audio: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    brain: str | Path | None = None,
    policy: str | Callable | None = None,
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
    seconds. `policy`, or its "module:name", gives the actions of the task's animals from a row
    of observations for each; the scenario may then be an environment's id.

    >>> run("chorus", seconds=30, settings={"world.noise_db": 50}).metrics["males.calls"]
    """
    options = {
        "run.seconds": seconds,
        "run.worlds": worlds,
        "run.seed": seed,
        "record.audio": audio,
    }
    changes, deadline = with_options(settings, options), deadline_after(hours)
    if resume:
        scenario, out = to_resume(scenario, out, "run")
    source = source_of(scenario, brain, policy)
    chosen, driving = source.load(changes)
    for key in (key for key in changes if key.startswith("evolve.")):
        warnings.warn(f"{key} has no effect on a run; use `tungara evolve`", stacklevel=2)
    endless = bool(hours and chosen.living and "run.seconds" not in changes)
    if endless and chosen.record.audio:
        raise InputError("--hours alone sets no length, and audio.wav needs one; add --seconds")
    inputs = source_digest(source.scenario, FREE) | (driving.digests if driving else {})
    inputs |= behaviour_digests(chosen)
    output = Output(out, "run", source.name, resume=resume, inputs=inputs)
    if output.begun:
        check_same_roles(output.begun, driving)
        chosen = own_scenario(output.begun, chosen, changes, source.brain, FREE, "start a new run")
    # With `hours`, a great length may only mean no end; but sound would fill the disk in minutes.
    size = audio_bytes(chosen) + (0 if hours else table_bytes(chosen))
    size -= sum(path.stat().st_size for path in output.place.glob("*.*")) if output.begun else 0
    check_disk(size, output.place, "this run", MEND)
    chosen = seeded(chosen)
    world = driven_world(chosen, recording_needs(chosen), driving, threads)
    recorder = Recorder(world, policy=driving, resumed=bool(output.begun))
    with output.open(CHECKPOINT, *final_files(chosen), *voice_files(chosen)) as folder:
        if (summary := finished_summary(folder, chosen)) is not None:
            return RunResult(folder, summary, chosen)
        if saved := resumable(folder, chosen):
            if driving and hasattr(driving.function, "reset"):
                raise InputError(
                    f"{folder}: the policy has a reset method, and its memory is not saved; "
                    "start a new run"
                )
            saved.restore(world)
        remove_all(folder, but=[CHECKPOINT, AUDIO, *saved.tables] if saved else [])
        if (folder / SCENARIO).exists():
            set_setting(folder, "run", "seconds", chosen.run.seconds)
        elif driving:
            driving.note_in(folder)
        return recorder.run(folder, deadline, progress, endless, saved)


def seeded(scenario: Scenario) -> Scenario:
    """The scenario with a seed: its own, or a new one."""
    if scenario.run.seed is not None:
        return scenario
    settings = scenario.run.model_copy(update={"seed": fresh_seed()})
    return scenario.model_copy(update={"run": settings})


def with_options(settings: Mapping[str, Any] | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, overridden by those of a command's own options that were given."""
    own = {key: named_if_behaviour(value) for key, value in (settings or {}).items()}
    return {**own, **{k: value for k, value in options.items() if value is not None}}


def deadline_after(hours: float | None) -> float:
    """A time on `time.monotonic`'s clock."""
    if hours is not None and not hours > 0:
        raise InputError(f"hours is {hours}: give a number above 0")
    return time.monotonic() + 3600 * (hours or math.inf)
