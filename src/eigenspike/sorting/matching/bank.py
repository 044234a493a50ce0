"""The tables that the matcher derives from whitened waveforms."""

from typing import NamedTuple

import numpy as np

from eigenspike.compute import inner_kernel, kernel
from eigenspike.preprocessing.filters import TERMS, padded, weighted_sum
from eigenspike.preprocessing.matched_filters import MatchedFilters

SMALLEST, LARGEST = 0.4, 1.8  # amplitudes, as multiples of a template
RUN = 32  # samples of a waveform that are fitted or subtracted at a time
LAG_RUN = 16  # likewise, steps of a response
_NEGLIGIBLE = 2.0  # noise variances: the weakest slots are dropped up to this, and terms to half
_MOST_TERMS = 12
_STEPS = 20  # in a window; these filters only propose, and the fit finds the time
_FAINT_SD = 1.0  # a waveform that moves a filter's response less than this does not disturb it
_FAINT_SHARE = 0.15  # nor does one that moves it by less than this share of its floor, unless
ENTANGLED_SD = 3.0  # it moves it this much: such spikes are fitted together
_LOWEST_FLOOR_SD = 3.3
_LOOKS_HZ = 10_000.0  # about this many different times a second could be taken for a spike

TEMPLATE_STATS = np.dtype(
    [
        ("slots", np.int64),  # how many of its slots hold any waveform
        ("terms", np.int64),  # an even count
        ("first_pair", np.int64),
        ("end_pair", np.int64),
        ("energy", np.float64),
        ("precision", np.float64),  # one over its amplitude's variance
        ("penalty", np.float64),  # the log odds against a spike at any one time
        ("response", np.float64),  # of its filter to its own spike
        ("floor", np.float64),  # of its filter's response: below this, it has not fired
    ]
)


class TemplateBank(NamedTuple):
    """Templates as the kernels use them. A pair is a template and a filter that it disturbs.

    As in Kilosort, a waveform is a sum of a few terms, each a footprint times a time course.
    """

    footprints: np.ndarray  # (template, term, slot) strongest slot first
    courses: np.ndarray  # (template, term, sample) TERMS zeros at both ends
    channels: np.ndarray  # (template, slot)
    templates: np.ndarray  # (template,) records of TEMPLATE_STATS
    others: np.ndarray  # (pair,) whose filter is disturbed; each template disturbs its own
    correlations: np.ndarray  # (pair, phase, i) by how much, at a lag of phase + i × step − window
    spans: np.ndarray  # (pair, 2) the range of i in which that matters


