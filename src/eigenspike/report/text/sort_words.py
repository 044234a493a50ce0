"""A sort in plain words."""

from collections import Counter

import numpy as np

from eigenspike.data.spans import union
from eigenspike.postprocessing.curation.review import ONE_NEURON, like_pairs
from eigenspike.postprocessing.labels import GOOD, LABELS, NOISE
from eigenspike.report.text.sort_methods import drift_range
from eigenspike.report.text.unit_reasons import unit_table, unit_warnings
from eigenspike.sorting.edits import DROP
from eigenspike.sorting.result import UNASSIGNED, Sorting
from eigenspike.wording import counted, duration, listed, number, percent

_MANY_UNASSIGNED = 0.2


def headline(sorting: Sorting) -> str:
    """The answer, in one sentence."""
    count = sorting.unit_count
    channels = counted(len(sorting.channels.names), "channel")
    if sorting.voltage is None or sorting.observed_s is None:
        where = f"among {counted(len(sorting.spikes.units), 'waveform')} from {channels}"
    else:
        where = f"in {duration(observed_s(sorting))} of voltage from {channels}"
    if not count:
        return f"No neuron was found {where}."
    labels = Counter(unit_table(sorting)["label"])
    if labels[GOOD] == count:
        return f"Found {counted(count, 'well-isolated neuron')} {where}."
    kinds = [
        counted(labels[label], "well-isolated neuron")
        if label == GOOD
        else f"{labels[label]:,} {label}"
        for label in LABELS
        if labels[label]
    ]
    return f"Found {counted(count, 'unit')} {where}: {listed(kinds)}."


def observed_s(sorting: Sorting) -> float:
    return np.nan if sorting.observed_s is None else float(np.diff(sorting.observed_s).sum())


def attention(sorting: Sorting) -> list[str]:
    """What a reader should know before using the neurons."""
    units, pairs = unit_table(sorting), like_pairs(sorting)
    notes = _about_voltage(sorting)
    if left_out := [f"{name} ({why})" for name, why in sorting.channels.left_out.items()]:
        all_channels = set(sorting.channels.left_out) <= set(sorting.channels.names)
        noun = "channel" if all_channels else "group"
        notes.append(f"{counted(len(left_out), noun)} left out: {listed(left_out, 4)}.")
    if names := ["{}+{}".format(*pair.units) for pair in pairs if pair.verdict in ONE_NEURON]:
        notes.append(f"{counted(len(names), 'pair')} of units may be one neuron: {listed(names)}.")
    if len(noise := units["unit"][units["label"] == NOISE].tolist()):
        notes.append(f"Labelled as noise, and still in the result: unit {listed(noise)}.")
    notes += unit_warnings(sorting, units)
    unassigned = np.count_nonzero(sorting.spikes.units == UNASSIGNED)
    if sorting.unit_count and unassigned > _MANY_UNASSIGNED * len(sorting.spikes.units):
        dropped = " or were dropped in curation" * any(edit.kind == DROP for edit in sorting.edits)
        share = percent(unassigned / len(sorting.spikes.units))
        notes.append(f"{share} of spikes fit no unit{dropped}.")
    return notes


def _about_voltage(sorting: Sorting) -> list[str]:
    voltage, notes = sorting.voltage, []
    if voltage is None:
        return []
    if not sorting.unit_count:
        noise = sorting.channels.noise[np.isfinite(sorting.channels.noise)]
        level = number(np.median(noise) if len(noise) else np.nan)
        notes.append(
            f"The noise is {level} {sorting.channels.voltage_unit} and the threshold "
            f"{voltage.threshold_sd:g} standard deviations. The stretches examined crossed it "
            f"with {voltage.negative_peaks:,} negative and {voltage.positive_peaks:,} positive "
            "peaks. If you expected spikes, check the sampling rate, channel count and data type."
        )
    if len(voltage.artefacts_s):
        spans_s = union(voltage.artefacts_s)
        spans, lost = counted(len(spans_s), "artefact"), duration(float(np.diff(spans_s).sum()))
        notes.append(f"{spans}, {lost} in all, left out of the sort and of the firing rates.")
    if voltage.drifts:
        where = f" at group {listed(list(voltage.drifts))}" * (len(sorting.features.bases) > 1)
        far = drift_range(*voltage.drifts.values())
        notes.append(f"The tissue drifted by up to {far}{where}; the templates followed it.")
    return notes
