"""From spikes to one cluster a neuron: split what is two, and join what is one."""

import numpy as np

from eigenspike.compute import in_threads
from eigenspike.sorting.clustering.cluster import Cluster
from eigenspike.sorting.clustering.isosplit import SIGNIFICANT, find_clusters, separation
from eigenspike.sorting.clustering.refractory import (
    lesser_by_refractoriness,
    parts_two_neurons,
)
from eigenspike.sorting.features.alignment import FeatureAligner
from eigenspike.sorting.features.extraction import SpikeFeatures
from eigenspike.sorting.motion.kriging import Kriging

_FEWEST = 5
_ALIKE = 0.4  # clusters whose means differ by more than this share of their energy are never one
_HANDFUL = 20  # a rare neuron is first seen in like handfuls, each shaped by a wrong template
_NEAR_SLOTS = 12


def split(spikes: SpikeFeatures, aligner: FeatureAligner, kriging: Kriging | None) -> list[Cluster]:
    """Cluster the spikes of each template, and the unmatched ones of each channel."""
    keys = np.where(spikes.templates >= 0, spikes.templates, -1 - spikes.sites)
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)

    def cluster(members: np.ndarray) -> list[Cluster]:
        site, shifts_um = spikes.sites[members[0]], spikes.shifts_um[members]
        whole = Cluster.of(
            site, spikes.starts[members], shifts_um, spikes.features[members], kriging
        )
        # Not `view`: removing the trend would hide one neuron drifting into another's place.
        labels = find_clusters(whole.strongest())
        count = labels.max() + 1
        parts = [whole[labels == label] for label in range(count)] if count > 1 else [whole]
        return [part.centred(aligner) for part in parts if len(part) >= _FEWEST and part.energy > 0]

    groups = [members for members in groups if len(members) >= _FEWEST]
    return [cluster for clusters in in_threads(cluster, groups) for cluster in clusters]


def join(clusters: list[Cluster], aligner: FeatureAligner, rate_hz: float) -> list[Cluster]:
    """From the largest down, add each cluster to a like one, unless there is reason not to.

    A cluster is only compared with larger ones, so a small one cannot bridge two neurons.
    """
    at_site: list[list[Cluster]] = [[] for _ in aligner.neighbours]
    for cluster in sorted(clusters, key=len, reverse=True):
        near = aligner.neighbours[cluster.site, :_NEAR_SLOTS]
        hosts = [host for site in near[near >= 0] for host in at_site[site]]
        for host, lag in _alike(cluster, hosts, aligner):
            if (both := _as_one(host, cluster, lag, aligner, rate_hz)) is not None:
                at_site[host.site].remove(host)
                at_site[host.site].append(both)
                break
        else:
            at_site[cluster.site].append(cluster)
    joined = [cluster for residents in at_site for cluster in residents]
    sides = [(cluster, lesser_by_refractoriness(cluster, rate_hz)) for cluster in joined]
    halves = [
        cluster[side] for cluster, lesser in sides if lesser.any() for side in (lesser, ~lesser)
    ]
    return [cluster for cluster, lesser in sides if not lesser.any()] + halves


def _as_one(
    host: Cluster, guest: Cluster, lag: int, aligner: FeatureAligner, rate_hz: float
) -> Cluster | None:
    """Both in the host's frame, if they are one neuron. Spike times may overrule the valley."""
    delay = aligner.delays[lag]
    features = aligner.carried(guest.features @ delay, guest.site, host.site, host.mean)
    starts = guest.starts - aligner.lags[lag]
    both = host + Cluster(host.site, starts, guest.shifts_um, features)
    guest_mean = aligner.carried(guest.mean @ delay, guest.site, host.site)
    if len(host) < _HANDFUL and np.square(host.mean - guest_mean).sum() < _ALIKE / 2 * host.energy:
        return both
    rows = both.view(host.mean**2 + guest_mean**2)
    guests = np.arange(len(both)) >= len(host)
    if separation(rows[~guests], rows[guests]) >= SIGNIFICANT:
        return None
    return None if parts_two_neurons(both, guests, rate_hz) else both


def _alike(
    cluster: Cluster, hosts: list[Cluster], aligner: FeatureAligner
) -> list[tuple[Cluster, int]]:
    """The two hosts most like `cluster`, if they are like it at all, and which lag aligns it."""
    if not hosts:
        return []
    means, sites = np.stack([host.mean for host in hosts]), np.array([host.site for host in hosts])
    overlaps = aligner.overlaps(cluster.mean, aligner.stacked(means, sites, cluster.site))
    energies = (np.array([host.energy for host in hosts]) + cluster.energy) / 2
    gaps = 2 * (energies - overlaps.max(axis=1))
    nearest = np.argsort(gaps, kind="stable")[:2]
    return [(hosts[i], overlaps[i].argmax()) for i in nearest if gaps[i] < _ALIKE * energies[i]]
