"""A model at work on a recording, one block at a time."""

from typing import NamedTuple

import numpy as np

from eigenspike.data import Recording
from eigenspike.preprocessing.blocks import Block
from eigenspike.preprocessing.snippets import delayed_basis, project
from eigenspike.sorting.matching.pursuit import NO_MATCHES, Matches, match
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.motion.estimation import middle_s
from eigenspike.sorting.templates.interpolation import TemplateInterpolator


class MatchedBlock(NamedTuple):
    """A block, with its margins, after its spikes were subtracted."""

    matches: Matches
    residual: np.ndarray  # (channel, sample) whitened
    filtered: np.ndarray  # (sample, channel) untouched
    raw: np.ndarray  # (sample, channel) as stored
    artefacts: np.ndarray
    scores: np.ndarray  # (template, slot, component) the templates as they were at that time


class BlockMatcher:
    def __init__(self, recording: Recording, model: GroupModel) -> None:
        self.recording, self.model = recording, model
        self.window = model.window
        self.basis = model.basis.components
        self._delayed = delayed_basis(self.basis)
        self.first_samples = recording.first_samples
        self.interpolator = TemplateInterpolator(model)

    def first_sample(self, block: Block) -> int:
        """The number of the first sample of the block's margin."""
        return int(self.first_samples[block.segment]) + block.start - self.window.margin

    def shifts_um(self, block: Block, sites: np.ndarray) -> np.ndarray:
        return self.interpolator.shifts_um(middle_s(self.recording, block), sites)

    def match(self, block: Block) -> MatchedBlock:
        preprocessor, templates = self.model.preprocessor, self.model.templates
        filtered, white, artefacts, raw = preprocessor.apply(
            self.recording, block, self.window.margin
        )
        if not len(templates):
            return MatchedBlock(NO_MATCHES, white, filtered, raw, artefacts, templates.scores)
        scores, filters, bank = self.interpolator.at(middle_s(self.recording, block))
        return MatchedBlock(match(white, filters, bank), white, filtered, raw, artefacts, scores)

    def project(
        self,
        signal: np.ndarray,
        starts: np.ndarray,
        channels: np.ndarray,
        components: int | None = None,
    ) -> np.ndarray:
        """(spike, slot, component) scores of the windows at `starts`."""
        return project(signal, starts, channels, self._delayed, components or len(self.basis))
