"""Design, step 1: the target's spectrum, as a short list of sinusoids."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from .layout import Lattice, Layout, largest_fit
from .regression import best_weights, predicted
from .samples import gaps

_LINES = 32
_PILOT_OVERLAYS, _PILOT_WEIGHTS = 16, 1500
_MOST_SAMPLES = 3000
_BINS = {1: 4096, 2: 192, 3: 48}  # of the transform along each axis, by the number of axes
_PER_CYCLE = 2  # bins
_SLOWEST = 0.25  # cycles per range: what a trend counts as
_TRIPLES = 4  # searched for each line, when there are more than three inputs


class Spectrum(NamedTuple):
    frequencies: np.ndarray  # (lines, inputs), in cycles per input range
    power: np.ndarray  # (lines,): the share of the variance that each explains

    def bandwidths(self) -> np.ndarray:
        """The RMS frequency along each input."""
        return np.sqrt(self.power @ self.frequencies**2 / (self.power.sum() or 1))

    def within(self, axes: np.ndarray) -> "Spectrum":
        """The lines that vary only along the inputs that are true in `axes`."""
        inside = ~self.frequencies[:, ~axes].any(1)
        return Spectrum(self.frequencies[inside], self.power[inside])


def direct(u: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Spectrum:
    """From samples `u` in the unit box, by matching pursuit.

    Each round takes the peak of the residual's periodogram and fits it away by least squares.
    That removes its leakage too, which would swamp a single periodogram of few samples, or of
    samples along a trajectory. It stops at the noise floor.
    """
    chosen = rng.permutation(len(u))[:_MOST_SAMPLES]
    u, residual = u[chosen], y[chosen] - y[chosen].mean(0)
    samples, inputs = u.shape
    whole = float(np.sum(residual**2))
    # Samples on a grid can't tell a frequency from its aliases beyond half the number of levels.
    fastest = gaps(u) / 2
    basis = np.zeros((2 * _LINES + 1, samples))
    basis[0] = samples**-0.5
    threshold = 2 * (min(inputs, 3) * np.log(8) + 3)  # what the best of many noise bins explains
    frequencies: list[np.ndarray] = []
    power: list[float] = []
    for _ in range(_LINES):
        used, left = 1 + 2 * len(power), float(np.sum(residual**2))
        if left <= 1e-7 * whole or used + 4 > samples:
            break
        strongest = residual[:, np.argmax(np.sum(residual**2, 0))]
        fit = _Fit(u, residual, basis[:used])
        frequency = fit.refined(_peak(u, strongest, fastest, rng))
        gain, waves = fit.gain(frequency)
        if gain > threshold * (left - gain) / (samples - used) / residual.shape[1]:
            basis[used : used + 2] = waves
            residual = residual - waves.T @ (waves @ residual)
            frequencies.append(frequency)
            power.append(gain / whole)
        elif inputs <= 3:
            break
    return Spectrum(np.reshape(frequencies, (-1, inputs)), np.array(power))


def by_pilot(u: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Spectrum:
    """From the output of a fine cubic CMAC, spread evenly over the unit box.

    The pilot takes out most of the noise, but it invents whatever lies between sparse samples.
    """
    inputs = u.shape[1]
    cubic = Lattice((1.0,) * inputs, tuple(range(1, 2 * inputs, 2)), _PILOT_OVERLAYS)
    budget = min(max(len(u) // 4, 4 * _PILOT_OVERLAYS), _PILOT_WEIGHTS)
    pilot = Layout(((0.0, 1.0),) * inputs, largest_fit([cubic], budget), smoothness=1)
    even = rng.random((_MOST_SAMPLES, inputs))
    return direct(even, predicted(pilot, best_weights(pilot, u, y), even), rng)


def _peak(
    u: np.ndarray, residual: np.ndarray, fastest: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The frequency with the most power: in the best triple of inputs, then along each one."""
    inputs = u.shape[1]
    groups = list(combinations(range(inputs), min(inputs, 3)))
    best, frequency = -1.0, np.zeros(inputs)
    for group in rng.permutation(groups)[:_TRIPLES]:
        height, found = _periodogram_peak(u[:, group], residual, fastest[group], _BINS[len(group)])
        if height > best:
            best, frequency = height, np.zeros(inputs)
            frequency[group] = found
    for axis in range(inputs if inputs > 2 else 0):  # one axis alone reaches higher frequencies
        for start in (frequency.copy(), np.zeros(inputs)):
            start[axis] = 0
            phase = np.float32(-2 * np.pi * (u @ start))
            shifted = residual * (np.cos(phase) + 1j * np.sin(phase))
            height, found = _periodogram_peak(u[:, [axis]], shifted, fastest[[axis]], _BINS[2])
            if height > best:
                start[axis] = found[0]
                best, frequency = height, start
    return frequency


def _periodogram_peak(
    u: np.ndarray, values: np.ndarray, fastest: np.ndarray, bins: int
) -> tuple[float, np.ndarray]:
    from scipy import fft

    inputs = u.shape[1]
    side = bins // _PER_CYCLE + 1
    places = np.rint(u * (side - 1)).astype(int)
    grid = np.zeros((side,) * inputs, np.complex64 if np.iscomplexobj(values) else np.float32)
    np.add.at(grid, tuple(places.T), values.astype(grid.dtype))
    transform = fft.fftn if np.iscomplexobj(values) else fft.rfftn
    heights = np.abs(transform(grid, (bins,) * inputs))
    cycles = fft.fftfreq(bins, 1 / (side - 1))
    for axis, length in enumerate(heights.shape):
        heights.swapaxes(0, axis)[np.abs(cycles[:length]) > fastest[axis]] = 0
    return float(heights.max()), cycles[list(np.unravel_index(heights.argmax(), heights.shape))]


class _Fit(NamedTuple):
    """What one more sinusoid can explain."""

    u: np.ndarray
    residual: np.ndarray
    basis: np.ndarray  # orthonormal rows, spanning the lines found so far

    def gain(self, frequency: np.ndarray) -> tuple[float, np.ndarray]:
        """The sum of squares explained, and two more rows for the basis."""
        phase = np.float32(2 * np.pi * (self.u @ frequency))
        waves = np.array([np.cos(phase), np.sin(phase)], float)
        waves -= waves @ self.basis.T @ self.basis
        sizes, directions = np.linalg.eigh(waves @ waves.T)
        new = sizes > 1e-3 * len(self.u)
        waves = (directions * new / np.sqrt(np.maximum(sizes, 1e-9))).T @ waves
        return float(np.sum((waves @ self.residual) ** 2)), waves

    def refined(self, frequency: np.ndarray) -> np.ndarray:
        """Moved between the bins, and made constant along inputs that add little."""
        best = self.gain(frequency)[0]
        for axis, unit in enumerate(np.eye(len(frequency))):
            if frequency[axis] and abs(frequency[axis]) <= 1:
                gain = self.gain(frequency * (1 - unit))[0]
                if gain > 0.9 * best:
                    best, frequency = gain, frequency * (1 - unit)
            for step in (_SLOWEST, -_SLOWEST):
                moved = frequency + step * unit
                gain = self.gain(moved)[0]
                if gain > best * (1 if frequency[axis] else 1.1):
                    best, frequency = gain, moved
                    break
        return frequency
