"""Checking cut waveforms, and finding what in each group can be sorted."""

from dataclasses import replace

import numpy as np

from eigenspike.data import InputError, Waveforms
from eigenspike.preprocessing.noise import MAD_PER_SD
from eigenspike.sorting.snippets.model import Scaling, WaveformModel

FEWEST_SAMPLES, MOST_SAMPLES, MOST_CHANNELS = 6, 1024, 512


def voltage_unit(waveforms: Waveforms) -> str:
    return "steps" if waveforms.microvolts_per_step is None else "µV"


def gains_of(waveforms: Waveforms, group: int) -> np.ndarray:
    if waveforms.microvolts_per_step is None:
        return np.ones(waveforms.values.shape[2])
    return waveforms.microvolts_per_step[group].astype(float)


def in_groups(waveforms: Waveforms, names: tuple[str, ...]) -> Waveforms:
    """The same waveforms, numbered by `names`, which hold their own groups and maybe more."""
    numbers = np.array([names.index(name) for name in waveforms.group_names])

    def by_name(values: np.ndarray | None, fill: float) -> np.ndarray | None:
        if values is None:
            return None
        rows = np.full((len(names), *values.shape[1:]), fill)
        rows[numbers] = values
        return rows

    return replace(
        waveforms,
        groups=numbers[waveforms.groups],
        group_names=names,
        microvolts_per_step=by_name(waveforms.microvolts_per_step, 1.0),
        positions_um=by_name(waveforms.positions_um, np.nan),
    )


def check_waveforms(waveforms: Waveforms) -> None:
    _, samples, channels = waveforms.values.shape
    if waveforms.values.dtype.kind not in "iuf":
        raise InputError(f"Waveforms must be real numbers, not {waveforms.values.dtype}.")
    if not (FEWEST_SAMPLES <= samples <= MOST_SAMPLES and 1 <= channels <= MOST_CHANNELS):
        raise InputError(
            f"A cut spike needs {FEWEST_SAMPLES} to {MOST_SAMPLES} samples on at most "
            f"{MOST_CHANNELS} channels, but these have {samples} on {channels}; check `axes`."
        )


def check_model(waveforms: Waveforms, model: WaveformModel) -> None:
    _, samples, channels = waveforms.values.shape
    strangers = [name for name in waveforms.group_names if name not in model.group_names]
    rates = (model.rate_hz, waveforms.rate_hz)
    if model.shape != (samples, channels):
        fault = "its spikes have {} samples on {} channels, these {} on {}"
        fault = fault.format(*model.shape, samples, channels)
    elif rates[0] and rates[1] and abs(rates[0] / rates[1] - 1) > 0.01:
        fault = f"it was fitted at {rates[0]:g} Hz, and these are sampled at {rates[1]:g} Hz"
    elif model.voltage_unit != voltage_unit(waveforms):
        fault = f"it was fitted in {model.voltage_unit}, and these are in {voltage_unit(waveforms)}"
    elif strangers:
        fault = f"it has no group named {strangers[0]!r}"
    else:
        return
    raise InputError(f"The model does not suit these waveforms: {fault}. Sort them afresh.")


def channel_faults(values: np.ndarray) -> dict[int, str]:
    """Why each channel of a sample of (spike, sample, channel) values carries nothing new."""
    faults: dict[int, str] = {}
    seen: set[bytes] = set()
    whole = np.isfinite(values).all(axis=1)
    for channel, traces in enumerate(values.transpose(2, 0, 1)):
        if 2 * whole[:, channel].sum() <= whole.sum(axis=0).max():
            faults[channel] = "its values are missing (NaN)"
        elif (traces == traces[:, :1])[whole[:, channel]].all():
            faults[channel] = "it is flat"
        elif traces.tobytes() in seen:
            faults[channel] = "it is a copy of another channel"
        seen.add(traces.tobytes())
    return faults


def fit_scaling(values: np.ndarray, gains: np.ndarray) -> Scaling | None:
    """None where the sample of values holds no spike that is whole and not flat."""
    channels = np.setdiff1d(np.flatnonzero(gains), list(channel_faults(values)))
    live = values[:, :, channels].astype(float)
    live = live[np.isfinite(live).all(axis=(1, 2))]
    live = live[np.ptp(live, axis=1).any(axis=1)]
    if not live.size:
        return None
    gains = gains[channels]
    baselines = np.array([_baseline(traces) for traces in live.transpose(2, 0, 1)]) * gains
    ends = live[:, [0, 1, -1]] * gains  # a window starts before its spike and ends after it
    noise = np.median(np.abs(ends - np.median(ends, axis=0))) / MAD_PER_SD
    height = np.median((np.ptp(live, axis=1) * np.abs(gains)).max(axis=1))
    return Scaling(channels, baselines, float(max(noise, 0.005 * height)))


def _baseline(traces: np.ndarray) -> float:
    """Filtered voltage swings about zero, or about a power of two if it is stored unsigned."""
    low, middle, high = np.quantile(traces, [0.05, 0.5, 0.95])
    usual = (0.0, 2.0 ** round(float(np.log2(max(middle, 128)))))
    return next((level for level in usual if low <= level <= high), float(middle))
