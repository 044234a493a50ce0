"""From stored samples to white noise with spikes in it.

High-pass, equal gain, pulses out, channels aligned in time, ripples and hum out, whitening. Only
the first and last are done to every recording: the others are fitted where the data need them.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenspike.data import Recording
from eigenspike.data.spans import union
from eigenspike.preprocessing.artefacts.pulses import Contacts, find_pulses
from eigenspike.preprocessing.artefacts.sustained import NO_SPANS, find_sustained
from eigenspike.preprocessing.artefacts.tails import remove_pulses
from eigenspike.preprocessing.biquads import Biquads, alignment_section, high_passed, stopped
from eigenspike.preprocessing.blocks import Block, read_raw, settling_samples
from eigenspike.preprocessing.epochs import Epochs
from eigenspike.preprocessing.field_potentials import NO_STOP_BAND
from eigenspike.preprocessing.mains import NOTCH_HZ
from eigenspike.preprocessing.neighbours import ChannelDistances
from eigenspike.preprocessing.whitening import Whitener


class PreprocessedBlock(NamedTuple):
    """One block with equal margins at both ends."""

    filtered: np.ndarray  # (sample, channel) high-passed, without pulses
    white: np.ndarray  # (channel, sample), zero during artefacts
    artefacts: np.ndarray  # (span, 2) samples from the start of the margin
    raw: np.ndarray  # (sample, channel) as stored


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """What was measured of a recording's channels and their noise."""

    high_pass_hz: float
    noise: np.ndarray  # (channel,) SD after the high-pass, in stored steps; NaN where bad
    bad_channels: dict[str, str]  # the reason, by channel name
    distances_um: ChannelDistances
    neighbours: np.ndarray  # (channel, slot) nearest first; -1 pads
    whitener: Whitener
    noise_without_hum: np.ndarray  # (channel,) what a spike's size is judged against
    stop_band: np.ndarray = field(default_factory=NO_STOP_BAND.copy)  # (section, 6) biquads
    sample_delays: np.ndarray | None = None  # (channel,)
    epochs: Epochs | None = None  # of one recording; None where all of it is alike

    @cached_property
    def spike_band(self) -> Biquads:
        """The filters between the high-pass and the whitener."""
        sections = self.stop_band[:, :, None].repeat(len(self.noise), axis=2)
        if self.sample_delays is not None:
            sections = np.concatenate([sections, [alignment_section(self.sample_delays)]])
        return Biquads.of(sections, len(self.noise))

    @cached_property
    def contacts(self) -> Contacts:
        return Contacts.of(self.noise, self.distances_um.positions_um)

    @cached_property
    def _ringing_samples(self) -> int:
        """After so many, a hundredth is left of the stop band's start."""
        return int(np.max(2 * np.log(0.01) / np.log(self.stop_band[:, 5]), initial=0))

    def apply(self, recording: Recording, block: Block, margin: int) -> PreprocessedBlock:
        rate_hz = recording.rate_hz
        settle = max(settling_samples(self.high_pass_hz, rate_hz), self._ringing_samples)
        history = settle + self.whitener.delay
        raw = read_raw(recording, block, margin + history, margin)
        filtered = high_passed(raw, self.high_pass_hz, rate_hz)
        unplugged = pulses = NO_SPANS
        if self.epochs:
            first = recording.first_samples[block.segment] + block.start - margin - history
            unplugged = self.epochs.equalise(filtered, first)
        spike_band = self.spike_band.apply(filtered)
        if len(found := find_pulses(raw, spike_band, self.contacts, rate_hz)):
            scales, nearest = self.contacts.scales, self.distances_um.nearest
            pulses = remove_pulses(
                raw, filtered, found, scales, nearest, rate_hz, self.high_pass_hz
            )
            spike_band = self.spike_band.apply(filtered)
        white = self.whitener.apply(spike_band[settle:])
        sustained = find_sustained(spike_band, self.noise, rate_hz)
        if len(artefacts := np.concatenate([unplugged, pulses, sustained])):
            artefacts = (union(artefacts) - history).clip(0)
            for start, stop in (sustained - history).clip(0):
                white[:, start:stop] = 0
        return PreprocessedBlock(filtered[history:], white, artefacts, raw[history:])

    def without_phase(self, waveforms: np.ndarray, rate_hz: float) -> np.ndarray:
        """(..., sample) waveforms filtered again backwards, which puts each peak where it was.

        The causal filters swell whatever follows a peak.
        """
        backwards = np.pad(waveforms.reshape(-1, waveforms.shape[-1]).T[::-1], [(1, 0), (0, 0)])
        backwards = high_passed(np.ascontiguousarray(backwards), self.high_pass_hz, rate_hz)
        backwards = stopped(backwards, self.stop_band)[1:]
        return backwards[::-1].T.reshape(waveforms.shape)

    def at_gain(self, gain: float) -> "Preprocessor":
        """For a recording that stores the same voltage as this many times more steps."""
        factor = np.float32(gain)
        return replace(
            self,
            noise=self.noise * factor,
            noise_without_hum=self.noise_without_hum * factor,
            whitener=replace(self.whitener, weights=self.whitener.weights / factor),
        )


def filters_used(fits: list[Preprocessor], rate_hz: float) -> tuple[float, tuple[float, ...], int]:
    """Over all fits: the highest edge of a stop band, the notches in Hz, the most gain changes."""
    b0, b1, _, _, _, a2 = np.vstack([fit.stop_band for fit in fits]).T
    zeros_hz = np.arccos(-b1 / (2 * b0)) * rate_hz / (2 * np.pi)
    notches = -np.log(a2) * rate_hz / (2 * np.pi) < 1.5 * NOTCH_HZ
    edge_hz = zeros_hz[~notches].max(initial=0) / np.cos(np.pi / 8)  # in a fourth-order design
    gains = [fit.epochs.gains[fit.epochs.gains > 0] for fit in fits if fit.epochs]
    changes = max((np.count_nonzero(np.diff(each)) for each in gains), default=0)
    return round(edge_hz), tuple(np.unique(zeros_hz[notches].round()).tolist()), int(changes)
