"""The pass over the whole recording: a few scores for every spike, matched or not."""

from typing import NamedTuple

import numpy as np

from eigenspike.compute import kernel
from eigenspike.data.sampling import golden_spread
from eigenspike.preprocessing.artefacts import find_dropouts
from eigenspike.preprocessing.blocks import Block
from eigenspike.preprocessing.snippets import cut_filtered
from eigenspike.sorting.clipping import extremes_near
from eigenspike.sorting.features.extraction import CLEAR_SD, FeatureExtractor
from eigenspike.sorting.matching.matcher import BlockMatcher, MatchedBlock
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.result import UNASSIGNED

_SHOWN_SPIKES = 80  # about this many of each template are averaged for display


class MatchedSpikes(NamedTuple):
    """The spikes of some blocks. Joining parts field by field gives those of all their blocks."""

    starts: np.ndarray  # of each window, in samples and their fractions, through all segments
    templates: np.ndarray  # UNASSIGNED for a peak that was left over, with the matches beside it
    sites: np.ndarray  # the channel whose neighbourhood its slots are
    amplitudes: np.ndarray  # as multiples of its template
    scores: np.ndarray  # (spike, slot, component) float16; as if alone, and with the tissue at rest
    extremes: np.ndarray  # (spike, 2) the lowest and highest stored value at its peak, or NaN
    shown_starts: np.ndarray  # (shown spike,)
    shown_templates: np.ndarray
    shown: np.ndarray  # (shown spike, slot, sample) high-passed, in noise SDs
    artefacts: np.ndarray  # (span, 2) samples

    def only(self, chosen: np.ndarray) -> "MatchedSpikes":
        """These spikes, with the same snippets and artefacts."""
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return self._replace(
            **{name: getattr(self, name).take(rows, axis=0) for name in self._fields[:6]}
        )

    def scores_of(self, chosen: np.ndarray) -> np.ndarray:
        """The scores of the spikes with these indices, as float32."""
        return _single_precision(self.scores.take(chosen, axis=0).view(np.uint16))

    def in_time_order(self) -> "MatchedSpikes":
        return self.only(np.argsort(self.starts, kind="stable"))


@kernel
def _single_precision(halves: np.ndarray) -> np.ndarray:
    """From the bits of finite float16 values. NumPy takes ten times as long."""
    flat, singles = halves.ravel(), np.empty(halves.size, np.float32)
    for i in range(len(flat)):
        bits = np.uint32((flat[i] & 0x8000) << 16 | (flat[i] & 0x7FFF) << 13)
        singles[i] = bits.view(np.float32) * np.float32(2.0**112)  # the exponents' biases differ
    return singles.reshape(halves.shape)


def shown_snippets(
    model: GroupModel, filtered: np.ndarray, starts: np.ndarray, templates: np.ndarray
) -> np.ndarray:
    """(spike, slot, sample) voltage around each one's own peak, in noise SDs."""
    window, channels = model.window, model.shown_channels[templates]
    centred = starts + model.peak_offsets[templates] - window.before
    snippets = cut_filtered(filtered, centred, channels, window.length)
    return (snippets * np.nan_to_num(1 / model.preprocessor.noise)[channels, None]).astype(
        np.float16
    )


def joined(parts: list[MatchedSpikes]) -> MatchedSpikes:
    return MatchedSpikes(*map(np.concatenate, zip(*parts, strict=True)))


class SpikeCollector:
    def __init__(self, matcher: BlockMatcher) -> None:
        self.matcher, self.extractor = matcher, FeatureExtractor(matcher)
        model, recording = matcher.model, matcher.recording
        expected = model.templates.rates_hz * recording.sample_count / recording.rate_hz
        self.shown_shares = _SHOWN_SPIKES / expected
        self.slots, self.components = model.kept_scores
        # The fit pulls amplitudes towards one, which would hide how much they vary.
        self.stretches = 1 + (model.templates.spreads * model.templates.norms) ** -2

    def nothing(self) -> MatchedSpikes:
        """No spikes, in arrays of the right shapes and types."""
        scores = np.empty((0, self.slots, self.components), np.float16)
        shown = np.empty(
            (0, self.matcher.model.shown_channels.shape[1], self.matcher.window.length), np.float16
        )
        starts, numbers, sizes = np.empty(0), np.empty(0, np.int32), np.empty(0, np.float32)
        extremes, spans = np.empty((0, 2), np.float32), np.empty((0, 2), np.int64)
        per_spike = starts, numbers, numbers, sizes, scores, extremes
        return MatchedSpikes(*per_spike, starts, numbers, shown, spans)

    def __call__(self, block: Block) -> MatchedSpikes:
        matcher, window, model = self.matcher, self.matcher.window, self.matcher.model
        matched, first = matcher.match(block), matcher.first_sample(block)
        templates, starts, _ = matched.matches
        centred = starts + model.peak_offsets[templates] - window.before  # on each one's own peak
        owned = window.owned(centred, block)
        templates, starts, amplitudes = (column[owned] for column in matched.matches)
        sites = model.templates.sites[templates]
        channels = model.preprocessor.neighbours[sites, : self.slots]
        scores = matcher.project(matched.residual, starts, channels, self.components)
        at_rest = model.templates.scores[templates, : self.slots, : self.components]
        scores += amplitudes[:, None, None] * at_rest
        amplitudes = 1 + (amplitudes - 1) * self.stretches[templates]
        extremes = extremes_near(matched.raw, centred[owned] + window.before, sites)
        left_starts, left_sites, left_scores = self._left_over(matched, block)

        shown = golden_spread(np.rint(starts + first)) < self.shown_shares[templates]
        dropouts = find_dropouts(matched.filtered, model.preprocessor.noise, model.rate_hz)
        spans = np.concatenate([matched.artefacts, dropouts])
        spans = spans.clip(window.margin, window.margin + block.stop - block.start)
        return MatchedSpikes(
            np.concatenate([starts + first, left_starts]),
            np.concatenate([templates, np.full(len(left_sites), UNASSIGNED)], dtype=np.int32),
            np.concatenate([sites, left_sites], dtype=np.int32),
            np.concatenate([amplitudes, np.full(len(left_sites), np.nan)], dtype=np.float32),
            np.concatenate([scores, left_scores], dtype=np.float16),
            np.concatenate([extremes, np.full((len(left_sites), 2), np.nan)], dtype=np.float32),
            starts[shown] + first,
            templates[shown].astype(np.int32),
            shown_snippets(model, matched.filtered, starts[shown], templates[shown]),
            spans[spans[:, 1] > spans[:, 0]] + first,
        )

    def _left_over(self, matched: MatchedBlock, block: Block) -> tuple[np.ndarray, ...]:
        """The starts, sites and scores of the clear spikes that no template explains."""
        left, _ = self.extractor.unmatched(matched, block, faint=False)
        _, sites, starts, shifts_um, features = left
        if not len(sites):
            return starts, sites, features[:, : self.slots, : self.components]
        if kriging := self.matcher.interpolator.kriging:
            for site in np.unique(sites[shifts_um != 0]):
                own = sites == site
                features[own] = kriging.move(features[own], site, -shifts_um[own])
        scores = features[:, : self.slots, : self.components]
        clear = np.einsum("ikr,ikr->i", scores, scores) > CLEAR_SD**2 + self.slots * self.components
        # The filter starts and ends a segment with a step of its own.
        within = starts - self.matcher.first_samples[block.segment]
        last = len(self.matcher.recording.segments[block.segment]) - self.matcher.window.length
        clear &= (within > 0) & (within < last)
        return starts[clear], sites[clear], scores[clear]
