"""CPU time of the whole burst analysis, its growth, and SpikeLab's for its part of the job.

    python benchmarks/burst_speed.py DATA_FOLDER [--spikelab PYTHON]

PYTHON is an interpreter that has `spikelab`. Reading and imports are left out on both sides.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from eigenspike.bursts.analysis import analyze
from eigenspike.io.read import read
from eigenspike.simulate.network import Culture, simulate_well

BESIDE_SPIKELAB = "C57_CTX_G2CEPHYS1_DIV21_KN62_TC02_A"

# The first detection compiles its kernels. Its three settings have no defaults.
SPIKELAB = """
import sys, time, numpy as np
from spikelab import SpikeData
saved, shuffles = np.load(sys.argv[1]), int(sys.argv[2])
times_ms, sources = 1e3 * saved["times_s"], saved["sources"]
data = SpikeData([np.sort(times_ms[sources == source]) for source in np.unique(sources)])
for _ in range(2):
    start = time.process_time()
    peaks_ms = data.get_bursts(thr_burst=2.5, min_burst_diff=1000, burst_edge_mult_thresh=0.2)[0]
middle = time.process_time()
data.align_to_events(peaks_ms, 250, 500).rank_order_correlation(n_shuffles=shuffles)
print(len(peaks_ms), middle - start, time.process_time() - middle)
"""


def timed(spikes, repeats=2):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        analysis = analyze(spikes)
        seconds.append(time.process_time() - start)
    return sum(well.burst_count for well in analysis.wells), min(seconds)


def spikelab(python, spikes, shuffles, our_seconds):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "spikes.npz"
        np.savez(path, times_s=spikes.times_s, sources=spikes.sources)
        command = [python, "-W", "ignore", "-c", SPIKELAB, path, str(shuffles)]
        printed = subprocess.check_output(command, text=True)
    found, detecting_s, testing_s = map(float, printed.split()[-3:])
    return (
        f"{detecting_s:.2f} + {testing_s:.1f} s ({found:.0f} bursts, {shuffles} shuffles): "
        f"{(detecting_s + testing_s) / our_seconds:.0f}×"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--spikelab", metavar="PYTHON")
    args = parser.parse_args()

    def row(name, spikes, shuffles=None):
        bursts, seconds = timed(spikes, 1 if spikes.wells else 2)
        compared = args.spikelab and shuffles is not None
        peer = spikelab(args.spikelab, spikes, shuffles, seconds) if compared else ""
        print(f"| {name} | {len(spikes.times_s):,} | {bursts:,} | {seconds:.2f} | {peer} |")

    # SpikeLab shuffles every pair of bursts 100 times, so a real culture is run with none.
    print("| Input | Spikes | Bursts | CPU seconds | SpikeLab |\n|---|---|---|---|---|")
    for path in [*sorted(args.data.glob("g2c-c*/*DIV21*.h5")), *args.data.glob("epa-m*/*DIV12*")]:
        row(path.stem, read(path), 0 if path.stem == BESIDE_SPIKELAB else None)
    for bursts, size in ((20, 10), (250, 10), (1000, 10), (4000, 10), (250, 40), (250, 160)):
        spikes = simulate_well(Culture("two_paths", bursts=bursts, spikes_per_burst=size)).spikes
        row("Simulated", spikes, 100 if bursts == 20 else None)


if __name__ == "__main__":
    main()
