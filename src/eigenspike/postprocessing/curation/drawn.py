"""A split that was drawn round a sample of spikes in a report, applied to all of them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eigenspike.postprocessing.curation.scores import home_channels, scores_on
from eigenspike.postprocessing.trains import unit_members
from eigenspike.sorting.result import Sorting

TIME, AMPLITUDE = "time", "amplitude"

Axis = str | Mapping[int, np.ndarray]
"""TIME, AMPLITUDE, or a direction among the scores: each channel's weight for each component."""


@dataclass(frozen=True, eq=False)
class Outline:
    x: Axis
    y: Axis
    corners: np.ndarray  # (corner, 2)


def fingerprint(sorting: Sorting) -> str:
    """Differs between any two results, so that edits meet only the one that they were made for."""
    digest = hashlib.sha256(repr(sorting.manual_labels).encode())
    for array in (sorting.spikes.units, sorting.shapes.means, spike_places(sorting)):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def spike_places(sorting: Sorting) -> np.ndarray:
    """Times in seconds or, where there are none, places in the input."""
    times_s = sorting.spikes.times_s
    return np.arange(len(sorting.spikes.units), dtype=float) if times_s is None else times_s


class Coordinates:
    """Where the report on `sorting` draws a spike. Edits made since do not move it."""

    def __init__(self, sorting: Sorting) -> None:
        self.sorting, self.places = sorting, spike_places(sorting)
        self.members = unit_members(sorting)

    def channels(self, unit: int) -> np.ndarray:
        return home_channels(self.sorting, self.members[unit])

    def amplitudes(self, spikes: np.ndarray) -> np.ndarray:
        """In the voltage unit."""
        units, unit_of = np.unique(self.sorting.spikes.units[spikes], return_inverse=True)
        peaks = np.abs(self.sorting.shapes.means[units, 0]).max(axis=1)
        return self.sorting.spikes.amplitudes[spikes] * peaks[unit_of]

    def inside(self, spikes: np.ndarray, outline: Outline) -> np.ndarray:
        """Those from which a ray to the right crosses the outline an odd number of times."""
        x, y = self._along(spikes, outline.x), self._along(spikes, outline.y)
        odd = np.zeros(len(spikes), bool)
        for (x0, y0), (x1, y1) in zip(outline.corners, np.roll(outline.corners, 1, 0), strict=True):
            if y0 != y1:
                odd ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
        return odd

    def _along(self, spikes: np.ndarray, axis: Axis) -> np.ndarray:
        if isinstance(axis, str):
            return self.places[spikes] if axis == TIME else self.amplitudes(spikes)
        units, values = self.sorting.spikes.units[spikes], np.zeros(len(spikes))
        for unit in np.unique(units).tolist():
            channels, own = self.channels(unit), units == unit
            scores = scores_on(self.sorting, spikes[own], channels)
            none = np.zeros(scores.shape[2])
            weights = np.array([axis.get(channel, none) for channel in channels.tolist()])
            values[own] = np.einsum("skc,kc->s", scores, weights)
        return values
