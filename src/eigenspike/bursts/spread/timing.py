"""When each electrode fires within each burst, measured so that its rate cannot matter.

Two measures. Ranks among a burst's pooled spikes need no alignment and are the sharper. Quantiles
of each electrode's response are in units of time, so they tell a delay from a change of width.
"""

from dataclasses import dataclass

import numpy as np

from eigenspike.bursts.spread.sample import Sample, population
from eigenspike.compute import kernel

Band = tuple[float, float]


@dataclass(frozen=True)
class BurstPhase:
    """The stretch of a burst that is judged, in shares of its spikes."""

    share: float  # ranks beyond this share are tied
    latency: Band  # an electrode's latency is the mean time of this band of its spikes
    width: tuple[Band, Band]  # and its width is the time from one of these to the other
    # The latency gained per unit of width by responses that are merely stretched: about their
    # mean time at one extreme, and about their onset at the other.
    pivots: tuple[float, float]
    # And per e-fold of firing. Saturation puts a response's middle later, and its edge earlier.
    rate_slopes: tuple[float, float]
    slack: float  # scales the allowances for shape, which are in units of this width


WHOLE = BurstPhase(1.0, (0.05, 0.75), ((0.05, 0.35), (0.65, 0.95)), (-0.35, 1.2), (0, 0.1), 1.0)
ONSET = BurstPhase(0.25, (0.02, 0.16), ((0.02, 0.16), (0.25, 0.55)), (-1.7, 1.2), (-0.3, 0.3), 2.5)


@dataclass(frozen=True, eq=False)
class RankScale:
    """Turns mean ranks into scores on which chance treats all electrodes alike."""

    shares: np.ndarray  # (electrode,) of a burst's activity
    weights: np.ndarray  # (electrode,) the inverse of each one's variance

    @property
    def common(self) -> np.ndarray:
        """(electrode,) the unit vector of a delay shared by all, which the scores leave out."""
        return np.sqrt(self.weights / self.weights.sum())

    def centred(self, sums: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(burst, electrode) mean ranks about each burst's own, and how far each is trusted.

        A mean of few spikes is drawn towards zero; an electrode that sat out a burst scores zero.
        """
        totals = sizes.sum(axis=1, keepdims=True)
        padded = sizes + totals * (0.5 * self.shares + 1e-3 / len(self.shares)) + 1e-30
        ranks, trust = sums / padded, sizes / padded
        shifts = (ranks @ self.weights) / np.maximum(trust @ self.weights, 1e-30)
        return ranks - trust * shifts[:, None], trust

    def scores(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        scores = self.centred(sums, sizes)[0] * np.sqrt(self.weights / len(self.weights))
        return scores - np.outer(scores @ self.common, self.common)


def rank_sums(sample: Sample, net: np.ndarray, phase: BurstPhase) -> tuple[np.ndarray, np.ndarray]:
    """(burst, electrode) sums of ranks within the burst, and the activity that they are over."""
    mass = np.maximum(population(net, sample.responding) * sample.taper, 0)
    mass /= np.maximum(mass.sum(axis=1, keepdims=True), 1e-30)
    ranks = np.clip(np.cumsum(mass, axis=1) - mass / 2, 0, phase.share)
    ranks **= 0.4  # a sharp rise says more than a slow decay
    ranks -= np.sum(ranks * mass, axis=1, keepdims=True)
    both = np.stack([ranks, np.ones_like(ranks)], axis=1) * sample.taper @ net
    sums, sizes = both.take(sample.responding, axis=2).astype(np.float64).swapaxes(0, 1)
    return sums, np.maximum(sizes, 0)


def fit_scale(sums: np.ndarray, sizes: np.ndarray) -> RankScale:
    scale = RankScale(sizes.sum(axis=0) / (sizes.sum() or 1), np.ones(sizes.shape[1]))
    for _ in range(4):
        # Taking out the common delay shrinks each electrode's variance, which is undone here.
        variances = scale.centred(sums, sizes)[0].var(axis=0) / (1 - scale.common**2) + 1e-12
        scale = RankScale(scale.shares, 1 / np.maximum(variances, np.median(variances) / 3))
    return scale


def band_times(sums: np.ndarray, bands: set[Band]) -> dict[Band, np.ndarray]:
    """(block, electrode) pseudo-values, in bins, of the mean time of each band of spikes.

    Their mean over blocks is the figure for the pooled response, which is free of the bias that
    few spikes give. Their scatter is each block's influence on it, so they serve as replicates.
    """
    average = sums.mean(axis=0, dtype=np.float64)
    size = average.sum(axis=0)
    size = np.where(size > 0, size, np.nan)
    passed = np.vstack([np.zeros_like(size), np.cumsum(average, axis=0)]) / size
    steps, middles = np.diff(passed, axis=0), (passed[1:] + passed[:-1]) / 2
    flat = np.abs(steps) < 1e-9
    steps[flat] = 1

    def pseudo_values(low: float, high: float) -> np.ndarray:
        cut = np.clip(passed, low, high)
        inner = np.diff(cut, axis=0)
        times = np.arange(len(average))[:, None] + ((cut[1:] + cut[:-1]) / 2 - middles) / steps
        in_band = np.where(flat, (low < middles) & (middles < high), inner / steps)
        later = np.cumsum(in_band[::-1], axis=0)[::-1] - in_band / 2
        influence = ((np.sum(in_band * middles, axis=0) - later) / size).astype(sums.dtype)
        swings = np.einsum("bte,te->be", sums, influence)
        return (np.sum(inner * times, axis=0) + swings) / (high - low)

    return {band: pseudo_values(*band) for band in bands}


def single_times(sample: Sample, net: np.ndarray, band: Band) -> np.ndarray:
    """When, in bins, each (burst, electrode) was half through the band; NaN where it was silent."""
    return _crossings(net, sample.taper, np.float32(sum(band) / 2)).take(sample.responding, axis=1)


@kernel
def _crossings(net: np.ndarray, taper: np.ndarray, share: np.float32) -> np.ndarray:
    bursts, bins, electrodes = net.shape
    times, zero = np.full((bursts, electrodes), -0.5, np.float32), np.float32(0)
    for burst in range(bursts):
        left, sizes = np.zeros(electrodes, np.float32), np.zeros(electrodes, np.float32)
        for time in range(bins):
            for electrode in range(electrodes):
                sizes[electrode] += net[burst, time, electrode] * taper[time]
                left[electrode] += max(net[burst, time, electrode], zero) * taper[time] * share
        for time in range(bins):
            for electrode in range(electrodes):
                step = max(net[burst, time, electrode], zero) * taper[time] + np.float32(1e-30)
                times[burst, electrode] += min(max(left[electrode], zero), step) / step
                left[electrode] -= step
        times[burst][sizes <= 0] = np.nan
    return times


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-30)
