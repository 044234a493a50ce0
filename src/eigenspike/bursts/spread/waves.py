"""Fronts fitted to latencies over the electrodes."""

import numpy as np

from eigenspike.bursts.spread.result import Wave
from eigenspike.data.sampling import spread_over

FEWEST_POINTS = 4  # a plane fits any three
SHUFFLES = 199
MOST_SHUFFLED = 256  # electrodes
LEAST_FIT = 0.5


def fit_wave(positions_um: np.ndarray, latencies_ms: np.ndarray, clocked: bool) -> Wave | None:
    """A plane front, or a circular one where that fits clearly better. Speed needs a clock."""
    known = np.isfinite(latencies_ms) & np.isfinite(positions_um).all(axis=1)
    places_um, times_ms = positions_um[known], latencies_ms[known]
    if _too_few_contacts(places_um) or not np.ptp(times_ms):
        return None
    (slope,), (plane_fit,) = _planes(places_um, times_ms[None])
    direction_deg, speed = _heading(slope)

    grid = np.linspace(places_um.min(axis=0), places_um.max(axis=0), 15)
    origins_um = np.stack(np.meshgrid(*grid.T), axis=-1).reshape(-1, 2)
    radii_um = np.linalg.norm(places_um - origins_um[:, None], axis=2)
    radii_um -= radii_um.mean(axis=1, keepdims=True)
    lengths_um = np.linalg.norm(radii_um, axis=1) + 1e-9
    correlations = radii_um @ times_ms / lengths_um / (times_ms.std() * np.sqrt(len(times_ms)))
    best = np.argmax(correlations)
    circle_fit = max(correlations[best], 0) ** 2
    if max(plane_fit, circle_fit) < np.maximum(LEAST_FIT, _chance_fit(len(times_ms))):
        return None
    pace = 1.0 if clocked else np.nan
    if 1 - circle_fit < 0.7 * (1 - plane_fit):
        speed = lengths_um[best] ** 2 / (radii_um[best] @ times_ms)
        heading_deg = float(direction_deg) if plane_fit > circle_fit / 2 else np.nan
        return Wave(origins_um[best], heading_deg, pace * float(speed), float(circle_fit))
    along = places_um @ slope
    first = along <= along.min() + 0.15 * np.ptp(along)
    return Wave(
        places_um[first].mean(axis=0), float(direction_deg), pace * float(speed), float(plane_fit)
    )


def single_waves(
    positions_um: np.ndarray | None, latencies_ms: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The direction and speed of each burst's plane, and whether it fits better than chance."""
    places_um, times_ms = _placed(positions_um, latencies_ms)
    if _too_few_contacts(places_um):
        blank = np.full(len(times_ms), np.nan)
        return blank, blank, np.zeros(len(times_ms), bool)
    slopes, fits = _planes(places_um, times_ms)
    directions_deg, speeds = _heading(slopes)
    points = np.isfinite(times_ms).sum(axis=1)
    directions_deg[(points < FEWEST_POINTS) | (fits <= 0)] = np.nan
    return directions_deg, speeds, fits > _chance_fit(points)


def beat_shuffles(positions_um: np.ndarray | None, latencies_ms: np.ndarray) -> bool:
    """Whether planes fit the bursts better than they do on shuffled places.

    One shuffle serves all bursts, or any fixed order that leans a little would pass for a wave.
    """
    places_um, times_ms = _placed(positions_um, latencies_ms)
    some = spread_over(np.arange(len(places_um)), MOST_SHUFFLED)
    places_um, times_ms = places_um[some], times_ms[:: len(times_ms) // 100 + 1, some]
    contacts_um, contacts = np.unique(places_um, axis=0, return_inverse=True)
    rng = np.random.default_rng(0)
    shuffles = rng.permuted(np.tile(np.arange(len(contacts_um)), (SHUFFLES, 1)), axis=1)
    null = _planes(contacts_um[shuffles[:, contacts]], times_ms)[1].mean(axis=1)
    return bool(_planes(places_um, times_ms)[1].mean() > np.quantile(null, 0.99))


def concentration(directions_deg: np.ndarray) -> float:
    """The mean resultant length, less what so few directions would give by chance."""
    arrows = np.exp(1j * np.radians(directions_deg[np.isfinite(directions_deg)]))
    if (count := len(arrows)) < 2:
        return np.nan
    return float(np.sqrt(max(abs(arrows.sum()) ** 2 - count, 0) / (count * (count - 1))))


def _too_few_contacts(places_um: np.ndarray) -> bool:
    """Neurons of one electrode share a contact."""
    return len(np.unique(places_um @ [1, 1j])) < FEWEST_POINTS


def _placed(
    positions_um: np.ndarray | None, latencies_ms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if positions_um is None:
        return np.empty((0, 2)), latencies_ms[:, :0]
    placed = np.isfinite(positions_um).all(axis=1)
    return positions_um[placed], latencies_ms.compress(placed, axis=1).astype(np.float64)


def _planes(places_um: np.ndarray, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least-squares (..., burst, 2) slopes and shares of variance, skipping NaN times."""
    known = np.isfinite(times_ms).astype(float)
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    times_ms = np.nan_to_num(times_ms)
    times_ms = known * (times_ms - times_ms.sum(axis=1, keepdims=True) / counts)
    places_um = places_um - places_um.mean(axis=-2, keepdims=True)
    x, y = np.moveaxis(known @ places_um, -1, 0) / np.sqrt(counts[:, 0])
    products = places_um[..., [0, 0, 1]] * places_um[..., [0, 1, 1]]
    xx, xy, yy = np.moveaxis(known @ products, -1, 0) - np.array([x * x, x * y, y * y])
    ridge = 1e-6 * (xx + yy) + 1e-6  # electrodes may all lie on one line
    xx, yy = xx + ridge, yy + ridge
    xt, yt = np.moveaxis(times_ms @ places_um, -1, 0)
    slopes = np.array([yy * xt - xy * yt, xx * yt - xy * xt]) / (xx * yy - xy**2)
    fits = (slopes[0] * xt + slopes[1] * yt) / np.maximum(np.sum(times_ms**2, axis=1), 1e-30)
    return np.moveaxis(slopes, 0, -1), fits


def _heading(slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Degrees from +x, and µm/ms, which is mm/s."""
    x, y = slopes.T
    return np.degrees(np.arctan2(y, x)) % 360, 1 / np.maximum(np.hypot(x, y), 1e-30)


def _chance_fit(points: np.ndarray | int) -> np.ndarray:
    """The share of variance that a plane explains in one set of random times in twenty."""
    return np.where(np.greater(points, 3), 1 - 0.05 ** (2 / np.maximum(points - 3, 1)), 1.0)
