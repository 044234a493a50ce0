"""What tissue and rigs add: rare neurons, bursts that change a spike, ripples, stimuli, shanks."""

from dataclasses import dataclass, replace

import numpy as np
from generated import (
    AMPLITUDE_SD,
    REFRACTORY_S,
    STILL,
    Drift,
    GroundTruth,
    jump,
    probe_at,
    ramp,
    shank,
    wrapped,
)
from planted import background, public_file, sample_waveforms, tapered
from scipy import stats
from scipy.interpolate import CubicSpline
from spikeinterface.core import NumpyRecording

SCORED_UV = 60  # a cell is scored only if its peak is at least this: six times the noise
APART_UM = 12  # and its soma is this far from every other scored one
DISTANT_CELLS, DISTANT_HZ, DISTANT_UV = 60, 1.5, (5, 15)
BURST_SPIKES = 5  # at most
BURST_INTERVAL_S = (0.0035, 0.009)


@dataclass(frozen=True)
class Cells:
    waveforms_uv: np.ndarray  # (cell, sample, channel), with the scored cells first
    rate_hz: float  # at which the waveforms are sampled
    positions_um: np.ndarray  # (channel, 2)


@dataclass(frozen=True)
class Firing:
    """When the scored cells fire, and what a burst does to their spikes."""

    rates_hz: np.ndarray  # (cell,) of lone spikes and bursts together
    events_s: np.ndarray  # the middles of the population's events
    event_sd_s: float
    share_in_events: float
    share_bursting: float = 0.5  # of cells
    last_size: float = 0.65  # what size and width tend to within a burst
    last_width: float = 1.15


def hippocampus(seed: int, duration_s: int = 600, rate_hz: float = 30_000.0) -> GroundTruth:
    """A tetrode among seven neurons at 0.08 to 10 Hz, which fire together in ripples."""
    rng = np.random.default_rng(seed)
    ripples_s = _events(rng, 0.4, duration_s)
    firing = Firing(rng.permutation(np.geomspace(0.08, 10, 7)), ripples_s, 0.02, 0.25)
    truth = _living(rng, _biophysical(rng, "tetrode", 7), firing, duration_s, rate_hz)
    traces = truth.recording.get_traces().copy()
    lags_s = np.arange(-0.06, 0.06, 1 / rate_hz)
    for middle_s in ripples_s:
        envelope_uv = rng.lognormal(np.log(150), 0.4) * np.exp(-0.5 * (lags_s / 0.016) ** 2)
        cycles = rng.random() + rng.uniform(150, 230) * lags_s - 250 * lags_s**2  # it slows
        ripple_uv = envelope_uv * np.cos(2 * np.pi * cycles)
        _add(traces, int((middle_s + lags_s[0]) * rate_hz), ripple_uv, rng.uniform(0.9, 1.1, 4))
    return _with_traces(truth, traces)


def neuropixels(seed: int, duration_s: int = 90) -> GroundTruth:
    """64 contacts of a Neuropixels 1.0, beside 50 neurons with skewed rates and up states."""
    rng = np.random.default_rng(seed)
    firing = Firing(_skewed_hz(rng, 50), _events(rng, 0.8, duration_s), 0.08, 0.5)
    return _living(rng, _biophysical(rng, "neuropixels64", 50), firing, duration_s, 30_000.0)


def dense_array(seed: int, duration_s: int = 75) -> GroundTruth:
    """10 × 10 contacts at 15 µm, under 25 neurons that do half their firing within 4 ms (SD)."""
    rng = np.random.default_rng(seed)
    firing = Firing(_skewed_hz(rng, 25), _events(rng, 2, duration_s), 0.004, 0.5)
    return _living(rng, _biophysical(rng, "grid100", 25), firing, duration_s, 20_000.0)


