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
    contrasts = peaks.within - peaks.hump
    counts, squares, spikes = _sums_over_blocks(trains, pairs, contrasts)
    observed, hump = counts @ peaks.within, np.maximum(counts @ peaks.hump, 0)
    totals = observed.sum(axis=0), hump.sum(axis=0)
    t_values, best = np.empty(len(pairs), np.float32), np.empty(len(pairs), int)
    for some in _in_cache(pairs):
        expected = _with_shared_peak(observed[some], hump[some], *totals, len(pairs))
        excess = observed[some] - expected * (1 + peaks.least_excess)
        variance = (BLOCKS * squares[some] - (counts[some] @ contrasts) ** 2) / (BLOCKS - 1)
        t_values[some] = np.max(excess / np.sqrt(np.maximum(variance, 1e-6)), axis=1)
        best[some] = np.argmax(excess / np.sqrt(peaks.within.sum(axis=0)), axis=1)
    p_values = len(peaks.lags_ms) * stdtr(BLOCKS - 1, -t_values)
    found = np.flatnonzero(q_values(p_values) <= FALSE_DISCOVERY_RATE)
    best = best[found]
    pairs = np.where(peaks.lags_ms[best, None] < 0, pairs[found, ::-1], pairs[found])
    strengths = (observed[found, best] - hump[found, best]) / spikes[pairs[:, 0]]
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
        for clock_s, electrodes, first, stop in block:
            weights = _weights(clock_s, count)
            spikes += np.bincount(electrodes[first:stop], weights[first:stop] ** 2, count)
            for start in range(first, stop, _CACHED_SPIKES):
                own = electrodes[start : min(start + _CACHED_SPIKES, stop)]
                by_electrode = start + np.argsort(own.astype(np.int16), stable=True)
                _count_later(after, clock_s, electrodes, weights, by_electrode)
        for some in _in_cache(pairs):
            correlograms = _take_correlograms(after, pairs[some])
            counts[some] += correlograms
            squares[some] += np.square(correlograms @ contrasts)
    return counts, squares, spikes


def _in_cache(pairs: np.ndarray) -> list[slice]:
    return [slice(start, start + _CACHED_PAIRS) for start in range(0, len(pairs), _CACHED_PAIRS)]


def _with_shared_peak(
    observed: np.ndarray,
    hump: np.ndarray,
    all_observed: np.ndarray,
    all_humps: np.ndarray,
    pairs: int,
) -> np.ndarray:
    """A peak that all the other pairs have is no connection, so the null gets it too.

    A rhythm of the whole network multiplies the hump, and an artefact adds to it.
    """
    others, their_humps = all_observed - observed, all_humps - hump
    extra = np.maximum(others - their_humps, 0)
    return hump + extra * np.maximum(hump / (their_humps + 1), 1 / max(pairs - 1, 1))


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
    """Add to (a, b, ms) b's spikes that follow a's among `spikes`, a run in any order."""
    ends, end = np.empty(len(times_s), np.int64), spikes.min()
    for spike in range(end, end + len(spikes)):
        while end < len(times_s) and _lag_ms(times_s[spike], times_s[end]) < _REACH_MS:
            end += 1
        ends[spike] = end
    cells = np.empty(len(times_s), np.uint32)  # unsigned, which spares a test for negative ones
    for spike in spikes:
        later = slice(spike + 1, ends[spike])
        later_s, others, their_weights = times_s[later], electrodes[later], weights[later]
        now_s, weight, row = times_s[spike], weights[spike], after[electrodes[spike]].reshape(-1)
        for index in range(len(others)):  # a loop of its own, so that it vectorises
            lag = min(np.int32(_lag_ms(now_s, later_s[index])), _REACH_MS - 1)
            cells[index] = others[index] * _REACH_MS + lag
        for index in range(len(others)):
            row[cells[index]] += weight * their_weights[index]


@kernel
def _lag_ms(earlier_s: float, later_s: float) -> float:
    return (later_s - (earlier_s - TIE_S)) * 1e3


@kernel
def _take_correlograms(after: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """(pair, bin) the second's spikes around the first's, which are cleared from `after`."""
    correlograms = np.empty((len(pairs), 2 * _REACH_MS), np.float32)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        for lag in range(_REACH_MS):
            correlograms[pair, _REACH_MS + lag], after[a, b, lag] = after[a, b, lag], 0
        for lag in range(_REACH_MS):
            correlograms[pair, _REACH_MS - 1 - lag], after[b, a, lag] = after[b, a, lag], 0
    return correlograms
