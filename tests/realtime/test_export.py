import json
from dataclasses import replace

import numpy as np
import pytest

import eigenspike
from eigenspike.circuit.arithmetic import CircuitEvents, run
from eigenspike.circuit.blueprint import Blueprint, Coefficients, Trigger
from eigenspike.circuit.export import agreement, design, evaluate, export_verilog
from eigenspike.data import InputError, Probe, Segment
from eigenspike.report.figures.circuit_diagram import block_diagram
from eigenspike.report.pages import circuit_page
from eigenspike.simulate import score_spikes, simulate_voltage, simulate_waveforms


def accuracy(truth, found):
    return score_spikes(truth.samples, truth.units, *found, truth.recording.rate_hz).accuracy


@pytest.fixture(scope="module")
def exported(tetrode, tetrode_sort, tmp_path_factory):
    folder, (model, sorting) = (
        tmp_path_factory.mktemp("v"),
        (tetrode_sort.model, tetrode_sort.sorting),
    )
    return folder, export_verilog(model, folder, sorting=sorting, source=tetrode.recording)


def test_planted_spikes_come_back(tetrode, exported):
    _, result = exported
    assert accuracy(tetrode, result.circuit.sort(tetrode.traces)) > 0.9
    assert result.chosen.accuracy > 0.9 and result.chosen.agreement > 0.99
    bits_out = 48 * len(tetrode.samples)
    assert result.reduction == pytest.approx(12 * tetrode.traces.size / bits_out, rel=0.2)


def test_an_unknown_shape_is_rejected(tetrode, exported):
    traces, gaps = tetrode.traces.copy(), np.diff(tetrode.samples)
    quiet = (tetrode.samples[:-1] + gaps // 2)[gaps > 1000][:50]
    traces[quiet[:, None] + np.arange(12)] += np.array([1500, -1500, 1500, -1500], np.int16)
    assert np.abs(exported[1].circuit.sort(traces).times[:, None] - quiet).min() > 30


def test_the_json_is_enough_to_rebuild_the_sorter(tetrode, exported):
    folder, result = exported
    saved = json.loads((folder / "coefficients.json").read_text())
    shape, scaling = saved.pop("blueprint"), saved.pop("input")
    assert saved.pop("format_version") == 1
    blueprint = Blueprint(**shape | {"trigger": Trigger(**shape["trigger"])})
    coefficients = Coefficients(**{name: np.array(value) for name, value in saved.items()})
    samples = np.rint((tetrode.traces - scaling["offsets"]) / scaling["step"]).clip(-2048, 2047)
    assert np.abs(coefficients.components).max() == 127
    np.testing.assert_equal(
        run(blueprint, coefficients, samples), result.circuit.sort(tetrode.traces)
    )


def test_the_model_alone_gives_the_same_verilog_and_a_working_fit(
    tetrode, tetrode_sort, exported, tmp_path
):
    alone = export_verilog(tetrode_sort.model, tmp_path, sorting=tetrode_sort.sorting)
    for name, same in (("spike_sorter.v", True), ("coefficients.hex", False)):
        assert ((tmp_path / name).read_text() == (exported[0] / name).read_text()) == same
    assert accuracy(tetrode, alone.circuit.sort(tetrode.traces)) > 0.85
    assert "trained and tested on a simulation" in circuit_page.render(alone, source="x")


def test_the_page_gives_this_circuit_and_keeps_names_as_text(exported):
    page = circuit_page.render(exported[1], source="<i>day 1")
    assert "&lt;i&gt;day 1" in page and "<i>day 1" not in page
    diagram = str(vars(block_diagram(exported[1].circuit)))
    assert "8 × 192 weights" in diagram and "for 4 units" in diagram


def test_one_of_several_groups_in_volts_with_a_dead_channel():
    places = np.array([[0, 0], [20, 0], [0, 20], [900, 0], [920, 0], [900, 20]], float)
    truth = simulate_voltage(Probe(places, np.repeat([0, 1], 3)), units=2, duration_s=15, seed=1)
    volts = truth.traces * np.float32(2e-7) + np.float32(0.01)
    volts[:, 5] = np.nan
    recording = replace(truth.recording, segments=(Segment(volts),), microvolts_per_step=None)
    result = eigenspike.sort(recording)
    with pytest.raises(InputError, match=r"`group` .* 0, 1"):
        design(result.model, result.sorting, recording)
    circuit = design(result.model, result.sorting, recording, "1")
    assert not circuit.coefficients.components[:, 2::3].any()
    found, own = circuit.sort(volts[:, 3:]), truth.units == 1
    assert set(found.units) == set(circuit.group.units)
    assert score_spikes(truth.samples[own], truth.units[own], *found, 30_000).accuracy > 0.95


@pytest.mark.parametrize("at_hand", [True, False])
def test_cut_spikes_keep_their_labels(at_hand):
    waveforms, _ = simulate_waveforms(channels=4, seed=2)
    result = eigenspike.sort(waveforms)
    circuit = design(result.model, result.sorting, waveforms if at_hand else None)
    gains = waveforms.microvolts_per_step
    values = waveforms.values if at_hand or gains is None else waveforms.values * gains
    numbers, units = circuit.sort(np.concatenate(values))
    assert np.sum(units == result.spikes.units[numbers]) > 0.97 * len(values)


def test_rounding_hardly_changes_real_labels(public_data):
    names = [f"sig118{letter}_wf" for letter in "abc"]
    waveforms = eigenspike.read(public_data / "ee16b" / "spike_waveforms.mat", var=names)
    result = eigenspike.sort(waveforms)
    exported = evaluate(design(result.model, result.sorting, waveforms))
    assert exported.chosen.agreement >= 0.995 and exported.chosen.accuracy > 0.95
    assert all(
        evaluation.agreement < 0.995 for evaluation in exported.evaluations if 4 in evaluation[:2]
    )


def test_agreement_counts_each_kind_of_difference_once():
    one = CircuitEvents(np.array([10, 50, 90, 130]), np.array([0, 1, 2, 0]))
    other = CircuitEvents(np.array([11, 50, 130, 170]), np.array([0, 2, 0, 1]))
    assert agreement(one, other, 1) == agreement(other, one, 1) == 2 / 5
    assert agreement(one, other, 0) == 1 / 6


def test_what_cannot_be_made_is_refused(tetrode_sort):
    model, sorting = tetrode_sort.model, tetrode_sort.sorting
    with pytest.raises(InputError, match="`weight_bits` must be from 4 to 16, not 17"):
        design(model, sorting, weight_bits=17)
    wide = replace(sorting, channels=replace(sorting.channels, groups=("0",) * 5))
    with pytest.raises(InputError, match="up to 4 channels"):
        design(model, wide)
