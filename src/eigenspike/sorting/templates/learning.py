"""Learning the templates: extract features, cluster, and extract again with what was learned.

Subtracting known spikes before clustering follows Kilosort4 (Pachitariu et al. 2024).
"""

from dataclasses import replace
from itertools import count

from eigenspike.data import Progress, Recording
from eigenspike.preprocessing.blocks import block_length, scattered
from eigenspike.sorting.clustering.prune import neurons_among
from eigenspike.sorting.clustering.split_merge import join, split
from eigenspike.sorting.features.extraction import FeatureExtractor
from eigenspike.sorting.matching.matcher import BlockMatcher
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.templates.estimation import compute_templates

_SAMPLE_S = 60.0  # this shows a neuron that fires at 0.2 Hz
_LEAST_SHARE, _MOST_SHARE = 0.1, 0.6  # of the recording; refinement sees all of it in any case
_SAMPLE_VALUES = 9e6  # few channels are cheap, and need more spikes to tell their neurons apart
_EARLY_ROUNDS = (1 / 8, 1 / 4)  # of the sample
_FEWEST_BLOCKS = 24  # that a sample is spread over, if it can be
_STAGE = "Learning the neurons"


def learn_templates(recording: Recording, model: GroupModel, progress: Progress) -> GroupModel:
    """`model` with its templates, each a unit of its own."""
    aligner, distances_um = model.aligner, model.preprocessor.distances_um
    threshold_sd = model.parameters.threshold_sd
    rounds = []
    for samples in _round_lengths(recording):
        scale = 2 if samples > _FEWEST_BLOCKS * block_length(recording, 2) else 1
        rounds.append(scattered(model.blocks(recording, scale), samples))
    steps, done = sum(map(len, rounds)) + 1, count(1)

    for blocks in rounds:
        matcher = BlockMatcher(recording, model)
        spikes, seen_s = FeatureExtractor(matcher).extract(
            blocks, lambda: progress(_STAGE, next(done), steps)
        )
        unexplained, clusters = (
            spikes.unexplained,
            split(spikes, aligner, matcher.interpolator.kriging),
        )
        del spikes  # the clusters hold a copy, and joining makes another
        clusters = join(clusters, aligner, recording.rate_hz)
        clusters = neurons_among(clusters, aligner, distances_um, threshold_sd)
        model = model.with_templates(compute_templates(clusters, seen_s, matcher))
    progress(_STAGE, steps, steps)
    return replace(model, unexplained=unexplained)


def _round_lengths(recording: Recording) -> list[float]:
    """The samples that each round looks at."""
    total, cheap = recording.sample_count, _SAMPLE_VALUES / recording.channel_count
    wanted = max(_SAMPLE_S * recording.rate_hz, _LEAST_SHARE * total, cheap)
    last = min(wanted, max(_MOST_SHARE * total, cheap, 2 * _EARLY_ROUNDS[0] * wanted))
    early = [share * wanted for share in _EARLY_ROUNDS]
    return [early[0], *(samples for samples in early[1:] if samples < last / 2), last]
