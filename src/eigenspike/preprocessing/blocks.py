"""Cutting a recording into fixed blocks, so that neither threads nor workers change a result."""

from typing import NamedTuple

import numpy as np

from eigenspike.data import Recording
from eigenspike.data.sampling import golden_spread
from eigenspike.preprocessing.biquads import high_passed

_SETTLE_PERIODS = 0.75  # of its corner: the high-pass filter all but forgets its start in this time
_BLOCK_VALUES = 2**19  # a block's float32 copies should stay in the processor's cache
_MOST_VALUES = 6 * 2**20  # larger arrays are mapped afresh by the system each time, which is slow
_SHORTEST, _LONGEST = 3072, 98304  # samples; the margins make shorter blocks wasteful


class Block(NamedTuple):
    """Samples `start` to `stop` of one segment."""

    segment: int
    start: int
    stop: int


def block_length(recording: Recording, scale: int = 1) -> int:
    """Longer blocks cost less to set up, and shorter ones spread a sample more widely."""
    length = scale * min(_BLOCK_VALUES // recording.channel_count, _LONGEST)
    length = max(length, _SHORTEST * min(scale, 2))
    return int(min(length, _MOST_VALUES // recording.channel_count)) // 32 * 32


def plan_blocks(recording: Recording, length: int | None = None) -> list[Block]:
    """Blocks that cover every sample once."""
    length = length or block_length(recording)
    return [
        Block(index, start, min(start + length, samples))
        for index, samples in enumerate(map(len, recording.segments))
        for start in range(0, samples, length)
    ]


def scattered(blocks: list[Block], samples: float) -> list[Block]:
    """Blocks with this many samples in all, ordered so that the first few already span the rest."""
    order = np.argsort(np.argsort(golden_spread(np.arange(len(blocks)))))
    chosen = []
    for index in order:
        chosen.append(block := blocks[index])
        if (samples := samples - (block.stop - block.start)) <= 0:
            break
    return chosen


def read_raw(recording: Recording, block: Block, before: int = 0, after: int = 0) -> np.ndarray:
    """(sample, channel) voltage with margins; beyond its ends a segment holds its last value."""
    segment = recording.segments[block.segment]
    start, stop = block.start - before, block.stop + after
    raw = np.asarray(segment.traces[max(start, 0) : min(stop, len(segment))])
    if len(raw) < stop - start:
        raw = np.pad(raw, ((max(-start, 0), max(stop - len(segment), 0)), (0, 0)), mode="edge")
    # The filter is compiled for contiguous int16 and float32 only.
    return np.require(raw, np.int16 if raw.dtype == np.int16 else np.float32, ["C", "W"])


def settling_samples(high_pass_hz: float, rate_hz: float) -> int:
    return round(_SETTLE_PERIODS * rate_hz / high_pass_hz)


def read_filtered(
    recording: Recording, block: Block, before: int, after: int, high_pass_hz: float
) -> np.ndarray:
    """(sample, channel) high-passed voltage with margins."""
    settle = settling_samples(high_pass_hz, recording.rate_hz)
    raw = read_raw(recording, block, before + settle, after)
    return high_passed(raw, high_pass_hz, recording.rate_hz)[settle:]
