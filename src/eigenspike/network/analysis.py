"""Everything that is measured in one well, given its spikes and its network bursts."""

import numpy as np

from eigenspike.data.events import EventTimes
from eigenspike.data.sampling import spread_over
from eigenspike.network import synchrony
from eigenspike.network.connections import find_edges
from eigenspike.network.correlogram import correlogram_metrics, pooled_correlograms
from eigenspike.network.evoked import evoked_metrics, find_responses
from eigenspike.network.graph import graph_measures
from eigenspike.network.intervals import interval_columns, isis_within
from eigenspike.network.joined import JoinedTrains
from eigenspike.network.metrics import electrode_burst_metrics
from eigenspike.network.result import Connectivity, NetworkActivity
from eigenspike.network.statistics import mean, means_and_deviations, ratio
from eigenspike.network.trains import WellTrains, is_active

# The work on pairs grows as electrodes × spikes. On a large array an even sample stands for all:
# as many electrodes as hold about this many spikes, within these bounds.
SAMPLED_SPIKES = 1_500_000
SAMPLED_NODES = (256, 1024)
_NODE_COLUMNS = ("sttc", "degree", "clustering", "module")


def describe_activity(
    trains: WellTrains,
    bursts_s: np.ndarray,
    events: EventTimes | None = None,
    window_s: tuple[float, float] | None = None,
) -> NetworkActivity:
    """`bursts_s` is (burst, 2) starts and ends. `window_s` is the user's, around each event."""
    columns = {"spikes": trains.counts, "firing_rate_hz": ratio(trains.counts, trains.seconds)}
    columns |= interval_columns(trains)
    columns |= {name: np.full(trains.electrode_count, np.nan) for name in _NODE_COLUMNS}
    active = is_active(trains.counts, trains.seconds)
    metrics = electrode_burst_metrics(columns, active)
    metrics |= means_and_deviations(isis_within(trains.times_s, trains.spans_of(*bursts_s.T)))

    connectivity = None
    affordable = int(active.sum()) * SAMPLED_SPIKES // max(len(trains.times_s), 1)
    nodes = spread_over(np.flatnonzero(active), int(np.clip(affordable, *SAMPLED_NODES)))
    if len(nodes) > 1 and trains.seconds:
        connectivity, pair_metrics, node_columns = _between_pairs(trains, nodes)
        metrics |= pair_metrics
        for name, values in node_columns.items():
            columns[name][nodes] = values

    evoked = find_responses(trains, events, window_s) if events else None
    if evoked:
        metrics |= evoked_metrics(evoked, trains.times_s)
    return NetworkActivity(metrics, columns, connectivity, evoked)


def _between_pairs(
    well: WellTrains, nodes: np.ndarray
) -> tuple[Connectivity, dict[str, float], dict[str, np.ndarray]]:
    trains = JoinedTrains(well, nodes).gathered()
    sttc = synchrony.tiling_coefficients(trains)
    correlograms = pooled_correlograms(trains)
    metrics = {
        "sttc": mean(sttc),
        "synchrony_index": synchrony.synchrony_index(trains),
        "spike_distance": synchrony.mean_spike_distance(trains),
    }
    columns, edges = {"sttc": np.nanmean(sttc, axis=1)}, None
    if trains.resolves(1e-3):
        edges = find_edges(trains)
        graph_metrics, graph_columns = graph_measures(edges.pairs, trains.electrode_count)
        metrics |= correlogram_metrics(trains, *correlograms) | graph_metrics
        columns |= graph_columns
    pairs = Connectivity(nodes, sttc.astype(np.float32), *correlograms, edges)
    return pairs, metrics, columns
