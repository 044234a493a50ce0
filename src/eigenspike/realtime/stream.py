"""Sorting voltage as it arrives, with the offline sorter's filters and matcher.

Blocks are cut again into fixed steps of a millisecond, so their size cannot change an event.
After each step:

1. High-pass and whiten the new samples, and silence the recent past if they are an artefact.
2. Match a copy of the last few milliseconds, with zeros for the future.
3. Report the spikes that could not wait another step, and subtract them for good. Newer ones only
   served to explain their neighbours: they are found again, when more of them has arrived.
"""

import warnings
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import numpy as np

from eigenspike.data import InputError
from eigenspike.preprocessing.filters import TERMS
from eigenspike.preprocessing.matched_filters import MatchedFilters
from eigenspike.preprocessing.snippets import Window
from eigenspike.realtime.pace import Backlog
from eigenspike.realtime.preprocessor import LivePreprocessor
from eigenspike.realtime.sizes import SizeCheck
from eigenspike.realtime.spike_scores import spike_scores
from eigenspike.sorting.edits import Succession
from eigenspike.sorting.matching.bank import TemplateBank, build_bank
from eigenspike.sorting.matching.fitting import Fit, prepare_residual, subtract
from eigenspike.sorting.matching.pursuit import match
from eigenspike.sorting.model import GroupModel, VoltageModel
from eigenspike.sorting.result import UNASSIGNED, Sorting
from eigenspike.sorting.templates.interpolation import TemplateInterpolator

DELAY_MS = 2.5  # the most signal after a spike's peak that is needed to report it
_YOUNGEST_MS = 0.8  # with less of it seen than this, fitting a spike is slow and tells little
_AFTERWARDS_S = 1e12  # a stream follows its model's recording
_SLACK = 2  # samples by which a spike's time may change from one step to the next
_SUSPECT_STEPS = 6  # the high-pass rings for about this long
_MISFIT, _MISFIT_SHARE = 2.2, 0.1  # may be left around a spike: in noise variances, and of itself


class Events(NamedTuple):
    samples: np.ndarray  # of each peak, counted from the first sample pushed
    units: np.ndarray
    amplitudes: np.ndarray  # as multiples of the unit's mean


_EVENT = np.dtype([("samples", np.int64), ("units", np.int32), ("amplitudes", np.float32)])


class FittedSort(Protocol):
    """A `SortResult`, as far as it is needed here."""

    @property
    def sorting(self) -> Sorting: ...

    def required_model(self) -> object: ...


