"""Neurons as tissue has them: rare, bursting, changing, broad."""

import numpy as np
import pytest

from eigenspike.data import Recording, Segment
from eigenspike.simulate import score_spikes
from eigenspike.sorting.clustering.linking import are_one_neuron
from eigenspike.sorting.clustering.mixture import hidden_cluster
from eigenspike.sorting.pipeline import sort_voltage
from eigenspike.sorting.templates import learning

RATE_HZ = 15_000
FOOTPRINTS = np.array([[16, 8, 4, 3], [4, 14, 9, 3], [3, 5, 9, 15], [12, 3, 12, 5]], float)


def poisson(rate_hz, seconds, seed, gap_s=0.004):
    times_s = np.cumsum(gap_s + np.random.default_rng(seed).exponential(1 / rate_hz, 20_000))
    return times_s[times_s < seconds - 0.1]


def wave(lags_ms, width=1.0):
    lags = lags_ms / width
    return 0.35 * np.exp(-0.5 * ((lags - 0.7) / 0.4) ** 2) - np.exp(-0.5 * (lags / 0.15) ** 2)


def sort_planted(seconds, *neurons):
    """Each neuron is its times, and its footprints in noise SDs and widths, for all or for each."""
    rng, offsets = np.random.default_rng(0), np.arange(-100, 200)
    traces = rng.standard_normal((seconds * RATE_HZ, 4), np.float32)
    for times_s, footprints, widths in neurons:
        rows = np.rint(times_s * RATE_HZ).astype(int)[:, None] + offsets
        waves = wave(1000 * (rows / RATE_HZ - times_s[:, None]), np.reshape(widths, (-1, 1)))
        sizes = rng.normal(1, 0.05, (len(rows), 1)) * footprints
        np.add.at(traces, rows, np.float32(waves[:, :, None] * sizes[:, None]))
    sorting, model = sort_voltage(Recording((Segment(traces),), RATE_HZ, tuple("abcd")))
    samples = np.rint(RATE_HZ * np.concatenate([each[0] for each in neurons])).astype(int)
    units = np.repeat(np.arange(len(neurons)), [len(each[0]) for each in neurons])
    order, found = np.argsort(samples), sorting.spikes
    score = score_spikes(samples[order], units[order], found.samples, found.units, RATE_HZ)
    return sorting, model.groups[0], score


def busy(seconds):
    return [(poisson(10, seconds, seed), FOOTPRINTS[seed], 1.0) for seed in range(2)]


@pytest.fixture
def short_sample(monkeypatch):
    """Makes a minute stand for an hour, of which the learning sample sees little."""
    monkeypatch.setattr(learning, "_SAMPLE_S", 6.0)
    monkeypatch.setattr(learning, "_SAMPLE_VALUES", 0)


@pytest.mark.parametrize("footprint", [FOOTPRINTS[2], [16, 8, 10, 3]], ids=["apart", "alike"])
@pytest.mark.parametrize("during_s", [60, 2], ids=["rare", "brief"])
def test_a_neuron_that_the_sample_misses_gets_its_unit(short_sample, footprint, during_s):
    rare_s = 0.5 + np.linspace(0, during_s - 1, 30) + (31 if during_s == 2 else 0)
    sorting, _, score = sort_planted(60, *busy(60), (rare_s, footprint, 1.0))
    assert sorting.unit_count == 3 and score.accuracies.min() > 0.93


def test_a_neuron_that_two_others_can_make_up_takes_its_whole_spike(short_sample, monkeypatch):
    monkeypatch.setattr(learning, "_SAMPLE_S", 36.0)  # only the last round sees enough of it
    footprint = 0.9 * (FOOTPRINTS[0] + FOOTPRINTS[1]) + [0, 0, 0, 4]
    sorting, _, score = sort_planted(60, *busy(60), (poisson(1, 60, 5), footprint, 1.0))
    assert sorting.unit_count == 3 and score.accuracies.min() > 0.98


def test_close_neurons_are_parted_though_a_third_stands_out_from_their_template(short_sample):
    first = FOOTPRINTS[0] / 2
    footprints = first + np.array([[0, 0, 0, 0], [-0.85, 1.35, 0, 0.5], [0, 0, 6, 0]])
    trains_s = [poisson(rate_hz, 60, seed) for rate_hz, seed in ((20, 7), (8, 17), (0.5, 27))]
    sorting, _, score = sort_planted(60, *zip(trains_s, footprints, [1.0] * 3, strict=True))
    assert sorting.unit_count == 3 and score.accuracies.min() > 0.8


def test_the_basis_of_faint_spikes_also_holds_a_spike_that_it_has_not_seen():
    _, model, _ = sort_planted(30, (poisson(20, 30, 0), FOOTPRINTS[0] / 3, 1.0))
    basis = model.basis.components
    later = np.roll(basis[0], 2)
    assert np.square(basis @ later).sum() > 0.9


