"""Clusters among the kept scores of all spikes that no template accounts for."""

from typing import NamedTuple

import numpy as np

from eigenspike.compute import in_threads, median
from eigenspike.data.sampling import spread_over
from eigenspike.sorting.clustering.cluster import Cluster
from eigenspike.sorting.clustering.isosplit import find_clusters
from eigenspike.sorting.clustering.mixture import hidden_cluster
from eigenspike.sorting.clustering.prune import FEWEST_SPIKES, LOOSE, is_made_by
from eigenspike.sorting.clustering.refractory import lesser_by_refractoriness
from eigenspike.sorting.clustering.shadows import Hosts
from eigenspike.sorting.features.extraction import CLEAR_SD
from eigenspike.sorting.matching.collection import MatchedSpikes
from eigenspike.sorting.members import members_of
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.refinement.outliers import Fits, kept_part
from eigenspike.sorting.refinement.reassignment import best_fits, templates_near
from eigenspike.sorting.result import UNASSIGNED

_MOST_CLUSTERED = 8000
_FAINT_SHARE = 0.05
_OUTLYING_SD = 4.0
_STEADY = 0.12  # an amplitude that varies less than this holds no two neurons
_RIGID = 0.025  # nor does a shape that varies by less than this share of its norm
_DISTINCT_SD, DISTINCT_SHARE = 2.5, 0.01  # a mean must be this far from a template to be new


class Candidate(NamedTuple):
    """Spikes at one site that may be an unknown neuron's."""

    site: int
    spikes: np.ndarray
    parent: int  # the template from whose spikes these stand apart; UNASSIGNED for outliers


def find_candidates(
    model: GroupModel, spikes: MatchedSpikes, fits: Fits, suspects: np.ndarray
) -> list[Candidate]:
    """Largest first: lesser clusters within the `suspects`, and clusters of their outliers."""
    outlying, pools = (spikes.templates < 0) & (UNASSIGNED in suspects), []
    suspected = set(suspects.tolist())
    chance = _OUTLYING_SD * np.sqrt(2 / np.prod(model.kept_scores))
    for template, own in enumerate(members_of(spikes.templates, len(model.templates))):
        if template in suspected and len(own := own[~fits.shadowed[own]]):
            outlying[own] = fits.misfits[own] > median(fits.misfits[own]) * (1 + chance)
            site = int(np.bincount(spikes.sites[own]).argmax())
            pools.append(Candidate(site, own[spikes.sites[own] == site], template))
    sites = np.where(outlying & ~fits.shadowed, spikes.sites, -1)
    at_sites = members_of(sites, len(model.channels))
    pools += [Candidate(site, own, UNASSIGNED) for site, own in enumerate(at_sites)]

    def clusters_of(pool: Candidate) -> list[Candidate]:
        own, first = spread_over(pool.spikes, _MOST_CLUSTERED), int(pool.parent != UNASSIGNED)
        rows = spikes.scores_of(own).reshape(len(own), -1)
        rows = _without_aliasing(rows, spikes.starts[own])
        labels = _sub_clusters(model, pool, rows) if first else find_clusters(rows)
        if first and not labels.any():
            cluster = Cluster(pool.site, spikes.starts[own], 0 * own, rows[:, None, None])
            labels = lesser_by_refractoriness(cluster, model.rate_hz).astype(int)
        parts = [pool._replace(spikes=own[labels == n]) for n in range(first, labels.max() + 1)]
        # Faint spikes get a template only where they are enough to spoil their parent.
        parts = [
            part
            for part in parts
            if len(part.spikes) > _FAINT_SHARE * len(own)
            or fits.heights[part.spikes].mean() > CLEAR_SD
        ]
        return [part for part in parts if _is_promising(model, spikes, part, fits.hosts)]

    pools = [pool for pool in pools if len(pool.spikes) >= FEWEST_SPIKES]
    found = [candidate for some in in_threads(clusters_of, pools) for candidate in some]
    return sorted(found, key=lambda candidate: -len(candidate.spikes))


