"""Columns as the bytes of CSV rows. The csv module would take longer than the simulation."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..core.jit import entry, kernel
from ..core.tables import inert

_WORDS = -1  # in place of a column's decimals: its cells are places in a list of words
_BATCH_ROWS = 4096
_EXACT = 1e15  # digits that a float holds
_MOST_BYTES = 20  # of a number, with its comma
_NEGATIVE = re.compile(r"-\d+(\.\d+)?(e[+-]?\d+)?")
_ZERO, _POINT, _MINUS, _COMMA, _NEWLINE = b"0.-,\n"


def csv_rows(columns: Sequence[Any], decimals: Sequence[int | None]) -> Iterator[memoryview]:
    """Whole rows, in batches. A column is an array, or one value for all the rows.

    It is rounded to its `decimals`, with NaN left empty; or for None it is written as it is.
    """
    arrays = [np.asarray(column) for column in columns]
    shape = np.broadcast_shapes(*{array.shape for array in arrays})
    arrays = [(a if a.shape == shape else np.broadcast_to(a, shape)).reshape(-1) for a in arrays]
    for first in range(0, len(arrays[0]), _BATCH_ROWS):
        yield _batch([array[first : first + _BATCH_ROWS] for array in arrays], decimals)


def text_cell(text: str) -> str:
    """Never a formula, and on one line. A negative number stays a number."""
    line = " ".join(text.splitlines())
    return line if _NEGATIVE.fullmatch(line) else inert(line)


def _batch(columns: list[np.ndarray], decimals: Sequence[int | None]) -> memoryview:
    cells, places = np.zeros((len(columns), len(columns[0]))), np.full(len(columns), _WORDS)
    for k, (column, wanted) in enumerate(zip(columns, decimals, strict=True)):
        if wanted is not None or column.dtype.kind in "iu":
            cells[k], places[k] = column, wanted or 0
    cells *= 10.0 ** places[:, None]
    np.rint(cells, out=cells)
    places[(abs(cells) >= _EXACT).any(axis=1)] = _WORDS
    words, row_bytes = list[bytes](), _MOST_BYTES * len(columns)
    for k in np.flatnonzero(places == _WORDS).tolist():
        values = columns[k].tolist()
        known = {value: place for place, value in enumerate(dict.fromkeys(values), len(words))}
        cells[k] = np.fromiter(map(known.__getitem__, values), float, len(values))
        words += (own := [_word(value, decimals[k]) for value in known])
        row_bytes += max(map(len, own))
    letters, ends = np.frombuffer(b"".join(words), np.uint8), np.cumsum([0, *map(len, words)])
    text = np.empty(row_bytes * cells.shape[1], np.uint8)
    return text.data[: _spell(cells, places, letters, ends, text)]


def _word(value: Any, decimals: int | None) -> bytes:
    """Text, or a number that is too long for the kernel."""
    if decimals is not None:
        rounded = np.round(float(value), decimals) + 0.0
        digits = np.format_float_positional(rounded, trim="0" if decimals else "-")
        return b"" if np.isnan(rounded) else digits.encode()
    cell = text_cell(value) if isinstance(value, str) else value
    csv.writer(row := io.StringIO(), lineterminator="").writerow([cell, ""])
    return row.getvalue()[:-1].encode(errors="replace")


@kernel
def _spell_number(scaled: float, decimals: int, text: np.ndarray, at: int) -> int:
    """Without trailing zeros, but for the one that shows a float. Returns where it ends."""
    digits, ten = np.uint64(abs(scaled)), np.uint64(10)
    if scaled < 0:
        text[at] = _MINUS
        at += 1
    while decimals > 1 and not digits % ten:
        digits, decimals = digits // ten, decimals - 1
    count, bound = 1, ten
    while digits >= bound:
        count, bound = count + 1, bound * ten
    end = at + max(count, decimals + 1) + (decimals > 0)
    for place in range(end - 1, at - 1, -1):
        if decimals and place == end - 1 - decimals:
            text[np.uintp(place)] = _POINT
        else:
            text[np.uintp(place)] = np.uint64(_ZERO) + digits % ten
            digits //= ten
    return end


@entry
def _spell(
    cells: np.ndarray, decimals: np.ndarray, letters: np.ndarray, ends: np.ndarray, text: np.ndarray
) -> int:
    """`cells` is (columns, rows), scaled to whole numbers. Returns the length of the text."""
    at = 0
    for row in range(cells.shape[1]):
        for column in range(cells.shape[0]):
            cell = cells[column, row]
            if decimals[column] == _WORDS:
                for letter in range(ends[int(cell)], ends[int(cell) + 1]):
                    text[at] = letters[letter]
                    at += 1
            elif not np.isnan(cell):
                at = _spell_number(cell, decimals[column], text, at)
            text[at] = _COMMA
            at += 1
        text[at - 1] = _NEWLINE
    return at
