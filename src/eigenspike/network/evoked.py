"""Spikes around events: PSTHs, rasters, and the population's trajectory in each condition."""

import numpy as np

from eigenspike.data import InputError
from eigenspike.data.events import EventTimes
from eigenspike.data.significance import FALSE_DISCOVERY_RATE, q_values
from eigenspike.data.spans import indices_in
from eigenspike.network.response import RESPONSE_COLUMNS, TrialBins, describe_response
from eigenspike.network.result import Evoked
from eigenspike.network.smoothing import smoothing
from eigenspike.network.statistics import mean, means_and_deviations
from eigenspike.network.trains import TIE_S, WellTrains, span_of
from eigenspike.pca import principal_axes

BASELINE_SHARE = 0.2  # of a window that the user did not choose
LONGEST_WINDOW_S = 1.25
MOST_BINS = 200
MOST_PSTH_BINS = 50_000_000
RASTER_SPIKES = 2_000_000
SMOOTHING_BINS = 2  # the SD of the Gaussian before a trajectory is taken


def find_responses(
    trains: WellTrains, events: EventTimes, window_s: tuple[float, float] | None
) -> Evoked | None:
    """None where no time after any event was both asked for and observed."""
    bins = _trial_bins(events.times_s, trains.observed_s, window_s)
    trials = bins and _observed_trials(events, trains.observed_s, bins.edges_s)
    if not bins or not trials:
        return None
    shape = len(trials.condition_names), trains.electrode_count, len(bins.edges_s) - 1
    if np.prod(shape) > MOST_PSTH_BINS:
        raise InputError(
            f"{shape[0]:,} conditions on {shape[1]:,} electrodes are too many PSTHs. Give "
            "`condition` a column with fewer values."
        )
    bounds_s = trials.times_s[:, None] + bins.edges_s[[0, -1]] - TIE_S
    step = int(np.diff(np.searchsorted(trains.times_s, bounds_s)).sum()) // RASTER_SPIKES + 1
    members = [np.flatnonzero(trials.conditions == condition) for condition in range(shape[0])]
    psth_hz = np.zeros(shape, np.float32)
    responses = {name: np.full(shape[:2], np.nan) for name in RESPONSE_COLUMNS}
    rasters = [(np.empty(0, np.float32), np.empty(0, np.int32), np.empty(0, np.int32))]
    for electrode, train_s in enumerate(trains.each()):
        lags_s, trial = _raster(train_s, trials.times_s, bounds_s)
        counts = _binned(lags_s, trial, len(bounds_s), bins)
        for condition, own in enumerate(members):
            psth_hz[condition, electrode] = counts[own].mean(axis=0) / bins.width_s
            response = describe_response(train_s, trials.times_s[own], counts[own], bins)
            for name, value in response.items():
                responses[name][condition, electrode] = value
        kept = trial % step == 0
        times_ms = (1e3 * lags_s[kept]).astype(np.float32)
        rasters.append((times_ms, trial[kept], np.full(len(times_ms), electrode, np.int32)))
    _keep_discoveries(responses)
    times_ms, trial, electrodes = map(np.concatenate, zip(*rasters, strict=True))
    edges_ms = np.round(1e3 * bins.edges_s, 6)
    sought_ms = float(edges_ms[bins.first_sought])
    return Evoked(
        trials, edges_ms, sought_ms, psth_hz, responses, times_ms, trial, electrodes, step
    )


def _trial_bins(
    events_s: np.ndarray, observed_s: np.ndarray, window_s: tuple[float, float] | None
) -> TrialBins | None:
    """Bins of a round width with an edge at the event. They are the same for every well."""
    if window_s is None:
        intervals_s = np.diff(np.unique(events_s))
        length_s = min(np.median(intervals_s) if len(intervals_s) else np.inf, LONGEST_WINDOW_S)
        window_s = (-BASELINE_SHARE * length_s, (1 - BASELINE_SHARE) * length_s)
    start_s, end_s = window_s
    sought_s = max(start_s, 0)
    if start_s >= 0:
        start_s = -end_s * BASELINE_SHARE / (1 - BASELINE_SHARE)
    # Where only the trials were recorded, the window can be no longer than nearly all of them.
    around_s = observed_s[span_of(events_s, observed_s)] - events_s[:, None]
    around_s = around_s[(around_s[:, 0] <= 0) & (around_s[:, 1] > 0)]
    if not len(around_s):
        return None
    start_s = max(start_s, np.quantile(around_s[:, 0], 0.95, method="lower"))
    end_s = min(end_s, np.quantile(around_s[:, 1], 0.05, method="higher"))
    if end_s <= sought_s:
        return None
    finest_s = (end_s - start_s) / MOST_BINS
    widths_s = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(finest_s))
    width_s = widths_s[widths_s > finest_s - TIE_S][0]
    first, sought = np.ceil((np.array([start_s, sought_s]) - TIE_S) / width_s).astype(int)
    last = int((end_s + TIE_S) / width_s)
    edges_s = np.arange(first, last + 1) * width_s
    return TrialBins(edges_s, -first, sought - first) if last > sought else None


