"""What runs and evolutions share in going on from where they stopped."""

import hashlib
import re
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from ..core.errors import InputError
from ..core.files import read_text, write_text
from ..envs import Scenario, load_scenario
from ..envs.config.loading import file_settings, read_scenario
from ..envs.config.saving import SCENARIO
from .folders import DEFAULT_PARENT

POLICY = "policy.toml"
DRAFT = re.compile(r"\.[\w.]+\.\d+\.part\.\w+")  # what a kill leaves of `core.files.replacing`
MAX_CHECKPOINT_BYTES = 16 * 10**9
_UPKEEP = 0.02  # the share of the time that a chore may take


@dataclass
class Chore:
    """Work that is repeated while a run goes on, but never so often that it slows it."""

    work: Callable[[], object]
    least_s: float
    due: float

    def do_if_due(self) -> None:
        if (began := time.monotonic()) >= self.due:
            self.work()
            self.due = began + max(self.least_s, (time.monotonic() - began) / _UPKEEP)


def run_named_by(source: str | Path, checkpoint: str, kind: str) -> tuple[str | Path, Path]:
    """The scenario and the folder to resume, given a run's folder, its scenario, or a name.

    A name stands for the last of runs/NAME-001, runs/NAME-002, ... that holds a `checkpoint`.
    """
    for folder in Path(source), Path(source).parent:
        if (folder / checkpoint).is_file() and Path(source) in (folder, folder / SCENARIO):
            return folder / SCENARIO, folder
    numbered = {
        int(found[1]): path.parent
        for path in DEFAULT_PARENT.glob(f"*/{checkpoint}")
        if (found := re.fullmatch(rf"{re.escape(Path(source).stem)}-(\d+)", path.parent.name))
    }
    if not numbered:
        raise InputError(f"there is no {kind} of {source} under runs/ to resume; give its --out")
    return source, numbered[max(numbered)]


def check_format(path: Path, arrays: Mapping[str, np.ndarray], known: int) -> None:
    if "format" in arrays and (found := arrays["format"].tolist()) != known:
        raise InputError(
            f"{path}: it has format {found!r:.20}, and this tungara reads {known}; "
            "use the version that saved it"
        )


def remove_drafts(folder: Path) -> None:
    for path in folder.glob(".*"):
        if DRAFT.fullmatch(path.name):
            path.unlink()


def own_scenario(
    folder: Path,
    asked: Scenario,
    changes: Mapping[str, Any],
    brain: str | Path | None,
    free: Collection[str],
    otherwise: str,
) -> Scenario:
    """The run's own scenario. What was `asked` for, with `changes`, must not contradict it.

    Only the settings in `free` may change. `otherwise` is how to start a new run from this one.
    """
    own = load_scenario(folder / SCENARIO)
    if (own.animals.keys(), own.description) != (asked.animals.keys(), asked.description):
        raise InputError(f"{folder} holds a run of another scenario; give its {SCENARIO}")
    changed = load_scenario(own, changes, brain=brain)
    for change in differences(binding(own, free), binding(changed, free)):
        raise InputError(
            f"{folder}: {change}, and a run can't change on the way; leave that out, or {otherwise}"
        )
    unseeded = binding(asked, free) | {"run.seed": own.run.seed}
    for change in list(differences(binding(own, free), unseeded))[:1]:
        warnings.warn(f"going on with the run's own settings: {change}", stacklevel=4)
    return changed


def set_setting(folder: Path, table: str, key: str, value: float) -> None:
    """Change one setting in a folder's scenario.toml, and nothing else there."""
    document: Any = tomlkit.parse(read_text(folder / SCENARIO))
    if document.setdefault(table, {}).get(key) != value:
        document[table][key] = value
        write_text(folder / SCENARIO, tomlkit.dumps(document))


def binding(source: Scenario | Path, free: Collection[str]) -> dict[str, Any]:
    """A scenario's settings by dotted key, but for those in `free`. Files go by content."""
    table = read_scenario(source)
    for holder, key in file_settings(table):
        with Path(holder[key]).open("rb") as file:
            holder[key] = (
                f"the file with hash {hashlib.file_digest(file, 'sha256').hexdigest()[:8]}"
            )
    return dict(_flattened(table, free))


def _flattened(table: Mapping[str, Any], free: Collection[str], path: str = "") -> Iterator[tuple]:
    for key, value in table.items():
        if path + key not in free:
            nested = isinstance(value, dict)
            yield from _flattened(value, free, f"{path}{key}.") if nested else [(path + key, value)]


def differences(began: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    for key in {**began, **now}:
        if began.get(key) != now.get(key):
            was, new = (str(each.get(key, "not set"))[:60] for each in (began, now))
            yield f"{key} began as {was}, not {new}"
