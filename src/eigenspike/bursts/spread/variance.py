"""The electrodes' timing, divided into what all bursts share, what varies in concert, and noise."""

from dataclasses import dataclass

import numpy as np

from eigenspike.bursts.spread.agreement import Agreement, block_means, jackknife_error, margin
from eigenspike.bursts.spread.result import Share, Stability, TimingShares
from eigenspike.bursts.spread.sample import blocks_of
from eigenspike.data.sampling import spread_over

MOST_AXES = 3
MOST_ELECTRODES = 256  # of a larger array, an even sample is enough
FEWEST_CONTACTS = 4  # with fewer, concert cannot be told from independence. Neurons may share one
CHANGE_BLOCKS = 20
CHANGE_SHUFFLES = 499
CHANGE_LEVEL = 0.01
CHANGED_ORDER = 0.8  # the orders before and after a change correlate less than this, noise aside


@dataclass(frozen=True, eq=False)
class Partition:
    shared: Agreement  # the share of the variance that all bursts have in common
    concerted: Agreement  # the square of the share that varies in concert
    axes: int  # along which it does so: at least one

    @property
    def structured(self) -> float:
        return float(np.sqrt(max(self.concerted.value, 0)))

    def shares(self) -> TimingShares:
        blocks = len(self.shared.products)
        steps = np.array([0, -1, 1])
        shared = np.clip(self.shared.value + steps * margin(self.shared.error, blocks), 0, 1)
        squares = self.concerted.value + steps * margin(self.concerted.error, blocks)
        structured = np.sqrt(np.clip(squares, 0, (1 - shared[[0, 0, 1]]) ** 2))
        both = self.shared.left_out + np.sqrt(np.maximum(self.concerted.left_out, 0))
        noise = 1 - shared[0] - structured[0] + steps * margin(jackknife_error(both), blocks)
        # Where the structured share is near zero its root is lopsided, and so is this interval.
        noise[1] = min(noise[1], 1 - shared[0] - structured[2])
        parts = (shared, structured, np.clip(noise, 0, 1))
        return TimingShares(*(Share(*part.tolist()) for part in parts))


def partition(
    orders: np.ndarray, common: np.ndarray, positions_um: np.ndarray | None, means: int = 1
) -> Partition:
    """From (burst, electrode) scores of length one, which leave out the vector `common`.

    `means` is the number of clusters, where each one's own mean has been taken out.
    """
    blocks = blocks_of(len(orders))
    some = spread_over(np.arange(len(common)), MOST_ELECTRODES)
    changes = (orders - orders.mean(axis=0))[:, some] * np.sqrt(len(common) / len(some))
    covariances = np.array([c.T @ c / len(c) for c in _split(changes, blocks)])
    contacts = np.zeros(len(some), int)
    if positions_um is not None and np.isfinite(positions_um).all():
        contacts = np.unique(positions_um[some], axis=0, return_inverse=True)[1]
    if contacts.max() + 1 < FEWEST_CONTACTS:
        contacts = _cliques(covariances.mean(axis=0), len(orders))
    concerts = _between_contacts(covariances, contacts[:, None] != contacts, common[some])

    # Noise alone gives eigenvalues up to Marchenko and Pastur's edge, and now and then a bit more.
    eigenvalues = np.linalg.eigvalsh(concerts.mean(axis=0))[-MOST_AXES:].clip(0)
    total = np.trace(covariances.mean(axis=0))
    edge = 1.1 * total / len(some) * ((1 + np.sqrt(len(some) / len(orders))) ** 2 - 1)
    clear = np.sqrt(np.maximum(eigenvalues**2 - edge**2, 0))
    # Agreement gives the sum of the eigenvalues' squares, and the share is their plain sum.
    rank = clear.sum() ** 2 / (clear @ clear) if clear.any() else 1.0
    shared = Agreement.of(block_means(orders, blocks))
    # Taking out their common mean makes any two bursts a little opposed, which is no concert.
    opposed = total / max(len(orders) - 1, 1)
    concerted = Agreement.of(concerts) + -means * float(opposed) ** 2
    return Partition(shared, concerted * rank, int(np.count_nonzero(clear)) or 1)


def stability(orders: np.ndarray, bursts: np.ndarray) -> Stability:
    """`bursts` gives each row's number in the recording."""
    halves = np.array_split(orders, 2)
    first, second = (half.mean(axis=0) for half in halves)
    correlation = first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-30)
    shares = [Agreement.of(block_means(half, blocks_of(len(half)))).value for half in halves]
    row = _change_point(orders)
    changed_at = None if row is None else int(bursts[row])
    return Stability(float(correlation), max(shares[0], 0), max(shares[1], 0), changed_at)


def _split(rows: np.ndarray, blocks: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, np.flatnonzero(np.diff(blocks)) + 1)


def _between_contacts(covariances: np.ndarray, apart: np.ndarray, common: np.ndarray) -> np.ndarray:
    """Covariances between contacts, less what taking out the common delay gives independent ones.

    That has the form c hᵀ + h cᵀ, where c is `common`; h is fitted by least squares.
    """
    normal = np.diag(apart @ common**2) + apart * np.outer(common, common)
    spurious = (covariances * apart) @ common @ np.linalg.pinv(normal, hermitian=True)
    outer = common[:, None] * spurious[:, None]
    return (covariances - outer - outer.mT) * apart


def _cliques(covariance: np.ndarray, bursts: int) -> np.ndarray:
    """Without positions: small sets that move together, as the neurons of one electrode do."""
    count = len(covariance)
    deviations = np.sqrt(np.diag(covariance)) + 1e-30
    correlations = covariance / np.outer(deviations, deviations) - np.eye(count)
    linked = correlations > np.maximum(2.5 / np.sqrt(bursts), 0.5 * correlations.max(axis=1))
    linked |= linked.T | np.eye(count, dtype=bool)
    for _ in range(count.bit_length()):
        linked = linked.astype(np.float32) @ linked > 0
    small = linked.sum(axis=1) <= count / (FEWEST_CONTACTS + 1)
    return np.where(small, linked.argmax(axis=1), np.arange(count))


def _change_point(orders: np.ndarray) -> int | None:
    """The row at which the mean order changes, by a cumulative sum against shuffled blocks."""
    blocks = blocks_of(len(orders), CHANGE_BLOCKS)
    means = block_means(orders, blocks)
    count, centred = len(means), means - means.mean(axis=0)
    sequences = np.tile(np.arange(count), (CHANGE_SHUFFLES + 1, 1))
    sequences[1:] = np.random.default_rng(0).permuted(sequences[1:], axis=1)
    cuts = np.arange(2, count - 1)
    before = (sequences[:, None] < cuts[:, None]).astype(float)
    contrasts = np.sum(before @ (centred @ centred.T) * before, axis=2) / (cuts * (count - cuts))
    if np.mean(contrasts.max(axis=1) >= contrasts[0].max() * (1 - 1e-9)) > CHANGE_LEVEL:
        return None
    cut = cuts[np.argmax(contrasts[0])]
    early, late = (max(Agreement.of(part).value, 0) for part in np.split(means, [cut]))
    across = means[:cut].mean(axis=0) @ means[cut:].mean(axis=0)
    alike = across > CHANGED_ORDER * np.sqrt(early * late)
    return None if alike else int(np.searchsorted(blocks, cut))
