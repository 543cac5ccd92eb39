"""`tungara list` and `tungara new`."""

import sys
from typing import Annotated

import typer

from ...agents.behaviours.base import BUILT_IN, summary_of
from ...agents.behaviours.plugins import STARTER
from ...agents.nets.brain import shipped_brains
from ...agents.reflexes import REFLEX_FOLDER
from ...agents.species import SPECIES_FILES, SPECIES_FOLDER
from ...core.errors import InputError, suggest
from ...core.files import built_in, read_text
from ...core.settings import read_toml
from ...envs.config.loading import SCENARIO_FOLDER
from ...envs.config.saving import template
from ..experiments import EXPERIMENTS


def list_() -> None:
    """List the built-in scenarios, species, behaviours, experiments, brains and reflexes."""
    for title, folder in ("Scenarios", SCENARIO_FOLDER), ("Species", SPECIES_FOLDER):
        print(title)
        for name, path in built_in(folder).items():
            print(f"  {name:<24} {read_toml(path)['description']}")
    print("Behaviours")
    for name, kind in BUILT_IN.items():
        print(f"  {name:<24} {summary_of(kind)}")
    print("Experiments")
    for name, description in EXPERIMENTS.items():
        print(f"  {name:<24} {description}")
    print(f"Brains\n  {', '.join(shipped_brains())}")
    print(f"Reflexes\n  {', '.join(built_in(REFLEX_FOLDER, '.fll'))}")


def new(
    name: Annotated[
        str,
        typer.Argument(
            help="A scenario, species, reflex or hand-written brain; or the word behaviour."
        ),
    ],
    full: Annotated[bool, typer.Option("--full", help="Show every setting of a scenario.")] = False,
) -> None:
    """Print a commented file to edit: tungara new chorus > pond.toml"""
    brains = {key: path for key, path in shipped_brains().items() if path.suffix == ".toml"}
    scenarios, others = built_in(SCENARIO_FOLDER), SPECIES_FILES | brains
    others |= built_in(REFLEX_FOLDER, ".fll") | dict.fromkeys(("behaviour", "behavior"), STARTER)
    if name in scenarios or name.endswith(".toml"):
        text = template(name, full)
    elif name in others:
        text = read_text(others[name])
    else:
        raise InputError(
            f"nothing built in is called '{name}'; {suggest(name, scenarios | others)}"
        )
    sys.stdout.write(text)
