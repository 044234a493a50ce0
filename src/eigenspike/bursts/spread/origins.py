"""Where bursts start.

The first spike of a burst comes from a busy electrode, and the earliest mean rank from a quiet,
noisy one. So the order at each burst's onset is first denoised by the well's model, and the chance
of leading is then worked out as if every electrode were timed equally well.
"""

from dataclasses import replace

import numpy as np

from eigenspike.bursts.spread.order import OrderModel
from eigenspike.bursts.spread.paths import common_path
from eigenspike.bursts.spread.result import (
    NO_PATH,
    NO_REPEATABLE_ORDER,
    PATH_VERDICTS,
    InitiationSite,
    Origins,
    Spread,
)
from eigenspike.bursts.spread.sample import Sample
from eigenspike.bursts.spread.timing import unit_rows

SHARPNESS = 2.0  # one SD of a single burst's noise is worth this much in the log odds of leading
SAME_SITE = 0.3  # two bursts start at one site if their chances of leading correlate this well
SMALLEST_SITE = 0.1  # of the bursts,
FEWEST_AT_SITE = 4  # and this many
MOST_COMPARED = 500


def find_origins(
    model: OrderModel, projections: np.ndarray, spread: Spread | None, varies: bool
) -> Origins:
    """From a model of the onsets, and every burst's projection on its axes.

    Where `spread` has paths, each has a site of its own. It is None with too few bursts for a
    verdict; all are then put down to one site.
    """
    sample = model.sample
    leading = _Leading(model, projections, varies)
    if spread and spread.verdict == NO_REPEATABLE_ORDER:
        centres = np.empty((0, len(model.mean)))
    else:
        centres = _site_centres(leading.chances(sample.responses.sample))
    total, leaders, labels = np.zeros(len(model.mean)), [], []
    count = sample.responses.count
    for bursts in np.array_split(np.arange(count), count // len(model.scores)):
        chances = leading.chances(bursts)
        total += chances.sum(axis=0)
        leaders.append(sample.responding[chances.argmax(axis=1)])
        labels.append(_nearest(chances, centres))
    sites = spread.burst_paths if spread and spread.paths else _by_size(np.concatenate(labels))

    probabilities, earliness = np.zeros(sample.net.shape[2]), np.full(sample.net.shape[2], np.nan)
    probabilities[sample.responding] = total / total.sum()
    earliness[sample.responding] = -leading.mean
    found = [_site(leading, spread, site, sites == site) for site in range(sites.max() + 1)]
    return Origins(probabilities, earliness, tuple(found), sites, np.concatenate(leaders))


def even_origins(sample: Sample) -> Origins:
    """Where too few electrodes respond to have an order, those that do are equally likely."""
    count, leading = sample.responses.count, np.zeros(sample.net.shape[2])
    leading[sample.responding if len(sample.responding) else slice(None)] = 1
    nowhere, leaders = np.full(count, NO_PATH), np.full(count, leading.argmax())
    return Origins(leading / leading.sum(), np.full(len(leading), np.nan), (), nowhere, leaders)


class _Leading:
    """Each electrode's chance of leading a burst. Lateness is in SDs of the typical noise."""

    def __init__(self, model: OrderModel, projections: np.ndarray, varies: bool) -> None:
        self.model, self.projections, count = model, projections, len(model.scores)
        self.axes = model.axes[: len(model.axes) * varies]
        variances = model.residuals(len(self.axes)).var(axis=0) * model.rank_units**2
        mean = model.mean * model.rank_units
        mean -= np.average(mean, weights=model.scale.weights)
        # With a burst or two, the noise is not known but is at most the scatter between electrodes.
        noise = np.sqrt(np.median(variances) + mean.var() / count**2) + 1e-30
        self.units = model.rank_units / noise
        # Empirical Bayes: a mean that is mostly noise is drawn towards the rest.
        errors = variances / max(count - 1, 1) + 1e-30
        between = max(np.average(mean**2 - errors, weights=model.scale.weights), 0)
        self.mean = mean / noise * between / (between + errors)
        spreads = np.var((model.scores - model.mean) @ self.axes.T, axis=0) + 1e-30
        self.trust = np.maximum(1 - model.noise_beyond(len(model.axes)) / spreads, 0)

    def chances(self, bursts: np.ndarray) -> np.ndarray:
        projections = self.projections[bursts, : len(self.axes)] * self.trust
        lateness = self.mean + projections @ self.axes * self.units
        odds = np.exp(SHARPNESS * (lateness.min(axis=1, keepdims=True) - lateness))
        return odds / odds.sum(axis=1, keepdims=True)

    def earliest_in(self, picked: np.ndarray) -> int:
        """The electrode that is most surely early in these of the sampled bursts."""
        return int(self.model.scores[picked].mean(axis=0).argmin())


def _patterns(chances: np.ndarray) -> np.ndarray:
    return unit_rows(chances - 1 / chances.shape[1])


def _site_centres(chances: np.ndarray) -> np.ndarray:
    """(site, electrode): the densest neighbourhoods of bursts, taken one after another."""
    patterns = _patterns(chances[:: len(chances) // MOST_COMPARED + 1])
    alike = patterns @ patterns.T > SAME_SITE
    free, centres = np.ones(len(patterns), bool), list[np.ndarray]()
    while free.any():
        members = free & alike[np.argmax(free * (alike @ free.astype(float)))]
        if centres and members.sum() < max(SMALLEST_SITE * len(patterns), FEWEST_AT_SITE):
            break
        if not members.any():  # every electrode is as likely to lead as any other
            break
        centre = unit_rows(patterns[members].mean(axis=0))
        if all(centre @ other <= SAME_SITE for other in centres):
            centres.append(centre)
        free &= ~members
    return np.reshape(centres, (-1, chances.shape[1]))


def _nearest(chances: np.ndarray, centres: np.ndarray) -> np.ndarray:
    likeness = np.c_[np.full(len(chances), SAME_SITE), _patterns(chances) @ centres.T]
    return likeness.argmax(axis=1) - 1


def _by_size(labels: np.ndarray) -> np.ndarray:
    """Renumbered from the commonest, without any site that its neighbours have all but emptied."""
    sizes = np.bincount(labels + 1)[1:]
    numbers = np.argsort(np.argsort(-sizes, stable=True))
    numbers[sizes < SMALLEST_SITE / 2 * len(labels)] = NO_PATH
    return np.r_[numbers, NO_PATH][labels]


def _site(
    leading: _Leading, spread: Spread | None, site: int, members: np.ndarray
) -> InitiationSite:
    model, sample = leading.model, leading.model.sample
    picked = members[sample.responses.sample]
    path = spread.paths[site] if spread and spread.paths else None
    if spread and len(spread.paths) > 1:
        # A path may differ from the others along an axis that the model of onsets lacks.
        likeliest = leading.earliest_in(picked)
    else:
        likeliest = int(leading.chances(sample.responses.sample[picked]).mean(axis=0).argmax())
    electrode = int(sample.responding[likeliest])
    path = path or common_path(sample, model.phase.latency, members)
    if not (spread and set(spread.candidates or [spread.verdict]) <= set(PATH_VERDICTS)):
        path = replace(path, wave=None)  # nothing was shown to travel
    positions_um = sample.responses.positions_um
    position_um = None if positions_um is None else positions_um[electrode]
    return InitiationSite(electrode, path.wave.origin_um if path.wave else position_um, path)
