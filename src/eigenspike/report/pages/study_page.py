"""The report on a whole study, and its figures by name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from eigenspike.data.study import Comparisons, DoseResponse, Findings
from eigenspike.report.figures.bursts.plate_figures import MEASURES
from eigenspike.report.figures.figure import Figure
from eigenspike.report.figures.study import component_figures, effect_figures, metric_figures
from eigenspike.report.figures.study.groups import Points, capitalised, groupings_of
from eigenspike.report.pages import study_tables
from eigenspike.report.pages.page import Choice, Page, Section, menu, named_figures
from eigenspike.report.text import study_methods, study_words
from eigenspike.wording import counted

if TYPE_CHECKING:
    import pandas as pd

_CLICK = "Click a point to open its recording's report."
_MOST_PROBLEMS = 5
_MOST_DOSE_FIGURES = 600  # a screen of many compounds has its first metrics drawn
_SORT_MEASURES = {
    "sorted_units": "Units",
    "good": "Well-isolated neurons",
    "firing_rate": "Median firing rate of units (Hz)",
    "snr": "Median signal-to-noise ratio",
}


def render(findings: Findings) -> str:
    """One HTML file's text."""
    reports, sorts = (_links(findings.recordings, name) for name in ("report", "sort_report"))
    wells = Points(findings.wells, findings.design, reports, "well")
    failed = study_words.failures(findings)
    if len(failed) > _MOST_PROBLEMS:
        more = f"{len(failed) - _MOST_PROBLEMS:,} more failed; see Recordings below."
        failed = [*failed[:_MOST_PROBLEMS], more]
    sorted_recordings = Points(findings.sorts, findings.sort_design, sorts, "recording")
    sections = [
        _comparisons(findings.comparisons),
        _doses(findings.dose_response, wells),
        Section("Sorts", _measures(sorted_recordings, _SORT_MEASURES), _CLICK),
        _metrics(wells),
        *_overviews(findings, wells),
        Section("Wells", {"wells": study_tables.wells(wells)}),
        Section(
            "Recordings", {"all": study_tables.recordings(findings.recordings, reports, sorts)}
        ),
    ]
    return Page(
        kind="Study",
        source=counted(len(findings.recordings), "recording"),
        headline=study_words.headline(findings),
        attention=[*failed, *study_words.attention(findings)],
        facts={},
        sections=[section for section in sections if any(section.parts.values())],
        methods=study_methods.methods(findings),
    ).html()


def figures(findings: Findings) -> dict[str, Figure]:
    """The figures of the wells. Each metric's has the name of its column."""
    wells = Points(findings.wells, findings.design, {}, "well")
    sections = [Section("", _measures(wells, MEASURES)), *_overviews(findings, wells)]
    named = named_figures([*sections, _comparisons(findings.comparisons)])
    for compound, by_metric in _dose_figures(findings.dose_response, wells).items():
        name = "_".join(["dose_response", *re.findall(r"\w+", compound.lower())])
        named[name] = next(iter(by_metric.values()))
        named |= {f"{name}_{metric}": figure for metric, figure in by_metric.items()}
    return named


def _metrics(wells: Points) -> Section:
    """A card for each leading metric, and one with a menu of the others."""
    leading = {name: MEASURES[name] for name in study_words.LEADING_METRICS if name in MEASURES}
    grouping = groupings_of(wells)[0]
    others = {
        MEASURES[name]: metric_figures.measure(
            wells, grouping, "More", MEASURES[name], values.to_numpy()
        )
        for name, values in _columns(wells, [n for n in MEASURES if n not in leading]).items()
    }
    return Section("Metrics", {**_measures(wells, leading), "more": _menu(others)}, _CLICK)


def _overviews(findings: Findings, wells: Points) -> list[Section]:
    if not len(findings.wells):
        return []
    groupings, found, lasting = groupings_of(wells), findings.components, findings.persistence
    shares = _menu({each.title: metric_figures.verdicts(wells, each) for each in groupings})
    sections = [Section("Verdicts", {"verdicts": shares})]
    if found:
        spaces = {each.title: component_figures.scores(wells, each, found) for each in groupings}
        parts = {"pc_space": _menu(spaces), "loadings": component_figures.loadings(found)}
        sections.append(Section("PC space", parts))
    kept = {
        f"persistence_of_{name}": component_figures.persistence(wells, lasting, name, name.title())
        for name in ("origins", "order")
    }
    return [*sections, Section("Persistence", kept, study_words.persistence(lasting))]


