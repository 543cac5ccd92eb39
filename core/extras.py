"""What to say when an optional dependency is missing."""

import contextlib
from collections.abc import Iterator

from .errors import InputError

# Messages name these, as `pip install tungara[rl]` could fetch another project of that name.
EXTRAS = {
    "cluster": "dask[distributed]>=2025.1",
    "multiagent": "pettingzoo>=1.25",
    "rl": "stable-baselines3>=2.7",
    "torchrl": "torchrl>=0.15",
}


class MissingExtraError(InputError, ModuleNotFoundError):
    """The command line treats it as bad input, and Python as a failed import."""


@contextlib.contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Put around the import of an extra's package."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{purpose} needs a package that is not installed: pip install "{EXTRAS[extra]}"'
        ) from error
