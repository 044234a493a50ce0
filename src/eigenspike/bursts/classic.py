"""The classic analysis: principal components of the average burst."""

import numpy as np

from eigenspike.bursts.responses import BINS, Binned, Responses
from eigenspike.bursts.result import Trajectories
from eigenspike.bursts.rounding import rounded
from eigenspike.network.smoothing import smoothing
from eigenspike.pca import principal_axes

HALVINGS = 10  # each is used both ways round
STORED_AXES = 20


def trace(responses: Responses, binned: Binned, components: int) -> Trajectories:
    """Times are the observations and electrodes the variables; singles use the average's mean."""
    values, seen = binned.values, binned.observed
    if not seen.all():  # a bin in a gap takes the mean of the other bursts
        totals = np.einsum("bt,bte->te", seen.astype(values.dtype), values)
        values[~seen] = (totals / np.maximum(seen.sum(axis=0), 1)[:, None])[np.nonzero(~seen)[1]]

    def as_shown(bins: np.ndarray) -> np.ndarray:
        """Spike counts become smooth rates; an array stays as it is."""
        if not responses.spike_counts:
            return bins
        bin_s = (responses.times_ms[1] - responses.times_ms[0]) / 1e3
        return smoothing(BINS, 2) @ bins / float(bin_s)

    average = as_shown(values.mean(axis=0, dtype=np.float64))
    average = rounded(average, 14) if responses.spike_counts else average
    axes = principal_axes(average, max(components, STORED_AXES))
    singles = np.zeros((*values.shape[:2], 3), np.float32)
    leading = axes.components[:3].T
    scores = as_shown(values @ leading.astype(values.dtype)) - axes.mean @ leading
    singles[..., : leading.shape[1]] = scores
    if responses.spike_counts:
        singles = rounded(singles, 7)  # far finer than the noise of counts
    errors = np.empty(0)
    if size := len(values) // 2:
        rng = np.random.default_rng(0)
        chosen = rng.permuted(np.tile(np.arange(len(values)) < size, (HALVINGS, 1)), axis=1)
        firsts = as_shown(np.tensordot(chosen.astype(values.dtype), values, 1)) / size
        seconds = (len(values) * average - size * firsts) / (len(values) - size)
        errors = _held_out_errors(firsts, seconds, len(axes.components))
    return Trajectories(
        times_ms=responses.times_ms,
        value_unit="Hz" if responses.spike_counts else "",
        average=average,
        means=axes.mean,
        singular_values=axes.singular_values,
        axes=axes.components,
        held_out_error=errors,
        significant=int(np.argmax(errors <= errors.min() + 1e-9)) if len(errors) else 0,
        kept=min(components, len(axes.components)),
        singles=singles,
    )


def _held_out_errors(firsts: np.ndarray, seconds: np.ndarray, ranks: int) -> np.ndarray:
    """How badly one half's average, kept to each rank, predicts the other half's."""
    errors = np.zeros(ranks + 1)
    for halves in zip(firsts, seconds, strict=True):
        first, second = (half - half.mean(axis=0, dtype=np.float64) for half in halves)
        for seen, target in ((first, second), (second, first)):
            # A truncated PCA projects on the leading axes of either side; take the shorter.
            if len(seen) > seen.shape[1]:
                seen, target = seen.T, target.T
            squares, vectors = (
                each[..., ::-1][..., :ranks] for each in np.linalg.eigh(seen @ seen.T)
            )
            gains = 2 * np.sum(vectors * (seen @ target.T @ vectors), axis=0) - squares
            errors += np.sum(target**2) - np.r_[0, np.cumsum(gains)]
    return errors / (errors[0] or 1.0)
