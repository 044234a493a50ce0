"""Labelling a spike whose window holds part of a second one."""

from dataclasses import dataclass

import numpy as np

from eigenspike.data.sampling import spread_over
from eigenspike.sorting.result import UNASSIGNED
from eigenspike.sorting.rows import flattened, misfits, squares, without_outliers

_SIZES = (0.75, 1.25)  # of the mean: two and a half times a neuron's usual variation
_NOISIER = 3.0  # a side fits with up to this many times the median spike's squared residual


@dataclass(frozen=True, eq=False)
class OverlapTemplates:
    """Recognises a spike by one side of its window, when a second spike spoils the other."""

    means: np.ndarray  # (cluster, channel, sample)
    spreads: np.ndarray  # (cluster,) the median member's mean square residual, sizes aside
    peak_sample: int

    @property
    def peaks(self) -> np.ndarray:
        """(cluster,) the largest deflection of each mean."""
        return np.abs(self.means).max(axis=(1, 2))

    def label(self, aligned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each spike's cluster or UNASSIGNED, and its size."""
        clusters, sizes = np.full(len(aligned), UNASSIGNED), np.full(len(aligned), np.nan)
        if not len(self.means):
            return clusters, sizes
        margin, every = aligned.shape[2] // 8 + 1, np.arange(len(aligned))
        least = np.full(len(aligned), np.inf)
        for side in np.s_[: self.peak_sample + margin, max(self.peak_sample - margin, 0) :]:
            rows, means = flattened(aligned[:, :, side]), flattened(self.means[:, :, side])
            products, energy = rows @ means.T, squares(means) + 1e-9
            size = (products / energy).clip(*_SIZES)
            errors = squares(rows)[:, None] - 2 * size * products + size**2 * energy
            best = errors.argmin(axis=1)
            error = errors[every, best] / rows.shape[1]
            fits = error < np.minimum(_NOISIER * self.spreads[best], least)
            clusters[fits], sizes[fits] = best[fits], size[every, best][fits]
            least[fits] = error[fits]
        return clusters, sizes


def fit_templates(
    aligned: np.ndarray, clusters: list[np.ndarray], peak_sample: int
) -> OverlapTemplates:
    means = np.zeros((len(clusters), *aligned.shape[1:]), np.float32)
    spreads = np.zeros(len(clusters))
    for cluster, members in enumerate(clusters):
        core = without_outliers(aligned[spread_over(members, 1000)])
        means[cluster] = mean = core.mean(axis=0)
        spreads[cluster] = np.median(misfits(core, mean)) / mean.size
    return OverlapTemplates(means, spreads, peak_sample)
