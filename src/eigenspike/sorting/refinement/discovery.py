"""Neurons that the learning sample missed: too rare in it, or too like a busier one."""

from dataclasses import replace

import numpy as np

from eigenspike.data import Recording
from eigenspike.data.sampling import spread_over
from eigenspike.preprocessing.preprocessor import PreprocessedBlock
from eigenspike.sorting.clustering.cluster import Cluster
from eigenspike.sorting.clustering.prune import FEW_SPIKES, FEWEST_SPIKES, is_spike_like
from eigenspike.sorting.features.examples import read_around
from eigenspike.sorting.matching.collection import MatchedSpikes
from eigenspike.sorting.matching.matcher import BlockMatcher
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.refinement.candidates import DISTINCT_SHARE, Candidate, is_known
from eigenspike.sorting.refinement.outliers import kept_part
from eigenspike.sorting.refinement.reassignment import best_fits
from eigenspike.sorting.result import UNASSIGNED
from eigenspike.sorting.templates.estimation import WIDEST_SPREAD, compute_templates
from eigenspike.sorting.templates.templates import Templates

_MOST_READ, _READ_SHARE = 100, 0.1  # spikes of one candidate, and of the recording for them all
_SIZE_GAP = 0.3  # as a logarithm
_BORNE_OUT = 1 / 3  # of a candidate's squared distance from its parent must show in the voltage


def with_new_templates(
    recording: Recording, model: GroupModel, spikes: MatchedSpikes, candidates: list[Candidate]
) -> tuple[GroupModel, dict[int, int]]:
    """Give a template to each candidate that the voltage bears out; and name each one's parent."""
    matcher, (slots, components), parents = BlockMatcher(recording, model), model.kept_scores, {}
    clusters = read_clusters(matcher, spikes, candidates)
    for candidate, cluster in zip(candidates, clusters, strict=True):
        mean = cluster.mean[:slots, :components]
        if (
            is_spike_like(cluster.mean, matcher.basis)
            and not is_known(model, mean, cluster.site, len(cluster), candidate.parent)
            and _differs_from_parent(model, spikes, candidate, cluster)
        ):
            parents[len(model.templates)] = candidate.parent
            model = with_template(matcher, model, spikes, candidate, cluster)
    return model, parents


def _differs_from_parent(
    model: GroupModel, spikes: MatchedSpikes, candidate: Candidate, cluster: Cluster
) -> bool:
    """Scores alone can differ: where another template often takes a part of the same spike."""
    if candidate.parent == UNASSIGNED:
        return True
    kept = spikes.scores_of(candidate.spikes).mean(axis=0)
    read = model.aligner.carried(cluster.mean, cluster.site, candidate.site)
    both = np.stack([kept, read[: len(kept), : kept.shape[1]]])
    fits = best_fits(model, both, candidate.site, np.array([candidate.parent]))
    heights, norms = fits.heights[:, 0], fits.heights[:, 0] / fits.amplitudes[:, 0]
    distances = np.square(both).sum(axis=(1, 2)) - 2 * heights * norms + norms**2
    if len(candidate.spikes) < FEW_SPIKES and abs(np.log(abs(fits.amplitudes[1, 0]))) < _SIZE_GAP:
        distances -= (heights - norms) ** 2  # chance leaves gaps among the sizes of so few
    return distances.min() > max(_BORNE_OUT * distances[0], DISTINCT_SHARE * norms[1] ** 2)


def with_template(
    matcher: BlockMatcher,
    model: GroupModel,
    spikes: MatchedSpikes,
    candidate: Candidate,
    cluster: Cluster,
) -> GroupModel:
    """Add the template of `cluster`, and give it the candidate's matched spikes, in place."""
    new = template_of(matcher, candidate, cluster)
    # The candidate may be only its neuron's largest spikes, so it must be free to take the rest.
    model = model.with_templates(model.templates + replace(new, spreads=np.array([WIDEST_SPREAD])))
    own = candidate.spikes[spikes.templates[candidate.spikes] >= 0]
    spikes.templates[own] = len(model.templates) - 1
    fitted = kept_part(model, spikes.templates[own], spikes.sites[own])
    overlaps = np.sum(spikes.scores_of(own) * fitted, axis=(1, 2))
    spikes.amplitudes[own] = overlaps / (np.square(fitted).sum(axis=(1, 2)) + 1e-6)
    return model


def template_of(matcher: BlockMatcher, candidate: Candidate, cluster: Cluster) -> Templates:
    """From those of the candidate's spikes that were read."""
    seen_s = matcher.recording.sampled_s * len(cluster) / len(candidate.spikes)
    return compute_templates([cluster], seen_s, matcher, matcher.model.templates.knots_um)


def read_clusters(
    matcher: BlockMatcher, spikes: MatchedSpikes, candidates: list[Candidate]
) -> list[Cluster]:
    """All the scores of some of each candidate's spikes, from the voltage."""
    if not candidates:
        return []
    recording, aligner, interpolator = (
        matcher.recording,
        matcher.model.aligner,
        matcher.interpolator,
    )
    affordable = _READ_SHARE * recording.sample_count / (2 * matcher.window.margin)
    each = int(np.clip(affordable / len(candidates), 2 * FEWEST_SPIKES, _MOST_READ))
    chosen = [spread_over(candidate.spikes, each) for candidate in candidates]
    sites, starts = (column[np.concatenate(chosen)] for column in (spikes.sites, spikes.starts))

    def cutter(stretch: PreprocessedBlock, within: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return matcher.project(stretch.white, within, aligner.neighbours[sites[rows]])

    scores = np.split(read_around(matcher, starts, cutter), np.cumsum(list(map(len, chosen)))[:-1])
    clusters = []
    for candidate, own, seen in zip(candidates, chosen, scores, strict=True):
        if candidate.parent == UNASSIGNED:  # each lies where another template put it
            seen = aligner.in_step(seen)
        times_s = recording.times_s(spikes.starts[own].clip(recording.first_samples[0]))
        shifts_um = np.concatenate(
            [interpolator.shifts_um(t, spikes.sites[own[:1]]) for t in times_s]
        )
        cluster = Cluster.of(
            candidate.site, spikes.starts[own], shifts_um, seen, interpolator.kriging
        )
        clusters.append(cluster.centred(aligner))
    return clusters
