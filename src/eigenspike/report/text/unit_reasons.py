"""The table of units, with the reason for each label and notes on each unit in words."""

from collections.abc import Sequence

import numpy as np

from eigenspike.postprocessing import labels
from eigenspike.postprocessing.activity import ACTIVE_SPIKES
from eigenspike.postprocessing.caching import once_per_sorting
from eigenspike.postprocessing.isolation import HALVED
from eigenspike.postprocessing.labels import Cause, UnitQuality
from eigenspike.postprocessing.quality import unit_qualities
from eigenspike.postprocessing.shorts import shorted_channels
from eigenspike.sorting.intervals import REFRACTORY_MS
from eigenspike.sorting.result import Sorting
from eigenspike.wording import counted, listed, number, percent

_CLIPS = 0.05  # of its spikes; fewer may only tie for the largest
_BRIEF = 0.2  # of the recording

_COLUMNS: dict[str, type] = {
    "unit": int,
    "label": str,
    "reason": str,
    "group": str,
    "channel": str,
    "num_spikes": int,
    "firing_rate": float,
    "snr": float,
    "amplitude": float,
    "amplitude_cv": float,
    "half_width_ms": float,
    "isi_violations_count": float,  # blank without times
    "isi_violations_ratio": float,
    "contamination": float,
    "presence_ratio": float,
    "isolation": float,
    "nearest_unit": int,
    "false_spikes": float,
    "missed_spikes": float,
    "expected_accuracy": float,
    "clipped": float,
    "active_share": float,
    "notes": str,
}


@once_per_sorting
def unit_table(sorting: Sorting) -> dict[str, np.ndarray]:
    """units.csv as columns. A figure that cannot be had is NaN, and `notes` says why."""
    units = unit_qualities(sorting)
    words = {"reason": list(map(_reason, units)), "notes": [_notes(u, sorting) for u in units]}
    return {
        name: np.array(words[name] if name in words else [getattr(u, name) for u in units], kind)
        for name, kind in _COLUMNS.items()
    }


def unit_warnings(sorting: Sorting, table: dict[str, np.ndarray]) -> list[str]:
    """Faults of the rig and of the recording that the units reveal."""
    names, notes = sorting.channels.names, []
    if pairs := [f"{names[a]} and {names[b]}" for a, b in shorted_channels(sorting)]:
        notes.append(
            f"These channels seem shorted, as they record the same spikes: {listed(pairs)}."
        )
    if clipping := table["unit"][table["clipped"] >= _CLIPS].tolist():
        notes.append(f"Spikes clip at the end of the input's range: {_named(clipping)}.")
    if brief := table["unit"][table["active_share"] < _BRIEF].tolist():
        notes.append(f"Firing only in one brief stretch: {_named(brief)}.")
    return notes


def labelling_method(sorting: Sorting) -> str:
    """For the methods paragraph."""
    sources = ["overlap between clusters (as Student's t distributions)", "the detection threshold"]
    if sorting.spikes.times_s is not None:
        sources += [
            "dead time" if sorting.voltage is None else "",
            f"intervals under {REFRACTORY_MS:g} ms (against the unit's own local rate)",
            "outlying amplitudes",
            "cross-correlograms with neighbouring units",
        ]
    return (
        "Each unit's false and missed spikes were estimated after Hill et al. (2011), from "
        f"{listed(list(filter(None, sources)))}. Units with a mean waveform below "
        f"{labels.NOISE_SNR:g} times the noise over all their channels were labelled noise. The "
        f"others were labelled good with an expected accuracy of at least {labels.GOOD_ACCURACY}, "
        f"a d' of at least {HALVED:.2f} from each neighbour, and at least {labels.FEW_SPIKES} "
        f"spikes ({labels.FEWEST_SPIKES} if large and distinct); otherwise multi-unit."
    )


def _reason(unit: UnitQuality) -> str:
    reason = _merits(unit) if unit.fault is None else _fault(unit, unit.fault)
    if unit.manual_label:
        return f"Set in curation. By its figures, {unit.own_label}: {reason}"
    return reason


def _named(units: Sequence[int]) -> str:
    return f"unit{'s' * (len(units) > 1)} {listed(units)}"


def _roughly(share: float) -> str:
    return "most" if share > 2 / 3 else f"about {percent(share)}"


