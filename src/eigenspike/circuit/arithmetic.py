"""What the circuit computes: bit for bit with whole coefficients, and unrounded with real ones.

    samples → band-pass → threshold, align → window → components → nearest centroid → (time, unit)

Whole numbers are held in float64, which is exact for them: no sum here comes near 2**53.
"""

from typing import NamedTuple

import numpy as np

from eigenspike.circuit.blueprint import GUARD_BITS, SCORE_BITS, Blueprint, Coefficients, Trigger
from eigenspike.compute import kernel
from eigenspike.sorting.result import UNASSIGNED

_PIECE = 2**13  # windows at a time, to stay in the cache


class CircuitEvents(NamedTuple):
    """In the order that the circuit gives them."""

    times: np.ndarray  # the frame of each peak; for cut spikes, the spike's number
    units: np.ndarray


def run(blueprint: Blueprint, coefficients: Coefficients, samples: np.ndarray) -> CircuitEvents:
    """The events for (frame, channel) `samples`, from reset."""
    band = band_pass(blueprint, samples, coefficients.whole)
    ends = window_ends(blueprint, coefficients, band)
    scores = project(band, ends, coefficients.components, coefficients.component_shift)
    nearest, distances = nearest_centroids(scores, coefficients.centroids)
    units = coefficients.units[nearest]
    kept = (units != UNASSIGNED) & (distances <= coefficients.limits[nearest])
    times = ends if blueprint.trigger else ends // blueprint.window
    return CircuitEvents((times - coefficients.lags[nearest])[kept], units[kept])


def band_pass(blueprint: Blueprint, samples: np.ndarray, whole: bool) -> np.ndarray:
    """(frame, channel), in steps GUARD_BITS finer than the samples'. Cut spikes pass unchanged."""
    band, trigger = np.array(samples, np.float64, order="C"), blueprint.trigger
    if trigger and len(band):
        band *= 2.0**trigger.fraction_bits
        _subtract_averages(band, 0.5**trigger.fast_shift, 0.5**trigger.slow_shift, whole)
        band *= 0.5 ** (trigger.fraction_bits - GUARD_BITS)
    return np.floor(band, out=band) if whole else band


def window_ends(blueprint: Blueprint, coefficients: Coefficients, band: np.ndarray) -> np.ndarray:
    """The last frame of each window that goes on to be classified."""
    if blueprint.trigger is None:
        return np.arange(blueprint.window - 1, len(band), blueprint.window)
    energy = np.zeros(len(band))  # zero until the first window is full
    for first in range(blueprint.window, len(band), _PIECE):
        frames = np.arange(first, min(first + _PIECE, len(band)))
        scores = project(band, frames, coefficients.detector, coefficients.detector_shift)
        energy[frames] = np.einsum("ij,ij->i", scores, scores)
    return _after_peaks(energy, coefficients.threshold, blueprint.trigger)


def windows(band: np.ndarray, ends: np.ndarray, frames: int) -> np.ndarray:
    """(end, frame × channel)."""
    channels = band.shape[1]
    views = np.lib.stride_tricks.sliding_window_view(band.ravel(), frames * channels)
    return views[(ends + 1 - frames) * channels]


def project(band: np.ndarray, ends: np.ndarray, weights: np.ndarray, shift: int) -> np.ndarray:
    """(end, row) scores. Those of whole `weights` are rounded down, and saturate."""
    scores = windows(band, ends, weights.shape[1] // band.shape[1]) @ (weights.T * 0.5**shift)
    if weights.dtype.kind != "i":
        return scores
    return np.floor(scores).clip(-(2 ** (SCORE_BITS - 1)), 2 ** (SCORE_BITS - 1) - 1)


def nearest_centroids(scores: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of the nearest centroids to each row, and the squared distance to it."""
    distances = np.square(centroids).sum(axis=1) - scores @ (2.0 * centroids.T)
    return distances.argmin(axis=1), distances.min(axis=1) + np.square(scores).sum(axis=1)


def _after_peaks(energy: np.ndarray, threshold: float, trigger: Trigger) -> np.ndarray:
    """A rise above the threshold is a peak if no rise in the next `hold` frames ends higher."""
    rises = 1 + np.flatnonzero((energy[1:] > threshold) & (energy[1:] > energy[:-1]))
    ends = rises[_highest(rises, energy[rises], trigger.hold)] + trigger.hold + trigger.wait
    return ends[ends < len(energy)]


@kernel
def _highest(frames: np.ndarray, heights: np.ndarray, hold: int) -> np.ndarray:
    peaks, best = np.zeros(len(frames), np.bool_), -1
    for rise in range(len(frames)):
        if best < 0 or frames[rise] - frames[best] > hold:
            best = rise
        elif heights[rise] > heights[best]:
            peaks[best], best = False, rise
        peaks[best] = True
    return peaks


@kernel
def _subtract_averages(signal: np.ndarray, fast_rate: float, slow_rate: float, whole: bool) -> None:
    """Both averages start at the first sample, so that an offset causes no step."""
    for channel in range(signal.shape[1]):
        fast = slow = signal[0, channel]
        for frame in range(len(signal)):
            fast_step = (signal[frame, channel] - fast) * fast_rate
            slow_step = (signal[frame, channel] - slow) * slow_rate
            fast += np.floor(fast_step) if whole else fast_step
            slow += np.floor(slow_step) if whole else slow_step
            signal[frame, channel] = fast - slow
