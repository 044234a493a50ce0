"""How often the functional graph and the test of evoked responses are wrong, and what they cost.

    python benchmarks/network.py DATA [graph] [evoked] [speed]

DATA is the folder of public recordings.
"""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np

from eigenspike import read
from eigenspike.compute import serial_blas
from eigenspike.data.events import EventTimes
from eigenspike.network.analysis import describe_activity
from eigenspike.network.connections import find_edges
from eigenspike.network.evoked import find_responses
from eigenspike.network.joined import JoinedTrains
from eigenspike.network.synchrony import tiling_coefficients
from eigenspike.network.trains import WellTrains, is_active
from eigenspike.simulate.network import Culture, simulate_well

WELLS = 20
SHARP = {"width_ms": 5, "spikes_per_burst": 3}
CULTURES = {
    "Bursts 40 ms wide, of unequal sizes": {"spread": "none", "size_scatter": 0.6},
    "The same as a wave": {"size_scatter": 0.6},
    "Slow waves from all sides": {"spread": "random_directions", "spread_ms": 300},
    "Bursts 5 ms wide": {"spread": "none", "refractory_ms": 2, **SHARP},
    "Those as a wave": SHARP,
    "Unequal rates and widths, clumps, drift": {
        **{"rate_scatter": 0.6, "width_scatter": 0.4, "tonic_scatter": 1, "drift": 0.5},
        **{"clump": 2, "refractory_ms": 2},
    },
}
REAL = {
    "Cortex, day 10": "C57_CTX_G2CEPHYS1_DIV10_TC02_A.h5",
    "Cortex, day 21": "C57_CTX_G2CEPHYS1_DIV21_KN62_TC02_A.h5",
    "Hippocampus, day 21": "TC103-NB-C57-DIV21_A.h5",
}
rng = np.random.default_rng(0)


def well_of(trains_s, seconds):
    times_s = np.concatenate(trains_s).clip(0, seconds)
    electrodes = np.repeat(np.arange(len(trains_s), dtype=np.int32), list(map(len, trains_s)))
    order = np.argsort(times_s)
    return WellTrains(times_s[order], electrodes[order], len(trains_s), np.array([[0, seconds]]))


def active_well(spikes):
    seconds = float(np.ptp(spikes.observed_s))
    trains_s = [spikes.times_s[spikes.sources == source] for source in range(len(spikes.names))]
    start_s = spikes.observed_s[0, 0]
    return well_of([s - start_s for s in trains_s if is_active(len(s), seconds)], seconds)


def edges_of(well):
    return find_edges(JoinedTrains.of(well)).pairs.tolist()


def density(well):
    return 2 * len(edges_of(well)) / (well.electrode_count * (well.electrode_count - 1))


def found(well, probability):
    """The share of connections that come back, each passing spikes on after 1 to 4 ms."""
    trains_s, planted = [*well.each()], rng.permutation(well.electrode_count)[:8].reshape(4, 2)
    for first, second in planted:
        passed_s = trains_s[first][rng.random(len(trains_s[first])) < probability]
        trains_s[second] = np.r_[
            trains_s[second], passed_s + rng.uniform(1, 4, len(passed_s)) / 1e3
        ]
    edges = edges_of(well_of(trains_s, well.seconds))
    return np.mean([pair in edges for pair in planted.tolist()])


def shifted_null_density(well):
    """What the usual null would say: the pairs whose STTC beats all of 19 circular shifts."""

    def shifted():
        trains_s = [(s + rng.uniform(0, well.seconds)) % well.seconds for s in well.each()]
        return tiling_coefficients(JoinedTrains.of(well_of(trains_s, well.seconds)))

    beats = tiling_coefficients(JoinedTrains.of(well)) > np.max(
        [shifted() for _ in range(19)], axis=0
    )
    return beats[np.triu_indices(well.electrode_count, 1)].mean()


def jittered(well):
    """The same bursts, and no timing finer than 5 ms (SD)."""
    return well_of([rng.normal(train_s, 0.005) for train_s in well.each()], well.seconds)


def graph(data):
    print("| Unconnected trains | False edges | Against shifted trains | 20% found | 40% found |")
    for name, traits in CULTURES.items():
        culture = Culture(bursts=300, **traits)
        wells = [active_well(simulate_well(culture, seed).spikes) for seed in range(WELLS)]
        graph_row(name, wells, wells)
    for name, file in REAL.items():
        well = active_well(read(data / "g2c-cultures" / file))
        graph_row(f"{name}, jittered", [jittered(well) for _ in range(3)], [well] * 6)
        print(f"  as recorded, {density(well):.1%} of pairs are edges")


