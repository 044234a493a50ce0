"""A curve and an EC50 for each metric, compound, time and stratum, or the reason for none."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from eigenspike.data.significance import FALSE_DISCOVERY_RATE
from eigenspike.data.study import Design, DoseResponse
from eigenspike.io.tables.sheet import role
from eigenspike.report.text.study_words import FIRING_RATE
from eigenspike.study.statistics import hill
from eigenspike.study.statistics.assignment import assignment_of
from eigenspike.study.statistics.biphasic import turn_test
from eigenspike.study.statistics.comparisons import q_column
from eigenspike.study.statistics.difference import block_sums
from eigenspike.study.statistics.strata import Stratum, dose_series

FEWEST_DOSES = 3
_FEWEST_FREEDOM = 2  # residual degrees of freedom, beyond the curve's four parameters
_COLUMNS = [
    *("metric", "compound", "ec50", "low", "high", "dose_unit", "age", "outcome", "p_value"),
    *("q_value", "hill_slope", "at_zero", "plateau", "percent_of_baseline", "lowest_dose"),
    *("highest_dose", "unit", "units", "among"),
]


def dose_response(design: Design, metrics: pd.DataFrame, ages: np.ndarray) -> DoseResponse | None:
    """None where no compound has enough doses. `ages` names each row's time in the table."""
    compounds, dosed = design.doses["compound"].to_numpy(), design.doses["dose"].to_numpy() > 0
    baselines = design.at_baseline(metrics)
    percents = 100 * metrics / baselines.where(baselines > 0)
    has_baseline = np.isin(design.wells, design.wells[design.baseline])
    tables, points = [], {}
    for compound in pd.unique(compounds[dosed]):
        own = dosed & (compounds == compound) & ~design.baseline
        for series in _series(design, own):
            rows, treated = np.flatnonzero(series.rows), series.rows & own
            relative = has_baseline[rows].all() and not design.baseline[rows].any()
            table, fitted = _curves(design, (percents if relative else metrics), rows)
            age = ages[treated][0] if len({*ages[treated]}) == 1 else ""
            unit = design.doses["unit"].to_numpy()[treated][0]
            names = {"compound": compound, "age": age, "among": series.label, "dose_unit": unit}
            table = table.assign(**names, percent_of_baseline=relative).reindex(columns=_COLUMNS)
            levels = {f"sheet_{n}" if n in _COLUMNS else n: v for n, v in series.levels.items()}
            tables.append(table.assign(**levels))
            points[compound, age, series.label] = fitted
    return DoseResponse(pd.concat(tables, ignore_index=True), points) if tables else None


def _series(design: Design, own: np.ndarray) -> list[Stratum]:
    """The rows of each of one compound's curves: its `own`, and their controls."""
    doses = design.doses["dose"].to_numpy()
    controls = (doses == 0) | (design.control & ~(doses > 0))
    factors = [name for name in design.conditions if role(name) != "dose"]

    def with_enough_doses(factors: list[str], during: np.ndarray) -> Iterator[Stratum]:
        for levels, rows in dose_series(design, factors, own & during, controls & during):
            treated = rows & own
            if len({*doses[treated]}) >= FEWEST_DOSES:
                beside = rows & np.isin(design.plates, design.plates[treated])
                yield Stratum(levels, beside if controls[beside].any() else rows)

    times = (np.asarray(design.times == time) for time in design.times.categories)
    if series := [each for during in times for each in with_enough_doses(factors, during)]:
        return series
    # Doses that are added to the same wells one after another each have a time of their own.
    if not pd.Series(doses[own]).groupby(design.wells[own]).nunique().max() >= FEWEST_DOSES:
        return []
    ages = [name for name in design.time_columns if role(name) == "age"]
    return list(with_enough_doses([*ages, *factors], np.isin(design.wells, design.wells[own])))


def _curves(
    design: Design, metrics: pd.DataFrame, rows: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row a metric, and a row a point, for one series."""
    given = np.nan_to_num(design.doses["dose"].to_numpy()[rows])
    assignment = assignment_of(design, rows, given)
    doses, blocks = assignment.first(given), assignment.blocks
    values = assignment.means(metrics.iloc[rows])
    trend_p = hill.trend_test(doses, values, blocks)
    values = _without_block_effects(doses, values, blocks)
    turn_p, is_peak = turn_test(doses, values)
    p_values = np.minimum(trend_p, turn_p)

    known = np.isfinite(values)
    spent = np.array([len({*blocks[units]}) - 1 for units in known.T])
    enough = np.array([len({*doses[units]} - {0}) >= FEWEST_DOSES for units in known.T])
    enough &= known.sum(axis=0) - spent >= hill.PARAMETERS + _FEWEST_FREEDOM
    tested = pd.DataFrame(np.where(known & (doses > 0)[:, None], doses[:, None], np.nan))
    table = pd.DataFrame({"metric": metrics.columns, "p_value": np.where(enough, p_values, np.nan)})
    table = table.assign(
        # The firing rate is the primary endpoint, and the other metrics a family apart.
        q_value=table["p_value"].groupby(table["metric"] == FIRING_RATE).transform(q_column),
        outcome=np.where(enough, "no trend", "too few wells"),
        lowest_dose=tested.min(),
        highest_dose=tested.max(),
        unit=assignment.unit,
        units=known.sum(axis=0),
    )
    curves: dict[int, dict[str, object]] = {}
    for metric in np.flatnonzero(table["q_value"] < FALSE_DISCOVERY_RATE).tolist():
        if turn_p[metric] < FALSE_DISCOVERY_RATE:
            way = "rises, then falls" if is_peak[metric] else "falls, then rises"
            curves[metric] = {"outcome": way}
            continue
        units = known[:, metric]
        curve = hill.fit(doses[units], values[units, metric], spent[metric])
        curves[metric] = _within_doses(curve, tested[metric].min(), tested[metric].max())
    table = pd.DataFrame.from_dict(curves, orient="index").combine_first(table)
    points = pd.DataFrame(values, columns=metrics.columns)
    return table, points.assign(dose=doses, row=assignment.first(rows))


def _within_doses(curve: dict[str, float], lowest: float, highest: float) -> dict[str, object]:
    """An EC50 that the doses do not bracket would be a guess, and none is given."""
    way = "falls" if curve["plateau"] < curve["at_zero"] else "rises"
    if curve["low"] == 0 and curve["high"] == np.inf:
        return {"outcome": f"{way}; EC50 not determined"}
    if lowest <= curve["ec50"] <= highest:
        return {**curve, "outcome": way}
    return {"outcome": f"{way}; EC50 {'below' if curve['ec50'] < lowest else 'above'} the doses"}


@np.errstate(divide="ignore", invalid="ignore")
def _without_block_effects(doses: np.ndarray, values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Scale each plate to the mean plate; shift it, for a metric that can be negative."""
    if len({*blocks}) == 1:
        return values
    levels = np.unique(doses, return_inverse=True)[1]
    signed = (values < 0).any(axis=0)
    for _ in range(10):  # One round is enough where every plate has the same doses.
        known = np.isfinite(values)
        filled = np.where(known, values, 0)
        usual = np.where(known, block_sums(filled, levels) / block_sums(known, levels), 0)
        found, expected = block_sums(filled, blocks), block_sums(usual, blocks)
        shifted = values + (expected - found) / block_sums(known, blocks)
        values = np.where(signed, shifted, values * np.where(expected > 0, expected / found, 1))
    return values
