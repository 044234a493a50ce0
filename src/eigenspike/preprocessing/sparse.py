"""Matrices with a few weights in each row, laid out for `weighted_sum`."""

from typing import NamedTuple

import numpy as np

from eigenspike.preprocessing.filters import TERMS, padded


class SparseRows(NamedTuple):
    """A matrix whose row i has `counts[i]` weights, in the columns `columns[i]`."""

    columns: np.ndarray  # (row, term) int64
    weights: np.ndarray  # (row, term) float32
    counts: np.ndarray  # (row,) int64

    @classmethod
    def leading(cls, matrix: np.ndarray, share: float) -> "SparseRows":
        """The largest weights, in runs of TERMS until they hold this share of each row's energy."""
        rows, width = matrix.shape
        wide = np.zeros((rows, padded(width)))
        wide[:, :width] = matrix
        columns = np.argsort(-np.abs(wide), axis=1, kind="stable")
        weights = wide[np.arange(rows)[:, None], columns]
        energy = np.cumsum(np.square(weights), axis=1)
        counts = (np.sum(energy < share * energy[:, -1:], axis=1) // TERMS + 1) * TERMS
        counts = np.minimum(counts, np.count_nonzero(weights, axis=1))
        terms = np.arange(max(counts.max(), 1))
        weights = (weights[:, : len(terms)] * (terms < counts[:, None])).astype(np.float32)
        columns = np.where(weights != 0, columns[:, : len(terms)], columns[:, :1])
        return cls(columns, weights, counts)

    def among(self, columns: np.ndarray) -> "SparseRows":
        """The same weights, where row i was given for only the columns `columns[i]`."""
        return self._replace(columns=np.take_along_axis(columns, self.columns, axis=1))

    def scaled_to(self, length: float) -> "SparseRows":
        lengths = np.linalg.norm(self.weights, axis=1, keepdims=True)
        return self._replace(weights=self.weights * (np.float32(length) / (lengths + 1e-30)))

    def dense(self, width: int) -> np.ndarray:
        matrix = np.zeros((len(self.counts), width), np.float32)
        rows, terms = np.nonzero(self.weights)
        matrix[rows, self.columns[rows, terms]] = self.weights[rows, terms]
        return matrix
