"""A channel group is sorted as if the others were not there."""

from dataclasses import replace

import numpy as np
import pytest

import eigenspike
from eigenspike.data import Probe, Recording, Segment
from eigenspike.simulate import layout, score_spikes, simulate_voltage
from eigenspike.sorting.parameters import SortParameters
from eigenspike.sorting.pipeline import sort_voltage

RATE_HZ, SECONDS = 10_000, 20
GIVEN = {"duration_s": SECONDS, "rate_hz": RATE_HZ}


def side_by_side(*recordings, wells=None):
    """One recording with these 400 µm apart, labelled only if they are wells."""
    places = [each.probe.positions_um + np.array([400 * k, 0]) for k, each in enumerate(recordings)]
    labels = np.repeat(np.arange(len(places)), list(map(len, places))) * bool(wells)
    traces = np.hstack([each.segments[0].traces for each in recordings])
    names = tuple(map(str, range(len(labels))))
    return Recording((Segment(traces),), RATE_HZ, names, Probe(np.vstack(places), labels, wells))


@pytest.fixture(scope="module")
def tetrode():
    return simulate_voltage("tetrode", units=3, seed=1, **GIVEN)


def test_a_shank_that_jumps_has_the_same_spikes_beside_a_still_one(tetrode):
    jumping = simulate_voltage(
        layout("probe", 20), units=8, drift_um=lambda t: 15.0 * (t > 11), **GIVEN
    )
    alone, _ = sort_voltage(jumping.recording)
    both, model = sort_voltage(side_by_side(jumping.recording, tetrode.recording))
    own = both.spikes.sites < 20
    np.testing.assert_array_equal(both.spikes.samples[own], alone.spikes.samples)
    np.testing.assert_array_equal(both.spikes.units[own], alone.spikes.units)
    assert list(both.voltage.drifts) == ["0"]
    assert both.unit_count == len(model.unit_ids) == alone.unit_count + 3


def test_one_wells_artefacts_cost_the_other_nothing_and_a_dead_well_is_named(tetrode):
    spoilt = tetrode.traces.copy()
    for start in range(5000, 190_000, 7000):
        spoilt[start : start + 400] += np.int16(9000 * np.sin(np.arange(400)))[:, None]
    wells = [replace(tetrode.recording, segments=(Segment(each),)) for each in (spoilt, 0 * spoilt)]
    sorting, _ = sort_voltage(side_by_side(*wells, tetrode.recording, wells=("A1", "A2", "A3")))
    assert sorting.unit_count == 6
    assert sorting.voltage.artefact_groups.tolist() == 27 * ["A1"]
    assert sorting.observed_in("A3").tolist() == [[0, SECONDS]]
    assert np.diff(sorting.observed_in("A1")).sum() == pytest.approx(SECONDS - 27 * 0.05, abs=0.3)
    assert sorting.channels.left_out == dict.fromkeys("4567", "flat")


def test_one_wells_artefacts_shorten_a_file_only_for_its_own_units(tetrode):
    clean, later = np.split(tetrode.traces, 2)
    spoilt = later.copy()
    spoilt[20_000:40_000] += np.int16(9000 * np.sin(np.arange(20_000)))[:, None]

    def file(*wells):
        recordings = (replace(tetrode.recording, segments=(Segment(each),)) for each in wells)
        return side_by_side(*recordings, wells=("A1", "A2"))

    result = eigenspike.sort([file(clean, clean), file(spoilt, later)])
    rates = result.rates_by_file.merge(result.units[["unit", "well"]])
    lost_s = np.diff(result.sorting.voltage.artefacts_s).sum()
    shortened = (rates["well"] == "A1") & (rates["file"] == "input 1")
    assert 2 < lost_s < 2.5 and (shortened.sum(), len(rates)) == (3, 12)
    observed_s = SECONDS / 2 - lost_s * shortened
    np.testing.assert_allclose(rates["observed_s"], observed_s)
    np.testing.assert_allclose(rates["firing_rate"], rates["num_spikes"] / observed_s)


@pytest.mark.parametrize("units", [4, 8])
def test_a_fixed_count_is_of_all_groups_together(tetrode, units):
    sorting, _ = sort_voltage(side_by_side(tetrode.recording, tetrode.recording), units=units)
    assert set(sorting.spikes.units) - {-1} == set(range(units))


def test_a_stream_labels_every_group(tetrode):
    other = simulate_voltage(layout("probe", 8), units=3, seed=2, **GIVEN)
    recording = side_by_side(tetrode.recording, other.recording)
    result = eigenspike.sort(recording)
    events = eigenspike.StreamSorter(result).push(recording.segments[0].traces[:30_000])
    early = result.spikes.samples < 29_950
    offline = result.spikes.samples[early], result.spikes.units[early]
    score = score_spikes(*offline, events.samples, events.units, RATE_HZ)
    assert score.accuracy > 0.93 and score.matches.tolist() == list(range(6))


def test_the_parameters_decide_what_is_detected(tetrode):
    def units(**choices):
        sorting, model = sort_voltage(tetrode.recording, parameters=SortParameters(**choices))
        assert model.parameters == SortParameters(**choices)
        return sorting.unit_count

    assert units(polarity="negative", high_pass_hz=300) == 3
    assert units(polarity="positive") == units(threshold_sd=200) == 0