def test_spikes_too_few_for_a_unit_are_given_to_no_other():
    strangers_s = np.arange(6) * 3 + 1.00123
    sorting, _, score = sort_planted(20, *busy(20), (strangers_s, FOOTPRINTS[3], 1.0))
    unassigned_s = sorting.spikes.times_s[sorting.spikes.units == -1]
    assert sorting.unit_count == 2 and score.accuracies[:2].min() > 0.99
    assert np.sum(np.abs(unassigned_s[:, None] - strangers_s).min(axis=0) < 5e-4) >= 5


@pytest.mark.parametrize("size", [1, 4])
def test_a_bursting_neuron_is_one_unit(size):
    firsts_s, places = poisson(2, 60, 5, gap_s=0.04), np.arange(4)
    intervals_s = np.random.default_rng(1).uniform(0.004, 0.007, (len(firsts_s), 1))
    times_s, places = (
        (firsts_s[:, None] + intervals_s * places).ravel(),
        np.tile(places, len(firsts_s)),
    )
    bursting = times_s, size * FOOTPRINTS[2] * 0.79 ** places[:, None], 1 + 0.11 * places
    sorting, _, score = sort_planted(60, *busy(60), bursting)
    assert sorting.unit_count == 3 and score.accuracies.min() > 0.95


@pytest.mark.parametrize("change", ["steady", "late", "sudden"])
def test_a_neuron_whose_waveform_changes_is_one_unit(short_sample, change):
    times_s = poisson(10, 60, 7)
    done = {"steady": times_s / 60, "late": (times_s / 60) ** 6, "sudden": 0.4 * (times_s > 35)}
    footprints = 1.5 * (FOOTPRINTS[2] + np.outer(done[change], [0, -3, 5, -8]))
    sorting, _, score = sort_planted(60, *busy(60), (times_s, footprints, 1.0))
    assert sorting.unit_count == 3 and score.accuracies.min() > 0.97


@pytest.mark.parametrize(("width", "size"), [(2.5, 1), (6, 10)], ids=["broad", "cardiac"])
def test_broad_spikes_are_spikes(width, size):
    beats_s = np.arange(0.5, 29.5, 0.5003)
    sorting, _, score = sort_planted(30, (beats_s, size * FOOTPRINTS[0], width))
    assert sorting.unit_count == 1 and score.accuracy > 0.98


def test_the_ringing_after_a_large_spike_is_not_given_to_a_small_neuron():
    large, small = (
        (poisson(15, 30, 0), 8 * FOOTPRINTS[0], 2.0),
        (poisson(3, 30, 1), [6, 2, 2, 4], 1.0),
    )
    sorting, _, score = sort_planted(30, large, small)
    assert sorting.unit_count == 2 and score.accuracies.min() > 0.93


def test_a_mixture_without_a_valley_is_parted_but_not_one_wide_or_moving_cluster():
    rng = np.random.default_rng(0)
    sizes, shapes, second = (
        rng.normal(0, 2, 1500),
        rng.standard_normal((1500, 2)),
        rng.random(1500) < 0.3,
    )
    assert np.mean(hidden_cluster(sizes, shapes + np.outer(second, [3, 0])) == second) > 0.92
    assert not hidden_cluster(sizes, shapes * [1.7, 1]).any()
    assert not hidden_cluster(sizes, shapes + np.outer(np.sort(second), [3, 0])).any()


def test_spike_times_tell_one_neuron_from_two():
    lags_ms = np.arange(-12, 36) / 15
    first, later = (
        np.outer(FOOTPRINTS[0], wave(lags_ms)),
        np.outer(FOOTPRINTS[0] / 2, wave(lags_ms, 1.3)),
    )
    other = np.outer(FOOTPRINTS[1] / 2, wave(lags_ms))
    a_s, b_s, halves = poisson(20, 300, 0), poisson(20, 300, 1), np.random.default_rng(2).random
    rare_s, side = poisson(0.5, 300, 3, gap_s=0.1), halves(len(a_s)) < 0.5
    assert are_one_neuron(a_s[side], a_s[~side], first, later)
    assert are_one_neuron(rare_s, rare_s[::2] + 0.006, first, later)
    assert not are_one_neuron(a_s, b_s, first, later)
    assert not are_one_neuron(rare_s, rare_s[::2] + 0.006, first, other)
    assert not are_one_neuron(rare_s, rare_s[::2] - 0.006, first, later, overlaps_seen=False)


def test_fast_firing_is_not_taken_for_noise():
    times_s = np.sort(np.r_[poisson(10, 10, 0), np.arange(10, 16, 0.004), 16 + poisson(10, 4, 1)])
    assert sort_planted(20, (times_s, FOOTPRINTS[0] / 2, 1.0))[2].accuracy > 0.99
