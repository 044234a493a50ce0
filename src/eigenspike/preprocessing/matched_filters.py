"""Cheap matched filters that say where in a whitened block a spike may be.

Each is a footprint over a few channels times a time course of a few taps. Most of a spike's energy
is slow, so at high sampling rates they run on sums of two samples, for a quarter of the work.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from eigenspike.compute import inner_kernel, kernel
from eigenspike.preprocessing.filters import aligned, weighted_sum
from eigenspike.preprocessing.sparse import SparseRows
from eigenspike.vectors import Vector, any_above, load, pair_sums, sizes, store, total, zeros

BARRED = 4096.0  # taken off a response where it is to be ignored
_KEPT_ENERGY = 0.87  # of a footprint, and of a time course
_POOLED_FROM = 64  # samples in a spike's window
_TILE = 512  # samples filtered at a time, so that neighbouring channels stay in the cache
_FEWEST_TO_JUDGE, _PLAINLY_NOISIER = 1000, 1.2
_CAPPED_MEAN = 0.781  # of the smaller of |x| and 2, for standard normal x
_LOUD_SD = 4.0  # noise passes this in one run of four hundred
_RUN = 64  # samples tested at once for any peak


class MatchedFilters(NamedTuple):
    footprints: SparseRows  # over channels
    courses: SparseRows  # over steps
    step: int  # samples summed into one
    length: int  # of a window, in samples

    @classmethod
    def build(cls, footprints: np.ndarray, courses: np.ndarray) -> "MatchedFilters":
        """From (filter, channel) footprints and (filter, sample) time courses."""
        length = courses.shape[1]
        step = 2 if length >= _POOLED_FROM else 1
        pooled = courses.reshape(len(courses), -1, step).sum(axis=2)
        return cls(
            SparseRows.leading(footprints, _KEPT_ENERGY).scaled_to(1.0),
            SparseRows.leading(pooled, _KEPT_ENERGY).scaled_to(step**-0.5),
            step,
            length,
        )

    def apply(self, white: np.ndarray) -> np.ndarray:
        """(filter, i) its response, in noise SDs, to the window that starts at i × step."""
        pooled = _pair_sums(white) if self.step == 2 else white
        return _filter_bank(pooled, self.footprints, self.courses, self.length // self.step - 1)

    def peaks(self, white: np.ndarray, threshold_sd: float) -> tuple[np.ndarray, ...]:
        """The filter, window start and signed height of each extreme beyond the threshold."""
        responses = self.apply(white)
        floors = np.float32(threshold_sd) * noise_levels(responses)
        rows, steps = find_peaks(responses, floors, True).T
        early, heights, late = (responses[rows, steps + lag] for lag in (-1, 0, 1))
        return rows, self.step * (steps + _vertex(early, heights, late)), heights

    def loud_peaks(self, white: np.ndarray, threshold_sd: float) -> tuple[np.ndarray, ...]:
        """Like `peaks`, for a filter a channel, but sought only where that channel is loud."""
        rows, starts, heights = _loud_peaks(white, self, threshold_sd).T
        return rows.astype(np.int64), starts, heights.astype(np.float32)


@register_jitable
def _vertex(early: Any, on_time: Any, late: Any) -> Any:
    return (early - late) / (2 * (early - 2 * on_time + late))


@kernel
def _loud_peaks(white: np.ndarray, filters: MatchedFilters, threshold_sd: float) -> np.ndarray:
    """(peak, 3). A sum of four samples stands in for the filter, until it is large."""
    footprints, courses, step, length = filters
    flat, width, apart = white.ravel(), white.shape[1], max(length // _POOLED_FROM, 1)
    room = _RUN + 2 * length
    mixed, pooled, response = aligned(room), aligned(room), aligned(room)
    found, count = np.empty((white.size // length + 1, 3)), 0
    for row in range(len(white)):
        signal, level, done = white[row], _level_of_sums(white[row], apart), step
        for at in range(0, width - _RUN - 3 * apart, _RUN):
            if not any_above(_sums_of_four(signal, at, apart), 2 * _LOUD_SD * level):
                continue
            start = max((at - 3 * length // 8) // step * step, done)
            steps = (min(at + _RUN - length // 8, width - length - 2 * step) - start) // step
            if steps <= 0:
                continue
            done, span = start + steps * step, steps + 1 + length // step
            weights = footprints.weights[row, : footprints.counts[row]]
            weighted_sum(
                flat[start - step :], footprints.columns[row], width, weights, mixed[: span * step]
            )
            for i in range(span):
                pooled[i] = mixed[i * step] + (step - 1) * mixed[i * step + step - 1]
            weights = courses.weights[row, : courses.counts[row]]
            weighted_sum(pooled, courses.columns[row], 1, weights, response[: steps + 2])
            for i in range(steps):
                early, height, late = response[i], response[i + 1], response[i + 2]
                extreme = (height - early) * height > 0 and (height - late) * height >= 0
                if extreme and abs(height) > threshold_sd * level and count < len(found):
                    found[count, 0], found[count, 2] = row, height
                    found[count, 1] = start + step * (i + _vertex(early, height, late))
                    count += 1
    return found[:count]


@inner_kernel
def _sums_of_four(signal: np.ndarray, at: int, apart: int) -> Vector:
    """Their sizes, from each of _RUN samples on."""
    first = load(signal, at, _RUN) + load(signal, at + apart, _RUN)
    return sizes(first + load(signal, at + 2 * apart, _RUN) + load(signal, at + 3 * apart, _RUN))


@inner_kernel
def _level_of_sums(signal: np.ndarray, apart: int) -> float:
    """As `noise_levels`, from a sample of the sums of four."""
    places, level = range(0, len(signal) - _RUN - 3 * apart, max(len(signal) // 16, _RUN)), 1.0
    for _ in range(8):
        capped = zeros(_RUN)
        for at in places:
            capped += min(_sums_of_four(signal, at, apart), 4 * level)
        found = total(capped) / (2 * _RUN * len(places) * _CAPPED_MEAN)
        if not found > _PLAINLY_NOISIER * level:
            break
        level = found
    return level


@kernel
def _pair_sums(signal: np.ndarray) -> np.ndarray:
    sums = aligned(len(signal) * (signal.shape[1] // 2)).reshape(len(signal), -1)
    for c in range(len(signal)):
        for step in range(0, sums.shape[1], _RUN // 2):
            t = min(step, sums.shape[1] - _RUN // 2)
            store(sums, (c, t), pair_sums(load(signal, (c, 2 * t), _RUN)))
    return sums


@kernel
def _filter_bank(signal: np.ndarray, space: SparseRows, time: SparseRows, reach: int) -> np.ndarray:
    """Row i is `signal` mixed by space[i], then correlated with time[i], which looks `reach` on."""
    flat, length = signal.ravel(), signal.shape[1]
    out = np.empty((len(space.counts), length - reach), np.float32)
    mixed = aligned(_TILE + reach)
    for start in range(0, out.shape[1], _TILE):
        for row in range(len(out)):
            target = out[row, start : start + _TILE]
            footprint = space.weights[row, : space.counts[row]]
            course = time.weights[row, : time.counts[row]]
            stretch = mixed[: len(target) + reach]
            weighted_sum(flat[start:], space.columns[row], length, footprint, stretch)
            weighted_sum(mixed, time.columns[row], 1, course, target)
    return out


@kernel
def noise_levels(rows: np.ndarray) -> np.ndarray:
    """Each filter's noise SD where that is plainly more than whitening left, else 1.

    A channel may turn noisy long after its noise was measured.
    """
    levels = np.ones(len(rows), np.float32)
    for r in range(len(rows) if rows.shape[1] >= _FEWEST_TO_JUDGE else 0):
        row, level = rows[r], np.float32(1)
        for _ in range(8):
            capped = heard = zeros(_RUN)
            for t in range(0, len(row) - _RUN + 1, _RUN):
                response = load(row, t, _RUN)
                unbarred = response > -BARRED / 2
                capped += unbarred * min(sizes(response), 2 * level)  # so that spikes count for little
                heard += unbarred
            level = np.float32(total(capped) / (total(heard) + 1e-9) / _CAPPED_MEAN)
            if level < _PLAINLY_NOISIER:
                break
            levels[r] = level
    return levels


@kernel
def find_peaks(rows: np.ndarray, floors: np.ndarray, either_sign: bool) -> np.ndarray:
    """(peak, 2) the row and column of each local extreme beyond its row's floor."""
    found, count = np.empty((rows.size // 16 + _RUN, 2), np.int64), 0
    for r in range(len(rows)):
        upper = floors[r]
        lower = -upper if either_sign else np.float32(-np.inf)
        for start in range(0, rows.shape[1] - 2, _RUN):
            run = rows[r, start : start + _RUN + 2]
            if len(run) > _RUN:
                values = load(run, 1, _RUN)
                if not any_above(sizes(values) if either_sign else values, upper):
                    continue
            for t in range(1, len(run) - 1):
                if lower <= run[t] <= upper or count == len(found):
                    continue
                sign = np.float32(1 if run[t] > 0 else -1)
                if sign * run[t - 1] < sign * run[t] >= sign * run[t + 1]:
                    found[count, 0], found[count, 1] = r, start + t
                    count += 1
    return found[:count]
