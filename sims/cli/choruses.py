"""`tungara measure`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from ..measures import measuring
from ..report.markup import counted
from ..statistics import number
from . import options

_HEADLINES = ("call_rate_hz", "overlap_ratio", "phase_deg", "phase_locking")
Calls = Annotated[
    Path, typer.Argument(metavar="CALLS.csv", help="A row for each call: animal, start_s and more.")
]


def measure(
    calls: Calls,
    seconds: Annotated[
        float | None,
        typer.Option(help="Each recording's length. By default, from its first call to its last."),
    ] = None,
    window: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Within which neighbours are found. Usually 30."),
    ] = None,
    across_kinds: Annotated[
        bool, typer.Option("--across-kinds", help="Let neighbours be of any species or group.")
    ] = False,
    out: options.Out = None,
) -> None:
    """Give a table of real calls the measures and the report of a run. Prints the folder."""
    result = measuring.measure(
        calls, duration_s=seconds, window_s=window, across_kinds=across_kinds, out=out
    )
    summary = result.summary
    options.tell(
        f"{counted(summary['calls'], 'call')} in {counted(summary['recordings'], 'recording')}. "
        f"Each is compared with {summary['neighbours']}."
    )
    for group, own in result.chorus.groups.items():
        told = [f"{key} {number(own[key])}" for key in _HEADLINES if not math.isnan(own[key])]
        options.tell(f"  {group}: {', '.join(told)}")
    print(result.folder)
