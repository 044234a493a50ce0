"""The older Open Ephys format: a `.continuous` file a channel, and `.spikes` files.

neo reads some `.spikes` files as empty, and fills the pauses of `.continuous` files with zeros.
"""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np

from eigenspike.data import InputError, Recording, Waveforms
from eigenspike.data.spans import union
from eigenspike.io import clock
from eigenspike.io.readers import cut
from eigenspike.io.streams import AUXILIARY_CHANNEL, LOWEST_SPIKE_RATE_HZ, Stream
from eigenspike.io.traces import BlockStamps, BlockTraces, StackedTraces

HEADER_BYTES = 1024
SHAPE_OFFSET = 19  # of a record's channel and sample counts
MIDSCALE = 32_768
BLOCK_SAMPLES = 1024
BLOCK = np.dtype([("stamp", "<i8"), ("", "V4"), ("values", ">i2", (1, BLOCK_SAMPLES)), ("", "V10")])
FINEST_MICROVOLTS = 0.002  # the steps of other inputs are given in volts, so they look finer
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
CHANNEL_FILE = re.compile(r"(?P<stream>.*?)_(?P<kind>[A-Za-z]*)(?P<number>\d+)(?P<run>_\d+)?")


def streams(path: Path) -> list[Stream]:
    """Those of the one file that is named, or of a folder and its Record Nodes."""
    folder = path if path.is_dir() else path.parent
    files = [path]
    if path.suffix not in (".continuous", ".spikes"):
        nodes = [folder, *sorted(folder.glob("Record Node */"))]
        files = [
            file
            for node in nodes
            for file in cut.files_with_suffixes(node, [".continuous", ".spikes"])
        ]
    found = _channel_streams(folder, [file for file in files if file.suffix == ".continuous"])
    if spiking := [file for file in files if file.suffix == ".spikes"]:
        found.append(Stream("spikes", Waveforms, partial(_waveforms, spiking)))
    return found


def is_electrode(name: str, bit_volts: float) -> bool:
    return not AUXILIARY_CHANNEL.search(name) and abs(bit_volts) > FINEST_MICROVOLTS


def _header(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES).decode("latin-1")
    fields = dict(re.findall(r"header\.(\w+) = '?([^;']*)", header))
    if "Open Ephys" not in fields.get("format", ""):
        raise InputError(f"{path.name} does not begin with Open Ephys's header.")
    return fields


def _created(header: dict[str, str]) -> datetime | None:
    """Written as 03-Apr-2025 13:38:45, in English whatever the locale, and once without colons."""
    found = re.match(r"(\d+)-(\w+)-(\d+) (\d\d?):?(\d\d):?(\d\d)$", header.get("date_created", ""))
    if not found or found[2] not in MONTHS:
        return None
    day, month, year, *time = found.groups()
    return clock.date(int(year), MONTHS.index(month) + 1, int(day), *map(int, time))


def _channel_streams(folder: Path, files: list[Path]) -> list[Stream]:
    groups = defaultdict(list)
    for file in files:
        if (name := CHANNEL_FILE.fullmatch(file.stem)) is None:
            raise InputError(f"{file.name} is not named as Open Ephys names a channel's file.")
        # Some versions name every file by a bare number, so only the header tells its kind.
        header = _header(file)
        is_neural = is_electrode(header["channel"], float(header["bitVolts"]))
        kind = name["kind"] or ("" if is_neural else "AUX")
        stream = file.parent.relative_to(folder) / f"{name['stream']}_{kind}{name['run'] or ''}"
        is_neural &= float(header["sampleRate"]) >= LOWEST_SPIKE_RATE_HZ
        groups[stream.as_posix(), is_neural].append(file)
    return [
        Stream(name, Recording, partial(_recording, paths), is_neural)
        for (name, is_neural), paths in groups.items()
    ]


def _recording(paths: list[Path]) -> Recording:
    headers = [*map(_header, paths)]
    channels = tuple(BlockTraces.filling(path, HEADER_BYTES, BLOCK) for path in paths)
    rate_hz = float(headers[0]["sampleRate"])
    traces, counter = StackedTraces(channels), BlockStamps(channels[0])
    recording = Recording(
        clock.from_counter(traces, counter, rate_hz, every=BLOCK_SAMPLES),
        rate_hz,
        tuple(header["channel"] for header in headers),
        microvolts_per_step=np.array([float(header["bitVolts"]) for header in headers]),
    )
    started = clock.date_at_zero(_created(headers[0]), recording.segments[0].start_s)
    return replace(recording, started=started)


def _waveforms(files: list[Path]) -> Waveforms:
    """Recording was paused wherever the number of the recording changes."""
    electrodes, numbers = zip(*map(_spikes, files), strict=True)
    waveforms, recordings = cut.joined(electrodes), np.concatenate(numbers)
    times_s = [np.asarray(waveforms.times_s)[recordings == each] for each in np.unique(recordings)]
    spans_s = union(np.array([[own.min(), own.max()] for own in times_s]))
    return replace(waveforms, observed_s=spans_s if len(spans_s) > 1 else None)


def _spikes(path: Path) -> tuple[Waveforms, np.ndarray]:
    """With the number of the recording that each is in."""
    fields = _header(path)
    if float(fields["version"]) < 0.4:
        raise InputError(f"{path.name} has format version {fields['version']}; 0.4 is the oldest.")
    first = np.fromfile(path, np.uint8, SHAPE_OFFSET + 4, offset=HEADER_BYTES).tobytes()
    shape = np.frombuffer(first[SHAPE_OFFSET:].ljust(4, b"\0"), "<u2").tolist()
    channels, samples = shape if first else (int(fields["num_channels"]), 40)
    record = np.dtype(
        [
            ("", "V1"),
            ("sample", "<i8"),
            ("", "V10"),
            ("shape", "<u2", 2),
            ("", "V19"),  # unit, electrode, channel, colour, projections and rate
            ("values", "<u2", (channels, samples)),
            ("steps_per_mv", "<f4", (channels,)),
            ("", f"V{2 * channels}"),  # thresholds
            ("recording", "<u2"),
        ]
    )
    spikes = cut.records(path, record, HEADER_BYTES)
    if (spikes["shape"] != shape).any() or not channels * samples:
        raise InputError(f"The records of {path.name} differ in size; it is damaged.")
    rate_hz = float(fields["sampleRate"])
    steps_per_mv = spikes["steps_per_mv"][:1].astype(float)
    electrode = cut.electrode(
        path.stem,
        (spikes["values"] ^ MIDSCALE).view(np.int16).transpose(0, 2, 1),
        spikes["sample"] / rate_hz,
        rate_hz,
        1e3 / steps_per_mv if steps_per_mv.size and (steps_per_mv > 0).all() else None,
    )
    first_s = spikes["sample"][:1].sum() / rate_hz
    started = clock.date_at_zero(_created(fields), first_s)
    return replace(electrode, started=started), spikes["recording"]