class StreamSorter:
    """Labels live voltage with the units of an earlier sort of voltage from the same channels.

    Parameters
    ----------
    model
        That sort's result, whose curation applies, or its bare model. Samples must be in the
        units that it was stored in.

    Examples
    --------
    >>> from eigenspike import simulate, sort
    >>> truth = simulate.simulate_voltage(units=3, duration_s=5)
    >>> sorter = StreamSorter(sort(truth.recording))
    >>> sorted(set(sorter.push(truth.traces[:30_000]).units.tolist()))
    [0, 1, 2]
    """

    def __init__(self, model: FittedSort | VoltageModel) -> None:
        self._succession = Succession(model.sorting.edits if hasattr(model, "sorting") else ())
        self.model = model = _voltage_model(model)
        self.rate_hz, self.channel_count = model.rate_hz, model.channel_count
        window = self._window = model.window
        self._groups = groups = [group for group in model.groups if len(group.templates)]
        self._preprocessors = [
            LivePreprocessor(group.preprocessor, model.rate_hz) for group in groups
        ]
        self._filters, self._bank = _joint_bank(groups, window)
        self._peaks = np.concatenate(
            [group.peak_offsets + window.before - group.window.before for group in groups]
        )
        self._units = np.concatenate([group.units for group in groups])
        self._sizes = SizeCheck(groups, self._bank.channels)
        self._oldest = int(DELAY_MS * model.rate_hz / 1000)

        # The matcher leaves out a window at each end, so there is room for those as well.
        edge = window.length + TERMS
        self._now = edge + self._peaks.max() + self._oldest + _SLACK
        youngest = round(_YOUNGEST_MS * model.rate_hz / 1000)
        width = self._now - youngest - self._peaks.min() + window.length + edge
        self._residual = np.zeros((self.channel_count, width), np.float32)
        self._trial = np.zeros_like(self._residual)
        self._state = prepare_residual(self._residual, self._filters, self._bank)
        self._pending = np.zeros((self._preprocessors[0].step, self.channel_count), np.float32)
        self._filled: int = 0  # of the step that is pending
        self.samples = 0  # pushed so far
        self.artefact_samples = 0  # of those, the ones in which some group had an artefact
        self.misfits = 0  # spikes withheld as too small, or for leaving too much unexplained
        self.backlog = Backlog()
        self._warm_up()

    def push(self, block: np.ndarray) -> Events:
        """Take the next voltage.

        Parameters
        ----------
        block
            (sample, channel) values in stored steps, of any length.

        Returns
        -------
        The `.samples`, `.units` and `.amplitudes` of the spikes that it has settled. Samples
        count from the first that was pushed.
        """
        began, block, found = perf_counter(), self._checked(block), []
        lasts_s = len(block) / self.rate_hz
        while len(block):
            count = min(len(self._pending) - self._filled, len(block))
            self._pending[self._filled : self._filled + count] = block[:count]
            self._filled += count
            self.samples += count
            block = block[count:]
            if self._filled == len(self._pending):
                self._filled = 0
                found += self._step()
        table = np.array(found, _EVENT)
        self.backlog.add(perf_counter() - began - lasts_s)
        return Events(table["samples"], table["units"], table["amplitudes"])

    def finish(self) -> Events:
        """Give the last spikes, at the end or before a gap. Later samples are numbered on."""
        counts = self.samples, self.artefact_samples
        held = self._oldest if self.samples > self._first else 0
        events = self.push(np.tile(self._pending[self._filled - 1], (held, 1)))
        self.samples, self.artefact_samples = counts
        self._reset()
        return Events(*(column[events.samples < self.samples] for column in events))

    def _reset(self) -> None:
        for preprocessor in self._preprocessors:
            preprocessor.reset()
        self._sizes.reset()
        self._residual[:] = 0
        self._filled, self._first = 0, self.samples
        self._quiet_until = np.full(len(self._peaks), self.samples)  # no template fires twice
        self._suspect_until = np.zeros(self.channel_count, np.int64)
        self._unexplained = np.zeros(self.channel_count)  # the most energy, while suspect

    def _step(self) -> list[tuple[int, int, float]]:
        residual, now, step = self._residual, self._now, len(self._pending)
        # Beyond `now` lie the tails of reported spikes, waiting for the voltage that they explain.
        residual[:, :-step] = residual[:, step:]
        residual[:, -step:] = 0
        spoilt = False
        for group, preprocessor in zip(self._groups, self._preprocessors, strict=True):
            white = preprocessor.take(self._pending.take(group.channels, axis=1))
            if white is None:
                residual[group.channels], spoilt = 0, True
                own = np.isin(self._bank.channels[:, 0], group.channels)
                self._quiet_until[own] = self.samples + self._window.before  # no half spikes
            else:
                residual[group.channels, now - step : now] += white
        self.artefact_samples += step * spoilt
        self._trial[:, :now] = residual[:, :now]
        self._trial[:, now:] = 0

        due, found = [], match(self._trial, self._filters, self._bank)
        for template, start, amplitude in zip(*(column.tolist() for column in found), strict=True):
            age = now - round(start) - self._peaks[template]
            sample, fit = self.samples - age, Fit(template, start, amplitude, 0.0)
            self._sizes.notice(sample, fit)
            if self._oldest - step - _SLACK < age <= self._oldest:
                due.append((sample, fit))
                self._inspect(sample, fit)

        events = []
        for sample, fit in sorted(due):
            if self._is_suspect(sample, fit):
                self.misfits += 1
            elif sample >= self._quiet_until[fit.template]:
                subtract(self._state, self._bank, fit, 1.0)
                self._quiet_until[fit.template] = sample + self._window.before
                if not self._sizes.accept(sample, fit):
                    self.misfits += 1
                    continue
                scores = partial(spike_scores, self._trial, now, self._groups, fit)
                unit = self._succession.heir(self._units[fit.template], scores)
                if unit is not None and unit != UNASSIGNED:
                    events.append((sample, unit, fit.amplitude))
        return events

    def _inspect(self, sample: int, fit: Fit) -> None:
        """Templates fit an artefact too, but leave much of it. Distrust those channels a while."""
        slots, peak = self._bank.templates[fit.template]["slots"], self._now - self.samples + sample
        channels = self._bank.channels[fit.template, : min(slots, 4)]
        reach = self._window.before
        left = self._trial[channels, peak - reach : peak + reach].ravel()
        if (unexplained := left @ left - _MISFIT * len(left)) > self._may_leave(fit):
            earlier = self._unexplained[channels] * (sample < self._suspect_until[channels])
            self._unexplained[channels] = np.maximum(earlier, unexplained)
            self._suspect_until[channels] = sample + _SUSPECT_STEPS * len(self._pending)

    def _is_suspect(self, sample: int, fit: Fit) -> bool:
        """Not if it is so large that it could have left all that itself."""
        site = self._bank.channels[fit.template, 0]
        return sample < self._suspect_until[site] and self._unexplained[site] > self._may_leave(fit)

    def _may_leave(self, fit: Fit) -> float:
        return _MISFIT_SHARE * fit.amplitude**2 * self._bank.templates[fit.template]["energy"]

    def _checked(self, block: Any) -> np.ndarray:
        block = np.asarray(block)
        if block.ndim == 1 and (self.channel_count == 1 or not len(block)):
            block = block.reshape(-1, self.channel_count)
        if block.ndim != 2 or block.shape[1] != self.channel_count or block.dtype.kind not in "iuf":
            raise InputError(
                f"A block must be real numbers of shape (samples, {self.channel_count}), not "
                f"{block.dtype} of shape {block.shape}."
            )
        return block

    def _warm_up(self) -> None:
        """Run every kernel once, so that none is compiled or loaded while samples wait."""
        self._step()
        largest = int(self._bank.templates["energy"].argmax())
        planted = Fit(largest, float(self._window.length + TERMS + 1), 1.0, 0.0)
        subtract(self._state, self._bank, planted, -1.0)
        match(self._residual, self._filters, self._bank)
        for edit in self._succession.ends.values():
            if split := edit.classifier:
                split.parts(spike_scores(self._trial, 0, self._groups, planted, split)[None], 0)
        self._reset()


