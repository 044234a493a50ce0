"""Which templates are one neuron, and which are none."""

import numpy as np

from eigenspike.data.sampling import spread_over
from eigenspike.sorting.clustering.isosplit import separation
from eigenspike.sorting.clustering.linking import (
    ALIKE,
    are_one_neuron,
    break_refractory_period,
    likeness,
    link,
    take_turns,
)
from eigenspike.sorting.clustering.mixture import fit_mixture
from eigenspike.sorting.clustering.prune import ABOVE_THRESHOLD, FEWEST_SPIKES
from eigenspike.sorting.clustering.shadows import MOSTLY
from eigenspike.sorting.features.extraction import CLEAR_SD
from eigenspike.sorting.matching.collection import MatchedSpikes
from eigenspike.sorting.members import members_of
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.refinement.outliers import Fits, plausible
from eigenspike.sorting.refinement.reassignment import best_fits
from eigenspike.sorting.result import UNASSIGNED

_NO_VALLEY = 3.0  # standard errors
_ALIKE_WHEN_MOVED = 0.8
_SAME_ON_MANY, _MANY_CHANNELS = 0.975, 4.5  # two neurons are not so alike on more than a tetrode
_ONE_PHASE, _SAME_SIZE = 0.3, 0.1  # a mean resultant length; the logarithm of a ratio
_MOST_COMPARED = 4000


def number_units(
    model: GroupModel, spikes: MatchedSpikes, fits: Fits, parents: dict[int, int]
) -> np.ndarray:
    """Each template's unit, in the order of their sites. `parents` has the new templates."""
    templates, aligner = model.templates, model.aligner
    kept = np.where(plausible(model, spikes, fits), spikes.templates, UNASSIGNED)
    members = members_of(kept, len(templates))
    # Such templates make no unit, but stay, to keep shadows and distant neurons from the others.
    shadows = np.array([fits.locked[own].sum() > MOSTLY * len(own) for own in members], bool)
    least_sd, new = ABOVE_THRESHOLD * model.parameters.threshold_sd, list(parents)
    faint = templates.norms < least_sd
    # A new one is made of the spikes that other templates matched, which are its neuron's largest.
    faint[new] |= templates.norms[new] < (least_sd + CLEAR_SD) / 2
    for template, own in enumerate(members):
        members[template] = own[~(faint[template] | shadows[template] & fits.locked[own])]
    peaks = zip(members, model.peak_offsets, strict=True)
    trains_s = [(spikes.starts[own] + peak) / model.rate_hz for own, peak in peaks]

    def is_one(a: int, b: int, a_s: np.ndarray, b_s: np.ndarray) -> bool:
        pair = np.array([a, b])
        scores = aligner.stacked(templates.scores[pair], templates.sites[pair], templates.sites[a])
        waves = scores @ aligner.basis
        if are_one_neuron(a_s, b_s, *waves):
            return True
        if shadows[pair].any():
            return False
        starts = [spikes.starts[members[each]] for each in pair]
        if _differ_by_aliasing(waves, starts) and not break_refractory_period(a_s, b_s):
            return True
        if take_turns(a_s, b_s):
            moved = len(templates.knots_um) and likeness(*waves) > _ALIKE_WHEN_MOVED
            return moved or _is_gradual(*_in_plane(model, spikes, pair, members))
        if len(b_s) > len(trains_s[b]):  # on its shape alone, a template joins only one other
            return False
        if parents.get(b) == a and _is_spread_out(waves[0]):
            return likeness(*waves) > _SAME_ON_MANY
        # Two learned templates have shown a valley, and so have a new one and its parent.
        untested = parents.get(b, a) != a and templates.norms[pair].min() > CLEAR_SD
        return untested and not _are_apart(*_in_plane(model, spikes, pair, members))

    units = link(trains_s, _alike_pairs(model, np.flatnonzero(list(map(len, members)))), is_one)
    counts = np.bincount(units, ~shadows * list(map(len, members)))
    by_site = units[np.argsort(templates.sites, kind="stable")]
    numbered = [unit for unit in dict.fromkeys(by_site) if counts[unit] >= FEWEST_SPIKES]
    ids = np.full(len(counts), UNASSIGNED)
    ids[numbered] = np.arange(len(numbered))
    return ids[units]


def _differ_by_aliasing(waves: np.ndarray, starts: list[np.ndarray]) -> bool:
    """Whether two all but equal waveforms share out the places between two samples."""
    *each, together = (
        np.abs(np.exp(2j * np.pi * own).mean()) - 2 / np.sqrt(len(own))
        for own in (*starts, np.concatenate(starts))
    )
    norms = np.linalg.norm(waves, axis=(1, 2))
    alike = np.ptp(np.log(norms)) < _SAME_SIZE and likeness(*waves) > _SAME_ON_MANY
    return min(each) > _ONE_PHASE > together and alike


def _is_spread_out(wave: np.ndarray) -> bool:
    energies = np.square(wave).sum(axis=1)
    return energies.sum() ** 2 >= _MANY_CHANNELS * np.square(energies).sum()


def _alike_pairs(model: GroupModel, chosen: np.ndarray) -> list[tuple[int, int]]:
    """Rising pairs of the chosen templates whose footprints are alike, the most alike first."""
    templates, found = model.templates, []
    footprints = np.linalg.norm(templates.scores, axis=2, keepdims=True)
    footprints /= templates.norms[:, None, None]
    for b in chosen.tolist():
        near = chosen[
            (chosen < b) & model.aligner.among(templates.sites[chosen], templates.sites[b])
        ]
        theirs = model.aligner.stacked(footprints[near], templates.sites[near], templates.sites[b])
        cosines = zip(near.tolist(), theirs[:, :, 0] @ footprints[b, :, 0], strict=True)
        found += [(-cosine, a, b) for a, cosine in cosines if cosine > ALIKE]
    return [(a, b) for _, a, b in sorted(found)]


def _in_plane(
    model: GroupModel, spikes: MatchedSpikes, pair: np.ndarray, members: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Two templates' spikes in time order, in the plane of both; and which are the second's."""
    sides = [spread_over(members[template], _MOST_COMPARED) for template in pair]
    both = np.concatenate(sides)
    heights = np.empty((len(both), 2), np.float32)
    for site in np.unique(spikes.sites[both]):
        rows = spikes.sites[both] == site
        heights[rows] = best_fits(model, spikes.scores_of(both[rows]), site, pair).heights
    slots, components = model.kept_scores
    first, site = (
        model.templates.scores[pair[:1], :slots, :components],
        model.templates.sites[pair[0]],
    )
    cosine = best_fits(model, first, site, pair[1:]).heights.item() / np.linalg.norm(first)
    heights[:, 1] = (heights[:, 1] - cosine * heights[:, 0]) / np.sqrt(max(1 - cosine**2, 1e-3))
    in_time = np.argsort(both)
    return heights[in_time], in_time >= len(sides[0])


def _are_apart(points: np.ndarray, second: np.ndarray) -> bool:
    if separation(points[~second], points[second]) >= _NO_VALLEY:
        return True
    return fit_mixture(points[:, 0], points[:, 1:], second)[0] > 0


def _is_gradual(points: np.ndarray, second: np.ndarray) -> bool:
    """Whether the two are far more alike where one gives way to the other than they are overall."""
    switches = np.diff(second.astype(np.float32))
    there = switches @ np.diff(points, axis=0) / np.abs(switches).sum()
    overall = points[second].mean(axis=0) - points[~second].mean(axis=0)
    return there @ overall < overall @ overall / 2
