"""A study's design and what was found in it, as the report takes them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

MOST_GROUPS = 24  # more could not be told apart in a figure


@dataclass(frozen=True, eq=False)
class Design:
    """What is known of each row of a table, which is one well in one recording."""

    factors: "pd.DataFrame"  # ordered categories of text; "" where nothing is said
    groupings: tuple[str, ...]  # the factors that divide the rows into a few groups
    conditions: tuple[str, ...]  # the treatments, doses and factors like genotype; no replicates
    time_columns: tuple[str, ...]  # the factors that are ages or times, and vary
    times: "pd.Categorical"  # (row,) those together, in order; all "" where there is one time
    time_values: np.ndarray | None  # (time,) where the times are numbers of one unit
    plates: np.ndarray  # (row,) the same number for a plate or dish in all its recordings
    wells: np.ndarray  # (row,) likewise for a well
    linked: bool  # whether it is known which recordings are of one plate
    baseline: np.ndarray  # (row,) recorded before the treatment
    control: np.ndarray  # (row,)
    doses: "pd.DataFrame"  # `compound`, `dose` (NaN where none is given) and `unit`

    def at_baseline(self, values: "pd.DataFrame") -> "pd.DataFrame":
        """For each row, the values of its well's latest baseline; NaN where there is none."""
        keys = [self.wells, self.times.codes]
        at_each_time = values[self.baseline].groupby([key[self.baseline] for key in keys]).mean()
        rows = values.groupby(keys).ngroup()
        every = values.groupby(keys).size().index
        return (
            at_each_time.reindex(every).groupby(level=0).ffill().iloc[rows].set_axis(values.index)
        )


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Each level of a factor against its control."""

    factor: str
    control: str
    overall: "pd.DataFrame"  # comparisons.csv
    by_time: "pd.DataFrame"  # comparisons_by_time.csv; empty where there is one time
    by_factor: "pd.DataFrame"  # comparisons_by_factor.csv; empty where no other factor is crossed


def occupancy(doses: np.ndarray, ec50: np.ndarray | float, slope: np.ndarray | float) -> np.ndarray:
    """Hill's curve: how far the response has gone from the control's (0) to its plateau (1)."""
    return 1 - 1 / (1 + (doses / ec50) ** slope)


@dataclass(frozen=True, eq=False)
class DoseResponse:
    """Each compound's curves, and the points that they were fitted to."""

    curves: "pd.DataFrame"  # dose_response.csv
    # By a curve's `compound`, `age` and `among`: each point's `dose`, `row` and metrics.
    points: dict[tuple[str, str, str], "pd.DataFrame"]


@dataclass(frozen=True, eq=False)
class Components:
    """The principal components of the wells' standardised metrics."""

    scores: "pd.DataFrame"  # (row, component)
    loadings: "pd.DataFrame"  # (metric, component) correlations
    variance_ratio: np.ndarray  # (component,)


@dataclass(frozen=True, eq=False)
class Findings:
    """Everything that a study's report shows."""

    recordings: "pd.DataFrame"
    units: "pd.DataFrame"
    sorts: "pd.DataFrame"  # a row a sorted recording, which sums up its units
    sort_design: Design  # of the rows of `sorts`
    wells: "pd.DataFrame"  # those that count: analysed, and not excluded
    design: Design  # of the rows of `wells`
    excluded: "pd.Series"  # the reason, for each row that does not count
    comparisons: Comparisons | None
    dose_response: DoseResponse | None
    components: Components | None
    persistence: "pd.DataFrame"  # persistence.csv
