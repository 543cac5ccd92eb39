"""The `tungara` command. Data goes to standard output, and messages to standard error."""

import gc
import io
import sys
import warnings
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...core.interrupts import quiet_stop

if TYPE_CHECKING:  # all that is slow to import waits until `main` has taken over Ctrl-C
    import typer

COMMANDS = {  # each one's module and function
    "list": ("browse", "list_"),
    "new": ("browse", "new"),
    "run": ("simulate", "run"),
    "watch": ("viewing", "watch"),
    "evolve": ("evolving", "evolve"),
    "teach": ("teaching", "teach"),
    "brain": ("simulate", "brain"),
    "experiment": ("studies", "experiment"),
    "sweep": ("sweeping", "sweep"),
    "report": ("sweeping", "report"),
    "train": ("recordings", "train"),
    "classify": ("recordings", "classify"),
    "voice": ("voice", "voice"),
    "choose": ("playback", "choose"),
    "measure": ("choruses", "measure"),
    "fit": ("fitting", "fit"),
}


def make_app(names: Iterable[str] = COMMANDS) -> "typer.Typer":
    import typer

    from .root import tungara

    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        callback=tungara,
    )
    for name in names:
        module, function = COMMANDS[name]
        app.command(name)(getattr(import_module(f".{module}", __name__), function))
    return app


def expanded(words: Iterable[str]) -> Iterator[str]:
    """Windows' shells leave `~`, `*` and `?` to programs. Typer would also alter `$`, `%`, `[`."""
    from glob import glob

    from ...core.files import with_home

    for word in map(with_home, words):
        is_pattern = "*" in word or "?" in word
        found = glob(word.replace("[", "[[]"), recursive=True) if is_pattern else []  # noqa: PTH207
        yield from sorted(found) or [word]


@quiet_stop()
def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"tungara: note: {message}\n"
    # Imports make many objects and no garbage, and at exit there is no point in looking for any.
    gc.disable()
    first = sys.argv[1:2]
    app = make_app(() if first == ["--version"] else set(first) & set(COMMANDS) or COMMANDS)
    gc.freeze()
    gc.enable()
    try:
        app(list(expanded(sys.argv[1:])) if sys.platform == "win32" else None)
    except InputError as error:
        print(f"tungara: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"tungara: {place}{error.strerror or error}")
    finally:
        gc.freeze()
