"""`tungara teach`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..frogs import teaching
from . import options


def teach(
    frog: Annotated[str, typer.Argument(metavar="FROG", help="male or female.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .npz file to write.")],
    seed: options.Seed = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file.")] = False,
) -> None:
    """Train a brain for the scenario frogs from random weights, as the shipped ones were."""
    brain = teaching.teach(frog, out=out, seed=seed, force=force, progress=True)
    options.tell(f"Taught a {frog}, with seed {brain.extras['seed']}.")
    options.tell(f"To see and hear it: tungara watch frogs --brain {shlex.quote(str(out))}")
    print(out)
