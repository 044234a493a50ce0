"""The shares of a unit's spikes that are false, and of its neuron's spikes that it misses.

These are the estimates of Hill, Mehta and Kleinfeld (2011): from the refractory period, from
overlap with other clusters, from the threshold, and from the detector's dead time. They depart
from theirs in taking chance from a unit's own correlogram instead of its mean rate, in giving
clusters the heavy tails that Shoham, Fellows and Normann (2003) found, and in also counting spikes
of a size that one neuron would not give.
"""

from functools import cache
from itertools import repeat
from statistics import NormalDist

import numpy as np

from eigenspike.data.sampling import spread_over

_NORMAL = NormalDist()
SIZE_SD = 0.1  # by this share a neuron's rested spikes vary, noise apart
RESTED_S = 0.05  # after this long, a spike has regained most of its size
_SOONEST_MS, BURST_MS = 2.0, 15.0  # from one spike of a burst to the next
_CLEAR_SD = 2.5
_RUN = 40  # spikes whose median size follows drift
_NEARBY_MS = 25.0  # the rate of other events is taken this near to a unit's own spikes
_SAMPLED_SPIKES = 2000
_LEVELS = (0.15, 0.5, 0.85)  # the median, and one SD to either side
_CUT_SHARES = np.geomspace(0.99, 1e-6, 200)


def contamination(violations: float, expected: float) -> float:
    """With a share f of foreign spikes, all pairs but (1 - f)² ignore the refractory period."""
    return 1 - np.sqrt(1 - violations / max(expected, violations)) if violations else 0.0


def rested(sizes: np.ndarray, train_s: np.ndarray) -> np.ndarray:
    """Those of the sizes, which are in time order, that no earlier spike has shrunk."""
    after_rest = sizes[np.diff(train_s, prepend=-np.inf) > RESTED_S]
    return after_rest if len(after_rest) >= len(sizes) / 10 else sizes  # it may never rest


def odd_sized_share(sizes_sd: np.ndarray) -> float:
    """Rested spikes that are three SDs larger or smaller than those around them in time."""
    run = min(_RUN, len(sizes_sd))
    runs = sizes_sd[: len(sizes_sd) // run * run].reshape(-1, run)
    usual = np.median(runs, axis=1, keepdims=True)
    return float(np.mean(np.abs(runs - usual) > 3 * _size_spread(usual)))


def distant_share(sizes_sd: np.ndarray, clear_sd: float) -> float:
    """Rested spikes under `clear_sd`, beyond as many as lie equally far above the commonest size.

    One neuron's would spread evenly, and distant neurons add only small ones. Two SDs of that
    difference are put down to chance.
    """
    if sizes_sd.min() >= clear_sd:
        return 0.0
    mode = np.quantile(sizes_sd, 0.7, method="nearest")
    spread = _size_spread(mode)
    for _ in range(30):  # mean shift, from the neuron's own side
        weights = np.exp(-0.5 * ((sizes_sd - mode) / spread) ** 2)
        mode = np.sum(weights * sizes_sd) / weights.sum()
    reach = max(spread, mode - clear_sd)
    small, large = np.sum(sizes_sd < mode - reach), np.sum(sizes_sd > mode + reach)
    return float(max(small - large - 2 * np.sqrt(small + large), 0) / len(sizes_sd))


def _size_spread(size_sd: np.ndarray) -> np.ndarray:
    return np.hypot(SIZE_SD * size_sd, 1)


def overlap_shares(count: int, other_count: int, d_prime: float) -> tuple[float, float]:
    """False and missed shares where two clusters are parted at their best border.

    The tails are Student's. A Gaussian's would hide how much a busy neuron gives to a rare one.
    """
    lost = _tail_beyond(np.linspace(0, d_prime, 201))
    gained = lost[::-1] * other_count / count
    best = np.argmin(gained + lost)
    return min(gained[best], 1.0), lost[best]


def _tail_beyond(sds: np.ndarray) -> np.ndarray:
    """Of a t distribution with six degrees of freedom. Four to seven give like labels."""
    sines = sds / np.hypot(sds, 2)
    return (8 - 15 * sines + 10 * sines**3 - 3 * sines**5) / 16


def excess_following(first_s: np.ndarray, second_s: np.ndarray) -> int:
    """How many more of the second's spikes follow a spike of the first than lead one, if clearly.

    Firing together gives as many of each; the later spikes of the first's bursts only follow.
    """
    edges_s = second_s + np.c_[[-BURST_MS, -_SOONEST_MS, _SOONEST_MS, BURST_MS]] / 1e3
    follows, _, leads = np.diff(first_s.searchsorted(edges_s), axis=0) > 0
    excess = int(follows.sum() - leads.sum())
    return excess if excess > _CLEAR_SD * np.sqrt(np.sum(follows != leads)) else 0


def share_below(sizes: np.ndarray, threshold: float) -> float:
    """The part of a Gaussian that a threshold cut off, by how near to it the rest lies.

    The smaller spikes must be near as well as the median, or merely skewed sizes would pass.
    """
    *lower, upper = np.quantile(sizes, _LEVELS)
    distances = (np.array(lower) - threshold) / max(upper - lower[-1], 1e-9)
    return float(min(map(np.interp, distances, _cut_distances(), repeat(_CUT_SHARES))))


@cache
def _cut_distances() -> np.ndarray:
    """Those two distances, for a Gaussian that has lost each of `_CUT_SHARES`."""
    kept_levels = _CUT_SHARES + (1 - _CUT_SHARES) * np.c_[[0, *_LEVELS]]
    edge, *lower, upper = np.vectorize(_NORMAL.inv_cdf)(kept_levels)
    return (np.array(lower) - edge) / (upper - lower[-1])


def share_in_dead_time(train_s: np.ndarray, events_s: np.ndarray, dead_ms: float) -> float:
    """Spikes lost because other events had just set the trigger off. `events_s` hold its own."""
    windows_s = spread_over(train_s, _SAMPLED_SPIKES) + np.c_[[-_NEARBY_MS, _NEARBY_MS]] / 1e3
    everyone, own = (np.diff(np.searchsorted(s, windows_s), axis=0) for s in (events_s, train_s))
    return float(1 - np.exp(-np.mean(everyone - own).clip(0) * dead_ms / (2 * _NEARBY_MS)))


def expected_accuracy(false: float, missed: float) -> float:
    """Hits / (hits + misses + false spikes)."""
    return (1 - false) * (1 - missed) / max(1 - false * missed, 1e-9)
