"""What every result can do: tell its answer, show itself, and be saved or handed on."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from eigenspike.api.keywords import MetadataSource, Place
from eigenspike.api.origin import Origin
from eigenspike.data import InputError, InputFile
from eigenspike.data.columns import Columns
from eigenspike.io.exporters.csv import write_csv
from eigenspike.io.store import folder
from eigenspike.report.pages.page import in_frame
from eigenspike.report.pages.plotting_script import as_saved_in

if TYPE_CHECKING:
    import pandas as pd

    from eigenspike.io.exporters.burst_content import DescribedAnalysis
    from eigenspike.sorting.result import Sorting

REPORT = "report.html"


class Result(ABC):
    kind: ClassVar[str]
    formats: ClassVar[tuple[str, ...]] = ("nwb", "mat")
    origin: Origin

    @property
    @abstractmethod
    def headline(self) -> str:
        """The answer in plain words."""

    @property
    @abstractmethod
    def attention(self) -> list[str]:
        """What to know before quoting the answer."""

    @property
    @abstractmethod
    def methods(self) -> str:
        """A paragraph for a paper, with the settings really used."""

    @property
    @abstractmethod
    def numbers(self) -> dict[str, object]:
        """The headline numbers of summary.json."""

    @abstractmethod
    def report(self) -> str:
        """The text of report.html."""

    @abstractmethod
    def _write_documents(self, place: Path) -> None: ...

    @abstractmethod
    def _tables(self) -> dict[str, Columns]:
        """By the name of each one's CSV file."""

    @abstractmethod
    def _rates_by_file(self) -> Columns: ...

    @property
    def files(self) -> "pd.DataFrame":
        """A row for each of several joined files. Add `offset_s` to a time on its own clock."""
        import pandas as pd

        columns = [field.name for field in fields(InputFile)]
        return pd.DataFrame(map(astuple, self.origin.acquisition.files), columns=columns)

    @property
    def rates_by_file(self) -> "pd.DataFrame":
        """Counts and rates in each of several joined files, as in rates_by_file.csv."""
        if not self.origin.acquisition.files:
            raise InputError("This result is of one file, so its own rates are that file's.")
        return data_frame(self._rates_by_file())

    def save(self, place: Place, *, overwrite: bool = False) -> Path:
        """Write the result folder, whole or not at all.

        Parameters
        ----------
        place
            The folder to create.
        overwrite
            Whether to replace an earlier result of the same kind. Nothing else is ever replaced.

        Returns
        -------
        The folder's path.

        Examples
        --------
        >>> from eigenspike import simulate, sort
        >>> folder = sort(simulate.simulate_waveforms((300, 200))[0]).save("sorted")
        >>> (folder / "units.csv").exists()
        True
        """
        target = Path(place).expanduser()
        curated = "curation" in self.origin.settings
        staged = folder.staged(target, self.kind, overwrite=overwrite, curated=curated)
        with staged as new, ThreadPoolExecutor(1) as writer:
            new.mkdir()
            writing = writer.submit(self._write_documents, new)  # while the report is made
            for name, table in self._tables().items():
                write_csv(table, new / f"{name}.csv")
            if self.origin.acquisition.files:
                write_csv(self._rates_by_file(), new / "rates_by_file.csv")
            write_page(as_saved_in(target, self.report()), new / REPORT)
            words = {
                "headline": self.headline,
                "attention": self.attention,
                "methods": self.methods,
            }
            writing.result()
            folder.write_summary(new, self.kind, words | self.numbers | self.origin.entries)
        return target

    def export(
        self,
        to: str,
        place: Place,
        *,
        metadata: MetadataSource | None = None,
        session_start: datetime | str | None = None,
    ) -> Path:
        """Write the result for another program.

        Parameters
        ----------
        to
            "nwb" or "mat"; for a sort also "phy" or "verilog".
        place
            The file or folder to create. It must not exist.
        metadata
            For NWB: a YAML or JSON file, or a dictionary, with the sections `NWBFile`, `Subject`
            and `Electrodes`. It adds to what an NWB input says.
        session_start
            For NWB: the date and time at zero seconds, such as "2024-05-06T09:30+02:00". It is
            needed if neither the input nor `metadata` has one.

        Returns
        -------
        The path that was written.

        Examples
        --------
        >>> from eigenspike import simulate, sort
        >>> sort(simulate.simulate_waveforms((300, 200))[0]).export("mat", "units.mat").name
        'units.mat'
        """
        from eigenspike.api.results.exports import check_choice, write_file

        check_choice(to, self.formats, metadata, session_start)
        target = Path(place).expanduser()
        if to in ("nwb", "mat"):
            with folder.staged(target) as new:
                write_file(*self._content, self.origin, to, new, metadata, session_start)
        else:
            self._export_folder(to, target)
        return target

    @property
    @abstractmethod
    def _content(self) -> "tuple[Sorting | DescribedAnalysis, Columns]":
        """What was found, and its table of units or of bursts."""

    def _export_folder(self, to: str, target: Path) -> None:
        """Write one of `formats` that only this kind of result has."""
        raise NotImplementedError(to)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.origin.input['name']}: {self.headline}>"

    def _repr_html_(self) -> str:
        return in_frame(self.report())


def write_page(page: str, path: Path) -> None:
    path.write_bytes(page.encode(errors="backslashreplace"))


def data_frame(table: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(table)
