"""`tungara voice`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ...audio.fitting.voices import GOOD_MATCH
from ..voicing import voicing
from ..voicing.species_file import describe, summary
from . import options


def voice(
    recordings: Annotated[
        list[Path],
        typer.Argument(metavar="RECORDING...", help="Of one species, as the loudest caller."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="F.toml", help="By default, the recording's name, in this folder."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that already exist.")
    ] = False,
    kind: Annotated[
        voicing.Kind,
        typer.Option(
            help="His real calls, or notes whose traits can be varied, or the better copy."
        ),
    ] = "best",
    annotations: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="A Raven table or Audacity labels that mark his calls. Repeat for each recording.",
        ),
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="Use only marks with this label. * stands for anything.")
    ] = None,
    start_s: Annotated[float, typer.Option(help="Listen from here.")] = 0.0,
    end_s: Annotated[float | None, typer.Option(help="Listen up to here.")] = None,
    low_hz: Annotated[float, typer.Option(help="Ignore lower sound.")] = voicing.LOW_HZ,
    high_hz: Annotated[float | None, typer.Option(help="Ignore higher sound.")] = None,
    pause_s: Annotated[
        float | None, typer.Option(help="A longer silence ends a call. Usually 0.12.")
    ] = None,
) -> None:
    """Make a male who calls like a recording, and his female. Prints the path of his file."""
    result = voicing.voice(
        recordings,
        out=out,
        force=force,
        kind=kind,
        annotations=annotations or (),
        label=label,
        start_s=start_s,
        end_s=end_s,
        low_hz=low_hz,
        high_hz=high_hz,
        pause_s=pause_s,
    )
    fit, measures = result.fit, result.measures
    calls = (
        f"{measures.calls} calls, one every {measures.period_s:.3g} s"
        if measures.period_s
        else "1 call"
    )
    options.tell(f"{'A song' if fit.unbroken else calls}: {summary(fit)}")
    for name, words in describe(result.call):
        options.tell(f"  {name}: {words}")
    if result.sounds:
        options.tell(f"  His voice is {len(fit.takes)} of them, cleaned: {result.sounds}")
    options.tell(
        f"Real calls match the recording by {fit.takes_copy.match:.2f}, and notes by "
        f"{fit.notes_copy.match:.2f}; compare them in {result.figure}"
    )
    if result.match < GOOD_MATCH:
        options.tell("That is a rough copy. A clearer call, or a narrower range, may do better.")
    if result.female:
        pair = {"males": result.file, "females": result.female}
        changes = [f"animals.{group}.species={_as_value(file)}" for group, file in pair.items()]
        words = shlex.join(["run", "chorus", *options.flags(set=changes), "--audio"])
        options.tell(f"His female is {result.female}. To run them together: tungara {words}")
    print(result.file)


def _as_value(file: Path) -> str:
    """So that `--set` takes it for no number with a comment, and strips no space."""
    text = str(file)
    return text if options.parse_value(text) == text else f"./{text}"
