"""One more round of learning, on the few scores that every spike of the recording has kept.

1. Make whole the templates that hold only a part of a spike (`parts`).
2. Cluster each template's spikes, and those that fit none (`candidates`).
3. Read some spikes of each new cluster again, and give it a template (`discovery`).
4. Move spikes to the templates that now fit them best (`reassignment`). Where they were fitted in
   parts, match the voltage around them again (`rematching`).
5. Give one unit to the templates that are one neuron (`units`).
"""

from dataclasses import replace

import numpy as np

from eigenspike.data import Recording
from eigenspike.sorting.matching.collection import MatchedSpikes
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.refinement.candidates import find_candidates
from eigenspike.sorting.refinement.discovery import with_new_templates
from eigenspike.sorting.refinement.outliers import Fits, measure_fits
from eigenspike.sorting.refinement.parts import accompanied, unlike_earlier, with_whole_templates
from eigenspike.sorting.refinement.reassignment import reassign, reestimated
from eigenspike.sorting.refinement.rematching import rematched
from eigenspike.sorting.refinement.units import number_units
from eigenspike.sorting.result import UNASSIGNED

_PASSES = 2  # a neuron that shared a template with two others comes out in the second
_STEPS = 3  # of averaging and reassigning in turn
_LOST_SHARE = 0.1  # a template that loses this share of its spikes was a mixture


def refine(
    recording: Recording, model: GroupModel, spikes: MatchedSpikes
) -> tuple[GroupModel, MatchedSpikes, Fits]:
    """The model with its final templates and units, and its spikes, which stay in time order."""
    suspects, fits = np.arange(UNASSIGNED, len(model.templates)), measure_fits(model, spikes)
    parents: dict[int, int] = {}
    model, whole = with_whole_templates(recording, model, spikes, fits)
    if len(whole):
        spikes, fits = rematched(recording, model, spikes, np.isin(spikes.templates, whole))
    for _ in range(_PASSES):
        known, before = len(model.templates), _counts(model, spikes)
        candidates = find_candidates(model, spikes, fits, suspects)
        model, new = with_new_templates(recording, model, spikes, candidates)
        if not new:
            break
        parents |= new
        if len(unlike := unlike_earlier(model, known)):
            chosen = np.isin(spikes.templates, unlike)
            reassign(model, spikes, unlike, ~fits.locked, fits.misfits)
            chosen |= np.isin(spikes.templates, unlike)
            spikes, fits = rematched(recording, model, spikes, chosen)
        # What was left over beside a match is the same spike again.
        movable = (spikes.templates != UNASSIGNED) | ~(fits.coincident | fits.locked)
        for _ in range(_STEPS):
            mixtures = np.flatnonzero(_counts(model, spikes)[:known] < (1 - _LOST_SHARE) * before)
            suspects = np.r_[mixtures, list(new)]
            model = reestimated(model, spikes, ~fits.shadowed, suspects, recording.sampled_s)
            reassign(model, spikes, suspects, movable, fits.misfits)
        spikes = spikes.in_time_order()
        fits = measure_fits(model, spikes)
        if len(parts := accompanied(model, spikes, fits, np.setdiff1d(list(new), unlike))):
            spikes, fits = rematched(recording, model, spikes, np.isin(spikes.templates, parts))
    return replace(model, units=number_units(model, spikes, fits, parents)), spikes, fits


def _counts(model: GroupModel, spikes: MatchedSpikes) -> np.ndarray:
    return np.bincount(spikes.templates + 1, minlength=len(model.templates) + 1)[1:]
