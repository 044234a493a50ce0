"""Explaining a block of whitened voltage as a sum of templates, by matching pursuit.

The method is that of Mallat and Zhang (1993), as Kilosort uses it (Pachitariu et al. 2016), with
the Bayesian costs of Prentice et al. (2011). It also fits between samples and refits pairs.

1. Run each template's cheap matched filter, and keep its peaks as candidates.
2. From the best candidate down, subtract the template that fits best.
3. Where spikes overlap or fit badly, put them back and try other explanations.
4. Repeat on what the subtraction has uncovered.
"""

from typing import NamedTuple

import numpy as np

from eigenspike.compute import inner_kernel, kernel
from eigenspike.preprocessing.matched_filters import MatchedFilters, find_peaks, noise_levels
from eigenspike.sorting.matching.bank import ENTANGLED_SD, TemplateBank
from eigenspike.sorting.matching.fitting import (
    NO_TEMPLATE,
    Fit,
    Residual,
    best_fit,
    estimated_gain,
    prepare_residual,
    subtract,
)

_ROUNDS = 3
_ALTERNATIVES = 3  # first spikes tried for a collision
_MISFIT_SD = 3.0  # a residual this far above the noise's energy is worth another try
_VARYING_SHARE = 0.02  # of its energy; by so much one neuron's spikes differ in shape
_MANY_SLOTS = 8  # on fewer, a wrong template can leave as little as that
_TWO_SPIKES = 1.5  # two amplitudes add up to more than this, if they are of two spikes
_ALIKE = 0.8

TEMPLATE, START, AMPLITUDE, NEW = range(4)  # the columns of a table of spikes


class Matches(NamedTuple):
    """Spikes in time order."""

    templates: np.ndarray
    starts: np.ndarray  # of each window, in samples and their fractions
    amplitudes: np.ndarray


NO_MATCHES = Matches(np.empty(0, np.int64), np.empty(0), np.empty(0))


def match(white: np.ndarray, filters: MatchedFilters, bank: TemplateBank) -> Matches:
    """Find the spikes and subtract them from (channel, sample) `white`, in place.

    Windows that start within a window's length of either end are not examined.
    """
    return Matches(*_match(prepare_residual(white, filters, bank), bank))


@kernel
def _match(residual: Residual, bank: TemplateBank) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    floors = bank.templates["floor"].astype(np.float32)
    spikes, tried = np.empty((0, 4)), np.empty(_ALTERNATIVES + 1, np.int64)
    for _ in range(_ROUNDS):
        candidates = find_peaks(residual.responses, floors, False)
        costs, found = np.empty(len(candidates)), np.empty((len(candidates), 4))
        for index, (template, i) in enumerate(candidates):
            costs[index] = -estimated_gain(bank, template, residual.responses[template, i])
        count = _pursue(residual, bank, candidates, np.argsort(costs, kind="mergesort"), found)
        if not count:
            break
        spikes = _in_order(spikes, found[:count])
        added = np.empty((len(spikes), 4))
        spikes = _in_order(spikes, added[: _refit_overlaps(residual, bank, spikes, added, tried)])
    # The fits took the noise to be one. Where what is left is louder, they must clear that too.
    levels, count = noise_levels(residual.responses), 0
    templates, starts, amplitudes = (
        np.empty(len(spikes), np.int64),
        np.empty(len(spikes)),
        np.empty(len(spikes)),
    )
    for spike in spikes:
        fit = _stored_fit(spike)
        stats, level = bank.templates[fit.template], levels[fit.template]
        if level == 1 or fit.amplitude**2 * stats.energy > 2 * stats.penalty * level**2:
            templates[count], starts[count], amplitudes[count] = fit[:3]
            count += 1
    return templates[:count], starts[:count], amplitudes[:count]


@kernel
def _in_order(spikes: np.ndarray, more: np.ndarray) -> np.ndarray:
    """Both tables as one in time order, without the spikes that were given up."""
    starts, count = np.empty(len(spikes) + len(more)), 0
    both = np.empty((len(starts), 4))
    for index in range(len(starts)):
        starts[index] = (
            spikes[index, START] if index < len(spikes) else more[index - len(spikes), START]
        )
    for index in np.argsort(starts, kind="mergesort"):
        spike = spikes[index] if index < len(spikes) else more[index - len(spikes)]
        for column in range(4):
            both[count, column] = spike[column]
        count += spike[TEMPLATE] != NO_TEMPLATE
    return both[:count]


@inner_kernel
def _store(spike: np.ndarray, fit: Fit) -> None:
    spike[TEMPLATE], spike[START], spike[AMPLITUDE] = fit.template, fit.start, fit.amplitude


@inner_kernel
def _stored_fit(spike: np.ndarray) -> Fit:
    return Fit(int(spike[TEMPLATE]), spike[START], spike[AMPLITUDE], 0.0)


@inner_kernel
def _pursue(
    residual: Residual,
    bank: TemplateBank,
    candidates: np.ndarray,
    order: np.ndarray,
    found: np.ndarray,
) -> int:
    count = 0
    for index in order:
        template, i = candidates[index, 0], candidates[index, 1]
        # It may have been explained meanwhile.
        if residual.responses[template, i] > bank.templates[template].floor:
            fit = best_fit(
                residual, bank, template, float(i * residual.step), residual.length // 6, order[:0]
            )
            if fit.template != NO_TEMPLATE:
                subtract(residual, bank, fit, 1.0)
                _store(found[count], fit)
                found[count, NEW] = True
                count += 1
    return count


