"""Spikes' stored scores on channels of one's choosing, whichever sites they were measured at."""

import numpy as np

from eigenspike.sorting.result import Sorting


def home_channels(sorting: Sorting, spikes: np.ndarray) -> np.ndarray:
    """The channels on which most of these spikes have their scores."""
    site = np.bincount(sorting.spikes.sites[spikes], minlength=1).argmax()
    channels = sorting.features.channels[site]
    return channels[channels >= 0]


def shared_channels(sorting: Sorting, spikes: np.ndarray) -> np.ndarray:
    """Those of the home channels on which nearly all the spikes have scores; else all of them."""
    home, table = home_channels(sorting, spikes), sorting.features.channels
    counts = np.bincount(sorting.spikes.sites[spikes])
    sites = np.flatnonzero(counts)
    shared = counts[sites] @ (table[sites, :, None] == home).any(axis=1) >= 0.99 * len(spikes)
    return home[shared] if shared.any() else home


def scores_on(sorting: Sorting, spikes: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """(spike, channel, component). Where a spike's site lacks a channel, the others' mean."""
    stored, sites = sorting.spikes.scores, sorting.spikes.sites[spikes]
    present = np.bincount(sites) > 0
    site_of = (present.cumsum() - 1)[sites]
    matches = sorting.features.channels[np.flatnonzero(present), None, :] == channels[:, None]
    rows = spikes[:, None] * stored.shape[1] + matches.argmax(axis=2)[site_of]
    scores = stored.reshape(-1, stored.shape[2]).take(rows, axis=0).astype(np.float32)
    known = matches.any(axis=2)[site_of, :, None]
    if known.all():
        return scores
    mean = (scores * known).sum(axis=0, dtype=np.float64) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, scores, mean.astype(np.float32))
