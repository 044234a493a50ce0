"""The tables in a study's report."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from eigenspike.data.significance import FALSE_DISCOVERY_RATE
from eigenspike.report.figures.bursts.plate_figures import MEASURES
from eigenspike.report.figures.study.groups import Points, capitalised
from eigenspike.report.pages.page import Column, Listing
from eigenspike.report.text import study_words
from eigenspike.report.text.bursts_words import VERDICT_COLOURS, VERDICT_NAMES

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 5_000  # a longer table would stall the browser, and the CSV file has it
_MOST_FACTORS = 6
_WELL_MEASURES = ("active_electrodes", "mean_firing_rate_hz", "burst_rate_per_min", "stereotypy")


def comparisons(table: "pd.DataFrame", title: str) -> Listing | None:
    if not len(table):
        return None
    rows = table.sort_values("p_value", kind="stable").head(_MOST_ROWS)
    wells = rows["wells_level"].astype(str) + " and " + rows["wells_control"].astype(str)
    columns = [
        Column("Metric", rows["metric"].map(MEASURES).tolist()),
        Column("Level", study_words.level_names(rows).tolist()),
        *([Column("Time", rows["time"].tolist())] if rows["time"].nunique() > 1 else []),
        *([Column("Among", rows["among"].tolist())] if "among" in rows else []),
        *_numbers(rows, {"control_mean": "Control", "estimate": "Difference"}),
        *_numbers(rows, {"low": "95% from", "high": "to", "p_value": "p", "q_value": "q"}),
        Column("Wells", wells.tolist(), "With this metric, in the level and in the control"),
        Column("Test", rows["method"].tolist()),
    ]
    return Listing(title, _cut_short(rows, table), columns)


def curves(table: "pd.DataFrame") -> Listing | None:
    """Those with a trend."""
    trends = table[table["q_value"] < FALSE_DISCOVERY_RATE]
    if not len(rows := trends.head(_MOST_ROWS)):
        return None
    columns = [
        Column("Compound", rows["compound"].tolist()),
        *([Column("Time", rows["age"].tolist())] if table["age"].nunique() > 1 else []),
        *([Column("Among", rows["among"].tolist())] if table["among"].any() else []),
        Column("Metric", rows["metric"].map(MEASURES).tolist()),
        *_numbers(rows, {"ec50": "EC50", "hill_slope": "Hill slope", "q_value": "q", "units": "n"}),
        Column("Outcome", list(map(study_words.outcome, rows.itertuples()))),
    ]
    others = len(table) - len(trends)
    caption = f"The other {others:,} rows of dose_response.csv have no trend, or too few wells."
    caption = f"{caption * bool(others)} {_cut_short(rows, trends)}".strip()
    return Listing("Trends with dose", caption, columns)


def wells(points: Points) -> Listing | None:
    table, design = points.table, points.design
    if not 0 < len(table) <= _MOST_ROWS:
        return None
    factors = [*design.time_columns, *design.groupings][:_MOST_FACTORS]
    verdicts = table["verdict"].map(VERDICT_NAMES).mask(points.silent, "silent")
    columns = [
        Column("Recording", table["recording"].tolist(), links=points.links.tolist()),
        *([Column("Well", table["well"].tolist())] if table["well"].any() else []),
        *(Column(capitalised(name), design.factors[name].tolist()) for name in factors),
        Column(
            "Verdict", verdicts.tolist(), colours=table["verdict"].map(VERDICT_COLOURS).tolist()
        ),
        *_numbers(table, {name: MEASURES[name] for name in _WELL_MEASURES if name in table}),
    ]
    return Listing("", "", columns)


def recordings(
    table: "pd.DataFrame", reports: Mapping[str, str], sorts: Mapping[str, str]
) -> Listing:
    names = table["recording"].tolist()
    columns = [Column("Recording", names, links=[reports.get(name, "") for name in names])]
    if sorts:
        curated = table.get("curated", [False] * len(names))
        kinds = [
            ("curated units" if edited else "units") * (name in sorts)
            for name, edited in zip(names, curated, strict=True)
        ]
        columns.append(Column("Sort", kinds, links=[sorts.get(name, "") for name in names]))
    outcomes = [problem or "done" for problem in table["problem"].astype(object).fillna("")]
    return Listing("", "", [*columns, Column("Outcome", outcomes)])


def _numbers(table: "pd.DataFrame", titles: Mapping[str, str]) -> list[Column]:
    return [Column(title, table[name].to_numpy(float)) for name, title in titles.items()]


def _cut_short(shown: "pd.DataFrame", table: "pd.DataFrame") -> str:
    return f"The first {len(shown):,} of {len(table):,} rows." if len(shown) < len(table) else ""
