"""Smoothing along an axis of time bins."""

import numpy as np


def smoothing(bins: int, width: float) -> np.ndarray:
    """A (bin, bin) Gaussian average whose rows sum to one, so that the edges do not sag."""
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(bins), np.arange(bins)) / width) ** 2)
    weights[weights < 1e-6] = 0  # denormal products are slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