def _comparisons(compared: Comparisons | None) -> Section:
    if compared is None:
        return Section("", {})
    levels = compared.overall.groupby(study_words.level_names(compared.overall), sort=False)
    drawn = {name: effect_figures.effects(rows, name, compared.control) for name, rows in levels}
    parts = {
        "comparisons": _menu(drawn),
        "overall": study_tables.comparisons(compared.overall, f"Against {compared.control}"),
        "by_time": study_tables.comparisons(compared.by_time, "At each time"),
        "by_factor": study_tables.comparisons(compared.by_factor, "At each level of other factors"),
    }
    text = (
        "A metric that needs spikes or bursts is missing where a treatment stopped them: see how "
        "many wells each row rests on."
    )
    return Section("Comparisons", parts, text)


def _doses(found: DoseResponse | None, wells: Points) -> Section:
    if found is None:
        return Section("", {})
    cards = {
        f"dose {compound}": menu({MEASURES[metric]: figure for metric, figure in drawn.items()})
        for compound, drawn in _dose_figures(found, wells).items()
    }
    text = (
        "Dose 0 holds the controls of the same plates. A diamond is the EC50, and its band the 95% "
        "interval. Crosses are silent wells."
    )
    return Section(
        "Dose and response", {**cards, "curves": study_tables.curves(found.curves)}, text
    )


def _dose_figures(found: DoseResponse | None, wells: Points) -> dict[str, dict[str, Figure]]:
    """By compound and metric, the firing rate first."""
    if found is None:
        return {}
    metrics = sorted(found.curves["metric"].unique(), key=study_words.prominence)
    metrics = metrics[: max(_MOST_DOSE_FIGURES // found.curves["compound"].nunique(), 1)]
    rows = defaultdict(list)
    for curve in found.curves[found.curves["metric"].isin(metrics)].itertuples():
        rows[curve.compound, curve.metric].append(curve)
    return {
        compound: {
            m: effect_figures.dose_curves(wells, rows[compound, m], found.points) for m in metrics
        }
        for compound in found.curves["compound"].unique()
    }


def _columns(points: Points, names: Iterable[str]) -> "pd.DataFrame":
    """Those of these columns that have any value."""
    return points.table.filter(list(names)).astype(float).dropna(axis=1, how="all")


def _measures(points: Points, labels: Mapping[str, str]) -> dict[str, Choice | None]:
    """A card a column, with a menu of groupings and, for the first grouping, of scales."""
    table = _columns(points, labels)
    groupings, percents = groupings_of(points), _percents(points, table)
    parts = {}
    for column in table:
        label = labels[column]
        name = re.sub(r" \(.*\)", "", label)
        drawn = {
            each.title: metric_figures.measure(points, each, name, label, table[column].to_numpy())
            for each in groupings
        }
        for scale, values in percents.items():
            if values[column].notna().any():
                drawn[capitalised(f"per cent of {scale}")] = metric_figures.measure(
                    points, groupings[0], name, f"{name} (% of {scale})", values[column].to_numpy()
                )
        parts[column] = _menu({key or "Values": figure for key, figure in drawn.items()})
    return parts


def _percents(points: Points, table: "pd.DataFrame") -> dict[str, "pd.DataFrame"]:
    """Of like controls at the same time, on the same plate if it has any; and of own baselines."""
    design, wholes = points.design, {}
    if design.control.any() and not design.control.all():
        controls = table[design.control].reindex(table.index)
        others = (design.factors[name].cat.codes for name in design.conditions)
        alike = [design.times.codes, *(c for c in others if c.isin(c[design.control]).all())]
        on_plate = controls.groupby([design.plates, *alike]).transform("mean")
        mixed = set(design.plates[design.control]) & set(design.plates[~design.control])
        anywhere = controls.groupby(alike).transform("mean")
        wholes["control"] = on_plate.fillna(anywhere) if mixed else anywhere
    if design.baseline.any():
        wholes["baseline"] = design.at_baseline(table)
    return {name: 100 * table / whole.where(whole > 0) for name, whole in wholes.items()}


def _menu(figures: Mapping[str, Figure | None]) -> Choice | None:
    """They share one card, which must be as high as the highest."""
    drawn = {key: figure for key, figure in figures.items() if figure}
    height_px = max((figure.height_px for figure in drawn.values()), default=0)
    return menu({key: replace(figure, height_px=height_px) for key, figure in drawn.items()})


def _links(recordings: "pd.DataFrame", column: str) -> dict[str, str]:
    """Relative addresses, whatever the files are called."""
    paths = recordings[["recording", column]].dropna().to_numpy()
    return {name: f"./{quote(path)}" for name, path in paths if path}
