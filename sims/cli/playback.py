"""`tungara choose`."""

from typing import Annotated

import typer

from ..choice import choosing
from . import options
from .sweeping import parse_vary

_STIMULUS = "A recording, a species file, or a built-in species."


def choose(
    a: Annotated[str, typer.Argument(metavar="A", help=_STIMULUS)],
    b: Annotated[str, typer.Argument(metavar="B", help="The other stimulus.")],
    trials: Annotated[
        int, typer.Option(help="How many females, each tested once.")
    ] = choosing.DEFAULT_TRIALS,
    brain: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The females' brain, from `evolve` or `train`."),
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="Which of a trained brain's labels is their species.")
    ] = None,
    seed: options.Seed = None,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a setting: a.call.notes.chuck.repeats=2, b.reverse=true, "
            "both.level_db=70, protocol.lag_s=0.1, world.noise_db=60.",
        ),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=X,Y,Z", help="Test each value of one setting: a preference function."
        ),
    ] = None,
    plugin: options.Plugin = None,
    threads: options.Threads = None,
    out: options.Out = None,
) -> None:
    """Let model females choose between two speakers. Prints how many chose each, and neither."""
    result = choosing.choose(
        a,
        b,
        trials=trials,
        brain=brain,
        label=label,
        seed=seed,
        settings=options.parse_settings(changes),
        vary=parse_vary(vary),
        threads=threads,
        out=out,
        progress=True,
    )
    print((result.folder / "results.csv").read_text(encoding="utf-8"), end="")
    options.tell(
        f"{trials:,} trials with seed {result.summary['seed']}. A's and B's shares are of the "
        f"females that chose. Each trial is in {result.folder}"
    )
