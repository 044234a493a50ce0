"""How large each channel's noise is, and which channels are of no use."""

import numpy as np

from eigenspike.compute import median

MAD_PER_SD = 0.6745
SILENT = 1e-3  # of the usual noise: a dropout, or padding


def robust_sd(filtered: np.ndarray) -> np.ndarray:
    """(channel,) from the median size of (sample, channel) voltage (Quian Quiroga et al. 2004)."""
    return median(np.abs(filtered[::4].T, order="C")) / np.float32(MAD_PER_SD)


def usual_level(levels: np.ndarray) -> np.ndarray:
    """(channel,) of (stretch, channel) SDs. Bursts swell them, and dropouts silence them."""
    ordered = np.sort(levels, axis=0)
    silent = (ordered < SILENT * ordered[3 * len(ordered) // 4]).sum(axis=0)
    return ordered[silent + (len(ordered) - silent) // 3, np.arange(levels.shape[1])]


def find_faults(raw: np.ndarray, noise: np.ndarray, names: tuple[str, ...]) -> dict[int, str]:
    """Why each bad channel of (sample, channel) `raw` is bad."""
    faults: dict[int, str] = {}
    first_with: dict[bytes, int] = {}
    for channel, values in enumerate(np.ascontiguousarray(raw.T)):
        original = first_with.setdefault(values.tobytes(), channel)
        if np.isfinite(values).mean() < 0.5 or not noise[channel] < 1e15:
            faults[channel] = "not a number"
        elif noise[channel] < 1e-18:
            faults[channel] = "flat"
        elif np.mean((values == values.max()) | (values == values.min())) > 0.25:
            faults[channel] = "saturated"
        elif original != channel:
            faults[channel] = f"a copy of channel {names[original]}"
    return faults
