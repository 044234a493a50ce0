"""Voltage in, neurons out: the whole algorithm. docs/architecture.md explains its words.

Each channel group (a shank, well or tetrode) is sorted alone. `fit_group` learns its model:

1. Measure the noise, and whiten it across channels and time (`preprocessing`).
2. Take the PCA of the first spikes: a few waveforms that describe all others (`features`).
3. See whether the tissue moves along the probe, and how (`motion`).
4. On a sample of the recording, cluster the spikes' scores (`clustering`) into templates. Subtract
   those and cluster again, now free of overlaps and with what they hid (`templates.learning`).

`match_blocks` then reads the whole recording, once:

5. Explain each block as a sum of templates, and keep a few scores of every spike (`matching`).

`finish` works on those scores, and reads the voltage again only around new neurons' spikes:

6. Find the neurons that the sample missed, and give one unit to the templates that are one neuron
   (`refinement`). Take the unit from stimulus pulses and mirror images (`non_neural`), and bring
   the count to `units` if that is given.
7. Drop implausible matches (`refinement.labels`), and put the groups together (`assembly`).

With an earlier model, `adaptation` takes the place of steps 1 to 4, and step 6 is left out. Groups
and blocks are fixed by the recording, so threads or machines may share them out and change nothing.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from eigenspike.compute import Item, Outcome, in_threads, serial_blas, thread_count
from eigenspike.data import Progress, Recording, silent
from eigenspike.preprocessing.fitting import NoUsableChannel, fit_preprocessor
from eigenspike.sorting.adaptation import adapt
from eigenspike.sorting.assembly import assemble
from eigenspike.sorting.features.basis import fit_basis
from eigenspike.sorting.matching.collection import MatchedSpikes, SpikeCollector, joined
from eigenspike.sorting.matching.matcher import BlockMatcher
from eigenspike.sorting.model import GroupModel, VoltageModel
from eigenspike.sorting.motion.estimation import can_drift, estimate_motion
from eigenspike.sorting.non_neural import with_pulses_listed, without_non_neural
from eigenspike.sorting.parameters import SortParameters
from eigenspike.sorting.refinement.labels import final_spikes
from eigenspike.sorting.refinement.outliers import Fits, measure_fits
from eigenspike.sorting.refinement.refine import refine
from eigenspike.sorting.refinement.unit_count import with_unit_count
from eigenspike.sorting.request import check_units
from eigenspike.sorting.result import Sorting
from eigenspike.sorting.templates.learning import learn_templates
from eigenspike.sorting.templates.templates import Templates

DEFAULTS = SortParameters()

GroupOutcome = GroupModel | dict[str, str]
"""A group's model or, if none of its channels is usable, what is wrong with each."""


def sort_voltage(
    recording: Recording,
    *,
    model: VoltageModel | None = None,
    units: int | None = None,
    parameters: SortParameters = DEFAULTS,
    progress: Progress = silent,
) -> tuple[Sorting, VoltageModel]:
    """Sort with a fresh fit, or with the units of an earlier `model`."""
    check_units(units, with_model=model is not None)
    start = adapt(model, recording, progress) if model else fit(recording, parameters, progress)
    matched = match_blocks(recording, start.groups, progress=progress)
    return finish(recording, start, matched, fresh=model is None, units=units)


def fit_group(
    whole: Recording,
    name: str,
    parameters: SortParameters = DEFAULTS,
    progress: Progress = silent,
) -> GroupOutcome:
    """Steps 1 to 4 for one of the recording's groups. Its units count from 0."""
    channels = whole.groups[name]
    recording = whole.select(channels)
    with serial_blas():
        try:
            preprocessor = fit_preprocessor(recording, parameters.high_pass_hz)
        except NoUsableChannel as error:
            return error.bad_channels
        basis, tails, negative, positive = fit_basis(recording, preprocessor, parameters)
        motion, probe = None, recording.probe
        if probe and can_drift(probe):
            shape, positions_um = basis.components[0], probe.positions_um
            motion = estimate_motion(recording, preprocessor, shape, positions_um, None, progress)
        templates = Templates.none(preprocessor.neighbours.shape[1], len(basis.components))
        blank = GroupModel(
            name,
            channels,
            recording.rate_hz,
            parameters,
            preprocessor,
            basis,
            tails,
            motion,
            templates,
            units=np.empty(0, np.int64),
            negative_peaks=negative,
            positive_peaks=positive,
            unexplained=0.0,
        )
        return learn_templates(recording, blank, progress)


