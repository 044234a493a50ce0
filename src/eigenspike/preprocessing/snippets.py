"""Cutting waveforms out of a signal at times between its samples."""

from typing import NamedTuple

import numpy as np

from eigenspike.compute import kernel
from eigenspike.preprocessing.blocks import Block
from eigenspike.preprocessing.filters import TERMS, padded, weighted_sum
from eigenspike.vectors import LANES, load, total, zeros

PHASES = 32  # times are resolved to this fraction of a sample
LEAD = TERMS // 2 - 1  # interpolation looks back this many samples, and one more ahead
_TAP_OFFSETS = np.arange(TERMS)


def lanczos(offsets: np.ndarray) -> np.ndarray:
    """The weight of a sample this far from the time that is wanted."""
    taper = np.sinc(2 * offsets / TERMS) * (np.abs(offsets) < TERMS / 2)
    return (np.sinc(offsets) * taper).astype(np.float32)


INTERPOLATION = lanczos(_TAP_OFFSETS - LEAD - np.arange(PHASES + 1)[:, None] / PHASES)


class Window(NamedTuple):
    """The samples that hold a spike, and how many of them precede its peak."""

    length: int
    before: int

    @classmethod
    def at(cls, rate_hz: float) -> "Window":
        """The window of an ordinary spike: 3 ms, up to whole vector registers."""
        return cls.of(padded(round(3.0 * rate_hz / 1000), 16))

    @classmethod
    def of(cls, length: int) -> "Window":
        return cls(length, length // 4)

    def holding(self, waves: np.ndarray, inner: "Window", length: int = 0) -> np.ndarray:
        """(..., sample) waves of a shorter window in this one, or in `length` samples."""
        held = np.zeros((*waves.shape[:-1], max(length, self.length)), waves.dtype)
        held[..., self.before - inner.before :][..., : waves.shape[-1]] = waves
        return held

    @property
    def margin(self) -> int:
        """Samples read beyond each end of a block, so that its last spikes have their context."""
        return padded(5 * self.length // 2 + TERMS, 16)

    def peak_samples(self, starts: np.ndarray, block: Block) -> np.ndarray:
        """Where in the segment the windows of a block with margins have their peaks."""
        return np.rint(starts).astype(np.int64) + (block.start - self.margin + self.before)

    def owned(self, starts: np.ndarray, block: Block) -> np.ndarray:
        """Which windows are this block's, and not its neighbours'."""
        samples = self.peak_samples(starts, block)
        return (samples >= block.start) & (samples < block.stop)


@kernel
def cut_filtered(
    filtered: np.ndarray, starts: np.ndarray, channels: np.ndarray, length: int
) -> np.ndarray:
    """Like `cut`, from (sample, channel) voltage and at whole samples."""
    snippets = np.zeros((len(starts), channels.shape[1], length), np.float32)
    for spike in range(len(starts)):
        first = round(starts[spike])
        for slot in range(channels.shape[1]):
            channel = channels[spike, slot]
            for t in range(length if channel >= 0 else 0):
                snippets[spike, slot, t] = filtered[min(first + t, len(filtered) - 1), channel]
    return snippets


@kernel
def cut(signal: np.ndarray, starts: np.ndarray, channels: np.ndarray, length: int) -> np.ndarray:
    """(spike, slot, sample) from `starts` on (spike, slot) `channels`; zero where those are -1."""
    snippets = np.zeros((len(starts), channels.shape[1], length), np.float32)
    for spike in range(len(starts)):
        whole = int(starts[spike])
        taps = INTERPOLATION[round((starts[spike] - whole) * PHASES)]
        for slot, channel in enumerate(channels[spike]):
            if channel >= 0:
                source = signal[channel, whole - LEAD :]
                weighted_sum(source, _TAP_OFFSETS, 1, taps, snippets[spike, slot])
    return snippets


def delayed_basis(basis: np.ndarray) -> np.ndarray:
    """(phase, component, sample) `basis` at each place between two samples, for `project`."""
    delayed = np.zeros((PHASES + 1, padded(len(basis), 4), basis.shape[1] + TERMS), np.float32)
    for tap, weights in enumerate(INTERPOLATION.T):
        delayed[:, : len(basis), tap : tap + basis.shape[1]] += weights[:, None, None] * basis
    return delayed


@kernel
def project(
    signal: np.ndarray, starts: np.ndarray, channels: np.ndarray, delayed: np.ndarray, count: int
) -> np.ndarray:
    """(spike, slot, component) the first `count` scores of what `cut` would give."""
    scores = np.zeros((len(starts), channels.shape[1], count), np.float32)
    for spike in range(len(starts)):
        whole = int(starts[spike])
        phase = round((starts[spike] - whole) * PHASES)
        for slot in range(channels.shape[1]):
            channel = channels[spike, slot]
            for first in range(0, count if channel >= 0 else 0, 4):
                a = b = c = d = zeros(LANES)
                for t in range(0, delayed.shape[2], LANES):
                    values = load(signal, (channel, whole - LEAD + t), LANES)
                    a += values * load(delayed, (phase, first, t), LANES)
                    b += values * load(delayed, (phase, first + 1, t), LANES)
                    c += values * load(delayed, (phase, first + 2, t), LANES)
                    d += values * load(delayed, (phase, first + 3, t), LANES)
                for k, score in enumerate((total(a), total(b), total(c), total(d))):
                    if first + k < count:
                        scores[spike, slot, first + k] = score
    return scores
