"""A saved study: its tables, figures and report."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from eigenspike.api.keywords import Place
from eigenspike.api.origin import absolute
from eigenspike.api.results.result import REPORT, write_page
from eigenspike.data import InputError
from eigenspike.data.study import Findings
from eigenspike.io.exporters.csv import write_csv
from eigenspike.io.store import damage, folder
from eigenspike.report.figures.figure import Figure
from eigenspike.report.pages import study_page
from eigenspike.report.pages.page import in_frame
from eigenspike.report.pages.plotting_script import as_saved_in
from eigenspike.report.text import study_methods, study_words
from eigenspike.study.factors import Factors
from eigenspike.study.findings import Questions, exclusions, findings_of
from eigenspike.study.places import STUDY
from eigenspike.study.tables import Outcome, gather, read_table

# The tables that a study may lack, and what it needs to have them.
_NEEDS = {
    "electrodes": "a run of this version",
    "comparisons": "`compare`",
    "comparisons_by_time": "`compare`, and several ages or times",
    "comparisons_by_factor": "`compare`, and another factor with both groups at several levels",
    "dose_response": "a compound at three doses or more",
    "scores": "four wells or more",
    "loadings": "four wells or more",
    "persistence": "wells that burst at several ages or times",
}


class Study:
    """The folder that `run_batch` wrote. Each table is a DataFrame of the CSV file of its name.

    Parameters
    ----------
    place
        The study's folder, from this version or an earlier one.

    Attributes
    ----------
    folder
        Its absolute path.
    summary
        The contents of summary.json, with the `headline` and the `methods` paragraph.

    Examples
    --------
    >>> from eigenspike import run_batch
    >>> pd.DataFrame({"time": [0.5, 2.0], "electrode": ["A1_11", "A2_11"]}).to_csv("day7.csv")
    >>> Study(run_batch("day7.csv", "cultures").folder).wells["well"].tolist()
    ['A1', 'A2']
    """

    def __init__(self, place: Place) -> None:
        self.folder: Path = absolute(place)
        self.summary: dict[str, Any] = folder.read_summary(self.folder)
        if self.summary["kind"] != STUDY:
            raise InputError(f"{place} is a {self.summary['kind']} result: open it with `load`.")
        if "problems" not in self.summary:
            raise InputError(f"The study in {place} was not finished. Run it again.")

    @property
    def problems(self) -> dict[str, str]:
        """Why each recording that failed did so."""
        return self.summary["problems"]

    @property
    def recordings(self) -> pd.DataFrame:
        """A row a recording, with its path and its reports."""
        return self._table("recordings")

    @property
    def wells(self) -> pd.DataFrame:
        """A row for each well in each recording. Those with a reason in `excluded` do not count."""
        return self._table("wells")

    @property
    def electrodes(self) -> pd.DataFrame:
        """A row for each electrode in each recording."""
        return self._table("electrodes")

    @property
    def units(self) -> pd.DataFrame:
        """A row for each unit of each sort."""
        return self._table("units")

    @property
    def comparisons(self) -> pd.DataFrame:
        """A row a metric and level: its difference from the control, in the metric's unit."""
        return self._table("comparisons")

    @property
    def comparisons_by_time(self) -> pd.DataFrame:
        """The same, at each age or time."""
        return self._table("comparisons_by_time")

    @property
    def comparisons_by_factor(self) -> pd.DataFrame:
        """The same, `among` the wells at each level of the other factors."""
        return self._table("comparisons_by_factor")

    @property
    def dose_response(self) -> pd.DataFrame:
        """A row a metric and dose series: the EC50 in `dose_unit`, or why there is none."""
        return self._table("dose_response")

    @property
    def scores(self) -> pd.DataFrame:
        """Each well's place on the principal components of the standardised metrics."""
        return self._table("scores")

    @property
    def loadings(self) -> pd.DataFrame:
        """Each metric's correlation with those components."""
        return self._table("loadings")

    @property
    def persistence(self) -> pd.DataFrame:
        """How each well's origins and order correlate with its own at the time before."""
        return self._table("persistence")

    def figures(self) -> dict[str, Figure]:
        """The report's figures by name. A metric's has the name of its column in `wells`."""
        return study_page.figures(self._findings)

    @cached_property
    def _findings(self) -> Findings:
        order = self.summary.get("levels")
        if order is None:  # Format 1 lists the factors alone.
            columns = self.wells.columns
            order = {
                f"sheet_{n}" if f"sheet_{n}" in columns else n: () for n in self.summary["factors"]
            }
        tables = {name: self._table(name, [*order]) for name in ("recordings", "wells", "units")}
        has = "electrodes.csv" in self.summary["files"]
        tables["electrodes"] = self.electrodes if has else tables["wells"].iloc[:0]
        return findings_of(tables, order, Questions(**self.summary.get("settings", {})))

    def _table(self, name: str, text: Sequence[str] = ()) -> pd.DataFrame:
        if name in _NEEDS and f"{name}.csv" not in self.summary["files"]:
            raise InputError(f"This study has no {name}.csv, which takes {_NEEDS[name]}.")
        with damage.explained_damage(self.folder):
            return read_table(self.folder / f"{name}.csv", text)

    def __repr__(self) -> str:
        return f"<Study in {self.folder}: {self.summary['headline']}>"

    def _repr_html_(self) -> str:
        return in_frame(study_page.render(self._findings))


def write_study(
    place: Path, outcomes: Sequence[Outcome], factors: Factors, questions: Questions
) -> None:
    tables, columns = gather(place, outcomes, factors)
    order = {columns[name]: labels for name, labels in factors.order.items()}
    tables["wells"]["excluded"] = exclusions(tables["wells"], order, questions)
    findings = findings_of(tables, order, questions)
    summary = {
        "headline": study_words.headline(findings),
        "attention": study_words.attention(findings),
        "methods": study_methods.methods(findings),
        "recordings": len(outcomes),
        "reused": sum(outcome.reused for outcome in outcomes),
        "problems": {o.job.name: o.problem for o in outcomes if o.problem},
        "factors": factors.names,
        "levels": order,
        "settings": asdict(questions),
    }
    files = {f"{name}.csv": table for name, table in (tables | _answers(findings)).items()}
    earlier, optional = set(folder.read_summary(place)["files"]), {f"{n}.csv" for n in _NEEDS}
    for name in (files.keys() & optional) - earlier:
        if (place / name).exists():
            raise InputError(f"{place / name} would be replaced. Move it, and run the study again.")
    with folder.workspace(place, place) as hidden:
        for name, table in files.items():
            write_csv(table, hidden / name)
        write_page(as_saved_in(place, study_page.render(findings)), hidden / REPORT)
        folder.write_summary(hidden, STUDY, summary)
        for stale in (earlier & optional) - files.keys():
            (place / stale).unlink(missing_ok=True)
        for file in sorted(hidden.iterdir(), key=lambda file: file.name == folder.SUMMARY):
            file.replace(place / file.name)


def _answers(findings: Findings) -> dict[str, pd.DataFrame]:
    """The tables of findings that this study has."""
    tables = {"persistence": findings.persistence}
    if compared := findings.comparisons:
        tables["comparisons"] = compared.overall
        tables["comparisons_by_time"] = compared.by_time
        tables["comparisons_by_factor"] = compared.by_factor
    if findings.dose_response:
        tables["dose_response"] = findings.dose_response.curves
    if found := findings.components:
        tables["scores"] = findings.wells[["recording", "well"]].join(found.scores)
        tables["loadings"] = found.loadings.reset_index(names="metric")
    return {name: table for name, table in tables.items() if len(table)}
