"""One well's spikes, in time order and by electrode, and a clock that stands still in the gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenspike.compute import kernel

ACTIVE_RATE_HZ = 5 / 60
TIE_S = 1e-9  # Sampled times often differ by exactly a limit; rounding must not decide then.
GATHERED_SPIKES = 2**22  # of single electrodes' trains are held at once


@dataclass(frozen=True, eq=False)
class WellTrains:
    """The spikes of a well's electrodes or neurons, of which some may be silent."""

    times_s: np.ndarray  # (spike,) rising, all within observed_s
    electrodes: np.ndarray  # (spike,) int32, from 0
    electrode_count: int
    observed_s: np.ndarray  # (span, 2) rising and apart

    @cached_property
    def counts(self) -> np.ndarray:
        return self.count_between(np.array([-np.inf]), np.array([np.inf]))[0].astype(np.int64)

    @cached_property
    def _seams_s(self) -> np.ndarray:
        """The clock at the start of each span, and at the end of the last."""
        return np.r_[0.0, np.cumsum(np.diff(self.observed_s))]

    @property
    def seconds(self) -> float:
        return float(self._seams_s[-1])

    def on_clock(self, times_s: np.ndarray) -> np.ndarray:
        """The observed time that has passed before each of these times."""
        clock_s = _on_clock(times_s.ravel(), self.observed_s, self._seams_s)
        return clock_s.reshape(times_s.shape)

    def off_clock(self, clock_s: np.ndarray) -> np.ndarray:
        return np.interp(clock_s, np.repeat(self._seams_s, 2)[1:-1], self.observed_s.ravel())

    def spans_of(self, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
        """(interval, 2) the first spike in each closed interval, and the one past its last."""
        firsts = np.searchsorted(self.times_s, starts_s)
        stops = np.searchsorted(self.times_s, ends_s, side="right")
        return np.column_stack([firsts, np.maximum(stops, firsts)])

    def count_between(self, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
        """(interval, electrode) spike counts."""
        return _counts(self.electrodes, self.spans_of(starts_s, ends_s), self.electrode_count)

    def each(self, chosen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """The rising times of every electrode, or of those `chosen`, which may repeat."""
        waiting = np.arange(self.electrode_count) if chosen is None else chosen
        room = max(GATHERED_SPIKES, self.counts.max(initial=0))
        gathered_s = np.empty(min(room, len(self.times_s)))  # used again, so trains are copied out
        while len(waiting):
            firsts = np.unique(waiting, return_index=True)[1]
            held = np.cumsum(np.bincount(firsts, self.counts[waiting[firsts]], len(waiting)))
            now, waiting = np.split(waiting, [max(int(np.sum(held <= GATHERED_SPIKES)), 1)])
            wanted = np.bincount(now, minlength=self.electrode_count) > 0
            bounds = np.r_[0, np.cumsum(self.counts * wanted)]
            _gather(gathered_s, self.times_s, self.electrodes, wanted, bounds)
            for electrode in now:
                yield gathered_s[bounds[electrode] : bounds[electrode + 1]].copy()


def span_of(times_s: np.ndarray, observed_s: np.ndarray) -> np.ndarray:
    """The last observed span to start by each time; the first, for a time before all."""
    return np.searchsorted(observed_s[1:, 0], times_s, side="right")


def is_active(counts: np.ndarray, seconds: float) -> np.ndarray:
    return counts >= max(ACTIVE_RATE_HZ * seconds, 1)


@kernel
def _on_clock(times_s: np.ndarray, observed_s: np.ndarray, seams_s: np.ndarray) -> np.ndarray:
    clock_s, start_s, end_s, seam_s = np.empty(len(times_s)), np.inf, np.inf, 0.0
    for index, time_s in enumerate(times_s):
        if not start_s < time_s < end_s:
            span = np.searchsorted(observed_s[1:, 0], time_s, side="right")
            start_s, end_s, seam_s = observed_s[span, 0], observed_s[span, 1], seams_s[span]
        clock_s[index] = seam_s + (min(max(time_s, start_s), end_s) - start_s)
    return clock_s


@kernel
def _counts(electrodes: np.ndarray, spans: np.ndarray, count: int) -> np.ndarray:
    counts = np.zeros((len(spans), count), np.int32)
    for row, (first, stop) in enumerate(spans):
        for electrode in electrodes[first:stop]:
            counts[row, electrode] += 1
    return counts


@kernel
def _gather(
    gathered_s: np.ndarray,
    times_s: np.ndarray,
    electrodes: np.ndarray,
    wanted: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """A counting sort. The wanted spikes of a stretch are listed first, without branching."""
    places, listed = bounds.copy(), np.empty(2**12, np.uint64)
    for start in range(0, len(times_s), len(listed)):
        count = 0
        for spike in range(np.uint64(start), np.uint64(min(start + len(listed), len(times_s)))):
            listed[np.uint64(count)] = spike  # unsigned indices spare a test for negative ones
            count += wanted[np.uint32(electrodes[spike])]
        for spike in listed[:count]:
            gathered_s[places[electrodes[spike]]] = times_s[spike]
            places[electrodes[spike]] += 1
