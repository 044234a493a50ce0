"""How often the verdict is right, from spike times through detection, on simulated wells.

    python benchmarks/burst_calibration.py [--wells 200] [--first-seed N] [--only TABLE ...]

Prints Markdown tables. Exits with 1 if a standard condition breaks its bound.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from eigenspike.bursts.analysis import analyze
from eigenspike.bursts.spread.result import PATH_VERDICTS, UNDECIDED
from eigenspike.data import Activity
from eigenspike.simulate.network import Culture, simulate_well
from eigenspike.simulate.recurrent import RecurrentNetwork, simulate_network

MOST_FALSE, LEAST_RIGHT = 0.05, 0.9
FIRST_SEED = 70_000  # apart from the tests' seeds, and from those that the rules were chosen on

REVERBERATING = {"reverberations": 4, "interval_s": 10.0}
TOGETHER = {
    "rate_scatter": 0.7,
    "refractory_ms": 3.0,
    "clump": 2.0,
    "width_scatter": 0.3,
    "tonic_hz": 1.0,
    "tonic_scatter": 1.0,
    "drift": 0.6,
    "size_scatter": 0.3,
}
NUISANCES = {
    "Unequal rates": {"rate_scatter": 1.0},
    "Refractory periods, unequal rates": {"refractory_ms": 4.0, "rate_scatter": 0.8},
    "Clumped firing, unequal rates": {"clump": 3.0, "rate_scatter": 0.5},
    "Unequal response widths": {"width_scatter": 0.4},
    "Unequal tonic firing": {"tonic_hz": 2.0, "tonic_scatter": 1.2},
    "Slow drift of rates": {"drift": 0.8, "tonic_hz": 1.0},
    "All of these together": TOGETHER,
    "Two neurons, each heard on two electrodes": {"shared_neurons": 2},
    "Longer clumps on some electrodes": {"clump": 2.5, "clump_scatter": 1.0},
    "Heavy saturation, unequal widths and sizes, 250 bursts": {
        **{"bursts": 250, "spikes_per_burst": 30.0, "refractory_ms": 4.0},
        **{"rate_scatter": 0.8, "width_scatter": 0.3, "size_scatter": 0.6},
    },
    "Reverberations that do follow a path": REVERBERATING | {"reverberation_spread": "one_path"},
}
ANSWERS = {
    "one_path": ("one_path", 1),
    "two_paths": ("several_paths", 2),
    "three_paths": ("several_paths", 3),
    "two_origins": ("several_paths", 2),
    "random_directions": ("varying_path", 0),
    "fresh_order": ("no_repeatable_order", 0),
}
HARDER = {
    "As rates: an array of binned counts": {},
    "8 × 8 electrodes, 3 spikes each": {"side": 8, "spikes_per_burst": 3.0},
    "Responses 5 ms wide, 3 spikes each": {"width_ms": 5.0, "spikes_per_burst": 3.0},
    "Bell-shaped responses": {"skewed": False},
    "4 spikes each": {"spikes_per_burst": 4.0},
    "20 bursts": {"bursts": 20},
    "All nuisances together": TOGETHER,
}
CORNERS_UM = ((175.0, 175.0), (1225.0, 1225.0))
NETWORKS = {
    "No space: the same input to all, unequal excitability": RecurrentNetwork(
        targets=576, excitability_scatter=0.08, heard=1
    ),
    "No space: random connections": RecurrentNetwork(),
    "Local connections": RecurrentNetwork(250),
    "Local, one excitable corner": RecurrentNetwork(250, CORNERS_UM[:1]),
    "Local, two excitable corners": RecurrentNetwork(250, CORNERS_UM),
}


def analysed(culture, seeds, as_rates=False):
    wells = []
    for seed in seeds:
        truth = simulate_well(culture, seed)
        data = spikes = truth.spikes
        if as_rates:
            edges_ms = np.arange(-150, 300, 5.0)
            edges_s = truth.burst_times_s[:, None] + edges_ms / 1e3
            trains = [
                np.sort(spikes.times_s[spikes.sources == s]) for s in range(len(spikes.names))
            ]
            counts = [np.diff(np.searchsorted(train, edges_s)) for train in trains]
            data = Activity(np.stack(counts, axis=2), edges_ms[1:])
        wells += analyze(data).wells
    return wells


def right_share(wells, spread, traits=()):
    answer = ANSWERS[spread]
    if spread == "fresh_order" and "width_scatter" in traits:
        answer = ("order_without_delay", 0)
    return np.mean([(w.verdict, w.whole and len(w.whole.paths)) == answer for w in wells])


def undecided_share(wells):
    return np.mean([well.verdict == UNDECIDED for well in wells])


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def null(seeds):
    heading("No true delays", "Path verdicts", "For onsets", "Undecided")
    for name, traits in NUISANCES.items():
        wells = analysed(Culture("none", **traits), seeds)
        whole = np.mean([well.verdict in PATH_VERDICTS for well in wells])
        onset = np.mean([well.verdict_of(well.onset) in PATH_VERDICTS for well in wells])
        row(name, f"{whole:.1%}", f"{onset:.1%}", f"{undecided_share(wells):.1%}")
        yield whole <= MOST_FALSE


def truth(seeds):
    heading("Truth", "Right verdict and count of paths", "With 4 reverberations", "Their bursts")
    for spread in ANSWERS:
        plain, ringing = (analysed(Culture(spread, **each), seeds) for each in ({}, REVERBERATING))
        shares = [right_share(wells, spread) for wells in (plain, ringing)]
        found = np.mean([(w.burst_count, len(w.sub_bursts.parents)) for w in ringing], axis=0)
        row(spread, *(f"{s:.1%}" for s in shares), "{:.1f}, in {:.0f} sub-bursts".format(*found))
        yield min(shares) >= LEAST_RIGHT


def quiet(seeds):
    heading("No network bursts", "Wells with any burst")
    poisson = Culture(spikes_per_burst=0, tonic_hz=3.0, tonic_scatter=1.0)
    for name, culture in {"Poisson": poisson, "In clumps": replace(poisson, clump=5.0)}.items():
        share = np.mean([well.burst_count > 0 for well in analysed(culture, seeds)])
        row(name, f"{share:.1%}")
        yield share <= 0.01


def harder(seeds):
    heading("Right (undecided)", *ANSWERS)
    for name, traits in HARDER.items():
        sets = {
            spread: analysed(Culture(spread, **traits), seeds, not traits) for spread in ANSWERS
        }
        row(
            name,
            *(
                f"{right_share(w, s, traits):.0%} ({undecided_share(w):.0%})"
                for s, w in sets.items()
            ),
        )
    return ()


def network(seeds):
    heading("Recurrent network", "Verdicts", "Travelling waves")
    for name, settings in NETWORKS.items():
        wells = [analyze(simulate_network(settings, 120, seed)).wells[0] for seed in seeds]
        verdicts = Counter(well.verdict for well in wells).most_common()
        waves = sum(well.whole.travelling for well in wells)
        row(name, ", ".join(f"{count} `{verdict}`" for verdict, count in verdicts), str(waves))
    return ()


def main():
    tables = {table.__name__: table for table in (null, truth, quiet, harder, network)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wells", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--only", nargs="+", choices=tables, default=["null", "truth", "quiet"])
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.wells)
    held = [bound for name in args.only for bound in tables[name](seeds)]
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
