"""The whole burst analysis. An array that is already cut into bursts joins at step 3.

1. `wells`, `detection`: split a plate into wells, and find the bursts and their sub-bursts.
2. `responses`: bin each burst's first sub-burst about half height of its rise.
3. `classic`: fit a PCA to the average burst, and trace every burst on its axes.
4. `spread.sample`, `.timing`: set tonic firing apart, and score how early each electrode fires.
5. `spread.variance`: divide the scores into what bursts share, what varies in concert, and noise.
6. `spread.shape`, `.clusters`, `.verdict`: tell a delay from a broader response, and a few paths
   from a continuum; then decide, or say that the data cannot.
7. `spread.origins`, `.paths`, `.waves`: find where bursts start, and how they go on from there.

Steps 4 to 6 run for whole first sub-bursts, for their onsets, and for the reverberations.
"""

from dataclasses import replace

import numpy as np

from eigenspike.bursts import options
from eigenspike.bursts.classic import trace
from eigenspike.bursts.detection.duplicates import without_duplicates
from eigenspike.bursts.detection.episodes import Episodes, find_axion_bursts, find_bursts
from eigenspike.bursts.detection.sub_bursts import SubBurstSpans, find_sub_bursts
from eigenspike.bursts.firing import describe_firing
from eigenspike.bursts.options import BurstOptions
from eigenspike.bursts.responses import (
    Responses,
    array_responses,
    event_window_s,
    spike_responses,
    sub_burst_responses,
)
from eigenspike.bursts.result import AxionRule, BurstAnalysis, Bursts, Well
from eigenspike.bursts.spread.describe import describe_phases, describe_spread
from eigenspike.bursts.spread.order import fit_order
from eigenspike.bursts.spread.origins import even_origins, find_origins
from eigenspike.bursts.spread.result import NO_BURSTS, NO_REPEATABLE_ORDER, TOO_FEW_BURSTS, Spread
from eigenspike.bursts.spread.sample import take_sample
from eigenspike.bursts.spread.timing import ONSET, WHOLE
from eigenspike.bursts.spread.verdict import FEWEST_BURSTS, judge
from eigenspike.bursts.wells import WellSpikes, split_wells
from eigenspike.compute import in_threads, serial_blas
from eigenspike.data import Activity, Progress, SpikeTrains, silent
from eigenspike.data.events import EventTimes
from eigenspike.network.analysis import describe_activity

FEWEST_REVERBERATIONS = 20


def analyze(
    data: SpikeTrains | Activity,
    *,
    events: EventTimes | None = None,
    window_ms: tuple[float, float] | None = None,
    preset: str | None = None,
    axion_rule: AxionRule | None = None,
    components: int = 3,
    progress: Progress = silent,
) -> BurstAnalysis:
    """Find each well's network bursts, trace them in PC space, and say how they spread.

    `events` replace detection by given times, and `preset="axion"` or `axion_rule` by
    Axion's rule. `window_ms` runs from before time zero to after it, such as (-50, 300); by default
    it is taken from the data. `components` is the number kept for denoising.
    """
    chosen = options.checked(data, events, window_ms, preset, axion_rule, components)
    if isinstance(data, Activity):
        with serial_blas():
            wells = [_analyze_array(data, chosen)]
    else:
        wells, total = [], len(set(data.wells or [""]))
        for well in in_threads(lambda spikes: _analyze_well(spikes, chosen), split_wells(data)):
            wells.append(well)
            progress("Analysing wells", len(wells), total)
    window_ms = None if window_ms is None else (window_ms[0], window_ms[1])
    return BurstAnalysis(tuple(wells), chosen.detection, components, window_ms, chosen.axion_rule)


def _analyze_array(activity: Activity, chosen: BurstOptions) -> Well:
    count, _, electrodes = activity.values.shape
    names = activity.names or tuple(map(str, range(electrodes)))
    time_unit = "bins" if activity.times_ms is None else "ms"
    well = Well("", names, activity.positions_um, time_unit, count, TOO_FEW_BURSTS)
    return _with_spread(well, array_responses(activity), chosen)


