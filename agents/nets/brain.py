"""A brain is data: an architecture, its genes, and the files that hold them."""

import dataclasses
import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...core.archives import read_arrays, with_prefix
from ...core.errors import InputError, suggest
from ...core.files import built_in, replacing
from ...core.settings import read_toml, validate
from .architecture import MAX_HZ, Architecture
from .cutting import Cut, cut_architecture, cut_genes
from .wiring import Wiring

FORMAT = 1
MAX_FILE_BYTES = 64_000_000  # unpacked
_MAX_ARCHITECTURE_BYTES = 1_000_000
_MAX_BRAINS = 64
_EXTRA = "extra."


@functools.cache
def shipped_brains() -> dict[str, Path]:
    """The brains that come with tungara, by name."""
    folder = Path(__file__).parents[1] / "brains"
    return dict(sorted((built_in(folder, ".npz") | built_in(folder, ".toml")).items()))


def check_rate(activation_hz: Any) -> float:
    if not isinstance(activation_hz, int | float | np.number) or not 0 < activation_hz <= MAX_HZ:
        raise InputError(
            f"activation_hz should be above 0 and at most {MAX_HZ:,.0f}, not {activation_hz!r:.60}"
        )
    return float(activation_hz)


@dataclasses.dataclass(frozen=True, eq=False)
class Brain:
    """One net. `extras` holds any other named numbers, text or arrays that belong with it."""

    architecture: Architecture
    genes: np.ndarray
    activation_hz: float | None = None
    extras: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        genes, count = np.asarray(self.genes), self.architecture.n_genes
        if genes.shape != (count,) or genes.dtype.kind not in "fiu":
            raise InputError(f"genes should be {count} numbers, not {genes.dtype} {genes.shape}")
        if not np.isfinite(genes).all():
            raise InputError("some genes are NaN or infinite")
        genes = np.clip(genes, *self.architecture.gene_bounds()).astype(np.float32)
        object.__setattr__(self, "genes", genes)
        if self.activation_hz is not None:
            object.__setattr__(self, "activation_hz", check_rate(self.activation_hz))
        extras = {name: _plain(name, value) for name, value in self.extras.items()}
        object.__setattr__(self, "extras", extras)

    def __getitem__(self, parameter: str) -> np.ndarray:
        """One of `architecture.parameters`, such as "hidden.bias"."""
        return self.architecture.view(self.genes, parameter)

    def with_inputs(self, names: Sequence[str]) -> Self:
        """The same brain over a longer or reordered list of inputs. It ignores the new ones."""
        return dataclasses.replace(self, architecture=self.architecture.with_inputs(names))

    def cut(self, *cuts: Cut) -> Self:
        """Without its "delays", "feedback" or "time_constants", and otherwise the same."""
        return dataclasses.replace(
            self,
            architecture=cut_architecture(self.architecture, cuts),
            genes=cut_genes(self.architecture, self.genes, cuts),
        )

    def save(self, path: str | Path) -> None:
        """Write an .npz file, whole or not at all."""
        save_brains(path, [self])

    @classmethod
    def load(cls, source: str | Path, group: str | None = None) -> "Brain":
        """A saved .npz file, a hand-written .toml file, or the name of a shipped brain.

        Of brains that evolved together, this gives the one for `group`, or else the first.
        """
        brains = load_brains(source)
        if group is None or len(brains) == 1:
            return brains[0]
        by_group = {str(brain.extras.get("group")): brain for brain in brains}
        if group not in by_group:
            raise InputError(f"{source} has brains for {' and '.join(by_group)}, not for {group}")
        return by_group[group]


def save_brains(path: str | Path, brains: Sequence[Brain]) -> None:
    """One file. The names of the second brain's arrays start with "2.", and so on."""
    if Path(path).suffix.lower() != ".npz":
        raise InputError(f"{path}: a saved brain's name should end in .npz")
    arrays: dict[str, Any] = {}
    for number, brain in enumerate(brains, 1):
        own = {
            "format": FORMAT,
            "architecture": np.bytes_(brain.architecture.model_dump_json().encode()),
            "genes": brain.genes,
            **({} if brain.activation_hz is None else {"activation_hz": brain.activation_hz}),
            **{_EXTRA + name: value for name, value in brain.extras.items()},
        }
        arrays |= {f"{number}." * (number > 1) + name: value for name, value in own.items()}
    if sum(np.asarray(value).nbytes + 256 for value in arrays.values()) > MAX_FILE_BYTES:
        raise InputError(f"{path}: the brain is over the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **arrays)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def load_brains(source: str | Path) -> list[Brain]:
    path = shipped_brains().get(str(source), Path(source))
    if path.suffix.lower() == ".toml":
        wiring = validate(Wiring, read_toml(path), path)
        return [Brain(*wiring.build(path), wiring.activation_hz)]
    if path.suffix.lower() != ".npz":
        raise InputError(
            f"{source}: a brain is an .npz file, a .toml file or a shipped name;"
            f" {suggest(str(source), shipped_brains())}"
        )
    arrays = read_arrays(path, "a saved brain", MAX_FILE_BYTES)
    brains = [_from_arrays(arrays, path)]
    while len(brains) < _MAX_BRAINS and (own := with_prefix(arrays, f"{len(brains) + 1}.")):
        brains.append(_from_arrays(own, path))
    return brains


def _from_arrays(arrays: dict[str, np.ndarray], path: Path) -> Brain:
    architecture = _read_architecture(arrays, path)
    rate: Any = arrays["activation_hz"].tolist() if "activation_hz" in arrays else None
    try:
        return Brain(architecture, arrays["genes"], rate, with_prefix(arrays, _EXTRA))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _plain(name: str, value: Any) -> Any:
    """An extra as a Python number or string, or as an array, which needs no pickle to save."""
    array = np.array(value)
    if array.dtype.kind not in "biufU":
        raise InputError(f"extra '{name}' should be numbers or text, not {array.dtype}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"extra '{name}' has NaN or infinite values")
    return array if array.ndim else array.item()


def _read_architecture(arrays: dict[str, np.ndarray], path: Path) -> Architecture:
    if "format" in arrays and (found := arrays["format"].tolist()) != FORMAT:
        raise InputError(
            f"{path}: this brain has format {found!r:.20}, and this tungara reads {FORMAT};"
            " use the version that saved it"
        )
    for name in ("format", "architecture", "genes"):
        if name not in arrays:
            raise InputError(f"{path}: this is not a saved brain: it has no '{name}'")
    if arrays["architecture"].nbytes > _MAX_ARCHITECTURE_BYTES:
        raise InputError(f"{path}: the architecture is over {_MAX_ARCHITECTURE_BYTES:,} bytes")
    try:
        return _parsed(arrays["architecture"].item(), path)
    except InputError:
        raise
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path}: the architecture is damaged") from None


@functools.lru_cache(8)
def _parsed(text: bytes, path: Path) -> Architecture:
    """Loading one scenario opens its brain several times, and a recogniser's is large."""
    return validate(Architecture, json.loads(text), path)
