"""Network bursts: episodes in which many electrodes rise out of quiet together.

Two thresholds on population activity find raised stretches, and those close together are one
burst, much as in Wagenaar, DeMarse and Potter (2005). Here the thresholds come from the well's own
floor, and no time scale is chosen among rivals, so a small change in the spikes stays small.
"""

from dataclasses import dataclass

import numpy as np

from eigenspike.bursts.detection import activity
from eigenspike.bursts.detection.activity import FLOOR_BLOCK_S, WINDOW_S, Thresholds
from eigenspike.bursts.result import AxionRule
from eigenspike.bursts.wells import WellSpikes
from eigenspike.compute import kernel
from eigenspike.network.joined import PIECE_SPIKES, JoinedTrains
from eigenspike.network.trains import TIE_S

FEWEST_ELECTRODES = 3
ELECTRODE_SHARE = 0.2  # of the active electrodes must take part,
ENOUGH_ELECTRODES = 25  # or this many on a large array
PAUSE_SHARE = 0.25  # a pause within a burst is shorter than this share of the usual silence,
LONGEST_PAUSE_S = 0.5  # and than this;
PAUSE_GROWTH = 0.1  # it may be longer by this share of the burst so far, up to twice as long


@dataclass(frozen=True, eq=False)
class Episodes:
    spans: np.ndarray  # (burst, 2) the first spike of each, and the one past its last
    pause_s: float = np.nan  # the longest silence that a burst may hold
    thresholds: Thresholds | None = None


def find_bursts(well: WellSpikes) -> Episodes:
    if np.count_nonzero(well.counts) < FEWEST_ELECTRODES:
        return Episodes(np.empty((0, 2), np.int64))
    trains = JoinedTrains.of(well)
    levels = activity.thresholds(trains)
    spans = _raised_stretches(trains, levels)
    spans = spans[well.electrodes_in(spans) >= max(enough_electrodes(well) / 2, FEWEST_ELECTRODES)]
    if not len(spans):
        return Episodes(spans, np.nan, levels)

    starts_s, ends_s = well.limits_s(spans).T
    silences_s = np.diff(well.on_clock(np.c_[np.r_[-np.inf, ends_s], np.r_[starts_s, np.inf]]))
    # The mean length of the silence in which a quiet moment falls: brief pauses hardly count.
    usual_s = float(np.sum(silences_s**2) / (silences_s.sum() or 1))
    pause_s = min(PAUSE_SHARE * usual_s, LONGEST_PAUSE_S)
    opens = _opening(starts_s, ends_s, pause_s)
    spans = np.column_stack([spans[opens, 0], spans[np.roll(opens, -1), 1]])
    spans = _cut_at_gaps(well, spans, pause_s)
    wide = well.electrodes_in(spans) >= enough_electrodes(well)
    return Episodes(spans[wide], pause_s, levels)


def enough_electrodes(well: WellSpikes) -> float:
    return float(np.clip(ELECTRODE_SHARE * well.active_count, FEWEST_ELECTRODES, ENOUGH_ELECTRODES))


def find_axion_bursts(well: WellSpikes, rule: AxionRule) -> Episodes:
    """Axion's rule: a long enough run of pooled spikes with short gaps, on enough electrodes."""
    pause_s = rule.max_interval_ms / 1e3
    spans = _runs(well.times_s, pause_s + TIE_S, rule.min_spikes)
    wide = 100 * well.electrodes_in(spans) >= rule.min_electrodes_percent * well.active_count
    return Episodes(spans[wide], pause_s)


@kernel
def _runs(times_s: np.ndarray, longest_gap_s: float, fewest_spikes: int) -> np.ndarray:
    spans, first = [(0, 0)], 0
    for stop in range(1, len(times_s) + 1):
        if stop == len(times_s) or times_s[stop] - times_s[stop - 1] > longest_gap_s:
            if stop - first >= fewest_spikes:
                spans.append((first, stop))
            first = stop
    return np.array(spans)[1:]


