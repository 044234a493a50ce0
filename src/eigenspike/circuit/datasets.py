"""Signals with the software's labels: a training set for the circuit, and a test set."""

from dataclasses import dataclass

import numpy as np

from eigenspike.circuit.blueprint import MOST_CHANNELS
from eigenspike.data import InputError, Recording, Waveforms
from eigenspike.data.sampling import spread_over
from eigenspike.preprocessing.blocks import plan_blocks, read_raw, scattered
from eigenspike.sorting.result import UNASSIGNED, Sorting

MOST_UNITS = 40
_MOST_FRAMES, _MOST_SPIKES = 4_000_000, 45_000
_FEWEST_SPIKES = 20
_STRETCH_S = 2.0


@dataclass(frozen=True, eq=False)
class CircuitGroup:
    """One wire or tetrode of a sort."""

    name: str
    channels: np.ndarray
    live: np.ndarray  # (channel,) false for those that the sort left out
    units: np.ndarray


@dataclass(frozen=True, eq=False)
class LabelledSignal:
    samples: np.ndarray  # (frame, channel) less the offsets; cut spikes lie end to end
    times: np.ndarray  # the frame of each spike's peak; for cut spikes, its number
    units: np.ndarray
    offsets: np.ndarray  # (channel,)
    full_scale: float  # holds the spikes, and the slow waves under them
    whole: bool  # whether the samples are a converter's steps already


def choose_group(sorting: Sorting, name: str | None) -> CircuitGroup:
    groups = np.array(sorting.channels.groups)
    unit_groups = groups[sorting.shapes.channels[sorting.unit_ids, 0]]
    names = list(dict.fromkeys(unit_groups.tolist()))
    if not names:
        raise InputError(
            "This sort found no units, so there is nothing for a circuit to tell apart."
        )
    if (name is None and len(names) > 1) or (name is not None and str(name) not in names):
        raise InputError(
            "A circuit sorts one wire or tetrode. Choose with `group` among those that have units: "
            f"{', '.join(names)}."
        )
    name = names[0] if name is None else str(name)
    channels, units = np.flatnonzero(groups == name), sorting.unit_ids[unit_groups == name]
    if len(channels) > MOST_CHANNELS or len(units) > MOST_UNITS:
        raise InputError(
            f"A circuit sorts a wire or a tetrode: up to {MOST_CHANNELS} channels and {MOST_UNITS} "
            f"units, not {len(channels)} and {len(units)}. For several tetrodes in one file, sort "
            "with a `probe` that makes each a shank."
        )
    if np.isin(sorting.spikes.units, units).sum() < _FEWEST_SPIKES:
        raise InputError(
            f"A circuit needs at least {_FEWEST_SPIKES} sorted spikes to learn from. "
            "Sort a longer recording."
        )
    return CircuitGroup(name, channels, np.isfinite(sorting.channels.noise[channels]), units)


def split_voltage(
    recording: Recording, samples: np.ndarray, units: np.ndarray, group: CircuitGroup
) -> tuple[LabelledSignal, LabelledSignal]:
    """Stretches from all through the recording, of which every third is kept for testing."""
    length = min(round(_STRETCH_S * recording.rate_hz), max(recording.sample_count // 3, 1))
    blocks = sorted(scattered(plan_blocks(recording, length), _MOST_FRAMES))
    own = np.isin(units, group.units)
    samples, units = samples[own], units[own]
    parts = []
    for held_out in (False, True):
        traces, times, labels, frames = [], [], [], 0
        for block in (block for at, block in enumerate(blocks) if (at % 3 == 1) == held_out):
            first = recording.first_samples[block.segment] + block.start
            inside = slice(*np.searchsorted(samples, [first, first + block.stop - block.start]))
            traces.append(read_raw(recording, block)[:, group.channels])
            times.append(samples[inside] - first + frames)
            labels.append(units[inside])
            frames += len(traces[-1])
        parts.append([np.concatenate(column) for column in (traces, times, labels)])
    trained, peaks, _ = parts[0]
    return _centred(parts, trained[:: len(trained) // 50_000 + 1], trained[peaks], group)


def split_waveforms(
    waveforms: Waveforms, units: np.ndarray, group: CircuitGroup, peak_sample: int
) -> tuple[LabelledSignal, LabelledSignal]:
    """The group's spikes, of which every third is kept for testing."""
    number = waveforms.group_names.index(group.name)
    members = spread_over(np.flatnonzero(waveforms.groups == number), _MOST_SPIKES)
    held_out = np.arange(len(members)) % 3 == 1
    parts = [
        [np.concatenate(waveforms.values[chosen]), np.arange(len(chosen)), units[chosen]]
        for chosen in (members[~held_out], members[held_out])
    ]
    trained = waveforms.values[members[~held_out]]
    return _centred(parts, trained[:, 0], trained[:, peak_sample], group)


def _centred(
    parts: list[list[np.ndarray]], rest: np.ndarray, peaks: np.ndarray, group: CircuitGroup
) -> tuple[LabelledSignal, LabelledSignal]:
    """Both parts, with the offsets and scale of the first: it has these frames and these peaks."""

    def centred(frames: np.ndarray) -> np.ndarray:
        shifted = (frames - offsets).astype(np.float32)
        return np.where(np.isfinite(shifted) & group.live, shifted, np.float32(0))

    rest = np.nan_to_num(rest.astype(float), posinf=0, neginf=0)
    whole = bool((rest == np.rint(rest))[:, group.live].all())
    offsets = np.rint(np.median(rest, axis=0)) if whole else np.median(rest, axis=0)
    heights, units = np.abs(centred(peaks)).max(axis=1), parts[0][2]
    tallest = [np.quantile(heights[units == unit], 0.9) for unit in set(units) - {UNASSIGNED}]
    full_scale = 1.25 * max(tallest, default=0) + np.quantile(np.abs(centred(rest)), 0.99)
    training_set, test_set = (
        LabelledSignal(centred(frames), times, labels, offsets, float(full_scale), whole)
        for frames, times, labels in parts
    )
    return training_set, test_set
