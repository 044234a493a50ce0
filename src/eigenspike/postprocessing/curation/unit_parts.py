"""The waveforms and amplitudes of merged and split units, from what a Sorting stores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.postprocessing.curation.scores import scores_on
from eigenspike.sorting.result import Sorting


@dataclass(frozen=True, eq=False)
class UnitPart:
    """A unit's share of a Sorting, or a piece of that, without padding."""

    spikes: np.ndarray  # rising
    amplitudes: np.ndarray
    channels: np.ndarray  # (slot,)
    mean: np.ndarray  # (slot, sample)
    examples: np.ndarray  # (example, slot, sample); NaN on channels that were not kept

    @classmethod
    def of(cls, sorting: Sorting, unit: int, spikes: np.ndarray) -> "UnitPart":
        shapes = sorting.shapes
        used = shapes.channels[unit] >= 0
        kept = shapes.examples[unit][np.isfinite(shapes.examples[unit, :, 0, 0])]
        examples = np.full((len(kept), *shapes.means.shape[1:]), np.nan, np.float32)
        examples[:, : kept.shape[1]] = kept
        return cls(
            spikes,
            sorting.spikes.amplitudes[spikes],
            shapes.channels[unit, used],
            shapes.means[unit, used],
            examples[:, used],
        )


def merged(parts: Sequence[UnitPart]) -> UnitPart:
    channels = np.unique(np.concatenate([part.channels for part in parts]))
    means = np.zeros((len(parts), len(channels), parts[0].mean.shape[1]))
    weights = np.zeros((len(parts), len(channels), 1))
    examples, turns = [], []
    for index, part in enumerate(parts):
        slots = np.searchsorted(channels, part.channels)
        means[index, slots], weights[index, slots] = part.mean, max(len(part.spikes), 1)
        examples.append(np.full((len(part.examples), *means.shape[1:]), np.nan))
        examples[-1][:, slots] = part.examples
        turns.append(np.arange(len(part.examples)) / max(len(part.spikes), 1))
    mean = (means * weights).sum(axis=0) / weights.sum(axis=0)
    amplitudes = [
        part.amplitudes * _size(means[index], mean * (weights[index] > 0))
        for index, part in enumerate(parts)
    ]
    spikes = np.concatenate([part.spikes for part in parts])
    rising = np.argsort(spikes, kind="stable")
    largest_first = np.argsort(-np.abs(mean).max(axis=1), kind="stable")
    in_turn = np.argsort(np.concatenate(turns), kind="stable")
    return UnitPart(
        spikes[rising],
        np.concatenate(amplitudes)[rising],
        channels[largest_first],
        mean[largest_first],
        np.concatenate(examples)[in_turn][:, largest_first],
    )


def divided(sorting: Sorting, unit: UnitPart, parts: np.ndarray, count: int) -> list[UnitPart]:
    """`count` pieces, by each spike's part. The stored scores tell how their waveforms differ."""
    scores = scores_on(sorting, unit.spikes, unit.channels)
    sides = [parts == n for n in range(count)]
    scores -= scores.sum(axis=0) / max(len(scores), 1)
    waves, noise = score_waveforms(sorting, unit, scores), noise_of(sorting, unit.channels)
    steps = [scores[side].sum(axis=0) / max(side.sum(), 1) for side in sides]
    means = [unit.mean + step @ waves * noise[:, None] for step in steps]
    distances = [np.nansum((unit.examples - mean) ** 2, axis=(1, 2)) for mean in means]
    closest = np.argmin(np.where(np.any(sides, axis=1)[:, None], distances, np.inf), axis=0)
    return [
        UnitPart(
            unit.spikes[side],
            unit.amplitudes[side] * side.sum() / (unit.amplitudes[side].sum() or 1.0),
            unit.channels,
            means[part],
            unit.examples[closest == part],
        )
        for part, side in enumerate(sides)
    ]


def score_waveforms(sorting: Sorting, unit: UnitPart, scores: np.ndarray) -> np.ndarray:
    """(component, sample) the voltage, in noise SDs, that one step of each score stands for.

    `scores` are some of the unit's, on its channels. Its stored examples give the scale.
    """
    basis = sorting.features.basis_of(sorting.spikes.sites[unit.spikes])
    components = basis.components[: scores.shape[2]]
    shown = unit.examples[np.isfinite(unit.examples[:, 0, 0]), 0]
    if min(len(shown), len(scores)) < 10 or not scores[:, 0].std(axis=0).all():
        return components
    spreads = (shown @ components.T).std(axis=0) / noise_of(sorting, unit.channels)[0]
    return components * (spreads / scores[:, 0].std(axis=0))[:, None]


def noise_of(sorting: Sorting, channels: np.ndarray) -> np.ndarray:
    return np.nan_to_num(sorting.channels.noise[channels], nan=1.0)


def with_units(sorting: Sorting, new: Mapping[int, UnitPart], id_count: int) -> Sorting:
    """Give each new unit its row and its spikes, in the order of their making."""
    old, spikes = sorting.shapes, sorting.spikes
    units, amplitudes = spikes.units.copy(), spikes.amplitudes.copy()

    def grown(rows: np.ndarray, padding: float) -> np.ndarray:
        added = np.full((id_count - len(rows), *rows.shape[1:]), padding, rows.dtype)
        return np.concatenate([rows, added])

    channels, means = grown(old.channels, -1), grown(old.means, 0)
    examples = grown(old.examples, np.nan)
    for number, unit in new.items():
        units[unit.spikes], amplitudes[unit.spikes] = number, unit.amplitudes
        slots = min(len(unit.channels), channels.shape[1])
        channels[number, :slots], means[number, :slots] = unit.channels[:slots], unit.mean[:slots]
        shown = unit.examples[: examples.shape[1], : examples.shape[2]]
        examples[number, : len(shown), : shown.shape[1]] = shown
    return replace(
        sorting,
        spikes=replace(spikes, units=units, amplitudes=amplitudes),
        shapes=replace(old, channels=channels, means=means, examples=examples),
    )


def _size(waveform: np.ndarray, reference: np.ndarray) -> float:
    return float(np.vdot(waveform, reference) / (np.vdot(reference, reference) or 1.0))
