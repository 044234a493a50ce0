"""What a recording says of its own design: treatment, dose, age and plate."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import h5py

from eigenspike.data import InputError
from eigenspike.io.arrays.hdf5 import texts
from eigenspike.io.tables.axion_list import is_spike_list, settings_of, well_information
from eigenspike.io.tables.sheet import cell_text, well_name
from eigenspike.io.tables.table import open_table

Rows = dict[str, dict[str, str]]
"""Each well's values by column. Those under "" hold for the whole recording."""

_AGE = re.compile(r"(?<![a-z])DIV[ _-]?0*(?P<age>\d{1,3})(?!\d)", re.IGNORECASE)
# meaRtools and the EPA name a file PROJECT_DATE_PLATE_DIVn.
_PLATE = re.compile(r"^[^_]+_(?P<culture_date>\d{6,8})_(?P<plate>[^_]+)_DIV\d", re.IGNORECASE)
# Eglen's collections give each culture's number in the file's name alone.
_CULTURE = re.compile(r"(?<![A-Za-z])(?P<culture>TC\d+)", re.IGNORECASE)
_HDF5_META = {
    "age": "age",
    "region": "region",
    "genotype": "genotype",
    "cond": "condition",
    "DIV0": "culture_date",
}


def stated_design(path: Path) -> Rows:
    """What the file holds and, where it is silent, what its name says."""
    rows: Rows = {}
    with suppress(OSError, EOFError, InputError):  # Damage is reported when the spikes are read.
        if path.suffix.lower() in (".h5", ".hdf5"):
            rows = _of_hdf5(path)
        elif path.name.lower().endswith((".csv", ".csv.gz")):
            rows = _of_axion_list(path)
    rows[""] = _in_name(_AGE, path) | _in_name(_PLATE, path) | rows.get("", {})
    return {
        well: {column: text for column, value in row.items() if (text := cell_text(value))}
        for well, row in rows.items()
    }


def _in_name(pattern: re.Pattern[str], path: Path) -> dict[str, str]:
    return match.groupdict() if (match := pattern.search(path.name)) else {}


def _of_hdf5(path: Path) -> Rows:
    with h5py.File(path) as file:
        meta = {
            column: " ".join(texts(file[f"meta/{name}"]))
            for name, column in _HDF5_META.items()
            if f"meta/{name}" in file
        }
        names = ("well", "treatment", "dose", "units") if "sCount" in file else ()
        columns = {name: texts(file[name]) for name in names if name in file}
    culture = _in_name(_CULTURE, path) if meta else {}
    return _by_well(columns.pop("well", []), columns) | {"": meta | culture}


def _of_axion_list(path: Path) -> Rows:
    """Newer lists give the plate's barcode among their settings, and end with its map."""
    table = open_table(path)
    if not is_spike_list(table):
        return {}
    settings = settings_of(table)
    plate = settings.get("Barcode") or settings.get("Plate Serial Number")
    footer = well_information(table)
    columns = {"treatment": footer.get("Treatment", []), "dose": footer.get("Concentration", [])}
    columns["exclude"] = [
        "switched off" if active.lower() in ("false", "0") else ""
        for active in footer.get("Active", [])
    ]
    return _by_well(footer.get("Well", []), columns) | {"": {"plate": plate} if plate else {}}


def _by_well(wells: list[str], columns: dict[str, list[str]]) -> Rows:
    rows: Rows = defaultdict(dict)
    for column, values in columns.items():
        for well, value in zip(wells, values, strict=False):
            rows[well_name(well)][column] = value
    return dict(rows)
