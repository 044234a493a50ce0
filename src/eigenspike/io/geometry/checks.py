"""Whether positions can be in micrometres, and whether the voltage bears them out."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenspike.compute import in_threads
from eigenspike.data import InputError, Probe, Recording
from eigenspike.data.channel_groups import pitch_um
from eigenspike.preprocessing.noise import MAD_PER_SD

FINEST_PROBE_UM = 3.0  # half the pitch of Neuropixels Ultra
FINEST_SOURCES_UM = 1.001  # sorted neurons can lie closer together than any contacts
_TETRODE = 4  # its positions are often mere numbers, and nothing depends on them
_STRETCHES, _STRETCH_S, _MOST_VALUES = 8, 0.25, 2**24
_HALF_SPIKE_MS = 0.4
_APART = 20  # samples between two spikes
_LARGE_SD, _SHARED_SD, _SHARED_SHARE = 6.0, 4.0, 0.4
_FEWEST = 3  # spikes of a channel, and channels
_NEAR_UM = (50.0, 150.0)  # two pitches, within these bounds


def is_in_micrometres(probe: Probe) -> bool:
    return (
        np.bincount(probe.shanks).max() <= _TETRODE
        or pitch_um(probe.positions_um) >= FINEST_PROBE_UM
    )


def too_close(positions_um: np.ndarray) -> InputError:
    return InputError(
        f"The positions are {pitch_um(positions_um):.3g} apart, so they are not in µm. If they are "
        "in mm, or count rows and columns, multiply them to give the true spacing."
    )


def check_sources(positions_um: np.ndarray) -> None:
    """The positions of electrodes or neurons whose spikes are given."""
    if len(positions_um) > _TETRODE and pitch_um(positions_um) < FINEST_SOURCES_UM:
        raise too_close(positions_um)


def check_wiring(recording: Recording, probe: Probe) -> None:
    """A spike is largest on neighbouring contacts, so a map that puts those far apart is wrong."""
    if recording.channel_count <= _TETRODE:
        return
    traces = max(recording.segments, key=len).traces
    lag = max(round(_HALF_SPIKE_MS * recording.rate_hz / 1e3), 1)
    found = in_threads(
        lambda samples: _largest_channels(_curvature(traces[samples], lag)),
        _stretches(traces.shape, recording.rate_hz),
    )
    firsts, seconds = np.concatenate([*found], axis=1)
    pairs, counts = np.unique(np.column_stack([firsts, seconds]), axis=0, return_counts=True)
    spikes = np.bincount(firsts, minlength=recording.channel_count)
    # Spikes that merely coincide do not pair the same two channels again and again.
    usual = (pairs[:, 1] >= 0) & (counts >= _FEWEST) & (2 * counts > spikes[pairs[:, 0]])
    home, partner = pairs[usual].T
    apart_um = np.linalg.norm(probe.positions_um[home] - probe.positions_um[partner], axis=1)
    is_far = apart_um > np.clip(2.1 * pitch_um(probe.positions_um), *_NEAR_UM)
    is_far |= probe.shanks[home] != probe.shanks[partner]
    if is_far.sum() >= max(_FEWEST, np.count_nonzero(spikes >= _FEWEST) / 4):
        one, other = (recording.channel_names[each[is_far][0]] for each in (home, partner))
        raise InputError(
            f"The probe's positions do not fit the voltage: {is_far.sum()} pairs of channels, such "
            f"as {one} and {other}, share their spikes but are put far apart or on different "
            "shanks. Check the map's wiring and the channel order, or leave `probe` out; naming "
            "the `format` overrules this check."
        )


def _stretches(shape: tuple[int, ...], rate_hz: float) -> list[slice]:
    """Of samples, from all through the recording."""
    length = min(round(_STRETCH_S * rate_hz), _MOST_VALUES // _STRETCHES // shape[1])
    starts = np.unique(np.arange(_STRETCHES) * (shape[0] // length) // _STRETCHES) * length
    return [slice(start, start + length) for start in starts.tolist()]


def _curvature(voltage: np.ndarray, lag: int) -> np.ndarray:
    """(sample, channel), in which spikes stand out."""
    values = np.multiply(voltage[lag:-lag], 2, dtype=np.float32)
    values -= voltage[: -2 * lag]
    values -= voltage[2 * lag :]
    return values


def _largest_channels(values: np.ndarray) -> np.ndarray:
    """(2, spike): the largest channel of each large spike, and the next if it is shared, or -1."""
    if not len(values):
        return np.empty((2, 0), int)
    width = values.shape[1]
    values -= np.einsum("ij->i", values)[:, None] / width
    noise = np.median(np.abs(values[:: len(values) // 128 + 1]), axis=0) / MAD_PER_SD
    noise = np.maximum(noise, np.median(noise) + 1e-30)
    samples = np.unique(np.flatnonzero(np.abs(values) > _LARGE_SD * noise) // width)
    large = values[samples] / noise
    heights = np.zeros(len(values) + 2 * _APART, np.float32)
    heights[samples + _APART] = np.abs(large).max(axis=1)
    around = sliding_window_view(heights, 2 * _APART + 1)[samples]
    peaks = large[around.argmax(axis=1) == _APART]
    rows, firsts = np.arange(len(peaks)), np.abs(peaks).argmax(axis=1)
    peaks *= np.sign(peaks[rows, firsts])[:, None]
    seconds = np.argpartition(-peaks, 1, axis=1)[:, 1]
    is_shared = peaks[rows, seconds] > np.maximum(_SHARED_SD, _SHARED_SHARE * peaks[rows, firsts])
    return np.array([firsts, np.where(is_shared, seconds, -1)])
