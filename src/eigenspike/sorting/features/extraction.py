"""Every spike's PCA features, cleaned of the spikes that overlap it."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from eigenspike.compute import in_threads, kernel
from eigenspike.preprocessing.blocks import Block
from eigenspike.preprocessing.detection import PeakDetector, Peaks
from eigenspike.sorting.matching.matcher import BlockMatcher, MatchedBlock
from eigenspike.sorting.result import UNASSIGNED

CLEAR_SD = 8.0  # spikes smaller than this may be those of any distant neuron
_FEATURES, _FEATURES_PER_CHANNEL = 15_000_000, 150_000  # the most values that are held at once
_NEAR_SLOTS = 16


class SpikeFeatures(NamedTuple):
    """One entry a spike."""

    templates: np.ndarray  # the one that matched it, or UNASSIGNED
    sites: np.ndarray  # the channel whose neighbourhood the slots are
    starts: np.ndarray  # of its window, in samples and their fractions, through all segments
    shifts_um: np.ndarray  # where the tissue was
    features: np.ndarray  # (spike, slot, component)

    @property
    def unexplained(self) -> float:
        """The share of large spikes that no template fitted well."""
        large = np.linalg.norm(self.features[:, 0], axis=1) > CLEAR_SD
        return float(np.sum(self.templates[large] == UNASSIGNED) / (large.sum() + 10))


class FeatureExtractor:
    """Matches the templates known so far, then detects what they leave behind."""

    def __init__(self, matcher: BlockMatcher) -> None:
        self.matcher, self.aligner, model = matcher, matcher.model.aligner, matcher.model
        threshold_sd, polarity = model.parameters.threshold_sd, model.parameters.polarity
        self.detector = PeakDetector.build(
            model.preprocessor, matcher.basis[0], threshold_sd, polarity
        )
        numbers, shape = np.empty(0, np.int64), model.templates.scores.shape[1:]
        self._none = SpikeFeatures(
            numbers, numbers, np.empty(0), np.empty(0), np.empty((0, *shape), np.float32)
        )

    def extract(
        self, blocks: list[Block], tick: Callable[[], None] = lambda: None
    ) -> tuple[SpikeFeatures, float]:
        """The spikes of as many of `blocks` as memory allows, and the seconds that those last."""
        recording, shape = self.matcher.recording, self.matcher.model.templates.scores.shape[1:]
        room = (_FEATURES + _FEATURES_PER_CHANNEL * recording.channel_count) // prod(shape)
        features = np.empty((room, *shape), np.float32)  # costs only as far as it is filled
        columns, count, samples = [], 0, 0
        for block, parts in zip(blocks, in_threads(self._extract, blocks), strict=True):
            if count + sum(len(part.sites) for part in parts) > room:
                break
            for part in parts:
                features[count : count + len(part.sites)] = part.features
                columns.append(part[:-1])
                count += len(part.sites)
            samples += block.stop - block.start
            tick()
        templates, sites, starts, shifts_um = map(np.concatenate, zip(*columns, strict=True))
        spikes = SpikeFeatures(templates, sites, starts, shifts_um, features[:count])
        return spikes, samples / recording.rate_hz

    def _extract(self, block: Block) -> tuple[SpikeFeatures, SpikeFeatures]:
        matcher = self.matcher
        matched = matcher.match(block)
        unmatched, partial = self.unmatched(matched, block)
        whole = matcher.window.owned(matched.matches.starts, block) & ~partial
        templates, starts, amplitudes = (column[whole] for column in matched.matches)
        sites = matcher.model.templates.sites[templates]
        features = matcher.project(matched.residual, starts, self.aligner.neighbours[sites])
        rows, origins = np.arange(len(sites)), matcher.model.templates.sites
        self.aligner.add(features, rows, sites, matched.scores, templates, origins, amplitudes)
        starts, shifts_um = starts + matcher.first_sample(block), matcher.shifts_um(block, sites)
        return SpikeFeatures(templates, sites, starts, shifts_um, features), unmatched

    def unmatched(
        self, matched: MatchedBlock, block: Block, *, faint: bool = True
    ) -> tuple[SpikeFeatures, np.ndarray]:
        """The block's spikes that left a peak behind, and which matches are only parts of those.

        An unknown neuron is often explained in part by known ones. Were the rest taken for a spike
        of its own, the neuron would be learned in pieces.
        """
        matcher, aligner = self.matcher, self.aligner
        templates, starts, amplitudes = matched.matches
        heights = (amplitudes * matcher.model.templates.norms[templates]).astype(np.float32)
        known = Peaks(starts, matcher.model.templates.sites[templates], heights)
        left = self.detector.detect(matched.residual, known, faint=faint)
        if not len(left.starts):
            return self._none, np.zeros(len(starts), bool)
        if kriging := matcher.interpolator.kriging:
            back_um = -matcher.shifts_um(block, left.channels)
            left = left._replace(channels=kriging.nearest_sites(left.channels, back_um))

        peaks = Peaks(*map(np.concatenate, zip(known, left, strict=True)))
        owners = _owners(peaks, len(starts), aligner.neighbours, aligner.lags[-1] / 2)
        is_kept = (owners == np.arange(len(owners))) & matcher.window.owned(peaks.starts, block)
        kept = np.flatnonzero(is_kept)
        sites = peaks.channels[kept]
        features = matcher.project(matched.residual, peaks.starts[kept], aligner.neighbours[sites])
        parts = np.flatnonzero(np.append(is_kept, False)[owners[: len(starts)]])
        if len(parts):
            rows, lags = (
                np.searchsorted(kept, owners[parts]),
                starts[parts] - peaks.starts[owners[parts]],
            )
            scores = matched.scores[templates[parts]] @ aligner.delays[aligner.nearest_lags(lags)]
            each, origins = np.arange(len(parts)), known.channels[parts]
            aligner.add(features, rows, sites, scores, each, origins, amplitudes[parts])
        first, shifts_um = matcher.first_sample(block), matcher.shifts_um(block, sites)
        none = np.full(len(kept), UNASSIGNED)
        spikes = SpikeFeatures(none, sites, peaks.starts[kept] + first, shifts_um, features)
        return spikes, owners[: len(starts)] >= 0


@kernel
def _owners(peaks: Peaks, matched: int, neighbours: np.ndarray, reach: float) -> np.ndarray:
    """For each peak that was left over, and each match beside one: the largest of them. Else -1.

    The first `matched` peaks are the matches, in time order.
    """
    starts, channels, heights = peaks
    owners, first = np.full(len(starts), -1), 0
    for left in range(matched, len(starts)):
        while first < matched and starts[first] < starts[left] - reach:
            first += 1
        parts, largest = [left], left
        for other in range(first, matched):
            if starts[other] > starts[left] + reach:
                break
            if channels[other] in neighbours[channels[left], :_NEAR_SLOTS]:
                parts.append(other)
                largest = other if abs(heights[other]) > abs(heights[largest]) else largest
        for part in parts:
            owners[part] = largest
    return owners
