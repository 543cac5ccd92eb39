"""`tungara sweep` and `tungara report`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ...core.errors import InputError
from .. import sweeps
from ..report import write_report
from ..sweeps.grid import DEFAULT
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
    hours: options.Hours = None,
    threads: options.Threads = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder, or this sweep's. By default, under runs/."),
    ] = None,
) -> None:
    """Run a grid of settings with replicates. Prints the folder. Exits with 1 if a cell fails."""
    result = sweeps.sweep(
        scenario,
        parse_vary(vary),
        replicates=replicates,
        seconds=seconds,
        evolve=evolve,
        generations=generations,
        fitness=fitness,
        seed=seed,
        settings=options.parse_settings(changes),
        brain=brain,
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
        options.tell("Give the same command again to run those that are missing.")
    print(result.folder)
    raise typer.Exit(int(bool(failures)))


def report(
    folder: Annotated[Path, typer.Argument(help="Of a run, evolution, experiment or sweep.")],
) -> None:
    """Write a folder's report.html again, from its files. Prints its path."""
    try:
        print(write_report(folder))
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"{folder}: a file is not as tungara wrote it ({error!r:.100}); put it back"
        ) from None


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
