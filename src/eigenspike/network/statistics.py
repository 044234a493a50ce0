"""Summaries that skip missing values, and give NaN where too few are left."""

from collections.abc import Mapping

import numpy as np

from eigenspike.compute import kernel
from eigenspike.network.columns import sd_name


def mean(values: np.ndarray) -> float:
    return _mean_and_deviation(values)[0]


def deviation(values: np.ndarray) -> float:
    """The sample standard deviation."""
    return _mean_and_deviation(values)[1]


def variation(values: np.ndarray) -> float:
    """The coefficient of variation."""
    middle, spread = _mean_and_deviation(values)
    return spread / (middle or np.nan)


def _mean_and_deviation(values: np.ndarray) -> tuple[float, float]:
    return _moments(np.asarray(values, float).ravel())


@kernel
def _moments(values: np.ndarray) -> tuple[float, float]:
    """A kernel, since each of thousands of electrodes needs a dozen of these."""
    count, total, squares = 0, 0.0, 0.0
    for value in values:
        if not np.isnan(value):
            count, total = count + 1, total + value
    middle = total / count
    for value in values:
        if not np.isnan(value):
            squares += (value - middle) ** 2
    return middle, np.sqrt(squares / (count - 1)) if count > 1 else np.nan


def median(values: np.ndarray) -> float:
    rising, count = np.sort(values), len(values)
    return float(rising[(count - 1) // 2] + rising[count // 2]) / 2 if count else np.nan


def relative_iqr(values: np.ndarray) -> float:
    """The interquartile range over the median."""
    if len(values) < 2:
        return np.nan
    low, middle, high = _quartiles(np.sort(values))
    return float((high - low) / (middle or np.nan))


@kernel
def _quartiles(rising: np.ndarray) -> np.ndarray:
    places = (len(rising) - 1) * np.array([0.25, 0.5, 0.75])
    below = places.astype(np.int64)
    return rising[below] + (places - below) * (rising[below + 1] - rising[below])


def ratio(above: np.ndarray, below: np.ndarray | float) -> np.ndarray:
    return above / np.where(below == 0, np.nan, below)


def means_and_deviations(samples: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Each sample's mean under its name, and its standard deviation beside it."""
    summary = {}
    for name, values in samples.items():
        summary[name], summary[sd_name(name)] = _mean_and_deviation(values)
    return summary
