"""Telling two neurons apart where their clusters touch: one neuron cannot fire twice in 2 ms."""

import numpy as np
from scipy.special import bdtrc

from eigenspike.sorting.clustering.cluster import Cluster
from eigenspike.sorting.clustering.isosplit import best_cut

_REFRACTORY_MS = 2.0
_FEWEST_PAIRS = 3
_CHANCE = 0.05


def lesser_by_refractoriness(cluster: Cluster, rate_hz: float) -> np.ndarray:
    """The smaller side of a cluster's best cut, if that parts the spikes that come too close."""
    if _close_pairs(cluster, rate_hz).shape[1] >= _FEWEST_PAIRS and len(cluster) >= 40:
        beyond = best_cut(cluster.view(), cluster.usual)
        if parts_two_neurons(cluster, beyond, rate_hz):
            return beyond ^ (beyond.mean() > 0.5)
    return np.zeros(len(cluster), bool)


def parts_two_neurons(cluster: Cluster, side: np.ndarray, rate_hz: float) -> bool:
    """Whether far more of the impossible pairs straddle the two sides than chance would have it."""
    first, second = side[_close_pairs(cluster, rate_hz)]
    pairs, parted = len(first), int(np.sum(first != second))
    # In one neuron's burst the large spike always leads, so both orders must occur.
    rarer_order = min(np.sum(first & ~second), np.sum(~first & second))
    if parted < max(_FEWEST_PAIRS, 0.6 * pairs) or rarer_order < 0.15 * parted:
        return False
    share = 2 * side.mean() * (1 - side.mean())
    tail = bdtrc(parted - 1, pairs, share)  # the binomial chance of so many
    return share > 0.15 and tail < _CHANCE


def _close_pairs(cluster: Cluster, rate_hz: float) -> np.ndarray:
    """(2, pair) the earlier and later spike, without outliers: those may be a third neuron's."""
    order, reach = np.argsort(cluster.starts, kind="stable"), _REFRACTORY_MS * rate_hz / 1000
    if np.count_nonzero(np.diff(cluster.starts[order]) < reach) >= _FEWEST_PAIRS:  # else moot
        order = order[cluster.usual[order]]
    close = np.flatnonzero(np.diff(cluster.starts[order]) < reach)
    return np.stack([order[close], order[close + 1]])
