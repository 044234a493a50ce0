"""Measuring how far each unit can be trusted. `report.text.unit_reasons` puts it in words."""

from collections import defaultdict
from functools import cache

import numpy as np

from eigenspike.postprocessing import errors
from eigenspike.postprocessing.activity import UnitActivity, unit_activity
from eigenspike.postprocessing.curation import review
from eigenspike.postprocessing.dead_time import dead_times_ms, triggered_events
from eigenspike.postprocessing.isolation import WELL_ISOLATED, home_scores, isolations
from eigenspike.postprocessing.labels import DISTINCT, Cause, UnitQuality
from eigenspike.postprocessing.trains import unit_members, unit_trains
from eigenspike.sorting.clustering.prune import ABOVE_THRESHOLD
from eigenspike.sorting.features.extraction import CLEAR_SD
from eigenspike.sorting.intervals import FEWEST_EXPECTED, REFRACTORY_MS, TICK_S, refractory_pairs
from eigenspike.sorting.result import Sorting

BLANK = float("nan")
_NEARLY_ALL = 0.9
# A burst takes a third off a spike, so a smaller unit reaches down among the distant neurons. Only
# half of its errors then show beside its neighbours and in its sizes, and they are counted twice.
_FAINT_SD = 1.5 * CLEAR_SD


def unit_qualities(sorting: Sorting) -> list[UnitQuality]:
    """One for each of `sorting.unit_ids`."""
    return list(map(_QualityMeter(sorting).measure, sorting.unit_ids.tolist()))


