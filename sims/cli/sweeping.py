"""`tungara sweep` and `tungara report`."""

import math
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ...core.errors import InputError
from .. import sweeps
from ..report import write_report
from ..report.markup import clipped, counted
from ..sweeps.grid import DECIMALS, DEFAULT, label_of
from . import options

_FAILURES_TOLD = 5
# A quote opens text only where a value begins, so that a file's name may hold an apostrophe.
_TOKEN = re.compile(r"""(?:^|(?<=[,=\[\s]))(?:"(?:[^"\\]|\\.)*"|'[^']*')|.""", re.DOTALL)


def sweep(
    scenario: options.Repeatable,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=A,B,C", help="A setting and its values. Give it again for a grid."
        ),
    ] = None,
    replicates: Annotated[
        int | None, typer.Option(help="Of each condition. By default 10.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="How long each run or episode is.")] = None,
    evolve: Annotated[bool, typer.Option("--evolve", help="Make each cell an evolution.")] = False,
    generations: Annotated[int | None, typer.Option(help="How many; implies --evolve.")] = None,
    fitness: Annotated[
        str | None, typer.Option(metavar="MODULE:NAME", help="Evolve by a Python function.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run the cells on.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Refuse to start afresh. It goes on without this too.")
    ] = False,
    seed: options.Seed = None,
    changes: options.Set = None,
    brain: options.Brain = None,
    plugin: options.Plugin = None,
    policy: options.Policy = None,
    hours: options.Hours = None,
    threads: options.Threads = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder, or this sweep's. By default, under runs/."),
    ] = None,
) -> None:
    """Run a grid of settings with replicates. Prints the folder. Exits with 1 if a cell fails."""
    _tell_grid(grid := parse_vary(vary))
    with options.telling_of_stop(lambda _: _way_on()):
        result = sweeps.sweep(
            scenario,
            grid,
            replicates=replicates,
            seconds=seconds,
            evolve=evolve,
            generations=generations,
            fitness=fitness,
            seed=seed,
            settings=options.parse_settings(changes),
            brain=brain,
            policy=policy,
            hours=hours,
            resume=resume,
            threads=threads,
            cluster=cluster,
            out=out,
            progress=True,
        )
    summary, failures = result.summary, result.failures
    earlier = f" ({result.reused:,} were there already)" if result.reused else ""
    options.tell(
        f"Finished {summary['finished']:,} of {summary['cells']:,} cells{earlier}, "
        f"with seed {summary['seed']}."
    )
    for condition, replicate, _, error in failures[:_FAILURES_TOLD]:
        options.tell(f"  condition {condition}, replicate {replicate} failed: {error}")
    if failures:
        options.tell(f"{len(failures):,} failed in all: see failures.csv.")
    if not summary["complete"]:
        options.tell(_way_on())
    print(result.folder)
    raise typer.Exit(int(bool(failures)))


def report(
    folder: Annotated[Path, typer.Argument(help="Of a run, evolution, experiment or sweep.")],
    measures: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,C", help="A sweep's panels, named as in results.csv."),
    ] = None,
    along: Annotated[
        str | None, typer.Option(metavar="KEY", help="The varied setting on their x axes.")
    ] = None,
    kind: Annotated[
        str,
        typer.Option("--format", metavar="png|pdf|svg", help="Write the figure as this too."),
    ] = "png",
) -> None:
    """Write a folder's report.html again, and a sweep's figure.png. Prints the report's path."""
    names = ",".join(measures or ()).replace(",", " ").split()
    try:
        print(write_report(folder, measures=names, along=along, figure_format=kind))
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"{folder}: a file is not as tungara wrote it ({error!r:.100}); put it back"
        ) from None


def _way_on() -> str:
    return f"To run the cells that are missing: tungara {shlex.join(sys.argv[1:])}"


def _tell_grid(vary: dict[str, list[Any]]) -> None:
    """As it was understood, since 22,5 may have been meant as one number."""
    for key, values in vary.items():
        shown = clipped(" | ".join(map(label_of, values)), 300)
        whole = all(type(value) is int for value in values)
        jumbled = whole and sorted(values) not in (values, values[::-1])
        hint = f"  (out of order; {DECIMALS})" * jumbled
        options.tell(f"{key} takes {counted(len(values), 'value')}: {shown}{hint}")
    if len(vary) > 1:
        options.tell(f"That is {counted(math.prod(map(len, vary.values())), 'condition')}.")


def parse_vary(varied: list[str] | None) -> dict[str, list[Any]]:
    vary: dict[str, list[Any]] = {}
    for given in varied or ():
        key, _, text = given.partition("=")
        key, values = key.strip(), [value.strip() for value in _split(text.strip())]
        if not (key and all(values)):
            raise InputError(f"--vary {given}: give KEY=A,B,C, as in world.noise_db=30,50,70")
        if key in vary:
            raise InputError(f"--vary {key} is there twice; give all its values at once")
        vary[key] = [None if value == DEFAULT else options.parse_value(value) for value in values]
    return vary


def _split(text: str) -> list[str]:
    """At the commas that are in no brackets or quotes."""
    values, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    return values
