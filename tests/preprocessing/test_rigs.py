"""What rigs and tissue add to the voltage is taken out, and the spikes are left."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

import eigenspike
from eigenspike.data import Probe, Recording, Segment
from eigenspike.preprocessing.blocks import Block
from eigenspike.preprocessing.fitting import fit_preprocessor
from eigenspike.realtime.preprocessor import LivePreprocessor
from eigenspike.simulate import layout, score_spikes, simulate_voltage
from eigenspike.sorting.non_neural import _LAGS_MS, _is_pulse
from eigenspike.sorting.pipeline import sort_voltage

RATE_HZ, SECONDS = 20_000, 12
TIMES_S = np.arange(RATE_HZ * SECONDS) / RATE_HZ
ONSETS = np.arange(3000, len(TIMES_S) - 3000, 7919) + np.arange(30) ** 2


@pytest.fixture(scope="module")
def tetrode():
    return simulate_voltage("tetrode", units=4, duration_s=SECONDS, rate_hz=RATE_HZ, seed=1)


@pytest.fixture(scope="module")
def well():
    return simulate_voltage("well", units=12, duration_s=SECONDS, rate_hz=RATE_HZ, seed=1)


def microvolts(simulation):
    return (simulation.traces * simulation.recording.microvolts_per_step).astype(np.float32)


def holding(simulation, volts, **changes):
    changes = {"segments": (Segment(volts),), "microvolts_per_step": None} | changes
    return replace(simulation.recording, **changes)


def recovered(simulation, volts, model=None):
    sorting, model = sort_voltage(holding(simulation, volts), model=model)
    found = sorting.spikes.samples, sorting.spikes.units
    assert score_spikes(simulation.samples, simulation.units, *found, RATE_HZ).accuracy > 0.95
    assert sorting.unit_count == simulation.units.max() + 1
    return sorting, model


def at_onsets(wave, sizes):
    added = np.zeros((len(TIMES_S), len(sizes)), np.float32)
    added[ONSETS[:, None] + np.arange(len(wave))] = np.outer(wave, sizes)
    return added


def pulse(rounded=False):
    lags_ms = np.arange(400) / RATE_HZ * 1000
    wave = np.select([lags_ms < 0.25, lags_ms < 0.5], [1, -1], 0.2 * np.exp(-lags_ms / 2))
    return scipy.signal.lfilter([0.4], [1, -0.6], wave) if rounded else wave


def ripples():
    return at_onsets(np.hanning(1600) * np.sin(2 * np.pi * 180 * TIMES_S[:1600]), [400] * 4)


def whitened(recording, preprocessor):
    return preprocessor.apply(recording, Block(0, 0, recording.sample_count), 0)


@pytest.mark.parametrize(
    "referenced",
    [
        lambda volts: volts - volts.mean(axis=1, keepdims=True),
        lambda volts: volts - np.roll(volts, 1, axis=1),
    ],
    ids=["average", "bipolar"],
)
def test_a_referenced_tetrode_is_sorted(tetrode, referenced):
    recovered(tetrode, referenced(microvolts(tetrode)))


def test_a_wells_mirror_images_make_no_neighbours(well):
    volts = microvolts(well)
    _, model = recovered(well, volts - volts.mean(axis=1, keepdims=True))
    assert model.groups[0].preprocessor.neighbours.shape == (16, 1)


def test_mirror_images_of_another_tetrode_are_no_units(tetrode):
    volts = np.hstack([microvolts(tetrode), np.roll(microvolts(tetrode), 77_777, axis=0)])
    probe = Probe(np.tile(layout("tetrode").positions_um, (2, 1)), np.arange(8) // 4)
    segment = Segment(volts - volts.mean(axis=1, keepdims=True))
    assert sort_voltage(Recording((segment,), RATE_HZ, tuple("abcdefgh"), probe))[0].unit_count == 8


def test_a_real_tetrode_keeps_its_neurons_after_a_common_average(public_data):
    traces = np.fromfile(public_data / "locust" / "locust_trial_01.raw", np.int16).reshape(-1, 4)
    plain, averaged = (
        eigenspike.sort(each, rate_hz=15_000).spikes
        for each in (traces, traces - traces.mean(axis=1, keepdims=True))
    )
    unit = plain.units >= 0
    same = score_spikes(
        plain.samples[unit], plain.units[unit], averaged.samples, averaged.units, 15e3
    )
    assert np.sum(same.accuracies > 0.9) >= 4


def test_ripples_neither_make_spikes_nor_hide_them(tetrode):
    sorting, _ = recovered(tetrode, microvolts(tetrode) + ripples())
    assert not len(sorting.voltage.artefacts_s)
    assert 180 < sorting.voltage.stop_band_hz < 220


def test_bursts_of_broad_spikes_are_not_filtered_away(tetrode):
    spike = -np.exp(-0.5 * (np.arange(-50, 50) / 10) ** 2)
    volts = microvolts(tetrode) + at_onsets(np.tile(np.pad(spike, 30), 5), [400] * 4)
    assert not len(fit_preprocessor(holding(tetrode, volts), 150).stop_band)


def test_hum_is_not_noise(tetrode):
    hum = sum(200 / n * np.sin(2 * np.pi * n * 50.03 * TIMES_S) for n in (1, 3, 5))
    sorting, _ = recovered(tetrode, microvolts(tetrode) + hum[:, None])
    assert (sorting.voltage.notches_hz, sorting.voltage.stop_band_hz) == ((50, 150, 250), 0)
    np.testing.assert_allclose(sorting.channels.noise, 8, rtol=0.2)


@pytest.mark.parametrize(
    ("name", "sizes_uv", "rounded"),
    [("tetrode", [2000], False), ("tetrode", [300, 200], False), ("well", 900 / np.r_[1:17], True)],
    ids=["wire", "stereotrode", "fading"],
)
def test_a_pulse_is_blanked_briefly_and_leaves_no_tail(name, sizes_uv, rounded, request):
    simulation = request.getfixturevalue(name)
    volts, channels = microvolts(simulation), np.arange(len(sizes_uv))
    clean = holding(simulation, volts).select(channels)
    added = at_onsets(pulse(rounded), sizes_uv)
    spoilt = replace(clean, segments=(Segment(volts[:, channels] + added),))
    preprocessor = fit_preprocessor(spoilt, 150)
    before, after = (whitened(each, preprocessor) for each in (clean, spoilt))
    assert not len(before.artefacts) and len(after.artefacts) == len(ONSETS)
    lags_ms = (after.artefacts - ONSETS[:, None]) / RATE_HZ * 1000
    assert (lags_ms[:, 0] < 0).all() and (lags_ms[:, 1] < 1.2).all()
    tails = (after.white - before.white)[:, ONSETS[:, None] + np.arange(30, 400)]
    assert np.quantile(np.abs(tails).max(axis=2), 0.9) < 1.5


def test_a_small_rounded_pulse_is_known_by_its_template(tetrode):
    decay = scipy.signal.lfilter([0.6], [1, -0.4], -np.exp(-TIMES_S[:300] / 1.5e-3))
    volts = microvolts(tetrode) + at_onsets(decay, [250, 200, 220, 150])
    starts_s, ends_s = recovered(tetrode, volts)[0].voltage.artefacts_s.T
    listed = (starts_s <= (ONSETS[:, None] + 2) / RATE_HZ) & (ONSETS[:, None] / RATE_HZ < ends_s)
    assert listed.any(axis=1).mean() > 0.9 and listed.any(axis=0).all()


def test_neurons_that_fire_together_are_no_artefact():
    rng, events_s = np.random.default_rng(0), np.arange(0.1, 2.9, 0.05)
    trains_s = [events_s + rng.normal(0, 3e-4, len(events_s)) for _ in range(24)]
    recording = simulate_voltage("well", trains_s=trains_s, duration_s=3).recording
    assert not len(whitened(recording, fit_preprocessor(recording, 150)).artefacts)


@pytest.mark.parametrize(("gain", "noise_uv"), [(0.5, 0), (1, 10), (3, 10)])
def test_a_change_of_gain_is_told_from_one_of_noise(tetrode, gain, noise_uv):
    volts, later = microvolts(tetrode), slice(7 * RATE_HZ, None)
    volts[later] += np.random.default_rng(0).normal(0, noise_uv, volts[later].shape)
    volts[later] *= gain
    epochs = recovered(tetrode, volts)[1].groups[0].preprocessor.epochs
    if gain == 1:
        assert epochs is None
    else:
        assert epochs.first_samples.tolist() == [0, later.start]
        assert epochs.gains[1] / epochs.gains[0] == pytest.approx(gain, rel=0.1)


def test_a_model_applies_at_another_gain(tetrode):
    volts = microvolts(tetrode)
    first, model = recovered(tetrode, volts)
    second, _ = recovered(tetrode, volts / 3, model)
    np.testing.assert_allclose(second.channels.noise, first.channels.noise / 3, rtol=0.02)


@pytest.mark.parametrize("floating", [False, True])
def test_a_cable_that_is_mostly_out_leaves_the_rest(tetrode, floating):
    volts, out = microvolts(tetrode), slice(5 * RATE_HZ, None)
    volts[out] = np.random.default_rng(0).normal(0, 50, volts[out].shape) if floating else 6000
    heard = tetrode.samples < out.start
    rest = replace(tetrode, samples=tetrode.samples[heard], units=tetrode.units[heard])
    np.testing.assert_allclose(recovered(rest, volts)[0].observed_s, [[0, 5]], atol=0.11)


def test_late_channels_are_aligned_so_that_shared_noise_cancels():
    rng, delays = np.random.default_rng(0), np.arange(8) / 8
    frequencies = np.fft.rfftfreq(40_000)[:, None]
    shared = np.fft.rfft(rng.normal(0, 20, (40_000, 1)), axis=0) * (frequencies < 1 / 6)
    volts = np.fft.irfft(shared * np.exp(2j * np.pi * frequencies * delays), axis=0)
    segment = Segment(volts + rng.normal(0, 1, volts.shape))
    recording = Recording((segment,), 30_000, tuple("abcdefgh"), sample_delays=delays)
    late, aligned = (
        np.diff(
            fit_preprocessor(each, 150).spike_band.apply(np.float32(segment.traces))[:, ::7]
        ).std()
        for each in (replace(recording, sample_delays=None), recording)
    )
    assert late > 4 and aligned == pytest.approx(np.sqrt(2), rel=0.03)


def test_live_preprocessing_equals_offline(tetrode):
    volts = microvolts(tetrode) + ripples()
    recording = holding(tetrode, volts, sample_delays=np.arange(4) / 4)
    preprocessor = fit_preprocessor(recording, 150)
    assert len(preprocessor.spike_band.terms) >= 3
    live = LivePreprocessor(preprocessor, RATE_HZ)
    steps = [live.take(step) for step in volts[:6000].reshape(-1, live.step, 4)]
    offline = preprocessor.apply(recording, Block(0, 0, 6000), 0).white
    np.testing.assert_allclose(np.hstack(steps), offline, atol=0.01)
    spoilt = volts[6000:6400] + np.outer(np.roll(pulse(), 100), [2000] * 4).astype(np.float32)
    blanked = [live.take(step) is None for step in spoilt.reshape(-1, live.step, 4)]
    assert blanked.index(True) == 5 and not blanked[-1]


def test_polarity_follows_the_sign_of_the_gain(tetrode):
    inverted = holding(tetrode, -microvolts(tetrode), microvolts_per_step=-np.ones(4))
    assert eigenspike.sort(inverted, polarity="negative").sorting.unit_count == 4


def test_fast_drift_is_followed():
    def drift_um(times_s):
        return 10 * np.sin(2 * np.pi * times_s / 3)

    simulation = simulate_voltage(
        layout("probe", 16), units=10, duration_s=30, rate_hz=RATE_HZ, drift_um=drift_um, seed=2
    )
    drift = recovered(simulation, simulation.traces)[0].voltage.drifts["0"]
    assert np.corrcoef(drift.shifts_um[:, 0], drift_um(drift.times_s))[0, 1] > 0.9


def test_a_sharp_spike_with_a_foot_and_a_tail_is_no_pulse(tetrode):
    spike = 40.0 * np.array([1, 2, 4, 9, -11, -7, -4, -3, -2, -1])
    sorting, _ = sort_voltage(
        holding(tetrode, microvolts(tetrode) + at_onsets(spike, [1, 0.7, 0.3, 0.5]))
    )
    assert (sorting.unit_count, len(sorting.voltage.artefacts_s)) == (5, 0)


def test_no_biophysical_spike_has_the_shape_of_a_pulse(public_data):
    cells = np.load(public_data / "biophysical-templates" / "tetrode.npz")
    for wave in cells["waves_uv"].transpose(0, 2, 1).reshape(-1, cells["waves_uv"].shape[1]):
        samples = np.abs(wave).argmax() + _LAGS_MS * cells["rate_hz"] / 1000
        assert not _is_pulse(np.interp(samples, np.arange(len(wave)), wave, 0, 0), steady=True)


def test_a_clipped_neuron_is_no_pulse(tetrode):
    sorting, _ = sort_voltage(holding(tetrode, microvolts(tetrode).clip(-60, 60)))
    assert sorting.unit_count >= 4 and not len(sorting.voltage.artefacts_s)
