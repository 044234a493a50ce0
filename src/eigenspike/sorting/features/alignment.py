"""Seeing a spike's scores from another channel, or at another alignment in time."""

import numpy as np

from eigenspike.compute import inner_kernel
from eigenspike.preprocessing.snippets import lanczos

_LAGS = 65  # over a quarter of the window: steps of about a third of a sample
_AVERAGINGS = 3


class FeatureAligner:
    """Carries (slot, component) scores from one site's neighbourhood and alignment to another's."""

    def __init__(self, neighbours: np.ndarray, basis: np.ndarray) -> None:
        self.neighbours, self.basis = neighbours, basis
        length = basis.shape[1]
        self.lags = np.linspace(-length / 8, length / 8, _LAGS)
        whole = np.arange(-length // 4, length // 4 + 1)
        by_whole = np.stack(
            [basis @ np.eye(length, k=lag, dtype=np.float32) @ basis.T for lag in whole]
        )
        # (lag, component, component): each, from the right, delays scores by its lag
        self.delays = np.tensordot(lanczos(whole - self.lags[:, None]), by_whole, 1)
        self.delays_by_score = self.delays.transpose(1, 2, 0).reshape(len(basis), -1)

    def nearest_lags(self, lags: np.ndarray) -> np.ndarray:
        """Indices into `delays` for these lags in samples."""
        return np.rint(np.interp(lags, self.lags, np.arange(_LAGS))).astype(int)

    def overlaps(self, moving: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """(..., lag) the product of (..., slot, component) scores, with the first at each delay."""
        products = moving.swapaxes(-1, -2) @ fixed
        return products.reshape(len(products), -1) @ self.delays.reshape(_LAGS, -1).T

    def in_step(self, scores: np.ndarray) -> np.ndarray:
        """(spike, slot, component) scores, each delayed to fit their mean (Woody 1967)."""
        moved = scores
        for _ in range(_AVERAGINGS):
            moved = scores @ self.delays[self.overlaps(scores, moved.mean(axis=0)).argmax(axis=1)]
        return moved

    def among(self, channels: np.ndarray, site: int, slots: int | None = None) -> np.ndarray:
        """Which of the channels lie in the site's neighbourhood, or in its first `slots`."""
        inside = np.zeros(len(self.neighbours) + 1, bool)  # the last entry takes the padding
        inside[self.neighbours[site, :slots]] = True
        return inside[channels]

    def carried(
        self, features: np.ndarray, origin: int, site: int, fill: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """(..., slot, component) features on the slots of `site`; `fill` on the others."""
        if origin == site:
            return features
        same = (self.neighbours[site, :, None] == self.neighbours[origin]) & (
            self.neighbours[origin] >= 0
        )
        moved, outside = features.take(same.argmax(axis=1), axis=-2), ~same.any(axis=1)
        moved[..., outside, :] = np.broadcast_to(fill, moved.shape[-2:])[outside]
        return moved

    def stacked(
        self, scores: np.ndarray, origins: np.ndarray, sites: np.ndarray | int
    ) -> np.ndarray:
        """(row, slot, component) scores, each from its own origin, on the slots of `sites`."""
        moved, rows = np.zeros(scores.shape, np.float32), np.arange(len(scores))
        self.add(moved, rows, np.full(len(scores), sites), scores, rows, origins)
        return moved

    def add(
        self,
        sums: np.ndarray,
        rows: np.ndarray,
        sites: np.ndarray,
        scores: np.ndarray,
        chosen: np.ndarray,
        origins: np.ndarray,
        factors: np.ndarray | None = None,
    ) -> None:
        """Add `scores[chosen]` times `factors` to `sums[rows]`, which may have fewer of both axes.

        `origins` are the sites of all `scores`, and `sites` those of all `sums`.
        """
        rows, sites, chosen, origins = (
            np.asarray(each, np.int64, order="C") for each in (rows, sites, chosen, origins)
        )
        factors = np.ones(len(rows), np.float32) if factors is None else factors.astype(np.float32)
        scores = np.asarray(scores, np.float32, order="C")
        _add(sums, rows, sites, scores, chosen, origins, factors, self.neighbours)


@inner_kernel
def _add(
    sums: np.ndarray,
    rows: np.ndarray,
    sites: np.ndarray,
    scores: np.ndarray,
    chosen: np.ndarray,
    origins: np.ndarray,
    factors: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    for i, row in enumerate(rows):
        theirs, origin = scores[chosen[i]], origins[chosen[i]]
        for slot in range(sums.shape[1]):
            channel, source = neighbours[sites[row], slot], slot if origin == sites[row] else 0
            while source < len(theirs) and neighbours[origin, source] != channel:
                source += 1
            for k in range(sums.shape[2] if channel >= 0 and source < len(theirs) else 0):
                sums[row, slot, k] += factors[i] * theirs[source, k]
