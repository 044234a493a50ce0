"""What to look at first: pairs of units that may be one neuron, and units that may be two.

The tests on a pair are those that people make by eye in Phy (Rossant et al. 2016), and the one for
bursts is from Harris et al. 2000, who saw a neuron's later spikes in a burst form a cluster apart.
"""

from dataclasses import dataclass

import numpy as np

from eigenspike.compute import serial_blas
from eigenspike.data.sampling import spread_over
from eigenspike.pca import principal_axes
from eigenspike.postprocessing.caching import once_per_sorting
from eigenspike.postprocessing.curation.scores import scores_on, shared_channels
from eigenspike.postprocessing.dead_time import dead_times_ms
from eigenspike.postprocessing.errors import BURST_MS
from eigenspike.postprocessing.isolation import WELL_ISOLATED, isolations
from eigenspike.postprocessing.trains import unit_members, unit_trains
from eigenspike.sorting.intervals import FEWEST_EXPECTED, REFRACTORY_MS, refractory_pairs
from eigenspike.sorting.result import Sorting
from eigenspike.sorting.rows import flattened

ONE_NEURON = ("bursts", "turns", "duplicate", "refractory", "overlap")
BURSTS, TURNS, DUPLICATE, REFRACTORY, OVERLAP = ONE_NEURON
INDEPENDENT, APART = "independent", "apart"

ALIKE = 0.8  # the cosine between mean waveforms
SAME_SPIKE_MS = 0.5
_TIME_BINS = 16
_EXCLUSIVE = 0.7  # two steady neurons give at most 0.5, and a clean handover 1
_SAMPLED_SPIKES = 400


@dataclass(frozen=True)
class UnitPair:
    """Two units that are alike or overlap. A figure that needs spike times is NaN without them."""

    large: int
    small: int
    similarity: float
    isolation: float  # d'; NaN unless one is among the other's nearest
    close: float = np.nan  # pairs of spikes, one of each, within a refractory period
    expected: float = np.nan  # as many as two neurons would have
    exclusiveness: float = np.nan
    following: float = np.nan  # the share of the small unit's spikes just after one of the large
    coincident: float = np.nan  # the share at the same time as one
    leading: float = np.nan  # the share just before one

    @property
    def units(self) -> list[int]:
        return sorted([self.large, self.small])

    @property
    def verdict(self) -> str:
        """The first that applies. A comparison with NaN is false."""
        if self.coincident >= max(0.25, self.following, self.leading):
            return DUPLICATE
        if self.exclusiveness >= _EXCLUSIVE and not np.isnan(self.isolation):
            return TURNS
        if self.close >= max(0.5 * self.expected, 2 * FEWEST_EXPECTED):
            return INDEPENDENT
        if self.following >= max(0.25, 3 * self.leading):
            return BURSTS
        if self.expected >= 2 * FEWEST_EXPECTED and self.close <= 0.15 * self.expected:
            return REFRACTORY
        return OVERLAP if self.isolation < WELL_ISOLATED else APART


@once_per_sorting
def like_pairs(sorting: Sorting) -> list[UnitPair]:
    """Every pair that is alike or overlaps, those most likely to be one neuron first."""
    trains, separations = unit_trains(sorting), isolations(sorting)
    dead_ms = dead_times_ms(sorting).clip(max=REFRACTORY_MS)
    fired = np.array([len(members) > 0 for members in unit_members(sorting)], bool)
    channels = np.where(fired[:, None], sorting.shapes.channels, -1)
    means = np.nan_to_num(sorting.shapes.means).astype(float) * (channels >= 0)[:, :, None]
    norms = np.linalg.norm(means, axis=(1, 2))
    by_size = np.argsort(-norms, kind="stable")[: np.count_nonzero(norms)]
    pairs = []
    for rank, a in enumerate(by_size.tolist()):
        smaller = by_size[rank + 1 :]
        for b in smaller[np.isin(channels[smaller, 0], channels[a])].tolist():
            slots_a, slots_b = np.nonzero(channels[a][:, None] == channels[b])
            similarity = np.sum(means[a, slots_a] * means[b, slots_b]) / (norms[a] * norms[b])
            isolation = separations[a].get(b, separations[b].get(a, np.nan))
            if similarity >= ALIKE or isolation < WELL_ISOLATED:
                timing = _timing(trains[a], trains[b], dead_ms[a]) if trains else ()
                pairs.append(UnitPair(a, b, float(similarity), isolation, *timing))
    order = [*ONE_NEURON, APART, INDEPENDENT]
    return sorted(pairs, key=lambda pair: (order.index(pair.verdict), -pair.similarity))


def _timing(large: np.ndarray, small: np.ndarray, dead_ms: float) -> tuple[float, ...]:
    close, expected = np.add(
        refractory_pairs(large, small, dead_ms), refractory_pairs(small, large, dead_ms)
    )
    edges_ms = np.c_[[-BURST_MS, -SAME_SPIKE_MS, SAME_SPIKE_MS, BURST_MS]]
    met = np.diff(large.searchsorted(small + edges_ms / 1e3), axis=0) > 0
    # Counted as if a few more had met none, so that a handful of spikes shows nothing.
    return close, expected, _exclusiveness(large, small), *met.sum(axis=1) / (len(small) + 20)


def _exclusiveness(a: np.ndarray, b: np.ndarray) -> float:
    """The chance that two spikes of one stretch are both a unit's if one is: the lower of two."""
    if min(len(a), len(b)) < 2 * _TIME_BINS:
        return np.nan
    limits_s = min(a[0], b[0]), max(a[-1], b[-1])
    counts = np.array([np.histogram(train, _TIME_BINS, limits_s)[0] for train in (a, b)])
    chances = (counts - 1) / np.maximum(counts.sum(axis=0) - 1, 1)
    return float(np.average(chances, axis=1, weights=counts).min())


def divisible_units(sorting: Sorting) -> list[int]:
    """Units whose scores fall in two well-isolated clusters along a leading principal axis."""
    found = []
    with serial_blas():
        for unit, members in enumerate(unit_members(sorting)):
            spikes = spread_over(members, _SAMPLED_SPIKES)
            if len(spikes) >= _SAMPLED_SPIKES // 5:
                rows = flattened(scores_on(sorting, spikes, shared_channels(sorting, spikes)))
                if _best_separation(principal_axes(rows, 3).project(rows)) >= WELL_ISOLATED:
                    found.append(unit)
    return found


def _best_separation(columns: np.ndarray) -> float:
    """The largest d' between the sides of a cut in any column, each with a tenth of the rows.

    One Gaussian gives 2.7, and an even spread 3.5. A column's extremes are drawn in, since they
    are overlaps more often than a cluster.
    """
    count = len(columns)
    rising = np.sort(columns.clip(*np.quantile(columns, [0.02, 0.98], axis=0)), axis=0)
    rising -= rising.mean(axis=0)
    below = np.arange(count // 10, count - count // 10)[:, None]
    gaps = -rising.cumsum(axis=0)[below[:, 0] - 1] * count / (below * (count - below))
    within = rising.var(axis=0) - gaps**2 * below * (count - below) / count**2
    return float(np.max(gaps / np.sqrt(within.clip(1e-9)), initial=0))
