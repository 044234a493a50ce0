"""A well's spikes, with the bursts that were found in them."""

import numpy as np

from eigenspike.bursts.firing import RASTER_TICK_S
from eigenspike.bursts.metrics import main_order
from eigenspike.bursts.result import Bursts, Firing, Well
from eigenspike.bursts.spread.result import NO_PATH
from eigenspike.report.figures import style
from eigenspike.report.figures.figure import (
    Figure,
    Spec,
    axis,
    coarse,
    dots,
    evenly,
    line,
    named_axis,
    on_panel,
    side_by_side,
    ticks,
    time_axis,
)
from eigenspike.report.text.bursts_words import path_colour, path_name, site_name
from eigenspike.report.text.spread_words import electrode_noun
from eigenspike.wording import duration, share_drawn

_EXAMPLES = 4
_MOST_BANDS = 20_000


def raster(well: Well, firing: Firing, most_spikes: int) -> Figure:
    shown = evenly(len(firing.raster_times_s), most_spikes)
    rows = len(well.electrode_names)
    spikes = ticks(
        firing.raster_times_s[shown], firing.raster_electrodes[shown], style.INK, 200 / max(rows, 1)
    )
    data = [*_burst_bands(well), spikes, *_rate_and_threshold(firing, most_spikes // 8)]
    layout = {
        "xaxis": time_axis(firing.observed_s, anchor="y"),
        "yaxis": named_axis(
            electrode_noun(well).capitalize(),
            well.electrode_names,
            domain=[0, 0.64],
            range=[-1, rows],
            fixedrange=True,
        ),
        "yaxis2": _root_axis(firing) | {"domain": [0.67, 0.92], "fixedrange": True},
        "yaxis3": {
            "domain": [0.93, 1],
            "range": [-1.2 * bool(well.sub_bursts), 1],
            "visible": False,
            "fixedrange": True,
        },
        "showlegend": True,
        "hovermode": False,
    }
    scale = f", counted in {duration(firing.scale_ms / 1000)}" if firing.scale_ms > 0 else ""
    levels = "the bursts; their sub-bursts" if well.sub_bursts else "the bursts"
    what = (
        "the rate of all together"
        if firing.rate_unit == "Hz"
        else "activity (the sum of root counts)"
    )
    caption = (
        f"From the top: {levels}; {what}{scale}, on a square-root "
        "scale; and the spikes. A rise is a burst only if enough take part. Drag to zoom in. "
        + share_drawn(len(shown), int(firing.counts.sum()), "spikes")
    )
    if well.burst_count > _MOST_BANDS:
        caption += " " + share_drawn(_MOST_BANDS, well.burst_count, "bursts")
    return Figure("Spikes and bursts", caption, data, layout, "full", 400)


def _rate_and_threshold(firing: Firing, most_points: int) -> list[Spec]:
    # Each point drawn keeps the peak of its stretch, so that no burst is lost.
    starts = np.arange(0, len(firing.rate), 1 + len(firing.rate) // max(most_points, 1000))
    peaks = np.maximum.reduceat(firing.rate, starts)
    threshold = firing.threshold
    corners = np.diff(threshold, prepend=-1) != 0
    corners |= np.diff(threshold, append=-1) != 0
    curves = [
        ("Population", starts, peaks, style.INK),
        ("Threshold", corners, threshold[corners], style.RED),
    ]
    return [
        line(firing.rate_times_s[at], coarse(np.sqrt(values)), colour, 1, name=name, yaxis="y2")
        for name, at, values, colour in curves
        if np.isfinite(values).any()
    ]


def _root_axis(firing: Firing) -> Spec:
    """On a plain scale the threshold would vanish beneath the bursts."""
    top = float(np.max(firing.rate, initial=1, where=np.isfinite(firing.rate)))
    marks = [0, *(float(f"{share * top:.1g}") for share in (0.1, 0.4, 0.9))]
    labels = {"tickvals": np.sqrt(marks).tolist(), "ticktext": [f"{mark:g}" for mark in marks]}
    return axis(
        "Spikes/s" if firing.rate_unit == "Hz" else "Activity", rangemode="tozero", **labels
    )


def site_of_each_burst(well: Well) -> np.ndarray:
    """(burst,) the initiation site of each; in a result of format 1, its path."""
    if well.origins:
        return well.origins.burst_sites
    return well.whole.burst_paths if well.whole else np.full(well.burst_count, NO_PATH)


def _burst_bands(well: Well) -> list[Spec]:
    def band(spans: Bursts, which: np.ndarray, low: float, colour: str, name: str) -> Spec:
        starts, ends = spans.starts_s[which], spans.ends_s[which]
        corners = np.column_stack([starts, starts, ends, ends, starts, starts * np.nan]).ravel()
        heights = np.tile(low + np.array([0, 1, 1, 0, 0, np.nan], np.float16), len(starts))
        fill = {"fill": "toself", "fillcolor": colour, "hoverinfo": "skip"}
        return line(corners, heights, colour, 1, name=name, yaxis="y3", **fill)

    if well.bursts is None or not well.burst_count:
        return []
    sites, name_of = site_of_each_burst(well), site_name if well.origins else path_name
    shown = evenly(well.burst_count, _MOST_BANDS)
    if sites.max() < 1:
        bands = [band(well.bursts, shown, 0, style.BLUE, "Bursts")]
    else:
        bands = [
            band(well.bursts, shown[sites[shown] == site], 0, path_colour(site), name_of(site))
            for site in np.unique(sites[shown])
        ]
    if well.sub_bursts:
        shown = evenly(len(well.sub_bursts.starts_s), _MOST_BANDS)
        bands.append(band(well.sub_bursts, shown, -1.2, style.INK, "Sub-bursts"))
    return bands


def example_bursts(well: Well) -> list[int]:
    """A few bursts to show singly. They are picked by their place in time, never by their looks."""
    sampled = np.arange(well.burst_count) if well.sampled is None else well.sampled
    sites = site_of_each_burst(well)[sampled]
    members = (
        [sampled[sites == site] for site in range(sites.max() + 1)]
        if sites.max() > 0
        else [sampled]
    )
    each = max(1, _EXAMPLES // len(members))
    picked = [m[int((n + 0.5) * len(m) / each)] for m in members if len(m) for n in range(each)]
    return list(dict.fromkeys(map(int, picked)))[:_EXAMPLES]


def spikes_of(
    well: Well, firing: Firing, bursts: Bursts, burst: int
) -> tuple[np.ndarray, np.ndarray]:
    """The times (ms from its anchor) and electrodes of the spikes of one burst's opening."""
    start_s, end_s = bursts.starts_s[burst], bursts.ends_s[burst]
    if well.sub_bursts and well.sub_bursts.parents is not None:
        end_s = well.sub_bursts.ends_s[np.searchsorted(well.sub_bursts.parents, burst)]
    margin_s = 0.15 * (end_s - start_s) + RASTER_TICK_S
    part = slice(*np.searchsorted(firing.raster_times_s, [start_s - margin_s, end_s + margin_s]))
    times_ms = 1000 * (firing.raster_times_s[part] - bursts.anchors_s[burst])
    return times_ms, firing.raster_electrodes[part]


def close_ups(well: Well, firing: Firing, bursts: Bursts, most_spikes: int) -> Figure:
    order = np.array(main_order(well.whole), np.intp)
    order = np.append(order, np.setdiff1d(np.flatnonzero(firing.counts), order))
    rows = np.zeros(len(well.electrode_names), np.int16)
    rows[order] = np.arange(len(order))
    data, titles, thinned = [], [], firing.raster_step > 1
    for panel, burst in enumerate(example_bursts(well)):
        times_ms, electrodes = spikes_of(well, firing, bursts, burst)
        shown = evenly(len(electrodes), most_spikes // _EXAMPLES)
        thinned |= len(shown) < len(electrodes)
        path = site_of_each_burst(well)[burst]
        marker = {
            "symbol": "line-ns",
            "size": float(np.clip(130 / len(order), 1.5, 8)),
            "line": {"width": 1, "color": style.INK if path == NO_PATH else path_colour(path)},
        }
        points = coarse(times_ms[shown]), rows[electrodes[shown]]
        data.append(dots(*points, marker, hoverinfo="x", **on_panel(panel)))
        titles.append(f"Burst {burst}, at {bursts.anchors_s[burst]:,.1f} s")
    names = [well.electrode_names[electrode] for electrode in order]
    y = named_axis(electrode_noun(well).capitalize(), names, 12, range=[len(order), -1])
    caption = "Picked by their place in the recording, not by their looks."
    if well.whole:
        first = " on path 0" if len(well.whole.paths) > 1 else " on average"
        caption += f" Rows run from the earliest{first} (top) to the latest."
        caption += " Those with no latency come last." * (len(order) > len(main_order(well.whole)))
    if well.sub_bursts and len(well.sub_bursts.starts_s) > well.burst_count:
        caption += " Of a burst that reverberates, the first sub-burst is drawn."
    if thinned:
        caption += " An even sample of their spikes is drawn."
    layout = side_by_side(titles, axis("Time in the burst (ms)"), y)
    return Figure("Single bursts", caption, data, layout, "full", 250)
