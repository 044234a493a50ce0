"""Intervals too short for one neuron, and how many of them chance would give."""

import numpy as np

from eigenspike.compute import kernel
from eigenspike.data.sampling import spread_over

REFRACTORY_MS = 1.5
SHOULDERS_MS = np.array([5.0, 25.0, 100.0])  # the edges of two bands of lags
_SHOULDER_SPIKES = 5000  # enough to know the density of pairs to a few per cent
FEWEST_EXPECTED = 3.0  # close pairs; with fewer, seeing none says nothing
TICK_S = 1e-9  # a lag that lies on an edge falls on the same side whatever its rounding


def refractory_pairs(a: np.ndarray, b: np.ndarray, dead_ms: float) -> tuple[int, float]:
    """How many spikes of `b` follow one of `a` too closely, and how many chance would put there.

    Chance is the density of pairs at somewhat longer lags, not the mean rate, which would
    condemn every neuron that fires in bursts. Lags under `dead_ms` cannot be detected.
    """
    sample = spread_over(a, _SHOULDER_SPIKES)
    per_ms = np.max(lag_counts(sample, b, SHOULDERS_MS / 1e3) / np.diff(SHOULDERS_MS))
    per_ms *= len(a) / max(len(sample), 1)
    [close] = lag_counts(a, b, np.array([TICK_S, REFRACTORY_MS / 1e3 - TICK_S]))
    return int(close), float(per_ms) * (REFRACTORY_MS - dead_ms)


@kernel
def lag_counts(a: np.ndarray, b: np.ndarray, edges_s: np.ndarray) -> np.ndarray:
    """The histogram of the lags from each spike of `a` to each of `b`. Both trains rise."""
    counts, first = np.zeros(len(edges_s) - 1, np.int64), 0
    for time_s in a:
        while first < len(b) and b[first] < time_s + edges_s[0]:
            first += 1
        other, lag_bin = first, 0
        while other < len(b) and b[other] < time_s + edges_s[-1]:
            while b[other] >= time_s + edges_s[lag_bin + 1]:
                lag_bin += 1
            counts[lag_bin] += 1
            other += 1
    return counts
