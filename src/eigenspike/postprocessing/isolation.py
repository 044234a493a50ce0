"""Each unit among its nearest neighbours in PC space.

Isolation is the d' of Hill, Mehta and Kleinfeld (2011), along Fisher's discriminant, but from one
neighbour at a time, and less what a small sample adds by chance.
"""

from dataclasses import dataclass

import numpy as np

from eigenspike.compute import serial_blas
from eigenspike.data.sampling import spread_over
from eigenspike.pca import principal_axes
from eigenspike.postprocessing.caching import once_per_sorting
from eigenspike.postprocessing.trains import unit_members
from eigenspike.sorting.members import members_of
from eigenspike.sorting.result import Sorting

NEIGHBOURS = 3
MOST_FEATURES = 40
_SAMPLED_SPIKES = 200
WELL_ISOLATED = 4.0  # d' at which two equal Gaussian clusters trade 2% of their spikes
HALVED = 2 * (2 / (np.pi - 2)) ** 0.5  # d' between the halves of one Gaussian cluster


@dataclass(frozen=True, eq=False)
class SiteScores:
    """Some spikes of one site."""

    spikes: np.ndarray  # indices into Sorting.spikes
    channels: np.ndarray  # (slot,)
    scores: np.ndarray  # (spike, slot, component)

    @property
    def size_sd(self) -> float:
        """The length of their mean."""
        return float(np.linalg.norm(self.scores.mean(axis=0)))

    def on(self, channels: list[int]) -> np.ndarray:
        """(spike, feature) scores on some of its channels."""
        own = self.channels.tolist()
        chosen = self.scores[:, [own.index(channel) for channel in channels]]
        return chosen.reshape(len(chosen), len(channels) * chosen.shape[2])


@dataclass(frozen=True, eq=False)
class ScoreView:
    """Some units' spikes, on the principal axes of just those spikes."""

    spikes: np.ndarray  # indices into Sorting.spikes
    units: np.ndarray
    scores: np.ndarray  # (spike, 3) in standard deviations of the noise


def local_views(sorting: Sorting, spikes_per_unit: int) -> list[ScoreView]:
    """One view a unit, on the channels that it shares with its nearest neighbours."""
    samples = _home_scores(sorting, spikes_per_unit)
    with serial_blas():
        return [
            _view(sorting, [sample, *(samples[other] for other in others)])
            for sample, others in zip(samples, _nearest(sorting, samples), strict=True)
        ]


