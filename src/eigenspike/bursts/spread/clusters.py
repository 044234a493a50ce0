"""Do bursts choose among a few paths, or vary along a continuum?

Clustering alone cannot say: k-means cuts a ring into tidy arcs. So separate points compete, by
penalised likelihood, with the continuous shapes that a changing direction or origin would trace.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from eigenspike.bursts.spread.agreement import Answer, block_means
from eigenspike.bursts.spread.mixture import Mixture, best_continuum, fit_points
from eigenspike.bursts.spread.order import OrderModel
from eigenspike.bursts.spread.result import NO_PATH
from eigenspike.bursts.spread.timing import WHOLE, unit_rows
from eigenspike.bursts.spread.variance import partition
from eigenspike.data.sampling import spread_over

MOST_PATHS = 6
FEW_PATHS = 3  # more clusters than this can mimic any shape, so their valleys must be proved
FEWEST_ON_PATH = 4
SMALLEST_SHARE = 0.05
PATH_COST = 3.0  # in log likelihood: a further path must be clearly better, not just as good
# Real bursts are never Gaussian, so with enough of them clusters always win by something. They must
# lead the best continuum by this much log likelihood for each burst.
LEAD_PER_BURST = 0.02
LEAD_SCATTER = 0.3  # about the SD of one burst's share in that lead
WAVERING_WITHIN = 0.05  # is allowed in paths, as a share of the variance between them
CLEAN_LEAD = 0.25  # a burst; paths that are parted more cleanly than this may waver more
SURE_LEAD = 4.0  # standard errors; more counts for nothing. Set against it, in the same unit, are
WAVERING_COST = 3.0  # for each standard error of wavering beyond what is allowed,
LIKENESS_COST = 5.0  # times the share of their orders that the paths have in common,
FAINT_AXIS_COST = 10.0  # and on a faint axis, times that share + log(their scatter / the noise)
SAME_ORDER = 0.8  # clusters whose orders correlate this well differ in degree only
VALLEY = 0.8  # between two paths, the fitted density falls below this share of the lower peak
FILLED = 0.5  # and the count of bursts is not clearly above this share
FINEST = 0.02  # of the variance; with many electrodes, far finer detail would decide the fit
MOST_FITTED = 400


@dataclass(frozen=True, eq=False)
class Clusters:
    mixture: Mixture  # on the model's leading axes
    paths: np.ndarray  # (node,) the path of each, commonest first; NO_PATH for a rare one
    lead: float  # in penalised log likelihood, over the best continuum
    evidence: float  # in standard errors, that they are paths; below zero, that they are not

    @property
    def separate(self) -> Answer:
        return Answer.by(self.evidence, 1)

    def labels(self, projections: np.ndarray) -> np.ndarray:
        return self.paths[self.mixture.nearest(projections[:, : len(self.mixture.variances)])]


def find_clusters(model: OrderModel, delayed: Answer) -> Clusters | None:
    """The best division into two or more paths, if there is any.

    `delayed` says whether the mean order is part of each path, and not a matter of shape.
    """
    found = in_plane = _best_division(model, len(model.axes), delayed)
    if len(model.axes) == 1:
        # Three paths span two axes, and in few or noisy bursts the second is too faint to show by
        # its variance. On the first alone, they would pass for a continuum.
        in_plane = _best_division(model, 2, delayed)
        if in_plane and in_plane.paths.max() >= 2 and (not found or _outdoes(in_plane, found)):
            found = in_plane
    if in_plane and in_plane.lead > 0 and _no_common_path(model, delayed):
        # No one path wavers here, and no continuum fits as well: paths cannot be ruled out.
        found = found or in_plane
        return replace(found, evidence=max(found.evidence, -0.5))
    return found


def _outdoes(first: Clusters, second: Clusters) -> bool:
    return first.lead > second.lead and first.evidence >= min(second.evidence, 1)


def _no_common_path(model: OrderModel, delayed: Answer) -> bool:
    """Onsets cannot show this, since shape can explain most of any order among them."""
    return model.phase is WHOLE and not delayed.yes and delayed.confidence >= 1


def _best_division(model: OrderModel, axes: int, delayed: Answer) -> Clusters | None:
    points = model.project(model.scores)[:, :axes]
    noise = max(model.noise_beyond(axes), FINEST * float(points.var(axis=0).sum()))
    sample = spread_over(points, MOST_FITTED)
    rng = np.random.default_rng(0)
    counts = range(2, min(MOST_PATHS, len(sample) // FEWEST_ON_PATH) + 1)
    fits = [fit_points(sample, count, noise, rng) for count in counts]
    score, mixture = max(fits, key=lambda fit: fit[0] - PATH_COST * len(fit[1].centres))
    roots = _joined(mixture, points, model.scores if delayed.yes else model.scores - model.mean)
    labels = roots[mixture.nearest(points)]
    sizes = np.bincount(labels, minlength=len(roots))
    ranking = np.argsort(-sizes, stable=True)
    common = ranking[sizes[ranking] >= max(FEWEST_ON_PATH, SMALLEST_SHARE * len(points))]
    if len(common) < 2:
        return None
    numbers = np.full(len(sizes), NO_PATH)
    numbers[common] = np.arange(len(common))
    lead = score - best_continuum(sample, noise)
    evidence, likeness = _evidence(model, labels, lead, len(sample), delayed)
    if axes > len(model.axes):
        looseness = np.log(max(_scatter(points, numbers[labels]) / noise, 1))
        evidence -= FAINT_AXIS_COST * (likeness + looseness)
    return Clusters(mixture, numbers[roots], lead, evidence)


def _evidence(
    model: OrderModel, labels: np.ndarray, lead: float, fitted: int, delayed: Answer
) -> tuple[float, float]:
    """Paths must beat every continuum, and between them account for the variation in concert.

    Also gives their likeness: the share of their orders that they have in common.
    """
    orders = unit_rows(model.scores)
    clusters = np.unique(labels, return_inverse=True)[1]
    means = block_means(orders, clusters)[clusters]
    between = means.var(axis=0).sum()
    shared = 0 if _no_common_path(model, delayed) else max(model.partition.shared.value, 0)
    likeness = float(shared / (shared + between))
    positions_um, count = model.sample.positions_um, clusters.max() + 1
    within = partition(orders - means, model.scale.common, positions_um, count).concerted
    allowed = max(WAVERING_WITHIN, lead / fitted - CLEAN_LEAD) * between
    wavering = max(within.value - allowed**2, 0) / (within.error or 1e-30)
    ahead = (lead - LEAD_PER_BURST * fitted) / (LEAD_SCATTER * np.sqrt(fitted))
    return min(ahead - LIKENESS_COST * likeness, SURE_LEAD) - WAVERING_COST * wavering, likeness


def _scatter(points: np.ndarray, paths: np.ndarray) -> float:
    """The variance along an axis of the bursts on a path, about that path's mean."""
    points, paths = points[paths != NO_PATH], paths[paths != NO_PATH]
    squares = np.sum((points - block_means(points, paths)[paths]) ** 2)
    return float(squares / ((len(points) - paths.max() - 1) * points.shape[1]))


