"""Spikes as the rows of a matrix."""

from math import prod

import numpy as np

from eigenspike.compute import median

# Times the median squared distance. Misfits vary less, since the spikes' sizes are no part of them.
_FAR_FROM_MEAN, _FAR_FROM_SHAPE = 6, 3


def flattened(rows: np.ndarray) -> np.ndarray:
    return rows.reshape(len(rows), prod(rows.shape[1:]))


def squares(rows: np.ndarray) -> np.ndarray:
    """The squared length of each row, over all its axes."""
    flat = flattened(rows)
    return np.einsum("ij,ij->i", flat, flat)


def misfits(rows: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The squared distance of each row from the nearest multiple of `shape`."""
    sizes = flattened(rows) @ shape.ravel() / (np.vdot(shape, shape) or 1)
    return squares(rows - np.multiply.outer(sizes, shape))


def without_outliers(rows: np.ndarray, shape: np.ndarray | None = None) -> np.ndarray:
    """Without those far from their mean or, whatever their sizes, from a `shape`."""
    if not len(rows):
        return rows
    if shape is None:
        distances, far = squares(rows - rows.mean(axis=0)), _FAR_FROM_MEAN
    else:
        distances, far = misfits(rows, shape), _FAR_FROM_SHAPE
    return rows[distances <= far * median(distances)]
