"""The timing that a set of bursts has in common."""

import numpy as np

from eigenspike.bursts.rounding import rounded
from eigenspike.bursts.spread.result import Path
from eigenspike.bursts.spread.sample import Sample, responds
from eigenspike.bursts.spread.timing import Band, band_times
from eigenspike.bursts.spread.waves import fit_wave
from eigenspike.network.smoothing import smoothing

LEADING_SHARE = 0.2  # leaders come within this share of the range of latencies


def common_path(sample: Sample, band: Band, members: np.ndarray) -> Path:
    """`members` marks them among all bursts; the timing comes from those in the sample."""
    picked = members[sample.responses.sample]
    sums = sample.all_sums if picked.all() else sample.block_sums(picked)
    bins = band_times(sums, {band})[band]
    known = responds(sample.sizes[picked]) & np.isfinite(bins).all(axis=0)
    bins = np.where(known, bins, np.nan)
    shifts = np.median(bins[:, known], axis=1, keepdims=True) if known.any() else 0
    errors = (bins - shifts).std(axis=0) / np.sqrt(max(len(bins) - 1, 1))
    latencies_ms = sample.in_ms(bins.mean(axis=0)).astype(np.float64)
    errors_ms = np.full_like(latencies_ms, np.nan)
    errors_ms[sample.responding] = errors * np.diff(sample.times_ms).mean()
    order = np.argsort(latencies_ms, stable=True)[: known.sum()]
    latencies_ms -= latencies_ms[order].min(initial=np.inf)

    ordered_ms = latencies_ms[order]
    early = ordered_ms <= LEADING_SHARE * ordered_ms.max(initial=0)
    sure = ordered_ms + 2 * errors_ms[order] < ordered_ms.sum() / max(len(order), 1)
    positions_um, clocked = sample.responses.positions_um, sample.responses.clocked
    wave = None if positions_um is None else fit_wave(positions_um, latencies_ms, clocked)
    average = np.zeros(sample.net.shape[1:], np.float32)
    average[:, sample.responding] = smoothing(len(average), 2) @ sums.sum(axis=0)
    average = rounded(average / (np.abs(average).max() or 1), 7).astype(np.float16)
    return Path(
        int(members.sum()), latencies_ms, errors_ms, order, order[early & sure], average, wave
    )
