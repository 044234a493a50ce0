from itertools import combinations

import numpy as np
import pytest

from eigenspike.network import synchrony
from eigenspike.network.analysis import describe_activity
from eigenspike.network.correlogram import pooled_correlograms
from eigenspike.network.joined import JoinedTrains

NO_BURSTS = np.empty((0, 2))


@pytest.fixture(scope="module")
def trains_s():
    rng = np.random.default_rng(3)
    shared_s = np.r_[0.01, rng.uniform(0, 20, 30), 19.99]
    return [
        np.unique(np.r_[shared_s + rng.normal(0, sd_s, 32), rng.uniform(0, 20, own)].clip(0, 20))
        for sd_s, own in [(0.002, 0), (0.02, 10), (0.05, 100), (1, 5)]
    ]


def plain_sttc(a_s, b_s, tile_s, seconds):
    """Cutts and Eglen's definition, word for word."""

    def tiled(train_s):
        covered_s = reached_s = 0
        for time_s in train_s:
            end_s = min(time_s + tile_s, seconds)
            covered_s, reached_s = covered_s + end_s - max(time_s - tile_s, reached_s), end_s
        return covered_s / seconds

    def half(own_s, other_s):
        near = np.mean([np.any(np.abs(other_s - time_s) <= tile_s) for time_s in own_s])
        return (near - tiled(other_s)) / (1 - near * tiled(other_s))

    return (half(a_s, b_s) + half(b_s, a_s)) / 2


@pytest.mark.parametrize("tile_s", [0.005, 0.05, 0.3])
def test_sttc_equals_a_plain_reference(well_of, trains_s, tile_s):
    sttc = synchrony.tiling_coefficients(JoinedTrains.of(well_of(trains_s, [0, 20])), tile_s)
    for a, b in combinations(range(4), 2):
        expected = plain_sttc(trains_s[a], trains_s[b], tile_s, 20)
        assert sttc[a, b] == sttc[b, a] == pytest.approx(expected, abs=1e-12)


def test_synchrony_index_equals_a_plain_reference(well_of, trains_s):
    def inner(a_s, b_s):
        return np.exp(-np.abs(a_s[:, None] - b_s) / 0.02).sum()

    cosines = [
        inner(a, b) / np.sqrt(inner(a, a) * inner(b, b)) for a, b in combinations(trains_s, 2)
    ]
    trains = JoinedTrains.of(well_of(trains_s, [0, 20]))
    assert synchrony.synchrony_index(trains) == pytest.approx(np.mean(cosines))


def test_spike_distance_equals_pyspike(well_of):
    trains_s = [[0.5, 1.0, 2.5, 4.4], [0.1, 1.2, 3.0], [2.0], [0.0, 0.7, 0.8, 5.0]]
    distance = synchrony.mean_spike_distance(JoinedTrains.of(well_of(trains_s, [0, 5])))
    assert distance == pytest.approx(0.3120822773)  # from spike_distance in PySpike 0.9.0


def test_pooled_correlogram_equals_a_plain_reference(well_of, trains_s):
    well = well_of(trains_s, [0, 20])
    bins = [np.floor(1e3 * (train_s - well.times_s[0]) + 1e-6).astype(int) for train_s in trains_s]
    lags = np.concatenate([np.abs(a[:, None] - b).ravel() for a, b in combinations(bins, 2)])
    pairs = np.bincount(lags)[:501] * np.r_[2, np.ones(500)]
    assert pooled_correlograms(JoinedTrains.of(well))[0] == pytest.approx(
        pairs / 3 / len(well.times_s)
    )


def test_known_jitter_gives_the_width_and_the_normalised_area(well_of):
    rng = np.random.default_rng(0)
    shared_s = rng.uniform(1, 599, 3000)
    trains_s = [shared_s + rng.normal(0, 0.005, 3000) for _ in range(4)]
    metrics = describe_activity(well_of(trains_s, [0, 600]), NO_BURSTS).metrics
    width_ms = 2.355 * np.sqrt(2) * 5
    assert metrics["correlogram_width_ms"] == pytest.approx(width_ms, rel=0.08)
    assert metrics["normalised_correlogram_width_ms"] == pytest.approx(width_ms, rel=0.08)
    assert metrics["correlogram_area"] == pytest.approx(1 + 0.04 * 5, rel=0.03)
    assert metrics["normalised_correlogram_area"] == pytest.approx(1, rel=0.03)


def test_independent_trains_show_no_synchrony(well_of):
    trains_s = np.random.default_rng(0).uniform(0, 600, (4, 3000))
    metrics = describe_activity(well_of(trains_s, [0, 600]), NO_BURSTS).metrics
    assert [metrics["sttc"], metrics["normalised_correlogram_area"]] == pytest.approx(
        [0, 0], abs=0.02
    )
    assert metrics["spike_distance"] == pytest.approx(0.295, abs=0.01)
    assert np.isnan(metrics["correlogram_width_ms"]) and metrics["edges"] == 0


def test_a_shifted_clock_and_a_gap_change_nothing(well_of, trains_s):
    trains_s = [np.round(train_s, 3) for train_s in trains_s]
    plain = describe_activity(well_of(trains_s, [0, 20]), NO_BURSTS).metrics
    moved_s = [train_s + np.where(train_s < 10, 1000.37, 1500.37) for train_s in trains_s]
    moved = describe_activity(well_of(moved_s, [1000.37, 1010.37, 1510.37, 1520.37]), NO_BURSTS)
    for name in ("sttc", "synchrony_index", "spike_distance", "normalised_correlogram_area"):
        assert moved.metrics[name] == pytest.approx(plain[name])
