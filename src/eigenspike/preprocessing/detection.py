"""Finding spikes of either polarity before their shapes are known.

Peaks are locally exclusive, as in MountainSort (Chung et al. 2017), but they are those of a matched
filter that pools nearby channels, and not of the voltage.
"""

from typing import NamedTuple

import numpy as np

from eigenspike.compute import kernel
from eigenspike.preprocessing.matched_filters import MatchedFilters
from eigenspike.preprocessing.neighbours import SAME_SPIKE_UM
from eigenspike.preprocessing.preprocessor import Preprocessor

_SPREAD_UM = 25.0  # the footprint that the detector pools over
_DWARFS = 6.0  # a peak this many times smaller than a spike beside it may be that spike's fringe
_QUIETER = 1.2  # in variance; chance alone makes a sum a few per cent quieter
_STEPS = 32  # in a window; spikes are aligned on these filters' peaks, so they must be fine
_SIGNS = {"both": 0, "negative": -1, "positive": 1}


class Peaks(NamedTuple):
    starts: np.ndarray  # of the window around each, in samples and their fractions
    channels: np.ndarray
    heights: np.ndarray  # signed, in noise SDs


NO_PEAKS = Peaks(np.empty(0), np.empty(0, np.int64), np.empty(0, np.float32))


class Rivals(NamedTuple):
    """For each channel, the channels whose peaks may hide its own."""

    firsts: np.ndarray  # (channel + 1,) where each one's rivals start
    channels: np.ndarray
    shares: np.ndarray  # a rival's peak hides those below this share of its height


class PeakDetector(NamedTuple):
    """Matched filters for a typical spike at each channel."""

    filters: MatchedFilters
    rivals: Rivals
    threshold_sd: float
    sign: int  # of the largest deflection of the spikes that are kept; zero keeps both

    @classmethod
    def build(
        cls,
        preprocessor: Preprocessor,
        shape: np.ndarray,
        threshold_sd: float = 5.0,
        polarity: str = "both",
    ) -> "PeakDetector":
        footprints = _footprints(preprocessor)
        filters = MatchedFilters.build(footprints, np.tile(shape, (len(footprints), 1)), _STEPS)
        on_channels = filters.footprints.among(preprocessor.distances_um.nearest)
        sign = _SIGNS[polarity]
        return cls(
            filters._replace(footprints=on_channels), _rivals(preprocessor), threshold_sd, sign
        )

    def detect(self, white: np.ndarray, known: Peaks = NO_PEAKS, *, faint: bool = True) -> Peaks:
        """Peaks that stand clear of each other, and of `known` spikes already subtracted.

        Leaving out the `faint` ones, which no single channel shows plainly, is far quicker.
        """
        search = self.filters.peaks if faint else self.filters.loud_peaks
        channels, starts, heights = search(white, self.threshold_sd)
        found = Peaks(starts, channels, heights)
        if not len(starts):
            return found
        known = known._replace(heights=known.heights / np.float32(_DWARFS))
        both = Peaks(*map(np.concatenate, zip(found, known, strict=True)))
        order = np.lexsort((both.starts, both.channels))
        both = Peaks(*(column[order] for column in both))
        clear = order < len(starts)
        _hide_rivalled(*both, clear, self.rivals, self.filters.length / 2)
        kept = np.flatnonzero(clear)
        if self.sign:
            samples = both.starts[kept, None].astype(int) + np.arange(self.filters.length)
            waves = white[both.channels[kept, None], samples.clip(0, white.shape[1] - 1)]
            kept = kept[self.sign * (waves.max(axis=1) + waves.min(axis=1)) > 0]
        kept = kept[np.argsort(both.starts[kept], kind="stable")]
        return Peaks(*(column[kept] for column in both))


def _footprints(preprocessor: Preprocessor) -> np.ndarray:
    """(channel, rank) a typical spike at each channel, whitened, on the channels nearest to it."""
    nearest, noise = preprocessor.distances_um.nearest, np.nan_to_num(preprocessor.noise)
    spread = np.exp(-preprocessor.distances_um.nearest_um / _SPREAD_UM) * (noise[nearest] > 0)
    footprints = np.zeros(nearest.shape, np.float32)
    for channel in np.flatnonzero(noise):
        near = nearest[channel]
        mixing = preprocessor.whitener.mixing(near, near) * noise[near]
        mixing *= np.sign(mixing[0, 0])  # the rig's gain may be negative
        pooled, alone = mixing @ spread[channel], mixing[:, 0]
        # Nearby channels share noise. Where their sum is the quieter, the rig has subtracted what
        # they had in common, spikes included, and pooling would look where nothing is left.
        referenced = pooled @ pooled > _QUIETER * (alone @ alone) * np.square(spread[channel]).sum()
        footprints[channel] = alone if referenced else pooled
    return footprints


def _rivals(preprocessor: Preprocessor) -> Rivals:
    nearest, neighbours = preprocessor.distances_um.nearest, preprocessor.neighbours
    close = preprocessor.distances_um.nearest_um <= SAME_SPIKE_UM
    fringe = (nearest[:, :, None] == neighbours[:, None]).any(axis=2)
    ranks, rivals = np.nonzero((close | fringe).T)  # the nearest first: they settle most cases
    hidden = nearest[rivals, ranks]
    order = np.argsort(hidden, kind="stable")
    shares = np.where(close[rivals, ranks], 1, 1 / _DWARFS).astype(np.float32)
    firsts = np.searchsorted(hidden[order], np.arange(len(nearest) + 1))
    return Rivals(firsts, rivals[order], shares[order])


@kernel
def _hide_rivalled(
    starts: np.ndarray,
    channels: np.ndarray,
    heights: np.ndarray,
    clear: np.ndarray,
    rivals: Rivals,
    reach: float,
) -> None:
    """Leave `clear` the peaks, ordered by channel and then time, that none within `reach` hides."""
    firsts = np.searchsorted(channels, np.arange(len(rivals.firsts)))
    next_peaks = firsts.copy()  # where each channel was last searched
    for channel in range(len(firsts) - 1):
        for i in range(firsts[channel], firsts[channel + 1]):
            pair = rivals.firsts[channel]
            while clear[i] and pair < rivals.firsts[channel + 1]:
                rival = rivals.channels[pair]
                j, end = next_peaks[rival], firsts[rival + 1]
                while j > firsts[rival] and starts[j - 1] >= starts[i] - reach:
                    j -= 1
                while j < end and starts[j] < starts[i] - reach:
                    j += 1
                next_peaks[rival] = j
                while clear[i] and j < end and starts[j] <= starts[i] + reach:
                    clear[i] = rivals.shares[pair] * abs(heights[j]) <= abs(heights[i])
                    j += 1
                pair += 1
