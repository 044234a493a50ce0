"""What the page needs so that a sort can be curated in it; assets/curation reads this."""

from dataclasses import dataclass

import numpy as np

from eigenspike.data.sampling import golden_spread
from eigenspike.io.edits.page_edits import EDITS_VERSION
from eigenspike.postprocessing.curation.drawn import Coordinates, fingerprint
from eigenspike.postprocessing.curation.review import ONE_NEURON, divisible_units, like_pairs
from eigenspike.postprocessing.curation.scores import scores_on
from eigenspike.postprocessing.curation.unit_parts import UnitPart, noise_of, score_waveforms
from eigenspike.postprocessing.labels import MULTI_UNIT, NOISE
from eigenspike.report.figures import style
from eigenspike.report.figures.figure import Spec, axes, axis, coarse, side_by_side
from eigenspike.report.figures.sort.channel_labels import channel_labels
from eigenspike.report.figures.sort.unit_figures import (
    MAIN_CHANNELS,
    amplitude_axes,
    waveform_panels,
    window_axis,
)
from eigenspike.report.text import sort_review
from eigenspike.report.text.unit_reasons import unit_table
from eigenspike.sorting.result import Sorting
from eigenspike.sorting.rows import flattened

_SCORE_STEP_SD = 0.2
_TICK_S = 1e-4


@dataclass(frozen=True)
class Budget:
    """How many spikes of each unit a page holds, and the stretches of time that they fill.

    Every unit takes whole stretches in one order, so that their spikes still make correlograms.
    """

    page: int
    fewest: int
    most: int
    stretch_s: float

    def chosen(self, spikes: np.ndarray, places: np.ndarray, unit_count: int) -> np.ndarray:
        count = np.clip(self.page // unit_count, self.fewest, self.most)
        turns = golden_spread(np.floor(places[spikes] / self.stretch_s))
        if len(spikes) > count:
            early = turns <= np.partition(turns, count)[count]
            spikes, turns = spikes[early], turns[early]
        taken = spikes[np.argsort(turns, kind="stable")[:count]]
        return taken[np.argsort(places[taken], kind="stable")]


_DRAWN = Budget(20_000, 250, 2000, 0.25)
_TIMED = Budget(100_000, 1500, 100_000, 2.0)


@dataclass(frozen=True)
class CurationData:
    overview: Spec
    samples: list[Spec]  # of each unit in the overview, unpacked only when it is shown


def curation_data(sorting: Sorting, source: str) -> CurationData:
    table, pairs = unit_table(sorting), like_pairs(sorting)
    coordinates, timed = Coordinates(sorting), sorting.spikes.times_s is not None
    names = {"id": "unit", "label": "label", "reason": "reason", "group": "group"}
    units = [
        {key: table[column][row] for key, column in (names | {"count": "num_spikes"}).items()}
        for row in range(sorting.unit_count)
    ]
    judged = [
        {
            "units": pair.units,
            "title": sort_review.PAIR_TITLES[pair.verdict],
            "evidence": sort_review.pair_evidence(pair),
        }
        for pair in pairs
    ]
    doubtful = judged[: sum(pair.verdict in ONE_NEURON for pair in pairs)]
    overview = {
        "file": {
            "eigenspike_edits": EDITS_VERSION,
            "result": fingerprint(sorting),
            "source": source,
        },
        "idCount": sorting.id_count,
        "timed": timed,
        "units": units,
        "pairs": judged,
        "unlike": sort_review.UNLIKE,
        "queue": doubtful + _doubtful_units(sorting, units),
        "channelNames": channel_labels(sorting.channels),
        "window": window_axis(sorting, sorting.shapes.means.shape[2])[0],
        "colours": style.PALETTE[:2],
        "layouts": _layouts(sorting),
    }
    return CurationData(overview, [_sample(coordinates, unit) for unit in sorting.unit_ids])


def _doubtful_units(sorting: Sorting, units: list[Spec]) -> list[Spec]:
    """Those that may be two, then those not called good. A label that the user set settles it."""
    labels, divisible = sorting.manual_labels, divisible_units(sorting)
    unsettled = [unit for unit in units if not (labels and labels[unit["id"]])]
    queue = [
        {"units": [unit["id"]], "title": sort_review.TWO_CLUSTERS}
        for unit in unsettled
        if unit["id"] in divisible
    ]
    return queue + [
        {"units": [unit["id"]], "title": f"Labelled {label}"}
        for label in (MULTI_UNIT, NOISE)
        for unit in unsettled
        if unit["label"] == label and unit["id"] not in divisible
    ]


def _layouts(sorting: Sorting) -> Spec:
    """Those with panels are listed by their number, which the page then gives titles."""
    counts = range(1, MAIN_CHANNELS + 1)
    lags, pairs = axis("Lag (ms)"), axis("Pairs of spikes", rangemode="tozero")
    return {
        "waveforms": {n: waveform_panels(sorting, [""] * n) for n in counts},
        "correlograms": {n: side_by_side([""] * n, lags, pairs, share_y=False) for n in (1, 3)},
        "scores": axes("", ""),
        "amplitudes": amplitude_axes(sorting),
    }


def _sample(coordinates: Coordinates, unit: int) -> Spec:
    sorting, places, members = coordinates.sorting, coordinates.places, coordinates.members[unit]
    drawn = _DRAWN.chosen(members, places, sorting.unit_count)
    part, channels = UnitPart.of(sorting, unit, drawn), coordinates.channels(unit)
    scores = flattened(scores_on(sorting, drawn, channels))
    centre = scores.sum(axis=0) / max(len(scores), 1)
    # From 128, most steps fill only the low byte of their two.
    steps = np.rint((scores - centre) / _SCORE_STEP_SD + 128).clip(-32_000, 32_000)
    timed = sorting.spikes.times_s is not None
    train = _TIMED.chosen(members, places, sorting.unit_count) if timed else members[:0]
    return {
        "meanChannels": part.channels.tolist(),
        "mean": coarse(part.mean),
        "scoreWaveforms": coarse(
            score_waveforms(sorting, part, scores_on(sorting, drawn, part.channels[:1]))
        ),
        "noise": noise_of(sorting, part.channels),
        "channels": channels.tolist(),
        "scores": {
            "steps": steps.astype(np.int16),
            "step": _SCORE_STEP_SD,
            "zero": centre - 128 * _SCORE_STEP_SD,
        },
        "amplitudes": coarse(coordinates.amplitudes(drawn)),
        "times": _as_steps(places[drawn], _TICK_S if timed else 1),
        "train": _as_steps(places[train], _TICK_S),
    }


def _as_steps(times: np.ndarray, tick: float) -> Spec:
    """Rising times as whole ticks from one to the next, which compress well."""
    first = times[0] if len(times) else 0.0
    tick = max(tick, np.diff(times).max(initial=0) / 2**30)
    steps = np.diff(np.rint((times - first) / tick), prepend=0).astype(np.int32)
    return {"first": first, "tick": tick, "steps": steps}
