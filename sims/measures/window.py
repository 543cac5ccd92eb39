"""Comparing calls with a neighbour's, within one window of time.

Times are whole microseconds, so that calls which only touch never overlap by rounding. The
callers' timelines are laid end to end on one axis, so that one binary search serves them all.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .neighbours import Company

CALL = np.dtype([("caller", "i4"), ("x_m", "f4"), ("y_m", "f4"), ("start", "i8"), ("end", "i8")])
PAUSE = 3  # a cycle this many times the caller's median is a pause, and has no phase
_BATCH_CALLS = 20_000
_MOST_LAGS = 8  # of a neighbour's calls before each call


class Comparisons(NamedTuple):
    """Calls, each once for every neighbour of its caller."""

    call: np.ndarray  # its place in the window's arrays
    neighbour: np.ndarray  # its place among the window's callers


class Window:
    """The calls that start from `opens` to `opens + length`, and those of the windows either side.

    No call is longer than `length`. `ends` has the end of every caller's recording.
    """

    def __init__(
        self, calls: np.ndarray, opens: int, length: int, company: Company, ends: np.ndarray
    ) -> None:
        stride = 5 * length
        calls = calls.take(np.argsort(calls["caller"] * np.int64(stride) + calls["start"]))
        self._first = np.flatnonzero(np.diff(calls["caller"], prepend=-1))
        self._stop = np.append(self._first[1:], len(calls))
        self.callers, counts = calls["caller"][self._first], self._stop - self._first
        self.owner = np.repeat(np.arange(len(counts)), counts)
        self._opens, self._length = np.arange(len(counts)) * stride, length
        self._lengths = np.clip(ends[self.callers] - opens, 1, length)
        self._onsets = calls["start"] - opens
        self._durations = calls["end"] - calls["start"]

        # A sentinel at each end puts call i at i + 1.
        starts = self._opens[self.owner] + self._onsets
        self._starts = np.concatenate([[-stride], starts, [len(counts) * stride]])
        self._busy_until = np.maximum.accumulate(np.append(-stride, starts + self._durations))
        self._sort_silences()
        self._find_pauses()

        self._inside = np.flatnonzero((self._onsets >= 0) & (self._onsets < length))
        self._pair_up(calls.take(self._inside), company)

    def comparisons(self) -> Iterator[Comparisons]:
        """All of them, in batches of a bounded size."""
        callers, others = self._pairs
        counts = self._inside_counts[callers]
        firsts = (np.cumsum(self._inside_counts) - self._inside_counts)[callers]
        cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _BATCH_CALLS)) + 1
        for pairs in np.split(np.arange(len(callers)), cuts):
            sizes = counts[pairs]
            runs = np.repeat(firsts[pairs] - (np.cumsum(sizes) - sizes), sizes)
            calls = self._inside[runs + np.arange(len(runs))]
            yield Comparisons(calls, np.repeat(others[pairs], sizes))

    def overlapped(self, these: Comparisons, shifts: np.ndarray | None = None) -> np.ndarray:
        """Whether the neighbour sounds during the call.

        `shifts` moves each call on by that share of the window, wrapping round at its end.
        """
        onsets = self._onsets[these.call]
        if shifts is not None:
            lengths = self._lengths[these.neighbour]
            onsets = (onsets + (shifts * lengths).astype(np.int64)) % lengths
        starts = self._opens[these.neighbour] + onsets
        last_begun = np.searchsorted(self._starts, starts + self._durations[these.call]) - 1
        return self._busy_until[last_begun] > starts

    def chance(self, these: Comparisons) -> np.ndarray:
        """The mean of `overlapped` over every shift: those that don't fit the call in a silence."""
        other, durations = these.neighbour, self._durations[these.call]
        opens, lengths, stop = self._opens[other], self._lengths[other], self._stop[other]
        fits = np.searchsorted(self._silences, opens + durations)
        room = self._silence_sums[stop] - self._silence_sums[fits] - durations * (stop - fits)
        # The last silence may run on past the window, but the call must start inside.
        after = np.searchsorted(self._starts, opens + lengths, "right")
        latest = np.minimum(self._starts[after] - durations, opens + lengths)
        room += np.maximum(latest - np.maximum(self._busy_until[after - 1], opens), 0)
        return 1 - room / lengths

    def phases(self, these: Comparisons) -> np.ndarray:
        """How far through the neighbour's cycle the call starts, from 0 to 1; or NaN."""
        starts = self._opens[these.neighbour] + self._onsets[these.call]
        before = np.searchsorted(self._starts, starts, "right") - 1
        cycles = self._starts[before + 1] - self._starts[before]
        return np.where(self._pauses[before], np.nan, (starts - self._starts[before]) / cycles)

    def leads(self, these: Comparisons) -> np.ndarray:
        """1 if the call starts before its partner, 0 after, 0.5 with it; NaN if it has none.

        Two calls are partners when each is the one of its caller that starts nearest the other.
        """
        onsets = self._onsets[these.call]
        partners, clear = self._nearest(these.neighbour, onsets)
        returned, clear_too = self._nearest(self.owner[these.call], self._onsets[partners])
        leads = (1 + np.sign(self._onsets[partners] - onsets)) / 2
        return np.where(clear & clear_too & (returned == these.call), leads, np.nan)

    def lags(self, these: Comparisons) -> np.ndarray:
        """(calls back, comparisons): the time since the neighbour's latest onsets, or -1."""
        starts = self._opens[these.neighbour] + self._onsets[these.call]
        latest = np.searchsorted(self._starts, starts, "right") - 1
        lags = starts - self._starts[np.maximum(latest - np.arange(_MOST_LAGS)[:, None], 0)]
        return np.where(lags < self._length, lags, -1)

    def neighbours_pace(self, these: Comparisons) -> tuple[np.ndarray, np.ndarray]:
        """The neighbour's calls a microsecond, and its median cycle, which is 0 if it has none."""
        other = these.neighbour
        return self._inside_counts[other] / self._lengths[other], self._medians[other]

    def responses(self, these: Comparisons) -> tuple[np.ndarray, ...]:
        """For cycles in which the neighbour starts a call: which, when, their length, and chance.

        The last three are in the caller's median cycles. Chance is the mean of all its cycles that
        last until then, since a neighbour is more likely to fall in a long cycle than a short one.
        """
        starts = self._opens[these.neighbour] + self._onsets[these.call]
        delays = self._starts[np.searchsorted(self._starts, starts, "right")] - starts
        owners, cycles = self.owner[these.call], self._cycles[these.call]
        kept = np.flatnonzero(delays < np.minimum(cycles, self._medians[owners]))
        owners, delays, stop = owners[kept], delays[kept], self._stop[owners[kept]]
        longer = np.searchsorted(self._sorted_cycles, self._opens[owners] + delays, "right")
        chance = (self._cycle_sums[stop] - self._cycle_sums[longer]) / (stop - longer)
        return kept, *(each / self._medians[owners] for each in (delays, cycles[kept], chance))

    def _nearest(self, callers: np.ndarray, onsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each caller's call that starts nearest a time, and whether no other is as near."""
        times = self._opens[callers] + onsets
        after = np.searchsorted(self._starts, times)
        excess = (self._starts[after] - times) - (times - self._starts[after - 1])
        return after - 1 - (excess >= 0), excess != 0

    def _sort_silences(self) -> None:
        """The silence before each call, as far as it is in the window; by caller, then length."""
        opens, starts = self._opens[self.owner], self._starts[1:-1]
        lengths = np.maximum(starts - np.maximum(self._busy_until[:-1], opens), 0)
        lengths[self._onsets > self._lengths[self.owner]] = 0
        self._silences = np.sort(opens + lengths)
        self._silence_sums = np.append(0, np.cumsum(self._silences - opens))

    def _find_pauses(self) -> None:
        """Whether each call is followed by a pause, or is its caller's last."""
        opens, cycles = self._opens[self.owner], np.diff(self._starts[1:])
        cycles[self._stop - 1] = 0
        medians = (np.sort(opens + cycles) - opens)[(self._first + self._stop) // 2]
        self._pauses = np.append(True, (cycles == 0) | (cycles > PAUSE * medians[self.owner]))
        self._medians, self._cycles = medians, np.where(self._pauses[1:], 0, cycles)
        self._sorted_cycles = np.sort(opens + self._cycles)
        self._cycle_sums = np.append(0, np.cumsum(self._sorted_cycles - opens))

    def _pair_up(self, inside: np.ndarray, company: Company) -> None:
        """Neighbours are found among those who call in the window, from their mean places."""
        owners, size = self.owner[self._inside], len(self.callers)
        self._inside_counts = np.bincount(owners, minlength=size)
        active = np.flatnonzero(self._inside_counts)
        x, y = (np.bincount(owners, inside[axis], size)[active] for axis in ("x_m", "y_m"))
        places = (x + 1j * y) / self._inside_counts[active]
        self._pairs = active[company.pairs(self.callers[active], places)]
