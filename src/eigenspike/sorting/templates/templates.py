"""What is known of each neuron: its whitened waveform, and how that changes as the tissue moves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

KNOT_UM = 5.0


@dataclass(frozen=True, eq=False)
class Templates:
    """Waveforms are scores on the temporal basis, over the neighbourhood of their site."""

    scores: np.ndarray  # (template, slot, component) float32, with the tissue in its usual place
    sites: np.ndarray  # (template,) the channel whose neighbourhood the slots are
    rates_hz: np.ndarray  # (template,) how often each is expected
    spreads: np.ndarray  # (template,) the SD of its amplitude, as a share of the mean
    knots_um: np.ndarray  # (knot,) shifts of the tissue, KNOT_UM apart
    corrections: np.ndarray  # (template, knot, slot, component) what interpolation misses there

    @classmethod
    def none(cls, slots: int, components: int) -> "Templates":
        scores, empty = np.empty((0, slots, components), np.float32), np.empty(0)
        corrections = np.empty((0, 0, slots, components), np.float32)
        return cls(scores, empty.astype(np.int64), empty, empty, empty, corrections)

    def __len__(self) -> int:
        return len(self.sites)

    def __add__(self, other: "Templates") -> "Templates":
        """Both sets, which have the same knots."""
        return Templates(
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.sites, other.sites]),
            np.concatenate([self.rates_hz, other.rates_hz]),
            np.concatenate([self.spreads, other.spreads]),
            self.knots_um,
            np.concatenate([self.corrections, other.corrections]),
        )

    def replaced(self, index: int, new: "Templates") -> "Templates":
        """With the one template of `new` in place of that at `index`."""
        both, rows = self + new, np.r_[:index, len(self), index + 1 : len(self)]
        scores, sites, corrections = both.scores[rows], both.sites[rows], both.corrections[rows]
        rates_hz, spreads = both.rates_hz[rows], both.spreads[rows]
        return Templates(scores, sites, rates_hz, spreads, self.knots_um, corrections)

    @cached_property
    def norms(self) -> np.ndarray:
        """Each waveform's length in noise SDs: its signal-to-noise ratio under a matched filter."""
        return np.sqrt(np.square(self.scores).sum(axis=(1, 2)))


def knots_over(shifts_um: np.ndarray) -> np.ndarray:
    first, last = np.floor(shifts_um.min() / KNOT_UM), np.ceil(shifts_um.max() / KNOT_UM)
    return KNOT_UM * np.arange(first, last + 1)


def knot_weights(shifts_um: np.ndarray, knots_um: np.ndarray) -> np.ndarray:
    """(shift, knot) weights of linear interpolation, which fade to nothing beyond the knots."""
    return np.maximum(1 - np.abs(shifts_um[:, None] - knots_um) / KNOT_UM, 0, dtype=np.float32)


def fit_knots(shifts_um: np.ndarray, knots_um: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(knot, feature) a smooth curve through `rows`, which returns to zero where they are few."""
    weights, identity = knot_weights(shifts_um, knots_um), np.eye(len(knots_um), dtype=np.float32)
    steps = np.diff(identity, axis=0)
    normal = weights.T @ weights + 0.3 * identity + steps.T @ steps
    return np.linalg.inv(normal) @ (weights.T @ rows)
