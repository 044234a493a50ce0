"""Recordings from SpikeInterface's generator: shanks, still or drifting, and bursting cultures."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from probeinterface import Probe, generate_multi_columns_probe
from spikeinterface.core import BaseRecording, BaseSorting, NumpyRecording, NumpySorting
from spikeinterface.core.generate import generate_unit_locations
from spikeinterface.generation import generate_drifting_recording, make_one_displacement_vector

AMPLITUDE_SD = 0.1
REFRACTORY_S = 0.003
MOTION_HZ = 5.0
PATCH, PATCH_PITCH_UM = 16, (17.5, 17.5)


@dataclass(frozen=True)
class GroundTruth:
    recording: BaseRecording  # in µV
    sorting: BaseSorting
    microvolts_per_step: float = 0.195
    gains: np.ndarray | None = None  # (spike,) how much of its rested size a spike has
    complete: bool = True  # False where the voltage also holds neurons that are not scored
    drifting: tuple[bool, ...] = (False,)  # for each shank; the peers are told


@dataclass(frozen=True)
class Drift:
    """Movement along the shank."""

    course: Callable[[float], np.ndarray]  # duration -> places from -0.5 to 0.5, at MOTION_HZ
    span_um: int
    share_at_tip: float = 1.0  # the top of the shank moves the whole span, the tip this much of it


def zigzag(duration_s: float) -> np.ndarray:
    return -make_one_displacement_vector("zigzag", duration_s, t_start_drift=30.0, period_s=200)


def ramp(duration_s: float) -> np.ndarray:
    return np.linspace(-0.5, 0.5, round(duration_s * MOTION_HZ))


def jump(duration_s: float) -> np.ndarray:
    return np.where(ramp(duration_s) < 0.07, -0.5, 0.5)  # a little after the middle


STILL = Drift(ramp, span_um=0)


def contacts(columns: int, rows: int, pitch_um: tuple[float, float] = (25, 20)) -> Probe:
    probe = generate_multi_columns_probe(columns, rows, xpitch=pitch_um[0], ypitch=pitch_um[1])
    probe.set_device_channel_indices(np.arange(columns * rows))
    return probe


def probe_at(positions_um: np.ndarray) -> Probe:
    probe = Probe()
    probe.set_contacts(positions_um)
    probe.set_device_channel_indices(np.arange(len(positions_um)))
    return probe


def wrapped(
    traces: np.ndarray, probe: Probe, trains: list[np.ndarray], rate_hz: float
) -> tuple[NumpyRecording, NumpySorting]:
    recording = NumpyRecording(traces, rate_hz)
    recording.set_probe(probe)
    return recording, NumpySorting.from_unit_dict(dict(enumerate(trains)), rate_hz)


def shank(
    seed: int, channels: int, units: int, duration_s: float, drift: Drift = STILL
) -> GroundTruth:
    """Neurons firing steadily at 1 to 12 Hz beside two columns of contacts, at 30 kHz."""
    probe = contacts(2, channels // 2) if channels > 1 else contacts(1, 1)
    return _steady(seed, probe, units, duration_s, 30_000.0, drift)


def grid(seed: int, side: int, duration_s: int) -> GroundTruth:
    """A square CMOS array at 20 kHz: copies of one patch, each rolled to another point in time."""
    patch = _steady(
        seed, contacts(PATCH, PATCH, PATCH_PITCH_UM), PATCH**2 // 5, duration_s, 20_000.0
    )
    traces, tiles = patch.recording.get_traces(), side // PATCH
    rolls = np.arange(tiles**2) * len(traces) // tiles**2
    corners_um = np.argwhere(np.ones((tiles, tiles))) * PATCH * PATCH_PITCH_UM
    positions_um = (corners_um[:, None] + patch.recording.get_channel_locations()).reshape(-1, 2)
    copies = np.hstack([np.roll(traces, roll, 0) for roll in rolls])
    own = list(map(patch.sorting.get_unit_spike_train, patch.sorting.unit_ids))
    trains = [np.sort((train + roll) % len(traces)) for roll in rolls for train in own]
    return GroundTruth(*wrapped(copies, probe_at(positions_um), trains, 20_000.0))


def _steady(
    seed: int, probe: Probe, units: int, duration_s: float, rate_hz: float, drift: Drift = STILL
) -> GroundTruth:
    places_um = _places_beside(probe, units, seed)
    _, recording, sorting = generate_drifting_recording(
        units,
        duration_s,
        rate_hz,
        probe=probe,
        unit_locations=places_um,
        displacement_data=_displacements(drift, places_um[:, 1], duration_s),
        generate_sorting_kwargs={"firing_rates": (1.0, 12.0), "refractory_period_ms": 3.0},
        amplitude_std=AMPLITUDE_SD,
        seed=seed,
    )
    return GroundTruth(recording, sorting, drifting=(drift is not STILL,))


def culture(seed: int, fading: bool = False) -> GroundTruth:
    """A 4 × 4 well with two neurons an electrode, at 12.5 kHz. Bursts cross it in 30 ms."""
    rng, probe = np.random.default_rng(seed), contacts(4, 4, (350, 350))
    homes_um = probe.contact_positions.repeat(2, axis=0)
    beside_um = homes_um + rng.uniform(-10, 10, homes_um.shape)
    places_um = np.c_[beside_um, rng.uniform(5, 20, len(homes_um))]
    delays_s = 0.030 * homes_um[:, 0] / homes_um[:, 0].max()
    return _bursting(rng, seed, probe, places_um, delays_s, 12_500.0, fading)


def fading_tetrode(seed: int, units: int = 8) -> GroundTruth:
    """Neurons that burst together on one tetrode, so that shrunken spikes also overlap."""
    rng, probe = np.random.default_rng(seed), contacts(2, 2)
    places_um = _places_beside(probe, units, seed)
    return _bursting(rng, seed, probe, places_um, np.zeros(units), 30_000.0, fading=True)


def _places_beside(probe: Probe, units: int, seed: int) -> np.ndarray:
    return generate_unit_locations(
        units,
        probe.contact_positions,
        margin_um=20.0,
        minimum_z=5.0,
        maximum_z=35.0,
        minimum_distance=15.0,
        seed=seed,
    )


def _displacements(drift: Drift, heights_um: np.ndarray, duration_s: float) -> tuple:
    """The generator's `displacement_data`, with a waveform for every micrometre of the way."""
    course_um = np.outer(drift.course(duration_s), [0.0, drift.span_um])
    shares = np.interp(heights_um, [heights_um.min(), heights_um.max()], [drift.share_at_tip, 1])
    stops_um = np.outer(np.linspace(0.5, -0.5, drift.span_um + 1), [0.0, drift.span_um])
    return None, course_um[:, :, None], shares[:, None], MOTION_HZ, stops_um


