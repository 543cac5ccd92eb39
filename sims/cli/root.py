"""`tungara` with no command."""

from importlib.metadata import version
from typing import Annotated

import typer


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("tungara"))
        raise typer.Exit


def tungara(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Simulate animals that call and listen. Start with: tungara run chorus --audio"""
