"""Which pairs of electrodes fire together more precisely than the network's bursts explain.

In a bursting well every pair beats a null of shifted trains. But whatever the bursts' sizes,
shapes and delays, they add only a smooth hump to a pair's cross-correlogram, and a connection adds
a narrow peak. So the null keeps the hump, as in the jitter test by convolution of Stark and Abeles
(2009). Three things differ:

- The hump is a parabola through the lags on either side. Their mean falls short where it curves.
- Spikes count for less where the well is busy, since chance coincidences abound there.
- The scatter is measured between blocks of the recording, as bursts are far from Poisson.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from eigenspike.compute import kernel
from eigenspike.data.significance import FALSE_DISCOVERY_RATE, q_values
from eigenspike.network.joined import JoinedTrains
from eigenspike.network.result import Edges
from eigenspike.network.trains import TIE_S

LONGEST_LAG_MS = 12
FLANK_MS = 6
# By the width of a peak in ms: how far the parabola may fall short under bursts 5 ms wide (SD).
LEAST_EXCESS = {2: 0.05, 4: 0.05, 8: 0.2}
BLOCKS = 32
BUSY_S = 0.05  # well past the longest lag, so that the weights add no peak of their own
_REACH_MS = LONGEST_LAG_MS + FLANK_MS
_CACHED_PAIRS, _CACHED_SPIKES = 2**10, 2**14  # so many are worked on at once


class _Peaks(NamedTuple):
    """The peaks that are sought in every correlogram."""

    lags_ms: np.ndarray  # (peak,)
    least_excess: np.ndarray  # (peak,)
    within: np.ndarray  # (bin, peak) sums the bins of the peak
    hump: np.ndarray  # (bin, peak) gives the parabola's sum over those bins


def find_edges(trains: JoinedTrains) -> Edges:
    """The pairs with a peak, at a false discovery rate of 5% over all pairs."""
    from scipy.special import stdtr

    peaks = _peaks()
    pairs = np.column_stack(np.triu_indices(trains.electrode_count, 1))
    counts, squares, spikes = _sums_over_blocks(trains, pairs, peaks.within - peaks.hump)
    observed, hump = counts @ peaks.within, np.maximum(counts @ peaks.hump, 0)
    variance = (BLOCKS * squares - (counts @ (peaks.within - peaks.hump)) ** 2) / (BLOCKS - 1)
    excess = observed - _with_shared_peak(observed, hump) * (1 + peaks.least_excess)
    t_values = excess / np.sqrt(np.maximum(variance, 1e-6))
    p_values = len(peaks.lags_ms) * stdtr(BLOCKS - 1, -t_values.max(axis=1))
    found = np.flatnonzero(q_values(p_values) <= FALSE_DISCOVERY_RATE)
    best = np.argmax(excess[found] / np.sqrt(peaks.within.sum(axis=0)), axis=1)
    pairs = np.where(peaks.lags_ms[best, None] < 0, pairs[found, ::-1], pairs[found])
    strengths = (observed - hump)[found, best] / spikes[pairs[:, 0]]
    return Edges(pairs, np.abs(peaks.lags_ms[best]), strengths)


def _sums_over_blocks(
    trains: JoinedTrains, pairs: np.ndarray, contrasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (pair, bin) correlograms, the (pair, peak) squares of their contrasts, and the spikes.

    All are weighted. A spike counts as a pair with itself would.
    """
    count = trains.electrode_count
    counts = np.zeros((len(pairs), 2 * _REACH_MS), np.float32)
    squares = np.zeros((len(pairs), contrasts.shape[1]), np.float32)
    spikes, after = np.zeros(count), np.zeros((count, count, _REACH_MS), np.float32)
    for block in trains.blocks(BLOCKS, BUSY_S + _REACH_MS / 1e3):
        after.fill(0)
        for clock_s, electrodes, first, stop in block:
            weights = _weights(clock_s, count)
            spikes += np.bincount(electrodes[first:stop], weights[first:stop] ** 2, count)
            for start in range(first, stop, _CACHED_SPIKES):
                own = electrodes[start : min(start + _CACHED_SPIKES, stop)]
                by_electrode = start + np.argsort(own.astype(np.int16), stable=True)
                _count_later(after, clock_s, electrodes, weights, by_electrode)
        for start in range(0, len(pairs), _CACHED_PAIRS):
            some = slice(start, start + _CACHED_PAIRS)
            correlograms = _correlograms(after, pairs[some])
            counts[some] += correlograms
            squares[some] += np.square(correlograms @ contrasts)
    return counts, squares, spikes


