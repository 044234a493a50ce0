"""The report on a sort, and its figures by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from eigenspike.postprocessing.curation.editor import Editor
from eigenspike.postprocessing.isolation import group_views
from eigenspike.postprocessing.labels import GOOD
from eigenspike.postprocessing.trains import unit_trains
from eigenspike.report.figures.figure import Figure
from eigenspike.report.figures.sort import recording_figures, sort_figures
from eigenspike.report.figures.sort.score_figures import group_scores
from eigenspike.report.figures.sort.unit_colours import unit_name
from eigenspike.report.figures.sort.unit_figures import UnitFigures
from eigenspike.report.figures.sort.unit_map import unit_map
from eigenspike.report.pages.curation_data import curation_data
from eigenspike.report.pages.page import (
    Browser,
    Choice,
    Column,
    DetailView,
    Listing,
    Page,
    Section,
    menu,
    named_figures,
)
from eigenspike.report.text import sort_methods, sort_words
from eigenspike.report.text.unit_reasons import unit_table
from eigenspike.sorting.result import UNASSIGNED, Sorting
from eigenspike.wording import BLANK, counted, duration, number, percent, shortened

_PAGE_POINTS = 20_000  # shared among the units, so that a large probe's page stays light
_FEWEST_POINTS, _MOST_POINTS = 300, 1600
_MOST_LISTED = 200


def render(sorting: Sorting, *, source: str, settings: Mapping[str, object] = {}) -> str:
    """One HTML file's text. `source` names the input."""
    return Page(
        kind="Spike sort",
        source=source,
        headline=sort_words.headline(sorting),
        attention=sort_words.attention(sorting),
        facts=_facts(sorting),
        browser=_browser(sorting) if sorting.unit_count else None,
        sections=_sections(sorting),
        methods=sort_methods.methods(sorting, settings),
        settings=settings,
        curation=curation_data(sorting, source) if sorting.unit_count else None,
    ).html()


def figures(sorting: Sorting, unit: int | None = None) -> dict[str, Figure]:
    """The figures of the whole sort, or of one unit."""
    if unit is None:
        return named_figures([Section("", {"probe": _map(sorting)}), *_sections(sorting)])
    Editor(sorting).check_live([unit])
    return named_figures([Section("", UnitFigures(sorting, _MOST_POINTS).of(unit))])


def _facts(sorting: Sorting) -> dict[str, Any]:
    units, channels = sorting.spikes.units, sorting.channels
    facts: dict[str, Any] = {"Spikes": len(units)}
    if unassigned := np.count_nonzero(units == UNASSIGNED):
        facts["Unassigned"] = percent(unassigned / len(units))
    if sorting.observed_s is not None:
        facts["Observed"] = duration(sort_words.observed_s(sorting))
    if sorting.rate_hz:
        facts["Sampling rate"] = f"{sorting.rate_hz / 1000:.4g} kHz"
    if np.isfinite(channels.noise).any():
        facts["Median noise"] = f"{number(np.nanmedian(channels.noise))} {channels.voltage_unit}"
    if sorting.edits:
        facts["Curation"] = counted(len(sorting.edits), "edit")
    return facts


def _map(sorting: Sorting) -> Figure | None:
    labels = unit_table(sorting)["label"]
    return unit_map(sorting, labels) if len(labels) else None


