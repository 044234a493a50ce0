"""Learning the units of one group from a sample of its cut spikes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenspike.data.sampling import spread_over
from eigenspike.sorting.clustering.isosplit import (
    FEWEST_TO_SPLIT,
    find_clusters,
    separation,
)
from eigenspike.sorting.members import members_of
from eigenspike.sorting.result import UNASSIGNED
from eigenspike.sorting.rows import flattened, squares, without_outliers
from eigenspike.sorting.snippets.align import common_window, fit_aligner, shifted
from eigenspike.sorting.snippets.features import fit_projection, measure_noise
from eigenspike.sorting.snippets.mixture import fit_mixture
from eigenspike.sorting.snippets.model import Scaling, WaveformGroupModel
from eigenspike.sorting.snippets.overlaps import fit_templates

NOISE_SPIKES = 3000
FEWEST_SPIKES = 8
FAINTEST = 1.5  # noise SDs; a mean below this is no spike (unaligned: aligning gives noise a peak)
LOOSEST = 0.3  # scatter beyond the noise, as a share of the mean waveform
_COMMONER = 10  # a unit has at least this many spikes for each that a second one overlaps
NO_VALLEY = 2.5  # well under significance, so that a true split is not undone by chance


class ShiftedCluster(NamedTuple):
    members: np.ndarray
    lag: float = 0.0  # samples by which it trails its unit's first cluster


Unit = list[ShiftedCluster]


def fit_group(spikes: np.ndarray, usable: np.ndarray, scaling: Scaling) -> WaveformGroupModel:
    """`spikes` and `usable` are as `scaling` gives them."""
    spikes = spikes[usable]
    spikes = spikes[_distinct(spikes)]
    aligner = fit_aligner(spikes)
    lags = aligner.lags(spikes)
    aligned = shifted(spikes, lags)
    noise = measure_noise(aligned[spread_over(np.arange(len(spikes)), NOISE_SPIKES)])
    noise_sd = np.sqrt(np.diag(noise.across_channels))
    projection = fit_projection(aligned, noise, common_window(lags, aligned.shape[2]))
    rows = flattened(aligned) @ projection

    found = find_neurons(spikes, aligned, rows, noise_sd, aligner.peak_sample)
    units = _join_shifted_copies(aligned, np.exp(2j * np.pi * lags), projection, found)
    blank = WaveformGroupModel(
        scaling,
        aligner,
        noise=np.where(noise_sd > 0, noise_sd * scaling.step, np.nan),
        projection=projection,
        mixture=fit_mixture(rows, []),
        units=np.zeros(0, int),
        lags=np.zeros(0),
        overlaps=fit_templates(aligned, [], aligner.peak_sample),
        unassigned_share=0.0,
    )
    model = with_clusters(blank, aligned, rows, units, dropped=[])
    assigned = model.label(aligned)[0] != UNASSIGNED
    return replace(model, unassigned_share=float(1 - assigned.mean() * usable.mean()))


def with_clusters(
    model: WaveformGroupModel,
    aligned: np.ndarray,
    rows: np.ndarray,
    units: list[Unit],
    dropped: list[ShiftedCluster],
) -> WaveformGroupModel:
    """The model with these units, largest spike first. Spikes like `dropped` go to none."""
    units = sorted(units, key=lambda unit: -np.abs(aligned[unit[0].members].mean(axis=0)).max())
    clusters = [cluster for unit in units for cluster in unit] + dropped
    numbers = [number for number, unit in enumerate(units) for _ in unit]
    members = [cluster.members for cluster in clusters]
    return replace(
        model,
        mixture=fit_mixture(rows, members),
        units=np.array(numbers + [UNASSIGNED] * len(dropped), int),
        lags=np.array([cluster.lag for cluster in clusters]),
        overlaps=fit_templates(aligned, members, model.aligner.peak_sample),
    )


def find_neurons(
    spikes: np.ndarray,
    aligned: np.ndarray,
    rows: np.ndarray,
    noise_sd: np.ndarray,
    peak_sample: int,
) -> list[np.ndarray]:
    """The clusters, largest first, but for those of mere noise, of artefacts or of overlaps."""
    labels = find_clusters(rows)
    clusters = members_of(labels, labels.max() + 1)
    shapes = fit_templates(aligned, clusters, peak_sample)
    kept: list[int] = []
    for number, members in enumerate(clusters):
        snr = np.abs(spikes[members].mean(axis=0)).max(axis=1) / (noise_sd + 1e-9)
        if snr.max() < FAINTEST or (kept and len(members) < FEWEST_SPIKES):
            continue
        mean = shapes.means[number]
        excess = (shapes.spreads[number] - 3 * np.mean(noise_sd**2)) / (np.mean(mean**2) + 1e-9)
        if excess > LOOSEST**2:
            continue
        # Overlaps make small, loose clusters that are nearly a common unit.
        common = [other for other in kept if len(clusters[other]) > _COMMONER * len(members)]
        nearly = (squares(shapes.means[common] - mean) < np.vdot(mean, mean) / 2).any()
        if nearly and excess > (LOOSEST / 4) ** 2:
            continue
        kept.append(number)
    return [clusters[number] for number in kept]


def _distinct(spikes: np.ndarray) -> np.ndarray:
    """The first of each set of equal spikes, as copies would pass for dense clusters."""
    as_bytes = np.ascontiguousarray(flattened(spikes)).view(np.dtype((np.void, spikes[0].nbytes)))
    first = np.sort(np.unique(as_bytes, return_index=True)[1])
    return first if len(first) >= FEWEST_TO_SPLIT else np.arange(len(spikes))


def _join_shifted_copies(
    aligned: np.ndarray, phases: np.ndarray, projection: np.ndarray, clusters: list[np.ndarray]
) -> list[Unit]:
    """Join the clusters that are one cluster once their means are brought level.

    A spike with two peaks, or a flat one, is caught now at one point and now at another. And one
    too sharp for its sampling rate changes a little with the phase at which it was sampled.
    """
    samples = aligned.shape[2]
    lags = np.arange(-(samples // 3), samples // 3 + 0.1, 0.25)
    sources = np.arange(samples) + lags[:, None, None]
    shown = (sources >= 0) & (sources <= samples - 1)
    units: list[Unit] = []
    means: list[np.ndarray] = []
    for members in clusters:
        mean = without_outliers(aligned[members]).mean(axis=0)
        moved = shifted(np.repeat(mean[None], len(lags), axis=0), lags) * shown
        for unit, other in zip(units, means, strict=True):
            errors = squares(moved - other * shown) / (squares(moved) + 1e-9)
            best = errors.argmin()
            if errors[best] > 0.4**2:
                continue
            first = unit[0].members
            out_of_phase = abs(phases[first].mean() - phases[members].mean()) > 0.5
            pair = aligned[first], shifted(aligned[members], np.full(len(members), lags[best]))
            depth = separation(*(flattened(each * shown[best]) @ projection for each in pair))
            if depth < NO_VALLEY or (out_of_phase and errors[best] < 0.1**2):
                unit.append(ShiftedCluster(members, lags[best]))
                break
        else:
            units.append([ShiftedCluster(members)])
            means.append(mean)
    return units
