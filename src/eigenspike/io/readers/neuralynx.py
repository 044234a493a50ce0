"""Neuralynx: a file for each wire's voltage, and for each tetrode's spikes, all on one clock.

neo starts voltage at zero, keeps wires of unequal range apart and cannot read stereotrodes.
"""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from eigenspike.data import InputError, Recording, Traces, Waveforms
from eigenspike.data.traces import ScaledTraces, SlicedTraces
from eigenspike.io import clock, observed
from eigenspike.io.joining import joined
from eigenspike.io.options import Data, Kinds, ReadOptions
from eigenspike.io.readers import cut
from eigenspike.io.streams import LOWEST_SPIKE_RATE_HZ, Stream, load_one
from eigenspike.io.traces import BlockTraces, StackedTraces

HEADER_BYTES = 16_384
SPIKE_SAMPLES, BLOCK_SAMPLES = 32, 512
WIRES = {".nse": 1, ".nst": 2, ".ntt": 4}
BLOCK = np.dtype(
    [("stamp", "<u8"), ("", "V8"), ("valid", "<u4"), ("values", "<i2", (1, BLOCK_SAMPLES))]
)
EVENT = np.dtype([("", "V6"), ("time_us", "<u8"), ("", "V42"), ("text", "S128")])
JITTER_SAMPLES = 2
LATER_PART = re.compile(r"_0\d{3}$")  # CSC1_0001.ncs follows CSC1.ncs
UNIX_TIME_S = 1e9  # Pegasus counts from 1970; Cheetah from when the amplifier was switched on
OPENED = {
    r"Opened.*?(\d+/\d+/\d{4})\D+(\d+:\d+:\d+)": "%m/%d/%Y %H:%M:%S",
    r"-TimeCreated (\S+) (\d+:\d+:\d+)": "%Y/%m/%d %H:%M:%S",
}


def read(path: Path, options: ReadOptions, want: Kinds) -> Data:
    files = cut.files_with_suffixes(path, [*WIRES, ".ncs"])
    streams = []
    if spiking := [file for file in files if file.suffix.lower() in WIRES]:
        streams.append(Stream("spikes", Waveforms, partial(_waveforms, spiking)))
    by_rate = defaultdict(list)
    for file in files:
        # Channels that were switched off leave a file with only a header.
        if file not in spiking and file.stat().st_size != HEADER_BYTES:
            by_rate[float(_fields(file)["SamplingFrequency"])].append(file)
    streams += [
        Stream(f"{rate_hz:g}Hz", Recording, partial(_parts, own), rate_hz >= LOWEST_SPIKE_RATE_HZ)
        for rate_hz, own in by_rate.items()
    ]
    return load_one(streams, options, want)


def _header(path: Path) -> str:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES).rstrip(b"\0").decode("latin-1")
    if "Neuralynx" not in header[:100]:
        raise InputError(f"{path.name} does not begin with Neuralynx's header.")
    return header


def _fields(path: Path) -> dict[str, str]:
    return dict(re.findall(r"^[ \t]*-(\w+)[ \t]+([^\r\n\0]*)", _header(path), re.MULTILINE))


def _microvolts(fields: dict[str, str]) -> np.ndarray:
    """Negative where the rig turned its input upside down before storing it."""
    sign = -1 if fields.get("InputInverted", "").strip().lower() == "true" else 1
    return sign * 1e6 * np.array(fields.get("ADBitVolts", "").split(), float)


def _started(path: Path, first_s: float) -> datetime | None:
    if first_s > UNIX_TIME_S:
        return datetime.fromtimestamp(0, UTC)
    for pattern, form in OPENED.items():
        if found := re.search(pattern, _header(path)):
            with suppress(ValueError):
                return clock.date_at_zero(
                    datetime.strptime(" ".join(found.groups()), form), first_s
                )
    return None


def _waveforms(files: list[Path]) -> Waveforms:
    """The clock runs on while the rig does not record, which only its events file notes."""
    waveforms = cut.joined([*map(_spikes, files)])
    times_s, events = np.asarray(waveforms.times_s), _events(files[0].parent)
    starts_s, stops_s = (
        events["time_us"][np.char.startswith(events["text"], words)] / 1e6
        for words in (b"Starting Recording", b"Stopping Recording")
    )
    if (spans_s := observed.between_marks_s(starts_s, stops_s, times_s)) is None:
        spans_s = observed.without_unmarked_pauses_s(times_s)
    return replace(waveforms, observed_s=spans_s)


