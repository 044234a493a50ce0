"""From a table's factors to a design: times, plates, controls and doses."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from eigenspike.data import InputError
from eigenspike.data.study import MOST_GROUPS, Design
from eigenspike.io.tables.sheet import role
from eigenspike.study import labels
from eigenspike.study.doses import column_for, doses_of, unambiguous
from eigenspike.study.linking import plates_of
from eigenspike.wording import listed

VEHICLE = "vehicle"
_NOT_GROUPINGS = ("age", "time", "dose_unit", "exclude", "include")
# Headings that tell repeats of one experiment apart, and so are no reason for a curve each.
_REPLICATES = re.compile(
    r"\b(rep(licate|eat)?s?|row|col(umn)?|position|run|experiment(er)?|operator|date"
    r"|notes?|comments?|remarks?|qc)\b"
)
_CLOCK_OR_DATE = r"\d:\d\d|\d[-/.]\d+[-/.]\d"


def design_of(rows: pd.DataFrame, order: Mapping[str, Sequence[str]]) -> Design:
    """`rows` has `recording`, `well`, and as text the factors, whose labels `order` lists."""
    text = rows[list(order)].copy()
    doses = doses_of(text)
    if treatment := column_for(text, "treatment"):
        dosed = text[treatment].isin(doses["compound"][doses["dose"] > 0])
        text[treatment] = text[treatment].mask(dosed & (doses["dose"] == 0), VEHICLE)
    if dose := column_for(text, "dose"):
        text[dose] = unambiguous(text[dose], doses)
    factors = pd.DataFrame(
        {name: _in_order(text[name], order[name]) for name in text}, index=rows.index
    )
    baselines = {name: text[name].map(labels.is_baseline).to_numpy(bool) for name in text}
    baseline = np.any([np.zeros(len(rows), bool), *baselines.values()], axis=0)
    time_columns = _distinct(
        factors, [name for name in text if _is_time(text[name], baselines[name], rows)]
    )
    times = combined(factors, time_columns)
    plates, declared = plates_of(text, rows["recording"], times, baseline)
    control = (doses["dose"] == 0).to_numpy()
    groupings = _groupings(factors, time_columns)
    for name in [treatment] if treatment else groupings[:1]:
        control = control | text[name].map(labels.is_control).to_numpy(bool)
    return Design(
        factors=factors,
        groupings=groupings,
        conditions=_conditions(factors, groupings),
        time_columns=time_columns,
        times=times,
        time_values=_on_a_scale([time for time in times.categories if time]),
        plates=plates,
        wells=rows.groupby([plates, "well"]).ngroup().to_numpy(),
        linked=declared or len({*plates}) < rows["recording"].nunique(),
        baseline=baseline,
        control=control,
        doses=doses,
    )


def find_factor(name: str, columns: Sequence[str]) -> str:
    """The column that the user means."""
    spellings = (labels.folded(f"sheet_{name}"), labels.folded(name))
    found = [column for column in columns if labels.folded(column) in spellings]
    if not found:
        known = f"It has {listed(columns, 12)}." if columns else "Give one in a `sheet`."
        raise InputError(f"The study has no factor called {name!r} to `compare`. {known}")
    return name if name in found else found[0]


def find_control(factor: str, levels: Sequence[str], control: str | None) -> str:
    """The level that the user named, or the one that is plainly the control."""
    if len(levels) < 2:
        has = f"only {levels[0]!r}" if levels else "no values"
        raise InputError(f"There is nothing to `compare`: {factor} has {has}.")
    if control is not None:
        found = [level for level in levels if level == control]
        found = found or [level for level in levels if labels.same(level, control)]
    else:
        found = [level for level in levels if labels.is_control(level) or level == "0"]
        found = found or [level for level in levels if labels.is_baseline(level)]
    if len(found) != 1:
        which = "" if control is None else f"{factor} has no level {control!r}. "
        raise InputError(f"{which}Name the `control`, one of {listed(levels, 12)}.")
    return found[0]


def compared_by(design: Design, factor: str, control: str) -> Design:
    """The design with this factor first, and this level as its control."""
    column = design.factors[factor]
    levels = sorted(column.cat.categories, key=lambda level: level != control)
    if factor in design.time_columns:
        return design
    return replace(
        design,
        factors=design.factors.assign(**{factor: column.cat.reorder_categories(levels)}),
        groupings=(factor, *(name for name in design.groupings if name != factor))
        if len(levels) <= MOST_GROUPS
        else design.groupings,
        control=(column == control).to_numpy(),
    )


def combined(factors: pd.DataFrame, columns: Sequence[str]) -> pd.Categorical:
    """Several factors as one, in their order."""
    if not columns:
        return pd.Categorical([""] * len(factors), ordered=True)
    cells = factors[list(columns)]
    names = pd.Series([", ".join(filter(None, row)) for row in cells.to_numpy()], cells.index)
    return pd.Categorical(names, names[cells.sort_values(list(columns)).index].unique(), True)


def _on_a_scale(times: Sequence[str]) -> np.ndarray | None:
    """The numbers of times that are all different amounts of one unit."""
    amounts = list(map(labels.quantity, times))
    numbers = np.array([number for number, _ in amounts])
    units = {labels.folded(unit) for _, unit in amounts} - {""}
    rising = len(times) > 1 and (np.diff(numbers) > 0).all()
    return numbers if rising and len(units) < 2 else None


def _in_order(column: pd.Series, given: Sequence[str]) -> pd.Categorical:
    present = set(column)
    levels = labels.in_order(level for level in [*given, *column.unique()] if level in present)
    return pd.Categorical(column, levels, ordered=True)


def _distinct(factors: pd.DataFrame, columns: Sequence[str]) -> tuple[str, ...]:
    """Without the columns that say nothing new, as `age` beside `DIV` does."""
    kept: list[str] = []
    for name in columns:
        said = factors[factors[name] != ""]
        count = said[name].nunique()
        if not any(
            len(said.groupby([name, other])) == count == said[other].nunique() for other in kept
        ):
            kept.append(name)
    return tuple(kept)


def _is_time(column: pd.Series, baseline: np.ndarray, rows: pd.DataFrame) -> bool:
    if len(set(column) - {""}) < 2 or column.str.contains(_CLOCK_OR_DATE).any():
        return False
    by_recording = column[column != ""].groupby(rows["recording"]).nunique().max() == 1
    return role(str(column.name)) in ("age", "time") or bool(baseline.any() and by_recording)


def _groupings(factors: pd.DataFrame, time_columns: Sequence[str]) -> tuple[str, ...]:
    """Treatments first; then the user's own factors; then doses, plates and cultures."""
    few = [
        name
        for name in factors
        if name not in time_columns and role(name) not in _NOT_GROUPINGS
        if 1 < factors[name].nunique() <= min(MOST_GROUPS, len(factors) - 1)
    ]
    return _distinct(factors, sorted(few, key=lambda n: {"treatment": 0, "": 1}.get(role(n), 2)))


def _conditions(factors: pd.DataFrame, groupings: Sequence[str]) -> tuple[str, ...]:
    given = [name for name in factors if role(name) in ("treatment", "dose")]
    own = [
        name
        for name in groupings
        if not role(name) and not _REPLICATES.search(re.sub(r"[\W\d_]+", " ", name.lower()))
    ]
    return tuple(name for name in (*given, *own) if factors[name].nunique() > 1)
