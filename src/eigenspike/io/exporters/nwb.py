"""Results as NWB: a sort's units, or an analysis's wells and burst intervals."""

import re
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pynwb
from hdmf.common import DynamicTable, DynamicTableRegion, VectorData, VectorIndex
from pynwb.ecephys import ElectrodesTable
from pynwb.epoch import TimeIntervals
from pynwb.misc import Units

from eigenspike.data import InputFile
from eigenspike.data.columns import Columns
from eigenspike.io.exporters.burst_content import DescribedAnalysis
from eigenspike.io.exporters.nwb_metadata import Metadata
from eigenspike.io.exporters.unit_properties import required_times_s, unit_columns
from eigenspike.network.columns import METRICS
from eigenspike.postprocessing.trains import unit_trains
from eigenspike.sorting.result import Channels, Sorting
from eigenspike.wording import software


def write_nwb(
    result: Sorting | DescribedAnalysis,
    table: Columns,
    path: Path,
    metadata: Metadata,
    files: Sequence[InputFile] = (),
) -> None:
    """`table` has a row a unit, or a row a burst."""
    what = "Sorted spikes" if isinstance(result, Sorting) else "Network bursts"
    usual = {"session_description": f"{what} from {software()}.", "identifier": str(uuid.uuid4())}
    file = pynwb.NWBFile(
        **usual | metadata.session,
        subject=pynwb.file.Subject(**metadata.subject) if metadata.subject else None,
        was_generated_by=[software().split()],
    )
    if isinstance(result, Sorting):
        required_times_s(result, "NWB")
        file.electrodes = _electrodes(file, result.channels, metadata)
        if result.unit_count:
            file.units = _units(result, table, file.electrodes)
    else:
        _add_bursts(file, result, dict(table))
    if timed := [each for each in files if each.stop_s > each.start_s]:
        rows = [(each.start_s, each.stop_s, each.name, each.offset_s) for each in timed]
        names = ("start_time", "stop_time", "file", "offset_s")
        joined = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
        meanings = {"offset_s": "this file's clock less that of the input file"}
        _add_intervals(file, "input_files", "The files that were joined", joined, meanings)
    with pynwb.NWBHDF5IO(path, "w") as writer:
        writer.write(file)


def _electrodes(file: Any, channels: Channels, metadata: Metadata) -> ElectrodesTable:
    """A row a channel, and an electrode group for each shank, well or tetrode."""
    device = file.create_device(name=_as_name(metadata.device), description=metadata.device)
    locations = [metadata.channel_locations.get(name, metadata.location) for name in channels.names]
    groups = {}
    for name, location in zip(channels.groups, locations, strict=True):
        if name not in groups:
            description = f"{'Well' if channels.groups_are_wells else 'Channel group'} {name}"
            groups[name] = file.create_electrode_group(
                _as_name(name), description, location, device
            )
    table = {
        "location": np.array(locations),
        "group": np.fromiter((groups[name] for name in channels.groups), object),
        "group_name": np.array(channels.groups),
        "channel_name": np.array(channels.names),
        "noise": channels.noise,
    }
    if channels.positions_um is not None:
        table["rel_x"], table["rel_y"] = channels.positions_um.T.astype(float)
    meanings = {
        "noise": f"standard deviation in {channels.voltage_unit}; NaN where it was left out",
        "rel_x": "across the probe, in µm",
        "rel_y": "along the probe, in µm",
    }
    return ElectrodesTable(id=np.arange(len(locations)), columns=_columns(table, meanings))


def _as_name(text: str) -> str:
    return re.sub(r"[/\\:]", "_", text) or "0"


def _columns(table: dict[str, np.ndarray], meanings: dict[str, str]) -> list[Any]:
    return [
        VectorData(
            name=name,
            description=meanings.get(name, name.replace("_", " ")),
            data=values.tolist() if values.dtype.kind in "UO" else values,
        )
        for name, values in table.items()
        if len(values) or values.dtype.kind not in "UO"  # an empty column of text has no type
    ]


def _ragged(name: str, description: str, rows: list[np.ndarray], empty: np.ndarray) -> list[Any]:
    values = VectorData(name=name, description=description, data=np.concatenate([empty, *rows]))
    ends = np.cumsum([len(row) for row in rows]).astype(np.uint64)
    return [values, VectorIndex(name=f"{name}_index", data=ends, target=values)]


def _units(sorting: Sorting, table: Columns, electrodes: ElectrodesTable) -> Units:
    table = unit_columns(sorting, table)
    ids = table.pop("unit")
    unit = sorting.channels.voltage_unit
    # NWB fixes waveform_mean's unit as volts, so steps go under another name.
    name, scale = ("waveform_mean", 1e-6) if unit == "µV" else ("waveform_steps", 1.0)
    table[name] = sorting.shapes.means[ids, 0] * scale
    meanings = {
        "amplitude": f"peak amplitude in {unit}",
        "firing_rate": "spikes a second of observed time",
        "waveform_mean": "the mean waveform on the unit's largest channel",
        "waveform_steps": "the mean waveform on the unit's largest channel, in stored steps",
    }
    trains = unit_trains(sorting) or []
    columns = _ragged("spike_times", "in seconds", [trains[id_] for id_ in ids], np.empty(0))
    homes = sorting.shapes.channels[ids, 0]
    if sorting.observed_s is not None:
        spans = [np.asarray(sorting.observed_in(sorting.channels.groups[home])) for home in homes]
        columns += _ragged("obs_intervals", "the time observed", spans, np.empty((0, 2)))
    region = DynamicTableRegion(
        name="electrodes", data=homes, description="its largest channel", table=electrodes
    )
    ends = np.arange(1, len(ids) + 1, dtype=np.uint64)
    columns += [region, VectorIndex(name="electrodes_index", data=ends, target=region)]
    return Units(
        name="units",
        description="Neurons sorted by eigenspike",
        id=ids,
        columns=columns + _columns(table, meanings),
        waveform_rate=None if sorting.rate_hz is None else float(sorting.rate_hz),
        resolution=1 / (sorting.rate_hz or 1e6),
    )


def _add_bursts(file: Any, analysis: DescribedAnalysis, bursts: Columns) -> None:
    module = file.create_processing_module("ecephys", analysis.methods)
    wells = _columns(analysis.wells, dict(METRICS))
    module.add(DynamicTable(name="wells", description="A row a well", columns=wells))
    if np.isfinite(bursts["start_s"]).any():  # bursts that came already cut have no times
        times = {"start_time": bursts.pop("start_s"), "stop_time": bursts.pop("end_s")}
        order = np.argsort(times["start_time"], kind="stable")
        rows = {name: values[order] for name, values in (times | bursts).items()}
        _add_intervals(file, "network_bursts", "A row a burst", rows, {})


def _add_intervals(
    file: Any, name: str, description: str, table: dict[str, np.ndarray], meanings: dict[str, str]
) -> None:
    columns = _columns(table, meanings)
    file.add_time_intervals(TimeIntervals(name=name, description=description, columns=columns))
