"""The result of `sort`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eigenspike.api.keywords import Place
from eigenspike.api.origin import Origin, absolute
from eigenspike.api.results import by_file
from eigenspike.api.results.curation import with_saved_edits
from eigenspike.api.results.rereading import read_again_or_warn
from eigenspike.api.results.result import Result, data_frame, write_page
from eigenspike.api.results.spike_trains import as_spike_trains
from eigenspike.api.results.summaries import sort_numbers
from eigenspike.data import InputError, SpikeTrains
from eigenspike.data.columns import Columns
from eigenspike.io.exporters.unit_properties import well_column
from eigenspike.io.options import Data
from eigenspike.io.store import folder
from eigenspike.io.store.sorts import load_sorting, save_sorting
from eigenspike.postprocessing.curation import curate
from eigenspike.postprocessing.curation.carrying import curated_model
from eigenspike.postprocessing.labels import NOISE
from eigenspike.report.figures.figure import Figure
from eigenspike.report.pages import sort_page
from eigenspike.report.text import sort_methods, sort_words
from eigenspike.report.text.unit_reasons import unit_table
from eigenspike.sorting.model import VoltageModel
from eigenspike.sorting.result import Sorting, Spikes
from eigenspike.sorting.snippets.model import WaveformModel

if TYPE_CHECKING:
    import pandas as pd
    from spikeinterface.core import BaseRecording, BaseSorting

    from eigenspike.circuit.export import Exported


@dataclass(frozen=True, eq=False, repr=False)
class SortResult(Result):
    """Neurons, their spikes, and the model that labels more of the same recording."""

    kind = "sort"
    formats = ("phy", "nwb", "mat", "verilog")
    sorting: Sorting
    model: VoltageModel | WaveformModel | None  # the sorter's fit; curation is in `sorting.edits`
    origin: Origin

    @classmethod
    def load(cls, place: Path) -> "SortResult":
        summary = folder.read_summary(place)
        return cls(*load_sorting(place, summary), Origin.saved_in(summary))

    @classmethod
    def of(
        cls, source: Data, sorting: Sorting, model: VoltageModel | WaveformModel, origin: Origin
    ) -> "SortResult":
        """A fresh sort of `source`, with what that says of its files, date and gain."""
        acquisition = by_file.acquisition_of(source)
        sorting = by_file.with_files(sorting, acquisition.files)
        held = None if all("path" in each for each in origin.inputs) else source
        return cls(sorting, model, replace(origin, acquisition=acquisition, held=held))

    @property
    def spikes(self) -> Spikes:
        """`.units` (-1: unassigned), `.samples`, `.times_s` and more, with an entry a spike."""
        return self.sorting.spikes

    @property
    def units(self) -> "pd.DataFrame":
        """A row a unit, as in units.csv."""
        return data_frame(self._unit_table)

    @property
    def _unit_table(self) -> Columns:
        return well_column(self.sorting) | unit_table(self.sorting)

    def spike_trains(self) -> SpikeTrains:
        """The spikes of every unit that is not labelled noise, ready for `analyze_bursts`.

        Returns
        -------
        Times in seconds, each with its unit, which is placed at its largest channel.

        Examples
        --------
        >>> from eigenspike import simulate, sort
        >>> sort(simulate.simulate_waveforms((300, 200))[0]).spike_trains().names
        ('unit 0', 'unit 1')
        """
        table = self._unit_table
        trains = as_spike_trains(self.sorting, table["unit"][table["label"] != NOISE])
        acquisition = self.origin.acquisition
        return replace(trains, started=acquisition.start_time, files=acquisition.files)

    def _rates_by_file(self) -> Columns:
        return by_file.unit_rates(self.sorting, self.origin.acquisition.files)

    def to_spikeinterface(self, recording: "BaseRecording | None" = None) -> "BaseSorting":
        """The units as a SpikeInterface sorting, with their ids and their quality figures.

        Parameters
        ----------
        recording
            SpikeInterface's view of the voltage that was sorted. The sorting then has its
            segments. Without it, there is a segment for each input file or input segment.

        Returns
        -------
        A sorting that `create_sorting_analyzer` accepts. Unassigned spikes are left out.

        Examples
        --------
        >>> from eigenspike import simulate, sort
        >>> sort(simulate.simulate_waveforms((300, 200))[0]).to_spikeinterface().get_num_units()
        2
        """
        from eigenspike.io.exporters.spikeinterface import to_spikeinterface

        if recording is None:
            files = self.origin.acquisition.files if self.sorting.voltage else ()
            return to_spikeinterface(*self._content, [file.length for file in files])
        lengths = map(recording.get_num_samples, range(recording.get_num_segments()))
        converted = to_spikeinterface(*self._content, list(lengths))
        converted.register_recording(recording)
        return converted

    def curate(
        self,
        *,
        merge: Sequence[Sequence[int]] = (),
        split: Sequence[int] = (),
        drop: Sequence[int] = (),
        labels: Mapping[int, str] | None = None,
        edits: Place | None = None,
    ) -> "SortResult":
        """Correct the units. Untouched ones keep their numbers, and new ones get new numbers.

        Parameters
        ----------
        merge
            Lists of units, each of which becomes one.
        split
            Units to divide in two, along the deepest valley in their scores.
        drop
            Units whose spikes become unassigned.
        labels
            "good", "multi-unit" or "noise", by unit.
        edits
            The file from "Save edits" in this result's report, or a Phy folder that this result
            was exported to. Its edits are made before the others.

        Returns
        -------
        A new result, which is not yet saved. As a model, it carries these changes on.

        Examples
        --------
        >>> import eigenspike
        >>> from eigenspike.simulate import simulate_waveforms
        >>> result = eigenspike.sort(simulate_waveforms((200, 200, 200), channels=4)[0])
        >>> result.curate(merge=[[0, 2]]).units["unit"].tolist()
        [1, 3]
        """
        changes: dict[str, Any] = {"merge": merge, "split": split, "drop": drop, "labels": labels}
        changes = {name: got for name, got in changes.items() if got is not None and len(got)}
        if not changes and edits is None:
            raise InputError(
                "Nothing to change: give `edits`, or name units to merge, split, drop or label."
            )
        path = None if edits is None else absolute(edits)
        sorting = curate(with_saved_edits(self.sorting, path) if path else self.sorting, **changes)
        step = Origin.of(None, {"edits": path, **changes}).settings
        steps = [*self.origin.settings.get("curation", []), step]
        origin = replace(self.origin, settings=self.origin.settings | {"curation": steps})
        return SortResult(sorting, self.model, origin)

    def required_model(self) -> VoltageModel | WaveformModel:
        """`model`, or an InputError that says why there is none."""
        if self.model is None:
            raise InputError(
                "This result was curated by eigenspike 0.1, which kept no model. "
                "Curate the result that it came from again, and use that."
            )
        return self.model

    def figures(self, unit: int | None = None) -> dict[str, Figure]:
        """The report's figures, each of which can be shown or saved.

        Parameters
        ----------
        unit
            A unit's id, for its own figures. Without it, those of the whole sort.

        Returns
        -------
        The figures by name.

        Examples
        --------
        >>> from eigenspike import simulate, sort
        >>> "unit_waveforms" in sort(simulate.simulate_waveforms((300, 200))[0]).figures()
        True
        """
        return sort_page.figures(self.sorting, unit)

    @property
    def headline(self) -> str:
        return sort_words.headline(self.sorting)

    @property
    def attention(self) -> list[str]:
        return sort_words.attention(self.sorting)

    @property
    def methods(self) -> str:
        return sort_methods.methods(self.sorting, self.origin.settings)

    @property
    def numbers(self) -> dict[str, object]:
        return sort_numbers(self.sorting, self._unit_table["label"])

    def report(self) -> str:
        source, settings = self.origin.input["name"], self.origin.settings
        return sort_page.render(self.sorting, source=source, settings=settings)

    def _write_documents(self, place: Path) -> None:
        save_sorting(self.sorting, self.model, place)

    def _tables(self) -> dict[str, Columns]:
        return {"units": self._unit_table}

    @property
    def _content(self) -> tuple[Sorting, Columns]:
        return self.sorting, self._unit_table

    def _export_folder(self, to: str, target: Path) -> None:
        from eigenspike.io.exporters.phy import write_phy

        if to == "verilog":
            self.export_circuit(target)
            return
        with folder.staged(target) as new:
            write_phy(
                *self._content,
                new,
                read_again_or_warn(self.origin, self.sorting, "Phy will show no single spikes"),
            )

    def export_circuit(
        self, place: Place, *, group: str | None = None, sample_bits: int = 12, weight_bits: int = 8
    ) -> "Exported":
        """Write a Verilog sorter for one wire or tetrode. It needs `eigenspike[circuit]`.

        Parameters
        ----------
        place
            The folder to create.
        group
            The wire or tetrode, where the sort has several.
        sample_bits, weight_bits
            The width in bits of a sample of voltage, and of a weight.

        Returns
        -------
        The circuit's size, and how well it labels spikes that it was not trained on.

        Examples
        --------
        >>> from eigenspike import simulate, sort
        >>> circuit = sort(simulate.simulate_waveforms((300, 200))[0]).export_circuit("circuit")
        >>> Path("circuit/circuit.html").exists()
        True
        """
        from eigenspike.circuit.export import export_verilog
        from eigenspike.report.pages import circuit_page

        model = self.required_model()
        with folder.staged(Path(place).expanduser()) as new:
            new.mkdir()
            exported = export_verilog(
                curated_model(model, self.sorting) if isinstance(model, VoltageModel) else model,
                new,
                sorting=self.sorting,
                source=read_again_or_warn(
                    self.origin, self.sorting, "the circuit is trained on simulated spikes"
                ),
                group=group,
                sample_bits=sample_bits,
                weight_bits=weight_bits,
            )
            page = circuit_page.render(exported, source=self.origin.input["name"])
            write_page(page, new / "circuit.html")
        return exported
