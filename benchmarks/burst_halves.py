"""Do the two halves of a real recording, analysed apart, give the same answers?

    python benchmarks/burst_halves.py DATA_FOLDER [--detection]

Prints a Markdown table of the wells that have at least 20 bursts in each half. `--detection` asks
instead whether a shift of the clock, or the loss of a few spikes, changes the bursts found.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from eigenspike.bursts.analysis import analyze
from eigenspike.bursts.detection.episodes import find_bursts
from eigenspike.bursts.spread.result import DECIDED_VERDICTS
from eigenspike.bursts.tables import well_table
from eigenspike.bursts.wells import split_wells
from eigenspike.io.read import read

FEWEST_BURSTS = 20
FOLDERS = {"Arrays": "g2c-*", "Plates": "epa-*"}
# No constant of the method was chosen on the recordings whose names hold one of these.
HELD_OUT = "TC04|TC12_|TC110|TC117|TC190|TC193|MW1007-51|20130814|MW1007-26_DIV07"


def halves(path):
    """A row a well, with each column twice: `verdict_1` and `verdict_2`."""
    spikes = read(path)
    start_s, end_s = spikes.observed_s[0, 0], spikes.observed_s[-1, 1]
    middle_s, tables = (start_s + end_s) / 2, []
    for limits_s in ((start_s, middle_s), (middle_s, end_s)):
        analysis = analyze(replace(spikes, observed_s=spikes.observed_s.clip(*limits_s)))
        leads = [well.origins and well.origins.lead_probabilities for well in analysis.wells]
        tables.append(pd.DataFrame(well_table(analysis)).assign(leads=leads))
    both = tables[0].merge(tables[1], on="well", suffixes=("_1", "_2")).assign(file=path.name)
    return both[both[["bursts_1", "bursts_2"]].min(axis=1) >= FEWEST_BURSTS]


def agreement(wells):
    decided = wells[wells[["verdict_1", "verdict_2"]].isin(DECIDED_VERDICTS).all(axis=1)]
    differ = decided.verdict_1 != decided.verdict_2
    apart = abs(np.log(wells.burst_duration_s_1 / wells.burst_duration_s_2)) > np.log(1.5)
    same_sites = wells.initiation_sites_1 == wells.initiation_sites_2
    leads = [np.corrcoef(*pair)[0, 1] for pair in zip(wells.leads_1, wells.leads_2, strict=True)]
    verdicts = pd.concat([wells.verdict_1, wells.verdict_2])
    return {
        "Wells": len(wells),
        "Correlation of `stereotypy`": f"{wells.stereotypy_1.corr(wells.stereotypy_2):.2f}",
        "Both halves decided": f"{len(decided) / len(wells):.0%}",
        "Of those, different verdicts": f"{differ.mean():.1%} ({differ.sum()})",
        "Mean duration differs by over 1.5 times": f"{apart.mean():.1%}",
        "Correlation of lead probabilities, median": f"{np.nanmedian(leads):.2f}",
        "Same number of sites": f"{same_sites.mean():.0%}",
        "Halves that are `varying_path`": f"{np.mean(verdicts == 'varying_path'):.0%}",
    }


def detection(paths):
    rng, moved, changes = np.random.default_rng(0), [], []
    for well in (well for path in paths for well in split_wells(read(path))):
        spans, shift_s = find_bursts(well).spans, rng.uniform(0, 1000)
        if len(spans) >= FEWEST_BURSTS:
            later = replace(
                well, times_s=well.times_s + shift_s, observed_s=well.observed_s + shift_s
            )
            moved.append(not np.array_equal(find_bursts(later).spans, spans))
            thinned = well.keeping(rng.random(len(well.times_s)) > 0.05)
            changes.append(abs(len(find_bursts(thinned).spans) / len(spans) - 1))
    return (
        f"a shifted clock changes {sum(moved)} of {len(moved)} wells. Without 5% of the spikes, "
        "the count changes by {:.0%} (median) and {:.0%} (95th percentile)."
    ).format(*np.quantile(changes, [0.5, 0.95]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detection", action="store_true")
    args, columns = parser.parse_args(), {}
    paths = {kind: sorted(args.data.glob(f"{folders}/*.h5")) for kind, folders in FOLDERS.items()}
    if args.detection:
        print(*(f"{kind}: {detection(files)}" for kind, files in paths.items()), sep="\n")
        return
    for kind, files in paths.items():
        wells = pd.concat(map(halves, files), ignore_index=True)
        columns[kind] = agreement(wells)
        columns[f"{kind}, held out"] = agreement(wells[wells.file.str.contains(HELD_OUT)])
    print("| | " + " | ".join(columns) + " |\n|---|" + "---|" * len(columns))
    for measure, row in pd.DataFrame(columns).iterrows():
        print(f"| {measure} | " + " | ".join(map(str, row)) + " |")


if __name__ == "__main__":
    main()
