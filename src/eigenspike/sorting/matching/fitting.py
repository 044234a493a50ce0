"""One spike at a time: which template fits here best, and what is left without it?

A fit's gain is its log posterior odds against no spike: the energy that it removes from white
noise, less the cost of an unusual amplitude and of firing at all. A spike's time is the start of
its window.
"""

from typing import NamedTuple

import numpy as np

from eigenspike.compute import inner_kernel
from eigenspike.preprocessing.filters import TERMS
from eigenspike.preprocessing.matched_filters import BARRED, MatchedFilters
from eigenspike.preprocessing.snippets import INTERPOLATION, LEAD, PHASES
from eigenspike.sorting.matching.bank import LAG_RUN, LARGEST, RUN, SMALLEST, TemplateBank
from eigenspike.vectors import LANES, bits_above, load, prefetch, store, total, zeros

NO_TEMPLATE = -1
_WORTH_A_LOOK = 0.6  # of the best gain that the filters estimate
_FURTHEST_CLIMB = 3  # samples from where the filter peaks


class Residual(NamedTuple):
    """What is still unexplained in a block, and room to work."""

    signal: np.ndarray  # (channel, sample)
    responses: np.ndarray  # (template, i) of its filter to the window that starts at i × step
    step: int
    length: int  # of a window, in samples
    courses: np.ndarray  # (term, sample) scratch
    estimates: np.ndarray  # (2, template) scratch: the gain that its filter estimates, and where


def prepare_residual(white: np.ndarray, filters: MatchedFilters, bank: TemplateBank) -> Residual:
    """The residual of a (channel, sample) whitened block, which `subtract` will change in place."""
    responses, (_, terms, length) = filters.apply(white), bank.courses.shape
    scratch = np.empty((terms, length - 2 * TERMS), np.float32), np.empty((2, len(responses)))
    return Residual(white, responses, filters.step, filters.length, *scratch)


class Fit(NamedTuple):
    template: int
    start: float
    amplitude: float
    gain: float


@inner_kernel
def fit_amplitude(overlap: float, energy: float, precision: float) -> tuple[float, float]:
    """The likeliest amplitude, and its gain before the cost of firing."""
    amplitude = min(max((overlap + precision) / (energy + precision), SMALLEST), LARGEST)
    surprise = precision * (amplitude - 1) ** 2 / 2
    return amplitude, amplitude * overlap - amplitude**2 * energy / 2 - surprise


@inner_kernel
def estimated_gain(bank: TemplateBank, template: int, height: float) -> float:
    """The gain of a spike, as far as the height of its filter's response can tell."""
    stats = bank.templates[template]
    return fit_amplitude(height * stats.response, stats.response**2, stats.precision)[1]


@inner_kernel
def _vertex(early: float, on_time: float, late: float) -> tuple[float, float]:
    """Where, within half a step, the parabola through three values peaks, and how high."""
    slope, curvature = (late - early) / 2, max(2 * on_time - early - late, 1e-6)
    shift = min(max(slope / curvature, -0.5), 0.5)
    return shift, on_time + slope * shift - curvature * shift**2 / 2


@inner_kernel
def _fit_template(residual: Residual, bank: TemplateBank, template: int, start: int) -> Fit:
    """Climb to the best time nearby, and place the spike between samples."""
    stats, seen = bank.templates[template], residual.courses
    for term in range(0, stats.terms, 2):
        for t in range(0, seen.shape[1], RUN):
            even = odd = zeros(RUN)
            for slot in range(stats.slots):
                signal = load(residual.signal, (bank.channels[template, slot], start + t), RUN)
                even += bank.footprints[template, term, slot] * signal
                odd += bank.footprints[template, term + 1, slot] * signal
            store(seen, (term, t), even)
            store(seen, (term + 1, t), odd)

    def overlap_at(lag: int) -> float:
        products = zeros(RUN)
        for term in range(stats.terms):
            for t in range(0, seen.shape[1], RUN):
                course = load(bank.courses, (template, term, TERMS + t - lag), RUN)
                products += course * load(seen, (term, t), RUN)
        return float(total(products))

    lag, early, on_time, late = 0, overlap_at(-1), overlap_at(0), overlap_at(1)
    while on_time < max(early, late) and abs(lag) < _FURTHEST_CLIMB:
        if late > early:
            lag, early, on_time, late = lag + 1, on_time, late, overlap_at(lag + 2)
        else:
            lag, early, on_time, late = lag - 1, overlap_at(lag - 2), early, on_time
    shift, overlap = _vertex(early, on_time, late)
    amplitude, gain = fit_amplitude(overlap, stats.energy, stats.precision)
    return Fit(template, start + lag + shift, amplitude, gain - stats.penalty)


