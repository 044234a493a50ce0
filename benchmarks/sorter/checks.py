"""Measure eigenspike alone: how it scales, how long its command takes, and how a model travels."""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from cases import CASES, prepared
from compare import run_sorter
from folders import Folder
from generated import grid, shank
from scoring import Spikes, score
from sorters import OURS
from summary import markdown

import eigenspike


def warm_result(folder: Folder) -> Spikes:
    if not run_sorter(OURS, folder):
        sys.exit(1)
    return folder.spikes(OURS)


def scaling(directory: Path, seed: int, channels: int, duration_s: int) -> str:
    """Ten times the duration, then ten times the channels at the same density of neurons."""
    folders = []
    for wider, longer in ((1, 1), (1, 10), (10, 1)):
        width, length_s = channels * wider, duration_s * longer
        recipe = partial(shank, channels=width, units=width * 5 // 4, duration_s=length_s)
        folders.append(prepared(directory, f"scale{width}x{length_s}", seed, recipe))
    return _growth(folders)


def wide(directory: Path, seed: int, duration_s: int) -> str:
    """1,024 and then 4,096 channels on a dense grid."""
    recipes = {side: partial(grid, side=side, duration_s=duration_s) for side in (32, 64)}
    return _growth(
        [prepared(directory, f"grid{n}x{duration_s}", seed, each) for n, each in recipes.items()]
    )


def _growth(folders: list[Folder]) -> str:
    rows, base_s = [], None
    for folder in folders:
        found, info = warm_result(folder), folder.info
        base_s = base_s or float(found["seconds"])
        accuracy = score(folder.spikes("truth"), found, info["rate_hz"]).accuracy
        times = [f"{found['seconds']:.2f}", f"{found['seconds'] / base_s:.1f}"]
        load = [f"{found['busy_cores']:.1f}", f"{found['peak_mb']:.0f}"]
        rows.append(
            [f"{info['channels']} × {info['seconds']:.0f}", *times, *load, f"{accuracy:.3f}"]
        )
    header = ["Channels × s", "Seconds", "Time ratio", "Cores busy", "Peak MB", "Accuracy"]
    return markdown(header, rows)


def waiting(directory: Path, seed: int, cases: list[str]) -> str:
    """The whole command, report included: with no compiled code, and then the best of three."""
    rows = []
    for case in cases:
        folder = prepared(directory, case, seed)
        sort_s = float(warm_result(folder)["seconds"])
        with tempfile.TemporaryDirectory() as cache:
            first_s = _command_seconds(folder, NUMBA_CACHE_DIR=cache)
            later_s = min(_command_seconds(folder, NUMBA_CACHE_DIR=cache) for _ in range(3))
        seconds = (sort_s, later_s, later_s - sort_s, first_s, first_s - later_s)
        rows.append([f"`{case}`", *(f"{value:.2f}" for value in seconds)])
    header = ["Case", "Sort (s)", "Command (s)", "Overhead (s)", "First run (s)", "Compiling (s)"]
    return markdown(header, rows)


def long(directory: Path, seed: int, minutes: int) -> str:
    """The whole command on the minute of `probe384`, repeated. Unix only, for its memory."""
    import resource

    minute, folder = (
        prepared(directory, "probe384", seed),
        Folder(directory / f"long{minutes}-{seed}"),
    )
    if not folder.path.exists():
        shutil.copytree(minute.path, folder.path)
        with folder.raw.open("ab") as raw:
            for _ in range(minutes - 1):
                with minute.raw.open("rb") as source:
                    shutil.copyfileobj(source, raw)
    _command_seconds(minute)  # compiles
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, after = _command_seconds(folder), resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    peak_mb = after.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    row = [f"384 × {60 * minutes}", f"{seconds:.1f}", f"{cpu_s / seconds:.1f}", f"{peak_mb:.0f}"]
    return markdown(["Channels × s", "Command (s)", "Cores busy", "Peak MB"], [row])


def _command_seconds(folder: Folder, **environment: str) -> float:
    info = folder.info
    command = [shutil.which("eigenspike", path=sysconfig.get_path("scripts")), "sort", folder.raw]
    command += ["--rate", info["rate_hz"], "--channels", info["channels"]]
    command += ["--dtype", info["dtype"], "--probe", folder.probe]
    with tempfile.TemporaryDirectory() as scratch:
        began = time.perf_counter()
        subprocess.run(
            [*map(str, command), "-o", f"{scratch}/sort"],
            env=os.environ | environment,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return time.perf_counter() - began


def reuse(directory: Path, seeds: list[int], cases: list[str]) -> str:
    """Each recording's halves stand for two recordings of the same neurons."""
    rows = []
    for case in cases:
        figures = np.mean([_second_half(prepared(directory, case, seed)) for seed in seeds], axis=0)
        rows.append([f"`{case}`", *(f"{value:.3f}" for value in figures)])
    return markdown(["Case", "Fresh fit", "Earlier model", "Neurons keeping their number"], rows)


def _second_half(folder: Folder) -> tuple[float, float, float]:
    """Its accuracy by its own model and by the first half's, and the share of numbers kept."""
    traces, truth, rate_hz = folder.traces(), folder.spikes("truth"), folder.info["rate_hz"]
    middle = len(traces) // 2
    late = truth["samples"] >= middle
    first = {"samples": truth["samples"][~late], "units": truth["units"][~late]}
    second = {"samples": truth["samples"][late] - middle, "units": truth["units"][late]}

    sort = partial(eigenspike.sort, rate_hz=rate_hz, probe=folder.probe)
    earlier = sort(traces[:middle])
    before = score(first, vars(earlier.spikes), rate_hz)
    fresh = score(second, vars(sort(traces[middle:]).spikes), rate_hz)
    reused = score(second, vars(sort(traces[middle:], model=earlier).spikes), rate_hz)
    kept = (reused.matches == before.matches)[before.matches >= 0]
    return fresh.accuracy, reused.accuracy, kept.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    def options_of(check):
        command = commands.add_parser(check.__name__, help=check.__doc__)
        command.set_defaults(check=check)
        command.add_argument("directory", metavar="DIR", type=Path)
        return command.add_argument

    add = options_of(scaling)
    add("--seed", type=int, default=11)
    add("--channels", type=int, default=32, help="of the smallest recording; an even number")
    add("--duration-s", type=int, default=60, help="of the smallest recording")
    add = options_of(wide)
    add("--seed", type=int, default=11)
    add("--duration-s", type=int, default=20)
    add = options_of(long)
    add("--seed", type=int, default=11)
    add("--minutes", type=int, default=10)
    add = options_of(waiting)
    add("--seed", type=int, default=11)
    add("--cases", nargs="+", choices=CASES, default=["probe32"])
    add = options_of(reuse)
    add("--seeds", nargs="+", type=int, default=[11, 12, 13])
    add("--cases", nargs="+", choices=CASES, default=["tetrode", "culture", "probe32"])

    asked = vars(parser.parse_args())
    print(asked.pop("check")(**asked))


if __name__ == "__main__":
    main()
