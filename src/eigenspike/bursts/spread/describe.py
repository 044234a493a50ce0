"""Everything about the spread of one phase of the bursts: measures, verdict, paths and waves."""

from dataclasses import replace

import numpy as np

from eigenspike.bursts.rounding import rounded
from eigenspike.bursts.spread import waves
from eigenspike.bursts.spread.agreement import block_means, margin
from eigenspike.bursts.spread.order import OrderModel
from eigenspike.bursts.spread.paths import common_path
from eigenspike.bursts.spread.result import (
    NO_PATH,
    ONE_PATH,
    ORDER_WITHOUT_DELAY,
    PATH_VERDICTS,
    UNDECIDED,
    OrderTest,
    Path,
    Spread,
)
from eigenspike.bursts.spread.timing import single_times, unit_rows
from eigenspike.bursts.spread.variance import stability
from eigenspike.bursts.spread.verdict import Judgement

_FIT_COLUMNS = 4  # the fit of a burst's order; its plane's direction, speed, and whether that fits


def describe_phases(
    wholes: OrderModel, onsets: OrderModel, judgements: tuple[Judgement, Judgement]
) -> tuple[Spread, Spread, np.ndarray]:
    """The spread of whole bursts and of onsets, and the onsets' projections, in one reading."""
    sample, first = wholes.sample, 0
    projections, onset_projections = (
        np.empty((sample.responses.count, len(model.all_axes))) for model in (wholes, onsets)
    )
    burst_fits = np.empty((sample.responses.count, _FIT_COLUMNS))
    for net in sample.all_bursts():
        rows, scores = slice(first, first + len(net)), wholes.score(net)
        projections[rows] = wholes.project(scores)
        onset_projections[rows] = onsets.project(onsets.score(net))
        if net is not sample.net:
            latencies_ms = _latencies_ms(wholes, net)
            burst_fits[rows] = _burst_fits(wholes, judgements[0], scores, latencies_ms)
        first = rows.stop
    whole = describe_spread(wholes, judgements[0], projections, burst_fits)
    return whole, describe_spread(onsets, judgements[1], onset_projections), onset_projections


def describe_spread(
    model: OrderModel,
    judgement: Judgement,
    projections: np.ndarray,
    burst_fits: np.ndarray | None = None,
) -> Spread:
    """From every burst's projection. The sample's own rows of `burst_fits` are filled in here."""
    sample, band = model.sample, model.phase.latency
    responses, candidates = sample.responses, judgement.candidates
    verdict = candidates[0] if len(candidates) == 1 else UNDECIDED
    clusters = judgement.clusters if verdict in PATH_VERDICTS else None
    sampled_ms = _latencies_ms(model, sample.net)
    if burst_fits is None:
        burst_fits = np.full((responses.count, _FIT_COLUMNS), np.nan)
    burst_fits[responses.sample] = _burst_fits(model, judgement, model.scores, sampled_ms)
    fits, directions_deg, speeds = burst_fits[:, :3].T
    planar = burst_fits[:, 3] == 1
    labels = np.full(responses.count, 0 if verdict == ONE_PATH else NO_PATH)
    if clusters:
        labels = clusters.labels(projections)

    overall = common_path(sample.reported, band, np.ones(len(labels), bool))
    paths: list[Path] = [overall]
    if verdict != ONE_PATH:
        members = (labels == path for path in range(labels.max() + 1))
        paths = [common_path(sample.reported, band, each) for each in members]
        overall = replace(overall, leaders=overall.leaders[:0], wave=None)
    travels = set(candidates) <= set(PATH_VERDICTS) and planar[responses.sample].mean() >= 0.5
    return Spread(
        verdict=verdict,
        evidence=_order_test(judgement, block_means(fits[responses.sample], sample.blocks)),
        shape_only=verdict == ORDER_WITHOUT_DELAY,
        overall=overall,
        paths=tuple(paths),
        burst_paths=labels,
        burst_map=rounded(projections[:, :2], 8).astype(np.float32),
        burst_fits=rounded(fits, 10),
        burst_latencies_ms=rounded(sampled_ms, 9),
        burst_directions_deg=np.where(planar, directions_deg, np.nan),
        burst_speeds_mm_per_s=np.where(planar & responses.clocked, speeds, np.nan),
        travelling=bool(travels and waves.beat_shuffles(responses.positions_um, sampled_ms)),
        candidates=candidates if verdict == UNDECIDED else (),
        cut_short=sample.cut_short,
        shares=model.partition.shares(),
        stability=stability(unit_rows(model.scores), responses.sample),
        direction_concentration=waves.concentration(directions_deg),
    )


def _latencies_ms(model: OrderModel, net: np.ndarray) -> np.ndarray:
    return model.sample.in_ms(single_times(model.sample, net, model.phase.latency))


def _burst_fits(
    model: OrderModel, judgement: Judgement, scores: np.ndarray, latencies_ms: np.ndarray
) -> np.ndarray:
    """(burst, _FIT_COLUMNS)"""
    planes = waves.single_waves(model.sample.responses.positions_um, latencies_ms)
    return np.column_stack([model.fits(scores, judgement.varies), *planes])


def _order_test(judgement: Judgement, block_fits: np.ndarray) -> OrderTest:
    test, blocks = judgement.test, len(block_fits)
    reach = margin(block_fits.std() / np.sqrt(blocks - 1), blocks)
    effect, low, high = np.clip(block_fits.mean() + np.array([0, -reach, reach]), -1, 1).tolist()
    p_value = test.p_value if judgement.null == "delay" else min(2 * test.p_value, 1.0)
    null = rounded(test.null[1:], 7).astype(np.float32)
    return OrderTest(effect, low, high, p_value, test.value, null, judgement.null)
