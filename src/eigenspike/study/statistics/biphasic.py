"""Whether a response turns back at higher doses, so that no Hill curve describes it.

A middle dose must differ in one direction from both the lowest and the highest: an
intersection-union test (Berger, 1982) of two Welch tests, with Bonferroni's factor for the search.
"""

import numpy as np
import pandas as pd
from scipy import special

# Of the whole range of the response. Past a smaller overshoot, a Hill curve still describes it.
LEAST_TURN = 0.25


@np.errstate(divide="ignore", invalid="ignore")
def turn_test(doses: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(metric,) p, which is 1 without repeats of the doses; and whether the turn is a peak."""
    by_dose = pd.DataFrame(values).groupby(doses)
    means, counts = by_dose.mean().to_numpy(), by_dose.count().to_numpy()
    errors = by_dose.var().to_numpy() / counts  # (dose, metric) squared standard errors

    def against(end: int) -> np.ndarray:
        """(way, middle dose, metric) one-sided p, for lying above that end and below it."""
        both = errors[1:-1] + errors[end]
        parts = errors**2 / (counts - 1)
        change = means[1:-1] - means[end]
        is_large = np.abs(change) >= LEAST_TURN * (np.fmax.reduce(means) - np.fmin.reduce(means))
        t = np.where(is_large, change / np.sqrt(both), np.nan)
        return special.stdtr(both**2 / (parts[1:-1] + parts[end]), np.array([-t, t]))

    p_values = np.nan_to_num(np.maximum(against(0), against(-1)), nan=1.0)
    peak, trough = p_values.min(axis=1) * 2 * (len(means) - 2)
    return np.minimum(np.minimum(peak, trough), 1), peak < trough
