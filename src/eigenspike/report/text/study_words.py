"""A study's findings in plain words."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenspike.data.significance import FALSE_DISCOVERY_RATE
from eigenspike.data.study import Comparisons, DoseResponse, Findings
from eigenspike.network.columns import MAIN_METRICS
from eigenspike.postprocessing.labels import GOOD
from eigenspike.report.figures.bursts.plate_figures import MEASURES
from eigenspike.report.text.bursts_words import tally
from eigenspike.wording import counted, listed, number

if TYPE_CHECKING:
    import pandas as pd

FIRING_RATE = "mean_firing_rate_hz"
LEADING_METRICS = (*MAIN_METRICS, "stereotypy")
_MOST_NAMED = 4


def headline(findings: Findings) -> str:
    """The answer, in a few sentences."""
    failed = len(failures(findings))
    done = counted(len(findings.recordings) - failed, "recording")
    sentences = [f"Analysed {done}" + (f"; {failed:,} failed." if failed else ".")]
    if findings.comparisons:
        sentences.append(what_changed(findings.comparisons))
    if findings.dose_response:
        sentences.append(potencies(findings.dose_response))
    if len(sentences) == 1 and len(findings.wells):
        sentences.append(tally(findings.wells["verdict"]))
    if len(units := findings.units):
        good = np.count_nonzero(units["label"] == GOOD)
        sentences.append(f"Sorting found {counted(len(units), 'unit')}, {good:,} well isolated.")
    return " ".join(sentences)


def failures(findings: Findings) -> list[str]:
    rows = findings.recordings[["recording", "problem"]].dropna().to_numpy()
    return [f"{name}: {problem}" for name, problem in rows if problem]


def attention(findings: Findings) -> list[str]:
    """What a reader should know before quoting the answer."""
    notes, design = [], findings.design
    if (silent := is_silent(findings.wells)).any():
        where = ""
        if design.groupings:
            groups = design.factors[design.groupings[0]]
            counts = groups[silent].value_counts()
            parts = [
                f"{name or 'no group'}: {count} of {(groups == name).sum()}"
                for name, count in counts[counts > 0].items()
            ]
            where = f" ({listed(parts)})"
        notes.append(
            f"Silent wells: {silent.sum():,} of {len(silent):,}{where}. They count, with rates of "
            "zero, and are drawn as crosses."
        )
    if len(findings.excluded):
        notes.append(f"Wells excluded from every figure and test: {exclusions(findings)}.")
    if compared := findings.comparisons:
        if not design.linked and len(compared.by_time):
            notes.append(
                "Nothing says which recordings are of the same plate or culture, so the main "
                "comparison uses the last time alone. Give the sheet a column called plate."
            )
        elif not design.linked and len(findings.recordings) > 1:
            notes.append(
                "Each recording was taken for a plate or dish of its own. If some are of the same "
                "one, give the sheet a column called plate."
            )
    return notes


def exclusions(findings: Findings) -> str:
    return listed([f"{n:,} ({reason})" for reason, n in findings.excluded.value_counts().items()])


def is_silent(wells: "pd.DataFrame") -> np.ndarray:
    return (wells["spikes"] == 0).to_numpy() if "spikes" in wells else np.zeros(len(wells), bool)


def what_changed(compared: Comparisons) -> str:
    changed: dict[tuple[str, ...], str] = {}  # of a compound's doses, the highest is named
    unchanged, untested, limited, differing = [], [], [], 0
    in_strata = compared.by_factor[compared.by_factor["q_value"] < FALSE_DISCOVERY_RATE]
    for level, rows in compared.overall.groupby(level_names(compared.overall), sort=False):
        treatment = (*rows.filter(["level", "compound"]).iloc[0],)
        if len(found := rows[rows["q_value"] < FALSE_DISCOVERY_RATE]):
            changed[treatment] = f"{level}: {_change(found)}"
            differing += 1
        elif len(found := in_strata[level_names(in_strata) == level]):
            for among, own in found.groupby("among"):
                changed[*treatment, among] = f"{level} in {among}: {_change(own)}"
                differing += 1
        elif rows["p_value"].isna().all():
            untested.append((level, rows))
        elif rows["least_p"].min() >= FALSE_DISCOVERY_RATE:
            limited.append((level, rows))
        else:
            unchanged.append(level)
    named = [*changed.values()][:_MOST_NAMED]
    sentences = [f"Against {compared.control}, {clause}." for clause in named]
    if differing > len(named):
        sentences.append(f"{counted(differing - len(named), 'more level')} differed too.")
    if unchanged:
        sentences.append(
            f"No metric was shown to differ from {compared.control} for {listed(unchanged)}."
        )
    for levels, verdict in ((limited, "no p can fall below 0.05"), (untested, "no p is given")):
        if levels:
            row = levels[0][1].sort_values("units_level").iloc[-1]
            names = listed([name for name, _ in levels])
            why = row["method"].removeprefix("no test: ") if levels is untested else too_few(row)
            sentences.append(f"For {names} {verdict}: {why}.")
    return " ".join(sentences)


def level_names(table: "pd.DataFrame") -> np.ndarray:
    """Such as 'TTX 0.1 µM'."""
    parts = table.reindex(columns=["compound", "level", "dose", "dose_unit"])
    parts["dose"] = parts["dose"].map("{:g}".format, na_action="ignore")
    words = parts.astype(object).fillna("").to_numpy()
    return np.array([" ".join(filter(None, row)) for row in words], object)


def too_few(row: Any) -> str:
    units = counted(row["units_level"], unit_noun(row["unit"]), unit_noun(row["unit"], plural=True))
    return f"too few independent units ({units} against {row['units_control']:,})"


def unit_noun(unit: str, *, plural: bool = False) -> str:
    noun = re.sub(r"[ _]?(id|name|number|no)$", "", unit.lower())
    if not plural:
        return noun
    return "mice" if noun == "mouse" else noun + ("es" if noun.endswith(("sh", "ch")) else "s")


def _change(found: "pd.DataFrame") -> str:
    """The best known of the metrics that changed."""
    row = found.iloc[np.argmin(found["metric"].map(prominence))]
    scale, sign = (100 / row["control_mean"], "%") if row["control_mean"] > 0 else (1, "")
    scale *= np.sign(row["estimate"])
    size, (low, high) = row["estimate"] * scale, sorted(row[["low", "high"]] * scale)
    others = f", and {counted(len(found) - 1, 'other metric')} differed" if len(found) > 1 else ""
    return (
        f"{metric_name(row['metric'])} {number(size)}{sign} "
        f"{'lower' if row['estimate'] < 0 else 'higher'} (95% CI {number(low)} to {number(high)}, "
        f"q = {row['q_value']:.2g}){others}"
    )


def prominence(metric: str) -> int:
    """A sort key: the firing rate, the other leading metrics, then the rest."""
    return (metric != FIRING_RATE) + (metric not in LEADING_METRICS)


def metric_name(metric: str) -> str:
    """A metric's label within a sentence."""
    name = MEASURES[metric].partition(" (")[0]
    return name if name[:2].isupper() else name[:1].lower() + name[1:]


