"""Plexon `.plx` spikes and wideband voltage.

neo takes tens of times longer over spikes and does not join tetrodes. In voltage it ignores pauses,
and misplaces blocks of unequal length.
"""

import struct
from array import array
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenspike.data import InputError, Recording, Waveforms
from eigenspike.io import clock
from eigenspike.io.observed import between_marks_s
from eigenspike.io.options import Data, Kinds, ReadOptions
from eigenspike.io.streams import LOWEST_SPIKE_RATE_HZ, Stream, load_one
from eigenspike.io.traces import StackedTraces

SPIKE, EVENT, CONTINUOUS = 1, 4, 5
START, STOP = 258, 259  # the channels of events, which mark a pause too
BLOCK_WORDS = 8  # type, time (three words), channel, unit, waveforms, samples
OTHER_CHANNEL_BYTES = 296


def _layout(size: int, **fields: tuple[int, str]) -> np.dtype:
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


HEADER = _layout(
    7504,
    magic=(0, "S4"),
    version=(4, "<i4"),
    clock_hz=(136, "<i4"),
    channel_counts=(140, "3<i4"),  # of spikes, events and continuous signals
    date=(160, "6<i4"),
    rate_hz=(188, "<i4"),
    last_tick=(192, "<f8"),
    wires=(201, "u1"),
    bits=(202, "u1"),
    slow_bits=(203, "u1"),
    range_mv=(204, "<u2"),
    slow_range_mv=(206, "<u2"),
    preamplifier=(208, "<u2"),
)
SPIKE_CHANNEL = _layout(1020, name=(0, "S32"), number=(64, "<i4"), gain=(80, "<i4"))
CONTINUOUS_CHANNEL = _layout(
    OTHER_CHANNEL_BYTES,
    name=(0, "S32"),
    number=(32, "<i4"),
    rate_hz=(36, "<i4"),
    gain=(40, "<i4"),
    preamplifier=(48, "<i4"),
)


@dataclass(frozen=True, eq=False)
class FragmentTraces:
    """One channel, whose samples lie in blocks all through the file."""

    path: Path
    offset: int
    starts: np.ndarray  # (block,) in words from the offset
    edges: np.ndarray  # (block + 1,) the number of each one's first sample, then the length

    @property
    def shape(self) -> tuple[int, ...]:
        return int(self.edges[-1]), 1

    def __getitem__(self, samples: slice, /) -> np.ndarray:
        numbers = np.arange(*samples.indices(self.shape[0]))
        blocks = np.searchsorted(self.edges, numbers, side="right") - 1
        words = np.memmap(self.path, "<i2", "r", self.offset)
        return np.asarray(words[self.starts[blocks] + numbers - self.edges[blocks], None])


def read(path: Path, options: ReadOptions, want: Kinds) -> Data:
    stored = np.asarray(np.memmap(path, np.uint8, "r"))
    if stored[:4].tobytes() != b"PLEX":
        raise InputError("It does not begin with Plexon's header.")
    header = np.frombuffer(stored, HEADER, 1)[0]
    spiking, events, continuous = header["channel_counts"].tolist()
    channels = np.frombuffer(stored, SPIKE_CHANNEL, spiking, HEADER.itemsize)
    offset = HEADER.itemsize + channels.nbytes + events * OTHER_CHANNEL_BYTES
    signals = np.frombuffer(stored, CONTINUOUS_CHANNEL, continuous, offset)
    body = stored[offset + signals.nbytes :]
    starts = _block_starts(body)
    words = body.view("<u2")
    kinds = words[starts]

    streams = []
    if len(spikes := starts[kinds == SPIKE]):
        cut_out = partial(_waveforms, header, channels, words, spikes, starts[kinds == EVENT])
        streams.append(Stream("spikes", Waveforms, cut_out))
    fragments = starts[kinds == CONTINUOUS]
    by_prefix = defaultdict(list)  # WB is wideband, SPKC filtered for spikes, FP and AI neither
    for signal in signals[np.isin(signals["number"], words[fragments + 4])]:
        by_prefix[_name(signal).rstrip("0123456789 ")].append(signal)
    for prefix, own in by_prefix.items():
        is_neural = own[0]["rate_hz"] >= LOWEST_SPIKE_RATE_HZ and prefix != "AI"
        is_neural &= prefix != "SPKC" or "WB" not in by_prefix
        body_at = offset + signals.nbytes
        load = partial(_recording, path.absolute(), body_at, header, own, words, fragments)
        streams.append(Stream(prefix, Recording, load, is_neural))
    started = clock.date(*header["date"].tolist())
    return replace(load_one(streams, options, want), started=started)  # type: ignore[arg-type]


def _name(channel: np.void) -> str:
    return channel["name"].split(b"\0")[0].decode("latin-1")


