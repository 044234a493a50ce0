"""The sub-bursts of each burst: its opening, and the reverberations that follow."""

from dataclasses import dataclass

import numpy as np

from eigenspike.bursts.detection.activity import WINDOW_S, activity_at_spikes
from eigenspike.bursts.detection.episodes import densest_stretch, enough_electrodes
from eigenspike.bursts.wells import WellSpikes
from eigenspike.compute import kernel
from eigenspike.network.trains import TIE_S

SUB_WINDOW_S = 0.04  # cultures reverberate at up to about 12 Hz
TROUGH = 1 / 3  # between two sub-bursts, activity falls below this share of both peaks,
LEAST_DIP = 2.5  # and its root falls by five times its noise, which is about a half
REPEATED = 0.5  # of a reverberation's spikes are matched by earlier ones on the same electrodes
RECRUITED = 0.75


@dataclass(frozen=True, eq=False)
class SubBurstSpans:
    """Every burst has at least one."""

    limits_s: np.ndarray  # (sub-burst, 2) its first and last spike
    bursts: np.ndarray  # the burst that each belongs to
    anchors_s: np.ndarray  # half height of its rise
    recruited_s: np.ndarray  # when RECRUITED of its electrodes had fired

    @property
    def opens(self) -> np.ndarray:
        """Whether each is the first of its burst."""
        return np.diff(self.bursts, prepend=-1) > 0


def find_sub_bursts(well: WellSpikes, bursts: np.ndarray) -> SubBurstSpans:
    """Divide (burst, 2) spans of spikes."""
    count = well.electrode_count
    spans = _divided(well.times_s, well.electrodes, count, bursts, enough_electrodes(well))
    owners = np.searchsorted(bursts[:, 0], spans[:, 0], side="right") - 1
    landmarks_s = _landmarks(well.times_s, well.electrodes, count, spans)
    return SubBurstSpans(well.limits_s(spans), owners, *landmarks_s)


@kernel
def _divided(
    times_s: np.ndarray, electrodes: np.ndarray, count: int, bursts: np.ndarray, least_peak: float
) -> np.ndarray:
    spans = [(0, 0)]
    for first, stop in bursts:
        own_s, own = times_s[first:stop], electrodes[first:stop]
        before, after = activity_at_spikes(own_s, own, count, SUB_WINDOW_S)
        cuts = _reverberation_cuts(own, count, _troughs(own_s, before, after, least_peak))
        for part in range(len(cuts) - 1):
            opens, closes = cuts[part], cuts[part + 1]
            level_hz = 0.1 * after[opens:closes].max() / SUB_WINDOW_S
            start, end = densest_stretch(own_s[opens:closes], level_hz)
            start = start if part else 0
            end = end if closes < len(own) else closes - opens
            spans.append((first + opens + start, first + opens + end))
    return np.array(spans)[1:]


@kernel
def _troughs(
    times_s: np.ndarray, before: np.ndarray, after: np.ndarray, least_peak: float
) -> list[int]:
    """The first spike after each deep trough between peaks, with the two ends."""
    cuts, peak, trough, lowest = [0], 0.0, np.inf, 0
    for spike in range(1, len(times_s)):
        if before[spike] < trough:
            trough, lowest = before[spike], spike
        smaller = min(peak, after[spike])
        deep = trough < TROUGH * smaller and np.sqrt(smaller) - np.sqrt(trough) > LEAST_DIP
        if deep and smaller >= least_peak:
            # The window lags, so the cut is at the longest interval within it.
            start = np.searchsorted(times_s, times_s[lowest] - SUB_WINDOW_S - TIE_S)
            start = max(start - 1, cuts[-1])
            intervals = np.rint(np.diff(times_s[start : lowest + 1]) / 1e-6)
            cuts.append(start + 1 + int(np.argmax(intervals)))
            peak = 0.0
        if after[spike] > peak:
            peak, trough = after[spike], np.inf
    cuts.append(len(times_s))
    return cuts


@kernel
def _reverberation_cuts(electrodes: np.ndarray, count: int, cuts: list[int]) -> list[int]:
    """Those cuts after which electrodes fire again.

    A front that reaches new electrodes, or the burst proper after a small prelude, is no
    reverberation.
    """
    kept, earlier = [0], np.zeros(count, np.int64)
    for part in range(len(cuts) - 1):
        counts = np.bincount(electrodes[cuts[part] : cuts[part + 1]], minlength=count)
        if np.minimum(counts, earlier).sum() >= REPEATED * counts.sum():
            kept.append(cuts[part])
        earlier += counts
    kept.append(cuts[-1])
    return kept


@kernel
def _landmarks(
    times_s: np.ndarray, electrodes: np.ndarray, count: int, spans: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each span's anchor, and when most of its electrodes had fired.

    The anchor is the mean time of the spikes in the first window to hold half the peak count.
    """
    anchors_s, recruited_s = np.empty(len(spans)), np.empty(len(spans))
    last_row, joins_s = np.full(count, -1), np.empty(count)
    for row, (first, stop) in enumerate(spans):
        own_s, counts, oldest, joined = times_s[first:stop], np.empty(stop - first, np.int64), 0, 0
        for spike, electrode in enumerate(electrodes[first:stop]):
            while own_s[spike] - own_s[oldest] > WINDOW_S + TIE_S:
                oldest += 1
            counts[spike] = spike - oldest + 1
            if last_row[electrode] != row:
                last_row[electrode], joins_s[joined] = row, own_s[spike]
                joined += 1
        half = np.argmax(2 * counts >= counts.max())
        anchors_s[row] = own_s[0] + np.mean(own_s[half + 1 - counts[half] : half + 1] - own_s[0])
        recruited_s[row] = joins_s[int(RECRUITED * joined)]
    return anchors_s, recruited_s