@inner_kernel
def best_fit(
    residual: Residual,
    bank: TemplateBank,
    template: int,
    start: float,
    reach: int,
    skipped: np.ndarray,
) -> Fit:
    """The best spike within `reach` of `start`, among `template`'s rivals but not `skipped`."""
    edge = (residual.length + TERMS) // residual.step
    first = max((round(start) - reach) // residual.step, edge)
    last = min((round(start) + reach) // residual.step, residual.responses.shape[1] - edge)
    rivals = bank.others[bank.templates[template].first_pair : bank.templates[template].end_pair]
    gains, starts, most = residual.estimates[0], residual.estimates[1], 0.0
    for rival in rivals:
        response, peak, gains[rival] = residual.responses[rival], -1, -1
        height = np.float32(bank.templates[rival].floor)
        for run in range(first, last + 1, LANES):
            if bits_above(load(response, run, LANES), height):
                for i in range(run, min(run + LANES, last + 1)):
                    if response[i] > height:
                        peak, height = i, response[i]
        if peak >= 0 and rival not in skipped:
            shift = _vertex(response[peak - 1], response[peak], response[peak + 1])[0]
            gains[rival] = estimated_gain(bank, rival, response[peak])
            starts[rival] = (peak + shift) * residual.step
            most = max(most, gains[rival])

    best = Fit(NO_TEMPLATE, start, 0.0, 0.0)
    for rival in rivals:
        if gains[rival] >= _WORTH_A_LOOK * most:
            fit = _fit_template(residual, bank, rival, round(starts[rival]))
            best = fit if fit.gain > best.gain else best
    return best


@inner_kernel
def subtract(residual: Residual, bank: TemplateBank, fit: Fit, sign: float) -> float:
    """Take a spike out (sign 1) or put it back (-1), and return the exact gain of that."""
    if fit.template == NO_TEMPLATE:
        return 0.0
    stats, shifted, whole = bank.templates[fit.template], residual.courses, round(fit.start)
    scale, advance = np.float32(sign * fit.amplitude), whole - fit.start
    back = 1 if advance < 0 else 0
    between = round((advance + back) * PHASES)
    before, phase = divmod(whole - residual.length, residual.step)
    phase = residual.step - phase
    for pair in range(stats.first_pair, stats.end_pair):  # many templates' tables outgrow the cache
        for lag in range(phase - 1, phase + 2):
            prefetch(bank.correlations, (pair, lag, bank.spans[pair, 0]))
            prefetch(bank.correlations, (pair, lag, bank.spans[pair, 0] + LAG_RUN))
    for term in range(stats.terms):
        for t in range(0, shifted.shape[1], RUN):
            course, first = zeros(RUN), TERMS - LEAD - back + t
            for tap in range(TERMS):
                course += INTERPOLATION[between, tap] * load(
                    bank.courses, (fit.template, term, first + tap), RUN
                )
            store(shifted, (term, t), scale * course)
    removed = zeros(RUN)
    for slot in range(stats.slots):
        channel, weights = bank.channels[fit.template, slot], bank.footprints[fit.template, :, slot]
        for t in range(0, shifted.shape[1], RUN):
            part = zeros(RUN)
            for term in range(0, stats.terms, 2):
                part += weights[term] * load(shifted, (term, t), RUN)
                part += weights[term + 1] * load(shifted, (term + 1, t), RUN)
            signal = load(residual.signal, (channel, whole + t), RUN)
            removed += part * (signal + (signal - part))
            store(residual.signal, (channel, whole + t), signal - part)

    # The responses follow by the table of cross-correlations, interpolated between three lags.
    early = np.float32(scale * advance * (advance - 1) / 2)
    late = np.float32(scale * advance * (advance + 1) / 2)
    on_time = scale - early - late
    for pair in range(stats.first_pair, stats.end_pair):
        end = min(bank.spans[pair, 1], residual.responses.shape[1] - before - LAG_RUN)
        for i in range(bank.spans[pair, 0], end, LAG_RUN):
            at = bank.others[pair], before + 1 + i
            response = load(residual.responses, at, LAG_RUN)
            response -= early * load(bank.correlations, (pair, phase - 1, i), LAG_RUN)
            response -= on_time * load(bank.correlations, (pair, phase, i), LAG_RUN)
            response -= late * load(bank.correlations, (pair, phase + 1, i), LAG_RUN)
            store(residual.responses, at, response)
    # One template cannot fire twice at once.
    refractory, step = residual.length // 4, residual.step
    for i in range((whole - refractory) // step, (whole + refractory) // step + 1):
        residual.responses[fit.template, i] -= sign * BARRED
    return total(removed) / 2 - sign * (
        stats.precision * (fit.amplitude - 1) ** 2 / 2 + stats.penalty
    )