def _observed_trials(
    events: EventTimes, observed_s: np.ndarray, edges_s: np.ndarray
) -> EventTimes | None:
    around_s = observed_s[span_of(events.times_s, observed_s)] - events.times_s[:, None]
    whole = (around_s[:, 0] < edges_s[0] + TIE_S) & (around_s[:, 1] > edges_s[-1] - TIE_S)
    present, conditions = np.unique(events.conditions[whole], return_inverse=True)
    names = tuple(events.condition_names[condition] for condition in present)
    return EventTimes(events.times_s[whole], conditions, names) if names else None


def _raster(
    train_s: np.ndarray, events_s: np.ndarray, bounds_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The time from the event, and the trial, of each spike within a trial's bounds."""
    firsts, ends = np.searchsorted(train_s, bounds_s).T
    trials = np.repeat(np.arange(len(events_s), dtype=np.int32), ends - firsts)
    return train_s[indices_in(firsts, ends - firsts)] - events_s[trials], trials


def _binned(lags_s: np.ndarray, trials: np.ndarray, count: int, bins: TrialBins) -> np.ndarray:
    """(trial, bin) spikes."""
    width = len(bins.edges_s) - 1
    cells = np.searchsorted(bins.edges_s[1:-1], lags_s + TIE_S) + width * trials.astype(int)
    return np.bincount(cells, minlength=count * width).reshape(count, width)


def _keep_discoveries(responses: dict[str, np.ndarray]) -> None:
    """Blank the figures of what may be chance, given all the tests in the well."""
    p_values = responses["p_value"]
    responses["q_value"] = q_values(p_values.ravel()).reshape(p_values.shape)
    chance = responses["q_value"] > FALSE_DISCOVERY_RATE
    for name in ("latency_ms", "jitter_ms", "response_start_ms", "response_end_ms"):
        responses[name][chance] = np.nan
    for name in ("response", "response_probability"):
        responses[name][chance] = 0


def evoked_metrics(evoked: Evoked, times_s: np.ndarray) -> dict[str, float]:
    """The well's columns, over all conditions. `times_s` are its rising spike times."""
    responses, events_s = evoked.responses, evoked.trials.times_s
    excited = responses["response"] > 0
    after_s = (
        events_s[:, None] + np.array([evoked.sought_from_ms, evoked.edges_ms[-1]]) / 1e3 - TIE_S
    )
    return {
        "trials": len(events_s),
        "responsive_electrodes": int(responses["response"].any(axis=0).sum()),
        **means_and_deviations({"evoked_spikes": np.diff(np.searchsorted(times_s, after_s))}),
        "response_probability": mean(responses["response_probability"]),
        "response_latency_ms": mean(responses["latency_ms"][excited]),
        "response_jitter_ms": mean(responses["jitter_ms"][excited]),
    }


def trajectories(evoked: Evoked) -> tuple[np.ndarray, np.ndarray]:
    """(condition, bin, 3) scores in Hz on axes that all conditions share, and their variance."""
    conditions, electrodes, bins = evoked.psth_hz.shape
    if not electrodes:
        return np.zeros((conditions, bins, 3)), np.zeros(3)
    rates_hz = smoothing(bins, SMOOTHING_BINS) @ evoked.psth_hz.mT.astype(float)
    axes = principal_axes(rates_hz.reshape(-1, electrodes), 3)
    missing = 3 - len(axes.components)
    scores = np.pad(axes.project(rates_hz), [(0, 0), (0, 0), (0, missing)])
    return scores, np.pad(axes.variance_ratio[:3], (0, missing))
