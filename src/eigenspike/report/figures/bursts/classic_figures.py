"""The classic PCA of the average burst, a figure or two for each of its seven steps."""

from dataclasses import replace

import numpy as np

from eigenspike.bursts.metrics import main_order
from eigenspike.bursts.result import Trajectories, Well
from eigenspike.bursts.spread.result import NO_PATH
from eigenspike.report.figures import style
from eigenspike.report.figures.bursts.firing_figures import site_of_each_burst
from eigenspike.report.figures.figure import (
    Figure,
    Spec,
    axes,
    axis,
    bars,
    coarse,
    dots,
    evenly,
    gapped,
    in_space,
    line,
    named_axis,
    plain,
    space,
)
from eigenspike.report.pages.page import Section
from eigenspike.report.text.bursts_words import path_colour, path_name, site_name
from eigenspike.report.text.spread_words import electrode_noun
from eigenspike.wording import counted, percent, share_drawn

_MOST_COMPONENTS = 20
_MOST_ELECTRODES = 64


def section(well: Well, pca: Trajectories, most_points: int) -> Section:
    """`most_points` bounds the points drawn in all the single trajectories together."""
    electrodes = np.sort(np.argsort(-np.ptp(pca.average, axis=0), kind="stable")[:_MOST_ELECTRODES])
    kept = counted(pca.kept, "component")
    figures = {
        "average": _activity(
            "The average burst", "The mean over bursts", well, pca, pca.average, electrodes
        ),
        "covariance": _covariance(well, pca, electrodes),
        "singular_values": _spectrum(
            "Singular values",
            "Of the centred average. Blue components are significant.",
            "Singular value",
            pca.singular_values,
            pca,
        ),
        "standard_deviations": _spectrum(
            "Standard deviations",
            "Each singular value over √(n − 1), for n time points.",
            "Standard deviation",
            pca.standard_deviations,
            pca,
        ),
        "cross_validation": _cross_validation(pca),
        "components": _components(well, pca),
        "component_covariance": _component_covariance(pca),
        "weights": _weights(well, pca, electrodes),
        "denoised": _activity(
            f"Denoised, with {kept}",
            "Projected back, with the means restored",
            well,
            pca,
            pca.denoised,
            electrodes,
        ),
        "trajectory": _trajectory(well, pca),
        "single_trajectories": _single_trajectories(well, pca, most_points),
    }
    three = percent(float(pca.variance_ratio[:3].sum()))
    text = (
        f"The first three principal components hold {three} of the average burst's variance. "
        f"Significant by cross-validation: {pca.significant or 'none'}. Components are not paths: "
        "one path, several and none can all be drawn with three."
    )
    return Section("Components", figures, text)


def _unit(pca: Trajectories, power: str = "") -> str:
    return pca.value_unit + power if pca.value_unit else "input units" + power


def _which(well: Well, electrodes: np.ndarray) -> str:
    few = len(electrodes) < len(well.electrode_names)
    return f" The {len(electrodes)} that vary most are drawn." if few else ""


def _activity(
    title: str, what: str, well: Well, pca: Trajectories, values: np.ndarray, electrodes: np.ndarray
) -> Figure:
    order = main_order(well.whole) or electrodes.tolist()
    colours = {electrode: style.shade(rank / len(order)) for rank, electrode in enumerate(order)}
    data = [
        line(
            pca.times_ms,
            row,
            colours.get(electrode, style.PALE),
            1.3,
            name=plain(well.electrode_names[electrode]),
        )
        for electrode, row in zip(electrodes.tolist(), coarse(values[:, electrodes].T), strict=True)
    ]
    caption = f"{what}: a line for each {electrode_noun(well)}"
    caption += ", from the earliest (purple) to the latest (yellow)." if well.whole else "."
    caption += " Grey ones have no latency." * any(e not in colours for e in electrodes.tolist())
    caption += _which(well, electrodes)
    layout = axes(f"Time ({well.time_unit})", f"Activity ({_unit(pca)})")
    return Figure(title, caption, data, layout, "third")


def _matrix(
    title: str, caption: str, values: np.ndarray, side: Spec, unit: str, **more: str
) -> Figure:
    heat = {"type": "heatmap", "z": coarse(values), "colorscale": style.DIVERGING, "zmid": 0}
    heat |= {"colorbar": style.colour_bar(f"Covariance ({unit})"), "hoverinfo": "z", **more}
    side = side | {"constrain": "domain"}
    layout = axes(side, side | {"scaleanchor": "x", "autorange": "reversed"})
    return Figure(title, caption, [heat], layout, "third")


def _covariance(well: Well, pca: Trajectories, electrodes: np.ndarray) -> Figure:
    drawn = replace(pca, average=pca.average[:, electrodes], means=pca.means[electrodes])
    noun = electrode_noun(well)
    side = named_axis(
        noun.capitalize(), [well.electrode_names[electrode] for electrode in electrodes], 10
    )
    caption = f"Over time in the average burst, after each {noun}'s mean is subtracted."
    caption += _which(well, electrodes)
    return _matrix(f"Covariance of the {noun}s", caption, drawn.covariance, side, _unit(pca, "²"))


def _component_covariance(pca: Trajectories) -> Figure:
    values = pca.score_covariance[:5, :5]
    values = np.where(np.abs(values) > 1e-9 * values.max(initial=0), values, 0)  # rounding error
    side = named_axis("Component", range(1, len(values) + 1))
    caption = "Zero off the diagonal: the components are uncorrelated."
    title, digits = "Covariance of the components", {"texttemplate": "%{z:,.3~r}"}
    return _matrix(title, caption, values, side, _unit(pca, "²"), **digits)


