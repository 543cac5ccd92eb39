"""A table of who called when, as numbered callers in numbered recordings."""

from typing import Any, NamedTuple

import numpy as np

from .neighbours import Company
from .reading import Columns, Source, keys_of, numbered, read_columns

ONE_GROUP = "callers"  # the name of everyone, in a table with no groups
_OPTIONAL = ("end_s", "duration_s", "x_m", "y_m", "group", "species", "file_offset_s")


class Calls(NamedTuple):
    """Rows are in order of caller, then time. What the table doesn't say is NaN."""

    callers: np.ndarray
    start_s: np.ndarray
    end_s: np.ndarray
    x_m: np.ndarray  # known for all of a recording's calls, or for none
    y_m: np.ndarray
    names: list[Any]  # these four have one value for each caller
    worlds: np.ndarray
    groups: np.ndarray
    species: np.ndarray
    group_names: list[str]
    recording_columns: list[str]
    notes: list[str]

    @property
    def has_ends(self) -> bool:
        return not np.isnan(self.end_s).all()

    @property
    def intervals_s(self) -> np.ndarray:
        """From each call to its caller's next, or NaN."""
        same = np.diff(self.callers, append=-1) == 0
        return np.where(same, np.diff(self.start_s, append=0), np.nan)

    def company(self, across_kinds: bool) -> Company:
        if across_kinds:
            return Company(self.worlds, self.worlds, np.zeros(len(self.worlds), bool))
        return Company.of(self.worlds, self.species, self.groups)


def read_calls(source: Source, duration_s: float | None = None) -> Calls:
    """With `duration_s`, a call outside the recording is refused."""
    table = read_columns(source, ("animal", "start_s"), _OPTIONAL)
    columns, start_s = table.values, table.values["start_s"]
    blank = np.full(len(start_s), np.nan)
    end_s = columns.get("end_s", blank)
    end_s = np.where(np.isnan(end_s), start_s + columns.get("duration_s", blank), end_s)
    table.refuse(end_s < start_s, "the call ends before it starts")
    recording = table.recording_columns()
    shifts_s = _into_own_files_s(table, recording)
    start_s, end_s = start_s + shifts_s, end_s + shifts_s
    if duration_s is not None:
        table.refuse(
            (start_s < 0) | (start_s > duration_s),
            f"the call starts outside the recording of 0 to {duration_s:g} s; mend duration_s",
        )
    names, callers = numbered(keys_of([columns[name] for name in _naming(table, recording)]))
    _, worlds = numbered([name[: len(recording)] if recording else () for name in names])
    firsts = np.unique(callers, return_index=True)[1]
    species = columns.get("species", np.full(len(start_s), "", object))[firsts]
    roles = (
        columns["group"][firsts] if "group" in columns else np.where(species, species, ONE_GROUP)
    )
    group_names, groups = numbered(roles.tolist())
    # Raven lists a selection once for each view.
    _, rows = np.unique(callers + 1j * start_s, return_index=True)
    callers, start_s, notes = callers[rows], start_s[rows], list[str]()
    end_s = _with_usual_lengths(start_s, end_s[rows], groups[callers], notes)
    _note_doubles(callers, start_s, end_s, notes)
    axes = [columns[axis][rows] for axis in ("x_m", "y_m") if axis in columns]
    x_m, y_m = _places(axes, callers, worlds, notes)
    who = names, worlds, groups, species, group_names
    return Calls(callers, start_s, end_s, x_m, y_m, *who, recording, notes)


def each(extreme: np.ufunc, values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The least or the greatest of each owner's values."""
    found = np.zeros(owners.max(initial=-1) + 1)
    found[owners] = values
    extreme.at(found, owners, values)
    return found


def _into_own_files_s(table: Columns, recording: list[str]) -> np.ndarray | float:
    """Raven's times run on through a sequence of files. Each that is a recording starts at 0."""
    columns = table.values
    named = [name for name in ("begin_path", "begin_file") if name in columns]
    if "file_offset_s" not in columns or not named:
        return 0.0
    names, files = numbered(keys_of([columns[name] for name in named]))
    if len(names) > 1 and not set(named) & set(recording):
        return 0.0
    shifts_s = np.full(len(names), np.nan)  # one for each file, since a view may lack its offset
    np.fmax.at(shifts_s, files, columns["file_offset_s"] - columns["start_s"])
    return np.nan_to_num(shifts_s)[files]


def _naming(table: Columns, recording: list[str]) -> list[str]:
    """The columns that name a caller. Male 1 and female 1 need their groups to be told apart."""

    def count(names: list[str]) -> int:
        return len(set(zip(*(table.values[name] for name in names), strict=True)))

    names = [*recording, "animal"]
    for kind in ("species", "group"):
        if kind in table.values and count([*names, kind]) > count(names):
            names.insert(-1, kind)
    return names


def _note_doubles(
    callers: np.ndarray, start_s: np.ndarray, end_s: np.ndarray, notes: list[str]
) -> None:
    """No animal starts a call in the first half of its last, so these are not one animal's."""
    early = (np.diff(callers) == 0) & (np.diff(start_s) < (end_s - start_s)[:-1] / 2)
    if early.any():
        notes.append(
            f"some calls ({early.sum():,}) start within another of the same animal, as at "
            f"{start_s[1:][early][0]:g} s; if they are from different recordings, name the column "
            "that says so 'recording'"
        )


def _with_usual_lengths(
    start_s: np.ndarray, end_s: np.ndarray, groups: np.ndarray, notes: list[str]
) -> np.ndarray:
    lacking, lengths_s = np.isnan(end_s), end_s - start_s
    if lacking.all() or not lacking.any():
        return end_s
    notes.append(f"calls with no end ({lacking.sum():,}) were given their group's median length")
    for group in np.unique(groups[lacking]):
        own = groups == group
        usual_s = np.nanmedian(lengths_s if lacking[own].all() else lengths_s[own])
        end_s[own & lacking] = start_s[own & lacking] + usual_s
    return end_s


def _places(
    axes: list[np.ndarray], callers: np.ndarray, worlds: np.ndarray, notes: list[str]
) -> np.ndarray:
    """(x or y, calls). A call with no place has its caller's mean; one axis alone is a line."""
    places = np.array([*axes, *[np.zeros(len(callers)) if axes else callers * np.nan] * 2][:2])
    known = ~np.isnan(places).any(axis=0)
    if not known.any():
        return places * np.nan
    # Map coordinates lose their centimetres as 32-bit floats, unless brought near 0.
    places -= np.round(places[:, known][:, :1], -5)
    counts = np.bincount(callers, known)
    for axis in places:
        means = np.bincount(callers, np.where(known, axis, 0)) / np.maximum(counts, 1)
        axis[~known] = means[callers[~known]]
    unplaced = np.isin(worlds[callers], worlds[counts == 0])
    if (unplaced & known).any():
        notes.append("in recordings where an animal has no position, no positions were used")
    return np.where(unplaced, np.nan, places)