class _QualityMeter:
    """Holds what the units' figures share."""

    def __init__(self, sorting: Sorting) -> None:
        self.sorting, times_s = sorting, sorting.spikes.times_s
        self.members = unit_members(sorting)
        if times_s is not None:
            self.members = [own[np.argsort(times_s[own], kind="stable")] for own in self.members]
        self.trains = unit_trains(sorting)
        self.scores, self.isolations = home_scores(sorting), isolations(sorting)
        self.events_s, self.dead_ms = triggered_events(sorting), dead_times_ms(sorting)
        self.same_neuron: dict[int, list[int]] = defaultdict(list)
        for pair in review.like_pairs(sorting):
            if _is_one_neuron(pair, from_voltage=sorting.voltage is not None):
                self.same_neuron[pair.large].append(pair.small)
                self.same_neuron[pair.small].append(pair.large)
        self.observed_in = cache(sorting.observed_in)

    def measure(self, unit: int) -> UnitQuality:
        sorting, members, rivals = self.sorting, self.members[unit], self.isolations[unit]
        spikes, channels, own = sorting.spikes, sorting.channels, sorting.shapes.channels[unit]
        mean, group = sorting.shapes.means[unit, 0], channels.groups[own[0]]
        noise = np.where(channels.noise[own] > 0, channels.noise[own], np.nan)
        snrs = (np.abs(sorting.shapes.means[unit]).max(axis=1) / noise)[own >= 0]
        pooled_snr = float(np.sqrt(np.nansum(snrs**2))) if np.isfinite(snrs[0]) else BLANK
        amplitudes = spikes.amplitudes[members]

        activity, short, close, expected = UnitActivity(), BLANK, 0, 0.0
        if self.trains and len(members):
            train_s = self.trains[unit]
            activity = unit_activity(train_s, self.observed_in(group))
            short = float(np.sum(np.diff(train_s) < REFRACTORY_MS / 1e3 - TICK_S))
            close, expected = refractory_pairs(
                train_s, train_s, min(self.dead_ms[unit], REFRACTORY_MS)
            )
        testable = max(close, expected) >= FEWEST_EXPECTED
        false_by, missed_by = self._error_shares(unit, pooled_snr) if len(members) else ({}, {})
        if close >= FEWEST_EXPECTED:
            # With a few imagined pairs that keep the refractory period, as most units do.
            false_by[Cause.VIOLATIONS] = errors.contamination(close, expected + FEWEST_EXPECTED)
        nearest = min(rivals, key=rivals.__getitem__, default=-1)
        return UnitQuality(
            unit=unit,
            group=group,
            channel=channels.names[own[0]],
            num_spikes=len(members),
            amplitude=float(np.abs(mean).max()),
            snr=float(snrs[0]),
            pooled_snr=pooled_snr,
            amplitude_cv=_variation(amplitudes),
            half_width_ms=1e3 * _half_width(mean) / (sorting.rate_hz or BLANK),
            clipped=BLANK if spikes.clipped is None else _share(spikes.clipped[members]),
            **activity._asdict(),
            isi_violations_count=short,
            contamination=errors.contamination(close, expected) if testable else BLANK,
            dead_ms=self.dead_ms[unit],
            isolation=rivals.get(nearest, BLANK),
            nearest_unit=nearest,
            same_neuron=tuple(sorted(self.same_neuron[unit])),
            false_by=false_by,
            missed_by=missed_by,
            manual_label=sorting.manual_labels[unit] if sorting.manual_labels else "",
        )

    def _error_shares(
        self, unit: int, pooled_snr: float
    ) -> tuple[dict[Cause, float], dict[Cause, float]]:
        """False and missed shares, by cause."""
        spikes, voltage, members = self.sorting.spikes, self.sorting.voltage, self.members[unit]
        count = len(members)
        overlaps = [
            errors.overlap_shares(count, len(self.members[other]), d_prime)
            for other, d_prime in self.isolations[unit].items()
        ]
        gained, lost = np.sum([(0, 0), *overlaps], axis=0).clip(0, 1)
        taken, given = self._burst_strays(unit)
        false_by = {Cause.OVERLAP: gained, Cause.BURSTS: min(taken / count, 1.0)}
        missed_by = {Cause.OVERLAP: lost, Cause.BURSTS: given / (count + given)}

        # Scores from voltage are whitened, so their length is what the matched filter sees.
        size_sd = self.scores[unit].size_sd if voltage else pooled_snr
        sizes_sd = size_sd * spikes.amplitudes[members]
        if self.trains:
            rested_sd = errors.rested(sizes_sd, self.trains[unit])
            distant = errors.distant_share(rested_sd, CLEAR_SD) if voltage else 0.0
            false_by[Cause.ODD_SIZES] = max(errors.odd_sized_share(rested_sd), distant)
        if voltage:
            if size_sd < _FAINT_SD:
                false_by = {cause: min(2 * share, 1.0) for cause, share in false_by.items()}
                missed_by = {cause: min(2 * share, 1.0) for cause, share in missed_by.items()}
            # A busy unit is matched somewhat below the threshold, and a rare one only above it.
            edge_sd = min(np.quantile(sizes_sd, 0.01), ABOVE_THRESHOLD * voltage.threshold_sd)
            missed_by[Cause.THRESHOLD] = errors.share_below(sizes_sd, edge_sd)
            # Noise that drops its own spikes below lifts those of distant neurons above.
            false_by[Cause.THRESHOLD] = missed_by[Cause.THRESHOLD]
        else:
            if spikes.over_threshold is not None and np.isfinite(spikes.over_threshold[members[0]]):
                missed_by[Cause.THRESHOLD] = errors.share_below(spikes.over_threshold[members], 1)
            if self.trains:
                missed_by[Cause.DEAD_TIME] = errors.share_in_dead_time(
                    self.trains[unit], self.events_s[unit], self.dead_ms[unit]
                )
        elsewhere = sum(len(self.members[other]) for other in self.same_neuron[unit])
        missed_by[Cause.SPLIT] = elsewhere / (count + elsewhere)
        return false_by, missed_by

    def _burst_strays(self, unit: int) -> tuple[int, int]:
        """Later spikes of bursts that it takes from larger neighbours, and gives to smaller."""
        taken = given = 0
        for other, d_prime in self.isolations[unit].items():
            if self.trains and d_prime < DISTINCT and other not in self.same_neuron[unit]:
                if self.scores[other].size_sd > self.scores[unit].size_sd:
                    taken += errors.excess_following(self.trains[other], self.trains[unit])
                else:
                    given += errors.excess_following(self.trains[unit], self.trains[other])
        return taken, given


def _is_one_neuron(pair: review.UnitPair, from_voltage: bool) -> bool:
    """A label needs better grounds than a hint to the curator does."""
    if pair.verdict == review.TURNS:  # as place cells do, though less strictly
        return min(pair.similarity, pair.exclusiveness) > _NEARLY_ALL
    if pair.verdict == review.REFRACTORY:  # as any two seem, once a rig has lost their overlaps
        return from_voltage or pair.isolation < WELL_ISOLATED
    return pair.verdict == review.BURSTS


def _share(flags: np.ndarray) -> float:
    return float(flags.mean()) if len(flags) else BLANK


def _variation(amplitudes: np.ndarray) -> float:
    if len(amplitudes) < 2:
        return BLANK
    return float(amplitudes.std(ddof=1) / (abs(amplitudes.mean()) or 1.0))


def _half_width(mean: np.ndarray) -> float:
    """Samples spent beyond half of the largest deflection, as far as the window shows."""
    peak = np.abs(mean).argmax()
    if not mean[peak]:
        return BLANK
    shape, width = mean / mean[peak], 0.0
    for side in (shape[peak:], shape[peak::-1]):
        end = int(np.argmax(side < 0.5))
        width += end - (0.5 - side[end]) / (side[end - 1] - side[end]) if end else len(side) - 1
    return width