def _spectrum(title: str, caption: str, name: str, values: np.ndarray, pca: Trajectories) -> Figure:
    values = values[:_MOST_COMPONENTS]
    colours = [style.BLUE if n < pca.significant else style.PALE for n in range(len(values))]
    data = [bars(np.arange(1, len(values) + 1), values, colours)]
    return Figure(title, caption, data, axes("Component", f"{name} ({_unit(pca)})"), "third")


def _cross_validation(pca: Trajectories) -> Figure | None:
    errors = 100 * pca.held_out_error[: max(_MOST_COMPONENTS, pca.significant) + 1]
    if len(errors) <= pca.significant or not np.isfinite(errors).any():
        return None
    best = {"size": 11, "color": style.BLUE}
    data = [
        line(np.arange(len(errors)), errors, style.GREY, mode="lines+markers", hoverinfo="x+y"),
        dots([pca.significant], errors[[pca.significant]], best, hoverinfo="x+y"),
    ]
    caption = (
        "The average of half the bursts, rebuilt from this many components, predicts that of the "
        f"other half. The chosen number (blue) is {pca.significant}."
    )
    y = axis("Held-out error (% of variance)", type="log" if errors.min() > 0 else "linear")
    layout = axes("Components kept", y | {"minorloglabels": "complete", "exponentformat": "none"})
    return Figure("How many components matter", caption, data, layout, "third")


def _components(well: Well, pca: Trajectories) -> Figure:
    scores = coarse(pca.scores[:, :10].T)
    named = min(max(pca.kept, 3), 6)
    data = [
        line(pca.times_ms, row, style.colour(n), name=f"PC {n + 1}")
        for n, row in enumerate(scores[:named])
    ]
    if len(rest := scores[named:]):
        times = gapped(np.tile(pca.times_ms, (len(rest), 1)))
        data.insert(
            0,
            line(times, gapped(rest), style.PALE, 1, name=f"To PC {len(scores)}", legendrank=2000),
        )
    layout = axes(f"Time ({well.time_unit})", f"Score ({_unit(pca)})", showlegend=True)
    caption = "The average burst on each principal axis."
    return Figure("Components over time", caption, data, layout, "third")


def _weights(well: Well, pca: Trajectories, electrodes: np.ndarray) -> Figure:
    names, noun = (
        [well.electrode_names[electrode] for electrode in electrodes],
        electrode_noun(well),
    )
    joined: Spec = {"mode": "lines+markers", "marker": {"size": 4}}
    data = [
        line(np.arange(len(electrodes)), row, style.colour(n), 1, name=f"PC {n + 1}", **joined)
        for n, row in enumerate(coarse(pca.axes[:3, electrodes]))
    ]
    layout = axes(named_axis(noun.capitalize(), names, 10), "Weight (no unit)", showlegend=True)
    caption = f"How much each {noun} counts in each of the first three components."
    caption += _which(well, electrodes)
    return Figure("Principal axes", caption, data, layout, "third")


def _first_three(pca: Trajectories) -> np.ndarray:
    scores = pca.scores[:, :3]
    return np.pad(scores, ((0, 0), (0, 3 - scores.shape[1])))


def _trajectory(well: Well, pca: Trajectories) -> Figure:
    bar = style.colour_bar(f"Time ({well.time_unit})") | {"len": 0.7}
    marker = {"size": 3, "color": pca.times_ms, "colorscale": style.SEQUENTIAL, "colorbar": bar}
    trace = in_space(_first_three(pca), marker=marker, line={"color": style.GREY, "width": 3})
    caption = "The first three components against each other. Drag to rotate."
    title = "Trajectory of the average burst"
    return Figure(title, caption, [trace | {"hoverinfo": "none"}], space(_unit(pca)), "half", 420)


def _single_trajectories(well: Well, pca: Trajectories, most_points: int) -> Figure:
    count, name_of = len(pca.singles), site_name if well.origins else path_name
    shown = evenly(count, min(100, max(12, most_points // len(pca.times_ms))))
    paths = site_of_each_burst(well)[well.sampled]
    named = bool((paths != NO_PATH).any())
    data, means = [], []
    for path in np.unique(paths[shown]):
        singles = pca.singles[shown[paths[shown] == path]]
        points = np.column_stack([gapped(singles[..., n]) for n in range(3)])
        name = name_of(path) if named else "Single bursts"
        common = {"mode": "lines", "name": name, "legendgroup": name, "hoverinfo": "name"}
        colour = path_colour(path)
        thin = {"color": colour, "width": 1.5}
        opacity = float(np.clip(2 / np.sqrt(len(shown)), 0.25, 0.7))
        data.append(in_space(points, line=thin, opacity=opacity, showlegend=False, **common))
        mean = pca.singles[paths == path].mean(axis=0, dtype=np.float32)
        means.append(
            in_space(mean, line={"color": colour if named else style.INK, "width": 7}, **common)
        )
    caption = (
        f"Each burst on the average's axes{', coloured by where it starts' * named}; thick lines "
        "are means. "
        "Looking alike is not evidence of a path, since all bursts rise and fall. "
        + share_drawn(len(shown), well.burst_count, "bursts")
    )
    layout = space(_unit(pca), showlegend=len(means) > 1)
    return Figure("Trajectories of single bursts", caption, data + means, layout, "half", 420)
