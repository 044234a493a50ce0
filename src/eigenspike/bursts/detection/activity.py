"""Population activity, and how high it gets without any burst.

Activity is the sum over electrodes of the root of each one's count in a sliding window. The root
keeps one busy electrode from standing in for many. The window moves from spike to spike and not
along a grid, so the origin of the clock cannot matter.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenspike.compute import kernel
from eigenspike.network.joined import JoinedTrains
from eigenspike.network.trains import TIE_S

WINDOW_S = 0.1
FLOOR_BLOCK_S = 5.0
FLOOR_BLOCKS = 9  # activity that stays up for this many blocks is a new floor, and no burst
CHANCE = 1e-6  # bounds how often independent electrodes pass the threshold in one window
LEAST_RISE = 2.5  # in a silent well, a burst takes six electrodes, or three with four spikes each
MOST_COUNTED = 200  # spikes of one electrode in a window, which is 2 kHz; any more add nothing
_ROOT_STEPS = np.r_[np.diff(np.sqrt(np.arange(MOST_COUNTED + 1))), 0]


@dataclass(frozen=True, eq=False)
class Thresholds:
    """(block,) levels of activity, for blocks of FLOOR_BLOCK_S on the clock."""

    low: np.ndarray  # a burst lasts while activity is above this
    high: np.ndarray  # and must reach this
    origin_s: float  # of the first block, such that one begins at the first spike


@kernel
def activity_at_spikes(
    clock_s: np.ndarray, electrodes: np.ndarray, count: int, window_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """The activity in the window that ends at each spike: just before it, and with it."""
    before, after = np.empty(len(clock_s), np.float32), np.empty(len(clock_s), np.float32)
    counts, activity, oldest = np.zeros(count, np.int64), 0.0, 0
    for spike, electrode in enumerate(electrodes):
        while clock_s[spike] - clock_s[oldest] > window_s + TIE_S:
            counts[electrodes[oldest]] -= 1
            activity -= _root_step(counts[electrodes[oldest]])
            oldest += 1
        before[spike] = activity = activity if oldest < spike else 0.0
        activity += _root_step(counts[electrode])
        counts[electrode] += 1
        after[spike] = activity
    return before, after


@kernel
def _root_step(count: int) -> float:
    """What one more spike adds to the root of a count."""
    return float(_ROOT_STEPS[min(count, MOST_COUNTED)])


def thresholds(trains: JoinedTrains) -> Thresholds:
    """From the floor between bursts, and from what independent electrodes would reach on it."""
    origin_s = float(next(trains.pieces()).clock_s[0] % FLOOR_BLOCK_S)
    end_s = trains.well.on_clock(trains.well.times_s[-1:]).max(initial=trains.seconds)
    activity = np.zeros(_window_of(end_s - origin_s) + 1, np.float32)
    for windows, _, counts in _window_counts(trains, origin_s):
        _add_roots(activity, windows, counts)
    per_block = round(FLOOR_BLOCK_S / WINDOW_S)
    floor = _floor(activity, per_block)
    excess = activity - np.repeat(floor, per_block)[: len(activity)]
    calm = float(np.quantile(excess, 0.25)) + 0.5
    tallies = np.zeros((trains.electrode_count, MOST_COUNTED + 1))
    tallies[:, 0] = np.sum(excess <= calm)
    for cells in _window_counts(trains, origin_s):
        _tally_while_others_are_calm(tallies, *cells, excess, calm)
    rise = _chance_rise(tallies / np.maximum(tallies.sum(axis=1, keepdims=True), 1))
    low = np.maximum((np.sqrt(floor + 0.75) + 1) ** 2, 1.25 * floor)
    high = np.maximum.reduce([floor + rise, low + LEAST_RISE, 1.5 * floor])
    return Thresholds(low, high, origin_s)


def _floor(activity: np.ndarray, per_block: int) -> np.ndarray:
    """(block,) the usual activity between bursts.

    A morphological opening (Serra 1982) of each block's calm level: it follows ramps and steps
    exactly, and passes beneath anything shorter than FLOOR_BLOCKS.
    """
    padded = np.pad(activity, (0, -len(activity) % per_block), mode="symmetric")
    blocks = padded.reshape(-1, per_block)
    calm = blocks <= (np.sqrt(np.quantile(blocks, 0.25, axis=1, keepdims=True) + 0.5) + 1.25) ** 2
    levels = np.sum(blocks * calm, axis=1) / calm.sum(axis=1)
    reach = min(FLOOR_BLOCKS, len(levels))
    lowest = np.pad(sliding_window_view(levels, reach).min(axis=1), reach)
    # Two more, so that the block in which a step falls takes the higher side.
    return sliding_window_view(lowest, reach + 2).max(axis=1)


def _chance_rise(shares: np.ndarray) -> float:
    """How far above its mean a sum of independent electrodes gets with probability CHANCE.

    From (electrode, count) shares of windows the sum's generating function is known exactly, so
    Chernoff's bound stands in for any number of shifted surrogates.
    """
    shares = shares[shares.any(axis=1)]
    roots = np.sqrt(np.arange(shares.shape[1]))
    tilts = np.geomspace(0.01, 30, 120)
    cumulants = np.log(shares @ np.exp(np.outer(roots, tilts))).sum(axis=0)
    return float(np.min((cumulants - np.log(CHANCE)) / tilts) - np.sum(shares @ roots))


def _window_counts(
    trains: JoinedTrains, origin_s: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Windows laid end to end, the electrodes that fire in each, and their counts; by pieces."""
    for clock_s, electrodes, first, stop in trains.pieces(WINDOW_S):
        yield _cells(clock_s - origin_s, electrodes, first, stop, trains.electrode_count)


@kernel
def _window_of(clock_s: float) -> int:
    return int((clock_s + TIE_S) / WINDOW_S)


@kernel
def _cells(
    clock_s: np.ndarray, electrodes: np.ndarray, first: int, stop: int, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window, electrode and count of each such cell whose first spike is in `first:stop`."""
    windows, firing, counts = np.zeros((3, stop - first + 1), np.int32)
    latest, cell_of, found = np.full(count, -1), np.zeros(count, np.int64), 0
    for spike, electrode in enumerate(electrodes):
        window = _window_of(clock_s[spike])
        if latest[electrode] != window:
            own = first <= spike < stop
            found += own
            cell = found * own  # cell 0 takes what other pieces own
            latest[electrode], cell_of[electrode] = window, cell
            windows[cell], firing[cell] = window, electrode
        counts[cell_of[electrode]] += 1
    return windows[1 : found + 1], firing[1 : found + 1], counts[1 : found + 1]


@kernel
def _add_roots(activity: np.ndarray, windows: np.ndarray, counts: np.ndarray) -> None:
    for cell, window in enumerate(windows):
        activity[window] += np.sqrt(min(counts[cell], MOST_COUNTED))


@kernel
def _tally_while_others_are_calm(
    tallies: np.ndarray,
    windows: np.ndarray,
    electrodes: np.ndarray,
    counts: np.ndarray,
    excess: np.ndarray,
    calm: float,
) -> None:
    """Keep (electrode, count) tallies of the windows in which the other electrodes are calm.

    Among independent electrodes this is each one's whole distribution, its own bursts included.
    In a network it is the firing between bursts, however much of the time those fill.
    """
    for cell, window in enumerate(windows):
        if excess[window] - np.sqrt(counts[cell]) <= calm:
            tallies[electrodes[cell], min(counts[cell], MOST_COUNTED)] += 1
            tallies[electrodes[cell], 0] -= excess[window] <= calm
