"""The temporal PCA: a few waveforms whose sums describe any spike on any channel."""

import numpy as np

from eigenspike.compute import in_threads
from eigenspike.data import Recording
from eigenspike.pca import Axes, principal_axes
from eigenspike.preprocessing.blocks import Block, plan_blocks, scattered
from eigenspike.preprocessing.detection import PeakDetector
from eigenspike.preprocessing.preprocessor import Preprocessor
from eigenspike.preprocessing.snippets import Window, cut
from eigenspike.sorting.parameters import SortParameters
from eigenspike.sorting.result import TemporalBasis

RANK = 12
_SETTLED = 3  # axes that even faint spikes fix
_SHIFTED_VARIANCE = 7.0  # of the noise's: it lifts the other axes just clear; 4 to 12 sort alike
_ENOUGH_SPIKES = 1000
_LONGEST_S = 30.0
_TROUGH = 0.13  # the width of the plain dip that finds the first spikes: 0.1 ms for ordinary ones
_STRETCHES = (1, 2, 4, 8)  # of the window, until broad spikes begin within it
_EARLY_SHARE, _FEWEST_SPIKES = 0.05, 10
_STRONGEST_SLOTS = 4
_TAIL_COSINES = 8  # a tail is slow: these reach about 1.2 kHz
_NOISE_PEAK_SD = 1.5  # by which noise usually lifts the largest sample of a slow wave
_TAIL_SHARE = 0.02  # of a spike's energy; a smaller tail is not worth the time to subtract


def fit_basis(
    recording: Recording, preprocessor: Preprocessor, parameters: SortParameters
) -> tuple[TemporalBasis, np.ndarray, int, int]:
    """The PCA of some spikes, its tails, and how many of the spikes pointed down and up."""
    for stretch in _STRETCHES:
        window = Window.of(stretch * Window.at(recording.rate_hz).length)
        lags = (np.arange(window.length) - window.before) / window.before
        dip = -np.exp(-0.5 * (lags / _TROUGH) ** 2)
        snippets, signs = _first_spikes(recording, preprocessor, parameters, dip)
        earlier, snippets = np.split(snippets, [window.length // 2], axis=2)
        if _early_share(earlier[:, 0], snippets[:, 0, : window.length]) < _EARLY_SHARE:
            break
    count, downward = len(signs), int(np.sum(signs > 0))

    # Each spike counts once, however large: one artefact must not shape the basis.
    upright = snippets * signs[:, None, None]
    sizes = np.linalg.norm(upright[:, :1], axis=2, keepdims=True)
    upright *= np.minimum(1, np.quantile(sizes, 0.95) / sizes) if count else 1
    spikes, afterwards = np.hsplit(upright.reshape(-1, 2 * window.length), 2)
    rows = np.vstack([spikes, dip, np.eye(window.length)])
    # Among faint spikes the later axes would be noise, and a rarer neuron would not fit on them.
    shifted = _shifted(_axes(rows).components[:_SETTLED])
    axes = _axes(np.vstack([rows, shifted * np.sqrt(_SHIFTED_VARIANCE * len(rows) / len(shifted))]))
    mean = snippets[:, 0, : window.length].sum(axis=0) / max(count, 1)
    components = axes.components.astype(np.float32)
    # No tail reaches half of its spike's peak: that is the next spike.
    own, later = np.abs(upright[:, 0]).reshape(count, 2, window.length).max(axis=2).T
    alone = np.repeat(later < own / 2 + _NOISE_PEAK_SD, upright.shape[1])
    tails = _tails(spikes[alone] @ components.T, afterwards[alone])
    return TemporalBasis(mean, components, axes.variance_ratio), tails, downward, count - downward


def _axes(rows: np.ndarray) -> Axes:
    return principal_axes(np.vstack([rows, -rows]), RANK)  # both signs, so the mean is in the span


def _shifted(waves: np.ndarray) -> np.ndarray:
    """Copies of (wave, sample) waves, at each lag up to an eighth of their length."""
    reach = waves.shape[1] // 8
    padded = np.pad(waves, [(0, 0), (reach, reach)])
    return np.vstack([padded[:, at : at + waves.shape[1]] for at in range(2 * reach + 1)])


def _first_spikes(
    recording: Recording, preprocessor: Preprocessor, parameters: SortParameters, dip: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(spike, slot, sample) from half a window before each one's to one after; and signs."""
    window = Window.of(len(dip))
    detector = PeakDetector.build(preprocessor, dip, parameters.threshold_sd, parameters.polarity)

    def cut_spikes(block: Block) -> tuple[np.ndarray, np.ndarray]:
        white = preprocessor.apply(recording, block, window.margin).white
        peaks = detector.detect(white)
        owned = window.owned(peaks.starts, block)
        channels = preprocessor.neighbours[peaks.channels[owned], :_STRONGEST_SLOTS]
        starts = peaks.starts[owned] - window.length // 2
        return cut(white, starts, channels, 5 * window.length // 2), np.sign(peaks.heights[owned])

    found, count = [], 0
    blocks = scattered(plan_blocks(recording), _LONGEST_S * recording.rate_hz)
    for snippets, signs in in_threads(cut_spikes, blocks):
        found.append((snippets, signs))
        count += len(signs)
        if count >= _ENOUGH_SPIKES:
            break
    snippets, signs = map(np.concatenate, zip(*found, strict=True))
    return snippets, signs


def _early_share(earlier: np.ndarray, spikes: np.ndarray) -> float:
    """The energy just before the usual clear spike's window, as a share of that within it."""
    before, within = (np.square(part).sum(axis=1) - part.shape[1] for part in (earlier, spikes))
    clear = within > np.maximum(before, spikes.shape[1])  # and no mere fringe of an earlier spike
    return float(np.median(before[clear] / within[clear])) if clear.sum() >= _FEWEST_SPIKES else 0.0


def _tails(scores: np.ndarray, afterwards: np.ndarray) -> np.ndarray:
    """(component, sample) what follows the window, by regression on the scores within it.

    The high-pass filter rings for milliseconds after a broad spike. Left in the residual, that is
    taken for small spikes; given scores of its own, it would let a template swallow the next spike.
    """
    length = afterwards.shape[1]
    cosines = np.cos(np.outer(np.arange(_TAIL_COSINES), np.arange(length) + 0.5) * np.pi / length)
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    slow, weights = afterwards @ cosines.T, np.ones((len(scores), 1))
    for _ in range(3):  # reweighted, since other spikes lie in some of the tails
        normal = scores.T @ (weights * scores) + (weights.sum() + 1) * np.eye(scores.shape[1])
        slopes = np.linalg.solve(normal, scores.T @ (weights * slow))
        weights = 1 / (1 + np.square(slow - scores @ slopes).mean(axis=1, keepdims=True))
    matters = np.square(scores @ slopes).sum() > _TAIL_SHARE * np.square(scores).sum()
    return (slopes @ cosines)[:, : length * matters].astype(np.float32)
