"""Signals made from a model alone, to train the circuit when the sorted data are gone."""

import numpy as np

from eigenspike.circuit.datasets import CircuitGroup, LabelledSignal, split_voltage, split_waveforms
from eigenspike.data import Recording, Segment, Waveforms
from eigenspike.preprocessing.biquads import high_pass_section
from eigenspike.sorting.model import VoltageModel
from eigenspike.sorting.result import Sorting
from eigenspike.sorting.snippets.align import shifted
from eigenspike.sorting.snippets.model import WaveformModel

_FRAMES = 2**21
_RATES_HZ = (4.0, 30.0)  # every unit fires often enough to be learnt
_SLOWEST_HZ = 20.0  # below this, the model knows nothing of the voltage
_SPIKES_PER_UNIT = 1500


def simulated_voltage(
    whole: VoltageModel, group: CircuitGroup
) -> tuple[LabelledSignal, LabelledSignal]:
    """Plant the templates in white noise, then undo the whitening and the high-pass."""
    model = next(each for each in whole.groups if group.channels[0] in each.channels)
    channels = np.searchsorted(model.channels, group.channels)
    rng, whitener, templates = (
        np.random.default_rng(0),
        model.preprocessor.whitener,
        model.templates,
    )
    waves, offsets = templates.scores @ model.basis.components, model.peak_offsets
    white = rng.standard_normal((len(group.channels), _FRAMES), np.float32)
    length, spikes = waves.shape[2], [np.empty((0, 2), np.int64)]
    for index in np.flatnonzero(np.isin(templates.sites, channels)):
        count = round(np.clip(templates.rates_hz[index], *_RATES_HZ) * _FRAMES / model.rate_hz)
        starts = np.unique(rng.integers(0, _FRAMES - length, count))
        starts = starts[np.diff(starts, prepend=-length) >= length]
        wave = (model.template_channels[index] == channels[:, None]) @ waves[index]
        planted = _varied(wave, len(starts), templates.spreads[index], 0.3, rng)
        white[:, starts[:, None] + np.arange(length)] += planted.transpose(1, 0, 2)
        spikes.append(np.c_[starts + offsets[index], np.full(len(starts), model.units[index])])

    def response(terms: np.ndarray) -> np.ndarray:
        return np.fft.rfft(terms, _FRAMES)

    def poles(cutoff_hz: float) -> np.ndarray:
        section = high_pass_section(cutoff_hz, model.rate_hz)
        return response(section[3:]) / section[0]

    undoing = (
        poles(model.preprocessor.high_pass_hz) / poles(_SLOWEST_HZ) / response(whitener.taps[::-1])
    )
    unmixing = whitener.unmixing(channels)
    raw = np.fft.irfft(np.fft.rfft(unmixing @ white) * undoing.astype(np.complex64)).T
    samples, units = np.unique(np.concatenate(spikes), axis=0).T
    recording = Recording((Segment(raw),), model.rate_hz, tuple(map(str, group.channels)))
    alone = CircuitGroup(group.name, np.arange(raw.shape[1]), group.live, group.units)
    return split_voltage(recording, samples, units, alone)


def simulated_spikes(
    whole: WaveformModel, sorting: Sorting, group: CircuitGroup
) -> tuple[LabelledSignal, LabelledSignal]:
    """Each unit's mean waveform, varied in size and timing, under white noise."""
    rng, shapes = np.random.default_rng(0), sorting.shapes
    model = whole.groups[whole.group_names.index(group.name)]
    assert model is not None  # it has units
    spikes = np.concatenate(
        [
            _varied(
                (shapes.channels[unit] == group.channels[:, None]) @ shapes.means[unit],
                _SPIKES_PER_UNIT,
                0.1,
                model.aligner.reach / 3,
                rng,
            )
            for unit in group.units
        ]
    ).transpose(0, 2, 1)
    spikes += rng.standard_normal(spikes.shape) * sorting.channels.noise[group.channels]
    spikes[:, :, model.scaling.channels] += model.scaling.baselines
    waveforms = Waveforms(spikes, np.zeros(len(spikes), int), (group.name,))
    units = np.repeat(group.units, _SPIKES_PER_UNIT)
    return split_waveforms(waveforms, units, group, shapes.peak_sample)


def _varied(
    wave: np.ndarray, count: int, spread: float, jitter: float, rng: np.random.Generator
) -> np.ndarray:
    """(spike, channel, sample) copies of `wave`; `jitter` is in samples."""
    scaled = (rng.normal(1, spread, (count, 1, 1)) * wave).astype(np.float32)
    return shifted(scaled, rng.normal(0, jitter, count))
