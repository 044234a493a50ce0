"""Reading the voltage again around a few chosen spikes."""

from collections.abc import Callable

import numpy as np

from eigenspike.compute import in_threads
from eigenspike.data import Recording
from eigenspike.data.spans import union
from eigenspike.preprocessing.blocks import Block, block_length
from eigenspike.preprocessing.preprocessor import PreprocessedBlock
from eigenspike.sorting.matching.matcher import BlockMatcher
from eigenspike.sorting.members import members_of

_SETUP_VALUES = 2**17  # starting a block costs as much as working through this much voltage

Cutter = Callable[[PreprocessedBlock, np.ndarray, np.ndarray], np.ndarray]
"""Takes a block, some spikes' starts within it and their indices; gives a row for each."""


def blocks_around(
    recording: Recording, samples: np.ndarray, before: int, after: int, margin: int
) -> list[Block]:
    """Rising blocks that hold these samples and some around them. Short gaps are read through."""
    gap = 2 * margin + _SETUP_VALUES // recording.channel_count
    (segments, within), blocks, step = recording.locate(samples), [], block_length(recording)
    for segment, own in enumerate(members_of(segments, len(recording.segments))):
        spans = union(within[own, None] + [-before, after + gap]) - [0, gap]
        for start, stop in spans.clip(0, len(recording.segments[segment])).tolist():
            blocks += [Block(segment, at, min(at + step, stop)) for at in range(start, stop, step)]
    return blocks


def block_edges(recording: Recording, blocks: list[Block]) -> np.ndarray:
    """(block, 2) their starts and stops, counted through all segments."""
    table = np.array(blocks, np.int64).reshape(-1, 3)
    return table[:, 1:] + recording.first_samples[table[:, :1]]


def read_around(matcher: BlockMatcher, starts: np.ndarray, cutter: Cutter) -> np.ndarray:
    """A row for each of the windows at `starts`, which count through all segments."""
    recording, window = matcher.recording, matcher.window
    segments, within = recording.locate(np.rint(starts).astype(np.int64) + window.before)
    peaks = recording.first_samples[segments] + within
    blocks = blocks_around(recording, peaks, 0, 1, window.margin)
    owners = np.searchsorted(block_edges(recording, blocks)[:, 1], peaks, side="right")
    members = members_of(owners, len(blocks))

    def read(task: tuple[Block, np.ndarray]) -> np.ndarray:
        block, own = task
        voltage = matcher.model.preprocessor.apply(recording, block, window.margin)
        return cutter(voltage, starts[own] - matcher.first_sample(block), own)

    rows = list(in_threads(read, zip(blocks, members, strict=True)))
    return np.concatenate(rows)[np.argsort(np.concatenate(members))]
