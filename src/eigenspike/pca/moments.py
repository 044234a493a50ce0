"""Means and scatter matrices that stay exact on large offsets and add up over chunks."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from eigenspike.compute import in_threads

PIECE_ROWS = 2**15  # one thread's share; fixed, so the thread count changes no digit
_FEW_VALUES = 2**16  # a copy of so many stays in the cache


@dataclass(frozen=True, eq=False)
class Moments:
    """All that PCA needs to know of some rows, in float64."""

    count: int
    mean: np.ndarray  # (feature,)
    scatter: np.ndarray  # (feature, feature): the covariance times count - 1

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        step = other.mean - self.mean
        between = np.outer(step, step) * (self.count * other.count / count)
        return Moments(
            count, self.mean + step * (other.count / count), self.scatter + other.scatter + between
        )


def tile_rows(row: np.ndarray) -> int:
    """How many such rows can be centred and multiplied while they are still in cache."""
    return min(max(2**19 // row.nbytes, 512), 2048)


def moments(rows: np.ndarray) -> Moments:
    """The moments of a (row, feature) array of any numeric type, without copying it whole."""
    if rows.size <= _FEW_VALUES:
        with np.errstate(invalid="ignore", over="ignore"):  # callers look for NaN in the result
            centred = rows.astype(np.float64)
            centred -= (mean := centred.mean(axis=0))
            return Moments(len(rows), mean, centred.T @ centred)
    if len(rows) <= PIECE_ROWS:
        return _piece_moments(rows, np.float64)
    # Rounding within a float32 tile averages out over this many tiles, which add up in float64.
    precision = np.float32 if rows.dtype == np.float32 else np.float64
    pieces = (rows[start : start + PIECE_ROWS] for start in range(0, len(rows), PIECE_ROWS))
    return reduce(Moments.__add__, in_threads(lambda p: _piece_moments(p, precision), pieces))


def _piece_moments(rows: np.ndarray, precision: type[np.floating]) -> Moments:
    """Multiply about a point near the mean, so that no offset is ever squared."""
    count, width = rows.shape
    step = tile_rows(np.empty(width, precision))
    ones = np.ones(min(count, step), precision)
    tile = np.empty((len(ones), width), precision)
    total, products = np.zeros(width), np.zeros((width, width))
    with np.errstate(invalid="ignore", over="ignore"):  # callers look for NaN in the result
        sample = rows[:: 1 + count // 64]
        origin = sample.mean(axis=0, dtype=np.float64).astype(precision)
        nudge = _nudge(origin, sample)
        for start in range(0, count, step):
            part = rows[start : start + step]
            centred = np.subtract(part, origin, out=tile[: len(part)])
            if nudge is not None:
                centred -= nudge
            total += ones[: len(part)] @ centred
            products += centred.T @ centred
        mean = origin + total / count + (0 if nudge is None else nudge)
        return Moments(count, mean, products - np.outer(total, total / count))


def _nudge(origin: np.ndarray, sample: np.ndarray) -> np.ndarray | None:
    """A further shift that takes float32 rows off the coarse grid on which an offset leaves them.

    Squares on a grid round the same way again and again, by an amount that depends on the order
    in which a BLAS adds them. Off the grid, the errors are random and cancel.
    """
    if origin.dtype != np.float32 or (np.abs(origin) <= 4 * np.ptp(sample, axis=0)).all():
        return None
    return np.spacing(origin) / np.float32(np.pi)