def _joint_bank(groups: list[GroupModel], window: Window) -> tuple[MatchedFilters, TemplateBank]:
    """The templates of all groups side by side, so that one match a step serves them all."""
    slots = max(group.template_channels.shape[1] for group in groups)
    length = max(group.courses.shape[1] + window.before - group.window.before for group in groups)
    waves, channels = [], []
    for group in groups:
        own = group.template_channels
        padding = [(0, 0), (0, slots - own.shape[1])]
        scores = TemplateInterpolator(group).at(_AFTERWARDS_S).scores
        waves.append(
            np.pad(window.holding(scores @ group.courses, group.window, length), [*padding, (0, 0)])
        )
        channels.append(np.pad(group.in_recording(own), padding, constant_values=-1))
    rates_hz = np.concatenate([group.templates.rates_hz for group in groups])
    spreads = np.concatenate([group.templates.spreads for group in groups])
    return build_bank(
        np.concatenate(waves), np.concatenate(channels), rates_hz, spreads, window.length
    )


def _voltage_model(source: Any) -> VoltageModel:
    model = source.required_model() if hasattr(source, "required_model") else source
    if not isinstance(model, VoltageModel):
        raise InputError(
            "Live sorting needs the result of sorting continuous voltage. "
            "A sort of cut waveforms does not know the noise between spikes."
            if hasattr(model, "group_names")
            else f"Give the result of `sort` or `load`, not a {type(source).__name__}."
        )
    if not len(model.unit_ids):
        raise InputError("This sort found no units, so there is nothing to label a stream with.")
    if any(group.motion and group.motion.drift for group in model.groups):
        warnings.warn(
            "The tissue moved during the sorted recording. Live sorting does not follow drift: "
            "it looks for each unit where that recording left it.",
            stacklevel=3,
        )
    return model
