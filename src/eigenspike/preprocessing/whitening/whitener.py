"""The filter and the mix of channels that whiten the noise.

Whitening across channels is also the reference: each channel loses what its neighbours predict.
Unlike a common average it takes nothing from channels that share no noise.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenspike.compute import inner_kernel, kernel
from eigenspike.preprocessing.filters import SWEEP, TERMS, aligned, weighted_sum
from eigenspike.preprocessing.whitening.reference import NO_REFERENCE, subtract_median
from eigenspike.vectors import LANES, load, prefetch, store, transposed, zeros

_TILE_VALUES, _STRIP_VALUES = 8192, 2048  # for the second and first level of cache
_GAP = 16  # between the rows of a tile: a power of two apart, they would clash in the cache
_RUN = 16  # samples that are mixed at once
_LOST = 0.02  # a mix of channels that is turned down to this share cannot be brought back


class _Quartets(NamedTuple):
    """The mix, for four channels at a time, so that each input is fetched once for all four."""

    outputs: np.ndarray  # (quartet, 4)
    inputs: np.ndarray  # (quartet, term)
    counts: np.ndarray  # (quartet,) of terms
    weights: np.ndarray  # (quartet, term, 4)


@dataclass(frozen=True, eq=False)
class Whitener:
    """A causal filter, perhaps a median reference, then a mix. The noise is left at one SD."""

    sources: np.ndarray  # (channel, term) the channels that are mixed into each
    weights: np.ndarray  # (channel, term) float32; zero pads, and is all that a bad channel has
    taps: np.ndarray  # oldest sample first
    reference: np.ndarray = field(default_factory=NO_REFERENCE.copy)  # see `fit_reference`

    @classmethod
    def scaling(cls, factors: np.ndarray) -> "Whitener":
        """One that only multiplies each channel by its factor."""
        sources, taps = np.arange(len(factors))[:, None], np.eye(TERMS, dtype=np.float32)[-1]
        return cls(sources, factors[:, None].astype(np.float32), taps)

    @property
    def delay(self) -> int:
        """The samples of history that each output needs."""
        return len(self.taps) - 1

    def apply(self, filtered: np.ndarray) -> np.ndarray:
        """(sample, channel) voltage to (channel, sample); the first `delay` are only history."""
        samples, channels = len(filtered) - self.delay, filtered.shape[1]
        if samples < _RUN:
            return self.apply(np.pad(filtered, [(0, _RUN), (0, 0)]))[:, :samples].copy()
        stride = max(_TILE_VALUES // channels // SWEEP, 2) * SWEEP + _GAP
        strip = aligned(max(_STRIP_VALUES // channels // LANES, 1) * LANES * channels + LANES)
        tile = aligned(channels + LANES, stride)
        white = aligned(channels, samples)
        _whiten(filtered.ravel(), self.taps, self.reference, self._quartets, strip, tile, white)
        return white

    def mixing(self, outputs: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """(..., output, input) the weights between (..., output) and (..., input) channels."""
        lists = (np.array(each, np.int64, order="C", ndmin=2) for each in (outputs, inputs))
        weights = _weights_between(self.sources, self.weights, *lists)
        return weights.reshape(*outputs.shape, inputs.shape[-1])

    def unmixing(self, channels: np.ndarray) -> np.ndarray:
        """(..., slot, slot) undoes the mix for a waveform that lies on (..., slot) `channels`."""
        mixing = self.mixing(channels, channels).astype(float)
        scales = 1 / (np.linalg.norm(mixing, axis=-2, keepdims=True) + 1e-30)
        mixing *= scales
        normal = mixing.swapaxes(-1, -2) @ mixing + _LOST**2 * np.eye(channels.shape[-1])
        inverse = np.linalg.solve(normal, mixing.swapaxes(-1, -2))
        return (scales.swapaxes(-1, -2) * inverse).astype(np.float32)

    def recolouring(self, length: int) -> np.ndarray:
        """The matrix that, from the right, undoes the filter on waveforms that start at rest."""
        lags = enumerate(self.taps[::-1])
        return np.linalg.inv(sum(tap * np.eye(length, k=lag) for lag, tap in lags))

    @cached_property
    def _quartets(self) -> _Quartets:
        by_sources = np.lexsort(self.sources.T)
        outputs = np.pad(by_sources, (0, -len(by_sources) % 4), "edge").reshape(-1, 4)
        heard = np.where(self.weights != 0, self.sources, -1)[outputs].reshape(len(outputs), -1)
        lists = [np.unique(each[each >= 0]) for each in heard]
        counts = np.array(list(map(len, lists)))
        inputs = np.array([np.pad(each, (0, counts.max() - len(each))) for each in lists])
        return _Quartets(
            outputs, inputs, counts, self.mixing(outputs, inputs).swapaxes(1, 2).copy()
        )


@kernel
def _weights_between(
    sources: np.ndarray, weights: np.ndarray, outputs: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    found = np.zeros((len(outputs), outputs.shape[1], inputs.shape[1]), np.float32)
    row = np.zeros(len(sources) + 1, np.float32)  # by channel; the last is for -1
    for item in range(len(outputs)):
        for slot, output in enumerate(outputs[item]):
            if output >= 0:
                for term, source in enumerate(sources[output]):
                    row[source] += weights[output, term]
                for column, channel in enumerate(inputs[item]):
                    found[item, slot, column] = row[channel]
                for source in sources[output]:
                    row[source] = 0
    return found


@kernel
def _whiten(
    flat: np.ndarray,
    taps: np.ndarray,
    reference: np.ndarray,
    mixing: _Quartets,
    strip: np.ndarray,
    tile: np.ndarray,
    white: np.ndarray,
) -> None:
    """Filter, turn and mix one tile at a time, so that the voltage passes through memory once."""
    (channels, samples), stride, lags = white.shape, tile.shape[1], np.arange(len(taps))
    for step in range(0, samples, stride - _GAP):
        start = min(step, samples - _RUN)
        count = min(stride - _GAP, samples - start)
        _filter_tile(
            flat[start * channels :], count, channels, lags, taps, strip, tile.ravel(), stride
        )
        if len(reference):
            subtract_median(tile, count, reference)
        _mix_tile(tile, mixing, white, start, count)


@inner_kernel
def _filter_tile(
    flat: np.ndarray,
    count: int,
    channels: int,
    lags: np.ndarray,
    taps: np.ndarray,
    strip: np.ndarray,
    tile: np.ndarray,
    stride: int,
) -> None:
    height = (len(strip) - LANES) // channels
    for first in range(0, count, height):
        rows = min(height, count - first)
        weighted_sum(flat[first * channels :], lags, channels, taps, strip[: rows * channels])
        _transpose(strip, rows, channels, tile[first:], stride)


@inner_kernel
def _mix_tile(
    tile: np.ndarray, mixing: _Quartets, white: np.ndarray, start: int, count: int
) -> None:
    outputs, inputs, counts, weights = mixing
    for quartet in range(len(outputs)):
        for step in range(0, count, _RUN):
            t = min(step, count - _RUN)
            a = b = c = d = zeros(_RUN)
            for term in range(counts[quartet]):
                values = load(tile, (inputs[quartet, term], t), _RUN)
                a += weights[quartet, term, 0] * values
                b += weights[quartet, term, 1] * values
                c += weights[quartet, term, 2] * values
                d += weights[quartet, term, 3] * values
            for k, mixed in enumerate((a, b, c, d)):
                store(white, (outputs[quartet, k], start + t), mixed)
                # The processor cannot foresee so many rows.
                prefetch(white, (outputs[min(quartet + 1, len(outputs) - 1), k], start + t))


@inner_kernel
def _transpose(strip: np.ndarray, rows: int, channels: int, tile: np.ndarray, stride: int) -> None:
    """Flat (row, channel) `strip` to flat (channel, stride) `tile`, in whole squares of LANES."""
    for first in range(0, rows, LANES):
        for c in range(0, channels, LANES):
            at = first * channels + c
            square = (
                load(strip, at, LANES), load(strip, at + channels, LANES),
                load(strip, at + 2 * channels, LANES), load(strip, at + 3 * channels, LANES),
                load(strip, at + 4 * channels, LANES), load(strip, at + 5 * channels, LANES),
                load(strip, at + 6 * channels, LANES), load(strip, at + 7 * channels, LANES),
            )  # fmt: skip
            columns = transposed(square)
            for k in range(LANES):
                store(tile, (c + k) * stride + first, columns[k])
