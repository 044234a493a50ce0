"""One neuron heard on two electrodes. Their timing varies together, which would pass for a path."""

import numpy as np

from eigenspike.bursts.detection.episodes import FEWEST_ELECTRODES
from eigenspike.bursts.result import NO_ELECTRODE
from eigenspike.bursts.wells import WellSpikes
from eigenspike.compute import kernel

LAG_S = 5e-4  # the width of a bin of lags
NEAR_BINS = 4  # a copy comes within these
LAG_BINS = 8
RECENT = 32  # spikes of one electrode, more than those bins can hold
LEAST_SHARE = 0.08  # of the quieter electrode's spikes are copies,
LEAST_CONTRAST = 3.0  # and this many times more than a millisecond later, or in the usual pair
NEIGHBOURS = 64
SAMPLED_SPIKES = 2000  # for each electrode, on average, are enough to count lags
MOST_SAMPLED = 600_000


def without_duplicates(well: WellSpikes) -> tuple[WellSpikes, np.ndarray]:
    """The spikes with each copy left out, and the electrode that each electrode copies."""
    count = well.electrode_count
    originals = np.full(count, NO_ELECTRODE)
    if np.count_nonzero(well.counts) < FEWEST_ELECTRODES:
        return well, originals
    neighbours = _neighbours(well)
    stride = len(well.times_s) // min(SAMPLED_SPIKES * count, MOST_SAMPLED) + 1
    lags = _lag_counts(well.times_s, well.electrodes, neighbours, stride)
    near, peaks = lags[..., :NEAR_BINS].max(axis=2), lags[..., :NEAR_BINS].argmax(axis=2)
    far = np.max(lags, axis=2, initial=0, where=np.arange(LAG_BINS) > peaks[..., None] + 1)
    # In a tight burst, or on a coarse clock, all pairs coincide. A copy stands out from the rest.
    products = well.counts[:, None] * well.counts[neighbours].astype(float)
    weights = np.sqrt(products)
    shares = near / np.maximum(products, 1)
    # Simultaneous spikes count for only one of a pair's two orders, hence the upper quartile.
    usual = np.quantile(shares.ravel(), 0.75, weights=weights.ravel(), method="inverted_cdf")
    chance = np.maximum(far, usual * products)
    fewer = np.minimum(well.counts[:, None], well.counts[neighbours])
    copied = stride * (near - chance) > LEAST_SHARE * fewer
    copied &= near > LEAST_CONTRAST * (chance + 3 * np.sqrt(chance + 1))
    if not copied.any():
        return well, originals

    pairs = np.column_stack([np.nonzero(copied)[0], neighbours[copied]])
    ranks = np.argsort(np.argsort(-well.counts, stable=True))
    pairs = np.take_along_axis(pairs, np.argsort(ranks[pairs], axis=1), axis=1)
    pairs = np.unique(pairs, axis=0)  # (busier, quieter)
    originals[pairs[:, 1]] = pairs[:, 0]
    keys = np.sort(pairs[:, 1] * count + pairs[:, 0])
    starts = np.searchsorted(keys, np.arange(count + 1) * count)
    return well.keeping(~_copies(well.times_s, well.electrodes, starts, keys % count)), originals


def _neighbours(well: WellSpikes) -> np.ndarray:
    """(electrode, neighbour) the nearest others; without positions, those listed nearest."""
    count = well.electrode_count
    places = np.arange(count) + 0j
    if well.positions_um is not None and np.isfinite(well.positions_um).all():
        places = well.positions_um @ [1, 1j]
    kept = min(NEIGHBOURS, count - 1)
    neighbours = np.empty((count, kept), np.int32)
    for electrode, place in enumerate(places):
        distances = np.abs(places - place)
        distances[electrode] = np.inf
        neighbours[electrode] = np.argpartition(distances, kept)[:kept]
    return neighbours


@kernel
def _lag_counts(
    times_s: np.ndarray, electrodes: np.ndarray, neighbours: np.ndarray, stride: int
) -> np.ndarray:
    """(electrode, neighbour, bin) how long before a spike each neighbour fired."""
    lags = np.zeros((*neighbours.shape, LAG_BINS), np.int32)
    recent_s = np.full((RECENT, len(neighbours)), -np.inf)
    last_s, fired = recent_s[0].copy(), np.zeros(len(neighbours), np.int64)
    for spike, electrode in enumerate(electrodes):
        if spike % stride == 0:
            for slot, other in enumerate(neighbours[electrode]):
                if times_s[spike] - last_s[other] > LAG_BINS * LAG_S:
                    continue
                for back in range(1, RECENT + 1):
                    earlier_s = recent_s[(fired[other] - back) % RECENT, other]
                    lag = (times_s[spike] - earlier_s) / LAG_S + 1e-4
                    if lag >= LAG_BINS:
                        break
                    lags[electrode, slot, int(lag)] += 1
        recent_s[fired[electrode] % RECENT, electrode] = last_s[electrode] = times_s[spike]
        fired[electrode] += 1
    return lags


@kernel
def _copies(
    times_s: np.ndarray, electrodes: np.ndarray, starts: np.ndarray, originals: np.ndarray
) -> np.ndarray:
    """Which spikes lie beside one of `originals[starts[electrode] : starts[electrode + 1]]`."""
    copies = np.zeros(len(times_s), np.bool_)
    for direction in (1, -1):
        last_s = np.full(len(starts), np.inf)
        for step in range(len(times_s)):
            spike = step if direction > 0 else len(times_s) - 1 - step
            electrode = electrodes[spike]
            for other in originals[starts[electrode] : starts[electrode + 1]]:
                copies[spike] |= abs(times_s[spike] - last_s[other]) / LAG_S + 1e-4 < NEAR_BINS
            last_s[electrode] = times_s[spike]
    return copies