def _with_shared_peak(observed: np.ndarray, hump: np.ndarray) -> np.ndarray:
    """A peak that all the other pairs have is no connection, so the null gets it too.

    A rhythm of the whole network multiplies the hump, and an artefact adds to it.
    """
    others, their_humps = observed.sum(axis=0) - observed, hump.sum(axis=0) - hump
    extra = np.maximum(others - their_humps, 0)
    return hump + extra * np.maximum(hump / (their_humps + 1), 1 / max(len(hump) - 1, 1))


@cache
def _peaks() -> _Peaks:
    centres_ms = np.arange(-_REACH_MS, _REACH_MS) + 0.5
    peaks = []
    for width_ms, least_excess in LEAST_EXCESS.items():
        half_ms = width_ms // 2
        longest_ms = LONGEST_LAG_MS - half_ms
        for lag_ms in range(-longest_ms, longest_ms + 1, min(half_ms, 2)):
            away_ms = np.abs(centres_ms - lag_ms)
            within = away_ms < half_ms
            # Sorters miss spikes that overlap, so the dip at zero says nothing of the hump.
            flanks = ~within & (away_ms < half_ms + FLANK_MS) & (np.abs(centres_ms) > 1)
            powers = np.vander(centres_ms - lag_ms, 3)
            hump = within @ powers @ np.linalg.pinv(powers * flanks[:, None])
            peaks.append((lag_ms, least_excess, within, hump))
    return _Peaks(*(np.array(part, np.float32).T for part in zip(*peaks, strict=True)))


@kernel
def _weights(times_s: np.ndarray, count: int) -> np.ndarray:
    """(spike,) such that a pair of spikes weighs inversely as the well's rate, or 1 in quiet."""
    weights = np.empty(len(times_s), np.float32)
    first = end = 0
    for spike, now_s in enumerate(times_s):
        while end < len(times_s) and times_s[end] - now_s < BUSY_S + TIE_S:
            end += 1
        while now_s - times_s[first] > BUSY_S + TIE_S:
            first += 1
        weights[spike] = np.sqrt(count / (count + end - first))
    return weights


@kernel
def _count_later(
    after: np.ndarray,
    times_s: np.ndarray,
    electrodes: np.ndarray,
    weights: np.ndarray,
    spikes: np.ndarray,
) -> None:
    """Add to (a, b, ms) the spikes of b that follow those of a among `spikes`."""
    for spike in spikes:
        origin_s, row, weight = times_s[spike] - TIE_S, after[electrodes[spike]], weights[spike]
        # Unsigned indices spare a test for negative ones.
        for later in range(np.uint64(spike + 1), np.uint64(len(times_s))):
            lag_ms = (times_s[later] - origin_s) * 1e3
            if lag_ms >= _REACH_MS:
                break
            row[np.uint32(electrodes[later]), np.uint32(lag_ms)] += weight * weights[later]


@kernel
def _correlograms(after: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """(pair, bin) the second's spikes around the first's."""
    correlograms = np.empty((len(pairs), 2 * _REACH_MS), np.float32)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        for lag in range(_REACH_MS):
            correlograms[pair, _REACH_MS + lag] = after[a, b, lag]
            correlograms[pair, _REACH_MS - 1 - lag] = after[b, a, lag]
    return correlograms
