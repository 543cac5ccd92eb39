"""Running an experiment into a folder."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.array_checks import whole_number
from ...core.errors import InputError
from ...core.interrupts import deferred_stop
from ...core.random import MAX_SEED, fresh_seed
from ...core.threads import thread_count
from ..figures import figure_file
from ..folders import Output, Result, TableFile, json_ready, reserve, write_summary
from ..progress import progress_bar
from ..report import write_report
from ..statistics import Estimate
from ..stopping import stoppable
from .catalogue import EXPERIMENTS, find_study
from .study import Plan, Row, Study

MAX_SEEDS = 10_000


@dataclass(frozen=True)
class ExperimentResult(Result):
    """A finished experiment."""

    headlines: Mapping[str, Estimate]


def experiment(
    name: str,
    *,
    seeds: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    data: str | Path | None = None,
    threads: int | None = None,
    out: str | Path | None = None,
    progress: bool = False,
) -> ExperimentResult:
    """Run a built-in study with its controls, and write its results, summary, figure and report.

    It has `seeds` replicates, all drawn from `seed`. `settings` changes its scenario by dotted
    keys. Without `out`, the folder is the next free runs/NAME-001. On Ctrl-C the rows so far are
    kept, and the summary says that they are not complete.

    >>> experiment("injury", seed=1).headlines["water.cmac_over_frozen"].mean
    """
    study = find_study(name)
    for option, value in {"set": settings or None, "data": data, "threads": threads}.items():
        if value is not None and option not in study.takes:
            raise InputError(f"the experiment '{name}' has no use for --{option}; leave it out")
    plan = Plan(
        whole_number("seed", fresh_seed() if seed is None else seed, 0, MAX_SEED),
        whole_number("seeds", study.seeds if seeds is None else seeds, 1, MAX_SEEDS),
        dict(settings or {}),
        None if data is None else Path(data),
        thread_count(threads),
    )
    output = Output(out, "experiment", name)
    total = study.conditions(plan) if callable(study.conditions) else study.conditions
    with stoppable() as work, contextlib.ExitStack() as held:
        with progress_bar(name, total * plan.n_seeds, progress) as report:
            coming = iter(study.rows(plan))
            first = next(coming)  # bad input shows itself here, while there is no folder to leave
            with deferred_stop() as stop:
                work.folder = folder = held.enter_context(output.open())
                about = _about(name, plan)
                write_summary(folder, **about, complete=False, metrics={})
                rows = []
                for row in _written(itertools.chain([first], coming), study, folder):
                    rows.append(row)
                    report(len(rows))
                    if stop.is_set():
                        break
                planned = total * plan.n_seeds
                work.reached = f"{len(rows):,} of {planned:,} rows, with seed {plan.seed}"
        table = {key: np.array([row[key] for row in rows]) for key in first}
        headlines = study.headlines(table)
        metrics = {k: x for each in headlines for k, x in headlines[each].metrics(each).items()}
        summary = write_summary(folder, **about, complete=not stop.is_set(), metrics=metrics)
        reserve(folder, "figure.png")
        with figure_file(folder / "figure.png") as figure:
            study.draw(figure, table)
        if study.files:
            study.files(folder, table)
        write_report(folder)
    return ExperimentResult(folder, summary, headlines)


def _about(name: str, plan: Plan) -> dict[str, Any]:
    """What is needed to run it again."""
    return {
        "experiment": name,
        "description": EXPERIMENTS[name],
        "seed": plan.seed,
        "seeds": plan.n_seeds,
        "settings": json_ready(plan.settings),
        "data": plan.data and str(plan.data),
    }


def _written(rows: Iterator[Row], study: Study, folder: Path) -> Iterator[Row]:
    with contextlib.closing(TableFile(folder / "results.csv", study.columns)) as results:
        for row in rows:
            results.add(**row)
            yield row
