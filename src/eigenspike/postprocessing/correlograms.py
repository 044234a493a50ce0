"""How spikes fall in time around one another."""

import numpy as np

from eigenspike.data import InputError
from eigenspike.postprocessing.trains import unit_trains
from eigenspike.sorting.intervals import TICK_S, lag_counts
from eigenspike.sorting.result import Sorting


def correlograms(
    sorting: Sorting, pairs: np.ndarray, window_ms: float = 50.0, bin_ms: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Bin edges in ms and (pair, bin) counts of each second unit's spikes around the first's."""
    trains = _trains(sorting)
    half = round(window_ms / bin_ms)
    edges_ms = np.arange(-half, half + 1) * bin_ms
    counts = np.zeros((len(pairs), 2 * half), np.int64)
    for row, (a, b) in zip(counts, pairs, strict=True):
        row += lag_counts(trains[a], trains[b], edges_ms / 1e3 - TICK_S)
        if a == b:
            row[half] -= len(trains[a])
    return edges_ms, counts


def interval_histograms(sorting: Sorting) -> tuple[np.ndarray, np.ndarray]:
    """Logarithmic bin edges from 0.1 ms to 10 s, and (unit, bin) counts of intervals."""
    edges_ms = np.logspace(-1, 4, 51)
    counts = [np.histogram(np.diff(train) * 1e3, edges_ms)[0] for train in _trains(sorting)]
    return edges_ms, np.array(counts, np.int64).reshape(-1, len(edges_ms) - 1)


def _trains(sorting: Sorting) -> list[np.ndarray]:
    trains = unit_trains(sorting)
    if trains is None:
        raise InputError("These waveforms came without times, so they have no intervals.")
    return trains
