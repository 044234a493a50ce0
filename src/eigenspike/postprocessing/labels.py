"""A unit's figures, and the label that follows from them.

`good` stands for an accuracy of 0.8 or more, which is what benchmarks of sorters call a neuron well
detected. `benchmarks/labels.py` measures how often that holds.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from eigenspike.postprocessing.errors import expected_accuracy
from eigenspike.postprocessing.isolation import HALVED, WELL_ISOLATED
from eigenspike.sorting.intervals import REFRACTORY_MS

LABELS = GOOD, MULTI_UNIT, NOISE = "good", "multi-unit", "noise"

GOOD_ACCURACY = 0.8
NOISE_SNR = 2.5
FEWEST_SPIKES = 5
FEW_SPIKES = 20  # with fewer, the estimates of error say little, and a unit must be DISTINCT
DISTINCT = 2 * WELL_ISOLATED  # noise SDs from silence, and d' from its neighbours


class Cause(Enum):
    """Why a unit has false or missed spikes, or is not good for some other reason."""

    NO_SPIKES = auto()
    FAINT = auto()
    FEW_SPIKES = auto()
    VIOLATIONS = auto()  # of the refractory period
    ODD_SIZES = auto()
    OVERLAP = auto()  # with its neighbours' clusters
    BURSTS = auto()  # a neuron's later spikes shrink into a smaller neighbour's cluster
    THRESHOLD = auto()
    DEAD_TIME = auto()
    SPLIT = auto()  # other units hold spikes of its neuron


@dataclass(frozen=True)
class UnitQuality:
    """The columns of units.csv, as `docs/quality.md` defines them. NaN where one cannot be had."""

    unit: int
    group: str
    channel: str
    num_spikes: int
    amplitude: float
    snr: float
    pooled_snr: float  # the root sum of squares over its channels
    amplitude_cv: float
    half_width_ms: float
    clipped: float
    firing_rate: float
    presence_ratio: float
    active_share: float
    active_s: tuple[float, float]
    isi_violations_count: float
    contamination: float
    dead_ms: float
    isolation: float
    nearest_unit: int
    same_neuron: tuple[int, ...]  # units whose timing says that they are its neuron's too
    false_by: dict[Cause, float]  # estimates of one share, each blind to some false spikes
    missed_by: dict[Cause, float]  # separate losses
    manual_label: str

    @property
    def isi_violations_ratio(self) -> float:
        by_chance = 2 * self.num_spikes * REFRACTORY_MS / 1e3 * self.firing_rate
        return self.isi_violations_count / by_chance

    @property
    def false_spikes(self) -> float:
        """The largest estimate. What neighbours give it, in bursts and otherwise, adds up."""
        if not self.false_by:
            return np.nan
        from_neighbours = self.false_by[Cause.OVERLAP] + self.false_by[Cause.BURSTS]
        return max(*self.false_by.values(), min(from_neighbours, 1.0))

    @property
    def missed_spikes(self) -> float:
        kept = np.prod([1 - share for share in self.missed_by.values()])
        return float(1 - kept) if self.missed_by else np.nan

    @property
    def expected_accuracy(self) -> float:
        return expected_accuracy(self.false_spikes, self.missed_spikes)

    @property
    def fault(self) -> Cause | None:
        """The first rule that keeps it from being good. A comparison with NaN is false."""
        if not self.num_spikes:
            return Cause.NO_SPIKES
        if self.pooled_snr < NOISE_SNR:
            return Cause.FAINT
        distinct = self.pooled_snr >= DISTINCT and not self.isolation < DISTINCT
        if self.num_spikes < (FEWEST_SPIKES if distinct else FEW_SPIKES):
            return Cause.FEW_SPIKES
        if self.expected_accuracy < GOOD_ACCURACY:
            shares = [*self.false_by.items(), *self.missed_by.items()]
            return max(shares, key=lambda pair: pair[1])[0]
        return Cause.OVERLAP if self.isolation < HALVED else None

    @property
    def own_label(self) -> str:
        """By its figures."""
        if self.fault is None:
            return GOOD
        return NOISE if self.fault in (Cause.NO_SPIKES, Cause.FAINT) else MULTI_UNIT

    @property
    def label(self) -> str:
        return self.manual_label or self.own_label
