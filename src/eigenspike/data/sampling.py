"""Even samples that no periodic pattern in the data can match."""

import numpy as np

GOLDEN_FRACTION = (5**0.5 - 1) / 2


def golden_spread(indices: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 for each index. Any run of indices covers that range evenly."""
    turns = indices * GOLDEN_FRACTION
    return turns - np.floor(turns)  # several times faster than % 1


def spread_over(indices: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the indices, from first to last."""
    if len(indices) <= most:
        return indices
    edges = np.arange(most + 1) * len(indices) // most
    return indices[edges[:-1] + (golden_spread(np.arange(most)) * np.diff(edges)).astype(int)]
