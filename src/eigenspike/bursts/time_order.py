"""Spikes put in time order, in no more memory than they take themselves."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from eigenspike.compute import kernel
from eigenspike.data import SpikeTrains

STRETCH_SPIKES = 2**14  # about so many sort within the processor's cache


def sorted_in_place(spikes: SpikeTrains) -> SpikeTrains:
    """For spikes that nobody else holds, so that the analysis needs no copy of them."""
    times_s, sources = in_time_order(spikes.times_s, spikes.sources, copy=False)
    return replace(spikes, times_s=times_s, sources=sources)


def in_time_order(
    times_s: np.ndarray, electrodes: np.ndarray, copy: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """As float64 and int32. Spikes that are in order already are never copied for it.

    Simultaneous spikes go by electrode, so that the order of the input cannot matter.
    """
    given = times_s, electrodes
    times_s = np.require(np.asarray(times_s), float, ["C", "W"])
    electrodes = np.require(np.asarray(electrodes), np.int32, ["C", "W"])
    if _are_in_order(times_s, electrodes):
        return times_s, electrodes
    if copy:
        times_s, electrodes = (
            array.copy() if np.may_share_memory(array, original) else array
            for array, original in zip((times_s, electrodes), given, strict=True)
        )
    for first, stop in pairwise(_deal(times_s, electrodes, len(times_s) // STRETCH_SPIKES + 1)):
        order = np.argsort(times_s[first:stop]) + first
        times_s[first:stop], electrodes[first:stop] = times_s[order], electrodes[order]
    _order_ties(times_s, electrodes)
    return times_s, electrodes


@kernel
def _are_in_order(times_s: np.ndarray, electrodes: np.ndarray) -> bool:
    for spike in range(1, len(times_s)):
        if (times_s[spike], electrodes[spike]) < (times_s[spike - 1], electrodes[spike - 1]):
            return False
    return True


@kernel
def _deal(times_s: np.ndarray, electrodes: np.ndarray, stretches: int) -> np.ndarray:
    """Swap each spike into its own of equal stretches of time, and return their bounds.

    This is the American flag sort (McIlroy, Bostic and McIlroy 1993). It sweeps all stretches
    until none is left, so that no swap waits for the one before.
    """
    first_s = times_s.min()
    # A power of two, so that no rounding can put a spike in another stretch the second time.
    per_s = 2.0 ** np.floor(np.log2(stretches / (times_s.max() - first_s + 1.0)))
    bounds = np.zeros(stretches + 2, np.int64)
    for time_s in times_s:
        bounds[int((time_s - first_s) * per_s) + 1] += 1
    bounds = np.cumsum(bounds)
    places = bounds[:-1].copy()  # in each stretch, the first spike that is not yet dealt
    while (places < bounds[1:]).any():
        for stretch in range(len(places)):
            for spike in range(places[stretch], bounds[stretch + 1]):
                own = int((times_s[spike] - first_s) * per_s)
                place = places[own]
                times_s[spike], times_s[place] = times_s[place], times_s[spike]
                electrodes[spike], electrodes[place] = electrodes[place], electrodes[spike]
                places[own] += 1
    return bounds


@kernel
def _order_ties(times_s: np.ndarray, electrodes: np.ndarray) -> None:
    first = 0
    for spike in range(1, len(times_s) + 1):
        if spike == len(times_s) or times_s[spike] != times_s[first]:
            if spike - first > 1:
                electrodes[first:spike].sort()
            first = spike