def _block_headers(words: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return sliding_window_view(words, BLOCK_WORDS)[starts].astype(np.int64)


def _ticks(blocks: np.ndarray) -> np.ndarray:
    return blocks[:, 1] << 32 | blocks[:, 3] << 16 | blocks[:, 2]


def _recording(
    path: Path,
    offset: int,
    header: np.void,
    signals: list[np.void],
    words: np.ndarray,
    starts: np.ndarray,
) -> Recording:
    numbers, wires = words[starts + 4], []
    for signal in signals:
        own = starts[numbers == signal["number"]]
        lengths = words[own + 6].astype(np.int64) * words[own + 7]
        wires.append(FragmentTraces(path, offset, own + BLOCK_WORDS, np.r_[0, lengths.cumsum()]))
    rate_hz = float(signals[0]["rate_hz"])
    ticks = _ticks(_block_headers(words, wires[0].starts - BLOCK_WORDS))
    runs = wires[0].edges[:-1], np.rint(ticks * rate_hz / int(header["clock_hz"]))
    range_mv, bits = (
        (header["slow_range_mv"], header["slow_bits"]) if header["version"] >= 103 else (5000, 12)
    )
    gains = [
        float(s["gain"]) * (s["preamplifier"] if header["version"] >= 102 else 1000)
        for s in signals
    ]
    return Recording(
        clock.in_sequence(clock.from_runs(StackedTraces(tuple(wires)), *runs, rate_hz), rate_hz),
        rate_hz,
        tuple(map(_name, signals)),
        microvolts_per_step=_microvolts(range_mv, bits, np.array(gains)),
    )


def _block_starts(data: np.ndarray) -> np.ndarray:
    """Where each block begins, in words. Only its header says where the next one does."""
    unpack, view = struct.Struct("<H10xHH").unpack_from, data.data
    starts, position = array("q"), 0
    while position + 2 * BLOCK_WORDS <= len(view):
        kind, waveforms, samples = unpack(view, position)
        if kind not in (SPIKE, EVENT, CONTINUOUS):
            raise InputError(f"Its block {len(starts) + 1:,} is of no known type; it is damaged.")
        starts.append(position >> 1)
        position += 2 * (BLOCK_WORDS + waveforms * samples)
    if position != len(view):
        raise InputError("It ends in the middle of a block; copy it again.")
    return np.array(starts, np.int64)


def _waveforms(
    header: np.void, channels: np.ndarray, words: np.ndarray, starts: np.ndarray, events: np.ndarray
) -> Waveforms:
    blocks = _block_headers(words, starts)
    samples = blocks[:, 6] * blocks[:, 7]
    if samples.min() != samples.max() or blocks[:, 6].max() > 1:
        raise InputError("Its spikes differ in length, or some were saved without waveforms.")
    ticks = _ticks(blocks)
    values = sliding_window_view(words, BLOCK_WORDS + samples[0])[starts, BLOCK_WORDS:].view("<i2")
    row_of = {number: row for row, number in enumerate(channels["number"].tolist())}
    numbers, which = np.unique(blocks[:, 4], return_inverse=True)
    rows = np.array([row_of[number] for number in numbers.tolist()])[which]

    # A tetrode's spike is a block on each of its wires, all with one time.
    wires = max(int(header["wires"]), 1) if header["version"] >= 103 else 1
    order = np.lexsort((rows, rows // wires, ticks)) if wires > 1 else np.arange(len(rows))
    if len(order) % wires or (rows[order].reshape(-1, wires) % wires != np.arange(wires)).any():
        raise InputError(f"It has {wires} wires a group, but some spikes are not on all of them.")
    order = order.reshape(-1, wires)
    recorded, groups = np.unique(rows[order[:, 0]], return_inverse=True)
    return Waveforms(
        values[order].transpose(0, 2, 1),
        groups.astype(np.int32),
        tuple(map(_name, channels[recorded])),
        float(header["rate_hz"] or header["clock_hz"]),
        ticks[order[:, 0]] / int(header["clock_hz"]),
        _microvolts_per_step(header, channels["gain"][recorded[:, None] + np.arange(wires)]),
        _observed_s(header, _block_headers(words, events), ticks),
    )


def _observed_s(header: np.void, events: np.ndarray, ticks: np.ndarray) -> np.ndarray | None:
    """Between the marks of starting and stopping, or else from zero to the header's last tick."""
    starts, stops = (_ticks(events[events[:, 4] == channel]) for channel in (START, STOP))
    if header["last_tick"] >= ticks.max():
        starts, stops = starts if len(starts) else np.zeros(1), np.r_[stops, header["last_tick"]]
    return between_marks_s(*(each / int(header["clock_hz"]) for each in (starts, stops, ticks)))


def _microvolts_per_step(header: np.void, gains: np.ndarray) -> np.ndarray | None:
    range_mv, bits = (
        (header["range_mv"], header["bits"]) if header["version"] >= 103 else (3000, 12)
    )
    preamplifier = header["preamplifier"] if header["version"] >= 105 else 1000
    return _microvolts(range_mv, bits, float(preamplifier) * gains)


def _microvolts(range_mv: int, bits: int, gains: np.ndarray) -> np.ndarray | None:
    return 1e3 * int(range_mv) / 2.0 ** (int(bits) - 1) / gains if (gains > 0).all() else None