def _bursting(
    rng: np.random.Generator,
    seed: int,
    probe: Probe,
    places_um: np.ndarray,
    delays_s: np.ndarray,
    rate_hz: float,
    fading: bool,
    duration_s: float = 300.0,
) -> GroundTruth:
    """A network burst about every 3 s, with 3 to 10 spikes a neuron, over 0.3 Hz between them."""
    onsets_s = np.arange(2, duration_s - 2, 3.0)
    onsets_s += rng.uniform(-1, 1, onsets_s.size)
    trains = []
    for delay_s in delays_s:
        joined_s = onsets_s.repeat(rng.poisson(rng.uniform(3, 10), onsets_s.size)) + delay_s
        inside_s = joined_s + rng.gamma(2, 0.03, joined_s.size)
        between_s = rng.uniform(0.1, duration_s - 0.1, int(0.3 * duration_s))
        times_s = np.sort(np.r_[inside_s, between_s])
        rested = np.diff(times_s, prepend=0) > REFRACTORY_S
        trains.append((times_s[rested] * rate_hz).astype(np.int64))
    sorting = NumpySorting.from_unit_dict(dict(enumerate(trains)), rate_hz)

    gains, sizes = None, {"amplitude_std": AMPLITUDE_SD}
    if fading:
        units = sorting.to_spike_vector()["unit_index"]
        gains = np.empty(units.size)
        for unit, train in enumerate(trains):
            gains[units == unit] = _fading_gains(train / rate_hz)
        sizes = {"amplitude_factor": gains * rng.normal(1, AMPLITUDE_SD, gains.size)}
    _, recording, _ = generate_drifting_recording(
        duration=duration_s,
        sampling_frequency=rate_hz,
        probe=probe,
        unit_locations=places_um,
        displacement_data=_displacements(STILL, places_um[:, 1], duration_s),
        sorting=sorting,
        seed=seed,
        **sizes,
    )
    return GroundTruth(recording, sorting, gains=gains)


def _fading_gains(times_s: np.ndarray, floor: float = 0.5, recovery_s: float = 0.2) -> np.ndarray:
    """Each spike takes the next halfway to the floor: about 0.6 of full size late in a burst."""
    gains = [1.0]
    for interval_s in np.diff(times_s):
        loss = 1 - (gains[-1] + floor) / 2
        gains.append(1 - loss * np.exp(-interval_s / recovery_s))
    return np.array(gains)
