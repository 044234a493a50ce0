"""What a sort of cut waveforms learns: enough to label another file with the same units."""

from dataclasses import dataclass

import numpy as np

from eigenspike.sorting.result import UNASSIGNED
from eigenspike.sorting.rows import flattened, squares
from eigenspike.sorting.snippets.align import Aligner
from eigenspike.sorting.snippets.mixture import StudentMixture
from eigenspike.sorting.snippets.overlaps import OverlapTemplates


@dataclass(frozen=True, eq=False)
class Scaling:
    """From a file's values to spikes that rest at zero, with noise of about one."""

    channels: np.ndarray  # those of the group that carry a signal
    baselines: np.ndarray  # (channel,) in the voltage unit
    step: float  # the voltage that becomes one

    def spikes(self, values: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(spike, channel, sample) float32, and which are usable. The others are zeroed."""
        gains = gains[self.channels, None]
        precision = np.result_type(values.dtype, np.float32)
        spikes = np.ascontiguousarray(values.transpose(0, 2, 1)[:, self.channels], precision)
        with np.errstate(over="ignore", invalid="ignore"):
            varied = (spikes[:, :, 1:] != spikes[:, :, :1]).any(axis=(1, 2))
            spikes -= (self.baselines[:, None] / gains).astype(precision)
            spikes *= (gains / self.step).astype(precision)
            spikes = spikes.astype(np.float32, copy=False)
            usable = varied & (squares(spikes) < 1e16)  # false for NaN too
        spikes[~usable] = 0
        return spikes, usable


@dataclass(frozen=True, eq=False)
class WaveformGroupModel:
    """The units of one electrode or tetrode."""

    scaling: Scaling
    aligner: Aligner
    noise: np.ndarray  # (channel,) standard deviation in the voltage unit; NaN where unknown
    projection: np.ndarray  # (channel × sample, feature)
    mixture: StudentMixture
    units: np.ndarray  # (cluster,) unit ids, several clusters to one; UNASSIGNED for retriggers
    lags: np.ndarray  # (cluster,) samples by which it trails its unit's first cluster
    overlaps: OverlapTemplates
    unassigned_share: float

    def label(self, aligned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each spike's cluster or UNASSIGNED, and its size as a multiple of that cluster's mean."""
        rows = flattened(aligned) @ self.projection
        clusters = self.mixture.label(rows)
        known = clusters != UNASSIGNED
        centres = self.mixture.centres[clusters[known]]
        amplitudes = np.full(len(rows), np.nan, np.float32)
        amplitudes[known] = np.einsum("ij,ij->i", rows[known], centres) / (squares(centres) + 1e-9)
        clusters[~known], amplitudes[~known] = self.overlaps.label(aligned[~known])
        return clusters, amplitudes


@dataclass(frozen=True, eq=False)
class WaveformModel:
    """The units of every group of a file. No two groups share a unit id."""

    group_names: tuple[str, ...]
    groups: tuple[WaveformGroupModel | None, ...]  # None where a group had no usable spike
    shape: tuple[int, int]  # samples and channels of one spike
    rate_hz: float | None
    voltage_unit: str
