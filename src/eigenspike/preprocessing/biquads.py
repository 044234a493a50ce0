"""Recursive filters of second order, on (sample, channel) voltage.

A section is six numbers in SciPy's order: the numerator, then the denominator, which starts with 1.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eigenspike.compute import inner_kernel, kernel
from eigenspike.preprocessing.filters import aligned, padded
from eigenspike.vectors import LANES, finite_or, load, prefetch, store

_NO_DENORMALS = np.float32(1e-25)
_LEAST_DELAY = 0.1  # samples; with none, the all-pass filter would ring for ever
_TILE_VALUES, _FEWEST_ROWS = 256, 8  # short runs of several vectors can be worked on at once


class Biquads(NamedTuple):
    """Sections in series. Each works on differences, so that a large offset costs no precision."""

    terms: np.ndarray  # (section, 5, channel) as `_filter_rows` names them; whole vectors wide

    @classmethod
    def of(cls, sections: np.ndarray, channels: int) -> "Biquads":
        """From (section, 6) for all channels, or (section, 6, channel) for each."""
        b0, b1, b2, _, a1, a2 = np.atleast_3d(sections).swapaxes(0, 1)
        terms = np.zeros((len(sections), 5, padded(channels, LANES)), np.float32)
        terms[:, :, :channels] = np.stack([b0, b0 - b2, b0 + b1 + b2, -a1, -a2], axis=1)
        return cls(terms)

    def resting(self, first_sample: np.ndarray | None = None) -> np.ndarray:
        """The state after a long silence; or, for a high-pass, after long at this voltage."""
        state = np.zeros((len(self.terms), 4, self.terms.shape[2]), np.float32)
        if first_sample is not None:
            state[0, 0, : len(first_sample)] = np.where(np.isfinite(first_sample), first_sample, 0)
        return state

    def apply(self, signal: np.ndarray, state: np.ndarray | None = None) -> np.ndarray:
        """Filter int16 or float32 causally, updating `state`. A NaN repeats the last sample."""
        state = self.resting() if state is None else state
        for section in range(len(state)):
            out = aligned(signal.size + LANES)
            _filter(signal, self.terms[section], state[section], out)
            signal = out[: signal.size].reshape(signal.shape)
        return signal


def high_pass_section(cutoff_hz: float, rate_hz: float) -> np.ndarray:
    """Butterworth's."""
    warped = np.tan(np.pi * cutoff_hz / rate_hz)
    first, last = (1 + sign * np.sqrt(2) * warped + warped**2 for sign in (1, -1))
    return np.array([1, -2, 1, first, 2 * (warped**2 - 1), last]) / first


@lru_cache(maxsize=64)
def high_pass(cutoff_hz: float, rate_hz: float, channels: int) -> Biquads:
    return Biquads.of(high_pass_section(cutoff_hz, rate_hz)[None], channels)


def high_passed(raw: np.ndarray, cutoff_hz: float, rate_hz: float) -> np.ndarray:
    """From rest at its first value, so that an offset causes no step."""
    biquads = high_pass(cutoff_hz, rate_hz, raw.shape[1])
    return biquads.apply(raw, biquads.resting(raw[0]))


def stopped(filtered: np.ndarray, stop_band: np.ndarray) -> np.ndarray:
    """Through these (section, 6) biquads."""
    return Biquads.of(stop_band, filtered.shape[1]).apply(filtered)


def alignment_section(sample_delays: np.ndarray) -> np.ndarray:
    """(6, channel) all-pass filters (Thiran 1971) that delay each channel by as much as it is late.

    The delay is exact at an eighth of the sampling rate, and within 0.03 samples below a sixth.
    """
    delays, half_turn = sample_delays - sample_delays.min() + _LEAST_DELAY, np.pi / 8
    weights = np.sin((1 - delays) * half_turn) / np.sin((1 + delays) * half_turn)
    return np.stack(np.broadcast_arrays(weights, 1, 0, 1, weights, 0))


@kernel
def _filter(signal: np.ndarray, terms: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
    """A vector may reach past the end of a row, so the last rows are read from a roomier copy."""
    flat, channels = signal.ravel(), signal.shape[1]
    most = max(len(signal) - LANES, 0)
    _filter_rows(flat, most, channels, terms, state, out)
    rest = np.zeros(LANES * (channels + 1), signal.dtype)
    for i, value in enumerate(flat[most * channels :]):
        rest[i] = value
    _filter_rows(rest, len(signal) - most, channels, terms, state, out[most * channels :])


@inner_kernel
def _filter_rows(
    flat: np.ndarray,
    rows: int,
    channels: int,
    terms: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    """The last channels go first, since what they spill into the next row is then written over."""
    height = max(_TILE_VALUES // channels, _FEWEST_ROWS)
    for first in range(0, rows, height):
        for step in range(-LANES, channels - LANES, LANES):
            c = step if step >= 0 else terms.shape[1] - LANES
            of_bend, of_slope = load(terms, (0, c), LANES), load(terms, (1, c), LANES)
            of_level = load(terms, (2, c), LANES)
            of_last, of_earlier = load(terms, (3, c), LANES), load(terms, (4, c), LANES)
            level, slope = load(state, (0, c), LANES), load(state, (1, c), LANES)
            last, earlier = load(state, (2, c), LANES), load(state, (3, c), LANES)
            for ahead in range(0, LANES * height, 16):  # its share of the next tile
                prefetch(flat, (first + height) * channels + c * height + ahead)
                prefetch(out, (first + height) * channels + c * height + ahead)
            for t in range(first, min(first + height, rows)):
                value = finite_or(load(flat, t * channels + c, LANES), level)
                rise = value - level
                drive = (
                    _NO_DENORMALS + of_level * level + of_slope * slope + of_bend * (rise - slope)
                )
                last, earlier = drive + of_earlier * earlier + of_last * last, last
                level, slope = value, rise
                store(out, t * channels + c, last)
            store(state, (0, c), level)
            store(state, (1, c), slope)
            store(state, (2, c), last)
            store(state, (3, c), earlier)
