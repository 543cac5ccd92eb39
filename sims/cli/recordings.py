"""`tungara train` and `classify`."""

import contextlib
import csv
import itertools
import math
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ...audio.annotations import raven_table, table_names
from ...audio.recordings import sound_files
from ...core.errors import InputError
from ...core.files import write_text
from ...core.tables import inert
from ..folders import Output
from ..recognition import Classification, Evaluation, Validation, classifying, evaluate, training
from ..recognition.evaluation import Agreement
from ..recognition.validation import FOLDS, SPLITS
from . import options

Force = Annotated[bool, typer.Option("--force", help="Replace files that already exist.")]
_MOST_LISTED = 15


def train(
    labels: Annotated[
        Path,
        typer.Argument(
            metavar="LABELS.csv",
            help="Columns file and label. Optional: group (never split in cross-validation) and "
            "annotations (a Raven table or Audacity labels that mark the calls).",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="F.npz", help="The brain to write.")],
    force: Force = False,
    low_hz: Annotated[
        float | None, typer.Option(help="The ear's lowest band. By default, to suit the calls.")
    ] = None,
    high_hz: Annotated[float | None, typer.Option(help="Its highest band.")] = None,
    seed: Annotated[int, typer.Option(help="Fixes the variations and the splits.")] = 0,
    threads: options.Threads = None,
) -> None:
    """Learn species from field recordings. Prints cross-validated accuracy and confusions."""
    result = training.train(
        labels,
        out=out,
        force=force,
        low_hz=low_hz,
        high_hz=high_hz,
        seed=seed,
        threads=threads,
        progress=True,
    )
    if result.validation:
        print("\n".join(_report(result.validation)))
    else:
        print("Not cross-validated: no label is in two recordings or groups.")
    for fault in result.faults:
        options.tell(f"tungara: left out: {fault}")
    options.tell("The ear covers {:,.0f} to {:,.0f} Hz.".format(*result.range_hz))
    options.tell(f"Wrote {out}. Labels: {len(result.labels)}. Recordings: {result.recordings}.")
    raise typer.Exit(2 if result.faults else 0)


def classify(
    brain: Annotated[Path, typer.Argument(metavar="F.npz", help="A brain from `tungara train`.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Recordings or folders.")
    ] = None,
    window_s: Annotated[
        float | None,
        typer.Option(help="List each window of this length. Adds the columns start_s and end_s."),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(
            metavar="LABELS.csv",
            help="In place of files, a table like train's. Prints precision and recall on it.",
        ),
    ] = None,
    detections: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder, for a Raven table of each file."),
    ] = None,
    threads: options.Threads = None,
) -> None:
    """List each recording's species, or unknown, or none. Prints CSV: file,label,score."""
    if against and (files or window_s or detections):
        raise InputError("--against names its own recordings; give only the brain with it")
    if against:
        raise typer.Exit(_print_agreement(evaluate(brain, against, threads=threads)))
    if not files:
        raise InputError("name some recordings or folders, or a table with --against")
    judge, files = classifying.judge_of(brain, bool(detections), window_s), sound_files(files)
    with Output(detections, "survey").open() if detections else contextlib.nullcontext() as folder:
        table, failed = csv.writer(sys.stdout, lineterminator="\n"), False
        table.writerow(["file", "label", "score", *["start_s", "end_s"] * bool(window_s)])
        each = classifying.classify_each(judge, files, threads)
        for found, name in zip(each, table_names(files), strict=True):
            if found.fault:
                options.tell(f"tungara: {found.fault}")
                failed = True
                continue
            table.writerows(_rows(found))
            sys.stdout.flush()
            if folder:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_text(folder / name, raven_table(found.detections, found.file))
    raise typer.Exit(2 if failed else 0)


def _rows(found: Classification) -> Iterator[list[str]]:
    spans = [(present, [f"{s:.10g}" for s in span_s]) for *span_s, present in found.windows]
    for present, span in spans or [(found.present, [])]:
        for label, score in present:
            yield [inert(str(found.file)), inert(label), f"{score:.2f}", *span]


def _print_agreement(evaluation: Evaluation) -> int:
    """Returns the exit code."""
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(Agreement._fields)
    for row in evaluation.rows:
        shares = (
            "" if math.isnan(share) else f"{share:.3f}" for share in (row.precision, row.recall)
        )
        table.writerow([inert(row.label), row.unit, *shares, row.found, row.marked])
    for fault in evaluation.faults:
        options.tell(f"tungara: left out: {fault}")
    return 2 if evaluation.faults else 0


def _report(validation: Validation) -> Iterator[str]:
    labels, answered, counts = validation.labels, validation.answered, validation.confusion
    each = ", ".join(f"{accuracy:.2f}" for accuracy in validation.accuracies)
    yield f"Balanced accuracy: {validation.balanced_accuracy:.3f} (chance {1 / len(labels):.2f})"
    yield f"{FOLDS} folds of whole recordings or groups; the mean of {SPLITS} splits: {each}"
    yield (
        "That is for the nearest label. With `unknown` for a low score, as classify has it: "
        f"{validation.kept_accuracy:.3f}"
    )
    if validation.untaught_named is not None:
        yield f"Recordings that get a name when theirs is untaught: {validation.untaught_named:.0%}"
    if validation.untested:
        yield f"Not tested, being in one recording or group: {', '.join(validation.untested)}"
    yield "\nConfusion matrix, over all splits. Rows are true labels, and columns the nearest."
    names = [f"{number:>2} {name}" for number, name in enumerate(answered, 1)]
    wide, cell = max(map(len, names)), 1 + max(2, len(str(counts.max())))
    yield " " * wide + "".join(f"{number:>{cell}}" for number in range(1, len(names) + 1))
    for name, row in itertools.zip_longest(names, counts.tolist(), fillvalue=()):
        yield (f"{name:<{wide}}" + "".join(f"{count or '.':>{cell}}" for count in row)).rstrip()
    cases = zip(validation.files, validation.truths, *validation.answers, strict=True)
    missed = [
        f"  {file}: {truth}, taken for {Counter(answers).most_common(1)[0][0]}"
        for file, truth, *answers in cases
        if truth not in answers
    ]
    if missed:
        yield f"\nWrong in every split ({len(missed)}):"
        yield from missed[:_MOST_LISTED] + ["  ..."] * (len(missed) > _MOST_LISTED)
