"""`tungara experiment`."""

from pathlib import Path
from typing import Annotated

import typer

from .. import experiments
from . import options

_NO_RESUMING = (
    "An experiment can't be resumed. To run it whole, give the same command with that --seed, "
    "and another --out."
)


def experiment(
    name: Annotated[str, typer.Argument(metavar="NAME", help="One of those in `tungara list`.")],
    seeds: Annotated[
        int | None, typer.Option(help="How many replicates of each condition.")
    ] = None,
    seed: options.Seed = None,
    changes: options.Set = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Measurements, for a study that takes them.")
    ] = None,
    threads: options.Threads = None,
    out: options.Out = None,
) -> None:
    """Run a built-in study with its controls. Prints the folder with its results and figure."""
    with options.telling_of_stop(lambda _: _NO_RESUMING):
        result = experiments.experiment(
            name,
            seeds=seeds,
            seed=seed,
            settings=options.parse_settings(changes),
            data=data,
            threads=threads,
            out=out,
            progress=True,
        )
    summary, width = result.summary, max(map(len, result.headlines), default=0)
    options.tell(f"{name}, seed {summary['seed']}: means of {summary['seeds']} (95% interval)")
    for headline, estimate in result.headlines.items():
        options.tell(f"  {headline:<{width}}  {estimate}")
    print(result.folder)
