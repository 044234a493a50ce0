"""Putting the groups' matched spikes and their models together into one Sorting."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenspike.compute import serial_blas
from eigenspike.data import Recording
from eigenspike.data.sampling import spread_over
from eigenspike.data.spans import covered, union, without
from eigenspike.preprocessing.blocks import Block, read_filtered
from eigenspike.preprocessing.preprocessor import filters_used
from eigenspike.sorting.clipping import at_rail
from eigenspike.sorting.matching.collection import MatchedSpikes
from eigenspike.sorting.members import members_of
from eigenspike.sorting.model import GroupModel, VoltageModel
from eigenspike.sorting.result import (
    Channels,
    Excerpt,
    Features,
    Shapes,
    Sorting,
    Spikes,
    VoltageNotes,
)
from eigenspike.sorting.rows import without_outliers

_EXAMPLES, _EXAMPLE_SLOTS = 24, 4
_EXCERPT_S, _EXCERPT_CHANNELS, _EXCERPT_SPIKES = 0.1, 16, 6


def assemble(recording: Recording, model: VoltageModel, found: Sequence[MatchedSpikes]) -> Sorting:
    """`found` holds the spikes of each of the model's groups. A site is a channel."""
    gains = np.ones(recording.channel_count, np.float32)
    if recording.microvolts_per_step is not None:
        gains[:] = recording.microvolts_per_step
    groups, spikes = model.groups, _spikes(recording, model, found)
    artefacts_s = [_spans_s(recording, each.artefacts) for each in found]
    notes = VoltageNotes(
        model.parameters.high_pass_hz,
        model.parameters.threshold_sd,
        sum(group.negative_peaks for group in groups),
        sum(group.positive_peaks for group in groups),
        np.concatenate(artefacts_s),
        np.repeat([group.name for group in groups], list(map(len, artefacts_s))),
        _excerpt(recording, model, spikes, gains),
        {group.name: group.motion.drift for group in groups if group.motion and group.motion.drift},
        model.parameters.polarity,
        *filters_used([group.preprocessor for group in groups], model.rate_hz),
    )
    with serial_blas():
        shapes = _shapes(model, found, gains)
    lost_to_all = covered(np.concatenate(artefacts_s), len(groups))
    observed_s = without(recording.observed_s, lost_to_all)
    channels = _channels(recording, model, gains)
    return Sorting(spikes, _features(model), shapes, channels, recording.rate_hz, observed_s, notes)


def _spikes(recording: Recording, model: VoltageModel, found: Sequence[MatchedSpikes]) -> Spikes:
    units, samples, sites, amplitudes = zip(*map(_columns, model.groups, found), strict=True)
    segments, within = recording.locate(np.concatenate(samples))
    all_samples = recording.first_samples[segments] + within
    order = np.argsort(all_samples, kind="stable")
    slots, components = (np.array([each.scores.shape[axis] for each in found]) for axis in (1, 2))
    scores = [_widened(each.scores[:, :, : components.min()], slots.max(), 0) for each in found]
    return Spikes(
        np.concatenate(units, dtype=np.int32)[order],
        np.concatenate(sites, dtype=np.int32)[order],
        (np.concatenate(scores) if len(scores) > 1 else scores[0])[order],
        np.concatenate(amplitudes, dtype=np.float32)[order],
        all_samples[order],
        recording.times_s(all_samples[order]),
        clipped=np.concatenate([at_rail(each.extremes, each.sites) for each in found])[order],
    )


def _columns(group: GroupModel, spikes: MatchedSpikes) -> tuple[np.ndarray, ...]:
    """Units, samples, sites and amplitudes. The last of the sizes serves UNASSIGNED."""
    sizes = np.append(group.templates.norms / group.templates.norms[group.main_templates], np.nan)
    return (
        group.units_of(spikes.templates),
        np.rint(group.peak_samples(spikes.starts, spikes.templates)).astype(np.int64),
        group.channels[spikes.sites],
        spikes.amplitudes * sizes[spikes.templates],
    )


def _widened(values: np.ndarray, slots: int, fill: float) -> np.ndarray:
    """(row, slot, ...) values with this many slots, since groups may differ in size."""
    padding = [(0, 0), (0, slots - values.shape[1])] + [(0, 0)] * (values.ndim - 2)
    return np.pad(values, padding, constant_values=fill) if padding[1][1] else values


def _features(model: VoltageModel) -> Features:
    scored = [group.preprocessor.neighbours[:, : group.kept_scores[0]] for group in model.groups]
    channels = np.full((model.channel_count, max(each.shape[1] for each in scored)), -1)
    bases, site_bases = [], np.zeros(model.channel_count, np.int32)
    for index, (group, own) in enumerate(zip(model.groups, scored, strict=True)):
        channels[group.channels, : own.shape[1]] = group.in_recording(own)
        site_bases[group.channels] = index
        mean, components = (
            model.window.holding(each, group.window)
            for each in (group.basis.mean, group.basis.components)
        )
        bases.append(replace(group.basis, mean=mean, components=components))
    return Features(channels, tuple(bases), site_bases)


