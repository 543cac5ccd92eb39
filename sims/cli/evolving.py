"""`tungara evolve`."""

import functools
import shlex
from typing import Annotated

import typer

from ...envs.config.saving import SCENARIO
from .. import evolution
from . import options


def evolve(
    scenario: options.Scenario,
    generations: Annotated[
        int | None, typer.Option(help="How many in all. With only --hours, there is no limit.")
    ] = None,
    resume: options.Resume = False,
    fitness: Annotated[
        str | None, typer.Option(metavar="MODULE:NAME", help="Select by a Python function.")
    ] = None,
    seed: options.Seed = None,
    changes: options.Set = None,
    brain: options.Brain = None,
    hours: options.Hours = None,
    threads: options.Threads = None,
    out: options.Out = None,
) -> None:
    """Evolve a scenario's animals. Prints the folder that holds the history and the champion."""
    again: dict = {"fitness": fitness, "hours": hours, "generations": hours and generations}
    with options.telling_of_stop(functools.partial(options.to_resume, "evolve", **again)):
        result = evolution.evolve(
            scenario,
            generations=generations,
            hours=hours,
            seed=seed,
            settings=options.parse_settings(changes),
            brain=brain,
            fitness=fitness,
            resume=resume,
            threads=threads,
            out=out,
            progress=True,
        )
    summary, metrics = result.summary, result.metrics
    measure = "fitness" if fitness else "score"
    options.tell(
        f"Evolved {summary['generations']:,} generations with seed {summary['seed']}. "
        f"The champion, on {summary['test_episodes']:,} fresh episodes:\n"
        f"  {measure} {metrics[measure]:.3g}, against {metrics[f'starting_{measure}']:.3g} for the "
        f"starting animals, and {metrics[f'muted_{measure}']:.3g} when all others are muted"
    )
    for trait, value in summary["traits"].items():
        options.tell(f"  {trait} {value:.3g}")
    words = [result.folder / SCENARIO, "--brain", result.champion, "--audio"]
    options.tell(f"To hear it: tungara run {shlex.join(map(str, words))}")
    print(result.folder)
