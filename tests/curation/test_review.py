from dataclasses import replace

import numpy as np
import pytest

from eigenspike.postprocessing.curation import curate
from eigenspike.postprocessing.curation.editor import Editor
from eigenspike.postprocessing.curation.review import divisible_units, like_pairs
from eigenspike.report.text.sort_review import pair_evidence

COUNT = 240


def train(seed, rate_hz, count=COUNT):
    return np.cumsum(0.003 + np.random.default_rng(seed).exponential(1 / rate_hz, count))


@pytest.mark.parametrize(
    ("large_s", "small_s", "verdict"),
    [
        (train(0, 40), train(1, 40), "independent"),
        (train(0, 2), train(0, 2) + 0.006, "bursts"),
        (train(0, 2), train(1, 2) + 120, "turns"),
        (
            *train(0, 80, 2 * COUNT)[np.random.default_rng(0).permutation(2 * COUNT)].reshape(
                2, -1
            ),
            "refractory",
        ),
        (train(0, 2), train(0, 2) + 0.0001, "duplicate"),
        (train(0, 0.5), train(1, 0.5), "overlap"),
    ],
)
def test_two_halves_of_a_cluster_are_judged_by_their_times(sorting, large_s, small_s, verdict):
    editor = Editor(sorting)
    own = editor.spikes([0])
    by_size = own[np.argsort(-sorting.spikes.amplitudes[own[: 2 * COUNT]])]
    parts = np.full(len(sorting.spikes.units), 2)
    parts[by_size[:COUNT]], parts[by_size[-COUNT:]] = 0, 1
    editor.split([0], parts[own])
    editor.drop([1, 2, 5])
    halved = editor.finish()
    times_s = 1e-6 * np.arange(len(parts))  # the others show that this rig has no dead time
    times_s[parts == 0], times_s[parts == 1] = large_s, small_s
    [pair] = like_pairs(replace(halved, spikes=replace(halved.spikes, times_s=times_s)))
    assert (pair.large, pair.small, pair.verdict) == (3, 4, verdict)
    assert f"{pair.similarity:.2f}" in pair_evidence(pair)


def test_clusters_that_overlap_are_a_pair_though_their_waveforms_differ(sorting):
    halved = curate(sorting, split=[0], drop=[1, 2])
    means = halved.shapes.means.copy()
    means[4] = np.roll(means[4], 6, axis=1)
    [pair] = like_pairs(replace(halved, shapes=replace(halved.shapes, means=means)))
    assert pair.units == [3, 4] and pair.similarity < 0.8 and pair.isolation < 4


def test_a_rig_s_dead_time_is_no_sign_of_one_neuron(sorting):
    """No two of these spikes are within 3 ms, whichever neurons fired them."""
    assert {pair.verdict for pair in like_pairs(sorting)} == {"apart"}


def test_only_a_false_merge_has_two_clusters(sorting):
    assert divisible_units(sorting) == []
    assert divisible_units(curate(sorting, merge=[[0, 2]])) == [3]
