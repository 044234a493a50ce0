"""Artefacts that last: movement, a loose cable, a dropout."""

import numpy as np

from eigenspike.compute import kernel
from eigenspike.data.spans import runs_of

LOUD_SD = 10.0
MOST = 0.75  # of the channels
_LONG_MS = 11  # the largest spike and its ringing are over by then
_GUARD_MS = 3  # the ringing takes this long to pass through zero
_STILL_SD, _STILL_MS, _STILL_LOOKS = 0.01, 20, 5
NO_SPANS = np.empty((0, 2), np.int64)


def find_sustained(filtered: np.ndarray, noise: np.ndarray, rate_hz: float) -> np.ndarray:
    """(span, 2) samples in which most channels are loud for longer than in a spike.

    `filtered` is (sample, channel); `noise` is NaN for bad channels.
    """
    step = round(rate_hz / 1000)
    long = _long_and_loud(filtered, noise, step)
    if not long.any():
        return NO_SPANS
    guarded = np.convolve(long, np.ones(2 * _GUARD_MS + 1))[_GUARD_MS:-_GUARD_MS] > 0
    return np.minimum(runs_of(guarded) * step, len(filtered))


def find_dropouts(filtered: np.ndarray, noise: np.ndarray, rate_hz: float) -> np.ndarray:
    """(span, 2) samples in which every channel stands still, as where a rig wrote zeros."""
    step = round(_STILL_MS / _STILL_LOOKS * rate_hz / 1000)
    still = ~(np.abs(filtered[::step]) > _STILL_SD * noise).any(axis=1)
    runs = runs_of(still) if still.any() else np.empty((0, 2), np.int64)
    return step * runs[runs[:, 1] - runs[:, 0] >= _STILL_LOOKS]


@kernel
def _long_and_loud(filtered: np.ndarray, noise: np.ndarray, width: int) -> np.ndarray:
    """The bins of `width` samples that lie in a long loud run, or in the ringing around one."""
    long, peaks = np.zeros(-(-len(filtered) // width), np.bool_), np.empty_like(noise)
    enough = MOST * np.isfinite(noise).sum()

    def is_loud(index: int) -> bool:
        peaks[:] = 0
        for t in range(index * width, min((index + 1) * width, len(filtered))):
            for c in range(len(peaks)):
                peaks[c] = max(peaks[c], abs(filtered[t, c]))
        passing = 0
        for c in range(len(peaks)):
            passing += peaks[c] > LOUD_SD * noise[c]
        return passing >= enough

    def furthest(index: int, direction: int, gap: int) -> int:
        last, index = index, index + direction
        while 0 <= index < len(long) and abs(index - last) <= gap + 1:
            if is_loud(index):
                last = index
            index += direction
        return last

    # Every long run holds one of these bins, so the others are seldom read.
    for index in range(len(long) - 1, -1, -_LONG_MS):
        if not long[index] and is_loud(index):
            first, last = furthest(index, -1, 0), furthest(index, 1, 0)
            if last - first + 1 >= _LONG_MS:
                gap = 2 * _GUARD_MS
                long[furthest(first, -1, gap) : furthest(last, 1, gap) + 1] = True
    return long
