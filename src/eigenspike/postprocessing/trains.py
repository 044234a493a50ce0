"""Each unit's spikes, by unit id."""

import numpy as np

from eigenspike.postprocessing.caching import once_per_sorting
from eigenspike.sorting.members import members_of
from eigenspike.sorting.result import Sorting


@once_per_sorting
def unit_members(sorting: Sorting) -> list[np.ndarray]:
    """Rising indices into `sorting.spikes`."""
    return members_of(sorting.spikes.units, sorting.id_count)


@once_per_sorting
def unit_trains(sorting: Sorting) -> list[np.ndarray] | None:
    """Rising times in seconds, or None where the input had no times."""
    times_s = sorting.spikes.times_s
    if times_s is None:
        return None
    return [np.sort(times_s[members], kind="stable") for members in unit_members(sorting)]
