"""When a unit fires, on a clock that stops in the gaps of its recording."""

from typing import NamedTuple

import numpy as np

PRESENCE_BIN_S = 60.0
ACTIVE_SPIKES = 0.9  # the share of its spikes that a unit's active stretch holds
_FEWEST_TO_PLACE = 10  # fewer spikes may lie together by chance, or be a single burst


class UnitActivity(NamedTuple):
    firing_rate: float = np.nan
    presence_ratio: float = np.nan  # NaN in a recording shorter than one bin
    active_share: float = np.nan  # of the observed time, in its shortest active stretch
    active_s: tuple[float, float] = (np.nan, np.nan)  # that stretch, on the recording's clock


def observed_before(times_s: np.ndarray, observed_s: np.ndarray) -> np.ndarray:
    """The seconds of those spans that have passed at each time."""
    so_far_s = np.repeat([0, *np.diff(observed_s).cumsum()], 2)[1:-1]
    return np.interp(times_s, observed_s.ravel(), so_far_s)


def unit_activity(train_s: np.ndarray, observed_s: np.ndarray | None) -> UnitActivity:
    if observed_s is None or not np.diff(observed_s).sum() > 0 or not len(train_s):
        return UnitActivity()
    duration_s, gapless_s = np.diff(observed_s).sum(), observed_before(train_s, observed_s)
    bins = int(duration_s / PRESENCE_BIN_S + 1e-9)
    occupied = np.count_nonzero(np.bincount((gapless_s / PRESENCE_BIN_S).astype(int))[:bins])
    steps = round(ACTIVE_SPIKES * (len(train_s) - 1))
    lengths_s = gapless_s[steps:] - gapless_s[: len(train_s) - steps]
    first = lengths_s.argmin()
    return UnitActivity(
        len(train_s) / duration_s,
        occupied / bins if bins else np.nan,
        lengths_s[first] / duration_s if len(train_s) >= _FEWEST_TO_PLACE else np.nan,
        (train_s[first], train_s[first + steps]),
    )
