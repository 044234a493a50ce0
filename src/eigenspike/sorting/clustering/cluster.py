"""A cluster of spikes in feature space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenspike.compute import inner_kernel, kernel
from eigenspike.sorting.features.alignment import FeatureAligner
from eigenspike.sorting.motion.kriging import Kriging
from eigenspike.sorting.templates.templates import fit_knots, knot_weights, knots_over

_NOISE_MARGIN = 1.3
_VIEWED = 32  # clusters are clustered in this many (slot, component) features, those of most energy


@dataclass(frozen=True, eq=False)
class Cluster:
    """Spikes that may be one neuron's, on the neighbourhood of one site.

    Under drift each spike has two versions: moved back to the tissue's usual place, and as seen.
    """

    site: int
    starts: np.ndarray  # (spike,)
    shifts_um: np.ndarray  # (spike,)
    features: np.ndarray  # (spike, version, slot, component)

    @classmethod
    def of(
        cls,
        site: int,
        starts: np.ndarray,
        shifts_um: np.ndarray,
        seen: np.ndarray,
        kriging: Kriging | None,
    ) -> "Cluster":
        """From (spike, slot, component) features as they were `seen`."""
        if kriging is None:
            return cls(site, starts, shifts_um, seen[:, None])
        return cls(
            site, starts, shifts_um, np.stack([kriging.move(seen, site, -shifts_um), seen], 1)
        )

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: np.ndarray) -> "Cluster":
        return Cluster(
            self.site, self.starts[chosen], self.shifts_um[chosen], self.features[chosen]
        )

    def __add__(self, other: "Cluster") -> "Cluster":
        pairs = [
            (self.starts, other.starts),
            (self.shifts_um, other.shifts_um),
            (self.features, other.features),
        ]
        return Cluster(self.site, *map(np.concatenate, pairs))

    @property
    def rows(self) -> np.ndarray:
        return self.features[:, 0].reshape(len(self), -1)

    @cached_property
    def usual(self) -> np.ndarray:
        """All but the tenth of the spikes that lie furthest out."""
        distances = _distances_from_mean(self.features.reshape(*self.features.shape[:2], -1))
        return distances <= np.partition(distances, 9 * len(self) // 10)[9 * len(self) // 10]

    @cached_property
    def mean(self) -> np.ndarray:
        """(slot, component) of the usual spikes, with what is only noise shrunk away."""
        rows = self.features.reshape(*self.features.shape[:2], -1)
        mean = _mean_of(rows, self.usual).reshape(self.features.shape[2:])
        for view in (mean, mean.T):
            _shrink_rows(view, _NOISE_MARGIN / np.count_nonzero(self.usual))
        return mean

    @cached_property
    def energy(self) -> float:
        return float(np.square(self.mean).sum())

    @cached_property
    def looseness(self) -> float:
        """How far the usual spike lies from the mean, beyond noise, as a share of its energy."""
        rows = self.view(self.mean**2)[self.usual]
        return float(rows.var(axis=0).sum() - rows.shape[1]) / self.energy

    def strongest(self, energy: np.ndarray | None = None) -> np.ndarray:
        """(spike, feature) to cluster in: the features of most `energy`, by default its own."""
        energy = np.einsum("ij,ij->j", self.rows, self.rows) if energy is None else energy
        return self.rows.take(np.argsort(-energy.ravel(), kind="stable")[:_VIEWED], axis=1)

    def view(self, energy: np.ndarray | None = None) -> np.ndarray:
        """The strongest features, less whatever in them follows the drift."""
        rows = self.strongest(energy)
        if self.features.shape[1] > 1:
            knots_um = knots_over(self.shifts_um)
            trend = fit_knots(self.shifts_um, knots_um, rows - rows.mean(axis=0))
            rows -= knot_weights(self.shifts_um, knots_um) @ trend
        return rows

    def centred(self, aligner: FeatureAligner) -> "Cluster":
        """The cluster on the neighbourhood of its own strongest channel."""
        site = aligner.neighbours[self.site, np.square(self.mean).sum(axis=1).argmax()]
        if site == self.site:
            return self
        features = aligner.carried(self.features, self.site, site)
        return Cluster(site, self.starts, self.shifts_um, features)


@kernel
def _mean_of(features: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Of the first version of the chosen spikes' (spike, version, feature) features."""
    mean, weight = np.zeros(features.shape[2], np.float32), np.float32(1 / chosen.sum())
    for spike in range(len(features)):
        for k in range(len(mean) if chosen[spike] else 0):
            mean[k] += weight * features[spike, 0, k]
    return mean


@kernel
def _distances_from_mean(features: np.ndarray) -> np.ndarray:
    """Squared."""
    mean = _mean_of(features, np.ones(len(features), np.bool_))
    distances = np.empty(len(features), np.float32)
    for spike in range(len(features)):
        squares = np.float32(0)
        for k in range(len(mean)):
            squares += (features[spike, 0, k] - mean[k]) ** 2
        distances[spike] = squares
    return distances


@inner_kernel
def _shrink_rows(mean: np.ndarray, variance: float) -> None:
    """James and Stein's estimate of each row, in place, where a value has this much noise."""
    for row in mean:
        energy, noise = 1e-9, 0.0
        for value in row:
            energy, noise = energy + value**2, noise + variance * (value != 0)
        for k in range(len(row)):
            row[k] *= max(1 - noise / energy, 0)
