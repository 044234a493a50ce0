"""Clusters that are not neurons: noise, the leftovers of larger spikes, and collisions."""

from itertools import combinations

import numpy as np

from eigenspike.preprocessing.neighbours import ChannelDistances
from eigenspike.sorting.clustering.cluster import Cluster
from eigenspike.sorting.clustering.shadows import MOSTLY, Hosts
from eigenspike.sorting.features.alignment import FeatureAligner

FEWEST_SPIKES = 12
ABOVE_THRESHOLD = 1.2  # detection alone lifts a cluster of noise to a little over the threshold
_SPIKINESS = 0.3  # a spike has at least this share of its energy in a tenth of its window
FEW_SPIKES, LOOSE = 50, 0.2  # a few spikes this unlike each other are chance neighbours
_RARER = 10  # collisions are at least this many times rarer than either neuron's spikes
_SAME = 0.06  # waveforms that differ by less than this share of their energy


def neurons_among(
    clusters: list[Cluster],
    aligner: FeatureAligner,
    distances_um: ChannelDistances,
    threshold_sd: float,
) -> list[Cluster]:
    clusters = [
        cluster for cluster in clusters if _could_be_neuron(cluster, aligner.basis, threshold_sd)
    ]
    if not clusters:
        return []
    means, sites = (
        np.stack([each.mean for each in clusters]),
        np.array([each.site for each in clusters]),
    )
    labels = np.repeat(np.arange(len(clusters)), list(map(len, clusters)))
    starts = np.concatenate([cluster.starts for cluster in clusters])
    order, heights = np.argsort(starts, kind="stable"), np.linalg.norm(means, axis=(1, 2))
    hosts = Hosts(
        starts[order], heights[labels[order]], labels[order], means, sites, aligner, distances_um
    )
    members = zip(clusters, hosts.members, strict=True)
    return [each for each, rows in members if not is_made_by(hosts, rows, each.mean, each.site)]


def is_made_by(hosts: Hosts, rows: np.ndarray, mean: np.ndarray, site: int) -> bool:
    """Whether these of the hosts' spikes are the shadows or the collisions of others."""
    shadows = hosts.shadows(rows, float(np.linalg.norm(mean)), site)
    return shadows.mean() > MOSTLY or _is_collision(hosts, len(rows), mean, site)


def _could_be_neuron(cluster: Cluster, basis: np.ndarray, threshold_sd: float) -> bool:
    if len(cluster) < FEWEST_SPIKES or cluster.energy < (ABOVE_THRESHOLD * threshold_sd) ** 2:
        return False
    if len(cluster) < FEW_SPIKES and cluster.looseness > LOOSE:
        return False
    return is_spike_like(cluster.mean, basis)


def is_spike_like(mean: np.ndarray, basis: np.ndarray) -> bool:
    energy = np.square(mean @ basis).sum(axis=0)
    return np.sort(energy)[-len(energy) // 10 :].sum() > _SPIKINESS * energy.sum()


def _is_collision(hosts: Hosts, count: int, mean: np.ndarray, site: int) -> bool:
    """Whether it looks like two busy neurons at once, and is no commoner than chance makes that."""
    aligner, delays = hosts.aligner, hosts.aligner.delays[::2]
    busy = np.flatnonzero(aligner.among(hosts.sites, site) & (hosts.counts >= _RARER * count))
    local = aligner.stacked(hosts.means[busy], hosts.sites[busy], site)
    # Only a host that overlaps it well can be a part of it.
    overlaps = np.linalg.norm(local, axis=2) @ np.linalg.norm(mean, axis=1)
    parts = overlaps > np.square(hosts.means[busy]).sum(axis=(1, 2)) / 2
    if np.count_nonzero(parts) < 2:
        return False
    copies = (local[parts, None] @ delays).reshape(parts.sum(), len(delays), mean.size)
    for (a, of_a), (b, of_b) in combinations(zip(busy[parts], copies, strict=True), 2):
        left = mean.ravel() - of_a
        misfits = np.square(left).sum(axis=1)[:, None] - 2 * left @ of_b.T
        misfits += np.square(of_b).sum(axis=1)
        if misfits.min() < _SAME * np.square(mean).sum():
            reach = 10 * np.ptp(aligner.lags)  # twenty times the lags tried, both sides together
            train_a, train_b = (hosts.starts[hosts.members[each]] for each in (a, b))
            firsts, ends = np.searchsorted(train_a, train_b + np.c_[[-reach, reach]])
            if count <= FEWEST_SPIKES + 2 * np.sum(ends - firsts) / 20:
                return True
    return False
