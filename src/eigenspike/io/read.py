"""The one way in: a path or an object becomes voltage, waveforms, spike times or activity."""

import warnings
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from eigenspike.data import InputError, Recording, SpikeTrains, Waveforms
from eigenspike.io import limits
from eigenspike.io.arrays.variables import interpret
from eigenspike.io.choices import listing
from eigenspike.io.discovery.folders import SORTER_OUTPUT, find_recordings
from eigenspike.io.discovery.formats import find_format, recognise
from eigenspike.io.discovery.series import read_series
from eigenspike.io.failures import reading
from eigenspike.io.geometry.checks import check_sources, check_wiring, is_in_micrometres, too_close
from eigenspike.io.geometry.probe import with_group_places, with_places, with_probe
from eigenspike.io.notes import note
from eigenspike.io.options import ANY, KIND_NAMES, Data, Kinds, ReadOptions
from eigenspike.io.trains import times_of


def read(source: Any, *, want: Kinds = ANY, **options: Any) -> Data:
    """Read a file, a folder or an object. `options` are the fields of ReadOptions.

    `want` names the kinds that the caller can use, the preferred first; it decides between
    the contents of a file that holds several.

    >>> read(np.zeros((30_000, 4)), rate_hz=30_000).channel_count
    4
    """
    known = [field.name for field in fields(ReadOptions)]
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f"There is no option {unknown[0]!r}; reading takes {', '.join(known)}.")
    settings = ReadOptions(**options)
    if not isinstance(source, str | PathLike):
        return _finished(_from_object(source, settings, want), settings, want)
    path = Path(source).expanduser()
    with reading(path, "the format that its name suggests"):
        found = _recordings_at(path, settings, want)
        if len(found) == 1:
            path, data = found[0], _load(found[0], settings, want)
        elif series := Recording in want and read_series(
            found, settings, partial(_load, want=want)
        ):
            data = series
        else:
            inside = listing(each.relative_to(path) for each in found)
            raise InputError(
                f"The folder holds several recordings: {inside}. Name one, or use `batch`. If they "
                "are parts of one recording, name them all, in order."
            )
    with reading(path, "a recording"):
        is_headerless = found[0].is_file() and _format_of(found[0], settings) == "binary"
        return _finished(data, settings, want, count_is_certain=not is_headerless)


def _recordings_at(path: Path, options: ReadOptions, want: Kinds) -> list[Path]:
    """A file or a rig's folder stands for itself, and any other folder for what it holds."""
    if not path.is_dir() or options.format not in (None, "binary"):
        return [path]
    name = recognise(path)
    if name is not None and (name not in SORTER_OUTPUT or SpikeTrains in want):
        return [path]
    if not (found := find_recordings(path, want)):
        raise InputError("The folder holds no recording that is recognised; name a file in it.")
    return found


def _format_of(path: Path, options: ReadOptions) -> str:
    return options.format.lower() if options.format else recognise(path) or "binary"


def _load(path: Path, options: ReadOptions, want: Kinds) -> Data:
    with reading(path, "the format that its name suggests"):
        name = _format_of(path, options)
    form = find_format(name)
    note(f"Read as {form.title}.")
    with reading(path, form.title):
        reader = import_module(f"eigenspike.io.{form.module}")
        # The reader of headerless files checks their layout unless the user named the format.
        return reader.read(
            path, options if name == "binary" else replace(options, format=name), want
        )


def _from_object(source: Any, options: ReadOptions, want: Kinds) -> Data:
    if isinstance(source, ANY):
        return source  # type: ignore[return-value]
    # Judged by their methods, so that neither library is imported to read a plain array.
    if hasattr(source, "get_traces"):
        from eigenspike.io.readers.spikeinterface import from_recording

        return from_recording(source)
    if hasattr(source, "get_unit_spike_train"):
        from eigenspike.io.readers.spikeinterface import from_sorting

        return from_sorting(source)
    if hasattr(source, "columns") and SpikeTrains in want:
        from eigenspike.io.tables import spike_table

        return spike_table.read(source, options, want)
    if isinstance(source, Mapping):
        variables = {str(name): np.asarray(value) for name, value in source.items()}
    elif isinstance(source, list | tuple) and _is_cell_array(source, want):
        variables = {"array": list(source)}  # type: ignore[dict-item]
    elif isinstance(source, list | tuple) or hasattr(source, "__array__"):
        variables = {"array": np.asarray(source)}
    else:
        raise InputError(
            f"A {type(source).__name__} cannot be read. Give a path, an array, a DataFrame, or a "
            "SpikeInterface recording or sorting."
        )
    return interpret(variables, options, want, in_memory=True)


