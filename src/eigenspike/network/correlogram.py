"""The cross-correlogram pooled over all pairs of electrodes, plain and normalised.

The normalised one divides the pooled cross-spectrum by the pooled auto-spectrum, after the pooled
coherency of Halliday et al. (2006). That takes out what each electrode's own bursting adds.
"""

import numpy as np

from eigenspike.compute import kernel
from eigenspike.network.joined import JoinedTrains
from eigenspike.network.trains import TIE_S

LAGS_MS = 500  # in bins of 1 ms
AREA_MS = 20
SMOOTHING_MS = 5  # before a width is taken
_RING = 1 << LAGS_MS.bit_length()


def pooled_correlograms(trains: JoinedTrains) -> tuple[np.ndarray, np.ndarray]:
    """By lag from 0 ms: one other electrode's spikes around a spike, and the same normalised."""
    count, spikes = trains.electrode_count, trains.counts.sum()
    origin_s = next(trains.pieces()).clock_s[0] - TIE_S
    own = sum(_pairs_by_lag(train_s, origin_s) for train_s in trains.each())
    pooled = sum(
        _pairs_by_lag(clock_s[:stop], origin_s) - _pairs_by_lag(clock_s[:first], origin_s)
        for clock_s, _, first, stop in trains.pieces((LAGS_MS + 1) / 1e3)
    )
    cross = (pooled - own) / (count - 1)
    own_chance, cross_chance = _chance_pairs(trains)
    taper = np.cos(np.pi / 2 * np.arange(LAGS_MS + 1) / LAGS_MS) ** 2
    cross_power = np.fft.hfft((cross - cross_chance) * taper)
    own_power = np.fft.hfft((own - own_chance) * taper)
    # No coherency exceeds 1, but the taper can leave a regular train's power near zero.
    coherency = cross_power / np.maximum(np.maximum(own_power, np.abs(cross_power)), 1e-9)
    return cross / spikes, np.fft.ihfft(coherency).real


def correlogram_metrics(
    trains: JoinedTrains, plain: np.ndarray, normalised: np.ndarray
) -> dict[str, float]:
    spikes = trains.counts.sum()
    chance = _chance_pairs(trains)[1] / spikes
    # A peak within five Poisson deviations of chance has no width to speak of.
    noise = np.sqrt(2 * chance / (spikes * (trains.electrode_count - 1) * SMOOTHING_MS))
    peaked = _smoothed(plain).max() > chance + 5 * noise
    return {
        "correlogram_area": _area(plain),
        "correlogram_width_ms": _width_ms(plain - chance) if peaked else np.nan,
        "normalised_correlogram_area": _area(normalised),
        "normalised_correlogram_width_ms": _width_ms(normalised) if peaked else np.nan,
    }


def _chance_pairs(trains: JoinedTrains) -> tuple[float, float]:
    """What steady firing would put in a bin: of the same electrode, and of one other."""
    counts, bins = trains.counts.astype(float), 1e3 * trains.seconds
    own = counts @ counts
    return own / bins, (counts.sum() ** 2 - own) / (len(counts) - 1) / bins


def _area(by_lag: np.ndarray) -> float:
    return float(2 * np.trapezoid(by_lag[: AREA_MS + 1]))


def _smoothed(by_lag: np.ndarray) -> np.ndarray:
    mirrored = np.pad(by_lag, SMOOTHING_MS // 2, mode="reflect")
    return np.convolve(mirrored, np.full(SMOOTHING_MS, 1 / SMOOTHING_MS), "valid")


def _width_ms(by_lag: np.ndarray) -> float:
    """The full width at half height; NaN where the curve does not fall that far."""
    curve = _smoothed(by_lag)
    peak = int(curve.argmax())
    half = curve[peak] / 2
    below = peak + np.flatnonzero(curve[peak:] < half)
    if half <= 0 or not len(below):
        return np.nan
    lag = below[0]
    return float(2 * (lag - (half - curve[lag]) / (curve[lag - 1] - curve[lag])))


@kernel
def _pairs_by_lag(times_s: np.ndarray, origin_s: float) -> np.ndarray:
    """The autocorrelogram of a train in bins of 1 ms from `origin_s`, self-pairs included."""
    pairs = np.zeros(LAGS_MS + 1, np.int64)
    # A ring of the latest bins that hold any spike. Unsigned indices spare a test for negatives.
    bins, counts = np.zeros((2, _RING), np.int64)
    oldest = newest = spike = 0
    while spike < len(times_s):
        now, first = int((times_s[spike] - origin_s) * 1e3), spike
        while spike < len(times_s) and int((times_s[spike] - origin_s) * 1e3) == now:
            spike += 1
        bins[newest % _RING], counts[newest % _RING] = now, spike - first
        newest += 1
        while now - bins[oldest % _RING] > LAGS_MS:
            oldest += 1
        for earlier in range(oldest, newest):
            slot = np.uint64(earlier % _RING)
            pairs[np.uint64(now - bins[slot])] += (spike - first) * counts[slot]
    return pairs
