"""What Axion's CSV exports add to a plain spike table: settings beside the spikes, and a plate."""

import re
import warnings
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd

from eigenspike.data import SpikeTrains
from eigenspike.io.geometry.plates import axion_plate, with_whole_plate
from eigenspike.io.observed import ends_abruptly
from eigenspike.io.tables.table import Spreadsheet

SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3}
SETTINGS = {"investigator", "maestro settings", "sampling frequency"}
FOOTER = "Well Information"
SUMMARY_HEADINGS = {"Well Averages", "Treatment Averages", "Interval Start (S)", "Size (spikes)"}


def is_summary(table: Spreadsheet) -> bool:
    return any(SUMMARY_HEADINGS.intersection(row) for row in table.head)


def is_spike_list(table: Spreadsheet) -> bool:
    """Settings fill the two columns to the left of the spikes."""
    return any(row and row[0].lower() in SETTINGS for row in table.head[:20])


def settings_of(table: Spreadsheet) -> dict[str, str]:
    return {row[0]: row[1] for row in table.head if len(row) > 1}


def well_information(table: Spreadsheet) -> dict[str, list[str]]:
    """Newer lists end with the plate's wells: a row for each fact, with a cell a well."""
    return {row[0]: row[1:] for row in table.tail() if row}


def section_s(table: Spreadsheet, times_s: np.ndarray) -> list[float] | None:
    """The time that was analysed, unless the list breaks off in full flow and unfinished."""
    section = [*map(_seconds, settings_of(table).get("Actual File Section Run", "").split(" to "))]
    if len(section) != 2:
        return None
    times_s = np.sort(times_s)
    first, last = times_s[[0, -1]] if len(times_s) else section
    if first < section[0] or last - 1 > section[1]:
        return None
    ends_early = section[1] - last > max(2 * np.diff(times_s).max(initial=0), 1.0)
    is_cut_short = ends_early and ends_abruptly(times_s) and "Well" not in well_information(table)
    return [section[0], last] if is_cut_short else section


def with_settings(trains: SpikeTrains, table: Spreadsheet) -> SpikeTrains:
    settings = settings_of(table)
    layout = axion_plate(settings.get("Plate Type") or settings.get("Barcode Plate Type", ""))
    trains = replace(trains, started=_date(settings.get("Original File Time", "")))
    return with_whole_plate(trains, layout, _active_wells(table))


def _date(text: str) -> datetime | None:
    """It is written in the computer's own style, so 1/2/2020 could be either of two days."""
    with warnings.catch_warnings(action="ignore"):
        dates = {pd.to_datetime(text, errors="coerce", dayfirst=first) for first in (False, True)}
    return None if len(dates) > 1 or pd.isna(date := dates.pop()) else date.to_pydatetime()


def _active_wells(table: Spreadsheet) -> list[str]:
    rows = well_information(table)
    wells = zip(rows.get("Well", []), rows.get("Active", []), strict=False)
    return [well for well, active in wells if well and active.lower() in ("true", "1")]


def _seconds(span: str) -> float:
    return sum(float(n) * SECONDS[unit] for n, unit in re.findall(r"(\d+\.?\d*)(ms|[hms])", span))
