"""A curated result as the model of a later recording."""

from dataclasses import replace

import numpy as np
import pytest

import eigenspike
from eigenspike.simulate import score_labels, score_spikes, simulate_voltage


def test_merges_labels_and_both_halves_of_a_split_carry_to_cut_waveforms(cut, tmp_path):
    waveforms, truth = cut
    first, later = (
        replace(waveforms, values=waveforms.values[s], groups=waveforms.groups[s], times_s=None)
        for s in (slice(1500), slice(1500, None))
    )
    lumped = eigenspike.sort(first, units=2)
    largest = lumped.units["num_spikes"].argmax()
    curated = lumped.curate(split=[largest]).curate(labels={3: "noise"})
    found = eigenspike.sort(later, model=curated.save(tmp_path / "curated"))
    assert found.units["unit"].tolist() == [1 - largest, 2, 3]
    assert found.units["label"].tolist()[-1] == "noise"
    both = np.concatenate([curated.spikes.units, found.spikes.units])
    assert score_labels(truth, both).accuracy > 0.99

    again = eigenspike.sort(first, model=found.curate(merge=[[2, 3]]))
    assert np.array_equal(again.spikes.units == 4, lumped.spikes.units == largest)


@pytest.fixture(scope="module")
def two_days():
    """Four neurons. The first half is sorted, and two are then merged and told apart again."""
    simulation = simulate_voltage("tetrode", units=4, duration_s=20, seed=3)
    result = eigenspike.sort(simulation.recording, to_s=14)
    return simulation, result.curate(merge=[[0, 1]], drop=[2]).curate(split=[4])


def assert_three_neurons(simulation, curated, samples, units):
    """Each has the id that it had in the curated part, and the dropped one is gone."""
    assert set(units) == {3, 5, 6}
    spikes = curated.spikes
    joined = np.r_[spikes.samples, samples + 420_000], np.r_[spikes.units, units]
    score = score_spikes(simulation.samples, simulation.units, *joined, 30_000)
    assert np.sort(score.accuracies).tolist() == pytest.approx([0, 1, 1, 1], abs=0.03)


def test_they_carry_to_voltage(two_days):
    simulation, curated = two_days
    later = simulation.recording.segments[0].traces[420_000:]
    spikes = eigenspike.sort(np.asarray(later), rate_hz=30_000, model=curated).spikes
    kept = spikes.units >= 0
    assert_three_neurons(simulation, curated, spikes.samples[kept], spikes.units[kept])


def test_they_carry_to_a_stream(two_days):
    simulation, curated = two_days
    sorter = eigenspike.StreamSorter(curated)
    events = sorter.push(simulation.recording.segments[0].traces[420_000:])
    assert_three_neurons(simulation, curated, events.samples, events.units)


def test_a_circuit_has_the_curated_units(two_days, tmp_path):
    curated = eigenspike.load(two_days[1].curate(merge=[[5, 6]]).save(tmp_path / "curated"))
    with pytest.warns(UserWarning, match="simulated spikes"):
        exported = curated.export_circuit(tmp_path / "circuit")
    assert exported.circuit.group.units.tolist() == [3, 7]
    assert exported.chosen.accuracies.min() > 0.9
