"""What a large spike leaves behind, beyond its template's channels or unlike it, can pass for a
small spike. Such shadows come at a fixed lag from it, far more often than by chance."""

from functools import partial

import numpy as np

from eigenspike.compute import inner_kernel
from eigenspike.preprocessing.neighbours import RADIUS_UM, ChannelDistances
from eigenspike.sorting.features.alignment import FeatureAligner
from eigenspike.sorting.members import members_of
from eigenspike.vectors import prefetch

MOSTLY = 0.35  # no neuron follows another this often at one lag
_CLOCKWORK = 0.7  # nor does its own next spike come this often within a quarter of a window
_FAR_LARGER = 3.0  # only a spike this many times larger casts a shadow far off, or in its tail
_BINS_PER_WINDOW = 8
_EARLIEST, _BINS = -2 * _BINS_PER_WINDOW, 3 * _BINS_PER_WINDOW  # a host's tail ends two windows on
_OVER_CHANCE, _STANDARD_ERRORS = 3.0, 5.0
_AHEAD = 4  # a cluster's spikes lie far apart in memory, so they are fetched this many early


class Hosts:
    """The spikes of clusters or templates, as casters of shadows."""

    def __init__(
        self,
        starts: np.ndarray,
        heights: np.ndarray,
        labels: np.ndarray,
        means: np.ndarray,
        sites: np.ndarray,
        aligner: FeatureAligner,
        distances_um: ChannelDistances,
    ) -> None:
        """Every spike's rising start, height in noise SDs and host, if any; each host's mean."""
        self.starts, self.means, self.sites = starts, means, sites
        self.aligner, self.distances_um = aligner, distances_um
        self.members = members_of(labels, len(means))
        self.counts = np.array(list(map(len, self.members)), int)
        self._width = aligner.basis.shape[1] / _BINS_PER_WINDOW
        self._spikes = (
            starts,
            np.searchsorted(starts, starts + _EARLIEST * self._width),
            np.where(labels >= 0, heights, 0).astype(np.float32),
            labels.astype(np.int32),
        )

    def shadows(self, rows: np.ndarray, height: float, site: int) -> np.ndarray:
        """Which of one cluster's spikes lie at a lag from a larger host at which too many do."""
        if len(rows) <= _STANDARD_ERRORS or not len(self.sites):
            return np.zeros(len(rows), bool)
        near = self.distances_um[site, self.sites] <= RADIUS_UM
        tally = partial(_tally, rows, float(height), near, self._width, self._spikes)
        counts, locked = np.zeros((len(near), 2, _BINS), np.int32), np.zeros(len(rows), bool)
        crowded = np.zeros(counts.shape, bool)
        tally(counts, crowded, locked)
        hosts, kinds = np.nonzero(np.einsum("hkb->hk", counts) > _STANDARD_ERRORS)
        pairs = counts[hosts, kinds, 1:] + counts[hosts, kinds, :-1]
        chance = np.sort(pairs)[:, 2 * (_BINS - 1) // 3] + 0.5
        least = _OVER_CHANCE * chance + _STANDARD_ERRORS * np.sqrt(chance)
        over = pairs > np.maximum(least, kinds * _CLOCKWORK * len(rows))[:, None]
        if over.any():
            crowded[hosts, kinds, 1:] = over
            crowded[hosts, kinds, :-1] |= over
            tally(counts, crowded, locked)
        return locked


@inner_kernel
def _tally(
    rows: np.ndarray,
    height: float,
    near: np.ndarray,
    width: float,
    spikes: tuple[np.ndarray, ...],
    counts: np.ndarray,
    crowded: np.ndarray,
    locked: np.ndarray,
) -> None:
    """Count the larger spikes around these by (host, kind, lag), and mark those in crowded bins."""
    times, firsts, heights, hosts = spikes
    for i, row in enumerate(rows):
        soon = rows[min(i + _AHEAD, len(rows) - 1)]
        for j in range(soon - 16, soon + 16, 8):
            prefetch(times, j)
            prefetch(heights, j)
            prefetch(hosts, j)
        prefetch(firsts, soon)
        for j in range(firsts[row], len(times)):
            lag_bin = int((times[j] - times[row]) / width - _EARLIEST)
            if lag_bin >= _BINS:
                break
            far_larger = heights[j] > _FAR_LARGER * height
            counted = (far_larger | near[hosts[j]] & (heights[j] > height)) & (
                times[j] != times[row]
            )
            # A spike too large for the tail may be a later one of a burst, or across a synapse.
            kind = int((lag_bin + _EARLIEST < -_BINS_PER_WINDOW // 2) & (not far_larger))
            counts[hosts[j], kind, lag_bin] += counted
            locked[i] |= counted & crowded[hosts[j], kind, lag_bin]
