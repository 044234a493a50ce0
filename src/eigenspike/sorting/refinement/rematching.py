"""Matching the voltage again around a few spikes, whose template was unknown the first time."""

import numpy as np

from eigenspike.compute import in_threads
from eigenspike.data import Recording
from eigenspike.sorting.features.examples import block_edges, blocks_around
from eigenspike.sorting.matching.collection import MatchedSpikes, SpikeCollector, joined
from eigenspike.sorting.matching.matcher import BlockMatcher
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.refinement.outliers import Fits, measure_fits


def rematched(
    recording: Recording, model: GroupModel, spikes: MatchedSpikes, chosen: np.ndarray
) -> tuple[MatchedSpikes, Fits]:
    """In time order, with a fresh match in place of all that overlap the `chosen` spikes."""
    collect = SpikeCollector(BlockMatcher(recording, model))
    peaks = np.rint(model.peak_samples(spikes.starts, spikes.templates)).astype(np.int64)
    length, before = window = model.window
    blocks = blocks_around(recording, peaks[chosen], before, length // 2, window.margin)
    outside = np.searchsorted(block_edges(recording, blocks).ravel(), peaks, side="right") % 2 == 0
    again = joined([spikes.only(outside), *in_threads(collect, blocks)])
    again = again._replace(artefacts=spikes.artefacts).in_time_order()
    return again, measure_fits(model, again)
