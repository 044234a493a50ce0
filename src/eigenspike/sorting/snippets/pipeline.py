"""Sorting spikes that the rig has already cut out. Each group of channels is sorted alone.

1. Align every spike on its peak, to a fraction of a sample (`align`).
2. Measure the noise from what rough clusters leave over, whiten, and take PCA (`features`).
3. Cluster a sample by ISO-SPLIT; drop clusters of noise and of collisions, and join those that
   differ only in alignment (`fit`).
4. Give every spike to its likeliest cluster, or to none if it is far from all (`mixture`).
5. If the spikes left over hold a unit too rare for the sample, learn again with them.
6. With spike times, drop retriggers, and join the clusters of a neuron that bursts or whose
   waveform changes (`timing`).
7. If the user has fixed the number of units, join or halve some to meet it (`unit_count`).
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from math import prod

import numpy as np

from eigenspike.compute import in_threads, serial_blas
from eigenspike.data import InputError, Progress, Waveforms, silent
from eigenspike.data.sampling import spread_over
from eigenspike.sorting.clustering.isosplit import FEWEST_TO_SPLIT
from eigenspike.sorting.members import members_of
from eigenspike.sorting.request import check_units
from eigenspike.sorting.result import UNASSIGNED, Sorting
from eigenspike.sorting.rows import flattened
from eigenspike.sorting.snippets.assembly import assemble
from eigenspike.sorting.snippets.checks import (
    check_model,
    check_waveforms,
    fit_scaling,
    gains_of,
    in_groups,
    voltage_unit,
)
from eigenspike.sorting.snippets.fit import find_neurons, fit_group
from eigenspike.sorting.snippets.labelling import ClusterLabels, GroupSpikes, label_spikes
from eigenspike.sorting.snippets.model import WaveformModel
from eigenspike.sorting.snippets.timing import units_by_timing
from eigenspike.sorting.snippets.unit_count import with_unit_count

TRAINING_SPIKES, TRAINING_VALUES = 30_000, 16_000_000
# How many more of its spikes a model may leave unassigned than it did when it was fitted.
DOUBTFUL_SHARE, UNSUITED_SHARE = 0.1, 0.5


def sort_waveforms(
    waveforms: Waveforms,
    *,
    model: WaveformModel | None = None,
    units: int | None = None,
    progress: Progress = silent,
) -> tuple[Sorting, WaveformModel]:
    """Find the units and label every spike, or label them with an earlier sort's `model`.

    `units` fixes the number of units in each group.
    """
    if model and len(model.groups) == len(waveforms.group_names) == 1:
        # A lone group is often named after its file.
        model = replace(model, group_names=waveforms.group_names)
    check_units(units, with_model=model is not None)
    check_waveforms(waveforms)
    with serial_blas():
        if model is None:
            return _fit_and_label(waveforms, units, progress)
        check_model(waveforms, model)
        return _apply(waveforms, model, progress), model


def _fit_and_label(
    waveforms: Waveforms, units: int | None, progress: Progress
) -> tuple[Sorting, WaveformModel]:
    names = waveforms.group_names
    members = members_of(waveforms.groups, len(names))
    groups: list[GroupSpikes] = []
    progress("Finding units", 0, len(names))
    learnt = in_threads(lambda pair: _learn(waveforms, *pair), enumerate(members))
    for done, group in enumerate(learnt, 1):
        groups += [group] if group else []
        progress("Finding units", done, len(names))
    labels = label_spikes(waveforms, groups, progress)

    def revise(revised: Callable[[GroupSpikes], GroupSpikes]) -> None:
        nonlocal groups, labels
        if (new := list(in_threads(revised, groups))) != groups:
            groups, labels = new, label_spikes(waveforms, new, progress)

    revise(lambda group: _with_rare_units(group, labels))
    groups = list(in_threads(lambda g: _with_units(g, units_by_timing(g, labels)), groups))
    if units is not None:
        most = _training_size(waveforms)
        revise(
            lambda group: with_unit_count(group, labels, spread_over(group.members, most), units)
        )

    groups = _numbered_through(groups)
    models = {group.number: group.model for group in groups}
    return assemble(waveforms, groups, labels), WaveformModel(
        names,
        tuple(map(models.get, range(len(names)))),
        (waveforms.values.shape[1], waveforms.values.shape[2]),
        waveforms.rate_hz,
        voltage_unit(waveforms),
    )


def _training_size(waveforms: Waveforms) -> int:
    return min(TRAINING_SPIKES, max(TRAINING_VALUES // prod(waveforms.values.shape[1:]), 1000))


def _learn(
    waveforms: Waveforms,
    number: int,
    members: np.ndarray,
    extra: np.ndarray | None = None,
) -> GroupSpikes | None:
    """None where the group has no usable spike."""
    gains = gains_of(waveforms, number)
    scaling = fit_scaling(waveforms.values[spread_over(members, 2000)], gains)
    if scaling is None:
        return None
    sample = spread_over(members, _training_size(waveforms))
    sample = sample if extra is None else np.union1d(sample, extra)
    spikes, usable = scaling.spikes(waveforms.values[sample], gains)
    if not usable.any():
        return None
    return GroupSpikes(waveforms, number, members, fit_group(spikes, usable, scaling))


def _with_rare_units(group: GroupSpikes, labels: ClusterLabels) -> GroupSpikes:
    """A group too large to learn from whole, learnt again if its strays form tight clusters."""
    most = _training_size(group.waveforms)
    if len(group.members) <= most:
        return group
    strays = spread_over(group.members[labels.clusters[group.members] == UNASSIGNED], most)
    spikes, aligned, usable = group.read(strays)
    strays, spikes, aligned = strays[usable], spikes[usable], aligned[usable]
    if len(strays) < FEWEST_TO_SPLIT:
        return group
    noise_sd = group.model.noise / group.model.scaling.step
    rows = flattened(aligned) @ group.model.projection
    tight = find_neurons(spikes, aligned, rows, noise_sd, group.model.aligner.peak_sample)
    if not tight:
        return group
    extra = strays[np.concatenate(tight)]
    return _learn(group.waveforms, group.number, group.members, extra) or group


def _with_units(group: GroupSpikes, units: np.ndarray) -> GroupSpikes:
    return replace(group, model=replace(group.model, units=units))


def _numbered_through(groups: list[GroupSpikes]) -> list[GroupSpikes]:
    """The groups with their units in the same order, under ids that run on through the file."""
    numbered, count = [], 0
    for group in groups:
        own = group.model.units
        kept = np.unique(own[own != UNASSIGNED])
        ids = np.where(own == UNASSIGNED, UNASSIGNED, count + np.searchsorted(kept, own))
        numbered.append(_with_units(group, ids))
        count += len(kept)
    return numbered


def _apply(waveforms: Waveforms, model: WaveformModel, progress: Progress) -> Sorting:
    waveforms = in_groups(waveforms, model.group_names)
    members = members_of(waveforms.groups, len(model.groups))
    groups = [
        GroupSpikes(waveforms, n, members[n], own) for n, own in enumerate(model.groups) if own
    ]
    labels = label_spikes(waveforms, groups, progress)
    unassigned = labels.clusters == UNASSIGNED
    usual = [fitted.unassigned_share if fitted else 0.0 for fitted in model.groups]
    excess = unassigned - np.array(usual)[waveforms.groups]
    if excess.sum() > UNSUITED_SHARE * len(excess):
        raise InputError(
            f"The model does not suit these waveforms: {unassigned.mean():.0%} of them resemble "
            "none of its units. Sort them afresh."
        )
    for name, spikes in zip(model.group_names, members, strict=True):
        if excess[spikes].sum() > max(DOUBTFUL_SHARE * len(spikes), FEWEST_TO_SPLIT):
            warnings.warn(
                f"{unassigned[spikes].mean():.0%} of the spikes in group {name} resemble none of "
                "the model's units. A neuron may have appeared or moved; a fresh sort would show.",
                stacklevel=3,
            )
    return assemble(waveforms, groups, labels)
