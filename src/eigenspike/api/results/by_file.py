"""A joined recording, taken apart again: each spike's file, and rates by file."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenspike.bursts.result import BurstAnalysis
from eigenspike.data import Activity, InputFile, SpikeTrains
from eigenspike.data.acquisition import Acquisition
from eigenspike.data.columns import Columns
from eigenspike.data.files import files_by_number, files_by_time
from eigenspike.io.exporters.unit_properties import largest_channels
from eigenspike.io.joining import observed_s
from eigenspike.io.options import Data
from eigenspike.sorting.result import UNASSIGNED, Sorting


def acquisition_of(data: Data) -> Acquisition:
    started, gains = getattr(data, "started", None), getattr(data, "microvolts_per_step", None)
    spans_s = np.empty((0, 2)) if isinstance(data, Activity) else observed_s(data)
    found = Acquisition(
        started and started.isoformat(),
        float(spans_s[0, 0]) if len(spans_s) else 0.0,
        getattr(data, "files", ()),
        None if gains is None else tuple(gains.ravel().tolist()),
    )
    if not (isinstance(data, SpikeTrains) and data.files):
        return found
    wells, well_of = np.unique(data.wells or [""] * len(data.names), return_inverse=True)
    counts = _counts(
        well_of[data.sources], len(wells), files_by_time(data.files, data.times_s), data.files
    )
    return replace(
        found,
        observed_by_file_s=tuple(_observed_by_file_s(data.observed_s, data.files).tolist()),
        spikes_by_well=dict(zip(wells.tolist(), map(tuple, counts.tolist()), strict=True)),
    )


def with_files(sorting: Sorting, files: Sequence[InputFile]) -> Sorting:
    """Give each spike its file, and the time that it would have had in that file alone."""
    if not files:
        return sorting
    spikes = sorting.spikes
    numbers = np.arange(len(spikes.units)) if spikes.samples is None else spikes.samples
    owners = files_by_number(files, numbers)
    times_s = None if spikes.times_s is None else spikes.times_s - _offsets_s(files)[owners]
    return replace(sorting, spikes=replace(spikes, files=owners, file_times_s=times_s))


def unit_rates(sorting: Sorting, files: Sequence[InputFile]) -> Columns:
    """A row a unit and file. Files of cut spikes without times have counts, but no rates."""
    spikes, ids = sorting.spikes, sorting.unit_ids
    assigned = spikes.units != UNASSIGNED
    owners = np.zeros(len(assigned), int) if spikes.files is None else spikes.files
    counts = _counts(spikes.units[assigned], sorting.id_count, owners[assigned], files)[ids]
    groups = [sorting.channels.groups[home] for home in largest_channels(sorting)]
    in_group = {name: _observed_by_file_s(sorting.observed_in(name), files) for name in {*groups}}
    seen_s = np.array([in_group[name] for name in groups]).reshape(counts.shape)
    return {
        "unit": np.repeat(ids, len(files)),
        "file": np.tile([file.name for file in files], len(ids)),
        "observed_s": seen_s.ravel(),
        "num_spikes": counts.ravel(),
        "firing_rate": _rates(counts, seen_s).ravel(),
    }


def well_rates(analysis: BurstAnalysis, bursts: Columns, acquisition: Acquisition) -> Columns:
    """A row a well and file. `bursts` is the table of bursts; each counts where it starts."""
    files, names = acquisition.files, [well.name for well in analysis.wells]
    spikes = np.array([acquisition.spikes_by_well.get(name, [0] * len(files)) for name in names])
    number_of = {name: number for number, name in enumerate(names)}
    wells = np.array([number_of[name] for name in bursts["well"].tolist()], int)
    counts = _counts(wells, len(names), files_by_time(files, bursts["start_s"]), files)
    seen_s = np.tile(acquisition.observed_by_file_s, (len(names), 1))
    return {
        "well": np.repeat(names, len(files)),
        "file": np.tile([file.name for file in files], len(names)),
        "observed_s": seen_s.ravel(),
        "spikes": spikes.ravel(),
        "spikes_per_s": _rates(spikes, seen_s).ravel(),
        "bursts": counts.ravel(),
        "bursts_per_min": 60 * _rates(counts, seen_s).ravel(),
    }


def burst_files(bursts: Columns, files: Sequence[InputFile]) -> Columns:
    """Two more columns for the table of bursts, where there were several files."""
    if not files:
        return {}
    owners = files_by_time(files, bursts["start_s"])
    names = np.array([file.name for file in files])
    return {"file": names[owners], "file_start_s": bursts["start_s"] - _offsets_s(files)[owners]}


def _offsets_s(files: Sequence[InputFile]) -> np.ndarray:
    return np.array([file.offset_s for file in files])


def _counts(
    rows: np.ndarray, count: int, owners: np.ndarray, files: Sequence[InputFile]
) -> np.ndarray:
    """(row, file)."""
    cells = rows.astype(np.int64) * len(files) + owners
    return np.bincount(cells, minlength=count * len(files)).reshape(count, len(files))


def _observed_by_file_s(spans_s: np.ndarray | None, files: Sequence[InputFile]) -> np.ndarray:
    if spans_s is None:
        return np.full(len(files), np.nan)
    return np.array([np.diff(spans_s.clip(file.start_s, file.stop_s)).sum() for file in files])


def _rates(counts: np.ndarray, seen_s: np.ndarray) -> np.ndarray:
    return counts / np.where(seen_s > 0, seen_s, np.nan)
