"""Template matching again, on the spikes' kept scores alone: no voltage is read."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenspike.compute import in_threads, kernel
from eigenspike.sorting.matching.bank import penalties
from eigenspike.sorting.matching.collection import MatchedSpikes
from eigenspike.sorting.matching.fitting import fit_amplitude
from eigenspike.sorting.members import members_of
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.refinement.outliers import kept_part
from eigenspike.sorting.templates.estimation import amplitude_spread
from eigenspike.vectors import LANES, highest, highest_lane, load, zeros

_CHUNK = 4096
_COARSE, _COARSE_LAGS = 4, 16  # the search starts at every fourth of the aligner's lags
_PRIORS = 30.0  # the most misfit that a likelier size and rate can outweigh
_FEWEST_TO_AVERAGE = 24


class BestFits(NamedTuple):
    """(spike, rival): each template at the lag that suits each spike best."""

    heights: np.ndarray  # the spike's length along it, in noise SDs
    amplitudes: np.ndarray
    lags: np.ndarray  # indices into the aligner's
    gains: np.ndarray  # as in `matching.fitting`


def best_fits(model: GroupModel, scores: np.ndarray, site: int, rivals: np.ndarray) -> BestFits:
    """For (spike, slot, component) scores at one site."""
    templates, aligner, (slots, components) = model.templates, model.aligner, scores.shape[1:]
    local = aligner.stacked(templates.scores[rivals], templates.sites[rivals], site)[:, :slots]
    delayed = (
        local.reshape(-1, local.shape[2])
        @ aligner.delays_by_score[:, : components * len(aligner.lags)]
    )
    delayed = delayed.reshape(len(rivals), slots * components, len(aligner.lags))
    norms = np.sqrt(np.einsum("uil,uil->ul", delayed, delayed)) + np.float32(1e-6)
    delayed /= norms[:, None]
    coarse = np.ascontiguousarray(delayed[:, :, _COARSE // 2 :: _COARSE])
    spreads, rows = (
        templates.spreads[rivals],
        np.asarray(scores, np.float32, order="C").reshape(len(scores), slots * components),
    )
    heights, amplitudes, lags, gains = _fit_lags(rows, coarse, delayed, norms, spreads**-2.0)
    gains -= penalties(templates.rates_hz[rivals], templates.norms[rivals] ** 2, spreads)
    return BestFits(heights, amplitudes, lags, gains)


@kernel
def _fit_lags(
    rows: np.ndarray,
    coarse: np.ndarray,
    fine: np.ndarray,
    norms: np.ndarray,
    precisions: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`fine` is (rival, score, lag) directions. The search narrows from the `coarse` lags."""
    shape = len(rows), len(fine)
    heights, amplitudes = np.empty(shape, np.float32), np.empty(shape, np.float32)
    lags, gains = np.empty(shape, np.int64), np.empty(shape)
    for spike in range(len(rows)):
        for rival in range(len(fine)):
            widely = zeros(_COARSE_LAGS)
            for k in range(rows.shape[1]):
                widely += rows[spike, k] * load(coarse, (rival, k, 0), _COARSE_LAGS)
            first = _COARSE * highest_lane(widely) + _COARSE // 2 - LANES // 2
            first, closely = min(max(first, 0), fine.shape[2] - LANES), zeros(LANES)
            for k in range(rows.shape[1]):
                closely += rows[spike, k] * load(fine, (rival, k, first), LANES)
            lane, height = highest_lane(closely), highest(closely)
            norm, at = norms[rival, first + lane], (spike, rival)
            heights[at], amplitudes[at], lags[at] = height, height / norm, first + lane
            gains[at] = fit_amplitude(height * norm, norm**2, precisions[rival])[1]
    return heights, amplitudes, lags, gains


def templates_near(model: GroupModel, site: int) -> np.ndarray:
    """Those whose largest channel is among the kept slots of a spike at this site."""
    return np.flatnonzero(model.aligner.among(model.templates.sites, site, model.kept_scores[0]))


