"""CPU time and memory of the burst analysis on a large array, and over 6 to 48 hours.

    python benchmarks/burst_scale.py [--only array 6h 24h 48h] [--ways ordered trains command]

Each row runs in a fresh process (Linux). Bursts take two opposite paths. The ways are:

- ordered: `analyze_bursts` on spikes that are in time order.
- trains: the same on spikes that are listed electrode by electrode.
- command: `eigenspike bursts` on an HDF5 file of those, with imports, report and saving.

Working memory is the peak of resident memory, less what the process held before it had read any
spikes, less those spikes (12 bytes each), and less the result, which has a row for every burst.
"""

import argparse
import contextlib
import io
import pickle
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path

import h5py
import numpy as np

from eigenspike import analyze_bursts, load
from eigenspike.data import SpikeTrains

TONIC_HZ = 0.3
CASES = {  # electrodes, bursts, spikes of an electrode in each, seconds
    "array": (4096, 600, 3, 1800),
    "busy-array": (4096, 600, 10, 1800),
    **{f"{hours}h": (60, 3600 * hours, 3, 3600 * hours) for hours in (6, 24, 48)},
}


def culture(electrodes, bursts, spikes, seconds):
    rng = np.random.default_rng(0)
    positions_um = 60.0 * np.column_stack(divmod(np.arange(electrodes), np.ceil(electrodes**0.5)))
    bursts_s = (np.arange(1, bursts + 1) + rng.uniform(-0.2, 0.2, bursts)) * seconds / (bursts + 1)
    forwards = rng.random(bursts) < 0.5
    evoked, tonic = round(bursts * spikes), round(TONIC_HZ * seconds)
    trains_s = np.empty((electrodes, evoked + tonic))
    for train_s, along in zip(trains_s, positions_um[:, 0] / positions_um.max(), strict=True):
        burst = rng.integers(bursts, size=evoked)
        lags_s = 0.03 * np.where(forwards[burst], along, 1 - along) + rng.gamma(2, 0.028, evoked)
        train_s[:] = np.sort(np.r_[bursts_s[burst] + lags_s, rng.uniform(0, seconds, tonic)])
    sources = np.arange(electrodes, dtype=np.int32).repeat(evoked + tonic)
    names, observed_s = tuple(f"e{n}" for n in range(electrodes)), np.array([[0.0, seconds]])
    return SpikeTrains(trains_s.ravel(), sources, names, observed_s, None, positions_um)


def prepare(case, way, path):
    spikes = culture(*CASES[case])
    if way == "command":
        with h5py.File(path, "w") as file:
            file["spikes"], file["sCount"] = spikes.times_s, np.bincount(spikes.sources)
            file["names"], file["epos"] = np.array(spikes.names, "S"), spikes.positions_um.T
            file["recordingtime"] = spikes.observed_s[0]
        return len(spikes.times_s)
    order = np.argsort(spikes.times_s, stable=True) if way == "ordered" else slice(None)
    with path.open("wb") as file:
        spikes = replace(spikes, times_s=spikes.times_s[order], sources=spikes.sources[order])
        pickle.dump(spikes, file, protocol=5)
    return len(spikes.times_s)


def peak_mb():
    """Unlike `ru_maxrss`, this is not inherited from the parent."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def measure(way, path):
    """CPU seconds, the peak memory before and after, and the size of the result."""
    analyze_bursts(culture(16, 30, 10, 90))  # loads the kernels
    before_mb, start_s, result = peak_mb(), 0, None
    if way == "command":
        sys.argv = ["eigenspike", "bursts", str(path), "-o", str(path.with_suffix(""))]
        with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
            entry_points(group="console_scripts")["eigenspike"].load()()
    else:
        with path.open("rb") as file:
            spikes = pickle.load(file)
        start_s = time.process_time()
        result = analyze_bursts(spikes)
    cpu_s, after_mb = time.process_time() - start_s, peak_mb()
    well = (result or load(path.with_suffix(""))).well()
    assert well.verdict == "several_paths"
    return cpu_s, before_mb, after_mb, len(pickle.dumps(well)) / 1e6


def main():
    ways = ["ordered", "trains", "command"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--ways", nargs="+", choices=ways, default=ways)
    args = parser.parse_args()
    print("| Case | Spikes | Way | CPU seconds | Peak, MB | Input | Result | Working |")
    print("|" + "---|" * 8)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for case, way in ((case, way) for case in args.only for way in args.ways):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "spikes.h5"
                spikes = fresh.submit(prepare, case, way, path).result()
                cpu_s, before_mb, after_mb, result_mb = fresh.submit(measure, way, path).result()
            input_mb = 12 * spikes / 1e6
            sizes_mb = after_mb, input_mb, result_mb, after_mb - before_mb - input_mb - result_mb
            cells = " | ".join(f"{size_mb:,.0f}" for size_mb in sizes_mb)
            print(f"| {case} | {spikes:,} | {way} | {cpu_s:.1f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
