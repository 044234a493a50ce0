"""Neurons whose spikes were fitted in parts, by two or more templates at once.

That befalls a neuron with no template yet. If it then gets one from the spikes as they were
cleaned, that template lacks the other parts, and these go on as false spikes of other units.
"""

import numpy as np

from eigenspike.compute import median
from eigenspike.data import Recording
from eigenspike.data.sampling import spread_over
from eigenspike.data.spans import indices_in
from eigenspike.sorting.clustering.prune import FEWEST_SPIKES
from eigenspike.sorting.clustering.shadows import MOSTLY
from eigenspike.sorting.features.extraction import CLEAR_SD
from eigenspike.sorting.matching.collection import MatchedSpikes
from eigenspike.sorting.matching.matcher import BlockMatcher
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.refinement.candidates import Candidate, are_indistinct
from eigenspike.sorting.refinement.discovery import read_clusters, template_of
from eigenspike.sorting.refinement.outliers import Fits
from eigenspike.sorting.refinement.reassignment import best_fits, templates_near

_ONE_FITTED = 0.93  # a cosine; under it, the matcher had reason to fit a spike in several parts
_MOST_TALLIED, _LAG_BINS = 200, 8


def unlike_earlier(model: GroupModel, known: int) -> np.ndarray:
    """The clear templates from `known` on that no earlier one resembles."""
    (slots, components), templates, unlike = model.kept_scores, model.templates, []
    for template in range(known, len(templates)):
        site, scores = templates.sites[template], templates.scores[template, :slots, :components]
        rivals = templates_near(model, site)
        heights = best_fits(model, scores[None], site, rivals).heights[0, rivals < known]
        norm = np.linalg.norm(scores)
        unlike.append(norm > CLEAR_SD and heights.max(initial=0) < _ONE_FITTED * norm)
    return known + np.flatnonzero(unlike)


def accompanied(
    model: GroupModel, spikes: MatchedSpikes, fits: Fits, templates: np.ndarray
) -> np.ndarray:
    """Those of the clear `templates` whose spikes mostly have another match at one lag."""
    reach, starts, found = model.window.length // 2, spikes.starts, []
    for template in templates[model.templates.norms[templates] > CLEAR_SD]:
        own = spread_over(fits.hosts.members[template], _MOST_TALLIED)
        firsts, ends = np.searchsorted(starts, starts[own] + np.c_[[-reach, reach]])
        others, centres = indices_in(firsts, ends - firsts), np.repeat(own, ends - firsts)
        site = model.templates.sites[template]
        near = model.aligner.among(spikes.sites[others], site, model.kept_scores[0])
        near &= (others != centres) & (spikes.templates[others] >= 0)
        places = (starts[others[near]] - starts[centres[near]] + reach) / (2 * reach)
        counts = np.bincount((places * _LAG_BINS).astype(int), minlength=_LAG_BINS + 1)
        pairs = counts[1:] + counts[:-1]
        if len(own) >= FEWEST_SPIKES and pairs.max() - median(pairs) > MOSTLY * len(own):
            found.append(template)
    return np.array(found, int)


def with_whole_templates(
    recording: Recording, model: GroupModel, spikes: MatchedSpikes, fits: Fits
) -> tuple[GroupModel, np.ndarray]:
    """Take from the voltage, in place of each template that is the largest part, the whole."""
    old, members, changed = model.templates, fits.hosts.members, []
    candidates = [
        Candidate(old.sites[template], members[template], template)
        for template in accompanied(model, spikes, fits, np.arange(len(old)))
        if fits.locked[members[template]].mean() < MOSTLY / 2
    ]
    matcher = BlockMatcher(recording, model)
    for each, cluster in zip(candidates, read_clusters(matcher, spikes, candidates), strict=True):
        whole = model.aligner.carried(cluster.mean, cluster.site, each.site)
        height = np.sum(whole * old.scores[each.parent]) / old.norms[each.parent]
        if not are_indistinct(whole, height, len(cluster)):
            new = template_of(matcher, each, cluster)
            model = model.with_templates(model.templates.replaced(each.parent, new))
            changed.append(each.parent)
    return model, np.array(changed, int)