@inner_kernel
def _refit_overlaps(
    residual: Residual, bank: TemplateBank, spikes: np.ndarray, added: np.ndarray, tried: np.ndarray
) -> int:
    """Explain each new spike that is entangled or fits badly afresh, with its partner if any."""
    count = 0
    for index in range(len(spikes)):
        if not spikes[index, NEW] or spikes[index, TEMPLATE] == NO_TEMPLATE:
            continue
        spikes[index, NEW] = False
        partner = _partner(residual, bank, spikes, index)
        first = _stored_fit(spikes[index])
        second = _stored_fit(spikes[partner]) if partner >= 0 else Fit(NO_TEMPLATE, 0.0, 0.0, 0.0)
        for attempt in range(_ALTERNATIVES + 1):
            afresh = attempt > 0 or partner < 0
            if first.template == NO_TEMPLATE or (
                afresh and _misfit(residual, bank, first) < _MISFIT_SD
            ):
                break
            first, second = _refit(residual, bank, first, second, afresh, tried[: attempt + 1])
        _store(spikes[index], first)
        if partner >= 0:
            _store(spikes[partner], second)
        elif second.template != NO_TEMPLATE:
            _store(added[count], second)
            added[count, NEW] = True
            count += 1
    return count


@inner_kernel
def _refit(
    residual: Residual, bank: TemplateBank, first: Fit, second: Fit, afresh: bool, tried: np.ndarray
) -> tuple[Fit, Fit]:
    """Fit two spikes in turn, from where they are or afresh; keep the better pair.

    A fresh attempt begins with a template not yet `tried`, and notes it in the last entry.
    """
    far, near = residual.length // 3, residual.length // 12
    one, other, gain = first, second, 0.0
    tried[-1] = NO_TEMPLATE
    if afresh:
        gain += subtract(residual, bank, first, -1.0) + subtract(residual, bank, second, -1.0)
        one = best_fit(residual, bank, first.template, first.start, far, tried)
        tried[-1] = one.template
        # Alone, it would swell to cover its partner.
        one = Fit(one.template, one.start, min(one.amplitude, 1.0), 0.0)
        other = Fit(NO_TEMPLATE, 0.0, 0.0, 0.0)
        gain += subtract(residual, bank, one, 1.0)
    for _ in range(4 if afresh else 2):
        gain += subtract(residual, bank, other, -1.0)
        anchor, reach = (first, far) if other.template == NO_TEMPLATE else (other, near)
        other = best_fit(residual, bank, anchor.template, anchor.start, reach, tried[:0])
        gain += subtract(residual, bank, other, 1.0)
        one, other = other, one
    if gain > 0 and not _are_halves(residual, bank, one, other):
        return (one, other) if one.template != NO_TEMPLATE else (other, one)
    for fit, sign in ((one, -1.0), (other, -1.0), (first, 1.0), (second, 1.0)):
        subtract(residual, bank, fit, sign)
    return first, second


@inner_kernel
def _are_halves(residual: Residual, bank: TemplateBank, one: Fit, other: Fit) -> bool:
    """Whether two like templates, each too small, share a spike that lies between them in shape."""
    if other.template == NO_TEMPLATE or one.template == NO_TEMPLATE:
        return False
    stats, lag = bank.templates[one.template], round(other.start - one.start)
    if one.amplitude + other.amplitude > _TWO_SPIKES or abs(lag) >= residual.length - 2:
        return False
    for pair in range(stats.first_pair, stats.end_pair):
        if bank.others[pair] == other.template:
            place, phase = divmod(residual.length + lag, residual.step)
            return bank.correlations[pair, phase, place] > _ALIKE * stats.response
    return False


@inner_kernel
def _partner(residual: Residual, bank: TemplateBank, spikes: np.ndarray, index: int) -> int:
    """The spike whose response this one disturbs most, if that is enough to matter."""
    stats = bank.templates[int(spikes[index, TEMPLATE])]
    partner, strongest = -1, ENTANGLED_SD
    for direction in (-1, 1):
        other = index + direction
        while 0 <= other < len(spikes):
            lag = round(spikes[other, START] - spikes[index, START])
            if abs(lag) >= residual.length - 2:
                break
            for pair in range(stats.first_pair, stats.end_pair):
                if bank.others[pair] == spikes[other, TEMPLATE]:
                    for nearby in (lag - 2, lag, lag + 2):
                        correlation = abs(
                            bank.correlations[pair, 0, (residual.length + nearby) // residual.step]
                        )
                        if correlation > strongest:
                            partner, strongest = other, correlation
            other += direction
    return partner


@inner_kernel
def _misfit(residual: Residual, bank: TemplateBank, fit: Fit) -> float:
    """How far the residual under a spike's strongest part exceeds the usual, in standard errors."""
    stats = bank.templates[fit.template]
    slots, samples = min(stats.slots, 4), residual.length // 2
    varying = (stats.slots > _MANY_SLOTS) * _VARYING_SHARE * fit.amplitude**2 * stats.energy
    energy = np.float32(0)
    for slot in range(slots):
        signal = residual.signal[
            bank.channels[fit.template, slot], round(fit.start) + samples // 4 :
        ]
        for t in range(samples):
            energy += signal[t] * signal[t]
    return (energy - varying - slots * samples) / np.sqrt(2 * slots * samples)
