from itertools import combinations

import numpy as np
import pytest

from eigenspike.network.analysis import describe_activity
from eigenspike.network.connections import _count_later, _take_correlograms, find_edges
from eigenspike.network.graph import graph_measures
from eigenspike.network.joined import JoinedTrains
from eigenspike.simulate.network import Culture, simulate_well

NO_BURSTS = np.empty((0, 2))


def bursting(**traits):
    spikes = simulate_well(Culture(bursts=200, **traits), seed=5).spikes
    return [spikes.times_s[spikes.sources == source] for source in range(16)], spikes.observed_s


@pytest.mark.parametrize(
    "traits",
    [
        {"spread": "none", "size_scatter": 0.8},
        {"width_ms": 5, "spikes_per_burst": 3},
        {"rate_scatter": 0.6, "width_scatter": 0.4, "clump": 2, "refractory_ms": 2},
    ],
)
def test_shared_bursts_make_no_edges(well_of, traits):
    metrics = describe_activity(well_of(*bursting(**traits)), NO_BURSTS).metrics
    assert metrics["sttc"] > 0.5 and metrics["edges"] == 0


def test_planted_connections_come_back(well_of):
    trains_s, observed_s = bursting()
    rng = np.random.default_rng(0)
    for first, second, lag_s in [(2, 9, 0.003), (12, 4, 0.007)]:
        passed_s = trains_s[first][rng.random(len(trains_s[first])) < 0.3]
        trains_s[second] = np.r_[trains_s[second], rng.normal(passed_s + lag_s, 0.0004)]
    edges = find_edges(JoinedTrains.of(well_of(trains_s, observed_s)))
    assert edges.pairs.tolist() == [[2, 9], [12, 4]]
    assert edges.lags_ms.tolist() == [3, 7]
    assert edges.strengths == pytest.approx([0.3, 0.3], abs=0.07)


def test_an_artefact_on_every_electrode_makes_no_edges(well_of):
    trains_s, observed_s = bursting()
    trains_s = [np.r_[train_s, np.arange(1, 600, 2)] for train_s in trains_s]
    assert not len(find_edges(JoinedTrains.of(well_of(trains_s, observed_s))).pairs)


@pytest.mark.parametrize(("step_s", "has_graph"), [(0.001, True), (0.005, False)])
def test_coarse_times_give_no_graph(well_of, step_s, has_graph):
    trains_s, observed_s = bursting()
    trains_s = [np.round(train_s / step_s) * step_s for train_s in trains_s]
    metrics = describe_activity(well_of(trains_s, observed_s), NO_BURSTS).metrics
    assert metrics.get("edges") == (0 if has_graph else None)


def test_correlograms_equal_a_plain_reference(well_of):
    trains_s = np.random.default_rng(0).uniform(0, 1, (3, 80))
    well = well_of(trains_s, [0, 1])
    after = np.zeros((3, 3, 18), np.float32)
    _count_later(after, well.times_s, well.electrodes, np.ones(240, np.float32), np.arange(240))
    found = _take_correlograms(after, np.array([[0, 1], [0, 2], [1, 2]]))
    for row, (a_s, b_s) in zip(found, combinations(trains_s, 2), strict=True):
        assert np.array_equal(row, np.histogram(1e3 * (b_s - a_s[:, None]), np.arange(-18, 19))[0])


def test_two_triangles_joined_by_an_edge():
    edges = np.array([[0, 1], [1, 2], [2, 0], [3, 4], [4, 5], [5, 3], [2, 3]])
    metrics, columns = graph_measures(edges, 7)
    expected = {
        "edges": 7,
        "edge_density": 1 / 3,
        "mean_degree": 2,
        "clustering": (4 + 2 / 3) / 7,
        "path_length": 27 / 15,
        "global_efficiency": (7 + 4 / 2 + 4 / 3) / 21,
        "modules": 2,
        "modularity": 5 / 14,
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert columns["degree"].tolist() == [2, 2, 3, 3, 2, 2, 0]
    assert np.array_equal(columns["module"], [0, 0, 0, 1, 1, 1, np.nan], equal_nan=True)


def test_a_ring_with_shortcuts_is_a_small_world_and_a_random_graph_is_not():
    rng = np.random.default_rng(0)
    pairs = np.column_stack(np.triu_indices(100, 1))
    near = np.isin(np.diff(pairs)[:, 0], [1, 2, 3, 4, 96, 97, 98, 99])
    ring, random = near | (rng.random(len(pairs)) < 0.01), rng.random(len(pairs)) < 0.1
    assert graph_measures(pairs[ring], 100)[0]["small_worldness"] > 4
    assert graph_measures(pairs[random], 100)[0]["small_worldness"] == pytest.approx(1, abs=0.15)
