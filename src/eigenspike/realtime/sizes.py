"""Live matches that are too small for their template: another neuron's, or what a larger left."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from eigenspike.sorting.clustering.linking import BURST_S
from eigenspike.sorting.matching.fitting import Fit
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.refinement.outliers import LARGER, SMALL_IF_SHADOWED_SD, SMALL_SD

_SHADOW_S = 0.005  # a spike's after-wave outlasts its template by about this long


class SizeCheck:
    """As offline, a spike may be small just after another of its unit, but not beside a far larger.

    Templates are numbered on through `groups`, and `channels` are (template, slot).
    """

    def __init__(self, groups: Sequence[GroupModel], channels: np.ndarray) -> None:
        self._units = np.concatenate([group.units for group in groups])
        self._norms = np.concatenate([group.templates.norms for group in groups])
        spreads = np.concatenate([group.templates.spreads for group in groups])
        # The matcher pulls amplitudes towards one, so they vary less than the spikes do.
        self._fitted_sds = spreads**2 / np.hypot(spreads, 1 / self._norms)
        self._channels, self._rate_hz = channels, groups[0].rate_hz
        self.reset()

    def reset(self) -> None:
        self._latest: dict[int, int] = {}  # each unit's last sample
        self._recent: deque[tuple[int, Fit]] = deque()

    def notice(self, sample: int, fit: Fit) -> None:
        """Any match, due or not, since a large one's onset can already pass for a small spike."""
        self._recent.append((sample, fit))
        while sample - self._recent[0][0] > 2 * _SHADOW_S * self._rate_hz:
            self._recent.popleft()

    def accept(self, sample: int, fit: Fit) -> bool:
        """Whether it is large enough. If so, it becomes its unit's latest spike."""
        unit = self._units[fit.template]
        small_sd = (1 - fit.amplitude) / self._fitted_sds[fit.template]
        rested = sample - self._latest.get(unit, -np.inf) >= BURST_S * self._rate_hz
        if small_sd > SMALL_SD and rested:
            return False
        if small_sd > SMALL_IF_SHADOWED_SD and self._is_shadowed(sample, fit):
            return False
        self._latest[unit] = sample
        return True

    def _is_shadowed(self, sample: int, fit: Fit) -> bool:
        return any(
            abs(at - sample) < _SHADOW_S * self._rate_hz
            and self._height(other) > LARGER * self._height(fit)
            and self._units[other.template] != self._units[fit.template]
            and self._channels[fit.template, 0] in self._channels[other.template]
            for at, other in self._recent
        )

    def _height(self, fit: Fit) -> float:
        return fit.amplitude * self._norms[fit.template]