def complex_spikes(seed: int, duration_s: int = 90) -> GroundTruth:
    """40 recorded waveforms that shrink by half and widen by a third in their bursts."""
    rng = np.random.default_rng(seed)
    shapes, positions_um = sample_waveforms(rng)
    peaks_uv = stats.loguniform.rvs(90, 300, size=len(shapes), random_state=rng)
    cells = Cells(shapes * peaks_uv[:, None, None], 25_000.0, positions_um)
    firing = Firing(rng.uniform(1, 4, 40), np.empty(0), 0, 0, 1, last_size=0.5, last_width=4 / 3)
    return _living(rng, cells, firing, duration_s, cells.rate_hz)


def stimulated(well: GroundTruth, seed: int) -> GroundTruth:
    """Five pulses at 20 Hz every 3 s, from two electrodes in turn. No sorter is told of them."""
    rng, rate_hz = np.random.default_rng(seed), well.recording.sampling_frequency
    traces, positions_um = well.recording.get_traces(), well.recording.get_channel_locations()
    sites_um = rng.choice(positions_um, 2, replace=False)
    reach = np.exp(-np.linalg.norm(sites_um[:, None] - positions_um, axis=2) / 400)
    phase = np.ones(round(0.0003 * rate_hz))
    discharge = np.exp(-np.arange(0, 0.03, 1 / rate_hz) / 0.004)
    pulse_uv = 2500 * np.r_[-phase, phase, -0.1 * discharge]
    for train, onset_s in enumerate(np.arange(1, len(traces) / rate_hz - 1, 3)):
        for start in (onset_s + np.arange(5) / 20) * rate_hz:
            _add(traces, int(start), pulse_uv, reach[train % 2] * rng.normal(1, 0.05))
    return _with_traces(well, traces)


def common_average(truth: GroundTruth) -> GroundTruth:
    """The mean of the channels is taken from each, so that one of them is redundant."""
    traces = truth.recording.get_traces()
    return _with_traces(truth, traces - traces.mean(axis=1)[:, None])


def four_shanks(seed: int, duration_s: int = 60) -> GroundTruth:
    """Labelled shanks of 24 contacts and 15 neurons. The first creeps and the last jumps."""
    drifts = [Drift(ramp, span_um=30), STILL, STILL, Drift(jump, span_um=20)]
    traces, positions_um, trains = [], [], []
    for number, drift in enumerate(drifts):
        own = shank(len(drifts) * seed + number, 24, 15, duration_s, drift)
        traces.append(own.recording.get_traces())
        positions_um.append(np.add(own.recording.get_channel_locations(), [200 * number, 0]))
        trains += map(own.sorting.get_unit_spike_train, own.sorting.unit_ids)
    probe = probe_at(np.vstack(positions_um))
    probe.set_shank_ids(np.arange(len(drifts)).repeat(24))
    recording, sorting = wrapped(np.hstack(traces), probe, trains, 30_000.0)
    return GroundTruth(recording, sorting, drifting=tuple(drift is not STILL for drift in drifts))


def _biophysical(rng: np.random.Generator, layout: str, scored: int) -> Cells:
    """Blue Brain Project layer 5 cells, as MEArec simulates them at the contacts."""
    saved = np.load(public_file(f"biophysical-templates/{layout}.npz"))
    waveforms_uv, somata_um = saved["waves_uv"].astype(float), saved["somata_um"]
    peaks_uv = np.abs(waveforms_uv).max(axis=(1, 2))
    free, chosen = peaks_uv >= SCORED_UV, []
    for _ in range(scored):
        chosen.append(rng.choice(np.flatnonzero(free)))
        free &= np.linalg.norm(somata_um - somata_um[chosen[-1]], axis=1) >= APART_UM
    order = np.r_[chosen, rng.permutation(np.delete(np.arange(len(free)), chosen))]
    waveforms_uv = tapered(waveforms_uv[order]) * peaks_uv[order, None, None]
    return Cells(waveforms_uv, float(saved["rate_hz"]), saved["positions_um"])


