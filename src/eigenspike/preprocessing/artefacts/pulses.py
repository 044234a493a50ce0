"""Recognising a stimulus pulse, each by itself, from what no neuron can do.

A neuron's voltage has no corners, and it fades within a few contacts. Neurons that fire together
do so neither to the sample nor in one shape.
"""

from typing import NamedTuple

import numpy as np

from eigenspike.compute import inner_kernel, kernel
from eigenspike.preprocessing.artefacts.sustained import LOUD_SD, MOST
from eigenspike.vectors import bit_count, bits_above, load, lowest_bit, sizes

VISIBLE_SD = 4.0
_EDGE_MS = 0.07  # an amplifier that passes 7.5 kHz completes a step in this time
_EDGE_SD, _HUGE_EDGE_SD = 20.0, 150.0
_FLAT = 0.1  # of an edge: the most that the voltage may move in the two edge times beside it
_REVERSAL = 1.7  # times the peak; a balanced pulse jumps by 2
_BOXY = 0.65  # a sharp spike can jump as far, but it has a foot and a tail
_REACH_UM = 75.0  # beyond this a spike fades at least as fast as the distance squared
_CROSSTALK, _MIRROR = 0.02, 0.5  # shares of a spike that cables, or a reference, copy elsewhere
_SAME_SHAPE = 0.02  # of a copy's energy may be left unexplained, beyond the noise
_EVEN, _WIDE_CHANNELS = 0.6, 16  # among this many channels, a quarter see less of any spike
_WIDE_SD, _ENORMOUS_SD = 50.0, 200.0  # no spike has this on most of many channels, or all of few
_FEWEST_COPIES = 5  # fewer neurons than this do fire in one shape and sample, by chance
_RUN = 32  # values that are tested at once


class Contacts(NamedTuple):
    scales: np.ndarray  # (channel,) float32, one over the noise; zero for bad channels
    positions_um: np.ndarray  # (channel, 2) float32; all zero where they are not known
    usable: int

    @classmethod
    def of(cls, noise: np.ndarray, positions_um: np.ndarray | None) -> "Contacts":
        positions_um = np.zeros((len(noise), 2)) if positions_um is None else positions_um
        scales = np.nan_to_num(1 / noise).astype(np.float32)
        usable = int(np.count_nonzero(scales))
        return cls(scales, np.array(positions_um, np.float32, order="C"), usable)


