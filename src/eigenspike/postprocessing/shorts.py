"""Wires that touch, and so record the same spikes."""

from collections import defaultdict

import numpy as np

from eigenspike.postprocessing.caching import once_per_sorting
from eigenspike.sorting.result import Sorting

_SAME = 0.05  # mean waveforms that differ by less than this share of their size
_SHARED_NOISE = 0.8  # a correlation; the amplifiers' own noise keeps it below one
_MANY_UNITS = 4  # fewer might all lie midway between two wires of a tetrode


@once_per_sorting
def shorted_channels(sorting: Sorting) -> list[tuple[int, int]]:
    """Pairs on which units look the same, and that share their noise or have many such units."""
    shapes, noise = sorting.shapes, sorting.channels.noise
    rows: dict[tuple[int, int], list[tuple[float, ...]]] = defaultdict(list)
    for unit in sorting.unit_ids:
        spikes = shapes.examples[unit][np.isfinite(shapes.examples[unit, :, 0, 0])]
        channels, means = shapes.channels[unit][shapes.channels[unit] >= 0], shapes.means[unit]
        if len(spikes) < 2:
            continue
        a, b = np.triu_indices(min(len(channels), spikes.shape[1]), 1)
        scatters = (spikes[:, a] - spikes[:, b]).var(axis=0, ddof=1).mean(axis=1)
        differences = np.mean((means[a] - means[b]) ** 2, axis=1) - scatters / len(spikes)
        sizes, wholly_seen = np.mean(means[a] ** 2, axis=1), len(channels) <= spikes.shape[1]
        pairs = np.sort([channels[a], channels[b]], axis=0).T.tolist()
        for (low, high), *row in zip(pairs, differences, sizes, scatters, strict=True):
            rows[low, high].append((*row, wholly_seen))

    def is_shorted(a: int, b: int) -> bool:
        differences, sizes, scatters, seen = np.transpose(rows[a, b])
        correlation = 1 - scatters.mean() / (noise[a] ** 2 + noise[b] ** 2)
        same = differences.sum() < _SAME**2 * sizes.sum()
        return bool(same and (correlation > _SHARED_NOISE or seen.sum() >= _MANY_UNITS))

    return [pair for pair in sorted(rows) if is_shorted(*pair)]
