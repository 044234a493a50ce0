"""Spikes through neo: Blackrock's `.nev` and NeuroExplorer's `.nex`."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any

import numpy as np
from neo.rawio import BlackrockRawIO, NeuroExplorerRawIO

from eigenspike.data import InputError, SpikeTrains, Waveforms
from eigenspike.io.observed import without_unmarked_pauses_s
from eigenspike.io.options import Data, Kinds, ReadOptions
from eigenspike.io.readers import cut
from eigenspike.io.streams import MICROVOLTS, Stream, load_one
from eigenspike.io.trains import make_trains, pooled

UNIT_SUFFIX = re.compile(r"#\d+$|(?<=\d)[a-zU]?_wf$")  # ch3#1 and sig003a_wf


def read(path: Path, options: ReadOptions, want: Kinds) -> Data:
    if is_nex := options.format == "nex":
        reader = NeuroExplorerRawIO(str(path))
    else:
        reader = BlackrockRawIO(str(path), nsx_to_load=[])
    reader.parse_header()
    units = reader.header["spike_channels"]
    if is_nex and any(
        reader.spike_count(0, 0, unit) != len(reader.get_spike_timestamps(0, 0, unit))
        for unit in range(len(units))
    ):
        raise InputError("It holds fewer spikes than its header lists; copy it again.")
    has_waveforms = units["wf_sampling_rate"] > 0
    streams = []
    if len(shaped := np.flatnonzero(has_waveforms)):
        streams.append(Stream("waveforms", Waveforms, lambda: _waveforms(reader, shaped)))
    if len(timed := np.flatnonzero(~has_waveforms)):
        streams.append(Stream("neurons", SpikeTrains, lambda: _trains(reader, timed)))
    started = reader.raw_annotations["blocks"][0].get("rec_datetime")
    # Blackrock's dates are in UTC.
    return replace(
        load_one(streams, options, want), started=started and started.replace(tzinfo=UTC)
    )  # type: ignore[arg-type]


def _times_s(reader: Any, unit: int) -> np.ndarray:
    stamps = [reader.get_spike_timestamps(0, s, unit) for s in range(reader.segment_count(0))]
    return reader.rescale_spike_timestamp(np.concatenate(stamps), "float64")


def _trains(reader: Any, units: np.ndarray) -> SpikeTrains:
    times_s, sources = pooled(_times_s(reader, unit) for unit in units)
    names = reader.header["spike_channels"]["name"][units].tolist()
    observed_s = reader.segment_t_start(0, 0), reader.segment_t_stop(0, 0)
    return make_trains(times_s, sources, names, observed_s=observed_s)


def _waveforms(reader: Any, units: np.ndarray) -> Waveforms:
    """neo splits an electrode by the units that the rig found; they are pooled again."""
    header = reader.header["spike_channels"]
    units_of = defaultdict(list)
    for unit in units:
        units_of[UNIT_SUFFIX.sub("", header["name"][unit])].append(unit)
    electrodes = []
    for name, members in units_of.items():
        gains = [header["wf_gain"][u] * MICROVOLTS[header["wf_units"][u]] for u in members]
        values = [
            reader.get_spike_raw_waveforms(0, segment, unit) * np.float32(gain / gains[0])
            for unit, gain in zip(members, gains, strict=True)
            for segment in range(reader.segment_count(0))
        ]
        times_s = np.concatenate([_times_s(reader, unit) for unit in members])
        order = np.argsort(times_s, kind="stable")
        shapes = np.concatenate(values)[order].transpose(0, 2, 1)
        rate_hz = float(header["wf_sampling_rate"][members[0]])
        electrodes.append(cut.electrode(name, shapes, times_s[order], rate_hz, gains[0]))
    waveforms = cut.joined(electrodes)
    if not isinstance(reader, BlackrockRawIO):
        return waveforms
    return replace(waveforms, observed_s=without_unmarked_pauses_s(np.asarray(waveforms.times_s)))
