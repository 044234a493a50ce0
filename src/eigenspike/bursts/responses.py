"""Bursts on a common time axis, each electrode's tonic firing set apart from its response.

Only an even sample of the bursts is held in bins at once, so memory does not grow with their
number. The verdict rests on that sample, and the other bursts are then read a few at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenspike.bursts.detection.episodes import densest_stretch
from eigenspike.bursts.detection.sub_bursts import SubBurstSpans
from eigenspike.bursts.wells import WellSpikes
from eigenspike.compute import kernel
from eigenspike.data import Activity
from eigenspike.data.sampling import spread_over
from eigenspike.data.spans import indices_in
from eigenspike.network.trains import TIE_S

BINS = 120
LONGEST_EVENT_S = 10.0
SHORTEST_OPENING_S = 0.3
SAMPLE_BURSTS = (128, 2000)  # the fewest and the most; between them, what SAMPLE_CELLS allows
SAMPLE_CELLS = 2**19  # bursts × electrodes


@dataclass(frozen=True, eq=False)
class Binned:
    """Some of the bursts."""

    values: np.ndarray  # (burst, time, electrode)
    observed: np.ndarray  # (burst, time)
    own: np.ndarray  # (burst, time): observed, and not part of a neighbouring burst
    tonic: np.ndarray | None = None  # (burst, electrode) what a bin would hold without the burst;
    # None where nothing is known outside the window


@dataclass(frozen=True, eq=False)
class Responses:
    """What the verdict is read from, whether the input was spikes or rates."""

    times_ms: np.ndarray  # (time,) bin centres
    count: int
    electrode_count: int
    positions_um: np.ndarray | None
    read: Callable[[np.ndarray], Binned]  # by the bursts' indices; the caller may write to it
    spike_counts: bool = True  # otherwise the values of an array, in its own unit
    clocked: bool = True  # otherwise `times_ms` counts bins

    @cached_property
    def sample(self) -> np.ndarray:
        most = int(np.clip(SAMPLE_CELLS // max(self.electrode_count, 1), *SAMPLE_BURSTS))
        return spread_over(np.arange(self.count), most)


def array_responses(activity: Activity) -> Responses:
    values, clocked = activity.values, activity.times_ms is not None
    times_ms = np.arange(values.shape[1]) if activity.times_ms is None else activity.times_ms

    def read(bursts: np.ndarray) -> Binned:
        everywhere = np.ones((len(bursts), len(times_ms)), bool)
        return Binned(values[bursts].astype(np.float64, copy=False), everywhere, everywhere)

    count, _, electrodes = values.shape
    positions_um = activity.positions_um
    return Responses(times_ms.astype(float), count, electrodes, positions_um, read, False, clocked)


def sub_burst_responses(
    well: WellSpikes,
    parts: SubBurstSpans,
    picked: np.ndarray,
    window_s: tuple[float, float] | None = None,
) -> Responses:
    """The sub-bursts that a mask picks: those that open a burst, or else the others."""
    starts_s, ends_s = parts.limits_s.T
    anchors_s, given = parts.anchors_s[picked], window_s is not None
    window_s = window_s or _window_s(parts.limits_s[picked], anchors_s, parts.recruited_s[picked])
    # A window that the user gives may take in the reverberations, but never another burst.
    apart = parts.opens[1:] if given else slice(None)
    borders_s = np.r_[-np.inf, (0.3 * ends_s[:-1] + 0.7 * starts_s[1:])[apart], np.inf]
    own_s = np.column_stack([borders_s[:-1], borders_s[1:]])[slice(None) if given else picked]
    if not picked[0]:
        return spike_responses(well, anchors_s, window_s, own_s)
    faded_s = ends_s[np.roll(parts.opens, -1)] + 0.3 * (window_s[1] - window_s[0])
    from_s = np.r_[well.observed_s[0, 0], np.maximum(anchors_s + window_s[1], faded_s)]
    to_s = np.r_[np.minimum(anchors_s + window_s[0], starts_s[picked]), well.observed_s[-1, 1]]
    quiet_s = np.column_stack([from_s, np.maximum(to_s, from_s)])
    return spike_responses(well, anchors_s, window_s, own_s, quiet_s)


def spike_responses(
    well: WellSpikes,
    anchors_s: np.ndarray,
    window_s: tuple[float, float],
    own_s: np.ndarray | None = None,
    quiet_s: np.ndarray | None = None,
) -> Responses:
    """Spike counts about each anchor.

    `own_s` is the (burst, 2) time that belongs to each burst. `quiet_s` is (burst + 1, 2): the time
    between them, which gives tonic rates that follow any drift.
    """
    edges_s = np.linspace(*window_s, BINS + 1)
    bin_s = edges_s[1] - edges_s[0]
    count = well.electrode_count
    if quiet_s is not None and np.mean(np.diff(well.on_clock(quiet_s))) < 0.3 * BINS * bin_s:
        quiet_s = None  # bursts follow one another with hardly a pause

    def read(bursts: np.ndarray) -> Binned:
        moments_s = anchors_s[bursts, None] + edges_s
        opens_s = moments_s[:, 0] - TIE_S
        spans = well.spans_of(opens_s, moments_s[:, -1] - TIE_S)
        counts = _binned(well.times_s, well.electrodes, count, spans, opens_s, bin_s)
        own = observed = np.diff(well.on_clock(moments_s)) > 0.99 * bin_s
        if own_s is not None:
            from_s, to_s = own_s[bursts].T[..., None]
            own = observed & (from_s < moments_s[:, 1:]) & (moments_s[:, :-1] < to_s)
        if quiet_s is None:
            return Binned(counts, observed, own)
        rates_hz = _flanking_rates_hz(well, quiet_s[bursts], quiet_s[bursts + 1], BINS * bin_s)
        return Binned(counts, observed, own, (rates_hz * bin_s).astype(np.float32))

    times_ms = 1e3 * (edges_s[:-1] + bin_s / 2)
    return Responses(times_ms, len(anchors_s), count, well.positions_um, read)


def _window_s(
    limits_s: np.ndarray, anchors_s: np.ndarray, recruited_s: np.ndarray
) -> tuple[float, float]:
    """A window that holds most of these sub-bursts whole, with room for their faint edges.

    Firing that goes on long after the electrodes have been recruited says nothing of the spread.
    """
    starts_s, ends_s = limits_s.T
    longest_s = max(SHORTEST_OPENING_S, 3 * float(np.median(recruited_s - starts_s)))
    before_s = min(float(np.quantile(anchors_s - starts_s, 0.8)), longest_s)
    after_s = min(float(np.quantile(ends_s - anchors_s, 0.8)), longest_s)
    length_s = max(before_s + after_s, 2e-3)
    return -before_s - 0.3 * length_s, after_s + 0.4 * length_s


def event_window_s(well: WellSpikes, events_s: np.ndarray) -> tuple[float, float]:
    """A window around the pooled response, or up to the next event where none stands out."""
    reach_s = float(np.median(np.diff(events_s))) if len(events_s) > 1 else LONGEST_EVENT_S
    first_s, last_s = np.array([-0.2, 0.8]) * min(reach_s, LONGEST_EVENT_S)
    events_s = spread_over(events_s, SAMPLE_BURSTS[1])
    firsts, stops = well.spans_of(events_s + first_s, events_s + last_s).T
    sizes = stops - firsts
    lags_s = np.sort(well.times_s[indices_in(firsts, sizes)] - np.repeat(events_s, sizes))
    if not len(lags_s):
        return first_s, last_s
    mean_hz = len(lags_s) / (last_s - first_s)
    first, stop = densest_stretch(lags_s, mean_hz)
    start_s, end_s = lags_s[first], lags_s[stop - 1]
    if stop - first - mean_hz * (end_s - start_s) < 2 * np.sqrt(len(lags_s)):  # Kuiper's bound
        return first_s, last_s
    length_s = max(end_s - start_s, 2e-3)
    return max(min(start_s, 0) - 0.4 * length_s, first_s), min(end_s + 0.8 * length_s, last_s)


def _flanking_rates_hz(
    well: WellSpikes, before_s: np.ndarray, after_s: np.ndarray, window_s: float
) -> np.ndarray:
    """(burst, electrode) from the nearer half of the quiet on either side of each burst."""
    reach_s = 20 * window_s
    flanks_s = (
        (np.maximum(before_s.mean(axis=1), before_s[:, 1] - reach_s), before_s[:, 1]),
        (after_s[:, 0], np.minimum(after_s.mean(axis=1), after_s[:, 0] + reach_s)),
    )
    spikes = np.sum([well.count_between(*flank) for flank in flanks_s], axis=0)
    seconds = np.sum([np.diff(well.on_clock(np.array(f)), axis=0).T for f in flanks_s], axis=0)
    prior_s = 0.2 * window_s
    return (spikes + prior_s * spikes.sum(axis=0) / (seconds.sum() or 1)) / (seconds + prior_s)


@kernel
def _binned(
    times_s: np.ndarray,
    electrodes: np.ndarray,
    count: int,
    spans: np.ndarray,
    opens_s: np.ndarray,
    bin_s: float,
) -> np.ndarray:
    counts = np.zeros((len(spans), BINS, count), np.float32)
    for burst, (first, stop) in enumerate(spans):
        for spike in range(first, stop):
            time = min(int((times_s[spike] - opens_s[burst]) / bin_s), BINS - 1)
            counts[burst, time, electrodes[spike]] += 1
    return counts
