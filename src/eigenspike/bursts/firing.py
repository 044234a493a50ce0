"""A well's spikes and population activity, cut down to what a figure can show."""

import numpy as np

from eigenspike.bursts.detection.activity import FLOOR_BLOCK_S, WINDOW_S, activity_at_spikes
from eigenspike.bursts.detection.episodes import Episodes
from eigenspike.bursts.result import Firing
from eigenspike.bursts.wells import WellSpikes
from eigenspike.network.joined import PIECE_SPIKES

RASTER_SPIKES = 200_000
RATE_POINTS = 3_000
RASTER_TICK_S = 2.0**-11  # finer than any figure, and coarse enough for the times to compress well


def describe_firing(well: WellSpikes, episodes: Episodes | None) -> Firing:
    step_s = 2 ** np.ceil(np.log2(max(well.seconds / RATE_POINTS, WINDOW_S / 4)))
    points = int(well.seconds // step_s) + 1
    edges_s = np.minimum(np.arange(points + 1) * step_s, well.seconds)
    middles_s = (edges_s[:-1] + edges_s[1:]) / 2
    threshold = np.full(points, np.nan)
    if episodes and (levels := episodes.thresholds):
        blocks = (middles_s - levels.origin_s) // FLOOR_BLOCK_S
        threshold = np.take(levels.high, blocks.astype(int), mode="clip")
    times_s = well.off_clock(middles_s)
    gaps_s = (well.observed_s[:-1, 1] + well.observed_s[1:, 0]) / 2
    places = np.searchsorted(times_s, gaps_s)
    curves = np.array([_peak_activity(well, well.off_clock(edges_s)), threshold], np.float16)
    rate, threshold = np.insert(curves, places, np.nan, axis=1)
    step = len(well.times_s) // (RASTER_SPIKES + 1) + 1
    return Firing(
        observed_s=well.observed_s,
        counts=well.counts,
        raster_times_s=_in_ticks(well.times_s[::step]),
        raster_electrodes=well.electrodes[::step].astype(np.min_scalar_type(well.electrode_count)),
        raster_step=step,
        rate_times_s=_in_ticks(np.insert(times_s, places, gaps_s)),
        rate=rate,
        threshold=threshold,
        scale_ms=1e3 * WINDOW_S,
        pause_ms=1e3 * episodes.pause_s if episodes else np.nan,
    )


def _peak_activity(well: WellSpikes, edges_s: np.ndarray) -> np.ndarray:
    """(stretch,) the highest activity at a spike between each two edges."""
    peaks = np.zeros(len(edges_s) - 1, np.float32)
    for first in range(0, len(well.times_s), PIECE_SPIKES):
        opens = np.searchsorted(well.times_s, well.times_s[first] - WINDOW_S)
        times_s = well.times_s[opens : first + PIECE_SPIKES]
        electrodes = well.electrodes[opens : first + PIECE_SPIKES]
        _, activity = activity_at_spikes(times_s, electrodes, well.electrode_count, WINDOW_S)
        bounds = np.searchsorted(times_s, edges_s[:-1])
        some = np.diff(bounds, append=len(times_s)) > 0
        if some.any():
            peaks[some] = np.maximum(peaks[some], np.maximum.reduceat(activity, bounds[some]))
    return np.minimum(peaks, np.finfo(np.float16).max)


def _in_ticks(times_s: np.ndarray) -> np.ndarray:
    return np.rint(times_s / RASTER_TICK_S) * RASTER_TICK_S
