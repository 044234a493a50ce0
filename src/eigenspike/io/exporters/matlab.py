"""Results as MATLAB files. Units, groups and paths keep their numbers, which count from 0."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from eigenspike.data import InputFile
from eigenspike.data.columns import Columns
from eigenspike.io.exporters.burst_content import DescribedAnalysis
from eigenspike.io.exporters.unit_properties import unit_columns
from eigenspike.postprocessing.trains import unit_trains
from eigenspike.sorting.result import Sorting


def write_matlab(
    result: Sorting | DescribedAnalysis, table: Columns, path: Path, files: Sequence[InputFile] = ()
) -> None:
    """Every field of the result is a variable. A table is a struct, ready for `struct2table`."""
    fields_of = result if isinstance(result, Sorting) else result.analysis
    variables = _plain(fields_of) | {"input_files": _plain(tuple(files))}
    if isinstance(result, Sorting):
        by_id = unit_trains(result)
        trains_s = by_id and [by_id[unit] for unit in result.unit_ids]
        extra: dict[str, Any] = {"unit_table": unit_columns(result, table), "trains_s": trains_s}
    else:
        extra = {"method": result.methods, "well_table": result.wells, "burst_table": table}
    with path.open("wb") as file:
        savemat(file, variables | _plain(extra), long_field_names=True, oned_as="column")


def _plain(value: Any) -> Any:
    """The nearest thing that MATLAB has: structs, cell arrays, and [] for what is missing."""
    if is_dataclass(value):
        derived = [name for name, item in vars(type(value)).items() if isinstance(item, property)]
        names = [field.name for field in fields(value)] + derived
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, dict):
        if all(key.isascii() and key.isidentifier() and len(key) < 64 for key in value) and value:
            return {key: _plain(item) for key, item in value.items()}
        return np.array(list(value.items()), object).reshape(-1, 2)
    if isinstance(value, np.ndarray) and value.dtype.kind not in "UO":
        return value.astype(np.float32) if value.dtype == np.float16 else value
    if isinstance(value, tuple | list | np.ndarray):
        return np.fromiter(map(_plain, value), object, len(value))
    return np.empty((0, 0)) if value is None else value
