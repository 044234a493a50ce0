"""Making edits one after another, and keeping their record."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenspike.compute import serial_blas
from eigenspike.data import InputError
from eigenspike.postprocessing.curation.carrying import classified, fit_classifier
from eigenspike.postprocessing.curation.unit_parts import UnitPart, divided, merged, with_units
from eigenspike.postprocessing.labels import LABELS
from eigenspike.postprocessing.trains import unit_members
from eigenspike.sorting.edits import DROP, LABEL, MERGE, SPLIT, Edit, Succession
from eigenspike.sorting.result import UNASSIGNED, Sorting
from eigenspike.wording import listed


class Editor:
    """Edits `sorting`, which stays as it is, at a cost that follows the spikes they touch."""

    def __init__(self, sorting: Sorting) -> None:
        self.sorting = sorting
        self.edits = list(sorting.edits)
        self.id_count = sorting.id_count
        self.live = set(sorting.unit_ids.tolist())
        self.labels = dict(enumerate(sorting.manual_labels or ()))
        self._members = unit_members(sorting)
        self._new: dict[int, UnitPart] = {}

    def unit(self, unit: int) -> UnitPart:
        return self._new.get(unit) or UnitPart.of(self.sorting, unit, self._members[unit])

    def spikes(self, units: Sequence[int]) -> np.ndarray:
        """Their rising indices, which is the order of a split's `parts`."""
        return np.sort(np.concatenate([self.unit(unit).spikes for unit in units]))

    def merge(self, units: Sequence[int], new_unit: int | None = None) -> int:
        if len(units) < 2:
            raise InputError(f"A merge needs two units or more, not {list(units)}.")
        new_unit = self.id_count if new_unit is None else new_unit
        return self.apply(Edit(MERGE, tuple(units), (new_unit,))).new_units[0]

    def split(
        self, units: Sequence[int], parts: np.ndarray, new_units: Sequence[int] | None = None
    ) -> tuple[int, ...]:
        """Deal the spikes of `units` to new ones: `parts` has an index among those a spike."""
        parts = parts.astype(np.int32)
        if new_units is None:
            new_units = range(self.id_count, self.id_count + parts.max() + 1)
        edit = Edit(SPLIT, tuple(units), tuple(new_units), parts=parts)
        members = [self.unit(unit).spikes for unit in units]
        with serial_blas():
            classifier = fit_classifier(self.sorting, members, self._parts(edit), len(new_units))
        return self.apply(replace(edit, classifier=classifier)).new_units

    def drop(self, units: Sequence[int]) -> None:
        self.apply(Edit(DROP, tuple(units)))

    def label(self, unit: int, label: str) -> None:
        if label not in LABELS:
            raise InputError(f"A label is one of {', '.join(LABELS)}, not {label!r}.")
        self.apply(Edit(LABEL, (unit,), label=label))

    def apply(self, edit: Edit) -> Edit:
        self.check_live(edit.units)
        edit = replace(edit, units=tuple(map(int, edit.units)))
        if len(set(edit.units)) < len(edit.units):
            raise InputError(f"A unit is named twice in {list(edit.units)}.")
        if edit.kind == LABEL:
            self.labels |= dict.fromkeys(edit.units, edit.label)
        else:
            if edit.kind != DROP:
                self._new |= zip(edit.new_units, self._made_by(edit), strict=True)
            self.live = self.live - set(edit.units) | set(edit.new_units)
            self.id_count = max(self.id_count, max(edit.new_units, default=0) + 1)
        self.edits.append(edit)
        return edit

    def check_live(self, units: Sequence[int]) -> None:
        for unit in units:
            if isinstance(unit, int | np.integer) and unit in self.live:
                continue
            if end := Succession(self.edits).ends.get(unit):
                fate = f"became unit {listed(end.new_units)}" if end.new_units else "was dropped"
                raise InputError(f"There is no unit {unit} any more: it {fate} in curation.")
            ids = listed(sorted(self.live), 12) if self.live else "none"
            raise InputError(f"There is no unit {unit!r}; this sort has {ids}.")

    def carry(self, edit: Edit) -> None:
        """Make an edit of an earlier recording, whose model gave this one its units."""
        if edit.classifier:
            spikes = self.spikes(edit.units)
            parts = np.zeros(len(spikes), np.int32)
            for source, unit in enumerate(edit.units):
                own = self.unit(unit).spikes
                with serial_blas():
                    found = classified(self.sorting, own, edit.classifier, source)
                parts[spikes.searchsorted(own)] = found
            edit = replace(edit, parts=parts)
        self.apply(edit)

    def _parts(self, split: Edit) -> list[np.ndarray]:
        """Its `parts`, unit by unit."""
        assert split.parts is not None
        spikes = self.spikes(split.units)
        return [split.parts[spikes.searchsorted(self.unit(unit).spikes)] for unit in split.units]

    def _made_by(self, edit: Edit) -> list[UnitPart]:
        sources = [self.unit(unit) for unit in edit.units]
        groups = {self.sorting.channels.groups[source.channels[0]] for source in sources}
        if len(groups) > 1:
            raise InputError(
                f"Units {list(edit.units)} lie on different groups of channels "
                f"({', '.join(sorted(groups))}), so they cannot be one neuron."
            )
        if edit.kind == MERGE:
            return [merged(sources)]
        with serial_blas():
            pieces = [
                divided(self.sorting, source, parts, len(edit.new_units))
                for source, parts in zip(sources, self._parts(edit), strict=True)
            ]
        return [
            merged([piece for piece in part if len(piece.spikes)] or part)
            for part in zip(*pieces, strict=True)
        ]

    def finish(self) -> Sorting:
        sorting = with_units(self.sorting, self._new, self.id_count)
        is_live = np.isin(np.arange(self.id_count + 1), list(self.live))  # the last is UNASSIGNED
        units = np.where(is_live[sorting.spikes.units], sorting.spikes.units, UNASSIGNED)
        return replace(
            sorting,
            spikes=replace(sorting.spikes, units=units),
            manual_labels=tuple(self.labels.get(unit, "") for unit in range(self.id_count)),
            retired_units=tuple(np.flatnonzero(~is_live[:-1]).tolist()),
            edits=tuple(self.edits),
        )
