"""Recordings made of real waveforms, read from the folder that EIGENSPIKE_TEST_DATA names."""

import gzip
import os
from pathlib import Path

import h5py
import numpy as np
from generated import AMPLITUDE_SD, REFRACTORY_S, GroundTruth, contacts, probe_at, wrapped
from scipy import signal
from scipy.cluster.vq import kmeans2
from scipy.interpolate import CubicSpline
from scipy.io import loadmat, wavfile
from scipy.stats import median_abs_deviation

PHASES = 8  # places between two samples at which a spike can fall
PEAKS_SD = {1: (5, 8, 14), 4: (3, 4, 5, 7, 10, 16)}  # of planted neurons, on a wire and a tetrode
SECOND_LOBE = 0.7  # of the peak, at most
MOST_ALIKE = 0.9  # the largest cosine between a planted waveform and any other in the recording


def recorded32(seed: int, units: int = 30, duration_s: int = 180) -> GroundTruth:
    """Kilosort's sample waveforms at 40 to 200 µV. Its other 46 fire unscored at 5 to 18 µV."""
    rng, rate_hz = np.random.default_rng(seed), 25_000.0
    shapes, positions_um = sample_waveforms(rng)
    traces = background(rng, positions_um, int(duration_s * rate_hz), rate_hz)
    trains = []
    for shape in shapes:
        scored = len(trains) < units
        peak_uv = np.exp(rng.uniform(*np.log([40, 200]))) if scored else rng.uniform(5, 18)
        trains.append(_fire(rng, traces, shape * peak_uv, rng.uniform(1, 12), rate_hz))
    return GroundTruth(*wrapped(traces, probe_at(positions_um), trains[:units], rate_hz))


