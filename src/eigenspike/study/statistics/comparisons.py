"""Each level of a factor against the control, for every metric."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from eigenspike.data.significance import q_values
from eigenspike.data.study import Comparisons, Design
from eigenspike.io.tables.sheet import role
from eigenspike.report.text import study_methods
from eigenspike.study import labels
from eigenspike.study.design import combined
from eigenspike.study.statistics.assignment import RECORDING, assignment_of
from eigenspike.study.statistics.difference import comparable, mean_difference, permutation_test
from eigenspike.study.statistics.strata import Stratum, matched

_FIRST_COLUMNS = ["metric", "level", "estimate", "low", "high", "p_value", "q_value", "method"]


def compare(design: Design, metrics: pd.DataFrame, factor: str, control: str) -> Comparisons:
    """One test a metric and level over all times after the baseline and all strata; one in each."""
    times = combined(design.factors, [name for name in design.time_columns if name != factor])
    changes = metrics - design.at_baseline(metrics)
    controls = (design.factors[factor] == control).to_numpy()

    def contrast(level: np.ndarray, strata: list[Stratum], during: list[str]) -> pd.DataFrame:
        cells = sum((number + 1) * each.rows for number, each in enumerate(strata))
        rows = np.flatnonzero(cells)
        cells = (np.asarray(cells) * len(times.categories) + times.codes)[rows]
        table = _contrast(design, metrics, changes, rows, level[rows], cells)
        return table.assign(control=control, time="; ".join(during))

    def strata_at(level: np.ndarray, during: list[str]) -> list[Stratum]:
        then = np.asarray(times.isin(during))
        # With no time in common, only a well's own earlier recording can be its control.
        return matched(design, level & then, controls & (then | (not controls[then].any())))

    overall, by_time, by_factor = [], [], []
    for names, level in _levels(design, factor, control):
        own, both = set(times[level]), set(times[level]) & set(times[controls])
        used = [time for time in times.categories if time in (both or own)]
        later = [time for time in used if not design.baseline[level & (times == time)].all()]
        pooled = (later or used)[0 if design.linked else -1 :]
        strata = strata_at(level, pooled)
        overall.append(contrast(level, strata, pooled).assign(**names))
        for time in used if len(used) > 1 else ():
            by_time.append(contrast(level, strata_at(level, [time]), [time]).assign(**names))
        for each in strata if len(strata) > 1 else ():
            by_factor.append(contrast(level, [each], pooled).assign(**names, among=each.label))
    return Comparisons(factor, control, *map(_with_q_values, (overall, by_time, by_factor)))


def q_column(p_values: pd.Series) -> pd.Series:
    """Adjusted over the tests that were made; the others stay blank."""
    made = p_values.dropna()
    return pd.Series(q_values(made.to_numpy(float)), made.index).reindex(p_values.index)


def _levels(
    design: Design, factor: str, control: str
) -> Iterator[tuple[dict[str, object], np.ndarray]]:
    """Each level's names and rows. Where the level is an exposure, each has rows of its own.

    That is each dose of a compound, each compound at a dose, and both at a time after baseline.
    """
    column, doses = design.factors[factor], design.doses.rename(columns={"unit": "dose_unit"})
    levels = column.cat.categories.drop(["", control], errors="ignore")
    given, apart = doses[column.isin(levels)], []
    follows_baseline = factor in design.time_columns and labels.is_baseline(control)
    if (role(factor) == "dose" or follows_baseline) and given["compound"].nunique() > 1:
        apart = ["compound"]
    is_graded = (given.groupby([column, "compound"])["dose"].nunique() > 1).any()
    if (role(factor) == "treatment" or follows_baseline) and is_graded:
        apart = [*apart, "dose", "dose_unit"]
    given = given.assign(level=column, dose_unit=given["dose_unit"].where(given["dose"] > 0, ""))
    for names, rows in given.groupby(["level", *apart], dropna=False):
        yield dict(zip(["level", *apart], names, strict=True)), doses.index.isin(rows.index)


def _contrast(
    design: Design,
    metrics: pd.DataFrame,
    changes: pd.DataFrame,
    rows: np.ndarray,
    is_treated: np.ndarray,
    cells: np.ndarray,
) -> pd.DataFrame:
    """`cells` numbers each row's time and stratum."""
    assignment = assignment_of(design, rows, is_treated)
    treated, blocks = assignment.first(is_treated), assignment.blocks
    has_baseline = np.isin(design.wells[rows], design.wells[design.baseline])
    from_baseline = has_baseline.all() and not design.baseline[rows].any()
    values = (changes if from_baseline else metrics).iloc[rows]
    together = bool(set(cells[is_treated]) & set(cells[~is_treated]))

    def unit_means(table: pd.DataFrame) -> np.ndarray:
        """A unit that lacks a time or a stratum must not differ from others for that alone."""
        if together and len(set(cells)) > 1:
            table = table - table.groupby(cells).transform("mean")
        return assignment.means(table)

    means = unit_means(values)
    estimate, margin = mean_difference(means, treated, blocks)
    # Where a cell has more of one group, its mean took part of the effect with it.
    kept, _ = mean_difference(unit_means((0 * values).add(is_treated, axis=0)), treated, blocks)
    kept[kept < 1e-9] = np.nan
    estimate, margin = estimate / kept, margin / kept
    confounded = not together and assignment.unit != RECORDING
    p_values, least = permutation_test(means + (np.nan if confounded else 0), treated, blocks)
    margin[np.isnan(p_values)] = np.nan

    known = comparable(means, treated, blocks)
    counted = values.notna() & known[assignment.units]
    wells = counted.groupby([is_treated, design.wells[rows]]).any().groupby(level=0).sum()
    control_mean = metrics.iloc[rows].where(counted)[~is_treated].mean().to_numpy()
    table = pd.DataFrame(
        {
            "metric": metrics.columns,
            "estimate": estimate,
            "low": estimate - margin,
            "high": estimate + margin,
            "p_value": p_values,
            "control_mean": control_mean,
            "percent_change": 100 * estimate / np.where(control_mean > 0, control_mean, np.nan),
            "unit": assignment.unit,
            "within": " and ".join(assignment.within),
            "from_baseline": from_baseline,
            "units_level": known[treated].sum(axis=0),
            "units_control": known[~treated].sum(axis=0),
            "wells_level": wells.loc[True].to_numpy(),
            "wells_control": wells.loc[False].to_numpy(),
            "least_p": least,
        }
    )
    return table.assign(method=study_methods.names_of_tests(table, confounded=confounded))


def _with_q_values(parts: list[pd.DataFrame]) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame(columns=_FIRST_COLUMNS)
    table = pd.concat(parts, ignore_index=True)
    table["q_value"] = q_column(table["p_value"])
    return table[[*_FIRST_COLUMNS, *table.columns.drop(_FIRST_COLUMNS)]]
