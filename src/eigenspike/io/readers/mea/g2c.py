"""The HDF5 layout of Eglen's MEA collections: `spikes` by electrode, split by `sCount`."""

from pathlib import Path

import h5py
import numpy as np

from eigenspike.data import InputError, SpikeTrains
from eigenspike.io.arrays.hdf5 import load, texts
from eigenspike.io.geometry.plates import axion_plate, with_whole_plate
from eigenspike.io.options import Kinds, ReadOptions
from eigenspike.io.trains import in_seconds, make_trains


def read(path: Path, options: ReadOptions, want: Kinds) -> SpikeTrains:
    with h5py.File(path) as file:
        times_s = in_seconds(load(file["spikes"]).ravel(), options, "s")
        counts = load(file["sCount"]).ravel().astype(np.int64)
        names = texts(file["names"]) if "names" in file else list(map(str, range(len(counts))))
        positions = load(file["epos"]).reshape(2, -1).T.astype(float) if "epos" in file else None
        observed_s = load(file["recordingtime"]) if "recordingtime" in file else None
        wells = texts(file["well"]) if "well" in file else []
        array = " ".join(texts(file["array"])) if "array" in file else ""
    if counts.sum() != len(times_s) or (counts < 0).any() or len(names) != len(counts):
        raise InputError(
            f"Its sCount lists {counts.sum():,} spikes on {len(counts)} electrodes, but it holds "
            f"{len(times_s):,} spikes and {len(names)} names."
        )
    trains = make_trains(
        times_s,
        np.repeat(np.arange(len(counts), dtype=np.int32), counts),
        names,
        observed_s=observed_s,
        positions_um=positions if positions is not None and np.isfinite(positions).all() else None,
    )
    # On a plate, `epos` is a drawing of all the wells at 200 µm, whatever the plate's own pitch.
    return with_whole_plate(trains, axion_plate(array) if "Axion" in array else None, wells)
