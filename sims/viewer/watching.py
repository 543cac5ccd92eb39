"""`watch`: a run that is shown in a window, or filmed."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...core.disk import check_disk
from ...core.errors import InputError
from ...core.interrupts import deferred_stop
from ...envs import Scenario, World
from ..brains import slot_of
from ..folders import Output
from ..report.lives import census_of
from ..runs.lineages import everyone
from ..runs.recorder import RunResult
from ..runs.running import with_options
from ..runs.sizes import MEND, audio_bytes, table_bytes
from .sources import prepare, prepare_copy

SMALLEST, LARGEST = (320, 240), (3840, 2160)
_FILM_BYTES_PER_S = 20_000  # the least; an .mp4's sound alone takes this


def watch(
    source: str | Path | Scenario,
    *,
    live: bool = False,
    video: str | Path | None = None,
    seconds: float | None = None,
    start: float = 0.0,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    brain: str | Path | None = None,
    policy: str | Callable | None = None,
    select: int | None = None,
    size: tuple[int, int] | None = None,
    out: str | Path | None = None,
    progress: bool = False,
) -> RunResult:
    """Show a scenario, a run's folder or an evolution's champion, and write the run's files.

    With `video`, an .mp4 or a .gif is written instead, with no display or sound device. With
    `seconds`, the window closes at the end. The first `start` seconds run unseen. `select` is the
    animal to look inside at first. `live` goes on from a copy of a run's saved world, and times
    then count from there. A task with cues loops through episodes for all of `seconds`, and the
    files are those of the first.
    `policy`, or its "module:name", takes a row of observations for each of the task's animals and
    returns their actions. Its attribute `options`, if it has one, holds an environment's options.

    >>> watch("chorus", video="pond.mp4", seconds=20).folder
    """
    from .session import Session
    from .video import Film
    from .window import Window

    if size and not all(SMALLEST[k] <= size[k] <= LARGEST[k] for k in (0, 1)):
        limits = " to ".join(f"{width}x{height}" for width, height in (SMALLEST, LARGEST))
        raise InputError(f"the size is {size[0]}x{size[1]}: give {limits}")
    if live and (settings or brain or policy or seed is not None):
        raise InputError(
            "--live goes on as the run was; leave out --seed, --set, --brain and --policy"
        )
    changes = with_options(settings, {"run.seed": seed})
    show = prepare_copy(source, seconds) if live else prepare(source, changes, brain, policy)
    if seconds is not None and not live:
        show = show.lasting(seconds)
    length_s = show.end_tick / show.scenario.world.tick_hz - show.began_s
    if not 0 <= start < length_s:
        raise InputError(
            f"start is {start:g}: give 0 up to the run's {length_s:g} s, or more seconds"
        )
    output = Output(out, "run", show.name)
    if video:  # a window ends when it is closed
        check_disk(
            _FILM_BYTES_PER_S * (length_s - start), Path(video), "this video", "lower --seconds"
        )
        size_bytes = audio_bytes(show.scenario) + table_bytes(show.scenario)
        check_disk(
            size_bytes * min(length_s / show.scenario.run.seconds, 1),
            output.place,
            "this run",
            MEND,
        )
    world = show.world(live=not video)
    comes_later = bool(start and world.scenario.living)
    selected = None if select is None or comes_later else _slot_of(world, select)
    screen = Film(video, size, progress) if video else Window(size, closes=seconds is not None)
    session = Session(world, show, selected)
    censuses = session.history.censuses
    if show.saved and censuses and (census := census_of(show.saved.folder, censuses.name)):
        censuses.recall(census)
    with deferred_stop() as stop, contextlib.ExitStack() as held:
        with (
            screen.showing(session),
            session.recording(folder := held.enter_context(output.open())),
        ):
            show.note_policy(folder)
            screen.view.skip_to(show.began_s + start, stop)
            if select is not None and comes_later and not stop.is_set():
                session.select(_slot_of(world, select))
            screen.play(stop)
        return session.recorder.finish()


def _slot_of(world: World, animal: int) -> int:
    number = slot_of(world, 0, animal)
    if number is not None and number in everyone(world)["number"]:
        return number
    if world.scenario.living:
        raise InputError(f"animal {animal} is not alive when this begins; give one that is")
    raise InputError(f"there is no animal {animal}; there are {world.n_animals}, numbered from 0")
