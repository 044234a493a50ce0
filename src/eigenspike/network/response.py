"""Whether, when and how reliably one electrode responds to one condition.

The first spike after an event means little in a cell that fires anyway. So the response is found
first, as the stretch of the PSTH that differs most from the rest (Kulldorff's scan statistic), and
probability, latency and jitter are taken there. The test shifts each trial round its own window,
which keeps its bursts. Chernoff's bound stands in for any number of such shifts.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenspike.compute import kernel
from eigenspike.network.statistics import deviation, mean, median
from eigenspike.network.trains import TIE_S

RESPONSE_COLUMNS = (
    *("response", "response_probability", "latency_ms", "jitter_ms"),
    *("response_start_ms", "response_end_ms", "p_value", "q_value"),
    *("baseline_rate_hz", "evoked_rate_hz", "evoked_spikes", "evoked_spikes_sd"),
    *("spike_probability", "first_spike_ms", "first_spike_sd_ms"),
)
"""`response` is 1 for excitation, -1 for inhibition and 0 for neither."""

FROM_BASELINE_SD = 3
CLEAR_P = 0.001  # for a stretch to count before a stronger one
TAIL_SHARE = 0.25  # takes a bell-shaped response from about ± 1.7 SD to ± 2.5
TAIL_SPIKES = 0.1  # but the margin may hold no more spontaneous spikes a trial than this


@dataclass(frozen=True, eq=False)
class TrialBins:
    edges_s: np.ndarray  # (bin + 1,) from the event
    baseline: int  # the bins before the event
    first_sought: int  # those from `baseline` up to this one may hold an artefact

    @property
    def width_s(self) -> float:
        return float(self.edges_s[1] - self.edges_s[0])


class _Stretch(NamedTuple):
    first: int  # bins, counted from the first one sought
    end: int
    sign: int
    p_value: float
    from_baseline_sd: float  # by the scatter between trials, which a chance burst cannot fool

    @property
    def clear(self) -> bool:
        return self.p_value < CLEAR_P and self.from_baseline_sd > FROM_BASELINE_SD


def describe_response(
    train_s: np.ndarray, events_s: np.ndarray, counts: np.ndarray, bins: TrialBins
) -> dict[str, float]:
    """The RESPONSE_COLUMNS that can be had, from a train and its (trial, bin) counts."""
    before, after = counts[:, : bins.baseline], counts[:, bins.first_sought :]
    edges_s = bins.edges_s[bins.first_sought :]
    spikes, first_spikes_ms = _spikes_within(train_s, events_s, edges_s[0], edges_s[-1])
    columns = {
        "baseline_rate_hz": before.sum() / (before.size * bins.width_s or np.nan),
        "evoked_rate_hz": after.mean() / bins.width_s,
        "evoked_spikes": mean(spikes),
        "evoked_spikes_sd": deviation(spikes),
        "spike_probability": np.mean(spikes > 0),
        "first_spike_ms": mean(first_spikes_ms),
        "first_spike_sd_ms": deviation(first_spikes_ms),
        "p_value": 1.0,
    }
    chosen = _first_response(np.hstack([before, after]), bins.baseline)
    if chosen is None:
        return columns
    start_s, end_s = edges_s[[chosen.first, chosen.end]]
    columns |= {
        "p_value": chosen.p_value,
        "response": chosen.sign,
        "response_start_ms": 1e3 * start_s,
        "response_end_ms": 1e3 * end_s,
        "latency_ms": 1e3 * start_s,
    }
    if chosen.sign < 0:
        return columns
    idle_s = bins.edges_s[0], 0.0
    if not bins.baseline:  # nothing was recorded before the events
        idle_s = max((edges_s[0], start_s), (end_s, edges_s[-1]), key=np.ptp)
    # The scan cuts off the tails of a response, where it sinks into the spontaneous firing.
    quiet_s = TAIL_SPIKES / (columns["baseline_rate_hz"] or np.nan)
    margin_s = np.fmin(TAIL_SHARE * (end_s - start_s), quiet_s)
    start_s, end_s = np.clip([start_s - margin_s, end_s + margin_s], edges_s[0], edges_s[-1])
    return columns | _excitation(train_s, events_s, start_s, end_s, idle_s)


def _excitation(
    train_s: np.ndarray,
    events_s: np.ndarray,
    start_s: float,
    end_s: float,
    idle_s: tuple[float, float],
) -> dict[str, float]:
    """A trial responds if it has more spikes here than is usual in as long of `idle_s`."""
    spikes, first_spikes_ms = _spikes_within(train_s, events_s, start_s, end_s)
    idle = _idle_spikes(train_s, events_s, end_s - start_s, *idle_s)
    usual = median(idle)
    responds, by_chance = spikes > usual, np.mean(idle > usual)
    return {
        "response_probability": max(responds.mean() - by_chance, 0) / (1 - by_chance),
        "latency_ms": median(first_spikes_ms[responds]),
        "jitter_ms": deviation(first_spikes_ms[responds]),
    }


def _idle_spikes(
    train_s: np.ndarray, events_s: np.ndarray, length_s: float, from_s: float, to_s: float
) -> np.ndarray:
    """Each trial's spikes in so long a time up to `to_s`, made up from earlier trials' if need be.

    What lies before `from_s` may be unrecorded, or a response.
    """
    if to_s <= from_s:
        return np.zeros(len(events_s))
    parts = int(np.ceil(length_s / (to_s - from_s)))
    spikes, _ = _spikes_within(train_s, events_s, to_s - length_s / parts, to_s)
    return np.sum([np.roll(spikes, back) for back in range(parts)], axis=0)


def _spikes_within(
    train_s: np.ndarray, events_s: np.ndarray, start_s: float, end_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's spikes in that time from its event, and when the first came (NaN if none)."""
    firsts, ends = np.searchsorted(train_s, events_s + np.array([[start_s], [end_s]]) - TIE_S)
    first_spikes_ms, fired = np.full(len(events_s), np.nan), ends > firsts
    first_spikes_ms[fired] = 1e3 * (train_s[firsts[fired]] - events_s[fired])
    return ends - firsts, first_spikes_ms


