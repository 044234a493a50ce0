"""The result of `analyze_bursts`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eigenspike.api.origin import Origin
from eigenspike.api.results import by_file
from eigenspike.api.results.result import Result, data_frame
from eigenspike.api.results.summaries import well_numbers
from eigenspike.bursts import tables
from eigenspike.bursts.result import BurstAnalysis, Well
from eigenspike.data import InputError
from eigenspike.data.columns import Columns
from eigenspike.io.exporters.burst_content import DescribedAnalysis
from eigenspike.io.store import documents, folder
from eigenspike.io.store.records.bursts import ANALYSIS
from eigenspike.network.result import Evoked
from eigenspike.network.tables import EVOKED_TABLES
from eigenspike.report.figures.figure import Figure
from eigenspike.report.figures.network.evoked_figures import raster_and_psth
from eigenspike.report.pages import bursts_page
from eigenspike.report.text import bursts_methods, bursts_words
from eigenspike.wording import listed

if TYPE_CHECKING:
    import pandas as pd

_FIGURE_SPIKES = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class BurstsResult(Result):
    """The bursts of every well, and how they spread."""

    kind = "bursts"
    analysis: BurstAnalysis
    origin: Origin

    @classmethod
    def load(cls, place: Path) -> "BurstsResult":
        summary = folder.read_summary(place)
        return cls(
            documents.load(ANALYSIS, place, summary["format_version"]), Origin.saved_in(summary)
        )

    @property
    def wells(self) -> "pd.DataFrame":
        """A row a well, as in wells.csv."""
        return data_frame(self._well_table)

    @property
    def electrodes(self) -> "pd.DataFrame":
        """A row an electrode or neuron, as in electrodes.csv."""
        return data_frame(tables.electrode_table(self.analysis))

    @property
    def sites(self) -> "pd.DataFrame":
        """A row an initiation site, as in sites.csv."""
        return data_frame(tables.site_table(self.analysis))

    @property
    def sub_bursts(self) -> "pd.DataFrame":
        """A row a sub-burst, as in sub_bursts.csv."""
        return data_frame(tables.sub_burst_table(self.analysis))

    @property
    def bursts(self) -> "pd.DataFrame":
        """A row a burst, as in bursts.csv."""
        return data_frame(self._burst_table)

    @property
    def edges(self) -> "pd.DataFrame":
        """A row an edge of the functional graph, as in edges.csv."""
        return data_frame(tables.edge_table(self.analysis))

    @property
    def evoked(self) -> "pd.DataFrame":
        """A row an electrode or neuron and condition, as in evoked.csv. It needs `events`."""
        return self._evoked_frame("evoked")

    @property
    def psth(self) -> "pd.DataFrame":
        """A row an electrode or neuron, condition and bin, as in psth.csv. It needs `events`."""
        return self._evoked_frame("psth")

    @property
    def evoked_trajectories(self) -> "pd.DataFrame":
        """A row a condition and bin, as in evoked_trajectories.csv. It needs `events`."""
        return self._evoked_frame("evoked_trajectories")

    def _evoked_frame(self, name: str) -> "pd.DataFrame":
        _evoked_in(self.analysis.wells[0])
        return data_frame(tables.evoked_table(self.analysis, EVOKED_TABLES[name]))

    def psth_figure(self, electrode: str | int, well: str | None = None) -> Figure:
        """The trial raster and PSTH of one electrode or unit, in Hz by ms from the event.

        Parameters
        ----------
        electrode
            An electrode's name, or a unit's id.
        well
            Needed only where several wells have an electrode of that name.

        Returns
        -------
        A figure, which can be shown or saved.

        Examples
        --------
        >>> from eigenspike import analyze_bursts
        >>> from eigenspike.simulate.network import Culture, simulate_well
        >>> well = simulate_well(Culture(bursts=12))
        >>> result = analyze_bursts(well.spikes, events=well.burst_times_s)
        >>> figure = result.psth_figure(well.spikes.names[0])
        """
        names = {str(electrode), f"unit {electrode}"}
        wells = self.analysis.wells if well is None else [self.well(well)]
        found = [
            (each, index)
            for each in wells
            for index, name in enumerate(each.electrode_names)
            if name in names
        ]
        if not found:
            known = listed([name for each in wells for name in each.electrode_names], 12)
            raise InputError(f"There is no electrode or unit {electrode!r}, only {known}.")
        if len(found) > 1:
            raise InputError(f"Several wells have an electrode {electrode!r}; give `well`.")
        return raster_and_psth(_evoked_in(found[0][0]), found[0][1], _FIGURE_SPIKES)

    @property
    def _well_table(self) -> Columns:
        sentences = np.array(bursts_words.sentences(self.analysis))
        return tables.well_table(self.analysis) | {"sentence": sentences}

    @property
    def _burst_table(self) -> Columns:
        table = tables.burst_table(self.analysis)
        return table | by_file.burst_files(table, self.origin.acquisition.files)

    def _rates_by_file(self) -> Columns:
        return by_file.well_rates(self.analysis, self._burst_table, self.origin.acquisition)

    def well(self, name: str | None = None) -> Well:
        """Everything found in one well.

        Parameters
        ----------
        name
            Such as "A1". A recording of a single well needs none.

        Returns
        -------
        Its `.verdict`, `.bursts`, `.trajectories`, and their spread: `.whole` and `.onset`.

        Examples
        --------
        >>> from eigenspike import analyze_bursts
        >>> from eigenspike.simulate.network import Culture, simulate_well
        >>> well = simulate_well(Culture(bursts=12))
        >>> analyze_bursts(well.spikes).well().burst_count
        12
        """
        wells = {well.name: well for well in self.analysis.wells}
        if name is None and len(wells) == 1:
            return self.analysis.wells[0]
        if name not in wells:
            raise InputError(f"Name one of the wells: {', '.join(map(repr, wells))}.")
        return wells[name]

    def figures(self, well: str | None = None) -> dict[str, Figure]:
        """The report's figures, each of which can be shown or saved.

        Parameters
        ----------
        well
            A well's name, for its own figures. Without it, a plate gives its maps.

        Returns
        -------
        The figures by name.

        Examples
        --------
        >>> from eigenspike import analyze_bursts
        >>> from eigenspike.simulate.network import Culture, simulate_well
        >>> well = simulate_well(Culture(bursts=12))
        >>> "trajectory" in analyze_bursts(well.spikes).figures()
        True
        """
        return bursts_page.figures(self.analysis, well)

    @property
    def headline(self) -> str:
        return bursts_words.headline(self.analysis)

    @property
    def attention(self) -> list[str]:
        return bursts_words.attention(self.analysis)

    @property
    def methods(self) -> str:
        return bursts_methods.methods(self.analysis, self.origin.settings)

    @property
    def numbers(self) -> dict[str, object]:
        return {
            "wells": [
                *map(well_numbers, self.analysis.wells, bursts_words.sentences(self.analysis))
            ]
        }

    def report(self) -> str:
        source, settings = self.origin.input["name"], self.origin.settings
        return bursts_page.render(self.analysis, source=source, settings=settings)

    def _write_documents(self, place: Path) -> None:
        documents.save(ANALYSIS, self.analysis, place)

    def _tables(self) -> dict[str, Columns]:
        evoked = EVOKED_TABLES if self.analysis.wells[0].evoked else {}
        return {
            "wells": self._well_table,
            "electrodes": tables.electrode_table(self.analysis),
            "sites": tables.site_table(self.analysis),
            "sub_bursts": tables.sub_burst_table(self.analysis),
            "bursts": self._burst_table,
            "edges": tables.edge_table(self.analysis),
            **{name: tables.evoked_table(self.analysis, of) for name, of in evoked.items()},
        }

    @property
    def _content(self) -> tuple[DescribedAnalysis, Columns]:
        return DescribedAnalysis(self.analysis, self._well_table, self.methods), self._burst_table


def _evoked_in(well: Well) -> Evoked:
    if well.evoked is None:
        raise InputError(
            "This result has no evoked responses. Analyse it with `events`, and a window that "
            "ends after them and within the recording."
        )
    return well.evoked