def penalties(rates_hz: np.ndarray, energies: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The log odds against a spike at any one time, with the cost of a free amplitude."""
    return np.log(_LOOKS_HZ / rates_hz) + 0.5 * np.log1p(energies * spreads**2)


def build_bank(
    waves: np.ndarray, channels: np.ndarray, rates_hz: np.ndarray, spreads: np.ndarray, window: int
) -> tuple[MatchedFilters, TemplateBank]:
    """For (template, slot, sample) `waves` on (template, slot) `channels`.

    The filters see the first `window` samples. Any more are a tail, which is only fitted.
    """
    count, _, length = waves.shape
    slot_energy = np.einsum("uks,uks->uk", waves, waves)
    strongest = np.arange(count)[:, None], np.argsort(-slot_energy, axis=1, kind="stable")
    slot_energy, channels = slot_energy[strongest], channels[strongest]
    needed = np.cumsum(slot_energy[:, ::-1], axis=1)[:, ::-1] > _NEGLIGIBLE
    needed[:, 0] = True
    waves = waves[strongest] * needed[:, :, None]

    footprints, courses, terms = _leading_terms(waves, _MOST_TERMS)
    waves = footprints.swapaxes(1, 2) @ courses

    firsts = (
        _leading_terms(waves[:, :, :window].copy(), 1) if length > window else (footprints, courses)
    )
    filters = MatchedFilters.build(firsts[0][:, 0], firsts[1][:, 0], _STEPS)
    filters = filters._replace(footprints=filters.footprints.among(channels))
    slot_norms = np.sqrt(slot_energy) * needed
    sources, others, correlations = _cross_correlations(waves, channels, slot_norms, filters)
    own = correlations[sources == others]
    floors = np.maximum(SMALLEST * own.max(axis=2).min(axis=1), _LOWEST_FLOOR_SD)  # between steps
    faint = np.clip(_FAINT_SHARE * floors, _FAINT_SD, ENTANGLED_SD)[others]
    sizes = np.abs(correlations[:, 0]) / faint[:, None]
    kept = (sizes.max(axis=1) > 1) | (sources == others)
    sources, others, correlations = sources[kept], others[kept], correlations[kept]
    matters = sizes[kept] > 1 / 4
    ends = sizes.shape[1] - matters[:, ::-1].argmax(axis=1)
    spans = np.c_[matters.argmax(axis=1) - 1, ends].clip(0)

    stats = np.zeros(count, TEMPLATE_STATS)
    stats["slots"] = needed.sum(axis=1)
    stats["terms"] = terms + terms % 2
    stats["first_pair"] = np.searchsorted(sources, np.arange(count))
    stats["end_pair"] = np.searchsorted(sources, np.arange(count), side="right")
    stats["energy"] = np.einsum("uks,uks->u", waves, waves)
    stats["precision"] = spreads**-2.0
    stats["penalty"] = penalties(rates_hz, stats["energy"], spreads)
    stats["response"] = own[:, 0, window // filters.step]
    stats["floor"] = floors
    courses = np.pad(courses, [(0, 0), (0, 0), (TERMS, padded(length, RUN) - length + TERMS)])
    return filters, TemplateBank(footprints, courses, channels, stats, others, correlations, spans)


@kernel
def _leading_terms(waves: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take footprints times courses out of `waves`, by power iteration, until little is left."""
    count, slots, length = waves.shape
    footprints = np.zeros((count, most, slots), np.float32)
    courses, terms = np.zeros((count, most, length), np.float32), np.zeros(count, np.int64)
    rows, energies = np.arange(slots), np.empty(slots)
    for template in range(count):
        for term in range(most):
            left, footprint, course = (
                waves[template],
                footprints[template, term],
                courses[template, term],
            )
            for slot in range(slots):
                energies[slot] = _dot(left[slot], left[slot])
            if term and energies.sum() < _NEGLIGIBLE / 2:
                break
            footprint[energies.argmax()] = 1
            for _ in range(3):
                weighted_sum(left.ravel(), rows, length, footprint, course)
                scale = np.float32(1 / (_dot(course, course) + 1e-30))
                for slot in range(slots):
                    footprint[slot] = scale * _dot(left[slot], course)
            for slot in range(slots):
                for t in range(length):
                    left[slot, t] -= footprint[slot] * course[t]
            terms[template] = term + 1
    return footprints, courses, terms


@inner_kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    product = np.float32(0)
    for t in range(len(a)):
        product += a[t] * b[t]
    return float(product)


@kernel
def _overlapping(
    channels: np.ndarray, slot_norms: np.ndarray, filters: MatchedFilters
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs in which a template could disturb a filter, at the worst lag and shape."""
    footprints, pairs = filters.footprints, []
    norm_on = np.zeros(channels.max() + 2, np.float32)  # the last entry takes the padding
    for source in range(len(channels)):
        for slot, channel in enumerate(channels[source]):
            norm_on[channel] = slot_norms[source, slot]
        for other in range(len(channels)):
            most = np.float32(0)
            for term in range(footprints.counts[other]):
                most += (
                    abs(footprints.weights[other, term]) * norm_on[footprints.columns[other, term]]
                )
            if most > _FAINT_SD or other == source:
                pairs.append((source, other))
        norm_on[:] = 0
    table = np.array(pairs)
    return table[:, 0], table[:, 1]


@kernel
def _cross_correlations(
    waves: np.ndarray, channels: np.ndarray, slot_norms: np.ndarray, filters: MatchedFilters
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each overlapping pair's template and filter, and that filter's response around its spike."""
    sources, others = _overlapping(channels, slot_norms, filters)
    footprints, courses, step, window = filters
    length, span = waves.shape[2], window + waves.shape[2]
    correlations = np.zeros((len(sources), step + 2, span // step + LAG_RUN), np.float32)
    mixed = np.empty(span + window + 2 * step, np.float32)
    at_lags = np.empty(span + 2, np.float32)
    for pair in range(len(sources)):
        source, other = sources[pair], others[pair]
        mixed[:] = 0
        for term in range(footprints.counts[other]):
            weight = footprints.weights[other, term]
            for slot in range(channels.shape[1]):
                if channels[source, slot] == footprints.columns[other, term]:
                    for back in range(step):  # filters see sums of `step` samples
                        wave, target = waves[source, slot], mixed[window - back :]
                        for t in range(length):
                            target[t] += weight * wave[t]
        course = courses.weights[other, : courses.counts[other]]
        weighted_sum(mixed, courses.columns[other], step, course, at_lags)
        for phase in range(step + 2):
            for i in range(span // step):
                correlations[pair, phase, i] = at_lags[phase + i * step]
    return sources, others, correlations