@kernel
def find_pulses(
    raw: np.ndarray, filtered: np.ndarray, contacts: Contacts, rate_hz: float
) -> np.ndarray:
    """(find, 2) a sample in each millisecond that holds a pulse, and the channel that shows it."""
    width, lag = round(rate_hz / 1000), max(round(_EDGE_MS * rate_hz / 1000), 1)
    visible, edges = np.zeros(len(filtered), np.int16), np.full(len(filtered), -1, np.int16)
    channels = len(contacts.scales)
    repeated = contacts.scales[np.arange(channels + _RUN) % channels]  # a run starts at any channel
    _scan(raw, filtered.ravel(), repeated, lag, width, visible, edges)
    found = np.empty((len(filtered) // width + 1, 2), np.int64)
    return found[: _pick(filtered, contacts, lag, width, visible, edges, found)]


@inner_kernel
def _scan(
    raw: np.ndarray,
    flat: np.ndarray,
    scales: np.ndarray,
    lag: int,
    width: int,
    visible: np.ndarray,
    edges: np.ndarray,
) -> None:
    """For each sample, count the channels that stand out, and note one that shows an edge."""
    channels = raw.shape[1]
    back, shift, first_channel = lag * channels, _RUN % channels, 0

    def note_edges(steep: int, first: int) -> None:
        while steep:
            (t, c), steep = divmod(first + lowest_bit(steep), channels), steep & (steep - 1)
            size_sd = abs(flat[t * channels + c] - flat[t * channels + c - back]) * scales[c]
            if (
                3 * lag <= t < len(raw) - 2 * lag
                and edges[t] < 0
                and _is_edge(raw[:, c], t, lag, width, size_sd)
            ):
                edges[t] = c

    for first in range(back, len(flat) - back - _RUN + 1, _RUN):
        in_sd, now = load(scales, first_channel, _RUN), load(flat, first, _RUN)
        first_channel += shift - channels * (first_channel + shift >= channels)
        stand_out = bits_above(sizes(now) * in_sd, VISIBLE_SD)
        if stand_out and bits_above(sizes(now) * in_sd, _EDGE_SD / 2):  # as is one end of any edge
            before, after = load(flat, first - back, _RUN), load(flat, first + back, _RUN)
            note_edges(bits_above(sizes(now - before) * in_sd, _EDGE_SD), first)
            later = bits_above(sizes(after) * in_sd, _EDGE_SD / 2)
            note_edges(bits_above(sizes(after - now) * in_sd, _EDGE_SD) & ~later, first + back)
        while stand_out:
            t = (first + lowest_bit(stand_out)) // channels
            at_once = stand_out & (1 << min((t + 1) * channels - first, _RUN)) - 1
            visible[t], stand_out = visible[t] + bit_count(at_once), stand_out ^ at_once


@inner_kernel
def _pick(
    filtered: np.ndarray,
    contacts: Contacts,
    lag: int,
    width: int,
    visible: np.ndarray,
    edges: np.ndarray,
    found: np.ndarray,
) -> int:
    """In each millisecond take the first edge, or else judge the loudest sample that many share."""
    many, count = max(contacts.usable // 3, min(contacts.usable, _FEWEST_COPIES), 3), 0
    for start in range(3 * lag, len(filtered) - 2 * lag, width):
        stop = min(start + width, len(filtered) - 2 * lag)
        if not _any_pulse(visible[start:stop], edges[start:stop], many):
            continue
        sample, channel, most = -1, -1, np.float32(0)
        for t in range(start, stop):
            if edges[t] >= 0:
                sample, channel = t, edges[t]
                break
            size = _total(filtered[t], contacts.scales) if visible[t] >= many else np.float32(0)
            if size > most:
                sample, most = t, size
        if channel < 0 <= sample:
            channel = _source_of_copies(filtered, sample, width, contacts, many)
        if channel >= 0:
            found[count, 0], found[count, 1] = sample, channel
            count += 1
    return count


@inner_kernel
def _any_pulse(visible: np.ndarray, edges: np.ndarray, many: int) -> bool:
    suspect = False
    for t in range(len(visible)):
        suspect |= (visible[t] >= np.int16(many)) | (edges[t] >= 0)
    return suspect


@inner_kernel
def _total(values: np.ndarray, scales: np.ndarray) -> np.float32:
    total = np.float32(0)
    for c in range(len(values)):
        total += abs(values[c]) * scales[c]
    return total


@inner_kernel
def _is_edge(raw: np.ndarray, t: int, lag: int, width: int, size_sd: float) -> bool:
    """Whether the jump that ends at `t` is the corner of a pulse, and not the flank of a spike."""
    low, high = float(raw[t - lag]), float(raw[t])
    jump, before, after = abs(high - low), 0.0, 0.0
    for step in range(1, 2 * lag + 1):
        before = max(before, abs(raw[t - lag - step] - low))
        after = max(after, abs(raw[t + step] - high))
    # A top that does not move at all may be a clipped spike.
    square = max(before, after) < _FLAT * jump and after > 0
    sudden = size_sd > _HUGE_EDGE_SD and before < _FLAT / 2 * jump
    if (
        not (square or sudden)
        and _spread(raw[t - 3 * lag : t + 2 * lag + 1]) > 2 / _REVERSAL * jump
    ):
        return False  # nor can it be balanced
    earlier, level, roughness = raw[max(t - 3 * width, 0) : max(t - width, 2)], 0.0, 0.0
    for i in range(1, len(earlier)):
        level += earlier[i] / (len(earlier) - 1)
        roughness += abs(float(earlier[i]) - earlier[i - 1]) / len(earlier)
    around, peak, high_samples, low_samples = (
        raw[max(t - width // 2, 0) : t + width // 2],
        0.0,
        0,
        0,
    )
    for value in around:
        peak = max(peak, abs(value - level))
    for value in around:
        high_samples += abs(value - level) > 0.6 * peak
        low_samples += abs(value - level) > 0.2 * peak
    balanced = jump > _REVERSAL * peak and high_samples > _BOXY * low_samples
    # A channel that has turned noisy jumps all the time.
    return (square or sudden or balanced) and roughness < _FLAT * jump


@inner_kernel
def _spread(values: np.ndarray) -> float:
    lowest = highest = float(values[0])
    for value in values:
        lowest, highest = min(lowest, value), max(highest, value)
    return highest - lowest


@inner_kernel
def _source_of_copies(
    filtered: np.ndarray, t: int, width: int, contacts: Contacts, many: int
) -> int:
    """The loudest channel at `t` if its waveform reaches further than a neuron's, or else -1."""
    now, scales, usable, source = filtered[t], contacts.scales, contacts.usable, 0
    limit_sd, enormous = _WIDE_SD if usable >= _WIDE_CHANNELS else _ENORMOUS_SD, 0
    for c in range(len(now)):
        enormous += abs(now[c]) * scales[c] > limit_sd
        if abs(now[c]) * scales[c] > abs(now[source]) * scales[source]:
            source = c
    if abs(now[source]) * scales[source] < LOUD_SD:
        return -1
    if usable > 2 and enormous >= (MOST * usable if usable >= _WIDE_CHANNELS else usable):
        return source
    around = filtered[max(t - width, 0) : t + width]
    for by_shape in (False, True):  # sizes alone are cheap, and rule out nearly every spike
        far, even = 0, 0
        for c in range(len(now)):
            share = now[c] / now[source]
            if abs(now[c]) * scales[c] < VISIBLE_SD or -_MIRROR < share < 0:
                continue
            if by_shape and not _is_copy(around[:, c], around[:, source], scales[c]):
                continue
            here, there = contacts.positions_um[c], contacts.positions_um[source]
            squared_um = (here[0] - there[0]) ** 2 + (here[1] - there[1]) ** 2
            far += abs(share) > _CROSSTALK and abs(share) * squared_um > _REACH_UM**2
            even += abs(share) > _EVEN
        if far < max(many, _FEWEST_COPIES) and (usable < _WIDE_CHANNELS or even < MOST * usable):
            return -1
    return source


@inner_kernel
def _is_copy(copy: np.ndarray, original: np.ndarray, scale: float) -> bool:
    product, energy, original_energy = 0.0, 0.0, 0.0
    for t in range(len(copy)):
        product += scale * copy[t] * original[t]
        energy += (scale * copy[t]) ** 2
        original_energy += float(original[t]) ** 2
    explained = product**2 / original_energy
    return energy - explained < min(2 * len(copy) + _SAME_SHAPE * energy, explained)
