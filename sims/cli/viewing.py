"""`tungara watch`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from .. import viewer
from . import options


def watch(
    source: options.Repeatable,
    live: Annotated[
        bool, typer.Option("--live", help="Go on from a copy of the run's saved world.")
    ] = False,
    video: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a new .mp4 or .gif instead of opening a window."),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(help="Stop after this much of the run, or of its looped episodes."),
    ] = None,
    start: Annotated[float, typer.Option(help="Run this many seconds unseen first.")] = 0.0,
    seed: options.Seed = None,
    changes: options.Set = None,
    brain: options.Brain = None,
    plugin: options.Plugin = None,
    policy: options.Policy = None,
    select: Annotated[
        int | None,
        typer.Option(metavar="ANIMAL", help="Look inside this one, and hear by its ears."),
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="1280x720", help="In pixels.")] = None,
    out: options.Out = None,
) -> None:
    """Show a scenario with sound, or film it. Prints the folder that holds the run's files."""
    from ..viewer.question import loops

    result = viewer.watch(
        source,
        live=live,
        video=video,
        seconds=seconds,
        start=start,
        seed=seed,
        settings=options.parse_settings(changes),
        brain=brain,
        policy=policy,
        select=select,
        size=None if size is None else _parse_size(size),
        out=out,
        progress=True,
    )
    filmed = f", and wrote {video}" if video else ""
    ran = "looped episodes" if loops(result.scenario) else f"{result.summary['seconds']:g} s"
    options.tell(f"Ran {ran} with seed {result.summary['seed']}{filmed}.")
    print(result.folder)


def _parse_size(text: str) -> tuple[int, int]:
    if not (
        match := re.fullmatch(r"\s*(\d{1,9})\s*[xX\N{MULTIPLICATION SIGN},]\s*(\d{1,9})\s*", text)
    ):
        raise InputError(f"--size {text}: give the width and height in pixels, as in 1280x720")
    return int(match[1]), int(match[2])
