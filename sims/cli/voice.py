"""`tungara voice`."""

from pathlib import Path
from typing import Annotated

import typer

from ...audio.fitting.calls import GOOD_MATCH
from .. import voicing
from . import options


def voice(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="One clear caller.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="F.toml", help="By default, the recording's name, in this folder."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that already exist.")
    ] = False,
    start_s: Annotated[float, typer.Option(help="Listen from here.")] = 0.0,
    end_s: Annotated[float | None, typer.Option(help="Listen up to here.")] = None,
    low_hz: Annotated[float, typer.Option(help="Ignore lower sound.")] = voicing.LOW_HZ,
    high_hz: Annotated[float | None, typer.Option(help="Ignore higher sound.")] = None,
    pause_s: Annotated[
        float | None, typer.Option(help="A longer silence ends a call. Usually 0.12.")
    ] = None,
) -> None:
    """Fit a species file to a recording, and draw both spectrograms. Prints the file's path."""
    result = voicing.voice(
        recording,
        out=out,
        force=force,
        start_s=start_s,
        end_s=end_s,
        low_hz=low_hz,
        high_hz=high_hz,
        pause_s=pause_s,
    )
    fit = result.fit
    options.tell(f"{fit.calls} calls, one every {fit.period_s:.3g} s" if fit.period_s else "1 call")
    for name, words in voicing.describe(fit.call):
        options.tell(f"  {name}: {words}")
    options.tell(f"The spectrograms match by {fit.match:.2f}; compare them in {result.figure}")
    if fit.match < GOOD_MATCH:
        options.tell("That is a rough fit. A clearer call, or a narrower range, may do better.")
    print(result.file)
