"""What lets a split be made again in another recording: a classifier of its parts' scores."""

from collections.abc import Sequence

import numpy as np

from eigenspike.postprocessing.curation.scores import scores_on, shared_channels
from eigenspike.sorting.edits import SplitClassifier, Succession
from eigenspike.sorting.model import VoltageModel
from eigenspike.sorting.result import UNASSIGNED, Sorting
from eigenspike.sorting.rows import flattened


def fit_classifier(
    sorting: Sorting, units: Sequence[np.ndarray], parts: Sequence[np.ndarray], count: int
) -> SplitClassifier:
    """From the spikes of each unit that is split, and the part out of `count` that each is in.

    Covariances are shrunk as in Friedman's regularised discriminant analysis: each part's towards
    the pooled one, and that towards the noise, by as many imagined spikes as there are features.
    """
    spikes, labels = np.concatenate(units), np.concatenate(parts)
    channels = shared_channels(sorting, spikes)
    rows = flattened(scores_on(sorting, spikes, channels)).astype(np.float64)
    members, width = [rows[labels == part] for part in range(count)], rows.shape[1]
    centres = np.array([each.mean(axis=0) for each in members])
    residuals = [each - centre for each, centre in zip(members, centres, strict=True)]
    scatters = np.array([each.T @ each for each in residuals])
    pooled = (scatters.sum(axis=0) + width * np.eye(width)) / (len(rows) + width)
    counts = np.array([np.bincount(each, minlength=count) for each in parts])
    basis = sorting.features.basis_of(sorting.spikes.sites[spikes])
    return SplitClassifier(
        channels,
        basis.components[: sorting.spikes.scores.shape[2]],
        basis.mean,
        centres,
        (scatters + width * pooled) / (counts.sum(axis=0) + width)[:, None, None],
        counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
    )


def classified(
    sorting: Sorting, spikes: np.ndarray, classifier: SplitClassifier, source: int
) -> np.ndarray:
    """The part of each of these spikes. Each file of cut waveforms has a basis of its own."""
    basis = sorting.features.basis_of(sorting.spikes.sites[spikes])
    scores = scores_on(sorting, spikes, classifier.channels)
    turned = scores @ (basis.components[: scores.shape[2]] @ classifier.components.T)
    offsets = (basis.mean - classifier.mean) @ classifier.components.T
    return classifier.parts(flattened(turned + offsets), source)


def curated_model(model: VoltageModel, sorting: Sorting) -> VoltageModel:
    """With each template given to a live unit: after a split, to its larger part."""
    succession = Succession(sorting.edits)
    heirs = {unit: succession.heir(unit) for unit in succession.ends}
    return model.renumbered({old: UNASSIGNED if new is None else new for old, new in heirs.items()})
