"""Whether electrodes are truly delayed, or their responses only differ in shape.

A broader response starts earlier or ends later, and a busy electrode's refractory period flattens
its peak. Either gives an order that repeats perfectly with nothing travelling. So latencies are
regressed on width and on rate, with slopes no steeper than those causes allow, and the delay is
what remains.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from eigenspike.bursts.spread.agreement import Agreement, block_means
from eigenspike.bursts.spread.order import OrderModel, without_self
from eigenspike.bursts.spread.sample import Sample
from eigenspike.bursts.spread.timing import BurstPhase, band_times
from eigenspike.bursts.spread.variance import MOST_ELECTRODES
from eigenspike.data.sampling import spread_over

FALL = 0.25  # a response has peaked when it has fallen by this share
FALLING_BLOCKS = 0.8  # in this share of the blocks: a sign test at about 5%
STRETCHES = 24  # of the window, over which a fall is sought


@dataclass(frozen=True, eq=False)
class Delays:
    """Variances across electrodes, in squares of the typical response's width."""

    beyond_shape: Agreement  # of the latencies, after the least favourable correction
    widths: Agreement


def mean_delays(model: OrderModel) -> Delays:
    """For the order that all bursts share."""
    traits, width = _traits(model.sample.all_sums, model.phase)
    return _corrected(traits, width, model)


def changing_delays(model: OrderModel) -> Delays:
    """For the difference between the bursts at the two ends of the main axis of variation."""
    high = without_self(model.scores - model.mean, model.axes[:1])[0] > 0
    high_sums = model.sample.block_sums(high)
    upper, _ = _traits(high_sums, model.phase)
    lower, _ = _traits(model.sample.all_sums - high_sums, model.phase)
    return _corrected((upper - lower) / 2, _traits(model.sample.all_sums, model.phase)[1], model)


def open_end(sample: Sample) -> float:
    """How far responses may be stretched about a moment as late as the end of the window, 0 to 1.

    On its rise alone, a broader response cannot be told from an earlier one. It can if some
    responses have clearly peaked, and fallen again, by the time that the population peaks.
    """
    if sample.closing < 0.1:
        return sample.closing
    bins = len(sample.times_ms)
    levels = block_means(sample.all_sums, np.arange(bins) * min(bins, STRETCHES) // bins)
    levels = levels[:, : np.argmax(levels.sum(axis=(0, 2))) + 1]
    # The other blocks say where each peak is and which responses fall, lest noise be chosen.
    others = levels.sum(axis=0) - levels
    peaks = others.argmax(axis=1, keepdims=True)
    own, expected = (
        (1 - FALL) * np.take_along_axis(each, peaks, 1)[:, 0] - each[:, -1]
        for each in (levels, others)
    )
    falls = np.sum(own * np.maximum(expected, 0), axis=1)
    return 0.0 if np.mean(falls > 0) >= FALLING_BLOCKS else sample.closing


def _traits(sums: np.ndarray, phase: BurstPhase) -> tuple[np.ndarray, float]:
    """(trait, block, electrode) pseudo-values of latency, width and log size; the typical width."""
    sums = sums[..., spread_over(np.arange(sums.shape[2]), MOST_ELECTRODES)]
    times = band_times(sums, {phase.latency, *phase.width})
    widths = times[phase.width[1]] - times[phase.width[0]]
    sizes = sums.sum(axis=1)
    mean_sizes = np.where(sizes.mean(axis=0) > 0, sizes.mean(axis=0), np.nan)
    traits = np.array([times[phase.latency], widths, np.log(mean_sizes) + sizes / mean_sizes])
    known = np.isfinite(traits).all(axis=(0, 1))
    if not known.any():
        return np.zeros_like(traits), 1.0
    traits[..., ~known] = traits[..., known].mean(axis=2, keepdims=True)
    return traits, max(float(np.median(widths[:, known].mean(axis=0))), 0.5)


def _corrected(traits: np.ndarray, width: float, model: OrderModel) -> Delays:
    traits = traits / np.array([width, width, 1])[:, None, None]
    variances = (traits[0] - np.median(traits[0], axis=1, keepdims=True)).var(axis=0) + 1e-12
    weights = 1 / np.maximum(variances, np.median(variances) / 2)  # no one electrode may dominate
    weights /= weights.sum()
    traits = (traits - (traits @ weights)[..., None]) * np.sqrt(weights)

    about_peak, about_onset = model.phase.pivots
    pivots = np.linspace(about_peak * (1 + 2 * open_end(model.sample)), about_onset, 32)
    corrections = -np.array(list(product([-1], pivots, np.linspace(*model.phase.rate_slopes, 7))))
    gram = np.array([[Agreement.of(first, second).value for second in traits] for first in traits])
    worst = corrections[np.argmin(np.sum(corrections @ gram * corrections, axis=1))]
    return Delays(
        Agreement.of(np.tensordot(worst, traits, 1)),
        Agreement.of(traits[1]),
    )