def _events(folder: Path) -> np.ndarray:
    found = [np.empty(0, EVENT)]
    for file in cut.files_with_suffixes(folder, [".nev"]):
        with suppress(InputError):  # A damaged events file costs only its marks.
            found.append(cut.records(file, EVENT, HEADER_BYTES))
    return np.concatenate(found)


def _spikes(path: Path) -> Waveforms:
    fields, wires = _fields(path), WIRES[path.suffix.lower()]
    # Between the time and the samples lie the channel, the unit and eight features.
    record = [("time_us", "<u8"), ("", "V40"), ("values", "<i2", (SPIKE_SAMPLES, wires))]
    spikes = cut.records(path, np.dtype(record), HEADER_BYTES)
    gains, times_s = _microvolts(fields), spikes["time_us"] / 1e6
    electrode = cut.electrode(
        LATER_PART.sub("", path.stem),
        spikes["values"],
        times_s,
        float(fields.get("SamplingFrequency", 0)) or None,
        gains if len(gains) in (1, wires) else None,
    )
    return replace(electrode, started=_started(path, times_s[0]) if len(times_s) else None)


def _parts(files: list[Path]) -> Recording:
    by_part = defaultdict(list)
    for file in files:
        by_part["".join(LATER_PART.findall(file.stem))].append(file)
    groups = [by_part[part] for part in sorted(by_part)]
    parts = [*map(_voltage, groups)]
    parts = [replace(part, started=parts[0].started) for part in parts]
    return joined(parts, [group[0].name for group in groups])


def _voltage(files: list[Path]) -> Recording:
    wires = [BlockTraces.filling(file, HEADER_BYTES, BLOCK) for file in files]
    starts_us = [int(wire.blocks(slice(1))["stamp"][0]) for wire in wires]
    for wire, start_us in zip(wires, starts_us, strict=True):
        if wire.count != wires[0].count or abs(start_us - starts_us[0]) > 1_000:
            raise InputError(
                f"{wire.path.name} and {files[0].name} do not cover the same time. Name one, or "
                "put the files that belong together in a folder of their own."
            )
    fields = [*map(_fields, files)]
    gains = np.array([[*_microvolts(own), np.nan][0] for own in fields])
    traces: Traces = StackedTraces(tuple(wires))
    if (gains < 0).any():
        traces = ScaledTraces(traces, np.where(gains < 0, -1, 1).astype(np.float32))
    blocks = np.memmap(files[0], BLOCK, "r", HEADER_BYTES)
    stamps_us, valid = blocks["stamp"].astype(float), np.minimum(blocks["valid"], BLOCK_SAMPLES)
    rate_hz = _true_rate_hz(stamps_us, float(fields[0]["SamplingFrequency"]))
    segments = []
    # The end of a block that was not filled holds no voltage.
    ends = np.flatnonzero(valid[:-1] < BLOCK_SAMPLES) + 1
    for first, end in pairwise([0, *ends.tolist(), len(valid)]):
        samples = range(first * BLOCK_SAMPLES, (end - 1) * BLOCK_SAMPLES + int(valid[end - 1]))
        runs = clock.even_runs(
            stamps_us[first:end], rate_hz / 1e6, every=BLOCK_SAMPLES, jitter=JITTER_SAMPLES
        )
        segments += clock.from_runs(SlicedTraces(traces, samples=samples), *runs, rate_hz)
    return Recording(
        clock.in_sequence(segments, rate_hz),
        rate_hz,
        tuple(LATER_PART.sub("", file.stem) for file in files),
        microvolts_per_step=np.abs(gains),
        started=_started(files[0], starts_us[0] / 1e6),
    )


def _true_rate_hz(stamps_us: np.ndarray, stated_hz: float) -> float:
    """Older amplifiers sample at a whole number of microseconds, up to 4% off the stated rate."""
    rates_hz = 1e6 * BLOCK_SAMPLES / np.maximum(np.diff(stamps_us), 1)
    if not len(rates_hz := rates_hz[np.abs(rates_hz / stated_hz - 1) < 0.05]):
        return stated_hz
    usual_hz = np.quantile(rates_hz, 0.5, method="higher")
    measured_hz = rates_hz[np.abs(rates_hz / usual_hz - 1) < 0.5 / BLOCK_SAMPLES].mean()
    return stated_hz if abs(measured_hz / stated_hz - 1) < 1e-5 else round(float(measured_hz), 3)