def sample_waveforms(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Kilosort's 76 waveforms at 25 kHz, shuffled, and the positions of their contacts."""
    sample = loadmat(public_file("kilosort-templates/simulation_parameters.mat"))
    positions_um = np.c_[sample["xc"].ravel(), sample["yc"].ravel()].astype(float)
    return tapered(rng.permutation(np.moveaxis(sample["waves"][20:], 2, 0))), positions_um


def locust(seed: int) -> GroundTruth:
    traces = np.fromfile(public_file("locust/locust_trial_01.raw"), "<i2").reshape(-1, 4)
    return _planted_in(traces, 15_000.0, seed)


def locust20(seed: int) -> GroundTruth:
    files = [public_file(f"locust-20s/Locust_{channel}.dat.gz") for channel in range(1, 5)]
    traces = [np.frombuffer(gzip.decompress(file.read_bytes()), "<f8") for file in files]
    return _planted_in(np.column_stack(traces), 15_000.0, seed)


def human_wire(seed: int) -> GroundTruth:
    with h5py.File(public_file("human-microwire/elec18.mat")) as file:
        return _planted_in(file["data"][:].reshape(-1, 1), 30_000.0, seed)


def insect_wire(seed: int) -> GroundTruth:
    rate_hz, trace = wavfile.read(public_file("backyard-brains/rate_coding.wav"))
    return _planted_in(trace[:, None], float(rate_hz), seed)


def purkinje(seed: int) -> GroundTruth:
    trace = np.fromfile(public_file("purkinje-cell-attached/purkinje_cell_attached.raw"), "<f4")
    return _planted_in(trace[:, None], 15_000.0, seed)


def _planted_in(real: np.ndarray, rate_hz: float, seed: int) -> GroundTruth:
    """A real wire or tetrode, plus neurons made by changing its own large ones."""
    rng, traces, channels = np.random.default_rng(seed), real.astype(float), real.shape[1]
    spike_band = signal.butter(2, 200, "high", fs=rate_hz, output="sos")
    filtered = signal.sosfiltfilt(spike_band, traces, axis=0)
    noise_sd = median_abs_deviation(filtered, scale="normal").mean()
    residents = _large_units(filtered / noise_sd, rate_hz)
    planted, trains = [], []
    for peak_sd in PEAKS_SD[channels]:
        planted.append(_stranger(rng, residents, planted))
        waveform = planted[-1] * peak_sd * noise_sd
        trains.append(_fire(rng, traces, waveform, rng.uniform(4, 10), rate_hz))
    side = round(channels**0.5)
    recording, sorting = wrapped(traces, contacts(side, side), trains, rate_hz)
    # The files state no gain. Whole steps are kept, and others are made fine beside the noise.
    step = 1.0 if real.dtype.kind == "i" else noise_sd / 50
    return GroundTruth(recording, sorting, microvolts_per_step=step, complete=False)


def public_file(name: str) -> Path:
    default = Path(__file__).resolve().parents[3] / "shared" / "data"
    path = Path(os.environ.get("EIGENSPIKE_TEST_DATA", default)) / name
    if not path.is_file():
        raise FileNotFoundError(f"set EIGENSPIKE_TEST_DATA to a folder that holds {name}")
    return path


def tapered(shapes: np.ndarray) -> np.ndarray:
    """(unit, sample, channel) waveforms that start and end at zero, with a peak of one."""
    shapes = shapes * signal.windows.tukey(shapes.shape[1], 0.4)[:, None]
    return shapes / np.abs(shapes).max(axis=(1, 2), keepdims=True)


def background(
    rng: np.random.Generator, positions_um: np.ndarray, samples: int, rate_hz: float
) -> np.ndarray:
    """10 µV of noise that neighbours partly share, over a common field potential and mains hum."""
    apart_um = np.linalg.norm(positions_um - positions_um[:, None], axis=2)
    covariance = 100 * np.where(apart_um == 0, 1, 0.4 * np.exp(-apart_um / 40))
    noise = rng.standard_normal((samples, len(positions_um)), np.float32)
    noise = noise @ np.linalg.cholesky(covariance).T.astype(np.float32)
    noise = signal.sosfilt(signal.butter(3, 7500, fs=rate_hz, output="sos"), noise, axis=0)
    field_uv = signal.lfilter([5.0], [1, -0.9995], rng.standard_normal(samples))
    hum_uv = 30 * np.sin(2 * np.pi * 50 / rate_hz * np.arange(samples))
    noise += (field_uv + hum_uv)[:, None]
    return noise


def _fire(
    rng: np.random.Generator,
    traces: np.ndarray,
    waveform: np.ndarray,
    firing_hz: float,
    rate_hz: float,
) -> np.ndarray:
    """Add a steady train to `traces`, off the sample grid. Returns the samples of its peaks."""
    plenty = int(15 * len(traces) / rate_hz)
    starts = np.cumsum(REFRACTORY_S + rng.exponential(1 / firing_hz, plenty)) * rate_hz
    starts = starts[starts < len(traces) - len(waveform)].astype(np.int64)
    upsampled = signal.resample_poly(waveform, PHASES, 1)
    for start in starts:
        shifted = upsampled[rng.integers(PHASES) :: PHASES]
        traces[start : start + len(shifted)] += shifted * rng.normal(1, AMPLITUDE_SD)
    return starts + np.abs(waveform).max(axis=1).argmax()


def _large_units(traces_sd: np.ndarray, rate_hz: float) -> np.ndarray:
    """Median waveforms of the spikes beyond 6 SD, grouped by k-means and not by any sorter."""
    ms = round(rate_hz / 1000)
    window, around_peak = np.arange(-3 * ms, 3 * ms + 1), slice(5 * ms // 2, 4 * ms)
    peaks, _ = signal.find_peaks(np.abs(traces_sd).max(axis=1), height=6, distance=3 * ms)
    peaks = peaks[(peaks > window.size) & (peaks < len(traces_sd) - window.size)]
    spikes = traces_sd[peaks[:, None] + window]
    rows, count = spikes[:, around_peak].reshape(len(spikes), -1), len(PEAKS_SD[spikes.shape[2]])
    _, groups = kmeans2(rows, count, 50, minit="++", seed=0)
    common = np.flatnonzero(np.bincount(groups) >= 30)
    medians = np.array([np.median(spikes[groups == group], axis=0) for group in common])
    # Noise left in a median would be a fingerprint that no real neuron has.
    smooth = np.linalg.svd(np.hstack(medians))[0][:, :3]
    shapes = tapered(smooth @ smooth.T @ medians)
    # With two lobes of nearly one size, a sorter could rightly time a spike by either.
    others = shapes * np.sign(shapes[:, 3 * ms].sum(axis=1))[:, None, None] < 0
    other_peaks = np.abs(shapes * others).max(axis=(1, 2), keepdims=True)
    return shapes * np.where(others, np.minimum(SECOND_LOBE / other_peaks, 1), 1)


def _stranger(
    rng: np.random.Generator, residents: np.ndarray, planted: list[np.ndarray]
) -> np.ndarray:
    """A resident, changed until it is like no other neuron.

    On a tetrode its channels are shuffled and rescaled. On a wire it is stretched, or inverted.
    """
    lags = np.arange(residents.shape[1]) - residents.shape[1] // 2
    others = np.array([other.ravel() / np.linalg.norm(other) for other in [*residents, *planted]])
    for _ in range(10_000):
        shape = rng.choice(residents)
        if shape.shape[1] > 1:
            shape = rng.permutation(shape, axis=1) * rng.uniform(0.4, 1, shape.shape[1])
        else:
            stretched = CubicSpline(lags * rng.uniform(0.6, 1.6), shape, extrapolate=False)(lags)
            shape = tapered(np.nan_to_num(stretched)[None])[0] * rng.choice([-1, 1])
        if (others @ shape.ravel()).max() < MOST_ALIKE * np.linalg.norm(shape):
            return shape / np.abs(shape).max()
    raise RuntimeError("no room for another distinct neuron in this recording")
