"""How a study's points divide into groups and times, and room for their names."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from eigenspike.data.study import MOST_GROUPS, Design
from eigenspike.report.figures.figure import WIDTHS_PX, Spec, Width, axis, dots, plain
from eigenspike.report.pages.page import view_link
from eigenspike.report.text.bursts_words import well_title
from eigenspike.report.text.study_words import is_silent
from eigenspike.wording import shortened

if TYPE_CHECKING:
    import pandas as pd

UNKNOWN = "(not given)"
LETTER_PX, LINE_PX = 6.2, 19  # of a legend's text
CLOSE_LEGEND = {"tracegroupgap": 0}
_MOST_GROUPINGS = 4
_PLOT_MARGINS_PX = 110


@dataclass(frozen=True, eq=False)
class Points:
    """The rows of a table, each a point that says what it is and opens its report."""

    table: "pd.DataFrame"
    design: Design
    reports: Mapping[str, str]  # by recording
    noun: str  # "well" or "recording"

    @cached_property
    def labels(self) -> np.ndarray:
        rows = self.table[["recording", "well"]].to_numpy()
        return np.array([wrapped(f"{well} {name}".strip(), 28) for name, well in rows], str)

    @cached_property
    def links(self) -> np.ndarray:
        rows = zip(self.table["recording"].map(self.reports.get), self.table["well"], strict=True)
        return np.array(
            [(r or "") + (view_link(well_title(w)) if r and w else "") for r, w in rows]
        )

    @cached_property
    def silent(self) -> np.ndarray:
        return is_silent(self.table)

    def dots(
        self, rows: np.ndarray, x: np.ndarray, y: np.ndarray, colour: str, **more: object
    ) -> list[Spec]:
        """These rows' points. Silent wells are crosses, in a trace of their own."""
        traces: list[Spec] = []
        size = 7 if len(self.table) < 200 else 4
        cross = {"symbol": "x-thin", "line": {"color": colour, "width": 1.5}, "size": size + 1}
        for which, look in ((~self.silent[rows], {"size": size}), (self.silent[rows], cross)):
            if which.any() or not traces:
                own: Spec = {"text": self.labels[rows[which]], "hoverinfo": "text+y"}
                own |= {"meta": "links", "customdata": self.links[rows[which]], "cliponaxis": False}
                own |= more | ({"showlegend": False} if traces else {})
                traces.append(
                    dots(x[which], y[which], {"color": colour, "opacity": 0.65, **look}, **own)
                )
        return traces

    @property
    def time_title(self) -> str:
        return ", ".join(map(capitalised, self.design.time_columns))

    @cached_property
    def time_places(self) -> np.ndarray:
        """(time,) along an axis: ages to scale, other times evenly; NaN for an unknown time."""
        known, values = np.asarray(self.design.times.categories != ""), self.design.time_values
        places = np.full(len(known), np.nan)
        places[known] = np.arange(known.sum()) if values is None else values
        return places

    @cached_property
    def time_axis(self) -> Spec:
        known = np.isfinite(self.time_places)
        places, title = self.time_places[known], plain(self.time_title)
        if self.design.time_values is not None and np.diff(places).min() < np.ptp(places) / 14:
            return axis(title)
        names = [wrapped(name, 10) for name in self.design.times.categories[known]]
        return axis(title, tickvals=places.tolist(), ticktext=names)


@dataclass(frozen=True, eq=False)
class Grouping:
    title: str
    names: Sequence[str]
    groups: np.ndarray  # (row,) indices into names

    @cached_property
    def members(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.groups == group) for group in range(len(self.names))]


def groupings_of(points: Points) -> list[Grouping]:
    """One for each factor, and one for the first two together; else by recording, or none."""
    design, found = points.design, []
    for name in design.groupings[:_MOST_GROUPINGS]:
        column = design.factors[name].cat
        names = [level or UNKNOWN for level in column.categories]
        found.append(Grouping(capitalised(name), names, column.codes.to_numpy(int)))
    if len(found) > 1:
        first, second = found[:2]
        pairs, groups = np.unique([first.groups, second.groups], axis=1, return_inverse=True)
        names = [f"{first.names[one]}, {second.names[other]}" for one, other in pairs.T]
        if max(len(first.names), len(second.names)) < len(names) <= MOST_GROUPS:
            title = f"{first.title} and {design.groupings[1]}"
            found.insert(2, Grouping(title, names, groups.ravel()))
    groups, recordings = points.table["recording"].factorize()
    if not found and not design.time_columns and 1 < len(recordings) <= MOST_GROUPS:
        found.append(Grouping("Recording", shortened(list(recordings), 0), groups))
    return found or [Grouping("", ["All"], np.zeros(len(groups), int))]


def capitalised(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def wrapped(text: str, letters: int) -> str:
    """Users' text in lines of at most so many letters, broken at spaces where it has any."""
    return "<br>".join(map(plain, textwrap.wrap(text, letters)))


def legend_above(names: Sequence[str], width: Width) -> tuple[list[str], int]:
    """A legend's entries, and the height that they take, which the plot must not lose."""
    room_px = WIDTHS_PX[width] - _PLOT_MARGINS_PX
    entries = [textwrap.shorten(name, 120) if len(name) > 120 else name for name in names]
    letters = int((room_px - 45) / LETTER_PX)
    widest_px = 45 + LETTER_PX * min(max(map(len, entries)), letters)
    lines = sum(len(textwrap.wrap(entry, letters)) for entry in entries)
    rows = -(-lines // max(int(room_px // widest_px), 1))
    return [wrapped(entry, letters) for entry in entries], LINE_PX * rows


def rows_axis(names: Sequence[str], letters: int = 24) -> tuple[Spec, int]:
    """Names down the side, where long ones fit; and the height that they need."""
    texts = [wrapped(name, letters) for name in names]
    lines = max(text.count("<br>") + 1 for text in texts)
    places: Spec = {"tickvals": list(range(len(names))), "range": [len(names) - 0.4, -0.6]}
    return axis("", ticktext=texts, **places), 70 + len(names) * (8 + 14 * lines)
