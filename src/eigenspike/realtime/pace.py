"""Time in a live stream: where its blocks come from, and whether the sorter keeps up with them."""

import time
import warnings
from collections.abc import Iterator
from io import BufferedIOBase

import numpy as np

from eigenspike.data import InputError, Segment

_LATE_S = 0.1
_READ_S = 0.05  # a file is read this much at a time
_READ_BYTES = 2**16


class Backlog:
    """How much signal waits unsorted, if it arrives at its true pace."""

    def __init__(self) -> None:
        self.seconds = self.worst_s = 0.0
        self._next_warning_s = _LATE_S

    def add(self, seconds: float) -> None:
        """Count time spent working, less the length of the signal that was dealt with."""
        self.seconds = max(self.seconds + seconds, 0.0)
        self.worst_s = max(self.worst_s, self.seconds)
        if self.seconds > self._next_warning_s:
            self._next_warning_s = 2 * self.seconds
            warnings.warn(
                f"Sorting is {self.seconds:.2f} s behind the signal. No sample is skipped, so "
                "events come late, and the source must keep what is waiting.",
                stacklevel=3,
            )
        elif not self.seconds:
            self._next_warning_s = _LATE_S


def replayed(segment: Segment, rate_hz: float, backlog: Backlog | None) -> Iterator[np.ndarray]:
    """Blocks of a millisecond, each when its last sample is due. With no `backlog`, at once."""
    step = round(rate_hz / 1000)
    length, began = step * round(_READ_S * 1000), time.perf_counter()
    for first in range(0, len(segment), length):
        traces = np.asarray(segment.traces[first : first + length])
        if backlog is None:
            yield traces
            continue
        for start in range(0, len(traces), step):
            early_s = began + (first + start + step) / rate_hz - time.perf_counter()
            backlog.add(-early_s - backlog.seconds)  # here the clock says just how late we are
            time.sleep(max(early_s, 0))
            yield traces[start : start + step]


def piped(pipe: BufferedIOBase, dtype: np.dtype, channels: int) -> Iterator[np.ndarray]:
    """Interleaved samples as soon as they arrive, however the pipe splits them."""
    frame_bytes, waiting = channels * dtype.itemsize, b""
    while chunk := pipe.read1(_READ_BYTES):
        waiting += chunk
        frames = len(waiting) // frame_bytes
        yield np.frombuffer(waiting, dtype, frames * channels).reshape(frames, channels)
        waiting = waiting[frames * frame_bytes :]
    if waiting:
        raise InputError(
            f"The input ended {len(waiting)} bytes into a sample of {channels} channels of "
            f"{dtype}. Check `dtype`, and that it has no header."
        )
