"""Matches that are not their template's spikes, judged against the template's other matches."""

from typing import NamedTuple

import numpy as np

from eigenspike.compute import in_threads, inner_kernel, median
from eigenspike.preprocessing.noise import MAD_PER_SD
from eigenspike.sorting.clustering.linking import BURST_S
from eigenspike.sorting.clustering.shadows import Hosts
from eigenspike.sorting.matching.collection import MatchedSpikes
from eigenspike.sorting.members import members_of
from eigenspike.sorting.model import GroupModel

LARGER = 2.0  # what a spike this many times larger leaves behind can pass for a smaller one
_FEWEST_TYPICAL = 8
SMALL_SD, SMALL_IF_SHADOWED_SD = 3.5, 2.5
_MISFIT_SHARE, _MISFIT_IF_SHADOWED = 0.25, 1.0  # of a spike's own energy, beyond the usual misfit
_MISFIT_SD = 6.0
_LOCKED = 0.5  # of that margin, for a match at a lag at which most are false
_RUN = 32  # spikes over which an amplitude is taken to be steady
_CHUNK = 2**13


class Fits(NamedTuple):
    """One entry a spike, of spikes in time order."""

    energies: np.ndarray  # of the fitted template, in the scores that were kept
    misfits: np.ndarray  # the energy left in those scores
    heights: np.ndarray  # in noise SDs
    shadowed: np.ndarray  # whether a far larger spike overlaps it
    coincident: np.ndarray  # whether any match does
    locked: np.ndarray  # whether it lies at a lag from a larger spike at which too many do
    hosts: Hosts


def kept_part(
    model: GroupModel,
    templates: np.ndarray,
    sites: np.ndarray,
    amplitudes: np.ndarray | None = None,
) -> np.ndarray:
    """(spike, slot, component) each template as a spike's kept scores at that site, or zero."""
    fitted, rows = (
        np.zeros((len(sites), *model.kept_scores), np.float32),
        np.flatnonzero(templates >= 0),
    )
    known, factors = model.templates, None if amplitudes is None else amplitudes[rows]
    model.aligner.add(fitted, rows, sites, known.scores, templates[rows], known.sites, factors)
    return fitted


def measure_fits(model: GroupModel, spikes: MatchedSpikes) -> Fits:
    """An unmatched spike is all misfit."""
    starts, templates, neighbours = spikes.starts, model.templates, model.preprocessor.neighbours
    energies, misfits, largest = np.zeros((3, len(starts)), np.float32)
    matched, locked = spikes.templates >= 0, np.zeros(len(starts), bool)
    heights = np.where(
        matched, spikes.amplitudes * np.append(templates.norms, np.float32(0))[spikes.templates], 0
    )

    def measure(first: int) -> None:
        rows = np.arange(first, min(first + _CHUNK, len(starts)))
        fitted = kept_part(
            model, spikes.templates[rows], spikes.sites[rows], spikes.amplitudes[rows]
        )
        left = spikes.scores_of(rows) - fitted
        energies[rows], misfits[rows] = (
            np.einsum("ikr,ikr->i", each, each) for each in (fitted, left)
        )
        _largest_overlapping(
            rows, starts, spikes.sites, heights, neighbours, model.window.length, largest
        )

    list(in_threads(measure, range(0, len(starts), _CHUNK)))
    heights = np.where(matched, heights, np.sqrt(misfits))
    hosts = Hosts(
        starts,
        heights,
        spikes.templates,
        templates.scores,
        templates.sites,
        model.aligner,
        model.preprocessor.distances_um,
    )

    def mark(cluster: tuple[int, np.ndarray]) -> None:
        site, own = cluster
        locked[own] = hosts.shadows(own, heights[own].mean(), site)

    unmatched = members_of(np.where(matched, -1, spikes.sites), len(neighbours))
    clusters = [*zip(templates.sites, hosts.members, strict=True), *enumerate(unmatched)]
    list(in_threads(mark, [cluster for cluster in clusters if len(cluster[1])]))
    shadowed = locked | (largest > LARGER * heights)
    return Fits(energies, misfits, heights, shadowed, largest > 0, locked, hosts)