def _is_cell_array(items: list[Any] | tuple[Any, ...], want: Kinds) -> bool:
    """Whether a list holds one item for each electrode, rather than the rows of one array."""
    shapes = {np.shape(item) for item in items}
    return len(shapes) > 1 or (Waveforms not in want and all(len(s) == 1 for s in shapes))


def _finished(
    data: Data, options: ReadOptions, want: Kinds, *, count_is_certain: bool = True
) -> Data:
    """Check the kind and the limits, and add what the options supply."""
    times_suffice = Waveforms not in want and SpikeTrains in want
    if times_suffice and isinstance(data, Waveforms) and data.times_s is not None:
        data = times_of(data)
    if not isinstance(data, want):
        advice = "Sort it first." if SpikeTrains in want else "Give it to `bursts` instead."
        needed = " or ".join(KIND_NAMES[kind] for kind in want)
        raise InputError(f"It holds {KIND_NAMES[type(data)]}, not {needed}. {advice}")
    if options.duration_s is not None:
        data = _lasting(data, options.duration_s)
    limits.check_data(data)
    if isinstance(data, Recording | Waveforms):
        data = _calibrated(data, options)
    if isinstance(data, Recording):
        return _with_geometry(data, options, count_is_certain)
    if isinstance(data, Waveforms):
        if options.probe is None:
            return data
        data = with_group_places(data, options.probe)
    elif options.probe is not None:
        data = with_places(data, options.probe)
    if data.positions_um is not None and options.probe is not None:
        check_sources(data.positions_um.reshape(-1, 2))
    return data


def _lasting(data: Data, duration_s: float) -> Data:
    """The user knows how long a file of spikes was recorded for, though its end was silent."""
    if not isinstance(data, SpikeTrains | Waveforms) or data.times_s is None:
        raise InputError("`duration_s` is for spikes with times; this input has its own length.")
    if len(data.times_s) and not 0 <= data.times_s.min() <= data.times_s.max() <= duration_s:
        raise InputError(
            f"Its spikes run from {data.times_s.min():g} to {data.times_s.max():g} s, which is not "
            f"within a `duration_s` of {duration_s:g}. Use `to_s` to analyse a part."
        )
    return replace(data, observed_s=np.array([[0.0, duration_s]]))


def _with_geometry(recording: Recording, options: ReadOptions, count_is_certain: bool) -> Recording:
    if options.probe is not None:
        recording = with_probe(recording, options.probe, count_is_certain=count_is_certain)
    if (probe := recording.probe) is None:
        return recording
    if not is_in_micrometres(probe):
        if options.probe is not None:
            raise too_close(probe.positions_um)
        warnings.warn("The positions in the file are not in µm, and are not used.", stacklevel=2)
        return replace(recording, probe=None)
    if options.probe is not None and options.format is None:
        check_wiring(recording, probe)
    return recording


def _calibrated(data: Recording | Waveforms, options: ReadOptions) -> Recording | Waveforms:
    """Take the user's gain, and no stored gain that could not be one."""
    gains = data.microvolts_per_step
    if options.gain_uv is not None:
        if isinstance(data, Waveforms):
            gains = np.full((len(data.group_names), data.values.shape[2]), options.gain_uv)
        else:
            gains = np.full(data.channel_count, options.gain_uv)
    elif gains is not None and not ((np.abs(gains) > 1e-12) & (np.abs(gains) < 1e12)).all():
        gains = None
    rate_hz: Any = options.rate(data.rate_hz)
    if gains is data.microvolts_per_step and rate_hz == data.rate_hz:
        return data
    return replace(data, rate_hz=rate_hz, microvolts_per_step=gains)
