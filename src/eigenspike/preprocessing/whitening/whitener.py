"""The filter and the mix of channels that whiten the noise.

Whitening across channels is also the reference: each channel loses what its neighbours predict.
Unlike a common average it takes nothing from channels that share no noise.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eigenspike.compute import inner_kernel, kernel
from eigenspike.preprocessing.filters import SWEEP, TERMS, aligned, weighted_sum
from eigenspike.preprocessing.sparse import SparseRows
from eigenspike.preprocessing.whitening.reference import NO_REFERENCE, subtract_median
from eigenspike.vectors import LANES, load, prefetch, store, transposed

_TILE_VALUES, _STRIP_VALUES = 8192, 2048  # for the second and first level of cache
_GAP = 16  # between the rows of a tile: a power of two apart, they would clash in the cache
_LOST = 0.02  # a mix of channels that is turned down to this share cannot be brought back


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
        stride = max(_TILE_VALUES // channels // SWEEP, 2) * SWEEP + _GAP
        strip = aligned(max(_STRIP_VALUES // channels // LANES, 1) * LANES * channels + LANES)
        tile = aligned((channels + LANES) * stride).reshape(-1, stride)
        white = aligned(channels * samples).reshape(channels, samples)
        _whiten(filtered.ravel(), self.taps, self.reference, self._rows, strip, tile, white)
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
    def _rows(self) -> SparseRows:
        """The mix. What most rows share is a last row, which the others then use."""
        count, terms = self.weights.shape
        if TERMS < count <= 2 * terms:
            mixing = self.mixing(np.arange(count), np.arange(count))
            if (shared := np.median(mixing, axis=0)).any():
                scale = np.abs(shared).max()  # keeps that row on the scale of the channels
                uses = np.append(np.full(count, scale), 0)
                return SparseRows.leading(np.c_[np.vstack([mixing - shared, shared / scale]), uses])
        return SparseRows.leading(self.weights).among(self.sources)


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
    mixing: SparseRows,
    strip: np.ndarray,
    tile: np.ndarray,
    white: np.ndarray,
) -> None:
    """Filter, turn and mix one tile at a time, so that the voltage passes through memory once."""
    (channels, samples), stride, lags = white.shape, tile.shape[1], np.arange(len(taps))
    for start in range(0, samples, stride - _GAP):
        count = min(stride - _GAP, samples - start)
        _filter_tile(
            flat[start * channels :], count, channels, lags, taps, strip, tile.ravel(), stride
        )
        if len(reference):
            subtract_median(tile, count, reference)
        _mix_tile(tile.ravel(), stride, mixing, white, start, count)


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
    tile: np.ndarray, stride: int, mixing: SparseRows, white: np.ndarray, start: int, count: int
) -> None:
    for c in range(len(mixing.counts) - 1, -1, -1):  # the shared row first, if there is one
        mixed = white[c, start : start + count] if c < len(white) else tile[c * stride :][:count]
        weighted_sum(tile, mixing.columns[c], stride, mixing.weights[c, : mixing.counts[c]], mixed)
        for ahead in range(0, 2 * SWEEP, 16):  # the processor cannot foresee so many rows
            prefetch(white, (c - 4, start + ahead))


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
