"""What the labels in a sheet mean: durations, concentrations, controls, and their order."""

import math
import re
from collections.abc import Iterable

_NUMBER = r"(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?"
_CONTROL = re.compile(
    r"\b(control|ctrl?|ctl|vehicle|veh|untreated|dmso|saline|sham|wt|wild[ -]?type)\b|^none$", re.I
)
_SOLVENT = re.compile(r"\bin\s.*?\b(dmso|saline|vehicle)\b", re.I)
_POSITIVE = re.compile(r"\bpos(itive)?\b|\+ve\b", re.I)
_BASELINE = re.compile(r"base[ -]?line.*|before|pre([ _-]?(drug|dose|treatment))?", re.I)
_DAYS = {
    "s|secs?|seconds?": 1 / 86_400,
    "mins?|minutes?": 1 / 1440,
    "h|hrs?|hours?": 1 / 24,
    "d|days?|div|dpp|p": 1.0,
    "w|wks?|weeks?": 7.0,
    "mo|months?": 30.4,
}
_MOLAR = {"pm": 1e-12, "nm": 1e-9, "um": 1e-6, "mm": 1e-3, "m": 1.0}


def is_control(label: str) -> bool:
    """These are not: '10 µM in DMSO', 'vehicle + TTX' and 'positive control'."""
    words = _SOLVENT.sub("", label.replace("_", " "))
    parts = re.split(r"(?<=[\w%]) ?\+ ?(?=\w)", words)
    return all(map(_CONTROL.search, parts)) and not _POSITIVE.search(words)


def is_baseline(label: str) -> bool:
    return bool(_BASELINE.fullmatch(label))


def quantity(label: str) -> tuple[float, str]:
    """The number and the unit in '0.3 µM', 'DIV14' or '7'; NaN where it is no such label."""
    match = re.fullmatch(rf"([^\W\d_]*)[ _]*(-?{_NUMBER}) *([^\d ]*)( \D*)?", label, re.I)
    if not match or (match[1] and match[3]):
        return math.nan, ""
    return float(match[2].replace(",", ".")), match[1] or match[3]


def days(label: str) -> float:
    """A time or an age in days, which a bare number is taken to be already."""
    value, unit = quantity(label)
    sizes = (size for words, size in _DAYS.items() if re.fullmatch(words, unit.lower() or "d"))
    return value * next(sizes, math.nan)


def molar(unit: str) -> float:
    """One of a unit such as µM, in moles a litre; NaN for other units."""
    return _MOLAR.get(folded(unit), math.nan)


def folded(label: str) -> str:
    """A label without what differs between two people's typing of it."""
    return re.sub(r"[\s_]+|\.$", "", label.casefold().replace("\u03bc", "u"))


def same(first: str, second: str) -> bool:
    """Whether two labels say the same: 7 and DIV07, 3e-04 and 0.0003 µM, or one date's forms."""
    if folded(first) == folded(second) or math.isclose(days(first), days(second)):
        return True
    (one, unit), (other, other_unit) = quantity(first), quantity(second)
    if one == other and (not unit or not other_unit or folded(unit) == folded(other_unit)):
        return True
    return bool(date := _date_parts(first)) and date == _date_parts(second)


def _date_parts(label: str) -> list[int]:
    """Year, month and day by size, as a spreadsheet may have reordered them."""
    match = re.fullmatch(r"(\d{4})(\d\d)(\d\d)|(\d+)[-/.](\d+)[-/.](\d+)", label)
    return sorted(int(part) for part in match.groups() if part) if match else []


def in_order(labels: Iterable[str]) -> list[str]:
    """Baseline and controls, then quantities by size, then words as they came, then blanks."""
    distinct = list(dict.fromkeys(labels))
    stems = list(dict.fromkeys(map(_stem, distinct)))

    def place(label: str) -> tuple[object, ...]:
        rank = (not label, not is_baseline(label), not is_control(label))
        if not math.isnan(days(label)):
            return *rank, -1, [days(label)]
        found = re.findall(rf"({_NUMBER}) *([^\W\d]*)", label)
        sizes = [float(n.replace(",", ".")) * _MOLAR.get(folded(unit), 1) for n, unit in found]
        return *rank, stems.index(_stem(label)), sizes

    return sorted(distinct, key=place)


def _stem(label: str) -> str:
    return re.split(r"\d", label)[0]