def graph_row(name, unconnected, hosts):
    false = np.mean([density(well) for well in unconnected])
    powers = (np.mean([found(well, share) for well in hosts]) for share in (0.2, 0.4))
    shifted = shifted_null_density(unconnected[0])
    print(f"| {name} | {false:.2%} | {shifted:.0%} |", *(f"{p:.0%} |" for p in powers))


def responses(trains_s, trials, seconds):
    events_s = np.linspace(1, seconds - 1, trials)
    events = EventTimes(events_s, np.zeros(trials, int))
    return find_responses(well_of(trains_s(events_s), seconds), events, (-0.1, 0.4)).responses


def evoked(data):
    print("\n| No response | Tests | p < 0.05 | p < 0.01 |")
    real = [*active_well(read(data / "g2c-cultures" / REAL["Cortex, day 21"])).each()]
    nulls = {
        "Poisson, 5 Hz": lambda _: rng.uniform(0, 900, (60, 4500)),
        "Poisson, 0.2 Hz": lambda _: rng.uniform(0, 900, (60, 180)),
        "A bursting culture": lambda _: [(s + rng.uniform(0, 900)) % 900 for s in real],
    }
    for name, trains_s in nulls.items():
        runs = [responses(trains_s, trials, 900.0) for trials in (10, 30, 100, 300) * 3]
        p_values = np.hstack([run["p_value"] for run in runs])
        shares = (f"{np.mean(p_values < level):.1%} |" for level in (0.05, 0.01))
        print(f"| {name} | {p_values.size} |", *shares)

    def spike(events_s):
        return rng.normal(events_s[rng.random(len(events_s)) < 0.7] + 0.015, 0.002)

    def rise(events_s):
        return rng.choice(events_s, n := rng.poisson(4 * len(events_s))) + rng.uniform(
            0.05, 0.25, n
        )

    print("\n| Response over 5 Hz | Trials | Found | Probability | Latency | Jitter |")
    for name, added in (("A spike in 70%, at 15 ± 2 ms", spike), ("20 Hz more, 50–250 ms", rise)):
        for trials in (10, 20, 100):
            own = responses(
                lambda events_s, added=added: [
                    np.r_[added(events_s), rng.uniform(0, 200, 1000)] for _ in range(100)
                ],
                trials,
                200.0,
            )
            excited = own["response"] > 0
            names = ("response_probability", "latency_ms", "jitter_ms")
            figures = (f"{np.nanmedian(own[name][excited]):.3g} |" for name in names)
            print(f"| {name} | {trials} | {excited.mean():.0%} |", *figures)


def speed(data):
    def bursting(electrodes, bursts):
        starts_s = 3.0 * np.arange(bursts)
        trains_s = [
            rng.choice(starts_s, 10 * bursts) + rng.gamma(2, 0.03, 10 * bursts)
            for _ in range(electrodes)
        ]
        return well_of(trains_s, 3.0 * bursts)

    inputs = {
        "A 15-minute culture": lambda: active_well(
            read(data / "g2c-cultures" / REAL["Hippocampus, day 21"])
        ),
        "4,096 electrodes, 600 bursts": lambda: bursting(4096, 600),
        "A day of 60 electrodes": lambda: bursting(60, 28_800),
    }
    describe_activity(bursting(4, 10), np.empty((0, 2)))
    print("\n| Input | Spikes | CPU seconds | Memory added (MB) |")
    for name, make in inputs.items():
        well = make()
        bursts_s = np.arange(0, well.seconds, 3.0)[:, None] + [0, 0.3]
        began = time.process_time()
        describe_activity(well, bursts_s)
        seconds = time.process_time() - began
        tracemalloc.start()
        describe_activity(well, bursts_s)
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"| {name} | {len(well.times_s):,} | {seconds:.2f} | {peak_mb:.0f} |")


if __name__ == "__main__":
    for part in (graph, evoked, speed):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            rng = np.random.default_rng(0)  # so that a part gives the same figures alone
            with serial_blas():  # as in the analysis
                part(Path(sys.argv[1]))
