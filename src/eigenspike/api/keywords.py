"""The types of what the public functions take."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypedDict

import numpy as np

from eigenspike.data import Probe
from eigenspike.io.options import Data

if TYPE_CHECKING:
    import pandas as pd
    import probeinterface
    from spikeinterface.core import BaseRecording, BaseSorting

    from eigenspike.api.results.sort_result import SortResult

Place: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = (
    "Place | Data | SortResult | np.ndarray | Mapping[str, object] | pd.DataFrame"
    " | BaseRecording | BaseSorting"
)
MetadataSource: TypeAlias = Place | Mapping[str, Mapping[str, object]]
Inputs: TypeAlias = "Input | Sequence[Input]"


class ReadKeywords(TypedDict, total=False):
    """What an input does not say of itself, and which part of it to use. `read` explains each."""

    rate_hz: float | None
    channels: int | None
    dtype: str | type[np.generic] | np.dtype | None
    header_bytes: int | None
    gain_uv: float | None
    probe: "Place | np.ndarray | Probe | probeinterface.Probe | probeinterface.ProbeGroup | None"
    var: str | Sequence[str] | None
    axes: str | None
    format: str | None
    stream: str | None
    time_unit: str | None
    duration_s: float | None
    from_s: float | None
    to_s: float | None
    exclude: str | int | Sequence[str | int] | None
