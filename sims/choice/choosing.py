"""A two-speaker test, or a series of them over one trait, into a folder."""

import contextlib
import json
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.array_checks import whole_number
from ...core.errors import InputError
from ...core.random import MAX_SEED, fresh_seed
from ...core.tables import inert
from ...core.threads import thread_count
from ...envs import load_scenario
from ...envs.config.saving import save_scenario
from ..figures import COLOURS, GREY, figure_file, reference
from ..folders import Output, Result, TableFile, json_ready, write_summary
from ..progress import progress_bar
from ..report import write_report
from ..statistics import Estimate
from ..sweeps.grid import DEFAULT
from .explaining import choice_notes
from .receivers import receiver_settings
from .staging import stage
from .trials import NEITHER, A, B, Trials, run_trials

DEFAULT_TRIALS = 1000
MAX_TRIALS = 100_000
MAX_VALUES = 100
NO_CHOICE = "no choice"

_OUTCOMES = {A: "a", B: "b", NEITHER: "none"}
_RESULTS = {"stimulus": None, "choices": 0, "share": 4, "ci_low": 4, "ci_high": 4}
_TRIALS = {"trial": 0, "a_side": None, "first": None, "choice": None, "latency_s": 2}


@dataclass(frozen=True)
class ChoiceResult(Result):
    """A finished test."""

    shares: list[Estimate]
    """A's share of the females that chose: one, or one for each value that was varied."""


def choose(
    a: str | Path,
    b: str | Path,
    *,
    trials: int = DEFAULT_TRIALS,
    brain: str | Path | None = None,
    label: str | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    threads: int | None = None,
    out: str | Path | None = None,
    progress: bool = False,
) -> ChoiceResult:
    """Let model females choose between two stimuli: recordings, species files or species' names.

    `settings` has dotted keys: `a.`, `b.` or `both.` for a stimulus, `protocol.`, and `world.` or
    `animals.females.` for the scenario `arena`. `vary` gives one such key several values
    (None leaves it alone), and draws the preference function. Without `out`, the folder is the
    next free runs/choose-001.

    `brain` replaces the default female's rules: an evolved net that walks, or a recogniser from
    `train`, of whose labels `label` is her own.

    >>> chucks = {"a.call.notes.chuck.repeats": 1, "b.call.notes.chuck.repeats": 0}
    >>> choose("tungara-male", "tungara-male", settings=chucks, seed=1).shares[0].mean
    """
    trials = whole_number("trials", trials, 1, MAX_TRIALS)
    seed = whole_number("seed", fresh_seed() if seed is None else seed, 0, MAX_SEED)
    threads, settings = thread_count(threads), dict(settings or {})
    key, values = _varied(vary, settings)
    settings = receiver_settings(brain, label) | settings
    output = Output(out, "choice test", "choose")
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as held:
        changes = [{} if value is None else {key: value} for value in values or [None]]
        stages = [
            stage((a, b), settings | change, Path(tempfile.mkdtemp(dir=scratch)))
            for change in changes
        ]
        tests: list[Trials] = []
        with progress_bar("Choosing", len(stages), progress) as report:
            for each in stages:
                tests.append(
                    run_trials(each, trials, seed, threads, lambda done: report(len(tests) + done))
                )
        texts = [_text(value) for value in values]
        notes = choice_notes(stages, tests, key, texts)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        folder = held.enter_context(output.open())
        if not key:
            save_scenario(load_scenario(stages[0].scenario, {"run.seed": seed}), folder)
        names = [str(a), str(b)] if str(a) != str(b) else [f"{a} (A)", f"{b} (B)"]
        _write_tables(folder, [*names, NO_CHOICE], key, texts, tests)
        if key:
            _draw(folder / "figure.png", names, key, values, tests)
        summary = write_summary(
            folder,
            experiment="choose",
            description=f"A is {a}, and B is {b}",
            a=str(a),
            b=str(b),
            seed=seed,
            trials=trials,
            settings=json_ready(settings),
            varied=json_ready({key: values} if key else {}),
            notes=notes,
            metrics=_metrics([f"{text}." for text in texts] or [""], tests),
        )
        write_report(folder)
    return ChoiceResult(folder, summary, [test.share(A) for test in tests])