def potencies(found: DoseResponse) -> str:
    """The firing rate's EC50s, each at its compound's last time."""
    curves = found.curves
    main = curves[curves["metric"] == FIRING_RATE].drop_duplicates(
        ["compound", "among"], keep="last"
    )
    trends = main[main["q_value"] < FALSE_DISCOVERY_RATE]
    count = counted(curves["compound"].nunique(), "compound")
    if main["p_value"].isna().all():
        return f"Too few wells have a firing rate to test for a trend with dose ({count})."
    if not len(trends):
        return f"The firing rate showed no trend with dose ({count})."
    named = [
        " in ".join(filter(None, [row.compound, row.among]))
        + f" ({outcome(row).partition(', 95%')[0]})"
        for row in trends.itertuples()
    ]
    when = " at the last time" if curves["age"].nunique() > 1 else ""
    return (
        f"Of {count}, the firing rate{when} changed with the dose of {listed(named, _MOST_NAMED)}."
    )


def outcome(curve: Any) -> str:
    """A row of dose_response.csv, such as 'falls, EC50 0.6 uM, 95% CI 0.3 to 1.2'."""
    if np.isnan(curve.ec50):
        return curve.outcome
    low = f"{curve.low:.2g}" if curve.low else f"under {curve.lowest_dose:g}"
    high = f"{curve.high:.2g}" if np.isfinite(curve.high) else f"over {curve.highest_dose:g}"
    dose = f"{float(f'{curve.ec50:.2g}'):g} {curve.dose_unit}".strip()
    return f"{curve.outcome}, EC50 {dose}, 95% CI {low} to {high}"


def persistence(table: "pd.DataFrame") -> str:
    """How well the origins and the order last, beside what other wells give."""
    sentences = []
    for measure, name in (("origins", "Where bursts start"), ("order", "The electrodes' order")):
        if count := table[f"{measure}_r"].count():
            own, chance = table[[f"{measure}_r", f"{measure}_chance"]].median()
            others = "" if np.isnan(chance) else f", against {chance:.2f} between different wells"
            sentences.append(
                f"{name} had a median correlation of {own:.2f} with the well's recording before "
                f"({counted(count, 'pair')}){others}."
            )
    return " ".join(sentences)
