"""What the files and the sample sheet together say of each recording and well."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import pandas as pd

from eigenspike.api.keywords import Place
from eigenspike.data import InputError
from eigenspike.io.discovery.stated_design import Rows, stated_design
from eigenspike.io.tables.headings import key
from eigenspike.io.tables.sheet import read_sheet, role, well_name
from eigenspike.study.labels import folded, same
from eigenspike.wording import listed

_KEYS = ["file", "well"]
_SWITCHES = ("exclude", "include")


class Factors:
    """A row without a file holds for every file, and one without a well for every well.

    The more particular row wins. Rows without a file that name a plate, its date or its age hold
    for the recordings that agree. A row that contradicts what a file states is refused.
    """

    def __init__(self, sheet: Place | pd.DataFrame | None, sources: Sequence[Path]) -> None:
        table = pd.DataFrame() if sheet is None else read_sheet(sheet)
        self._columns = [column for column in table if column not in _KEYS]
        table = table.reindex(columns=[*_KEYS, *self._columns], fill_value="")
        self._stated = {source: stated_design(source) for source in sources}
        own = _rows_by_file(table[table["file"] != ""], sources)
        self._own = {source: _by_well(rows, source) for source, rows in own.items()}
        general = table[table["file"] == ""]
        self._general = {
            source: _by_well(rows, source) for source, rows in self._shared_out(general).items()
        }
        missing = [s.name for s in sources if not (self._own.get(s) or self._general[s])]
        if len(table) and missing:
            warnings.warn(f"The sheet has no row for {listed(missing)}.", stacklevel=3)

        stated = (name for rows in self._stated.values() for row in rows.values() for name in row)
        spelt = {folded(column): column for column in self._columns}
        self._spelling = {name: spelt.get(folded(name), name) for name in stated}
        self.names = list(dict.fromkeys([*self._columns, *self._spelling.values()]))
        self.order = {name: list(dict.fromkeys(table.get(name, ()))) for name in self.names}
        for source in sources:
            self._check_agreement(source)

    def of(self, source: Path, well: str = "") -> dict[str, str]:
        """The value of every column in `names`; "" where nothing is said."""
        stated = {self._spelling[name]: text for name, text in self._in_file(source, well).items()}
        return dict.fromkeys(self.names, "") | stated | self._in_sheet(source, well)

    def wells_in_use(self, source: Path) -> set[str]:
        """The wells that the design names.

        Columns that are the same for every well, such as the plate's age, do not tell a well in
        use from an empty one.
        """
        rows = {well: self.of(source, well) for well in self._wells(source)}
        varying = [
            name
            for name in self.names
            if len({row[name] for row in rows.values()}) > 1 and role(name) not in _SWITCHES
        ]
        return {well for well, row in rows.items() if not varying or any(map(row.get, varying))}

    def _wells(self, source: Path) -> set[str]:
        return {*self._general[source], *self._own.get(source, {}), *self._stated[source]} - {""}

    def _in_file(self, source: Path, well: str) -> dict[str, str]:
        return self._stated[source][""] | self._stated[source].get(well_name(well), {})

    def _in_sheet(self, source: Path, well: str) -> dict[str, str]:
        general, own = self._general[source], self._own.get(source, {})
        # A file that holds a single well does not know which; the sheet may.
        well = well_name(well) or (next(iter(own)) if len(own) == 1 else "")
        return general.get("", {}) | own.get("", {}) | general.get(well, {}) | own.get(well, {})

    def _shared_out(self, general: pd.DataFrame) -> dict[Path, pd.DataFrame]:
        """Give each recording its rows of a log, which may cover other plates and days too."""
        shares = dict.fromkeys(self._stated, general)
        for kind in ("plate", "culture_date", "age"):
            column = next((column for column in self._columns if role(column) == kind), None)
            if column is None or not (values := set(general[column]) - {""}):
                continue
            matching = {
                source: {v for v in set(rows[column]) - {""} if self._has(source, column, v)}
                for source, rows in shares.items()
            }
            used = any(matching.values())
            stated = {rows[""][kind] for rows in self._stated.values() if kind in rows[""]}
            if kind == "plate" and not used and (stated or len(values) > 1):
                ours = f"are of {listed(sorted(stated))}" if stated else "do not say their plate"
                raise InputError(
                    f"The sheet is about {column} {listed(sorted(values))}, but the recordings "
                    f"{ours}. Correct it, or say which is which in a column called file."
                )
            for source, rows in shares.items():
                # Another day's treatments may not hold, which matters if the file has none.
                complete = any("treatment" in row for row in self._stated[source].values())
                if matching[source] or (used and (kind != "age" or complete)):
                    shares[source] = rows[rows[column].isin(["", *matching[source]])]
        return shares

    def _has(self, source: Path, column: str, value: str) -> bool:
        """Whether a recording is known to have this plate, date or age."""
        kind = role(column)
        known = (
            self._own.get(source, {}).get("", {}).get(column),
            self._in_file(source, "").get(kind),
        )
        if any(text and same(text, value) for text in known):
            return True
        # A bare number in a path may be anything.
        word = re.escape(value) if not value.isdecimal() else f"plate[ _-]?0*{value}"
        place = f"{source.parent.name}/{source.name}"
        return kind == "plate" and bool(re.search(rf"(?i)(?<![^\W_]){word}(?![^\W_])", place))

    def _check_agreement(self, source: Path) -> None:
        """A plate's name is the user's to choose, and so is leaving a well out."""
        pairs = [
            (name, column)
            for name in self._spelling
            for column in self._columns
            if key(name) == key(column) or role(column) == name in ("age", "culture_date")
            if name not in ("plate", "culture", "exclude")
        ]
        for well in sorted({"", *self._wells(source)}):
            stated, given = self._in_file(source, well), self._in_sheet(source, well)
            for name, column in pairs:
                if name in stated and column in given and not same(stated[name], given[column]):
                    raise InputError(
                        f"The sheet gives {_subject(well, source)} {column} {given[column]!r}, but "
                        f"the file says {stated[name]!r}. Correct the sheet, give this recording "
                        f"rows of its own, or remove the column {column}."
                    )


def _by_well(table: pd.DataFrame, source: Path) -> Rows:
    rows: Rows = {}
    columns = table.columns[len(_KEYS) :]
    for _, well, *values in table.to_numpy(object):
        known = rows.setdefault(well, {})
        for column, value in zip(columns, values, strict=True):
            if value and known.setdefault(column, value) != value:
                raise InputError(
                    f"The sheet gives {_subject(well, source)} two values of {column}: "
                    f"{known[column]!r} and {value!r}. Tell its rows apart by a column called "
                    "file or well."
                )
    return rows


def _subject(well: str, source: Path) -> str:
    return f"{well} of {source.name}" if well else source.name


def _rows_by_file(table: pd.DataFrame, sources: Sequence[Path]) -> dict[Path, pd.DataFrame]:
    named, found = _spellings(sources), {}
    for file in table["file"].unique():
        matches = _matches(file, named)
        if len(matches) > 1:
            raise InputError(
                f"The sheet's file {file!r} could be {matches[0]} or {matches[1]}. "
                "Write its folder or extension too."
            )
        found[file] = matches[0] if matches else None
    if unknown := sorted(file for file, source in found.items() if source is None):
        files = listed(unknown)
        warnings.warn(f"The sheet names files that are not in the study: {files}.", stacklevel=4)
    return dict(iter(table.groupby(table["file"].map(found), sort=False)))


def _spellings(sources: Sequence[Path]) -> dict[tuple[str, ...], list[Path]]:
    """The ways to write each path: with some of its folders, with or without extensions."""
    named = defaultdict(list)
    for source in sources:
        folders = _parts(str(source.parent))
        for name in {source.name, source.stem, Path(source.stem).stem}:
            for depth in range(len(folders) + 1):
                named[(*folders[depth:], _composed(name))].append(source)
    return named


def _matches(file: str, named: dict[tuple[str, ...], list[Path]]) -> Sequence[Path]:
    """A sheet may come from another machine, so a full path counts by its end."""
    parts = _parts(file)
    depths = range(len(parts) if PureWindowsPath(file).root else 1)
    return next((named[parts[depth:]] for depth in depths if parts[depth:] in named), [])


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in PureWindowsPath(_composed(path)).parts if part != "..")


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter, and a spreadsheet does not."""
    return unicodedata.normalize("NFC", name).casefold()
