"""The space in which cut spikes are clustered: noise made white, then principal axes."""

from dataclasses import dataclass

import numpy as np

from eigenspike.pca import principal_axes
from eigenspike.sorting.clustering.isosplit import find_clusters
from eigenspike.sorting.members import members_of
from eigenspike.sorting.rows import flattened, squares, without_outliers

MOST_FEATURES = 24
# Whitening in full would raise bands that hold only rounding and the error of interpolation.
_TEMPORAL_FLOOR, _SPATIAL_FLOOR = 0.3, 0.05


@dataclass(frozen=True, eq=False)
class NoiseCovariance:
    """Stationary noise with one spectrum on all channels."""

    across_channels: np.ndarray  # (channel, channel) covariance
    across_samples: np.ndarray  # (sample, sample) correlation


def measure_noise(spikes: np.ndarray) -> NoiseCovariance:
    """No spike-free voltage comes with cut spikes, so use what rough clusters leave unexplained."""
    _, channels, samples = spikes.shape
    labels = find_clusters(flattened(spikes) @ _leading_axes(spikes, np.eye(samples)))
    residuals = []
    for members in members_of(labels, labels.max() + 1):
        core = without_outliers(spikes[members])
        mean = core.mean(axis=0)
        # Spikes also vary in size and timing, which is not noise.
        changes = np.linalg.qr(flattened(np.array([mean, np.gradient(mean, axis=1)])).T)[0]
        rest = flattened(core - mean) * np.sqrt(len(core) / max(len(core) - 1, 1))
        along = rest @ changes
        excess = np.sqrt(np.maximum(along.var(axis=0) / (4 * rest.var() + 1e-12), 1))
        residuals.append(rest - along * (1 - 1 / excess) @ changes.T)
    noise = np.concatenate(residuals).reshape(-1, channels, samples)
    noise = noise[squares(noise) <= 3 * np.median(squares(noise))]
    spatial = np.tensordot(noise, noise, ((0, 2), (0, 2))) / (len(noise) * samples)
    products = np.tensordot(noise, noise, ((0, 1), (0, 1))) + 1e-12 * np.eye(samples)
    lags = np.arange(samples)
    by_lag = np.array([np.trace(products, lag) for lag in lags])
    return NoiseCovariance(spatial, by_lag[np.abs(lags[:, None] - lags)] / by_lag[0])


def fit_projection(spikes: np.ndarray, noise: NoiseCovariance, window: slice) -> np.ndarray:
    """The matrix from flattened spikes to features in which the noise has a variance near one."""
    _, channels, samples = spikes.shape
    spatial = _inverse_root(noise.across_channels + 1e-4 * np.eye(channels), _SPATIAL_FLOOR)
    temporal = _inverse_root(noise.across_samples[window, window], _TEMPORAL_FLOOR)
    axes = _leading_axes(spatial @ spikes, np.eye(samples)[:, window] @ temporal)
    return (spatial @ flattened(axes.reshape(channels, samples, -1))).reshape(axes.shape)


def _leading_axes(spikes: np.ndarray, temporal: np.ndarray) -> np.ndarray:
    """(channel × sample, feature): `temporal`, PCA in time, and then PCA across channels."""
    _, channels, samples = spikes.shape
    traces = spikes.reshape(-1, samples)
    rank = int(np.clip(256 // channels, 3, 16))
    temporal = temporal.astype(np.float32)
    basis = temporal @ principal_axes(traces @ temporal, rank).components.T.astype(np.float32)
    axes = principal_axes((traces @ basis).reshape(len(spikes), -1), MOST_FEATURES).components
    joint = axes.reshape(len(axes), channels, -1) @ basis.T
    return np.ascontiguousarray(flattened(joint).T, np.float32)


def _inverse_root(covariance: np.ndarray, floor: float) -> np.ndarray:
    variances, axes = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 0) + floor * variances.mean()
    return (axes / np.sqrt(variances) @ axes.T).astype(np.float32)
