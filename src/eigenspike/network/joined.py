"""Some of a well's trains with the gaps closed, read in pieces so that none is copied whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenspike.compute import kernel
from eigenspike.network.trains import GATHERED_SPIKES, TIE_S, WellTrains

PIECE_SPIKES = 2**18
_SLACK_S = 1e-3  # so that rounding cannot cut a margin short


class Piece(NamedTuple):
    """Spikes in time order. Its own are `first:stop`; the rest are margins, which others own."""

    clock_s: np.ndarray
    electrodes: np.ndarray
    first: int
    stop: int


@dataclass(frozen=True, eq=False)
class JoinedTrains:
    """The `chosen` electrodes, numbered anew, with the observed spans joined from time 0."""

    well: WellTrains
    chosen: np.ndarray  # rising

    @classmethod
    def of(cls, well: WellTrains) -> "JoinedTrains":
        return cls(well, np.arange(well.electrode_count))

    @property
    def electrode_count(self) -> int:
        return len(self.chosen)

    @property
    def counts(self) -> np.ndarray:
        return self.well.counts[self.chosen]

    @property
    def seconds(self) -> float:
        return self.well.seconds

    @cached_property
    def _numbers(self) -> np.ndarray:
        """For each of the well's electrodes, its number here, or -1."""
        numbers = np.full(self.well.electrode_count, -1, np.int32)
        numbers[self.chosen] = np.arange(len(self.chosen))
        return numbers

    def gathered(self) -> "JoinedTrains":
        """The same, copied out of the well if they are few, so as to pass the rest only once."""
        if self.counts.sum() > min(GATHERED_SPIKES, len(self.well.times_s) / 2):
            return self
        pieces = [(s[first:stop], e[first:stop]) for s, e, first, stop in self.pieces()]
        clock_s, electrodes = map(np.concatenate, zip(*pieces, strict=True))
        whole_s = np.array([[0, self.seconds]])
        return JoinedTrains.of(WellTrains(clock_s, electrodes, self.electrode_count, whole_s))

    def each(self, electrodes: np.ndarray | slice = slice(None)) -> Iterator[np.ndarray]:
        """The rising times of every electrode, or of these."""
        return map(self.well.on_clock, self.well.each(self.chosen[electrodes]))

    def piece(self, first: int, stop: int, reach_s: float) -> Piece:
        """What is chosen of the well's spikes `first:stop`, with margins of at least `reach_s`."""
        well, numbers = self.well, self._numbers
        stop = min(stop, len(well.times_s))
        limits_s = well.on_clock(well.times_s[[first, stop - 1]])
        limits_s += (reach_s + _SLACK_S) * np.array([-1, 1])
        ((low, high),) = well.spans_of(*well.off_clock(limits_s)[:, None])
        times_s, electrodes = _chosen(well.times_s[low:high], well.electrodes[low:high], numbers)
        before, after = (
            int(np.sum(numbers[margin] >= 0))
            for margin in (well.electrodes[low:first], well.electrodes[stop:high])
        )
        return Piece(well.on_clock(times_s), electrodes, before, len(times_s) - after)

    def pieces(self, reach_s: float = 0.0) -> Iterator[Piece]:
        return self._pieces_between(0, len(self.well.times_s), reach_s)

    def blocks(self, count: int, reach_s: float) -> Iterator[Iterator[Piece]]:
        """The pieces of each of `count` stretches that hold equally many spikes."""
        ranks = np.arange(count + 1) * self.counts.sum() // count
        bounds = _places_of(ranks, self.well.electrodes, self._numbers)
        return (self._pieces_between(first, stop, reach_s) for first, stop in pairwise(bounds))

    def resolves(self, lag_s: float) -> bool:
        """False where the times were rounded to steps longer than this."""
        steps_s = np.diff(next(self.pieces()).clock_s[:10_000])
        step_s = steps_s.min(where=steps_s > TIE_S, initial=np.inf)
        on_grid = np.allclose(steps_s / step_s, np.round(steps_s / step_s), rtol=0, atol=0.01)
        return not (step_s > 1.01 * lag_s and on_grid)

    def _pieces_between(self, first: int, stop: int, reach_s: float) -> Iterator[Piece]:
        for start in range(first, stop, PIECE_SPIKES):
            piece = self.piece(start, min(start + PIECE_SPIKES, stop), reach_s)
            if piece.stop > piece.first:
                yield piece


@kernel
def _chosen(
    times_s: np.ndarray, electrodes: np.ndarray, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    kept_s, kept, count = np.empty(len(times_s)), np.empty(len(times_s), np.int32), 0
    for spike, electrode in enumerate(electrodes):
        kept_s[count], kept[count] = times_s[spike], numbers[electrode]
        count += numbers[electrode] >= 0
    return kept_s[:count], kept[:count]


@kernel
def _places_of(ranks: np.ndarray, electrodes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """How many of the well's spikes hold each of these rising counts of chosen ones."""
    places, spike, passed = np.empty_like(ranks), 0, 0
    for index, rank in enumerate(ranks):
        while passed < rank:
            passed += numbers[electrodes[spike]] >= 0
            spike += 1
        places[index] = spike
    return places