def _browser(sorting: Sorting) -> Browser:
    table, units = unit_table(sorting), sorting.unit_ids.tolist()
    drawer = UnitFigures(
        sorting, int(np.clip(_PAGE_POINTS // len(units), _FEWEST_POINTS, _MOST_POINTS))
    )
    views = [
        DetailView(
            unit_name(unit),
            drawer.colours[unit],
            table["label"][row],
            table["reason"][row],
            table["notes"][row],
            _unit_facts(sorting, {name: column[row] for name, column in table.items()}),
            [Section("", drawer.of(unit))],
        )
        for row, unit in enumerate(units)
    ]
    figures = [
        Column("Rate (Hz)", table["firing_rate"], "Firing rate", decimals=2),
        Column("SNR", table["snr"], "Peak of the mean waveform over the noise", decimals=1),
        Column("d'", table["isolation"], "Isolation from the nearest unit", decimals=1),
        Column("Acc. (%)", 100 * table["expected_accuracy"], "Expected accuracy", decimals=0),
    ]
    columns = [
        Column("Unit", table["unit"], colours=[view.colour for view in views]),
        Column("Label", table["label"]),
        Column("Chan.", _channels(sorting), "The channel where it is largest"),
        Column("Spikes", table["num_spikes"]),
        *(column for column in figures if np.isfinite(column.values).any()),
    ]
    first = int(np.argmax(table["label"] == GOOD))
    return Browser("Units", menu({"": _map(sorting)}), Listing("", "", columns), views, first)


def _channels(sorting: Sorting) -> list[str]:
    names = shortened(sorting.channels.names, 8)
    return [names[home] for home in sorting.shapes.channels[sorting.unit_ids, 0]]


def _unit_facts(sorting: Sorting, row: Mapping[str, Any]) -> dict[str, Any]:
    def measured(column: str, unit: str = "") -> str:
        return number(row[column]) + unit if np.isfinite(row[column]) else BLANK

    def share(column: str) -> str:
        return percent(row[column]) if np.isfinite(row[column]) else BLANK

    facts = {
        "Channel": row["channel"],
        "Spikes": row["num_spikes"],
        "Rate": measured("firing_rate", " Hz"),
        "Amplitude": measured("amplitude", f" {sorting.channels.voltage_unit}"),
        "SNR": measured("snr"),
        "Half width": measured("half_width_ms", " ms"),
        "Refractory violations": measured("isi_violations_count"),
        "False spikes": share("false_spikes"),
        "Missed spikes": share("missed_spikes"),
        "Presence": share("presence_ratio"),
        "Isolation (d')": measured("isolation"),
    }
    return {name: value for name, value in facts.items() if value != BLANK}


def _sections(sorting: Sorting) -> list[Section]:
    sections = [_components(sorting), _recording(sorting), _left_out(sorting)]
    return [section for section in sections if section and any(section.parts.values())]


def _components(sorting: Sorting) -> Section | None:
    if not len(sorting.spikes.units) or not len(sorting.features.bases[0].components):
        return None
    each = int(np.clip(6000 // max(sorting.unit_count, 1), 100, 1000))
    scores = {
        f"Group {name}": group_scores(sorting, name, view)
        for name, view in group_views(sorting, each).items()
        if len(view.units)
    }
    parts = {
        "mean_waveform": sort_figures.mean_waveform(sorting),
        "components": sort_figures.components(sorting),
        "scree": sort_figures.scree(sorting),
        "unit_waveforms": sort_figures.unit_waveforms(sorting) if sorting.unit_count else None,
        "scores": menu(scores),
    }
    return Section("Principal components", parts)


def _recording(sorting: Sorting) -> Section:
    spikes, notes, text = sorting.spikes, sorting.voltage, ""
    parts: dict[str, Figure | Choice | None] = {}
    if notes and notes.excerpt.traces.size and spikes.samples is not None and sorting.rate_hz:
        parts["voltage"] = recording_figures.voltage(
            sorting, notes.excerpt, spikes.samples, sorting.rate_hz
        )
    if spikes.times_s is not None and sorting.unit_count:
        parts["raster"] = recording_figures.raster(sorting, spikes.times_s)
    if (trains_s := unit_trains(sorting)) and sorting.unit_count and sorting.observed_s is not None:
        parts["rates"] = recording_figures.rates(sorting, trains_s, sorting.observed_s)
    parts["noise"] = recording_figures.noise(sorting)
    if notes and notes.drifts:
        parts["drift"] = menu(
            {
                f"Group {name}": recording_figures.drift(drift)
                for name, drift in notes.drifts.items()
            }
        )
    elif notes:
        text = (
            "No drift was corrected. Each unit's amplitude over time would show any that remains."
        )
    return Section("Recording", parts, text)


def _left_out(sorting: Sorting) -> Section:
    parts = {}
    if left_out := sorting.channels.left_out:
        columns = [Column("Name", list(left_out)), Column("Why", list(left_out.values()))]
        parts["channels"] = Listing("Channels and groups", "", columns, "half")
    if sorting.voltage and len(spans_s := sorting.voltage.artefacts_s):
        starts_s, ends_s = spans_s[:_MOST_LISTED].T
        columns = [
            Column("Start (s)", [f"{start_s:.3f}" for start_s in starts_s]),
            Column("Length (ms)", 1000 * (ends_s - starts_s)),
        ]
        if len(set(sorting.channels.groups)) > 1:
            groups = sorting.voltage.artefact_groups[:_MOST_LISTED]
            columns.append(Column("Group", [name or "all" for name in groups]))
        cut = (
            f"The first {_MOST_LISTED} of {len(spans_s):,}." if len(spans_s) > _MOST_LISTED else ""
        )
        parts["artefacts"] = Listing("Artefacts", cut, columns, "half")
    return Section("Left out", parts)
