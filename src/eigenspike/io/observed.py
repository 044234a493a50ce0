"""The time that was observed, for files of spikes that do not state it outright.

A silence is no evidence of a pause: a drug such as TTX silences every electrode too.
"""

import warnings
from itertools import pairwise

import numpy as np

from eigenspike.data.spans import union

# An unmarked pause is this long, and so many times longer than every other silence. What lies
# between pauses outlasts a burst, so that the quiet between a culture's bursts is not one.
SHORTEST_PAUSE_S, PAUSE_RATIO, SHORTEST_STRETCH_S = 10.0, 10.0, 20.0
_EDGE_SPIKES = 20  # the time that so many take varies by only a quarter at a steady rate


def up_to_last_spike_s(times_s: np.ndarray) -> np.ndarray:
    """(1, 2) from zero, unless the wait for the first spike shows that the clock began earlier."""
    if not len(times_s):
        return np.zeros((1, 2))
    times_s = np.sort(times_s)
    longest_s = np.diff(times_s).max(initial=0)
    is_late = len(times_s) > 1 and times_s[0] > max(0.01 * times_s[-1], 2 * longest_s)
    return np.array([[times_s[0] if is_late else min(times_s[0], 0.0), times_s[-1]]])


def between_marks_s(
    starts_s: np.ndarray, stops_s: np.ndarray, times_s: np.ndarray
) -> np.ndarray | None:
    """(span, 2) by a rig's notes of starting and stopping; None unless they hold every spike."""
    if not len(starts_s) or not len(times_s):
        return None
    stops_s = np.append(np.sort(stops_s), max(times_s.max(), starts_s.max()))
    following = np.searchsorted(stops_s[:-1], starts_s, side="right")
    spans_s = union(np.column_stack([starts_s, stops_s[following]]))
    span = np.searchsorted(spans_s[:, 0], times_s, side="right") - 1
    return spans_s if span.min() >= 0 and (times_s <= spans_s[span, 1]).all() else None


def without_unmarked_pauses_s(times_s: np.ndarray) -> np.ndarray | None:
    """(span, 2) for a rig whose clock runs on while it does not record; None if it never paused.

    For a pause, firing stops and resumes at full pace. A drug washes in and out.
    """
    times_s = np.sort(times_s)
    silences = _outstanding_silences(times_s)
    stretches = np.split(times_s, silences + 1)
    pauses = silences[
        [
            ends_abruptly(before) and ends_abruptly(-after[::-1])
            for before, after in pairwise(stretches)
        ]
    ]
    if not len(pauses):
        return None
    spans_s = np.column_stack([times_s[np.r_[0, pauses + 1]], times_s[np.r_[pauses, -1]]])
    warnings.warn(
        f"No electrode fired for {np.diff(times_s)[pauses].sum():.4g} s, first from "
        f"{spans_s[0, 1]:.6g} to {spans_s[1, 0]:.6g} s, with firing at full pace up to either end. "
        "The rig is taken to have been paused, and rates leave that time out.",
        stacklevel=2,
    )
    return spans_s


def ends_abruptly(times_s: np.ndarray) -> bool:
    """Whether the last of these rising times come about as fast as any in the first half."""
    taken_s = times_s[_EDGE_SPIKES:] - times_s[:-_EDGE_SPIKES]
    earlier_s = taken_s[: len(taken_s) // 2]
    return len(earlier_s) > 0 and bool(taken_s[-1] <= 2 * np.quantile(earlier_s, 0.99))


def _outstanding_silences(times_s: np.ndarray) -> np.ndarray:
    """Which of the silences between rising times stand far apart from all the others."""
    silences_s = np.diff(times_s)
    long = np.flatnonzero(silences_s > SHORTEST_PAUSE_S)
    long = long[np.argsort(-silences_s[long])]
    lengths_s = np.r_[silences_s[long], np.delete(silences_s, long).max(initial=0)]
    for count in np.flatnonzero(lengths_s[:-1] > PAUSE_RATIO * lengths_s[1:])[::-1] + 1:
        chosen = np.sort(long[:count])
        stretches_s = times_s[np.r_[chosen, -1]] - times_s[np.r_[0, chosen + 1]]
        if np.median(stretches_s) > SHORTEST_STRETCH_S:
            return chosen
    return long[:0]
