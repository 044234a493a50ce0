"""Exact principal axes with fixed signs."""

from dataclasses import dataclass

import numpy as np

from eigenspike.data import InputError
from eigenspike.pca.moments import Moments, moments, tile_rows


@dataclass(frozen=True, eq=False)
class Axes:
    """The leading axes of some rows, and the whole spectrum. All in float64."""

    mean: np.ndarray  # (feature,)
    components: np.ndarray  # (component, feature); the largest entry of each is positive
    singular_values: np.ndarray  # of the centred rows: all min(rows, features), largest first
    row_count: int

    @property
    def variances(self) -> np.ndarray:
        return self.singular_values**2 / max(self.row_count - 1, 1)

    @property
    def variance_ratio(self) -> np.ndarray:
        return self.variances / (self.variances.sum() or 1.0)

    def project(self, rows: np.ndarray) -> np.ndarray:
        """(..., feature) to (..., component) scores. Float32 rows give float32 scores."""
        precision = np.float32 if rows.dtype == np.float32 else np.float64
        flat = rows.reshape(-1, len(self.mean))
        origin, weights = self.mean.astype(precision), self.components.T.astype(precision, "C")
        scores, step = np.empty((len(flat), weights.shape[1]), precision), tile_rows(origin)
        for start in range(0, len(flat), step):
            tile = slice(start, start + step)
            np.matmul(flat[tile] - origin, weights, out=scores[tile])
        rounding = self.components @ (self.mean - origin)  # float32 cannot hold a large mean
        if (rounding**2 > 1e-12 * self.variances[: len(rounding)]).any():
            scores -= rounding.astype(precision)
        return scores.reshape(*rows.shape[:-1], weights.shape[1])

    def restore(self, scores: np.ndarray) -> np.ndarray:
        """The rows that scores on the leading components stand for, mean included."""
        return scores @ self.components[: scores.shape[-1]] + self.mean


def principal_axes(rows: np.ndarray, count: int | None = None) -> Axes:
    """The first `count` axes of a (row, feature) array; fewer if its shape allows no more."""
    if len(rows) >= rows.shape[1]:
        return axes_from_moments(moments(rows), count)
    # With fewer rows than features, the rows are smaller than their scatter matrix. LAPACK takes
    # half the time on their transpose.
    _require_finite(rows)
    mean = rows.mean(axis=0, dtype=np.float64)
    vectors, singular_values, _ = np.linalg.svd((rows - mean).T, full_matrices=False)
    return Axes(mean, _fix_signs(vectors.T[:count]), singular_values, len(rows))


def axes_from_moments(seen: Moments, count: int | None = None) -> Axes:
    _require_finite(seen.scatter)
    squares, vectors = np.linalg.eigh(seen.scatter)
    singular_values = np.sqrt(np.maximum(squares[::-1], 0.0))
    return Axes(seen.mean, _fix_signs(vectors.T[::-1][:count]), singular_values, seen.count)


def _fix_signs(components: np.ndarray) -> np.ndarray:
    # Rounded, so that the first of several equal entries decides, whatever their last digits.
    largest = np.abs(components).round(9).argmax(axis=1)
    signs = np.sign(components[np.arange(len(components)), largest])
    return np.multiply(components, signs[:, None], order="C")


def _require_finite(values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise InputError("PCA cannot use NaN or infinity; drop or fill those rows.")
