"""Each electrode's intervals between spikes, and the bursts that it makes alone.

Bursts are found by NeuroExplorer's MaxInterval method, with the limits that meaRtools and the
US EPA use. Here no interval, burst or pause between bursts reaches across a gap in the recording.
"""

import numpy as np

from eigenspike.compute import kernel
from eigenspike.network.statistics import (
    mean,
    means_and_deviations,
    median,
    ratio,
    relative_iqr,
    variation,
)
from eigenspike.network.trains import TIE_S, WellTrains, span_of

START_ISI_S = 0.1
END_ISI_S = 0.25
SHORTEST_PAUSE_S = 0.8
SHORTEST_BURST_S = 0.05
FEWEST_SPIKES = 5
_FEW_ISIS, _MANY_ISIS = 32, 1000  # for each range, another way to the median is the fastest


def interval_columns(trains: WellTrains) -> dict[str, np.ndarray]:
    """The columns of electrodes.csv that each train gives alone."""
    silent = _interval_row(np.empty(0), trains)
    rows = [_interval_row(train_s, trains) if len(train_s) else silent for train_s in trains.each()]
    return {name: np.array([row[name] for row in rows]) for name in silent}


def _interval_row(train_s: np.ndarray, well: WellTrains) -> dict[str, float]:
    spans = span_of(train_s, well.observed_s)
    isis_s = (train_s[1:] - train_s[:-1])[spans[1:] == spans[:-1]]
    bursts = max_interval_bursts(train_s, spans)
    firsts, ends = bursts.T
    starts_s, ends_s = train_s[firsts], train_s[ends - 1]
    pauses_s = (starts_s[1:] - ends_s[:-1])[spans[firsts[1:]] == spans[firsts[:-1]]]
    per_burst = {
        "burst_duration_s": ends_s - starts_s,
        "spikes_per_burst": ends - firsts,
        **isis_within(train_s, bursts),
        "burst_interval_s": pauses_s,
    }
    return {
        "isi_mean_s": mean(isis_s),
        "isi_median_s": median(isis_s),
        "isi_cv": variation(isis_s),
        "bursts": len(firsts),
        "burst_rate_per_min": 60 * len(firsts) / (well.seconds or np.nan),
        "spikes_in_bursts_percent": 100 * np.sum(ends - firsts) / (len(train_s) or np.nan),
        **means_and_deviations(per_burst),
        "burst_interval_cv": variation(pauses_s),
        "burst_duration_iqr_ratio": relative_iqr(ends_s - starts_s),
    }


def isis_within(times_s: np.ndarray, runs: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and the median interval of each (run, 2) of spikes, and their ratio."""
    means_s, medians_s = _mean_and_median_isi(times_s, runs)
    for run in np.flatnonzero(runs[:, 1] - runs[:, 0] - 1 > _MANY_ISIS):
        medians_s[run] = median(np.diff(times_s[slice(*runs[run])]))
    return {
        "burst_isi_mean_s": means_s,
        "burst_isi_median_s": medians_s,
        "burst_isi_ratio": ratio(medians_s, means_s),
    }


@kernel
def max_interval_bursts(train_s: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """(burst, 2) each burst's first spike, and the one after its last."""
    bursts = np.empty((len(train_s) // FEWEST_SPIKES, 2), np.int64)
    found = first = 0
    while first < len(train_s):
        last = _last_of_burst(train_s, spans, first)
        long_enough = train_s[last] - train_s[first] >= SHORTEST_BURST_S - TIE_S
        if long_enough and last + 1 - first >= FEWEST_SPIKES:
            bursts[found, 0], bursts[found, 1] = first, last + 1
            found += 1
        first = last + 1
    return bursts[:found]


@kernel
def _last_of_burst(train_s: np.ndarray, spans: np.ndarray, first: int) -> int:
    """The last spike of the burst that starts at `first`, with those joined that soon follow."""
    last = first
    for spike in range(first + 1, len(train_s)):
        pause_s = train_s[spike - 1] - train_s[last]
        if pause_s >= SHORTEST_PAUSE_S - TIE_S or spans[spike] != spans[first]:
            break
        isi_s = train_s[spike] - train_s[spike - 1]
        goes_on = first < last == spike - 1 and isi_s <= END_ISI_S + TIE_S
        if goes_on or isi_s < START_ISI_S - TIE_S:
            last = spike
        elif last == first:
            break
    return last


@kernel
def _mean_and_median_isi(times_s: np.ndarray, runs: np.ndarray) -> np.ndarray:
    statistics = np.full((2, len(runs)), np.nan)
    isis_s = np.empty(_FEW_ISIS)
    for run in range(len(runs)):
        first, count = runs[run, 0], runs[run, 1] - runs[run, 0] - 1
        if count < 1:
            continue
        statistics[0, run] = (times_s[first + count] - times_s[first]) / count
        if count > _MANY_ISIS:
            continue
        if count > _FEW_ISIS:
            statistics[1, run] = np.median(np.diff(times_s[first : first + count + 1]))
            continue
        # Most bursts are short, and there are millions: sort them in place, without branching.
        for known in range(count):
            larger_s = times_s[first + known + 1] - times_s[first + known]
            for place in range(known):
                isis_s[place], larger_s = min(isis_s[place], larger_s), max(isis_s[place], larger_s)
            isis_s[known] = larger_s
        statistics[1, run] = (isis_s[(count - 1) // 2] + isis_s[count // 2]) / 2
    return statistics
