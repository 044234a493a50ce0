"""A study's tables, gathered from its recordings' result folders and joined to its factors."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from eigenspike.api.bursts import analyze_bursts
from eigenspike.api.results.result import REPORT
from eigenspike.data import SpikeTrains
from eigenspike.io.exporters.csv import as_typed
from eigenspike.io.names import natural_order
from eigenspike.io.options import listed_names
from eigenspike.io.store import folder
from eigenspike.io.tables.sheet import well_name
from eigenspike.study.factors import Factors
from eigenspike.study.places import BURSTS, SORT, is_curated
from eigenspike.study.plan import Job

_NAMES = ("recording", "well", "electrode")
_LEAST_COLUMNS = {
    "recordings": ["recording"],
    "wells": ["recording", "well", "verdict"],
    "electrodes": ["recording", "well", "electrode"],
    "units": ["recording", "well", "unit"],
}


@dataclass(frozen=True)
class Outcome:
    job: Job
    steps: tuple[str, ...] = ()  # those with a result
    problem: str = ""
    reused: bool = False


def read_table(path: Path, text: Collection[str] = ()) -> pd.DataFrame:
    """One of our tables. Names, and the columns in `text`, stay text even if they are numbers."""
    types = dict.fromkeys([*_NAMES, *text, *(f"'{name}" for name in text)], str)
    # A treatment called "None" or a well called "NA" is not a missing value.
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""], low_memory=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        typed = {cell: as_typed(cell) for cell in table[name].unique() if isinstance(cell, str)}
        table[name] = table[name].replace({k: v for k, v in typed.items() if k != v})
    return table.rename(columns=as_typed).copy()  # in a few blocks, not one a column


def planned_wells(sources: Sequence[Path], names: Sequence[str], factors: Factors) -> pd.DataFrame:
    """The wells that the design names, before any file is analysed."""
    rows = [
        factors.of(source, well) | {"recording": name, "well": well}
        for source, name in zip(sources, names, strict=True)
        for well in sorted(factors.wells_in_use(source)) or [""]
    ]
    return pd.DataFrame(rows)


def gather(
    study: Path, outcomes: Sequence[Outcome], factors: Factors
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Each table by name, and each factor's column in the table of wells."""
    analysed = {o.job.name: _result(o, BURSTS, "wells") for o in outcomes}
    # Files of one well each, such as a plate exported well by well, lack the others by design.
    apart = len({(*table["well"],) for table in analysed.values() if len(table)}) > 1 and all(
        len(table) <= 1 for table in analysed.values()
    )
    parts = {
        "recordings": [pd.DataFrame([_recording_row(o, study)]) for o in outcomes],
        "wells": [_wells(o, analysed[o.job.name], factors, apart) for o in outcomes],
        "electrodes": [_result(o, BURSTS, "electrodes") for o in outcomes],
        "units": [_result(o, SORT, "units") for o in outcomes],
    }
    sources = {outcome.job.name: outcome.job.source for outcome in outcomes}
    tables, columns = {}, {}
    for title, least in _LEAST_COLUMNS.items():
        named = zip(sources, parts[title], strict=True)
        filled = [part.assign(recording=name) for name, part in named if len(part)]
        own = pd.concat(filled or [pd.DataFrame()], ignore_index=True)
        own = own.reindex(columns=list(dict.fromkeys([*least, *own]))).copy()
        if title == "wells":
            own = own.assign(silent=own.get("spikes", np.nan) == 0, excluded="")
        tables[title], columns[title] = _with_factors(own, factors, sources)
    return tables, columns["wells"]


def _with_factors(
    own: pd.DataFrame, factors: Factors, sources: dict[str, Path]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The user's columns stand after the names. One whose name we use too gets a prefix."""
    names = [name for name in _NAMES[:2] if name in own]
    keys = own.reindex(columns=_NAMES[:2]).astype(object).fillna("")
    codes, wells = pd.factorize(pd.MultiIndex.from_frame(keys)) if len(own) else ([], [])
    rows = [factors.of(sources[recording], well) for recording, well in wells]
    columns = {name: f"sheet_{name}" if name in own else name for name in factors.names}
    theirs = pd.DataFrame(rows, columns=factors.names).iloc[codes].set_axis(own.index)
    parts = [keys[names], theirs.rename(columns=columns), own.drop(columns=names)]
    return pd.concat(parts, axis=1), columns


def _recording_row(outcome: Outcome, study: Path) -> dict[str, object]:
    places = {step: outcome.job.place / step for step in outcome.steps}
    reports = {step: (at.relative_to(study) / REPORT).as_posix() for step, at in places.items()}
    return {
        "path": str(outcome.job.source),
        "report": reports.get(BURSTS) or reports.get(SORT, ""),
        "sort_report": reports.get(SORT, ""),
        "curated": SORT in places and is_curated(folder.read_summary(places[SORT])),
        "problem": outcome.problem,
    }


def _result(outcome: Outcome, step: str, name: str) -> pd.DataFrame:
    path = outcome.job.place / step / f"{name}.csv"
    table = read_table(path) if step in outcome.steps and path.exists() else pd.DataFrame()
    return table.assign(well=table["well"].astype(object).fillna("") if "well" in table else "")


def _wells(outcome: Outcome, table: pd.DataFrame, factors: Factors, apart: bool) -> pd.DataFrame:
    """With the silent wells that the design names, and without those that it leaves empty."""
    if outcome.problem:
        return pd.DataFrame([{"well": "", "problem": outcome.problem}])
    in_use, present = factors.wells_in_use(outcome.job.source), table["well"].map(well_name)
    if not (in_use and present.any() and table["spikes"].notna().all()):
        return table
    left_out = map(well_name, listed_names(outcome.job.settings.reading.get("exclude")))
    absent = [] if apart else sorted(in_use - {*present, *left_out}, key=natural_order)
    used = table[present.isin(in_use) | (table["spikes"] > 0)]
    if not absent:
        return used
    silent = _silent_well(int(table["electrodes"].max()), float(table["observed_s"].max()))
    return pd.concat([used, silent.loc[[0] * len(absent)].assign(well=absent)])


@lru_cache(maxsize=16)
def _silent_well(electrodes: int, observed_s: float) -> pd.DataFrame:
    """The row of a well that was recorded for so long, and never fired."""
    names, spans_s = tuple(map(str, range(electrodes))), np.array([[0, observed_s]])
    return analyze_bursts(SpikeTrains(np.empty(0), np.empty(0, np.int32), names, spans_s)).wells
