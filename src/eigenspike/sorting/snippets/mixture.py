"""A mixture of Student's t distributions, which labels any further spike or leaves it unassigned.

The model is that of Shoham, Fellows and Normann (2003). It is not fitted by their EM: each
component is a cluster that ISO-SPLIT found, and the degrees of freedom are fixed.
"""

from dataclasses import dataclass

import numpy as np

from eigenspike.sorting.result import UNASSIGNED
from eigenspike.sorting.rows import squares, without_outliers

_DEGREES_OF_FREEDOM = 20.0
_OUTLIER = 3.0  # times the distance of a cluster's median member
_SLACK = 0.3  # a large spike may differ from its mean by this share of it, however low the noise


@dataclass(frozen=True, eq=False)
class StudentMixture:
    centres: np.ndarray  # (cluster, feature)
    sphering: np.ndarray  # (cluster, feature, feature): makes each cluster round, of variance one
    penalties: np.ndarray  # (cluster,) for being wide and rare, as -2 log likelihood
    limits: np.ndarray  # (cluster,) squared distance past which a row is an outlier

    def label(self, rows: np.ndarray) -> np.ndarray:
        """The likeliest cluster of each row, or UNASSIGNED."""
        if not len(self.centres):
            return np.full(len(rows), UNASSIGNED)
        pairs = zip(self.centres, self.sphering, strict=True)
        distances = np.array([squares((rows - centre) @ sphering) for centre, sphering in pairs])
        tails = (_DEGREES_OF_FREEDOM + rows.shape[1]) * np.log1p(distances / _DEGREES_OF_FREEDOM)
        best = (self.penalties[:, None] + tails).argmin(axis=0)
        inside = distances[best, np.arange(len(rows))] <= self.limits[best]
        inside |= squares(rows - self.centres[best]) <= _SLACK**2 * squares(self.centres)[best]
        return np.where(inside, best, UNASSIGNED)


def fit_mixture(rows: np.ndarray, clusters: list[np.ndarray]) -> StudentMixture:
    """Fit to whitened rows, whose origin is a flat trace. Outliers among them do no harm."""
    count, width = len(clusters), rows.shape[1]
    mixture = StudentMixture(
        *(np.zeros((count, *shape), np.float32) for shape in [(width,), (width, width), (), ()])
    )
    for cluster, members in enumerate(clusters):
        core = without_outliers(rows[members])
        centre = core.mean(axis=0)
        # A small cluster leans on what every neuron has: noise, and a tenth of change in size.
        usual = np.eye(width) + 0.01 * np.outer(centre, centre)
        scatter = (core - centre).T @ (core - centre) + 2 * width * usual
        variances, axes = np.linalg.eigh(scatter / (len(core) + 2 * width) + 0.05 * np.eye(width))
        sphering = axes / np.sqrt(variances)
        median = np.median(squares((core - centre) @ sphering))
        mixture.centres[cluster], mixture.sphering[cluster] = centre, sphering
        mixture.penalties[cluster] = np.log(variances).sum() - 2 * np.log(len(members))
        mixture.limits[cluster] = _OUTLIER**2 * median
    return mixture
