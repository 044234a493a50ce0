"""A sort against time and the channels: voltage, spikes, rates, noise and drift."""

import numpy as np

from eigenspike.postprocessing.activity import observed_before
from eigenspike.report.figures import style
from eigenspike.report.figures.figure import (
    Figure,
    axes,
    axis,
    bars,
    coarse,
    gapped,
    line,
    named_axis,
    plain,
    ticks,
    time_axis,
)
from eigenspike.report.figures.sort.channel_labels import channel_axis
from eigenspike.report.figures.sort.unit_colours import unit_colours, unit_name
from eigenspike.sorting.result import UNASSIGNED, Drift, Excerpt, Sorting
from eigenspike.wording import duration, number

_RASTER_SPIKES_PER_UNIT, _MOST_RASTER_SPIKES = 200, 20_000


def _height_px(units: int) -> int:
    return int(np.clip(80 + 14 * units, 180, 420))


def raster(sorting: Sorting, times_s: np.ndarray) -> Figure:
    """Every spike of a stretch, since those of a whole recording would blur into bands."""
    count, units = sorting.unit_count, sorting.spikes.units
    assigned = np.flatnonzero(units != UNASSIGNED)
    most = min(_RASTER_SPIKES_PER_UNIT * count, _MOST_RASTER_SPIKES)
    first = max(0, (len(assigned) - most) // 2)
    shown = assigned[np.argsort(times_s[assigned], kind="stable")[first : first + most]]
    tick_px = (_height_px(count) - 100) / count
    colours = np.array(unit_colours(sorting))[units[shown]]
    alike = {colour: shown[colours == colour] for colour in np.unique(colours).tolist()}
    data = [
        ticks(times_s[part], sorting.unit_ids.searchsorted(units[part]), colour, tick_px)
        for colour, part in alike.items()
    ]
    y = named_axis(
        "Unit",
        sorting.unit_ids.tolist(),
        _height_px(count) // 22,
        range=[count - 0.3, -0.7],
        fixedrange=True,
    )
    where = "" if len(shown) == len(assigned) else " in a stretch from the middle of the recording"
    caption = f"Every assigned spike{where}. Drag to zoom in."
    layout = axes(time_axis(times_s[shown]), y)
    return Figure("Spikes of each unit", caption, data, layout, "half", _height_px(count))


def rates(sorting: Sorting, trains_s: list[np.ndarray], observed_s: np.ndarray) -> Figure | None:
    count = sorting.unit_count
    if not np.diff(observed_s).sum() > 0:
        return None
    bins = int(np.clip(sum(map(len, trains_s)) / count / 25, 8, 80))
    edges_s = np.linspace(observed_s.min(), observed_s.max(), bins + 1)
    seen_s = np.diff(observed_before(edges_s, observed_s))
    limits_s = np.r_[-np.inf, edges_s[1:-1], np.inf]
    counts = np.diff([trains_s[unit].searchsorted(limits_s) for unit in sorting.unit_ids])
    expected = counts.sum(axis=1, keepdims=True) * seen_s / seen_s.sum()
    ratios = counts / np.where(expected > 0, expected, np.nan)
    heat = {"type": "heatmap", "x": edges_s, "z": coarse(ratios), "zmin": 0, "zmax": 2}
    heat |= {"colorscale": style.SEQUENTIAL, "colorbar": style.colour_bar("Rate ÷ its mean")}
    y = named_axis("Unit", sorting.unit_ids.tolist(), _height_px(count) // 22, autorange="reversed")
    caption = (
        f"In bins of {duration(edges_s[1] - edges_s[0])}. A row that goes dark was silent or lost."
    )
    layout = axes(time_axis(observed_s), y, hovermode=False)
    return Figure("Firing rate over time", caption, [heat], layout, "half", _height_px(count))


def voltage(sorting: Sorting, excerpt: Excerpt, samples: np.ndarray, rate_hz: float) -> Figure:
    length, rows = excerpt.traces.shape
    spacing = float(max(0.8 * np.abs(excerpt.traces).max(), 1e-30))
    stacked = coarse(excerpt.traces.T / spacing) - np.arange(rows, dtype=np.float32)[:, None]
    times_ms = np.arange(length, dtype=np.float32) * np.float32(1000 / rate_hz)
    data = [line(times_ms, row, style.GREY, 0.7, hoverinfo="skip") for row in stacked]

    inside = slice(*np.searchsorted(samples, excerpt.first_sample + np.array([0, length])))
    units, places = sorting.spikes.units[inside], samples[inside] - excerpt.first_sample
    colours = unit_colours(sorting)
    around = np.arange(-round(0.0005 * rate_hz), round(0.001 * rate_hz) + 1)
    for unit in np.unique(units[units != UNASSIGNED]).tolist():
        heights = np.ptp(np.nan_to_num(sorting.shapes.means[unit]), axis=1)
        own = sorting.shapes.channels[unit][heights >= 0.4 * heights.max()]
        slots = np.flatnonzero(np.isin(excerpt.channels, own))
        if len(slots):
            windows = (places[units == unit, None] + around).clip(0, length - 1)
            x = gapped(np.tile(times_ms[windows], (len(slots), 1)))
            y = gapped(stacked[slots][:, windows].reshape(-1, len(around)))
            named = {"name": unit_name(unit), "hoverinfo": "name", "showlegend": True}
            data.append(line(x, y, colours[unit], 1.6, **named))
    for trace in data[:rows]:
        trace["showlegend"] = False

    names = [plain(sorting.channels.names[channel]) for channel in excerpt.channels]
    y_axis = axis("Channel", tickvals=list(range(0, -rows, -1)), ticktext=names, fixedrange=True)
    caption = (
        f"Filtered, from sample {excerpt.first_sample:,}. Assigned spikes take their unit's colour "
        f"where it is large. Rows are {number(spacing)} {sorting.channels.voltage_unit} apart. "
        "Drag to zoom in."
    )
    layout = axes("Time (ms)", y_axis, showlegend=True)
    return Figure("A stretch of voltage", caption, data, layout, "full", min(200 + 40 * rows, 520))


def noise(sorting: Sorting) -> Figure | None:
    channels = sorting.channels
    if len(channels.names) == 1:
        return None
    hover = {"hovertext": [plain(name) for name in channels.names], "hoverinfo": "text+y"}
    data = [bars(np.arange(len(channels.names)), channels.noise, style.GREY, **hover)]
    layout = axes(channel_axis(channels), f"Noise SD ({channels.voltage_unit})")
    return Figure("Noise", "A channel that was left out has no bar.", data, layout, height_px=220)


def drift(moved: Drift) -> Figure:
    last = max(len(moved.depths_um) - 1, 1)
    data = [
        line(moved.times_s, shifts, style.shade(n / last), name=f"{depth:.0f} µm")
        for n, (depth, shifts) in enumerate(zip(moved.depths_um, moved.shifts_um.T, strict=True))
    ]
    layout = axes("Time (s)", "Shift (µm)", showlegend=1 < len(data) <= 8)
    caption = "Along the probe, from the median place, at each depth: low y in purple."
    return Figure("Drift", caption, data, layout, height_px=220)