def fit(
    recording: Recording,
    parameters: SortParameters = DEFAULTS,
    progress: Progress = silent,
) -> VoltageModel:
    """Fit every group."""
    names = list(recording.groups)
    if len(names) == 1:
        return combine(recording, [fit_group(recording, names[0], parameters, progress)])
    outcomes = []
    for outcome in _each_group(lambda name: fit_group(recording, name, parameters), names):
        outcomes.append(outcome)
        progress("Learning the neurons", len(outcomes), len(names))
    return combine(recording, outcomes)


def combine(recording: Recording, outcomes: Sequence[GroupOutcome]) -> VoltageModel:
    """One model from the fits of all groups, with unit ids that run on through them."""
    groups: list[GroupModel] = []
    unusable, first_id = {}, 0
    for found in outcomes:
        if isinstance(found, dict):
            unusable.update(found)
            continue
        ids = np.unique(found.units[found.units >= 0]).tolist()
        groups.append(found.renumbered({unit: first_id + n for n, unit in enumerate(ids)}))
        first_id += len(ids)
    if not groups:
        raise NoUsableChannel(unusable)
    return VoltageModel(tuple(groups), recording.channel_count, unusable)


def match_blocks(
    recording: Recording,
    groups: Sequence[GroupModel],
    share: tuple[int, int] = (0, 1),
    progress: Progress = silent,
) -> list[MatchedSpikes]:
    """Step 5: each group's spikes. `share` (k, n) is the k-th of n equal runs of blocks."""
    parts: list[list[MatchedSpikes]] = []
    with serial_blas():
        collectors, tasks = [], []
        for index, group in enumerate(groups):
            own = recording.select(group.channels)
            collectors.append(SpikeCollector(BlockMatcher(own, group)))
            parts.append([collectors[-1].nothing()])
            blocks = group.blocks(own, scale=4)
            first, end = (len(blocks) * k // share[1] for k in (share[0], share[0] + 1))
            tasks += [(block, index) for block in blocks[first:end]]
        tasks.sort()  # by time, so that the groups of one file read it from disk once
        found = in_threads(lambda task: collectors[task[1]](task[0]), tasks)
        for done, ((_, index), spikes) in enumerate(zip(tasks, found, strict=True), 1):
            parts[index].append(spikes)
            progress("Matching spikes", done, len(tasks))
    return [joined(each) for each in parts]


def finish(
    recording: Recording,
    model: VoltageModel,
    matched: Sequence[MatchedSpikes],
    *,
    fresh: bool,
    units: int | None = None,
) -> tuple[Sorting, VoltageModel]:
    """Steps 6 and 7, on all the matches of each group. Only a `fresh` model may change."""

    def refined(index: int) -> tuple[GroupModel, MatchedSpikes, Fits]:
        group, spikes = model.groups[index], matched[index].in_time_order()
        if not fresh:
            return group, spikes, measure_fits(group, spikes)
        own, others = recording.select(group.channels), len(model.groups) > 1
        group, spikes, fits = refine(own, group, spikes)
        return without_non_neural(own, group, spikes, other_groups=others), spikes, fits

    def labelled(outcome: tuple[GroupModel, MatchedSpikes, Fits]) -> MatchedSpikes:
        group, spikes, fits = outcome
        own = recording.select(group.channels)
        return with_pulses_listed(own, group, spikes, final_spikes(own, group, spikes, fits))

    with serial_blas():
        groups, spikes, fits = zip(*_each_group(refined, range(len(matched))), strict=True)
        if units:
            groups = tuple(with_unit_count(recording, list(groups), spikes, units))
            fits = tuple(map(measure_fits, groups, spikes))
        if fresh:
            model = combine(recording, [*groups, model.unusable])
        found = list(_each_group(labelled, list(zip(model.groups, spikes, fits, strict=True))))
    return assemble(recording, model, found), model


def _each_group(work: Callable[[Item], Outcome], groups: Sequence[Item]) -> Iterator[Outcome]:
    """With a group for every thread, each works alone; otherwise all share each group's work."""
    return in_threads(work, groups) if len(groups) >= max(thread_count(), 2) else map(work, groups)
