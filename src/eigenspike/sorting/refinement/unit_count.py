"""A number of units that the user has fixed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenspike.data import InputError, Recording
from eigenspike.sorting.clustering.isosplit import bisect
from eigenspike.sorting.clustering.prune import FEWEST_SPIKES
from eigenspike.sorting.matching.collection import MatchedSpikes
from eigenspike.sorting.matching.matcher import BlockMatcher
from eigenspike.sorting.members import members_of
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.refinement.candidates import Candidate
from eigenspike.sorting.refinement.discovery import read_clusters, with_template
from eigenspike.sorting.refinement.reassignment import reestimated
from eigenspike.sorting.result import UNASSIGNED


def with_unit_count(
    recording: Recording, groups: list[GroupModel], matched: Sequence[MatchedSpikes], units: int
) -> list[GroupModel]:
    """Too few: the loosest are cut in two. Too many: the faintest and rarest lose their ids."""
    while sum(len(set(group.units) - {UNASSIGNED}) for group in groups) < units:
        loosest = [_loosest(*pair) for pair in zip(groups, matched, strict=True)]
        index = int(np.argmax([looseness for looseness, _ in loosest]))
        if not len(own := loosest[index][1]):
            raise InputError(f"There are too few spikes for {units} units; leave `units` out.")
        groups[index] = _cut(
            recording.select(groups[index].channels), groups[index], matched[index], own
        )
    prominence = [
        np.bincount(group.units + 1, group.templates.norms**2 * group.templates.rates_hz)[1:]
        for group in groups
    ]
    ranks = np.argsort(np.argsort(-np.concatenate(prominence), kind="stable"))
    surplus = np.split(ranks >= units, np.cumsum(list(map(len, prominence)))[:-1])
    return [
        group.renumbered(dict.fromkeys(np.flatnonzero(own).tolist(), UNASSIGNED))
        for group, own in zip(groups, surplus, strict=True)
    ]


def _loosest(model: GroupModel, spikes: MatchedSpikes) -> tuple[float, np.ndarray]:
    """The spikes of the template that they scatter about most, beyond noise and for its size."""
    best = -np.inf, np.empty(0, int)
    for template, own in enumerate(members_of(spikes.templates, len(model.templates))):
        own = own[spikes.sites[own] == np.bincount(spikes.sites[own], minlength=1).argmax()]
        if len(own) >= 2 * FEWEST_SPIKES and model.units[template] != UNASSIGNED:
            variances = spikes.scores_of(own).var(axis=0)
            looseness = len(own) * np.sum(variances - 1) / model.templates.norms[template] ** 2
            best = max(best, (looseness, own), key=lambda each: each[0])
    return best


def _cut(
    recording: Recording, model: GroupModel, spikes: MatchedSpikes, own: np.ndarray
) -> GroupModel:
    """The lesser half of one template's spikes go to a new template and unit, in place."""
    parent, matcher = spikes.templates[own[0]], BlockMatcher(recording, model)
    beyond = bisect(spikes.scores_of(own).reshape(len(own), -1))
    half = Candidate(spikes.sites[own[0]], own[beyond], parent)
    cut = with_template(matcher, model, spikes, half, read_clusters(matcher, spikes, [half])[0])
    changed = np.array([parent, len(model.templates)])
    cut = reestimated(cut, spikes, spikes.templates >= 0, changed, recording.sampled_s)
    return replace(cut, units=np.append(model.units, model.units.max() + 1))
