"""Meeting a number of units that the user has fixed."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from eigenspike.data.sampling import spread_over
from eigenspike.sorting.clustering.isosplit import bisect
from eigenspike.sorting.members import members_of
from eigenspike.sorting.result import UNASSIGNED
from eigenspike.sorting.rows import flattened, without_outliers
from eigenspike.sorting.snippets.fit import ShiftedCluster, Unit, with_clusters
from eigenspike.sorting.snippets.labelling import ClusterLabels, GroupSpikes


def with_unit_count(
    group: GroupSpikes, labels: ClusterLabels, sample: np.ndarray, wanted: int
) -> GroupSpikes:
    """The group with its least distinct units joined, or its most divided ones halved."""
    model = group.model
    numbers = np.setdiff1d(model.units, UNASSIGNED)
    if len(numbers) == wanted:
        return group
    _, aligned, usable = group.read(sample)
    aligned, found = aligned[usable], labels.clusters[sample[usable]]
    rows = flattened(aligned) @ model.projection
    clusters = list(map(ShiftedCluster, members_of(found, len(model.units)), model.lags))

    def clusters_of(unit: int) -> Unit:
        own = [clusters[index] for index in np.flatnonzero(model.units == unit)]
        return [cluster for cluster in own if len(cluster.members)]

    units, dropped = list(filter(None, map(clusters_of, numbers))), clusters_of(UNASSIGNED)
    if not units:
        units, dropped = [[ShiftedCluster(np.arange(len(rows)))]], []
    units = (_joined if len(units) > wanted else _halved)(units, rows, wanted)
    return replace(group, model=with_clusters(model, aligned, rows, units, dropped))


def _gain(a: np.ndarray, b: np.ndarray, rows: np.ndarray) -> float:
    """What is won by keeping two clusters apart: much only if both are large and distinct."""
    parts = [without_outliers(rows[spread_over(members, 500)]) for members in (a, b)]
    step = parts[0].mean(axis=0) - parts[1].mean(axis=0)
    direction = step / (np.linalg.norm(step) + 1e-9)
    spread = max(np.mean([(part @ direction).var() for part in parts]), 0.25)
    return min(len(a), len(b)) ** 0.5 * float(np.log1p((step @ step / (16 * spread)) ** 2))


def _joined(units: list[Unit], rows: np.ndarray, wanted: int) -> list[Unit]:
    pairs = combinations(range(len(units)), 2)
    gains = {(a, b): _gain(units[a][0].members, units[b][0].members, rows) for a, b in pairs}
    left = dict(enumerate(units))
    for a, b in sorted(gains, key=gains.__getitem__):
        if len(left) > wanted and a in left and b in left:
            left[a] += left.pop(b)
    return list(left.values())


def _halved(units: list[Unit], rows: np.ndarray, wanted: int) -> list[Unit]:
    def halves(unit: Unit) -> tuple[float, np.ndarray, np.ndarray]:
        members = unit[0].members
        if len(members) < 2:
            return -1.0, members, members[:0]
        side = bisect(rows[members])
        return _gain(members[~side], members[side], rows), members[~side], members[side]

    cuts = [halves(unit) for unit in units]
    while len(units) < wanted:
        best = int(np.argmax([cut[0] for cut in cuts]))
        _, larger, smaller = cuts[best]
        if not len(smaller):
            break
        units[best][0] = units[best][0]._replace(members=larger)
        units.append([ShiftedCluster(smaller)])
        cuts[best] = halves(units[best])
        cuts.append(halves(units[-1]))
    return units
