"""Whole sorts of voltage: planted neurons come back, however the recording is spoiled."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

from eigenspike.data import InputError, Probe, Recording, Segment
from eigenspike.preprocessing.blocks import plan_blocks
from eigenspike.report.text.unit_reasons import unit_table
from eigenspike.simulate import layout, score_spikes, simulate_voltage
from eigenspike.sorting.assembly import assemble
from eigenspike.sorting.matching.collection import joined
from eigenspike.sorting.pipeline import finish, fit, match_blocks, sort_voltage


@pytest.fixture(scope="module")
def tetrode():
    return simulate_voltage("tetrode", units=5, duration_s=30, seed=1)


@pytest.fixture(scope="module")
def probe():
    return simulate_voltage(layout("probe", 24), units=12, duration_s=20, seed=2)


def with_traces(simulation, *traces, **changes):
    segments = tuple(Segment(part, 100.0 * index) for index, part in enumerate(traces))
    return replace(simulation.recording, segments=segments, **changes)


def score(simulation, sorting):
    spikes = sorting.spikes
    return score_spikes(
        simulation.samples, simulation.units, spikes.samples, spikes.units, sorting.rate_hz
    )


def assert_recovered(simulation, recording=None, accuracy=0.97):
    sorting, _ = sort_voltage(recording or simulation.recording)
    result = score(simulation, sorting)
    assert sorting.unit_count == simulation.units.max() + 1
    assert result.accuracy > accuracy
    return sorting


def poisson_train(rate_hz, start_s, stop_s, seed):
    gaps_s = 0.003 + np.random.default_rng(seed).exponential(1 / rate_hz, int(2 * rate_hz * stop_s))
    times_s = start_s + np.cumsum(gaps_s)
    return times_s[times_s < stop_s - 0.01]


@pytest.mark.parametrize(
    ("name", "units", "rate_hz"),
    [("wire", 2, 30e3), ("tetrode", 5, 7e3), ("tetrode", 5, 44.1e3), ("well", 16, 12.5e3)],
)
def test_neurons_come_back_on_any_layout_and_rate(name, units, rate_hz):
    assert_recovered(simulate_voltage(name, units=units, rate_hz=rate_hz, seed=3), accuracy=0.95)


def test_a_still_probe_shows_no_drift(probe):
    assert assert_recovered(probe).voltage.drifts == {}


def test_neighbours_come_from_the_data_without_a_probe(probe):
    shuffled = np.random.default_rng(0).permutation(24)
    assert_recovered(probe, with_traces(probe, probe.traces[:, shuffled], probe=None))


def test_waveforms_are_the_high_passed_microvolts_around_the_spike_times(tetrode):
    sorting = assert_recovered(tetrode)
    spikes, shapes = sorting.spikes, sorting.shapes
    design = scipy.signal.butter(2, 150, "highpass", fs=30_000, output="sos")
    microvolts = scipy.signal.sosfilt(
        design, tetrode.traces * tetrode.recording.microvolts_per_step, axis=0
    )
    for unit, channels in enumerate(shapes.channels):
        at_peaks = microvolts[spikes.samples[spikes.units == unit]].mean(axis=0)[channels]
        np.testing.assert_allclose(shapes.means[unit, :, shapes.peak_sample], at_peaks, atol=10)
    np.testing.assert_allclose(shapes.means[:, 0].argmin(axis=1), shapes.peak_sample, atol=1)
    np.testing.assert_allclose(sorting.channels.noise, 8, rtol=0.2)


def test_a_mean_waveform_leaves_out_spikes_on_ripples_but_not_small_ones(tetrode):
    recording, model = tetrode.recording, fit(tetrode.recording)
    [found] = match_blocks(recording, model.groups)
    rippled, shrunk = found.shown.copy(), found.shown.copy()
    rippled[::6] += 15 * np.cos(2 * np.pi * 180 * np.arange(rippled.shape[2]) / 30_000)
    shrunk[::3] *= 0.4
    clean, after_ripples, after_shrinking = (
        assemble(recording, model, [found._replace(shown=shown)]).shapes.means
        for shown in (found.shown, rippled, shrunk)
    )
    np.testing.assert_allclose(after_ripples, clean, atol=4)  # µV; the ripples would add 20
    np.testing.assert_allclose(
        after_shrinking.min(axis=(1, 2)), 0.8 * clean.min(axis=(1, 2)), rtol=0.1
    )


@pytest.mark.parametrize(
    "stored",
    [
        lambda counts: -counts,
        lambda counts: (counts.astype(np.int32) + 32768).astype(np.uint16),
        lambda counts: counts * 1.95e-7,
        lambda counts: np.asfortranarray(counts.astype(">i4")),
    ],
    ids=["inverted", "unsigned", "volts", "big-endian columns"],
)
def test_polarity_offset_and_scale_change_nothing(tetrode, stored):
    plain = sort_voltage(tetrode.recording)[0].spikes
    spikes = assert_recovered(tetrode, with_traces(tetrode, stored(tetrode.traces))).spikes
    same = score_spikes(plain.samples, plain.units, spikes.samples, spikes.units, 30_000)
    assert same.accuracy > 0.999


def test_threads_and_shares_of_blocks_change_nothing(probe, monkeypatch):
    recording = probe.recording
    monkeypatch.setenv("EIGENSPIKE_THREADS", "1")
    first, model = sort_voltage(recording)[0], fit(recording)
    monkeypatch.setenv("EIGENSPIKE_THREADS", "5")
    shares = [match_blocks(recording, model.groups, (k, 3))[0] for k in range(3)]
    in_parts, _ = finish(recording, model, [joined(shares)], fresh=True)
    for other in (sort_voltage(recording)[0], in_parts):
        np.testing.assert_equal(vars(other.spikes), vars(first.spikes))


def test_a_spike_on_the_edge_of_a_block_is_found_once(probe):
    edges = np.array([block.start for block in plan_blocks(probe.recording)[1:]])
    on_edges_s = (edges + np.linspace(-3, 3, len(edges))) / 30_000
    trains_s = [np.sort([*on_edges_s, *(on_edges_s + 0.1), *(on_edges_s + 0.2)])]
    simulation = simulate_voltage(layout("probe", 24), trains_s=trains_s, duration_s=20)
    assert len(assert_recovered(simulation, accuracy=0.999).spikes.units) == 3 * len(edges)


@pytest.mark.parametrize(("channels", "seconds"), [(1, 200), (4, 60), (32, 20), (4, 0.1)])
def test_noise_gives_no_neuron(probe, channels, seconds):
    noise = np.random.default_rng(0).normal(0, 40, (int(30_000 * seconds), channels))
    names = tuple(map(str, range(channels)))
    recording = with_traces(
        probe, noise.astype(np.int16), channel_names=names, probe=None, microvolts_per_step=None
    )
    sorting, _ = sort_voltage(recording)
    assert (sorting.unit_count, len(sorting.spikes.units)) == (0, 0)
    np.testing.assert_allclose(sorting.channels.noise, 40, rtol=0.15)


def test_faulty_channels_are_named_and_the_rest_sorted(probe):
    traces = probe.traces.astype(np.float32)
    traces[:, 3], traces[:, 8], traces[:, 20] = 7, np.nan, traces[:, 19]
    traces[:, 13] = np.clip(1000 * traces[:, 13], -32768, 32767)
    sorting = assert_recovered(probe, with_traces(probe, traces), accuracy=0.9)
    names = probe.recording.channel_names
    assert sorting.channels.left_out == {
        names[3]: "flat",
        names[8]: "not a number",
        names[13]: "saturated",
        names[20]: f"a copy of channel {names[19]}",
    }


@pytest.mark.parametrize(("name", "pulse_ms"), [("probe", 1), ("tetrode", 1), ("tetrode", 40)])
def test_artefacts_are_listed_and_are_no_neuron(name, pulse_ms, request):
    simulation = request.getfixturevalue(name)
    traces, onsets_s = simulation.traces.copy(), np.arange(1, 19, 0.7)
    pulse = 15_000 * np.sin(2 * np.pi * np.arange(30 * pulse_ms) / 30)
    for onset in np.round(onsets_s * 30_000).astype(int):
        traces[onset : onset + len(pulse)] += pulse[:, None].astype(np.int16)
    sorting = assert_recovered(simulation, with_traces(simulation, traces), accuracy=0.93)
    artefacts_s = sorting.voltage.artefacts_s
    margins_s = [onsets_s - artefacts_s[:, 0], artefacts_s[:, 1] - onsets_s - pulse_ms / 1000]
    assert 0 < np.min(margins_s) <= np.max(margins_s) < 0.02
    lost_s = np.diff(artefacts_s).sum()
    assert np.diff(sorting.observed_s).sum() == pytest.approx(len(traces) / 30_000 - lost_s)


def test_the_ringing_after_a_step_is_left_out_with_it(tetrode):
    traces = tetrode.traces.astype(np.float32)
    traces[100_000:100_300] += 20_000
    traces[400_000:400_030] -= 30_000
    sorting = assert_recovered(tetrode, with_traces(tetrode, traces), accuracy=0.99)
    assert set(unit_table(sorting)["label"]) == {"good"}


def test_a_dropout_is_unobserved_and_not_silent(tetrode):
    traces = tetrode.traces.copy()
    traces[150_000:450_000] = 0
    sorting, _ = sort_voltage(with_traces(tetrode, traces))
    np.testing.assert_allclose(sorting.observed_s, [[0, 5], [15, 30]], atol=0.02)


def test_huge_spikes_are_not_taken_for_artefacts():
    simulation = simulate_voltage(
        layout("probe", 24), units=8, duration_s=15, peak_uv=(300, 1500), noise_uv=5
    )
    assert len(assert_recovered(simulation).voltage.artefacts_s) == 0


@pytest.mark.parametrize("nuisance", ["rising noise", "whine", "field potential"])
def test_interference_makes_no_units(probe, nuisance):
    rng, times_s = np.random.default_rng(0), np.arange(len(probe.traces))[:, None] / 30_000
    added_uv = {
        "rising noise": lambda: rng.normal(0, 14, probe.traces.shape) * (times_s > 13),
        "whine": lambda: 30 * np.sin(2 * np.pi * 1000 * times_s) * rng.normal(0, 1, 24),
        "field potential": lambda: (
            rng.normal(0, 15, times_s.shape).cumsum(axis=0) * np.linspace(0.5, 1, 24)
        ),
    }[nuisance]()
    assert_recovered(
        probe, with_traces(probe, probe.traces + added_uv / probe.recording.microvolts_per_step)
    )


def test_a_long_dropout_is_not_taken_for_the_noise(tetrode):
    traces, heard = tetrode.traces.copy(), tetrode.samples > 600_000
    traces[:600_000] = 0
    rest = replace(tetrode, samples=tetrode.samples[heard], units=tetrode.units[heard])
    assert np.isfinite(assert_recovered(rest, with_traces(tetrode, traces)).spikes.scores).all()


def test_segments_keep_their_true_times(tetrode):
    sorting = assert_recovered(tetrode, with_traces(tetrode, *np.split(tetrode.traces, [300_000])))
    assert sorting.observed_s.tolist() == [[0, 10], [100, 120]]
    samples = sorting.spikes.samples
    np.testing.assert_allclose(sorting.spikes.times_s, samples / 30_000 + 90 * (samples >= 300_000))


def test_neurons_that_never_fire_together_are_still_two():
    trains_s = [poisson_train(10, 0, 15, 0), poisson_train(10, 15, 30, 1)]
    assert_recovered(simulate_voltage("tetrode", trains_s=trains_s, seed=5))


def test_a_rare_neuron_survives_beside_busy_ones():
    trains_s = [poisson_train(rate_hz, 0, 60, seed) for seed, rate_hz in enumerate([40, 30, 0.4])]
    assert_recovered(simulate_voltage("tetrode", trains_s=trains_s, duration_s=60, seed=6))


@pytest.mark.parametrize(
    "drift_um", [lambda t: 0.6 * t - 12, lambda t: 20.0 * (t > 23)], ids=["ramp", "jump"]
)
def test_drift_is_measured_and_followed(drift_um):
    simulation = simulate_voltage(
        layout("probe", 32), units=20, duration_s=40, drift_um=drift_um, seed=7
    )
    sorting, _ = sort_voltage(simulation.recording)
    drift = sorting.voltage.drifts["0"]
    errors_um = drift.shifts_um - drift_um(drift.times_s)[:, None]
    assert np.quantile(np.abs(errors_um - np.median(errors_um)), 0.9) < 2.5
    assert score(simulation, sorting).accuracy > 0.9


@pytest.mark.parametrize("units", [2, 7])
def test_the_number_of_units_can_be_fixed(tetrode, units):
    sorting, _ = sort_voltage(tetrode.recording, units=units)
    assert set(sorting.spikes.units) - {-1} == set(range(units))
    assert np.sum(score(tetrode, sorting).accuracies > 0.95) >= min(units, 3)


def test_a_model_labels_later_voltage_with_the_same_numbers():
    simulation = simulate_voltage(
        layout("probe", 32), units=16, duration_s=40, drift_um=lambda t: 10.0 * (t > 20), seed=8
    )
    earlier, later = (with_traces(simulation, half) for half in np.split(simulation.traces, 2))
    first, model = sort_voltage(earlier)
    second, _ = sort_voltage(later, model=model)
    samples = np.concatenate([first.spikes.samples, second.spikes.samples + earlier.sample_count])
    units = np.concatenate([first.spikes.units, second.spikes.units])
    assert (
        score_spikes(simulation.samples, simulation.units, samples, units, 30_000).accuracy > 0.95
    )
    assert np.median(second.voltage.drifts["0"].shifts_um) == pytest.approx(10, abs=2)


def test_a_model_of_other_neurons_or_channels_says_so(tetrode, probe):
    _, model = sort_voltage(tetrode.recording)
    with pytest.raises(InputError, match="4 channels at 30000 Hz"):
        sort_voltage(probe.recording, model=model)
    with pytest.raises(InputError, match="has 4 at 25000 Hz"):
        sort_voltage(replace(tetrode.recording, rate_hz=25_000), model=model)
    with pytest.raises(InputError, match="cannot explain"):
        sort_voltage(simulate_voltage("tetrode", units=5, seed=9).recording, model=model)


def test_a_real_tetrode_has_several_neurons_with_clean_refractory_periods(public_data, tetrode):
    traces = np.fromfile(public_data / "locust" / "locust_trial_01.raw", np.int16).reshape(-1, 4)
    sorting, _ = sort_voltage(with_traces(tetrode, traces, rate_hz=15_000.0, probe=None))
    table = unit_table(sorting)
    clean = (table["label"] == "good") & (table["isi_violations_count"] == 0)
    assert clean.sum() >= 4


def test_wells_with_one_layout_share_no_neuron():
    wells = [simulate_voltage("tetrode", units=3, duration_s=10, seed=seed) for seed in (1, 2)]
    plate = Probe(np.tile(layout("tetrode").positions_um, (2, 1)), np.arange(8) // 4, ("A1", "A2"))
    traces = np.hstack([well.traces for well in wells])
    sorting, _ = sort_voltage(Recording((Segment(traces),), 30_000, tuple("abcdefgh"), plate))
    groups = np.array(sorting.channels.groups)
    homes = ["".join(set(groups[slots[slots >= 0]])) for slots in sorting.shapes.channels]
    assert homes == 3 * ["A1"] + 3 * ["A2"]


def test_a_negative_gain_turns_waveforms_over_but_not_the_noise(tetrode):
    gains = -tetrode.recording.microvolts_per_step
    sorting, _ = sort_voltage(
        with_traces(tetrode, tetrode.traces[:200_000], microvolts_per_step=gains)
    )
    assert sorting.shapes.means[:, 0, sorting.shapes.peak_sample].min() > 40
    np.testing.assert_allclose(sorting.channels.noise, 8, rtol=0.2)


def test_a_model_warns_of_a_neuron_that_it_does_not_know():
    trains_s = [poisson_train(12, 0, 20, seed) for seed in range(3)] + [
        poisson_train(12, 10, 20, 3)
    ]
    simulation = simulate_voltage("tetrode", trains_s=trains_s, duration_s=20, seed=1)
    earlier, later = (with_traces(simulation, half) for half in np.split(simulation.traces, 2))
    with pytest.warns(UserWarning, match="a fresh sort may find new neurons"):
        sort_voltage(later, model=sort_voltage(earlier)[1])


def test_two_like_neurons_that_fire_on_whole_samples_stay_two():
    random, rate_hz = np.random.default_rng(0), 12_500.0
    traces = random.normal(0, 1, (int(120 * rate_hz), 1))
    trains = [(rate_hz * poisson_train(8, 0, 120, seed)).astype(int) for seed in (1, 2)]
    for train, width, phase in zip(trains, (1.6, 2.0), (0.0, 0.5), strict=True):
        lags = (np.arange(-15, 25) - phase) / width
        wave = np.exp(-((lags - 3) ** 2) / 8) / 3 - np.exp(-(lags**2) / 2)
        traces[train[:, None] + np.arange(-15, 25), 0] += 60 * wave / np.linalg.norm(wave)
    recording = Recording((Segment(traces.astype(np.float32), 0.0),), rate_hz, ("wire",))
    spikes = sort_voltage(recording)[0].spikes
    units = np.repeat([0, 1], list(map(len, trains)))
    order = np.argsort(samples := np.concatenate(trains))
    found = score_spikes(samples[order], units[order], spikes.samples, spikes.units, rate_hz)
    assert found.accuracy > 0.95
