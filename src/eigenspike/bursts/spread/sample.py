"""The sample of bursts that a verdict rests on, with tonic firing taken out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from eigenspike.bursts.responses import BINS, Binned, Responses
from eigenspike.compute import kernel
from eigenspike.network.smoothing import smoothing

BLOCKS = 10  # runs of consecutive bursts; they serve as replicates, since neighbours are alike
CUT_SHORT = 0.5
PIECE_CELLS = 2**14  # bursts × electrodes that are read at once, so as to stay in the cache


@dataclass(frozen=True, eq=False)
class Sample:
    """Everything that is read from it holds only the `responding` electrodes."""

    responses: Responses
    net: np.ndarray  # (burst, time, electrode) float32, above the tonic level
    tonic: np.ndarray  # (burst, electrode) what was taken from each bin
    tonic_in: Callable[[Binned], np.ndarray]  # the same, for any other bursts

    @cached_property
    def times_ms(self) -> np.ndarray:
        """(time,) coarser than that of `responses` where that is very fine."""
        return _pooled(self.responses.times_ms[None])[0]

    @cached_property
    def _all_sizes(self) -> np.ndarray:
        return (np.ones(self.net.shape[1], np.float32) @ self.net).astype(np.float64)

    @cached_property
    def responding(self) -> np.ndarray:
        return np.flatnonzero(responds(self._all_sizes))

    @property
    def positions_um(self) -> np.ndarray | None:
        positions_um = self.responses.positions_um
        return None if positions_um is None else positions_um[self.responding]

    @property
    def sizes(self) -> np.ndarray:
        """(burst, electrode) activity."""
        return self._all_sizes.take(self.responding, axis=1)

    @cached_property
    def gains(self) -> np.ndarray:
        """(burst,) weights in an average. A few giant bursts must not outvote the rest."""
        totals = np.maximum(self.sizes.sum(axis=1), 0)
        return 1 / (totals + (totals.mean() or 1))

    @cached_property
    def _rate(self) -> np.ndarray:
        """(time,) the population's mean response."""
        total = self.gains @ population(self.net, self.responding)
        return np.maximum(smoothing(len(total), len(total) / 40) @ total, 0) + 1e-30

    @cached_property
    def taper(self) -> np.ndarray:
        """(time,) weights that fade where tonic firing outweighs the burst.

        Firing is as noisy as it is fast, so the noise's floor tells the tonic share in any unit.
        """
        rate, squares = self._rate, np.einsum("bte,bte->bt", self.net, self.net)
        noise = smoothing(len(rate), len(rate) / 40) @ (self.gains**2 @ squares)
        floor = noise.min() / max(noise[np.argmax(rate)] - noise.min(), 0.2 * noise.min(), 1e-30)
        return (rate / (rate + (floor + 1e-4) * rate.max())).astype(np.float32)

    @property
    def _level(self) -> np.ndarray:
        return (self._rate - self._rate.min()) / (np.ptp(self._rate) or 1)

    @property
    def rise_share(self) -> float:
        """The population's rise from 10 to 90% of its peak, over the width of its middle 60%."""
        highest, passed = np.maximum.accumulate(self._level), np.cumsum(self._level)
        middle = np.sum(abs(passed - passed[-1] / 2) < 0.3 * passed[-1])
        return float(np.sum(abs(highest - 0.5) < 0.4) / max(middle, 1))

    @cached_property
    def closing(self) -> float:
        """1 if the window closes as the bursts peak; 0 after they end, or have long been level."""
        level = self._level
        rising = level[: np.argmax(level >= 0.9) + 1].sum() / (level.sum() or 1)
        return float(level[-1] * np.clip(4 * rising - 0.6, 0, 1))

    @property
    def cut_short(self) -> bool:
        return self.closing > CUT_SHORT

    @cached_property
    def reported(self) -> "Sample":
        """What latencies and origins are read from.

        Leaders may be in full flow as a window that is cut short opens, and then show no rise. So
        there, a steady electrode keeps its firing if that is twice the tonic level of any that
        rises, and half of a usual response.
        """
        if not self.cut_short:
            return self
        levels = self.tonic.mean(axis=0)
        floor = levels.min()
        usual = np.median(self.sizes.mean(axis=0)) / len(self.times_ms)
        leading = levels - floor > max(2 * (levels[self.responding].max() - floor), usual / 2)
        if not leading.any():
            return self

        def lowered(tonic: np.ndarray) -> np.ndarray:
            return np.where(leading, floor, tonic)

        net = self.net + (self.tonic - lowered(self.tonic)).astype(np.float32)[:, None]
        return Sample(self.responses, net, lowered(self.tonic), lambda b: lowered(self.tonic_in(b)))

    @property
    def blocks(self) -> np.ndarray:
        return blocks_of(len(self.net))

    @cached_property
    def all_sums(self) -> np.ndarray:
        return self.block_sums(np.ones(len(self.net), bool))

    def block_sums(self, members: np.ndarray) -> np.ndarray:
        """(block, time, electrode) sums of the bursts that a mask picks.

        A (burst,) mask gets blocks of its own. A (burst, electrode) mask keeps those of all bursts.
        """
        weights = np.zeros(self.net.shape[::2], np.float32)
        weights[:, self.responding] = self.gains[:, None] * members.reshape(len(members), -1)
        rows = np.flatnonzero(members) if members.ndim == 1 else np.arange(len(members))
        sums = _weighted_sums(self.net, weights, rows, blocks_of(len(rows)))
        return sums.take(self.responding, axis=2)

    def all_bursts(self) -> Iterator[np.ndarray]:
        """The net responses of every burst, in the sample or not, a few at a time."""
        count = self.responses.count
        if count == len(self.net):
            yield self.net
            return
        at_once = max(PIECE_CELLS // self.net.shape[2], 4)
        for bursts in np.array_split(np.arange(count), -(-count // at_once)):
            binned = _coarsened(self.responses.read(bursts))
            yield _net(binned, self.tonic_in(binned))

    def in_ms(self, bins: np.ndarray) -> np.ndarray:
        """Times of the responding electrodes, in bins, as ms for all electrodes."""
        times_ms = np.full((*bins.shape[:-1], self.net.shape[2]), np.nan, np.float32)
        steps = np.arange(len(self.times_ms))
        times_ms[..., self.responding] = np.interp(bins, steps, self.times_ms)
        return times_ms


def take_sample(responses: Responses, binned: Binned) -> Sample:
    """From the bursts of `responses.sample`. Takes over their array, which may be large."""
    binned = _coarsened(binned)
    tonic_in = partial(_tonic, quiet=_quietest_bins(binned) if binned.tonic is None else None)
    tonic = tonic_in(binned)
    return Sample(responses, _net(binned, tonic), tonic, tonic_in)


def blocks_of(count: int, most: int = BLOCKS) -> np.ndarray:
    """The block of each of `count` consecutive bursts."""
    return np.arange(count) * min(most, count) // count


def population(net: np.ndarray, electrodes: np.ndarray) -> np.ndarray:
    """(burst, time) the sum over these electrodes."""
    return net @ np.bincount(electrodes, minlength=net.shape[2]).astype(np.float32)


def responds(sizes: np.ndarray) -> np.ndarray:
    """Which electrodes' (burst, electrode) activity is reliably above their tonic level."""
    mean = sizes.mean(axis=0)
    return (mean * np.sqrt(len(sizes)) > 2 * sizes.std(axis=0)) & (mean > 1e-4 * abs(mean).max())


def _coarsened(binned: Binned) -> Binned:
    """Finer bins than a few hundred would only cost time."""
    if binned.values.shape[1] < 4 * BINS:
        return binned
    observed = _pooled(binned.observed) == 1
    return Binned(_pooled(binned.values), observed, observed)


def _pooled(values: np.ndarray) -> np.ndarray:
    pool = max(values.shape[1] // (2 * BINS), 1)
    bins = values.shape[1] // pool
    return values[:, : bins * pool].reshape(len(values), bins, pool, *values.shape[2:]).mean(axis=2)


def _quietest_bins(binned: Binned) -> np.ndarray:
    """The quarter of the window in which each electrode is least active.

    It is chosen on the other half of the bursts, lest the choice favour low noise.
    """
    count, bins, _ = binned.values.shape
    quiet = []
    for others in (slice(min(1, count - 1), None, 2), slice(0, None, 2)):
        own = binned.own[others].astype(binned.values.dtype)
        # Bins that few bursts own would be chosen for their noise.
        usable = (own.mean(axis=0) >= 0.5 * own.mean(axis=0).max()) & own.any(axis=0)
        smooth = smoothing(bins, bins / 20) * usable.astype(np.float64)
        totals = smooth @ np.einsum("bt,bte->te", own, binned.values[others])
        average = totals / np.maximum(smooth @ own.sum(axis=0), 1e-30)[:, None]
        average[~usable] = np.inf
        quiet.append(average <= np.quantile(average, 0.25 * usable.mean(), 0, method="lower"))
    return np.array(quiet, binned.values.dtype)


def _tonic(binned: Binned, quiet: np.ndarray | None) -> np.ndarray:
    if binned.tonic is not None or quiet is None:
        return np.asarray(binned.tonic)
    tonic = np.empty(binned.values.shape[::2], binned.values.dtype)
    for half in range(2):
        own = binned.own[half::2].astype(tonic.dtype)
        totals = np.einsum("bte,bt,te->be", binned.values[half::2], own, quiet[half])
        tonic[half::2] = totals / np.maximum(own @ quiet[half], 1)
    return tonic


def _net(binned: Binned, tonic: np.ndarray) -> np.ndarray:
    net = binned.values
    net -= tonic[:, None]
    net[~binned.own] = 0
    return net.astype(np.float32, copy=False)


@kernel
def _weighted_sums(
    net: np.ndarray, weights: np.ndarray, rows: np.ndarray, blocks: np.ndarray
) -> np.ndarray:
    sums = np.zeros((blocks[-1] + 1, *net.shape[1:]), np.float32)
    for index, row in enumerate(rows):
        total, burst, own = sums[blocks[index]], net[row], weights[row]
        for time in range(net.shape[1]):
            for electrode in range(net.shape[2]):
                total[time, electrode] += burst[time, electrode] * own[electrode]
    return sums