def _size(unit: UnitQuality) -> str:
    if unit.snr < labels.DISTINCT and unit.pooled_snr > 1.1 * unit.snr:
        return f"{unit.pooled_snr:.1f} times the noise over all its channels"
    return f"{unit.snr:.1f} times the noise"


def _merits(unit: UnitQuality) -> str:
    merits = [f"It is {_size(unit)}"]
    if refractory := unit.contamination <= 1 - labels.GOOD_ACCURACY:
        merits.append("keeps a refractory period")
    if not np.isnan(unit.isolation):
        merits.append(f"stands apart from its neighbours (d' = {unit.isolation:.1f})")
    untested = "" if refractory else " Its refractory period could not be confirmed."
    return f"{listed(merits)}.{untested}"


def _fault(unit: UnitQuality, cause: Cause) -> str:
    false, missed = (_roughly(each.get(cause, 0)) for each in (unit.false_by, unit.missed_by))
    match cause:
        case Cause.NO_SPIKES:
            return "It has no spikes in this recording."
        case Cause.FAINT:
            return f"Its mean waveform is only {_size(unit)}."
        case Cause.FEW_SPIKES:
            return f"Too few spikes ({unit.num_spikes}) to show that it is one neuron."
        case Cause.VIOLATIONS:
            return (
                f"It has {counted(int(unit.isi_violations_count), 'interval')} under "
                f"{REFRACTORY_MS} ms, which suggests that {false} of its "
                "spikes are not its own."
            )
        case Cause.ODD_SIZES:
            return f"Their sizes suggest that {false} of its spikes are not its own."
        case Cause.OVERLAP:
            return f"It overlaps unit {unit.nearest_unit} (d' = {unit.isolation:.1f})."
        case Cause.BURSTS if unit.false_by[cause] > unit.missed_by[cause]:
            return f"Of its spikes, {false} seem to be the later ones of a neighbour's bursts."
        case Cause.BURSTS:
            return f"Its bursts' later spikes, {missed} of all, seem to go to a neighbour."
        case Cause.THRESHOLD:
            return f"It is {_size(unit)}, and {missed} of its spikes do not reach the threshold."
        case Cause.DEAD_TIME:
            return f"The rig's dead time after other events hides {missed} of its spikes."
        case Cause.SPLIT:
            return (
                f"It may be only a part of a neuron: {_named(unit.same_neuron)} would hold "
                f"{missed} of its spikes."
            )


def _notes(unit: UnitQuality, sorting: Sorting) -> str:
    notes = []
    if unit.clipped >= _CLIPS:
        notes.append(f"{percent(unit.clipped)} of its spikes clip, so its amplitude is too low.")
    if unit.active_share < _BRIEF:
        start, end = (number(time_s) for time_s in unit.active_s)
        notes.append(
            f"It fires only in one brief stretch: {ACTIVE_SPIKES:.0%} of its spikes lie between "
            f"{start} s and {end} s."
        )
    if unit.num_spikes:
        notes += [f"{what} not measured: {why}." for what, why in _blanks(unit, sorting).items()]
    return " ".join(notes)


def _blanks(unit: UnitQuality, sorting: Sorting) -> dict[str, str]:
    blanks = {}
    if np.isnan(unit.snr):
        blanks["Signal-to-noise ratio"] = "too few spikes to know the noise"
    if np.isnan(unit.amplitude_cv):
        blanks["Spread of amplitudes"] = "fewer than two spikes"
    if sorting.rate_hz is None:
        blanks["Width"] = "the sampling rate is unknown"
    if np.isnan(unit.isolation):
        blanks["Isolation"] = "no other unit has spikes on its channel"
    if np.isnan(unit.clipped):
        blanks["Clipping"] = "this result is from an earlier version"
    if sorting.spikes.times_s is None:
        return blanks | {"Rate and intervals": "the input has no spike times"}
    if unit.dead_ms >= REFRACTORY_MS:
        blanks["Contamination"] = f"no two events in its group are within {REFRACTORY_MS} ms"
    elif np.isnan(unit.contamination):
        blanks["Contamination"] = "it fires too sparsely to test"
    if np.isnan(unit.firing_rate):
        blanks["Rate and presence"] = "the recording's length is unknown"
    elif np.isnan(unit.presence_ratio):
        blanks["Presence"] = "the recording is shorter than a minute"
    return blanks
