"""A model of the order in which electrodes fire: its mean, and the axes along which it varies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenspike.bursts.spread.sample import Sample
from eigenspike.bursts.spread.timing import BurstPhase, RankScale, fit_scale, rank_sums, unit_rows
from eigenspike.bursts.spread.variance import Partition, partition
from eigenspike.pca import principal_axes

FOLDS = 5


@dataclass(frozen=True, eq=False)
class OrderModel:
    """Arrays hold the sample's responding electrodes."""

    sample: Sample
    phase: BurstPhase
    scale: RankScale
    usual_square: float  # the squared length of a typical burst's raw scores
    scores: np.ndarray  # (sampled burst, electrode); high is late
    rank_units: np.ndarray  # (electrode,) the change in mean rank that a unit of score stands for
    partition: Partition

    @cached_property
    def mean(self) -> np.ndarray:
        return self.scores.mean(axis=0)

    @cached_property
    def all_axes(self) -> np.ndarray:
        """(axis, electrode): those of the partition, and at least two."""
        count = max(self.partition.axes, 2)
        axes = principal_axes(self.scores, count).components
        return np.pad(axes, ((0, count - len(axes)), (0, 0)))

    @property
    def axes(self) -> np.ndarray:
        return self.all_axes[: self.partition.axes]

    def all_projections(self) -> np.ndarray:
        """(burst, axis) on `all_axes`, for every burst, in the sample or not."""
        return np.vstack([self.project(self.score(net)) for net in self.sample.all_bursts()])

    def project(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.mean) @ self.all_axes.T

    def residuals(self, axes: int) -> np.ndarray:
        """(sampled burst, electrode) what the mean and so many axes leave of the scores."""
        return self.scores - self.mean - self.project(self.scores)[:, :axes] @ self.all_axes[:axes]

    def noise_beyond(self, axes: int) -> float:
        """The variance of the scores along any other axis."""
        spare = max(len(self.mean) - 1 - axes, 1)
        return float(np.sum(self.residuals(axes) ** 2) / (len(self.scores) * spare))

    def score(self, net: np.ndarray) -> np.ndarray:
        """The scores of any bursts."""
        if net is self.sample.net:
            return self.scores
        raw = self.scale.scores(*rank_sums(self.sample, net, self.phase))
        return _reined_in(raw, self.usual_square)

    def fits(self, scores: np.ndarray, varies: bool) -> np.ndarray:
        """(burst,) correlations with the model's prediction; held out, for the sample's scores."""
        count = len(self.axes) * varies
        if scores is not self.scores:
            return _fits(scores, self.mean, self.axes[:count])
        fits, folds = np.empty(len(scores)), self.sample.blocks % FOLDS
        for fold in np.unique(folds):
            others = scores[folds != fold]
            axes = principal_axes(others, count).components if count else self.axes[:0]
            fits[folds == fold] = _fits(scores[folds == fold], others.mean(axis=0), axes)
        return fits


def fit_order(sample: Sample, phase: BurstPhase) -> OrderModel:
    sums, sizes = rank_sums(sample, sample.net, phase)
    scale = fit_scale(sums, sizes)
    raw = scale.scores(sums, sizes)
    usual_square = float(np.median(np.sum(raw**2, axis=1)))
    trust = np.maximum(scale.centred(sums, sizes)[1].mean(axis=0), 1e-9)
    return OrderModel(
        sample,
        phase,
        scale,
        usual_square,
        _reined_in(raw, usual_square),
        1 / (trust * scale.common),
        partition(unit_rows(raw), scale.common, sample.positions_um),
    )


def without_self(changes: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(axis, burst, electrode): each burst's projection on each axis, by the other electrodes."""
    return (axes @ changes.T)[..., None] - axes[:, None] * changes


def _fits(scores: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    predicted = mean + np.sum(without_self(scores - mean, axes) * axes[:, None], axis=0)
    return np.sum(unit_rows(scores) * unit_rows(predicted), axis=1)


def _reined_in(scores: np.ndarray, usual_square: float) -> np.ndarray:
    """Scaling each burst to length one would bend clusters into arcs; this only tames outliers."""
    squares = np.sum(scores**2, axis=1, keepdims=True) + 1e-30
    return scores / np.sqrt((squares + 2 * usual_square) / 3)