@inner_kernel
def _largest_overlapping(
    rows: np.ndarray,
    starts: np.ndarray,
    sites: np.ndarray,
    heights: np.ndarray,
    neighbours: np.ndarray,
    reach: int,
    largest: np.ndarray,
) -> None:
    for i in rows:
        for direction in (-1, 1):
            j = i + direction
            while 0 <= j < len(starts) and abs(starts[j] - starts[i]) < reach:
                earlier, later, near = sites[min(i, j)], sites[max(i, j)], False
                for slot in range(neighbours.shape[1]):
                    near |= neighbours[earlier, slot] == later
                largest[i] = max(largest[i], near * heights[j])
                j += direction


def plausible(model: GroupModel, spikes: MatchedSpikes, fits: Fits) -> np.ndarray:
    """Which matches are neither too small for their template nor too unlike it.

    Under a far larger spike, little is needed to doubt the size and much to doubt the shape.
    """
    kept, follows = np.zeros(len(spikes.starts), bool), _follows_own_unit(model, spikes)
    dimensions = np.prod(model.kept_scores)
    for template, own in enumerate(fits.hosts.members):
        if not len(own):
            continue
        amplitudes, shadowed, misfits = (
            spikes.amplitudes[own],
            fits.shadowed[own],
            fits.misfits[own],
        )
        clear = ~shadowed if np.sum(~shadowed) >= _FEWEST_TYPICAL else np.ones(len(own), bool)
        usual_misfit = median(misfits[clear])
        shares = np.where(shadowed | follows[own], _MISFIT_IF_SHADOWED, _MISFIT_SHARE)
        chance = _MISFIT_SD * usual_misfit * np.sqrt(2 / dimensions)
        allowed = np.where(fits.locked[own], _LOCKED * chance, chance + shares * fits.energies[own])
        alike = misfits - usual_misfit < allowed

        sds = np.where(shadowed, SMALL_IF_SHADOWED_SD, SMALL_SD)
        large = np.zeros(len(own), bool)
        for state in (False, True):  # a neuron's spikes shrink within a burst, and only there
            typical = clear & (follows[own] == state)
            if typical.sum() >= _FEWEST_TYPICAL:
                usual, spread = _usual_amplitude(
                    amplitudes, typical, model.templates.norms[template]
                )
                large |= (amplitudes > usual - sds * spread) & (follows[own] >= state)
            elif not state:
                large[:] = True
        kept[own] = alike & large
    return kept


def _usual_amplitude(
    amplitudes: np.ndarray, typical: np.ndarray, norm: float
) -> tuple[np.ndarray, float]:
    """The median of the typical spikes, or their running median where lower; and their SD."""
    values = amplitudes[typical]
    usual = median(values)
    spread = max(median(np.abs(values - usual)) / MAD_PER_SD, 1 / norm)
    if runs := len(values) // _RUN:
        running = median(values[: runs * _RUN].reshape(runs, _RUN))
        lowest = np.minimum(running, usual)
        np.minimum(lowest[1:], running[:-1], out=lowest[1:])
        np.minimum(lowest[:-1], running[1:], out=lowest[:-1])
        earlier = np.cumsum(typical) - typical
        return lowest[((earlier - 1) // _RUN).clip(0, runs - 1)], spread
    return usual, spread


def _follows_own_unit(model: GroupModel, spikes: MatchedSpikes) -> np.ndarray:
    follows, units = np.zeros(len(spikes.starts), bool), model.units_of(spikes.templates)
    for own in members_of(units, units.max(initial=-1) + 1):
        follows[own[1:]] = np.diff(spikes.starts[own]) < BURST_S * model.rate_hz
    return follows
