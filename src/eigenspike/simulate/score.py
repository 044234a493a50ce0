"""How well a sort matches the truth, by the definitions of SpikeInterface's comparison."""

from dataclasses import dataclass

import numpy as np

from eigenspike.data.spans import indices_in

TOLERANCE_MS = 0.4
_MATCHED = 0.5  # the agreement from which a found unit can stand for a true one
_RELATED = 0.2  # the agreement below which a found unit is false


@dataclass(frozen=True, eq=False)
class Score:
    """True units are in the rising order of their labels."""

    accuracies: np.ndarray  # (true unit,) hits / (hits + misses + false spikes); 0 if unmatched
    matches: np.ndarray  # (true unit,) the label of its found unit, or -1
    found_units: int
    false_units: int  # like no true unit
    duplicate_units: int  # like a true unit that another found unit fits better

    @property
    def accuracy(self) -> float:
        return float(self.accuracies.mean())


def score_spikes(
    true_samples: np.ndarray,
    true_units: np.ndarray,
    samples: np.ndarray,
    units: np.ndarray,
    rate_hz: float,
) -> Score:
    """Score found spikes against true ones, as SpikeInterface's ground-truth comparison does.

    Parameters
    ----------
    true_samples, true_units
        The sample and the neuron of each true spike.
    samples, units
        Those of each spike found. Negative units are ignored.
    rate_hz
        The sampling rate in Hz. Spikes match within 0.4 ms.

    Returns
    -------
    A `Score`, with `.accuracy`, `.false_units` and `.duplicate_units`.

    Examples
    --------
    >>> true, units = np.array([100, 200, 300, 400]), np.zeros(4, int)
    >>> score_spikes(true, units, true[:3] + 2, units[:3], 30_000).accuracy
    0.75
    """
    true_samples, units = np.asarray(true_samples, np.int64), np.asarray(units)
    samples, units = np.asarray(samples, np.int64)[units >= 0], units[units >= 0]
    order = np.argsort(samples, kind="stable")
    samples, units = samples[order], units[order]
    tolerance = int(TOLERANCE_MS / 1000 * rate_hz)
    labels, columns = np.unique(units, return_inverse=True)
    _, rows = np.unique(true_units, return_inverse=True)
    true_counts = np.bincount(rows)
    trains = np.split(true_samples[np.lexsort((true_samples, rows))], np.cumsum(true_counts)[:-1])
    hits = np.array([_hits(train, samples, columns, len(labels), tolerance) for train in trains])
    return _score(hits / (true_counts[:, None] + np.bincount(columns) - hits), labels)


def score_labels(true_units: np.ndarray, units: np.ndarray) -> Score:
    """Score the `units` given to cut waveforms against their `true_units`, spike for spike.

    Examples
    --------
    >>> score_labels(np.array([0, 0, 1, 1]), np.array([5, 5, 2, 2])).accuracy
    1.0
    """
    places = np.arange(len(units))
    return score_spikes(places, true_units, places, units, rate_hz=0)


def _hits(
    train: np.ndarray, samples: np.ndarray, columns: np.ndarray, width: int, tolerance: int
) -> np.ndarray:
    """For each found unit, the coincidences with one true train, counting no spike twice."""
    first = np.searchsorted(samples, train - tolerance)
    counts = np.searchsorted(samples, train + tolerance, side="right") - first
    true = np.repeat(np.arange(len(train)), counts)
    found = indices_in(first, counts)
    true_met = np.bincount(np.unique(true * width + columns[found]) % width, minlength=width)
    return np.minimum(true_met, np.bincount(columns[np.unique(found)], minlength=width))


def _score(agreement: np.ndarray, labels: np.ndarray) -> Score:
    from scipy.optimize import linear_sum_assignment

    accuracies, matches = np.zeros(len(agreement)), np.full(len(agreement), -1)
    if not len(labels):
        return Score(accuracies, matches, 0, 0, 0)
    eligible = np.where(agreement >= _MATCHED, agreement, 0)
    rows, columns = linear_sum_assignment(eligible, maximize=True)
    rows, columns = rows[eligible[rows, columns] > 0], columns[eligible[rows, columns] > 0]
    accuracies[rows], matches[rows] = agreement[rows, columns], labels[columns]

    spare = np.setdiff1d(np.arange(len(labels)), columns)
    related = agreement[:, spare].max(axis=0) >= _RELATED
    outdone = agreement.argmax(axis=1)[agreement[:, spare].argmax(axis=0)] != spare
    return Score(
        accuracies, matches, len(labels), int((~related).sum()), int((related & outdone).sum())
    )
