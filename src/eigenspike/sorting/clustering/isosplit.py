"""Clustering without a count: two clusters are two only if a valley of density lies between them.

This follows ISO-SPLIT (Magland and Barnett 2015), with Poisson counts in windows of several widths
in place of its isotonic regression, and with seeds that favour rare clusters.

1. Look at the rows along a few of their own principal axes.
2. Cut them into many small pieces by k-means.
3. Merge pieces, nearest first, unless their discriminant shows a significant valley.
4. Start again inside each cluster, whose own axes show finer differences.

Nothing is assumed about a cluster's shape, so one that is skewed, stretched or cut off by a
threshold stays whole. Rows must be in units of the noise's standard deviation.
"""

import numpy as np

from eigenspike.data.sampling import spread_over
from eigenspike.pca import principal_axes
from eigenspike.sorting.clustering.kernels import (
    SIGNIFICANT,
    centre,
    join_pieces,
    scatter_seeds,
    valley_between,
)

__all__ = ["SIGNIFICANT", "best_cut", "bisect", "find_clusters", "separation"]

FEWEST_TO_SPLIT = 14
MOST_AXES = 6
MOST_PIECES = 32
MOST_SEARCHED = 20_000  # rows on which `best_cut` compares its directions
RIM_FROM = 400  # rows; below this, any cluster large enough to find shows on the ordinary axes


def find_clusters(rows: np.ndarray) -> np.ndarray:
    """Label (row, feature) rows 0, 1, ..., largest cluster first. Outliers join a neighbour."""
    rows = np.asarray(rows, np.float32)
    waiting, clusters = [np.arange(len(rows))], []
    while waiting:
        members = waiting.pop()
        parts = _split(rows[members])
        if len(parts) > 1:
            waiting += [members[part] for part in parts]
        else:
            clusters.append(members)
    labels = np.zeros(len(rows), np.int32)
    for label, members in enumerate(sorted(clusters, key=len, reverse=True)):
        labels[members] = label
    return labels


def separation(a: np.ndarray, b: np.ndarray) -> float:
    """How deep the valley between two clusters is; from `SIGNIFICANT` up, they are two.

    The depth is in standard errors. The discriminant is sought among a few principal axes of
    both clusters together, where it cannot be fitted to their noise.
    """
    fewer = min(len(a), len(b))
    if fewer == 0:
        return 0.0
    rows = np.concatenate([a, b], dtype=np.float32)
    balanced = np.concatenate(
        [cluster[:: 1 + len(cluster) // max(4 * fewer, 200)] for cluster in (a, b)]
    )
    points = _view(rows, _winsorised(balanced)[0])
    labels = np.repeat(np.arange(2, dtype=np.int32), [len(a), len(b)])
    padded = np.vstack([points, np.ones(len(rows))])
    sums = np.stack([part @ part.T for part in np.split(padded, [len(a)], axis=1)])
    return valley_between(points, labels, sums, 0, 1, np.empty(len(rows), np.float32))


def _split(rows: np.ndarray) -> list[np.ndarray]:
    """The row numbers of each cluster that shows in one view of the rows."""
    if len(rows) < FEWEST_TO_SPLIT:
        return []
    winsorised, distances = _winsorised(rows)
    parts = _clusters(_view(rows, winsorised))
    if len(parts) == 1 and len(rows) >= RIM_FROM:
        # A rare cluster adds little to the variance of all rows, but much to that of the farthest.
        rim = np.argsort(distances, kind="stable")[-max(len(rows) // 20, 100) :]
        parts = _clusters(_view(rows, winsorised[rim]))
    return parts


def _winsorised(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centred rows with outliers drawn in, so that they claim no axis; and each row's distance."""
    centred, distances = centre(rows)
    usual = np.partition(distances, 3 * len(rows) // 4)[3 * len(rows) // 4]
    centred *= np.minimum(usual / distances, 1)[:, None]
    return centred, distances


def _view(rows: np.ndarray, guides: np.ndarray) -> np.ndarray:
    """(axis, row) scores on the principal axes of `guides`: as many as the rows can support."""
    axes = principal_axes(guides, min(2 + len(rows) // 40, MOST_AXES))
    return axes.components.astype(np.float32) @ (rows - rows[0]).T


def _clusters(points: np.ndarray) -> list[np.ndarray]:
    axes, size = points.shape
    pieces = min(2 + int(0.7 * size**0.5), MOST_PIECES)
    labels, distances = np.zeros(size, np.int32), np.empty(size, np.float32)
    scatter_seeds(points, labels, pieces, distances)
    # Outliers would tilt the discriminants. A power of two leaves emptied pieces at exactly zero.
    weights = np.where(distances > 3.5 * np.partition(distances, size // 2)[size // 2], 1 / 32, 1)
    sums = np.zeros((pieces, axes + 1, axes + 1))
    join_pieces(points, weights, labels, sums, 2.5)
    # Small pieces can straddle two long clusters that lie side by side; plain halves do not.
    for along in points[:2]:
        if np.count_nonzero(sums[:, axes, axes]) == 1:
            labels = (along > along @ weights / weights.sum()).astype(np.int32)
            sums = np.zeros((2, axes + 1, axes + 1))
            join_pieces(points, weights, labels, sums, 0.5)
    return [np.flatnonzero(labels == piece) for piece in np.flatnonzero(sums[:, axes, axes])]


def bisect(rows: np.ndarray) -> np.ndarray:
    """Which side of the best cut each row lies on, for a user who knows that there are two."""
    labels = find_clusters(rows)
    if labels.any():
        return labels > 0
    beyond = best_cut(rows, np.ones(len(rows), bool))
    return beyond if 2 * beyond.sum() <= len(rows) else ~beyond


def best_cut(rows: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """With no valley to go by: the side of the plane that leaves the `usual` rows in two halves
    furthest apart for their spread."""
    axes = principal_axes(rows[usual], 3)
    points = axes.project(rows) / np.sqrt(axes.variances[: len(axes.components)] + 1e-9)
    directions = np.random.default_rng(0).standard_normal((150, points.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    sample = points[spread_over(np.flatnonzero(usual), MOST_SEARCHED)]
    line = points @ directions[_cut_gains(directions @ sample.T).max(axis=1).argmax()]
    last = _cut_gains(line[usual]).argmax()
    before = last + 1 + np.sum(line[~usual] <= np.sort(line[usual])[last])
    beyond = np.zeros(len(rows), bool)
    beyond[np.argsort(line, kind="stable")[before:]] = True
    return beyond


def _cut_gains(lines: np.ndarray) -> np.ndarray:
    """The variance between the two sides of each cut through the sorted values of each line."""
    ordered = np.sort(lines - lines.mean(axis=-1, keepdims=True))
    below = np.arange(1, ordered.shape[-1])
    return ordered.cumsum(axis=-1)[..., :-1] ** 2 / (below * below[::-1])