def _varied(
    vary: Mapping[str, Iterable[Any]] | None, settings: Mapping[str, Any]
) -> tuple[str, list[Any]]:
    if not vary:
        return "", []
    if len(vary) > 1:
        raise InputError(f"vary has {' and '.join(vary)}: a preference function has one trait")
    ((key, given),) = vary.items()
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if not 1 <= len(values) <= MAX_VALUES:
        raise InputError(f"vary {key}: give a list of 1 to {MAX_VALUES} values")
    if key in settings:
        raise InputError(f"{key} is both set and varied; leave one out")
    return key, values


def _text(value: Any) -> str:
    if value is None:
        return DEFAULT
    return inert(str(value)) if isinstance(value, str | Path) else json.dumps(json_ready(value))


def _write_tables(
    folder: Path, names: Sequence[str], key: str, labels: Sequence[str], tests: Sequence[Trials]
) -> None:
    varied: dict[str, int | None] = {key: None} if key else {}
    with (
        contextlib.closing(TableFile(folder / "results.csv", varied | _RESULTS)) as results,
        contextlib.closing(TableFile(folder / "trials.csv", varied | _TRIALS)) as trials,
    ):
        for label, test in zip(labels or [""], tests, strict=True):
            share, low, high = np.transpose([test.share(outcome) for outcome in _OUTCOMES])
            results.add(
                **{key: label},
                stimulus=[inert(name) for name in names],
                choices=[test.tally(outcome) for outcome in _OUTCOMES],
                share=share,
                ci_low=low,
                ci_high=high,
            )
            trials.add(
                **{key: label},
                trial=np.arange(len(test.choice)),
                a_side=np.where(test.a_on_left, "left", "right"),
                first=np.where(test.a_leads, "a", "b"),
                choice=np.take(list(_OUTCOMES.values()), test.choice),
                latency_s=test.latency_s,
            )


def _metrics(prefixes: Sequence[str], tests: Sequence[Trials]) -> dict[str, float]:
    metrics: dict[str, float] = {}
    for prefix, test in zip(prefixes, tests, strict=True):
        for outcome, name in _OUTCOMES.items():
            metrics |= test.share(outcome).metrics(f"{prefix}{name}.share")
        metrics |= Estimate(test.median_latency_s).metrics(f"{prefix}median_latency_s")
    return metrics


def _draw(
    path: Path, names: Sequence[str], key: str, values: Sequence[Any], tests: Sequence[Trials]
) -> None:
    numeric = all(np.asarray(x).dtype.kind in "iuf" and np.ndim(x) == 0 for x in values)
    x = np.array(values if numeric else range(len(values)), float)
    order = np.argsort(x)
    series = (A, "chose A, of those that chose", COLOURS[0]), (NEITHER, NO_CHOICE, GREY)
    with figure_file(path) as figure:
        axes = figure.subplots()
        for outcome, label, colour in series:
            mean, low, high = np.transpose([tests[i].share(outcome) for i in order])
            reach, line = abs(np.array([low, high]) - mean), "o-" if numeric else "o"
            axes.errorbar(x[order], mean, reach, fmt=line, color=colour, label=label, ms=4)
        if not numeric:
            axes.set_xticks(x, [Path(v).name if isinstance(v, str) else _text(v) for v in values])
        reference(axes, 0.5, "no preference")
        axes.set(xlabel=key, ylabel="Share of females (95% interval)", ylim=(-0.03, 1.03))
        axes.set_title(" against ".join(Path(name).name for name in names), wrap=True)
        figure.legend(loc="outside lower center", ncols=2)
