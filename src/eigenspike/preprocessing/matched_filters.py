"""Cheap matched filters that say where in a whitened block a spike may be.

Each is a footprint over a few channels times a time course of a few taps. Most of a spike's energy
is slow, so they run on sums of two samples or more, for a quarter of the work or less.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from eigenspike.compute import inner_kernel, kernel
from eigenspike.preprocessing.filters import aligned, weighted_sum
from eigenspike.preprocessing.sparse import SparseRows
from eigenspike.vectors import (
    Vector,
    bits_above,
    load,
    lowest_bit,
    pair_sums,
    sizes,
    store,
    total,
    zeros,
)

BARRED = 4096.0  # taken off a response where it is to be ignored
_KEPT_ENERGY = 0.87  # of a footprint, and of a time course
_TILE = 512  # samples filtered at a time, so that neighbouring channels stay in the cache
_FEWEST_TO_JUDGE, _PLAINLY_NOISIER = 500, 1.2
_CAPPED_MEAN = 0.781  # of the smaller of |x| and 2, for standard normal x
_LOUD_SD = 4.0  # noise passes this in one run of four hundred
_RUN, _HALF_RUN = 64, 32  # values that are tested at once


class MatchedFilters(NamedTuple):
    footprints: SparseRows  # over channels
    courses: SparseRows  # over steps
    step: int  # samples summed into one
    length: int  # of a window, in samples

    @classmethod
    def build(
        cls, footprints: np.ndarray, courses: np.ndarray, fewest_steps: int
    ) -> "MatchedFilters":
        """From (filter, channel) footprints and (filter, sample) time courses.

        A step is as long as leaves `fewest_steps` in a window: a power of two, up to 8.
        """
        length = courses.shape[1]
        step = 2 ** int(np.clip(np.log2(length / fewest_steps), 0, 3))
        pooled = courses.reshape(len(courses), -1, step).sum(axis=2)
        return cls(
            SparseRows.leading(footprints, _KEPT_ENERGY).scaled_to(1.0),
            SparseRows.leading(pooled, _KEPT_ENERGY).scaled_to(step**-0.5),
            step,
            length,
        )

    def apply(self, white: np.ndarray) -> np.ndarray:
        """(filter, i) its response, in noise SDs, to the window that starts at i × step."""
        pooled, steps = white, white.shape[1] // self.step
        if self.step > 1:
            pooled = aligned(len(white), steps)
            _step_sums(white, self.step, pooled)
        reach = self.length // self.step - 1
        responses = np.empty((len(self.courses.counts), steps - reach), np.float32)
        _filter_bank(
            pooled.ravel(), self.footprints, self.courses, aligned(_TILE + reach), responses
        )
        return responses

    def peaks(self, white: np.ndarray, threshold_sd: float) -> tuple[np.ndarray, ...]:
        """The filter, window start and signed height of each extreme beyond the threshold."""
        responses = self.apply(white)
        floors = np.float32(threshold_sd) * noise_levels(responses)
        rows, steps = find_peaks(responses, floors, True).T
        early, heights, late = (responses[rows, steps + lag] for lag in (-1, 0, 1))
        return rows, self.step * (steps + _vertex(early, heights, late)), heights

    def loud_peaks(self, white: np.ndarray, threshold_sd: float) -> tuple[np.ndarray, ...]:
        """Like `peaks`, for a filter a channel, but sought only where that channel is loud."""
        found = np.empty((white.size // self.length + 1, 3))
        scratch = np.empty((3, _RUN + 2 * self.length), np.float32)
        count = _loud_peaks(white, white.ravel(), self, threshold_sd, scratch, found)
        rows, starts, heights = found[:count].T
        return rows.astype(np.int64), starts, heights.astype(np.float32)


@register_jitable
def _vertex(early: Any, on_time: Any, late: Any) -> Any:
    return (early - late) / (2 * (early - 2 * on_time + late))


@inner_kernel
def _loud_peaks(
    white: np.ndarray,
    flat: np.ndarray,
    filters: MatchedFilters,
    threshold_sd: float,
    scratch: np.ndarray,
    found: np.ndarray,
) -> int:
    """Fill and count (peak, 3). A sum of four samples stands in for the filter, until large."""
    footprints, courses, step, length = filters
    width, apart, count = white.shape[1], max(step // 2, 1), 0
    mixed, pooled, response = scratch[0], scratch[1], scratch[2]
    for row in range(len(white)):
        signal, level, done = white[row], _level_of_sums(white[row], apart), step
        for at in range(0, width - _RUN - 3 * apart, _RUN):
            if not bits_above(_sums_of_four(signal, at, apart), 2 * _LOUD_SD * level):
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
                pooled[i] = 0
                for t in range(i * step, (i + 1) * step):
                    pooled[i] += mixed[t]
            weights = courses.weights[row, : courses.counts[row]]
            weighted_sum(pooled, courses.columns[row], 1, weights, response[: steps + 2])
            for i in range(steps):
                early, height, late = response[i], response[i + 1], response[i + 2]
                extreme = (height - early) * height > 0 and (height - late) * height >= 0
                if extreme and abs(height) > threshold_sd * level and count < len(found):
                    found[count, 0], found[count, 2] = row, height
                    found[count, 1] = start + step * (i + _vertex(early, height, late))
                    count += 1
    return count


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


@inner_kernel
def _step_sums(signal: np.ndarray, step: int, sums: np.ndarray) -> None:
    """Fill (channel, i) with the sum of the 2, 4 or 8 samples from i × step on."""
    count, run = sums.shape[1], _RUN // step
    for c in range(len(signal)):
        for first in range(0, count, run):
            i = min(first, count - run)
            pairs = pair_sums(load(signal, (c, i * step), _RUN))
            if step == 2:
                store(sums, (c, i), pairs)
            elif step == 4:
                store(sums, (c, i), pair_sums(pairs))
            else:
                store(sums, (c, i), pair_sums(pair_sums(pairs)))


@inner_kernel
def _filter_bank(
    flat: np.ndarray, space: SparseRows, time: SparseRows, mixed: np.ndarray, out: np.ndarray
) -> None:
    """Row i is the rows of `flat` mixed by space[i], then correlated with time[i]."""
    reach = len(mixed) - _TILE
    for start in range(0, out.shape[1], _TILE):
        for row in range(len(out)):
            target = out[row, start : start + _TILE]
            footprint = space.weights[row, : space.counts[row]]
            course = time.weights[row, : time.counts[row]]
            stretch = mixed[: len(target) + reach]
            weighted_sum(flat[start:], space.columns[row], out.shape[1] + reach, footprint, stretch)
            weighted_sum(mixed, time.columns[row], 1, course, target)


@kernel
def noise_levels(rows: np.ndarray) -> np.ndarray:
    """Each filter's noise SD where that is plainly more than whitening left, else 1.

    A channel may turn noisy long after its noise was measured.
    """
    levels = np.ones(len(rows), np.float32)
    for r in range(len(rows) if rows.shape[1] >= _FEWEST_TO_JUDGE else 0):
        row, level = rows[r], np.float32(1)
        for _ in range(8):
            capped = heard = zeros(_HALF_RUN)
            for t in range(0, len(row) - _HALF_RUN + 1, _HALF_RUN):
                response = load(row, t, _HALF_RUN)
                unbarred = response > -BARRED / 2
                capped += unbarred * min(sizes(response), 2 * level)  # spikes count for little
                heard += unbarred
            level = np.float32(total(capped) / (total(heard) + 1e-9) / _CAPPED_MEAN)
            if level < _PLAINLY_NOISIER:
                break
            levels[r] = level
    return levels


@kernel
def find_peaks(rows: np.ndarray, floors: np.ndarray, either_sign: bool) -> np.ndarray:
    """(peak, 2) the row and column of each local extreme beyond its row's floor."""
    found, count = np.empty((rows.size // 8 + _RUN, 2), np.int64), 0
    for r in range(len(rows)):
        floor, first, end = floors[r], 1, rows.shape[1] - 1
        while first < end:
            run, beyond = 1, 1  # a bit for each value; the last few go singly
            if first + _HALF_RUN <= end:
                values = load(rows, (r, first), _HALF_RUN)
                run, beyond = _HALF_RUN, bits_above(sizes(values) if either_sign else values, floor)
            while beyond:
                t, beyond = first + lowest_bit(beyond), beyond & (beyond - 1)
                sign = np.float32(-1 if either_sign and rows[r, t] < 0 else 1)
                early, height, late = (
                    sign * rows[r, t - 1],
                    sign * rows[r, t],
                    sign * rows[r, t + 1],
                )
                found[count, 0], found[count, 1] = r, t
                count += (height > max(floor, early)) & (height >= late) & (count + 1 < len(found))
            first += run
    return found[:count]