def _analyze_well(spikes: WellSpikes, chosen: BurstOptions) -> Well:
    """Timing is read from `distinct` spikes. Counts, and Axion's rule, take all of them."""
    distinct, duplicates = without_duplicates(spikes)
    well = Well(spikes.name, spikes.electrode_names, spikes.positions_um, "ms", 0, NO_BURSTS)
    well = replace(well, duplicates=duplicates)
    if chosen.events:
        events_s = np.unique(chosen.events.times_s)
        window_s = chosen.window_s or event_window_s(distinct, events_s)
        bursts = _counted(spikes, events_s[:, None] + window_s, events_s)
        well = _with_bursts(well, spikes, bursts, None, chosen)
        if not bursts.spikes.any():
            return well
        return _with_spread(well, spike_responses(distinct, events_s, window_s), chosen)

    searched = spikes if chosen.axion_rule else distinct
    rule = chosen.axion_rule
    episodes = find_axion_bursts(searched, rule) if rule else find_bursts(searched)
    parts = find_sub_bursts(searched, episodes.spans)
    bursts = _counted(spikes, searched.limits_s(episodes.spans), parts.anchors_s[parts.opens])
    sub_bursts = replace(_counted(spikes, parts.limits_s, parts.anchors_s), parents=parts.bursts)
    well = replace(_with_bursts(well, spikes, bursts, episodes, chosen), sub_bursts=sub_bursts)
    if not well.burst_count:
        return well
    openings = sub_burst_responses(distinct, parts, parts.opens, chosen.window_s)
    well = _with_spread(well, openings, chosen)
    return replace(well, reverberations=_reverberations(distinct, parts))


def _counted(spikes: WellSpikes, limits_s: np.ndarray, anchors_s: np.ndarray) -> Bursts:
    starts_s, ends_s = limits_s.T.copy()
    spans = spikes.spans_of(starts_s, ends_s)
    return Bursts(starts_s, ends_s, anchors_s, np.diff(spans)[:, 0], spikes.electrodes_in(spans))


def _with_bursts(
    well: Well, spikes: WellSpikes, bursts: Bursts, episodes: Episodes | None, chosen: BurstOptions
) -> Well:
    bursts_s = np.column_stack([bursts.starts_s, bursts.ends_s])
    return replace(
        well,
        burst_count=len(bursts.starts_s),
        bursts=bursts,
        firing=describe_firing(spikes, episodes),
        activity=describe_activity(spikes, bursts_s, chosen.events, chosen.window_s),
    )


def _with_spread(well: Well, responses: Responses, chosen: BurstOptions) -> Well:
    binned = responses.read(responses.sample)
    trajectories = trace(responses, binned, chosen.components)
    enough = responses.count >= FEWEST_BURSTS
    verdict = NO_REPEATABLE_ORDER if enough else TOO_FEW_BURSTS
    well = replace(well, verdict=verdict, sampled=responses.sample, trajectories=trajectories)
    sample = take_sample(responses, binned)
    if len(sample.responding) < 2:
        return replace(well, origins=even_origins(sample))

    onsets, projections, spread, varies = fit_order(sample, ONSET), None, None, False
    if enough:
        wholes = fit_order(sample, WHOLE)
        judgements = judge(wholes), judge(onsets)
        whole, onset, projections = describe_phases(wholes, onsets, judgements)
        well = replace(well, verdict=whole.verdict, whole=whole, onset=onset)
        clearer = len(onset.paths) > len(whole.paths) or whole.verdict == NO_REPEATABLE_ORDER
        spread, varies = onset if clearer else whole, any(each.varies for each in judgements)
    if sample.reported is not sample:
        onsets, projections = fit_order(sample.reported, ONSET), None
    projections = onsets.all_projections() if projections is None else projections
    return replace(well, origins=find_origins(onsets, projections, spread, varies))


def _reverberations(spikes: WellSpikes, parts: SubBurstSpans) -> Spread | None:
    if np.sum(~parts.opens) < FEWEST_REVERBERATIONS:
        return None
    responses = sub_burst_responses(spikes, parts, ~parts.opens)
    sample = take_sample(responses, responses.read(responses.sample))
    if len(sample.responding) < 2:
        return None
    model = fit_order(sample, WHOLE)
    return describe_spread(model, judge(model), model.all_projections())
