"""`tungara fit`."""

import shlex
from typing import Annotated

import typer

from .. import fitting
from . import options
from .choruses import Calls


def fit(
    context: typer.Context,
    calls: Calls,
    behaviour: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A model to compare; give it once for each. By default: "
            f"{', '.join(fitting.DEFAULT_BEHAVIOURS)}, and any plug-in's.",
        ),
    ] = None,
    plugin: options.Plugin = None,
    gap: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="A longer silence is a break in the recording."),
    ] = None,
    effort: Annotated[float, typer.Option(help="A factor on how much is simulated.")] = 1.0,
    seed: options.Seed = None,
    threads: options.Threads = None,
    out: options.Out = None,
) -> None:
    """Fit model choruses to a table of real calls, and rank them. Prints the ranking."""
    own = context.meta.get(options.PLUGGED_IN, [])
    result = fitting.fit(
        calls,
        behaviours=behaviour or [*fitting.DEFAULT_BEHAVIOURS, *own],
        gap_s=gap,
        effort=effort,
        seed=seed,
        threads=threads,
        out=out,
        progress=True,
    )
    print((result.folder / "comparison.csv").read_text(encoding="utf-8"), end="")
    plugins = options.flags(plugin=plugin) if result.best in own else []
    command = shlex.join(map(str, ["tungara", "run", result.scenario_file, "--audio", *plugins]))
    report = f"The report is {result.folder / 'report.html'}"
    options.tell("\n".join([*result.summary["verdict"], report, f"To hear it: {command}"]))
