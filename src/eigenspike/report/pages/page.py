"""The parts of a report, and how they become one HTML file that needs no network."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import jinja2
import numpy as np
from markupsafe import Markup

from eigenspike.report.figures.figure import Figure
from eigenspike.report.figures.style import TEMPLATE
from eigenspike.report.pages.payload import Payload
from eigenspike.report.pages.plotting_script import STUDY_LINK, embedded_script
from eigenspike.wording import number

if TYPE_CHECKING:
    from eigenspike.report.pages.curation_data import CurationData

_ASSETS = Path(__file__).with_name("assets")


@dataclass(frozen=True)
class Choice:
    """Figures that share one place, with a menu of their keys."""

    figures: Mapping[str, Figure]


@dataclass(frozen=True)
class Column:
    title: str
    values: Sequence[Any] | np.ndarray
    hint: str = ""
    colours: Sequence[str] | None = None  # a dot before each value
    links: Sequence[str] | None = None  # "" for none
    decimals: int | None = None


@dataclass(frozen=True)
class Listing:
    """A table that sorts by any column."""

    title: str
    caption: str
    columns: Sequence[Column]
    width: str = "full"


@dataclass(frozen=True)
class Section:
    title: str
    parts: Mapping[str, Figure | Choice | Listing | None]  # by name; None where there is none
    text: str = ""


@dataclass(frozen=True)
class DetailView:
    """All about one neuron or well."""

    title: str
    colour: str
    badge: str
    text: str
    aside: str
    facts: Mapping[str, Any]
    sections: Sequence[Section]


@dataclass(frozen=True)
class Browser:
    """A map and a table, whose points and rows each open one of the views."""

    title: str
    map: Choice | None
    table: Listing
    views: Sequence[DetailView]
    first: int = 0


@dataclass(frozen=True)
class Page:
    """From the top down: the answer, what needs attention, the evidence, the methods."""

    kind: str
    source: str
    headline: str
    attention: Sequence[str]
    facts: Mapping[str, Any]
    browser: Browser | None = None
    sections: Sequence[Section] = ()
    methods: str = ""
    settings: Mapping[str, object] = field(default_factory=dict)
    curation: "CurationData | None" = None

    def html(self) -> str:
        return _template().render(
            page=self,
            payload=Payload(),
            plot_style=TEMPLATE,
            asset=lambda name: Markup((_ASSETS / name).read_text(encoding="utf-8")),
            plotly=Markup(embedded_script()),
            study_link=Markup(STUDY_LINK),
        )


def named_figures(sections: Iterable[Section]) -> dict[str, Figure]:
    """Every figure by name. The later ones of a menu add their key to it."""
    figures = {}
    for name, part in (item for section in sections for item in section.parts.items()):
        if isinstance(part, Figure):
            figures[name] = part
        elif isinstance(part, Choice):
            for index, (key, figure) in enumerate(part.figures.items()):
                words = re.findall(r"\w+", key.lower()) if index else []
                figures["_".join([name, *words])] = figure
    return figures


def menu(figures: Mapping[str, Figure | None]) -> Choice | None:
    """A choice of those figures that exist, if any do."""
    present = {key: figure for key, figure in figures.items() if figure}
    return Choice(present) if present else None


def view_link(title: str) -> str:
    """The address of a view within its page, such as '#unit-3' or '#well-a1'."""
    return "#" + quote(title.lower().replace(" ", "-"))


def in_frame(page_html: str) -> str:
    """A page wrapped for a notebook, where its styles must not leak."""
    style = "width:100%;height:820px;border:0"
    return f'<iframe srcdoc="{html.escape(page_html)}" style="{style}"></iframe>'


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "view_link": view_link}
    return environment.get_template("page.html")