def _living(
    rng: np.random.Generator, cells: Cells, firing: Firing, duration_s: int, rate_hz: float
) -> GroundTruth:
    """The scored cells over noise, field potential and hum, with others firing in the distance."""
    traces = background(rng, cells.positions_um, int(duration_s * rate_hz), rate_hz)
    trains, gains, scored = [], [], len(firing.rates_hz)
    for cell, waveform_uv in enumerate(cells.waveforms_uv[: scored + DISTANT_CELLS]):
        if cell >= scored:
            waveform_uv = waveform_uv * rng.uniform(*DISTANT_UV) / np.abs(waveform_uv).max()
        firing_hz = firing.rates_hz[cell] if cell < scored else DISTANT_HZ
        times_s, fatigue = _train(rng, firing, firing_hz, duration_s)
        sizes = np.interp(fatigue, [0, 1], [1, firing.last_size])
        widths = np.interp(fatigue, [0, 1], [1, firing.last_width])

        peak = np.abs(waveform_uv).max(axis=1).argmax()
        lags_s = (np.arange(len(waveform_uv)) - peak) / cells.rate_hz
        shape_uv = CubicSpline(lags_s, waveform_uv)
        for time_s, size, width in zip(times_s, sizes, widths, strict=True):
            span = np.arange(*np.ceil((time_s + width * lags_s[[0, -1]]) * rate_hz).astype(int))
            spike_uv = shape_uv((span / rate_hz - time_s) / width)
            traces[span] += spike_uv * size * rng.normal(1, AMPLITUDE_SD)
        if cell < scored:
            trains.append(np.rint(times_s * rate_hz).astype(np.int64))
            gains.append(sizes)
    in_time = np.argsort(np.concatenate(trains), kind="stable")
    recording, sorting = wrapped(traces, probe_at(cells.positions_um), trains, rate_hz)
    return GroundTruth(recording, sorting, gains=np.concatenate(gains)[in_time])


def _train(
    rng: np.random.Generator, firing: Firing, firing_hz: float, duration_s: int
) -> tuple[np.ndarray, np.ndarray]:
    """Spike times, and how far each spike has gone towards its last size and width (0 to 1)."""
    onsets_s = rng.uniform(0.1, duration_s - 0.1, round(firing_hz * duration_s))
    joined = rng.binomial(len(onsets_s), firing.share_in_events)
    onsets_s[:joined] = rng.normal(rng.choice(firing.events_s, joined), firing.event_sd_s)
    going_on = 0.5 if rng.random() < firing.share_bursting else 0.0
    fired = rng.random((len(onsets_s), BURST_SPIKES)) < np.r_[1, [going_on] * (BURST_SPIKES - 1)]
    bursts, places = np.nonzero(fired.cumprod(axis=1))
    delays_s = rng.uniform(*BURST_INTERVAL_S, fired.shape).cumsum(axis=1)
    times_s = onsets_s[bursts] + (delays_s - delays_s[:, :1])[bursts, places]
    order = np.argsort(times_s)
    order = order[np.diff(times_s[order], prepend=0) > REFRACTORY_S]
    return times_s[order], np.minimum(places[order] / 3, 1)


def _events(rng: np.random.Generator, events_hz: float, duration_s: int) -> np.ndarray:
    return rng.uniform(1, duration_s - 1, round(events_hz * duration_s))


def _skewed_hz(rng: np.random.Generator, cells: int) -> np.ndarray:
    """Log-normal about 1.5 Hz, by quantile so that every seed has its rare and its busy cells."""
    return rng.permutation(stats.lognorm.ppf((np.arange(cells) + 0.5) / cells, s=1.1, scale=1.5))


def _add(traces: np.ndarray, start: int, course_uv: np.ndarray, gains: np.ndarray) -> None:
    traces[start : start + len(course_uv)] += course_uv[:, None] * gains


def _with_traces(truth: GroundTruth, traces: np.ndarray) -> GroundTruth:
    recording = NumpyRecording(traces, truth.recording.sampling_frequency)
    recording.set_probe(truth.recording.get_probe())
    return replace(truth, recording=recording)
