"""What the user says about an input, for the things that it cannot say itself."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from eigenspike.data import Activity, InputError, Recording, SpikeTrains, Waveforms
from eigenspike.io.choices import OptionNeeded

Data = Recording | Waveforms | SpikeTrains | Activity
Kinds = tuple[type, ...]

SORTABLE: Kinds = (Recording, Waveforms)
ANALYSABLE: Kinds = (SpikeTrains, Activity)
ANY: Kinds = SORTABLE + ANALYSABLE

KIND_NAMES: dict[type, str] = {
    Recording: "continuous voltage",
    Waveforms: "cut waveforms",
    SpikeTrains: "spike times",
    Activity: "burst × time × group activity",
}
TIME_UNITS = ("s", "ms", "us", "samples")


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`, which are also the input flags of the command line."""

    rate_hz: float | None = None
    channels: int | None = None  # how many a headerless binary file interleaves
    dtype: str | None = None  # the sample type of a headerless binary file
    header_bytes: int | None = None  # to skip at the start of such a file
    gain_uv: float | None = None  # microvolts a stored step
    probe: Any = None  # a file, a Probe, a probeinterface object or (channel, 2) positions in µm
    var: tuple[str, ...] = ()  # variables of an array file, stacked in this order
    axes: str | None = None  # such as "spike,sample", in the file's own order
    format: str | None = None
    stream: str | None = None  # one of a file's streams, series or sheets
    time_unit: str | None = None  # one of TIME_UNITS
    duration_s: float | None = None  # of each file of spikes, from zero on its clock
    from_s: float | None = None  # these three are applied by `inputs`, after joining
    to_s: float | None = None
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names = (self.var,) if isinstance(self.var, str) else tuple(self.var or ())
        object.__setattr__(self, "var", names)
        for keyword, value in (
            ("rate_hz", self.rate_hz),
            ("channels", self.channels),
            ("gain_uv", self.gain_uv),
            ("duration_s", self.duration_s),
        ):
            if value is not None and not (math.isfinite(value) and value > 0):
                raise InputError(f"`{keyword}` must be a positive number, not {value}.")
        object.__setattr__(self, "exclude", listed_names(self.exclude))
        if self.channels is not None:
            object.__setattr__(self, "channels", whole_number("channels", self.channels))
        if self.header_bytes is not None:
            object.__setattr__(
                self, "header_bytes", whole_number("header_bytes", self.header_bytes)
            )
            if self.header_bytes < 0:
                raise InputError(f"`header_bytes` cannot be negative, as {self.header_bytes} is.")
        start_s = -math.inf if self.from_s is None else self.from_s
        if not start_s < (stop_s := math.inf if self.to_s is None else self.to_s):
            raise InputError(f"`from_s` must come before `to_s`, not {start_s:g} and {stop_s:g}.")
        if self.time_unit not in (None, *TIME_UNITS):
            raise InputError(
                f"`time_unit` must be one of {', '.join(TIME_UNITS)}, not {self.time_unit!r}."
            )

    def rate(self, stored_hz: float | None) -> float | None:
        """The file's own sampling rate or the user's; they may not disagree."""
        if stored_hz and self.rate_hz and not math.isclose(stored_hz, self.rate_hz, rel_tol=1e-3):
            raise InputError(
                f"It was sampled at {stored_hz:g} Hz, not {self.rate_hz:g} Hz; leave `rate_hz` out."
            )
        return stored_hz or self.rate_hz

    def required_rate(self, stored_hz: float | None = None) -> float:
        if (rate_hz := self.rate(stored_hz)) is None:
            raise OptionNeeded("It does not store its sampling rate; give `rate_hz`.")
        return float(rate_hz)


def whole_number(keyword: str, value: float) -> int:
    """A count as NumPy, pandas or MATLAB may hand it over, such as 2.0."""
    if not isinstance(value, Real) or not float(value).is_integer():
        raise InputError(f"`{keyword}` must be a whole number, not {value!r}.")
    return int(value)


def listed_names(given: object) -> tuple[str, ...]:
    """From `"3, 7"`, `3` or `["3,7", 9]`."""
    items = () if given is None else given
    items = items if isinstance(items, Iterable) and not isinstance(items, str) else [items]
    names = (name.strip() for item in items for name in str(item).split(","))
    return tuple(filter(None, names))
