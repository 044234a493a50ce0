"""Training the circuit to label spikes as the software did. The coefficients are still real here.

1. Whiten short stretches of noise. The principal axes of the units' peaks are the detector.
2. Run it, and give each window the unit that the software found there, if any.
3. Whiten the windows' noise too, and take the principal axes of the units and of how they vary.
4. Place centroids by k-means, and refine them by soft nearest prototype classification (Seo, Bode
   and Obermayer 2003), here with a learnt metric. The whitening is folded into the weights.
"""

from dataclasses import replace

import numpy as np

from eigenspike.circuit.arithmetic import band_pass, nearest_centroids, window_ends, windows
from eigenspike.circuit.blueprint import CENTROIDS, COMPONENTS, Blueprint, Coefficients, Trigger
from eigenspike.circuit.centroids import place_centroids, refine
from eigenspike.circuit.datasets import LabelledSignal
from eigenspike.data import InputError
from eigenspike.data.sampling import spread_over
from eigenspike.sorting.result import UNASSIGNED

FEWEST_SPIKES = 5  # a unit with fewer in the training set is left out
_THRESHOLD_SD = 4.5
_NOISE_FLOOR = 0.1  # no direction is amplified as if it were quieter than this share of the noise
_REACH = 1.5  # a centroid accepts this many times the distance that holds 97% of its unit
_MOST_WINDOWS = 30_000


def train(blueprint: Blueprint, training_set: LabelledSignal) -> Coefficients:
    """Coefficients for the training set's samples as they are, in floating point."""
    band, trigger = band_pass(blueprint, training_set.samples, whole=False), blueprint.trigger
    nothing = np.zeros((0, 0))
    blank = Coefficients(nothing, 0, 0.0, nothing, 0, nothing, nothing, nothing, nothing)
    times, units = training_set.times, _common_units(training_set.units)
    if trigger:
        inside = (times > blueprint.window) & (times < len(band) - blueprint.window)
        times, units = times[inside], _common_units(units[inside])
        quiet = _quiet_ends(times, len(band), blueprint.window)
        detector, threshold = _fit_detector(band, times, units, quiet, trigger)
        blank = replace(blank, detector=detector, threshold=threshold)
        ends = spread_over(window_ends(blueprint, blank, band), _MOST_WINDOWS)
        labels, lags = _label_windows(ends, times, units, trigger)
        rows, noise = (windows(band, at, blueprint.window) for at in (ends, quiet))
    else:
        rows = band.reshape(len(times), -1)
        labels, lags, noise = units, np.zeros(len(units)), _residuals(rows, units)

    components = _fit_components(rows, labels, _whitening(noise))
    centroids, owners = place_centroids(rows @ components, labels)
    mix, centroids = refine(rows @ components, labels, centroids, owners)
    components = components @ mix
    nearest, distances = nearest_centroids(rows @ components, centroids)
    least_limit = np.quantile(np.square(noise @ components).sum(axis=1), 0.99)
    limits, delays = np.zeros(len(owners)), np.zeros(len(owners), np.int64)
    for index, unit in enumerate(owners):
        own = labels == unit
        # Collisions swell that quantile, so accept nothing that lies further off than silence does.
        usual = min(
            _REACH**2 * np.quantile(distances[own], 0.97), centroids[index] @ centroids[index]
        )
        limits[index] = max(usual, _REACH**2 * least_limit)
        caught = own & (nearest == index)
        delays[index] = np.median(lags[caught if caught.any() else own]) * (unit != UNASSIGNED)
    slots = np.minimum(np.arange(CENTROIDS), len(owners) - 1)  # spare ones repeat the last
    return replace(
        blank,
        components=components.T,
        centroids=centroids[slots],
        limits=limits[slots],
        units=owners[slots].astype(np.int64),
        lags=delays[slots],
    )


def _common_units(units: np.ndarray) -> np.ndarray:
    """The same labels, with those that are too rare to learn unassigned."""
    counts = np.bincount(units - UNASSIGNED)
    units = np.where(counts[units - UNASSIGNED] >= FEWEST_SPIKES, units, UNASSIGNED)
    if not (units != UNASSIGNED).any():
        raise InputError("No unit has enough spikes to train a circuit. Sort a longer recording.")
    return units