def _shapes(model: VoltageModel, found: Sequence[MatchedSpikes], gains: np.ndarray) -> Shapes:
    """Real spikes and their means, without those that a ripple or a larger spike has spoiled.

    The template counts as one more, so that a silent unit has a mean.
    """
    window, rows = model.window, int(model.unit_ids.max(initial=-1)) + 1
    width = max(group.shown_slots.shape[1] for group in model.groups)
    channels = np.full((rows, width), -1)
    means = np.zeros((rows, width, window.length), np.float32)
    example_shape = min(width, _EXAMPLE_SLOTS), window.length
    examples = np.full((rows, _EXAMPLES, *example_shape), np.nan, np.float32)
    for group, matched in zip(model.groups, found, strict=True):
        slots, noise = group.shown_slots, np.nan_to_num(group.preprocessor.noise)
        members = members_of(matched.shown_templates, len(group.templates))
        for template in np.unique(group.main_templates[group.units >= 0]):
            unit, used = group.units[template], group.template_channels[template, slots[template]]
            own_gains, delay = gains[group.channels[used], None], group.peak_offsets[template]
            spikes = (
                window.holding(matched.shown[members[template]], group.window) * noise[used, None]
            )
            prior = np.roll(
                group.waveforms[template, slots[template]], group.window.before - delay, 1
            )
            prior = window.holding(prior, group.window)
            spikes = without_outliers(spikes, prior)
            channels[unit, : len(used)] = group.in_recording(used)
            means[unit, : len(used)] = (spikes.sum(axis=0) + prior) / (len(spikes) + 1) * own_gains
            chosen = spikes[spread_over(np.arange(len(spikes)), _EXAMPLES)] * own_gains
            examples[unit, : len(chosen), : len(used)] = chosen[:, :_EXAMPLE_SLOTS]
    return Shapes(channels, means, examples, window.before)


def _channels(recording: Recording, model: VoltageModel, gains: np.ndarray) -> Channels:
    groups = np.empty(recording.channel_count, object)
    for name, channels in recording.groups.items():
        groups[channels] = name
    noise, bad_channels = np.full(recording.channel_count, np.nan, np.float32), dict(model.unusable)
    for group in model.groups:
        noise[group.channels] = group.preprocessor.noise_without_hum
        bad_channels |= group.preprocessor.bad_channels
    probe = recording.probe
    return Channels(
        recording.channel_names,
        tuple(groups),
        noise * np.abs(gains),
        "steps" if recording.microvolts_per_step is None else "µV",
        bad_channels,
        probe.positions_um if probe and not probe.is_schematic else None,
        groups_are_wells=bool(probe and probe.wells),
    )


def _spans_s(recording: Recording, spans: np.ndarray) -> np.ndarray:
    """Spans of sample numbers, each within one segment, in seconds. Those that touch overlap."""
    return union(recording.times_s(spans - [0, 1]) + np.array([0, 1.000001 / recording.rate_hz]))


def _excerpt(whole: Recording, model: VoltageModel, spikes: Spikes, gains: np.ndarray) -> Excerpt:
    """The voltage around a spike at a fairly busy time, on the channels nearest to it."""
    group = model.groups[0]
    sample, site = whole.first_samples[0], np.isfinite(group.preprocessor.noise).argmax()
    if spikes.samples is not None and len(spikes.samples) > _EXCERPT_SPIKES:
        spans = spikes.samples[_EXCERPT_SPIKES:] - spikes.samples[:-_EXCERPT_SPIKES]
        spike = np.argsort(spans, kind="stable")[len(spans) // 10] + _EXCERPT_SPIKES // 2
        group = next(each for each in model.groups if spikes.sites[spike] in each.channels)
        sample, site = spikes.samples[spike], np.searchsorted(group.channels, spikes.sites[spike])
    segment = int(whole.locate(sample)[0])
    first, length = int(whole.first_samples[segment]), round(_EXCERPT_S * whole.rate_hz)
    start = max(int(sample) - first - length // 2, 0)
    block = Block(segment, start, min(start + length, len(whole.segments[segment])))
    preprocessor = group.preprocessor
    distances = np.where(np.isfinite(preprocessor.noise), preprocessor.distances_um[site], np.inf)
    nearest = np.argsort(distances, kind="stable")[:_EXCERPT_CHANNELS]
    channels = group.channels[np.sort(nearest[np.isfinite(distances[nearest])])]
    traces = read_filtered(whole.select(channels), block, 0, 0, preprocessor.high_pass_hz)
    return Excerpt(traces * gains[channels], channels, first + start)