def group_views(sorting: Sorting, spikes_per_unit: int = 300) -> dict[str, ScoreView]:
    """For each group, all the spikes measured on its busiest channel, unassigned ones included.

    They are sampled in proportion to each unit's count, with a floor for rare units.
    """
    spikes, table, views = sorting.spikes, sorting.features.channels, {}
    at_sites = members_of(spikes.sites, len(table))
    counts = np.array(list(map(len, at_sites))) * (table[:, 0] >= 0)
    busy = np.bincount(table[:, 0].clip(0), counts, len(sorting.channels.names))
    groups = np.array(sorting.channels.groups)
    for name in dict.fromkeys(groups[busy > 0].tolist()):
        busiest = np.argmax(busy * (groups == name))
        sites = np.flatnonzero((table == busiest).any(axis=1))
        covered = np.concatenate([at_sites[site] for site in sites])
        present, labels = np.unique(spikes.units[covered], return_inverse=True)
        share = spikes_per_unit * len(present) / len(covered)
        shown = np.concatenate(
            [
                spread_over(covered[each], max(round(share * len(each)), spikes_per_unit // 5))
                for each in members_of(labels, len(present))
            ]
        )
        samples = [
            _site_scores(sorting, shown[spikes.sites[shown] == site], site)
            for site in np.unique(spikes.sites[shown])
        ]
        with serial_blas():
            views[name] = _view(sorting, samples)
    return views


@once_per_sorting
def isolations(sorting: Sorting) -> list[dict[int, float]]:
    """For each unit, d' from each of its nearest neighbours."""
    samples = home_scores(sorting)
    with serial_blas():
        nearest = _nearest(sorting, samples)
        pairs = {(min(a, b), max(a, b)) for a, others in enumerate(nearest) for b in others}
        known = {(a, b): d_prime(*_on_shared_channels([samples[a], samples[b]])) for a, b in pairs}
    return [{b: known[min(a, b), max(a, b)] for b in others} for a, others in enumerate(nearest)]


def d_prime(a: np.ndarray, b: np.ndarray) -> float:
    """The distance of two clusters along their discriminant, in their own standard deviations."""
    width = a.shape[1]
    mean_a, mean_b = a.mean(axis=0), b.mean(axis=0)
    residuals = np.concatenate([a - mean_a, b - mean_b], dtype=np.float64)
    # Imagined rows of pure noise, and the last term, take out what small samples add by chance.
    covariance = (residuals.T @ residuals + width * np.eye(width)) / (len(residuals) + width)
    squared = (mean_a - mean_b) @ np.linalg.solve(covariance, mean_a - mean_b)
    return float(np.sqrt(max(squared - width * (1 / len(a) + 1 / len(b)), 0.0)))


@once_per_sorting
def home_scores(sorting: Sorting) -> list[SiteScores]:
    """A sample of each unit's spikes, from its commonest site."""
    return _home_scores(sorting, _SAMPLED_SPIKES)


def _home_scores(sorting: Sorting, most: int) -> list[SiteScores]:
    samples = []
    for members in unit_members(sorting):
        sites = sorting.spikes.sites[members]
        home = np.bincount(sites, minlength=1).argmax()
        samples.append(_site_scores(sorting, spread_over(members[sites == home], most), home))
    return samples


def _site_scores(sorting: Sorting, spikes: np.ndarray, site: np.integer) -> SiteScores:
    channels = sorting.features.channels[site]
    scores = sorting.spikes.scores.take(spikes, axis=0).astype(np.float32)[:, channels >= 0]
    return SiteScores(spikes, channels[channels >= 0], scores)


def _view(sorting: Sorting, samples: list[SiteScores]) -> ScoreView:
    spikes = np.concatenate([sample.spikes for sample in samples])
    units, scores = sorting.spikes.units[spikes], np.zeros((len(spikes), 3), np.float32)
    if len(spikes):
        rows = np.concatenate(_on_shared_channels(samples))
        axes = principal_axes(rows[units >= 0] if units.max() >= 0 else rows, 3)
        scores[:, : len(axes.components)] = axes.project(rows)
    return ScoreView(spikes, units, scores)


def _nearest(sorting: Sorting, samples: list[SiteScores]) -> list[list[int]]:
    """For each unit, the closest others among those that were also measured on its main channel."""
    covering: dict[int, list[int]] = {}
    centres = np.zeros(
        (len(samples), len(sorting.channels.names), sorting.spikes.scores.shape[2]), np.float32
    )
    for unit, sample in enumerate(samples):
        if len(sample.spikes):
            centres[unit, sample.channels] = sample.scores.mean(axis=0)
            for channel in sample.channels.tolist():
                covering.setdefault(channel, []).append(unit)
    nearest = []
    for unit, sample in enumerate(samples):
        rivals = covering[sample.channels[0]] if len(sample.spikes) else []
        others = np.array([other for other in rivals if other != unit], int)
        steps = centres[others[:, None], sample.channels] - centres[unit, sample.channels]
        nearest.append(others[np.argsort((steps**2).sum(axis=(1, 2)))[:NEIGHBOURS]].tolist())
    return nearest


def _on_shared_channels(samples: list[SiteScores]) -> list[np.ndarray]:
    shared = set.intersection(*(set(sample.channels.tolist()) for sample in samples))
    channels = [channel for channel in samples[0].channels.tolist() if channel in shared]
    most = max(MOST_FEATURES // samples[0].scores.shape[2], 1)
    if len(channels) > most:
        energy = sum(sample.on(channels).mean(axis=0) ** 2 for sample in samples)
        strongest = np.argsort(-np.reshape(energy, (len(channels), -1)).sum(axis=1))
        channels = [channels[slot] for slot in strongest[:most]]
    return [sample.on(channels) for sample in samples]