def _without_aliasing(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A spike too narrow for the sampling rate changes shape with its place between two samples."""
    angles = 2 * np.pi * np.outer(starts % 1, [1, 2][: 1 + (len(rows) > 100)])
    terms = np.hstack([np.cos(angles), np.sin(angles)], dtype=np.float32)
    terms -= terms.mean(axis=0)
    ridge = FEWEST_SPIKES * np.eye(terms.shape[1], dtype=np.float32)
    return rows - terms @ np.linalg.solve(terms.T @ terms + ridge, terms.T @ rows)


def _sub_clusters(model: GroupModel, pool: Candidate, rows: np.ndarray) -> np.ndarray:
    """Label one template's spikes, with 0 for those that stay its own."""
    template = kept_part(model, np.array([pool.parent]), np.array([pool.site])).ravel()
    norm = np.linalg.norm(template) + np.float32(1e-6)
    sizes = rows @ template / norm
    shapes = rows - np.outer(sizes, template / norm)
    labels, across = np.zeros(len(rows), int), _varying_axes(shapes, norm)
    if across is not None or sizes.var() > (_STEADY * norm) ** 2 + 1:
        labels = find_clusters(rows)
    while True:  # what is left may still hold neurons with no valley between them
        left = np.flatnonzero(labels == 0)
        across = _varying_axes(shapes[left], norm) if labels.any() else across
        if across is None or not (hidden := hidden_cluster(sizes[left], across)).any():
            return labels
        labels[left[hidden]] = labels.max() + 1


def _varying_axes(shapes: np.ndarray, norm: np.floating) -> np.ndarray | None:
    """(spike, 2) along their first principal axes, if they vary by more than noise would."""
    shapes = shapes - shapes.mean(axis=0)
    variances, axes = np.linalg.eigh(shapes.T @ shapes / len(shapes))
    noise_edge = (1 + np.sqrt(shapes.shape[1] / len(shapes))) ** 2  # Marchenko and Pastur's
    varies = variances[-1] > noise_edge * max(median(variances), 1) + (_RIGID * norm) ** 2
    return shapes @ axes[:, :-3:-1] if varies else None


def _is_promising(model: GroupModel, spikes: MatchedSpikes, part: Candidate, hosts: Hosts) -> bool:
    if (count := len(part.spikes)) < FEWEST_SPIKES:
        return False
    scores = spikes.scores_of(part.spikes)
    mean = scores.mean(axis=0)
    if part.parent == UNASSIGNED:
        energy = np.square(mean).sum() - mean.size / count
        scatter = np.median(np.square(scores - mean).sum(axis=(1, 2))) - mean.size
        if energy < CLEAR_SD**2 or scatter > LOOSE * energy:
            return False
    if is_known(model, mean, part.site, count, part.parent):
        return False
    whole = np.zeros(model.templates.scores.shape[1:], np.float32)
    whole[: len(mean), : mean.shape[1]] = mean
    return not is_made_by(hosts, part.spikes, whole, part.site)


def is_known(model: GroupModel, mean: np.ndarray, site: int, count: int, parent: int) -> bool:
    """Whether a template other than `parent`, at a usual size, is this mean of `count` spikes."""
    if not len(rivals := np.setdiff1d(templates_near(model, site), [parent])):
        return False
    heights, amplitudes, *_ = best_fits(model, mean[None], site, rivals)
    near = are_indistinct(mean, heights, count)
    return bool(np.any(near & (np.abs(amplitudes - 1) < 3 * model.templates.spreads[rivals])))


def are_indistinct(mean: np.ndarray, heights: np.ndarray, count: int) -> np.ndarray:
    """Whether a mean of `count` spikes has the shape of templates along which it is this long."""
    energy = np.square(mean).sum()
    return energy - heights**2 < _DISTINCT_SD**2 + DISTINCT_SHARE * energy + 2 * mean.size / count