def _means(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.array([rows[labels == unit].mean(axis=0) for unit in np.unique(labels[labels >= 0])])


def _residuals(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What cut spikes show of their noise."""
    known = labels != UNASSIGNED
    return rows[known] - _means(rows, labels)[np.unique(labels[known], return_inverse=True)[1]]


def _quiet_ends(times: np.ndarray, frames: int, window: int) -> np.ndarray:
    """The ends of windows with no spike near them; or with the fewest, in a very busy recording."""
    ends = spread_over(np.arange(window, frames), _MOST_WINDOWS)
    near = np.searchsorted(times, ends + window // 2) - np.searchsorted(times, ends - 2 * window)
    return ends[near <= np.quantile(near, 0.2)]


def _whitening(noise: np.ndarray) -> np.ndarray:
    """The matrix that gives rows of `noise` variance one. Dead channels get no weight."""
    energies = np.square(noise).sum(axis=1)
    noise = noise[energies <= 4 * np.median(energies)]  # without artefacts and collisions
    live = noise.any(axis=0) if noise.any() else np.ones(noise.shape[1], bool)
    variances, axes = np.linalg.eigh(noise[:, live].T @ noise[:, live] / len(noise))
    floor = _NOISE_FLOOR * max(np.median(variances), 0.1 * variances.mean()) or 1.0
    floor += variances.mean() * min(len(variances) / len(noise), 1) ** 2  # few rows miss some noise
    whitening = np.zeros((len(live), len(variances)))
    whitening[live] = axes / np.sqrt(variances.clip(0) + floor)
    return whitening


def _leading_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """(feature, count) principal axes about zero, since silence is a class too. Spares are zero."""
    energies, axes = np.linalg.eigh(rows.T @ rows)
    axes = (axes * (energies > 1e-9 * energies[-1]))[:, ::-1][:, :count]
    return np.pad(axes, ((0, 0), (0, count - axes.shape[1])))


def _fit_detector(
    band: np.ndarray, times: np.ndarray, units: np.ndarray, quiet: np.ndarray, trigger: Trigger
) -> tuple[np.ndarray, float]:
    whitening = _whitening(windows(band, quiet, trigger.taps))
    peaks = _means(windows(band, times + trigger.taps // 2, trigger.taps), units) @ whitening
    sizes = np.linalg.norm(peaks, axis=1, keepdims=True)
    axes = _leading_axes(peaks / sizes**1.5, band.shape[1])  # small units need it most
    return (whitening @ axes).T, max(_THRESHOLD_SD, 0.5 * sizes.min()) ** 2


def _label_windows(
    ends: np.ndarray, times: np.ndarray, units: np.ndarray, trigger: Trigger
) -> tuple[np.ndarray, np.ndarray]:
    """The unit of the spike at each window's peak, and the frames from it to the window's end."""
    peaks = ends - trigger.delay
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, peaks)
    found = np.abs(times[nearest] - peaks) <= trigger.hold + 1
    # A spike that triggers twice belongs to its nearer window, and the other must be rejected.
    order = np.argsort(np.abs(times[nearest] - peaks), kind="stable")
    found &= np.isin(np.arange(len(ends)), order[np.unique(nearest[order], return_index=True)[1]])
    return _common_units(np.where(found, units[nearest], UNASSIGNED)), ends - times[nearest]


def _fit_components(rows: np.ndarray, labels: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """(feature, component). Every unit counts alike, however small or rare."""
    shapes = []
    for unit in np.unique(labels[labels != UNASSIGNED]):
        spikes = rows[spread_over(np.flatnonzero(labels == unit), 200)] @ whitening
        mean = spikes.mean(axis=0, keepdims=True)
        shapes += [
            part / np.linalg.norm(mean) for part in (mean, spikes / (4.5 * len(spikes)) ** 0.5)
        ]
    return whitening @ _leading_axes(np.concatenate(shapes), COMPONENTS)
