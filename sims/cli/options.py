"""Arguments and options that several commands share."""

import contextlib
import functools
import re
import shlex
import sys
import tomllib
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ...agents.behaviours import load_plugin
from ...agents.behaviours.base import NAMED
from ...core.errors import InputError
from ...core.settings import check_limits, parse_toml
from ..stopping import Stopped

PLUGGED_IN = "tungara.behaviours"  # the key, in a context's `meta`, of the plug-ins' classes


def _load_plugins(context: typer.Context, files: list[Path] | None) -> list[Path] | None:
    flag = "--behaviour " if context.info_name == "fit" else "--set animals.GROUP.behaviour="
    for file in files or ():
        context.meta.setdefault(PLUGGED_IN, []).extend(names := load_plugin(file))
        context.call_on_close(functools.partial(_note_if_unused, file, names, flag))
    return files


def _note_if_unused(file: Path, names: Collection[str], flag: str) -> None:
    if NAMED and not NAMED.intersection(names) and not sys.exception():
        mend = flag + list(names)[-1]
        warnings.warn(f"no group follows a behaviour of {file}; add {mend}", stacklevel=1)


Plugin = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE.py", callback=_load_plugins, help="Run this file, for its behaviours."
    ),
]
Scenario = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A built-in name, or a TOML file.")
]
Repeatable = Annotated[
    str,
    typer.Argument(
        metavar="SCENARIO|RUN_DIR",
        help="A built-in name, a TOML file, or the folder of a run or an evolution.",
    ),
]
Seed = Annotated[int | None, typer.Option(help="Without it a new one is drawn, and recorded.")]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting: world.noise_db=50. none unsets it."
    ),
]
Brain = Annotated[str | None, typer.Option(metavar="FILE", help="A brain for the task's animals.")]
Policy = Annotated[
    str | None,
    typer.Option(metavar="MODULE:NAME", help="A function that drives the task's animals."),
]
Hours = Annotated[float | None, typer.Option(help="Stop after this long on the clock.")]
Resume = Annotated[
    bool, typer.Option("--resume", help="Go on with the run in --out, or the latest in runs/.")
]
Threads = Annotated[int | None, typer.Option(help="By default, one for each core.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A new or empty folder. By default, the next under runs/."),
]


def parse_value(text: str) -> Any:
    """A TOML value; what is none is text, so that words and paths need no quotes."""
    try:
        return parse_toml(f"value = {text}", f"the value {text:.40}")["value"]
    except tomllib.TOMLDecodeError:
        if words := re.fullmatch(r"\s*\[([^][{}]*)\]\s*", text):  # the shell took their quotes
            return [parse_value(word) for word in words[1].split(",")]
        return text.strip()


def parse_settings(changes: list[str] | None) -> dict[str, Any]:
    settings = {}
    for change in changes or ():
        key, equals, text = change.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"--set {change}: give KEY=VALUE, as in world.noise_db=50")
        settings[key.strip()] = parse_value(text)
    check_limits(settings, "--set")
    return settings


def tell(message: str) -> None:
    print(message, file=sys.stderr)


@contextlib.contextmanager
def telling_of_stop(way_on: Callable[[Path], str]) -> Iterator[None]:
    """On Ctrl-C, say how far it got, where its files are, and how to go on from that folder."""
    try:
        yield
    except Stopped as stopped:
        tell(f"\n{stopped}\n{way_on(stopped.folder)}")
        raise
    except KeyboardInterrupt:
        tell("\nStopped before anything was written.")
        raise


def flags(**options: Any) -> list[str]:
    """The words for those that were given. A list gives its flag for each of its values."""
    lists = {name: value if isinstance(value, list) else [value] for name, value in options.items()}
    return [str(w) for name, own in lists.items() for one in own if one for w in (f"--{name}", one)]


def to_resume(command: str, folder: Path, **options: Any) -> str:
    """`options` are those that the folder doesn't remember."""
    words = [command, str(folder), "--resume", *flags(**options)]
    return f"To go on: tungara {shlex.join(words)}"
