"""`tungara evolve`."""

import functools
import shlex
from typing import Annotated

import typer

from ...envs.config.saving import SCENARIO
from .. import evolution
from ..folders import scored_groups
from ..folders.names import REPORT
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
    plugin: options.Plugin = None,
    hours: options.Hours = None,
    threads: options.Threads = None,
    out: options.Out = None,
) -> None:
    """Evolve a scenario's animals. Prints the folder that holds the history and the champion."""
    again: dict = {"fitness": fitness, "hours": hours, "generations": hours and generations}
    again["plugin"] = plugin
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
        f"The champion, on {summary['test_episodes']:,} fresh episodes:"
    )
    for group in scored_groups(metrics):
        own, starting, muted = (metrics[group + k + measure] for k in ("", "starting_", "muted_"))
        options.tell(
            f"  {group.replace('.', ': ')}{measure} {own:.3g}, against {starting:.3g} for "
            f"{'their' if group else 'the'} starting animals, "
            f"and {muted:.3g} when all others are muted"
        )
    if "information_bits" in metrics:
        options.tell(
            f"  {metrics['information_bits']:.2f} of the cue's {metrics['cue_bits']:.2f} bits "
            f"reach the answer; {result.folder / REPORT} has the dictionary"
        )
    for trait, value in summary["traits"].items():
        options.tell(f"  {trait} {value:.3g}")
    words = [result.folder / SCENARIO, "--brain", result.champion, "--audio"]
    words += options.flags(plugin=plugin)
    options.tell(f"To hear it: tungara run {shlex.join(map(str, words))}")
    print(result.folder)
