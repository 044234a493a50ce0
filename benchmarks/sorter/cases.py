"""The benchmark's recordings by name. A seed fixes the neurons, their spikes and the noise."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tissue
from folders import Folder
from generated import (
    Drift,
    GroundTruth,
    culture,
    fading_tetrode,
    jump,
    probe_at,
    ramp,
    shank,
    zigzag,
)
from planted import human_wire, insect_wire, locust, locust20, purkinje, recorded32
from probeinterface import write_probeinterface

Recipe = Callable[[int], GroundTruth]

_probe32 = partial(shank, channels=32, units=40, duration_s=300)
_tetrode = partial(shank, channels=4, units=10, duration_s=300)

CASES: dict[str, Recipe] = {
    "wire": partial(shank, channels=1, units=4, duration_s=300),
    "tetrode": _tetrode,
    "culture": culture,
    "recorded32": recorded32,
    "probe32": _probe32,
    "drift32": partial(_probe32, drift=Drift(zigzag, span_um=30)),
    "probe128": partial(shank, channels=128, units=150, duration_s=120),
    "probe384": partial(shank, channels=384, units=400, duration_s=60),
    "drift_ramp": partial(_probe32, drift=Drift(ramp, span_um=40)),
    "drift_jump": partial(_probe32, drift=Drift(jump, span_um=24)),
    "drift_uneven": partial(_probe32, drift=Drift(zigzag, span_um=40, share_at_tip=0.0)),
    "fading_culture": partial(culture, fading=True),
    "fading_tetrode": fading_tetrode,
    "locust": locust,
    "locust20": locust20,
    "human_wire": human_wire,
    "insect_wire": insect_wire,
    "purkinje": purkinje,
    "hippocampus": tissue.hippocampus,
    "neuropixels": tissue.neuropixels,
    "dense_array": tissue.dense_array,
    "complex_spikes": tissue.complex_spikes,
    "stimulated_well": lambda seed: tissue.stimulated(culture(seed), seed),
    "averaged_tetrode": lambda seed: tissue.common_average(_tetrode(seed)),
    "averaged_well": lambda seed: tissue.common_average(culture(seed)),
    "four_shanks": tissue.four_shanks,
}


def prepared(directory: Path, case: str, seed: int, recipe: Recipe | None = None) -> Folder:
    """The folder of a case, which is made unless it is already there."""
    folder = Folder(directory / f"{case}-{seed}")
    if not (folder.path / "info.json").exists():
        _write((recipe or CASES[case])(seed), folder, case)
    return folder


def _write(truth: GroundTruth, folder: Folder, case: str) -> None:
    folder.path.mkdir(parents=True, exist_ok=True)
    recording = truth.recording
    samples, second = recording.get_num_samples(), int(recording.sampling_frequency)
    with folder.raw.open("wb") as raw:
        for first in range(0, samples, second):
            traces_uv = recording.get_traces(0, first, min(first + second, samples))
            steps = np.rint(traces_uv / truth.microvolts_per_step)
            raw.write(np.clip(steps, -(2**15), 2**15 - 1).astype("<i2").tobytes())
    write_probeinterface(folder.probe, recording.get_probe())
    if len(truth.drifting) > 1:
        _write_shanks(truth, folder, case)
    spikes = truth.sorting.to_spike_vector()
    columns = {"samples": spikes["sample_index"], "units": spikes["unit_index"]}
    if truth.gains is not None:
        columns["gains"] = truth.gains
    np.savez(folder.spikes_file("truth"), **columns)
    info = {
        "case": case,
        "rate_hz": recording.sampling_frequency,
        "dtype": "int16",
        "channels": recording.get_num_channels(),
        "seconds": recording.get_total_duration(),
        "microvolts_per_step": truth.microvolts_per_step,
        "complete": truth.complete,
        "drifting": any(truth.drifting),
    }
    (folder.path / "info.json").write_text(json.dumps(info))  # last: it marks the folder as whole


def _write_shanks(truth: GroundTruth, folder: Folder, case: str) -> None:
    """Each shank as a recording of its own, for the peers."""
    whole = truth.recording
    shanks = whole.get_probe().shank_ids
    for name, drifting in zip(np.unique(shanks), truth.drifting, strict=True):
        recording = whole.select_channels(whole.channel_ids[shanks == name])
        recording.set_probe(probe_at(recording.get_channel_locations()))
        own = replace(truth, recording=recording, drifting=(drifting,))
        _write(own, Folder(folder.path / f"shank{name}"), case)