@kernel
def densest_stretch(times_s: np.ndarray, level_hz: float) -> tuple[int, int]:
    """The span of the spikes that most exceed a steady rate (Kadane's maximum subarray)."""
    best, span, first = 0.0, (0, 1), 0
    for spike, time_s in enumerate(times_s):
        excess = spike - first - level_hz * (time_s - times_s[first])
        if excess < 0:
            first = spike
        elif excess > best:
            best, span = excess, (first, spike + 1)
    return span


@kernel
def _opening(starts_s: np.ndarray, ends_s: np.ndarray, pause_s: float) -> np.ndarray:
    """Which raised stretches open a new burst. Reverberations slow down as a burst goes on."""
    opens, opened_s = np.ones(len(starts_s), np.bool_), starts_s[0]
    for stretch in range(1, len(starts_s)):
        longer_s = min(PAUSE_GROWTH * (ends_s[stretch - 1] - opened_s), pause_s)
        opens[stretch] = starts_s[stretch] - ends_s[stretch - 1] > pause_s + longer_s + TIE_S
        opened_s = starts_s[stretch] if opens[stretch] else opened_s
    return opens


def _cut_at_gaps(well: WellSpikes, spans: np.ndarray, pause_s: float) -> np.ndarray:
    """The clock skips a gap in the recording, but a burst does not run on across a long one."""
    resumed_s = well.observed_s[1:, 0][well.observed_s[1:, 0] - well.observed_s[:-1, 1] > pause_s]
    cuts = np.unique(np.searchsorted(well.times_s, resumed_s))
    cuts = cuts[np.searchsorted(spans[:, 0], cuts) > np.searchsorted(spans[:, 1], cuts, "right")]
    return np.sort(np.r_[spans.ravel(), cuts, cuts]).reshape(-1, 2)


def _raised_stretches(trains: JoinedTrains, levels: Thresholds) -> np.ndarray:
    """Spans of spikes over which activity stays above `low`, and somewhere reaches `high`.

    A stretch that the end of a piece cuts is left to the next, which is longer if it must be.
    """
    found, total = [], len(trains.well.times_s)
    start, size, taken = 0, PIECE_SPIKES, 0
    while start < total:
        clock_s, electrodes, first, stop = trains.piece(start, start + size, WINDOW_S)
        clock_s, offset = clock_s - levels.origin_s, start - first
        curves = activity.activity_at_spikes(clock_s, electrodes, trains.electrode_count, WINDOW_S)
        own, is_last = (first, stop), start + size >= total
        spans, left = _stretches_in(
            clock_s, *curves, levels.low, levels.high, own, taken - offset, is_last
        )
        found.append(spans + offset)
        taken = found[-1][:, 1].max(initial=taken)
        start, size = left + offset, PIECE_SPIKES if left > first else 2 * size
    return np.concatenate(found)


@kernel
def _stretches_in(
    clock_s: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    own: tuple[int, int],
    taken: int,
    is_last: bool,
) -> tuple[np.ndarray, int]:
    """One piece's stretches, and its first spike left over. Earlier ones end at `taken`."""
    spans, (first, end) = [(taken, taken)], own
    while first < end:
        block = min(int(clock_s[first] / FLOOR_BLOCK_S), len(low) - 1)
        stop, peak = first + 1, after[first]
        while stop < end and before[stop] >= low[block]:
            block = min(int(clock_s[stop] / FLOOR_BLOCK_S), len(low) - 1)
            stop, peak = stop + 1, max(peak, after[stop])
        if stop == end and not is_last:
            break
        if peak >= high[block]:
            # The spikes that raised the activity came up to a window earlier, among stray ones.
            opens = max(np.searchsorted(clock_s, clock_s[first] - WINDOW_S - TIE_S), spans[-1][1])
            start, closes = densest_stretch(clock_s[opens:stop], low[block] / WINDOW_S)
            spans.append((opens + start, opens + closes))
        first = stop
    return np.array(spans)[1:], first
