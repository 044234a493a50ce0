"""Curation by unit ids, as the options of `curate` ask for it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from eigenspike.compute import serial_blas
from eigenspike.data import InputError
from eigenspike.postprocessing.curation.editor import Editor
from eigenspike.postprocessing.curation.scores import scores_on
from eigenspike.sorting.clustering.isosplit import bisect
from eigenspike.sorting.result import Sorting
from eigenspike.sorting.rows import flattened


def curate(
    sorting: Sorting,
    *,
    merge: Sequence[Sequence[int]] = (),
    split: Sequence[int] = (),
    drop: Sequence[int] = (),
    labels: Mapping[int, str] | None = None,
) -> Sorting:
    """A new Sorting with the changes made. Every id given is one of `sorting`'s.

    New ids go to the merges in the order given, then to each split's larger and smaller half.
    A label for a unit that is merged or split goes to the merged unit, or the larger half.
    """
    editor, labels = Editor(sorting), labels or {}
    changed = [*(unit for together in merge for unit in together), *split, *drop]
    editor.check_live([*changed, *labels])
    for unit, times in Counter([*changed, *(unit for unit in labels if unit in drop)]).items():
        if times > 1:
            raise InputError(f"Unit {unit} is named in two changes; make them one after the other.")
    heirs: dict[int, int] = {}
    for together in merge:
        if len({labels[unit] for unit in together if unit in labels}) > 1:
            raise InputError(f"Units {list(together)} become one, so give them one label.")
        heirs |= dict.fromkeys(together, editor.merge(together))
    for unit in split:
        heirs[unit] = _bisected(editor, unit)[0]
    if len(drop):
        editor.drop(drop)
    for unit, label in labels.items():
        editor.label(heirs.get(unit, unit), label)
    return editor.finish()


def _bisected(editor: Editor, unit: int) -> tuple[int, ...]:
    whole = editor.unit(unit)
    if len(whole.spikes) < 2:
        raise InputError(f"Unit {unit} has too few spikes to split.")
    scores = scores_on(editor.sorting, whole.spikes, whole.channels)
    with serial_blas():
        return editor.split([unit], bisect(flattened(scores)))
