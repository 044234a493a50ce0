"""Gaussian mixtures, free or tied to a curve, scored by the Bayesian information criterion.

Tying the centres to a curve is as in the generative topographic mapping (Bishop, Svensén and
Williams 1998), with a polynomial or a circle for its basis.
"""

from dataclasses import dataclass

import numpy as np

ELONGATION = 2.0  # of a cluster, in variance; two long ones would pass for a ring
STRAY_SHARE = 0.01
NODES = 18  # along a curve
ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussians of one shape."""

    centres: np.ndarray  # (node, axis)
    weights: np.ndarray  # (node,)
    variances: np.ndarray  # (axis,)

    def densities(self, points: np.ndarray) -> np.ndarray:
        """(point, node)"""
        squares = (points[:, None] - self.centres) ** 2 @ (0.5 / self.variances)
        scale = np.sqrt((2 * np.pi * self.variances).prod())
        return np.exp(-np.minimum(squares, 200)) * (self.weights / scale)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """(point,) the node likeliest to have given each."""
        return self.densities(points).argmax(axis=1)


def fit_points(
    points: np.ndarray, count: int, noise: float, rng: np.random.Generator
) -> tuple[float, Mixture]:
    """The score and the mixture of `count` separate clusters, none much narrower than `noise`."""
    return _fit(points, _scattered(points, count, rng), None, noise)


def best_continuum(points: np.ndarray, noise: float) -> float:
    """The best score among a Gaussian cloud, an open curve and a ring."""
    axes = points.shape[1]
    along = np.linspace(-1, 1, NODES)
    angles = np.linspace(0, 2 * np.pi, NODES, endpoint=False)
    ring = np.column_stack([np.ones(NODES), np.cos(angles), np.sin(angles)])
    reach = np.eye(2, axes) * np.sqrt(2) * points.std(axis=0)
    shapes = [
        (np.zeros((1, axes)), np.ones((1, 1))),
        (np.outer(along, reach[0]), np.vander(along, min(axes, 2) + 1)),
        (ring[:, 1:] @ reach, ring),
    ]
    scores = [_fit(points, start, basis, noise)[0] for start, basis in shapes[: axes + 1]]
    if axes > 1:
        scores[-1] += np.log(len(points)) / 2  # where a ring starts is no parameter
    return max(scores)


def _fit(
    points: np.ndarray, centres: np.ndarray, basis: np.ndarray | None, noise: float
) -> tuple[float, Mixture]:
    """Expectation-maximisation. A (node, term) basis ties evenly weighted centres to a curve."""
    count, axes = points.shape
    # A thin even background keeps a stray burst from claiming a cluster.
    stray = STRAY_SHARE / np.prod(np.ptp(points, axis=0) + 2 * np.sqrt(noise) + 1e-6)
    least = 0.7 * noise + 1e-6
    nearest = np.min(np.mean((points[:, None] - centres) ** 2, axis=2), axis=1)
    weights = np.full(len(centres), 1 / len(centres))
    mixture = Mixture(centres, weights, np.full(axes, nearest.mean() + least))
    squares = points**2
    for _ in range(ROUNDS):
        densities = mixture.densities(points)
        shares = densities / (densities.sum(axis=1, keepdims=True) + stray)
        masses, sums = shares.sum(axis=0) + 1e-9, shares.T @ points
        if basis is None:
            centres, weights = sums / masses[:, None], masses / masses.sum()
        else:
            centres = basis @ np.linalg.solve(basis.T * masses @ basis, basis.T @ sums)
        scatter = (shares.T @ squares + centres * (masses[:, None] * centres - 2 * sums)).sum(0)
        variances = np.maximum(scatter / masses.sum(), least)
        if basis is None:
            variances = np.minimum(variances, ELONGATION * variances.min())
        mixture = Mixture(centres, weights, variances)
    likelihood = np.log(mixture.densities(points).sum(axis=1) + stray).sum()
    free = centres.size if basis is None else basis.shape[1] * axes
    return float(likelihood - free * np.log(count) / 2), mixture


def _scattered(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Starting centres: of many random sets of points, the one that lies nearest to all."""
    sets = points[rng.integers(len(points), size=(100, count))]
    distances = np.sum(sets**2, axis=2)[..., None] - 2 * sets @ points.T
    return sets[np.argmin(distances.min(axis=1).sum(axis=1))]
