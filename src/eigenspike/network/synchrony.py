"""How much electrodes fire together, pair by pair. Trains here have no gaps and no silent member.

- The spike time tiling coefficient of Cutts and Eglen (2014).
- The correlation of smoothed trains of Schreiber et al. (2003), with the Laplacian kernel of
  Paiva, Park and Príncipe (2010), which lets one pass serve all pairs.
- The SPIKE-distance of Kreuz et al. (2013), with PySpike's treatment of the edges.
"""

import numpy as np

from eigenspike.compute import kernel
from eigenspike.data.sampling import spread_over
from eigenspike.network.joined import JoinedTrains
from eigenspike.network.trains import TIE_S

TILE_S = 0.05
SMOOTHING_S = 0.02
KERNEL_REACH_S = 40 * SMOOTHING_S  # beyond this, the kernel is below rounding
MOST_DISTANCES = 240  # pairs whose SPIKE-distance is taken; all of them up to 22 electrodes


def tiling_coefficients(trains: JoinedTrains, tile_s: float = TILE_S) -> np.ndarray:
    """(electrode, electrode) the STTC within ± `tile_s`, with NaN on the diagonal."""
    near = np.zeros((trains.electrode_count,) * 2, np.int32)
    for piece in trains.pieces(tile_s):
        _count_near(near, *piece, tile_s + TIE_S)
    shares = near / trains.counts[:, None]
    tiled = np.array([_share_tiled(train_s, tile_s, trains.seconds) for train_s in trains.each()])
    both = shares * tiled
    halves = np.divide(shares - tiled, 1 - both, out=np.ones_like(both), where=both < 1)
    np.fill_diagonal(halves, np.nan)
    return (halves + halves.T) / 2


def _share_tiled(train_s: np.ndarray, tile_s: float, seconds: float) -> float:
    edges_s = min(train_s[0], tile_s) + min(seconds - train_s[-1], tile_s)
    return float(np.minimum(np.diff(train_s), 2 * tile_s).sum() + edges_s) / seconds


@kernel
def _count_near(
    near: np.ndarray,
    times_s: np.ndarray,
    electrodes: np.ndarray,
    first: int,
    stop: int,
    reach_s: float,
) -> None:
    """Add to (a, b) how many of a's spikes in `first:stop` have one of b's within reach."""
    present = np.zeros(len(near), np.int32)
    oldest = end = 0
    for spike in range(first, stop):
        while end < len(times_s) and times_s[end] - times_s[spike] <= reach_s:
            present[electrodes[end]] += 1
            end += 1
        while times_s[spike] - times_s[oldest] > reach_s:
            present[electrodes[oldest]] -= 1
            oldest += 1
        row = near[electrodes[spike]]
        for other in range(len(near)):
            row[other] += present[other] > 0


def synchrony_index(trains: JoinedTrains) -> float:
    """The mean over pairs of the cosine between their smoothed trains, from 0 to 1."""
    count = trains.electrode_count
    lengths = np.sqrt([_squared_length(s, np.ones(len(s)), 0) for s in trains.each()])
    # The squared length of a sum of unit vectors holds every pair's cosine.
    pooled = sum(
        _squared_length(clock_s[:stop], 1 / lengths[electrodes], first)
        for clock_s, electrodes, first, stop in trains.pieces(KERNEL_REACH_S)
    )
    return max(pooled - count, 0) / (count * (count - 1))


@kernel
def _squared_length(times_s: np.ndarray, weights: np.ndarray, first: int) -> float:
    """The sum of weight i × weight j × exp(-|time i - time j| / SMOOTHING_S).

    It is over all i and j of which the later is `first` or after it.
    """
    total, earlier = weights[0] ** 2 * (first == 0), 0.0
    for spike in range(1, len(times_s)):
        decay = np.exp((times_s[spike - 1] - times_s[spike]) / SMOOTHING_S)
        earlier = (earlier + weights[spike - 1]) * decay
        total += weights[spike] * (weights[spike] + 2 * earlier) * (spike >= first)
    return total


def mean_spike_distance(trains: JoinedTrains) -> float:
    """0 for identical trains, and about 0.3 for independent Poisson trains of one rate."""
    pairs = spread_over(np.column_stack(np.triu_indices(trains.electrode_count, 1)), MOST_DISTANCES)
    padded = (_padded(train_s, trains.seconds) for train_s in trains.each(pairs.ravel()))
    distances = [_spike_distance(next(padded), next(padded), trains.seconds) for _ in pairs]
    return float(np.mean(distances))


@kernel
def _padded(train_s: np.ndarray, seconds: float) -> np.ndarray:
    """Without repeats, and with a spike beyond each end, at least one interval from the rest."""
    padded_s, last = np.empty(len(train_s) + 2), 1
    padded_s[1] = train_s[0]
    for time_s in train_s:
        last += time_s > padded_s[last]
        padded_s[last] = time_s
    padded_s[0] = min(0, 2 * padded_s[1] - padded_s[min(2, last)])
    padded_s[last + 1] = max(seconds, 2 * padded_s[last] - padded_s[max(last - 1, 1)])
    return padded_s[: last + 2]


@kernel
def _spike_distance(a_s: np.ndarray, b_s: np.ndarray, seconds: float) -> float:
    """The profile is linear between spikes, so its value halfway gives each stretch's area."""
    a_misses_s, b_misses_s = _to_nearest(a_s, b_s), _to_nearest(b_s, a_s)
    a = b = 0
    area, now_s = 0.0, 0.0
    while now_s < seconds:
        a += a_s[a + 1] <= now_s
        b += b_s[b + 1] <= now_s
        next_s = min(a_s[a + 1], b_s[b + 1], seconds)
        middle_s = (now_s + next_s) / 2
        a_isi_s, b_isi_s = a_s[a + 1] - a_s[a], b_s[b + 1] - b_s[b]
        a_miss = a_misses_s[a] * (a_s[a + 1] - middle_s) + a_misses_s[a + 1] * (middle_s - a_s[a])
        b_miss = b_misses_s[b] * (b_s[b + 1] - middle_s) + b_misses_s[b + 1] * (middle_s - b_s[b])
        weighted = a_miss * b_isi_s**2 + b_miss * a_isi_s**2
        area += (next_s - now_s) * 2 * weighted / (a_isi_s * b_isi_s * (a_isi_s + b_isi_s) ** 2)
        now_s = next_s
    return area / seconds


@kernel
def _to_nearest(own_s: np.ndarray, others_s: np.ndarray) -> np.ndarray:
    """Each spike's distance to the other train. The padding takes that of the spike beside it."""
    misses_s = np.empty(len(own_s))
    after = 1
    for spike in range(1, len(own_s) - 1):
        while after < len(others_s) - 1 and others_s[after] < own_s[spike]:
            after += 1
        misses_s[spike] = min(others_s[after] - own_s[spike], own_s[spike] - others_s[after - 1])
    misses_s[0], misses_s[-1] = misses_s[1], misses_s[-2]
    return misses_s