def reassign(
    model: GroupModel,
    spikes: MatchedSpikes,
    changed: np.ndarray,
    movable: np.ndarray,
    misfits: np.ndarray,
) -> None:
    """Move `movable` spikes to or from the `changed` templates where they fit better, in place."""
    is_changed = np.isin(np.arange(len(model.templates) + 1), changed)
    near_changed = np.isin(model.preprocessor.neighbours, model.templates.sites[changed])
    affected = np.count_nonzero(near_changed[:, : model.kept_scores[0]], axis=1) > 0
    affected[spikes.sites[is_changed[spikes.templates]]] = True
    rows = np.flatnonzero(movable & affected[spikes.sites])

    def move(task: tuple[int, np.ndarray, np.ndarray]) -> None:
        site, rivals, own = task
        scores = spikes.scores_of(own)
        heights = best_fits(model, scores, site, rivals[is_changed[rivals]]).heights.max(axis=1)
        left = np.einsum("ikr,ikr->i", scores, scores) - heights**2
        may_move = is_changed[spikes.templates[own]] | (left < misfits[own] + _PRIORS)
        own, scores, sources = own[may_move], scores[may_move], spikes.templates[own[may_move]]
        _, amplitudes, lags, gains = best_fits(model, scores, site, rivals)
        rows, best = np.arange(len(own)), gains.argmax(axis=1)
        moves = (is_changed[rivals[best]] | is_changed[sources]) & (gains[rows, best] > 0)
        rows, best, own = rows[moves], best[moves], own[moves]
        targets, lags = rivals[best], lags[rows, best]
        spikes.templates[own], spikes.amplitudes[own] = targets, amplitudes[rows, best]
        spikes.starts[own] += model.aligner.lags[lags]
        changes = _realignment(model, site, targets, lags, amplitudes[rows, best])
        spikes.scores[own] = scores[rows] + changes

    tasks = []
    for site, members in enumerate(members_of(spikes.sites[rows], len(affected))):
        if len(at_site := rows[members]):
            rivals = np.union1d(templates_near(model, site), spikes.templates[at_site])
            if is_changed[rivals := rivals[rivals >= 0]].any():
                tasks += [
                    (site, rivals, at_site[at : at + _CHUNK])
                    for at in range(0, len(at_site), _CHUNK)
                ]
    list(in_threads(move, tasks))


def _realignment(
    model: GroupModel, site: int, templates: np.ndarray, lags: np.ndarray, amplitudes: np.ndarray
) -> np.ndarray:
    """What a spike's scores gain when its window moves to where its template fits."""
    (slots, components), aligner = model.kept_scores, model.aligner
    used, rows = np.unique(templates, return_inverse=True)
    local = aligner.stacked(model.templates.scores[used], model.templates.sites[used], site)
    change = (
        local[:, None, :slots, :components]
        - local[:, None, :slots] @ aligner.delays[:, :, :components]
    )
    return amplitudes[:, None, None] * change[rows, lags]


def reestimated(
    model: GroupModel, spikes: MatchedSpikes, clear: np.ndarray, changed: np.ndarray, seconds: float
) -> GroupModel:
    """With each `changed` template moved to the mean of its `clear` spikes, as far as kept."""
    old, (slots, components) = model.templates, model.kept_scores
    scores, rates_hz, spreads = old.scores.copy(), old.rates_hz.copy(), old.spreads.copy()
    members, corrections = members_of(spikes.templates, len(old)), old.corrections.copy()
    for template in changed:
        rates_hz[template] = max(len(members[template]), 1) / seconds
        own = members[template][clear[members[template]]]
        if len(own) < _FEWEST_TO_AVERAGE:
            continue
        site = int(np.bincount(spikes.sites[own]).argmax())
        own = own[spikes.sites[own] == site]
        size = np.median(spikes.amplitudes[own])
        fitted = kept_part(model, spikes.templates[own[:1]], spikes.sites[own[:1]])[0]
        missed = np.zeros_like(scores[template])
        missed[:slots, :components] = spikes.scores_of(own).mean(axis=0)
        missed[:slots, :components] -= spikes.amplitudes[own].mean() * fitted
        scores[template] *= size
        corrections[template] *= size
        spikes.amplitudes[members[template]] /= size
        scores[template] += model.aligner.carried(missed, site, old.sites[template])
        amplitudes = np.sort(spikes.amplitudes[own])
        spreads[template] = amplitude_spread(amplitudes, np.square(scores[template]).sum())
    changes = {"rates_hz": rates_hz, "spreads": spreads, "corrections": corrections}
    return model.with_templates(replace(old, scores=scores, **changes))