def _first_response(counts: np.ndarray, baseline: int) -> _Stretch | None:
    """The strongest stretch, or a clear one before it, as where a stimulus then starts a burst."""
    stretches = _stretches(counts, baseline)
    if not (clear := [each for each in stretches if each.clear]):
        # Either kind of response makes the rest of the window look like the other kind.
        return max(stretches, key=lambda each: each.from_baseline_sd, default=None)
    chosen = min(clear)
    while chosen.first:
        earlier = _stretches(counts[:, : baseline + chosen.first], baseline)
        if not (clear := [each for each in earlier if each.clear]):
            break
        earliest = min(clear)
        adjoins = chosen.first - earliest.end <= earliest.end - earliest.first
        end = chosen.end if adjoins and earliest.sign == chosen.sign else earliest.end
        chosen = earliest._replace(end=end, p_value=min(earliest.p_value, chosen.p_value))
    return chosen


def _stretches(counts: np.ndarray, baseline: int) -> list[_Stretch]:
    """The likeliest excitation and the likeliest inhibition, where there is any."""
    bins = counts.shape[1]
    stretches = []
    for sign, (first, end) in zip((1, -1), _scan(counts.sum(axis=0), baseline), strict=True):
        if end > first:
            # Two signs, two widths an octave, and as many places as the stretch fits.
            tried = 4 * np.log2(bins) * bins / (end - first)
            p_value = min(tried * _chance_under_shifts(counts, first, end, sign), 1)
            usual = counts[:, :baseline].mean(axis=1) if baseline else counts.mean(axis=1)
            changes = sign * (counts[:, first:end].mean(axis=1) - usual)
            apart_sd = changes.sum() / (np.linalg.norm(changes) or 1)
            stretches.append(_Stretch(first - baseline, end - baseline, sign, p_value, apart_sd))
    return stretches


@kernel
def _scan(psth: np.ndarray, baseline: int) -> np.ndarray:
    """(2, 2) the first and end bin of the stretch most above the rest, and of that most below."""
    stretches, best = np.zeros((2, 2), np.int64), np.zeros(2)
    total, before = psth.sum(), psth[:baseline].sum()
    for first in range(baseline, len(psth)):
        inside = 0
        for end in range(first + 1, len(psth) + 1):
            inside += psth[end - 1]
            width = end - first
            expected = total * width / len(psth)
            side = int(inside < expected)
            from_baseline = (inside * baseline - before * width) * (1 - 2 * side)
            poisson_sd = np.sqrt(max(inside + before, 1) * width * baseline)
            if from_baseline < FROM_BASELINE_SD * poisson_sd:
                continue
            gain = _log_ratio(inside, expected) + _log_ratio(total - inside, total - expected)
            if gain > best[side]:
                best[side], stretches[side, 0], stretches[side, 1] = gain, first, end
    return stretches


@kernel
def _log_ratio(count: int, expected: float) -> float:
    return count * np.log(count / expected) if count else 0.0


def _chance_under_shifts(counts: np.ndarray, first: int, end: int, sign: int) -> float:
    """A bound on the chance of as many spikes in the stretch, or as few, with trials shifted."""
    (trials, bins), width = counts.shape, end - first
    running = np.cumsum(np.hstack([counts, counts[:, :width]]), axis=1)
    shifted = running[:, width:] - running[:, :bins]
    values = shifted.max() + 1
    cells = shifted + values * np.arange(trials)[:, None]
    shares = np.bincount(cells.ravel(), minlength=trials * values).reshape(trials, values) / bins
    tilts = sign * np.geomspace(0.1 / values, 600 / values, 40)  # exp(600) still fits a float
    cumulants = np.log(shares @ np.exp(np.outer(np.arange(values), tilts))).sum(axis=0)
    return float(np.exp(min(np.min(cumulants - tilts * counts[:, first:end].sum()), 0)))
