"""What every reader of spike times shares: time units, and wells."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from eigenspike.data import InputError, SpikeTrains, Waveforms
from eigenspike.io.choices import OptionNeeded
from eigenspike.io.names import natural_order
from eigenspike.io.observed import up_to_last_spike_s
from eigenspike.io.options import ReadOptions

STEPS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}
LONGEST_UNLABELLED_S = 86_400
SPIKES_EXAMINED, FEWEST_INTERVALS = 100_000, 200
DEAD_TIME_MS = 0.5  # no detector reports two spikes of one electrode closer together
# Well, column and row. Past the ninth, a column has two digits or a letter.
PLATE_ELECTRODE = re.compile(r"([A-P]\d{1,2})_(\d\d?|[a-fA-F])(\d)")


def in_seconds(
    times: np.ndarray,
    options: ReadOptions,
    stated_unit: str | None = None,
    *,
    sources: np.ndarray | None = None,
    usual_unit: str = "s",
) -> np.ndarray:
    """Times without a stated unit are in the usual one, unless they look like something else."""
    if stated_unit and options.time_unit not in (None, stated_unit):
        raise InputError(f"It gives its times in {stated_unit}; leave `time_unit` out.")
    unit = stated_unit or options.time_unit
    if unit == "samples":
        return times / options.required_rate()
    if unit is None and len(times) and not _are_plausible(times, sources, usual_unit):
        raise OptionNeeded(
            f"Its times run from {times.min():g} to {times.max():g} and may not be "
            f"{'seconds' if usual_unit == 's' else usual_unit}. "
            "Give `time_unit` s, ms, us or samples (samples also needs `rate_hz`)."
        )
    return times / STEPS_A_SECOND[unit or usual_unit]


def _are_plausible(times: np.ndarray, sources: np.ndarray | None, unit: str) -> bool:
    """An electrode's shortest intervals are about a millisecond, which tells s from ms."""
    first, is_large = times[:SPIKES_EXAMINED], times.max() > 1_000
    is_whole = is_large and not (first % 1).any()
    if is_whole or np.ptp(times) > LONGEST_UNLABELLED_S * STEPS_A_SECOND[unit]:
        return False
    if sources is None:
        return True
    order = np.lexsort((first, sources[: len(first)]))
    intervals = np.diff(first[order])[np.diff(sources[order]) == 0]
    if unit == "ms":
        return len(intervals) < 10 or np.quantile(intervals, 0.25) > DEAD_TIME_MS / 2
    if not is_large or len(intervals) < FEWEST_INTERVALS:
        return True
    return np.quantile(intervals, 0.01) < DEAD_TIME_MS


def make_trains(
    times_s: np.ndarray,
    sources: np.ndarray,
    names: Sequence[str],
    *,
    observed_s: np.ndarray | Sequence[float] | None = None,
    wells: Sequence[str] | None = None,
    positions_um: np.ndarray | None = None,
) -> SpikeTrains:
    """Spike trains, with wells taken from names like A1_11 and the span from the spikes."""
    if wells is None and names and all(map(PLATE_ELECTRODE.fullmatch, names)):
        wells = [name.partition("_")[0] for name in names]
    spans = up_to_last_spike_s(times_s) if observed_s is None else observed_s
    spans = np.array(spans, float).reshape(-1, 2)
    if len(times_s):
        spans[0, 0] = min(spans[0, 0], times_s.min())
        spans[-1, 1] = max(spans[-1, 1], times_s.max())
    return SpikeTrains(
        times_s.astype(float, copy=False),
        sources.astype(np.int32, copy=False),
        tuple(names),
        spans,
        None if wells is None else tuple(wells),
        positions_um,
    )


def times_of(waveforms: Waveforms) -> SpikeTrains:
    """Each electrode's or tetrode's spikes as one train."""
    positions_um = waveforms.positions_um
    trains = make_trains(
        np.asarray(waveforms.times_s),
        waveforms.groups,
        waveforms.group_names,
        observed_s=waveforms.observed_s,
        positions_um=None if positions_um is None else positions_um.mean(axis=1),
    )
    return replace(trains, started=waveforms.started, files=waveforms.files)


def pooled(trains: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The times of several trains in one array, and the train that each came from."""
    parts = [np.asarray(train, float).ravel() for train in trains]
    sources = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return np.concatenate([np.empty(0), *parts]), sources


def from_named(trains: Mapping[str, np.ndarray], options: ReadOptions) -> SpikeTrains:
    """Trains may be padded to one length with NaN."""
    times, sources = pooled(train[~np.isnan(train)] for train in trains.values())
    return make_trains(in_seconds(times, options, sources=sources), sources, list(trains))


def with_silent_wells(trains: SpikeTrains, listed: Iterable[str]) -> SpikeTrains:
    """Files omit silent electrodes. A well that has no others keeps its place through one."""
    if trains.wells is None and trains.names:
        return trains
    present = trains.wells or ()
    silent = tuple(sorted(set(listed) - set(present), key=natural_order))
    positions = trains.positions_um
    if positions is not None:
        positions = np.concatenate([positions, np.zeros((len(silent), 2))])
    return replace(
        trains, names=trains.names + silent, wells=present + silent or None, positions_um=positions
    )