def _joined(mixture: Mixture, points: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """Each node's cluster, after joining those with the same order or no valley between them."""
    labels = mixture.nearest(points)
    used = np.unique(labels)
    means = {label: unit_rows(orders[labels == label].mean(axis=0)) for label in used}
    roots = np.arange(len(mixture.centres))
    for first, second in combinations(used, 2):
        pair = points[(labels == first) | (labels == second)]
        if means[first] @ means[second] > SAME_ORDER or _no_valley(mixture, first, second, pair):
            roots[roots == roots[second]] = roots[first]
    return roots


def _no_valley(mixture: Mixture, first: int, second: int, points: np.ndarray) -> bool:
    """Whether the model has no valley between two centres, or the bursts plainly fill it."""
    start, end = mixture.centres[[first, second]]
    density = mixture.densities(np.linspace(start, end, 21)).sum(axis=1)
    if density.min() > VALLEY * min(density[0], density[-1]):
        return True
    along = (points - start) @ (end - start) / np.sum((end - start) ** 2)
    counts = np.sum(np.abs(along - np.linspace(0, 1, 7)[:, None]) < 0.2, axis=1)
    low = 2 + np.argmin(counts[2:5])
    valley, peak = counts[low], min(counts[:2].max(), counts[5:].max())
    if len(mixture.centres) > FEW_PATHS and peak - valley < 2.5 * np.sqrt(peak + valley + 1e-9):
        return True
    return bool(valley - FILLED * peak > 1.5 * np.sqrt(FILLED * (valley + peak)))
