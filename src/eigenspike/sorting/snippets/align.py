"""Moving cut spikes, by fractions of a sample, until their peaks coincide."""

import math
from dataclasses import dataclass

import numpy as np

from eigenspike.compute import kernel
from eigenspike.sorting.rows import flattened

_OTHER_POLARITY = 0.6  # so that a spike's rebound does not outbid its peak


@dataclass(frozen=True, eq=False)
class Aligner:
    """Where and how to look for the peak. Spikes are (spike, channel, sample) float32."""

    peak_sample: int
    reach: int  # samples searched on either side
    polarity: float  # of most spikes

    def lags(self, spikes: np.ndarray) -> np.ndarray:
        """How many samples late each spike's peak is."""
        lags = np.empty(len(spikes), np.float32)
        first, end, _ = self._searched.indices(spikes.shape[2])
        _find_peaks(spikes, first, end - 1, self.polarity, lags)
        return lags - np.float32(self.peak_sample)

    def peaks(self, spikes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each spike's largest deflection as it was sampled, and the channel that has it."""
        searched = spikes[:, :, self._searched]
        values = flattened(searched)
        largest = np.abs(values).argmax(axis=1)
        return values[np.arange(len(values)), largest], largest // searched.shape[2]

    @property
    def _searched(self) -> slice:
        return slice(max(self.peak_sample - self.reach, 0), self.peak_sample + self.reach + 1)


def fit_aligner(spikes: np.ndarray) -> Aligner:
    """Search only as widely as the peaks really scatter, which the rig's trigger decides."""
    samples = spikes.shape[2]
    # The trigger's side is the one on which most spikes are large at the same moment.
    sides = [np.median((sign * spikes).max(axis=1), axis=0).max() for sign in (-1, 1)]
    polarity = -1.0 if sides[0] >= sides[1] else 1.0
    peaks = Aligner(0, samples, polarity).lags(spikes)
    centre = float(np.median(peaks))
    reach = min(1 + math.ceil(1.5 * np.quantile(np.abs(peaks - centre), 0.6)), samples // 4)
    return Aligner(round(centre), reach, polarity)


def common_window(lags: np.ndarray, samples: int) -> slice:
    """The samples that nearly all spikes still have of their own once they are moved."""
    early, late = np.quantile(lags, [0.05, 0.95]).round().astype(int)
    return slice(max(-early, 0), samples - max(late, 0))


def shifted(spikes: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Each spike moved earlier by its lag. The window's edge values fill what it lacks."""
    moved = np.empty_like(spikes)
    _resample(spikes, lags.astype(np.float32), moved)
    return moved


@kernel
def _find_peaks(
    spikes: np.ndarray, first: int, last: int, polarity: float, peaks: np.ndarray
) -> None:
    count, channels, samples = spikes.shape
    energy = np.empty(samples, np.float32)
    for spike in range(count):
        for t in range(max(first - 1, 0), min(last + 2, samples)):
            total = 0.0
            for channel in range(channels):
                trace = spikes[spike, channel]
                value = trace[max(t - 1, 0)] + 2 * trace[t] + trace[min(t + 1, samples - 1)]
                value *= 1.0 if value * polarity > 0 else _OTHER_POLARITY
                total += value * value
            energy[t] = total
        best = first
        for t in range(first, last + 1):
            if energy[t] > energy[best]:
                best = t
        before, after = energy[max(best - 1, 0)], energy[min(best + 1, samples - 1)]
        bend = 2 * energy[best] - before - after
        step = 0.5 * (after - before) / max(bend, abs(after - before), 1e-20)
        peaks[spike] = best + step


@kernel
def _resample(spikes: np.ndarray, lags: np.ndarray, moved: np.ndarray) -> None:
    """Six-point Lagrange interpolation."""
    count, channels, samples = spikes.shape
    weights, padded = np.empty(6, np.float32), np.empty(samples + 5, np.float32)
    for spike in range(count):
        whole = math.floor(lags[spike])
        place = lags[spike] - whole + 2.0
        for tap in range(6):
            above = below = 1.0
            for other in range(6):
                if other != tap:
                    above *= place - other
                    below *= tap - other
            weights[tap] = above / below
        for channel in range(channels):
            for t in range(samples + 5):
                padded[t] = spikes[spike, channel, min(max(t + whole - 2, 0), samples - 1)]
            for t in range(samples):
                value = np.float32(0.0)
                for tap in range(6):
                    value += weights[tap] * padded[t + tap]
                moved[spike, channel, t] = value
