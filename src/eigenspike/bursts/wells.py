"""A recording's spikes, split into wells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.bursts.time_order import in_time_order
from eigenspike.compute import kernel
from eigenspike.data import InputError, SpikeTrains
from eigenspike.data.spans import union
from eigenspike.network.trains import WellTrains, is_active

LONGEST_DAYS = 30


@dataclass(frozen=True, eq=False)
class WellSpikes(WellTrains):
    """The electrodes that can burst together."""

    name: str
    electrode_names: tuple[str, ...]
    positions_um: np.ndarray | None

    @property
    def active_count(self) -> int:
        return int(is_active(self.counts, self.seconds).sum())

    def limits_s(self, spans: np.ndarray) -> np.ndarray:
        """(span, 2) the times of the first and last spike of each."""
        return self.times_s[spans - [0, 1]]

    def electrodes_in(self, spans: np.ndarray) -> np.ndarray:
        """How many electrodes fire in each span of spikes."""
        return _distinct(self.electrodes, spans, self.electrode_count)

    def keeping(self, kept: np.ndarray | slice) -> "WellSpikes":
        return replace(self, times_s=self.times_s[kept], electrodes=self.electrodes[kept])


def split_wells(spikes: SpikeTrains) -> Iterator[WellSpikes]:
    """Each well in the order of first mention. Spikes outside the observed time are left out."""
    observed_s = _merged(spikes.observed_s)
    if (days := np.diff(observed_s).sum() / 86_400) > LONGEST_DAYS:
        raise InputError(
            f"The spikes span {days:,.0f} days and the limit is {LONGEST_DAYS}; if their times "
            "are not in seconds, say so with `time_unit`."
        )
    labels = spikes.wells or ("",) * len(spikes.names)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(labels or ("",)))}
    well_of = np.array([numbers[label] for label in labels], np.min_scalar_type(len(numbers)))
    sources = spikes.sources if spikes.sources.dtype.kind in "iu" else spikes.sources.astype(int)
    spike_wells = well_of[sources] if len(numbers) > 1 else None
    for name, number in numbers.items():
        members = np.flatnonzero(well_of == number)
        times_s, electrodes = spikes.times_s, sources
        if spike_wells is not None:
            own = np.flatnonzero(spike_wells == number)
            places = np.cumsum(well_of == number, dtype=np.int32) - 1
            times_s, electrodes = times_s[own], places[sources[own]]
        well = WellSpikes(
            *in_time_order(times_s, electrodes),
            len(members),
            observed_s,
            name,
            tuple(spikes.names[member] for member in members),
            None if spikes.positions_um is None else spikes.positions_um[members].astype(float),
        )
        yield _while_observed(well)


def _while_observed(well: WellSpikes) -> WellSpikes:
    spans = well.spans_of(*well.observed_s.T)
    if np.array_equal(spans[1:, 0], spans[:-1, 1]):
        return well.keeping(slice(spans[0, 0], spans[-1, 1]))
    kept = np.zeros(len(well.times_s), bool)
    for first, stop in spans:
        kept[first:stop] = True
    return well.keeping(kept)


def _merged(spans_s: np.ndarray) -> np.ndarray:
    spans_s = np.asarray(spans_s, np.float64).reshape(-1, 2)
    if not np.isfinite(spans_s).all() or (spans_s[:, 1] < spans_s[:, 0]).any():
        raise InputError("Each observed span needs a start and a later end, in seconds.")
    return union(spans_s) if len(spans_s) else np.zeros((1, 2))


@kernel
def _distinct(electrodes: np.ndarray, spans: np.ndarray, count: int) -> np.ndarray:
    distinct, last_row = np.zeros(len(spans), np.int64), np.full(count, -1)
    for row, (first, stop) in enumerate(spans):
        for electrode in electrodes[first:stop]:
            distinct[row] += last_row[electrode] != row
            last_row[electrode] = row
    return distinct
