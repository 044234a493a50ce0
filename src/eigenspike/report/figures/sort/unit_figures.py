"""One unit, from every side."""

from typing import Any

import numpy as np

from eigenspike.postprocessing.correlograms import correlograms, interval_histograms
from eigenspike.postprocessing.isolation import local_views
from eigenspike.postprocessing.trains import unit_members
from eigenspike.report.figures import style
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
    line,
    on_panel,
    side_by_side,
    time_axis,
)
from eigenspike.report.figures.maps import pitch
from eigenspike.report.figures.sort.channel_labels import channel_labels
from eigenspike.report.figures.sort.score_figures import score_scatter
from eigenspike.report.figures.sort.unit_colours import told_apart, unit_colours, unit_name
from eigenspike.sorting.intervals import REFRACTORY_MS
from eigenspike.sorting.result import Sorting
from eigenspike.wording import counted, share_drawn

MAIN_CHANNELS = 4
_FOOTPRINT_CHANNELS = 16
_SPARSE_PAIRS = 120  # with fewer close pairs than this, an autocorrelogram looks further out
_REFRACTORY = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
_REFRACTORY |= {"fillcolor": "#fbe0cf", "line": {"width": 0}, "x1": REFRACTORY_MS}


def window_axis(sorting: Sorting, samples: int) -> tuple[np.ndarray, str]:
    """The times of a waveform's samples, and their axis's title."""
    offsets = np.arange(samples, dtype=np.float32) - sorting.shapes.peak_sample
    if sorting.rate_hz is None:
        return offsets, "Time (samples)"
    return offsets * np.float32(1000 / sorting.rate_hz), "Time (ms)"


def voltage_title(sorting: Sorting) -> str:
    return f"Voltage ({sorting.channels.voltage_unit})"


def waveform_panels(sorting: Sorting, titles: list[str], **y: Any) -> Spec:
    """The layout of a row of panels, one a channel."""
    x = axis(window_axis(sorting, 0)[1], nticks=4 if len(titles) > 1 else 0)
    return side_by_side(titles, x, axis(voltage_title(sorting), **y)) | {"hovermode": False}


def amplitude_axes(sorting: Sorting) -> Spec:
    timed = sorting.spikes.times_s is not None
    return axes(
        time_axis(sorting.observed_s) if timed else "Place in the input",
        _count_axis(f"Amplitude ({sorting.channels.voltage_unit})"),
    )


class UnitFigures:
    """Works out what all the units need at once, then draws any of them.

    `points` is about how many spikes a scatter plot may hold.
    """

    def __init__(self, sorting: Sorting, points: int) -> None:
        self.sorting, self.points = sorting, points
        self.members = unit_members(sorting)
        self.colours, self.labels = unit_colours(sorting), channel_labels(sorting.channels)
        self.means = coarse(sorting.shapes.means)
        self.views = local_views(sorting, points // 4)
        self.neighbours = [
            [other for other in dict.fromkeys(view.units.tolist()) if other != unit]
            for unit, view in enumerate(self.views)
        ]
        self.window, _ = window_axis(sorting, sorting.shapes.means.shape[2])
        positions = sorting.channels.positions_um
        self.pitch_um = np.nan if positions is None else pitch(positions)
        if sorting.spikes.times_s is not None:
            units = sorting.unit_ids.tolist()
            own = self._count_lags([(a, a) for a in units], 30, 0.5)
            sparse = [pair for pair, (_, counts) in own.items() if counts.sum() < _SPARSE_PAIRS]
            pairs = [(a, b) for a in units for b in self.neighbours[a]]
            self.lags = own | self._count_lags(sparse, 150, 1.5) | self._count_lags(pairs, 30, 1)
            self.interval_edges_ms, self.intervals = interval_histograms(sorting)

    def _count_lags(
        self, pairs: list[tuple[int, int]], window_ms: float, bin_ms: float
    ) -> dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]:
        edges_ms, counts = correlograms(self.sorting, np.reshape(pairs, (-1, 2)), window_ms, bin_ms)
        centres_ms = (edges_ms[1:] + edges_ms[:-1]) / 2
        return {pair: (centres_ms, row) for pair, row in zip(pairs, counts, strict=True)}

    def _colours(self, unit: int) -> dict[int, str]:
        return told_apart([unit, *self.neighbours[unit]], self.colours)

    def of(self, unit: int) -> dict[str, Figure | None]:
        timed = self.sorting.spikes.times_s is not None
        among = "A sample, with its neighbours. Drag to rotate."
        return {
            "waveforms": self._waveforms(unit),
            "cluster": score_scatter(
                self.views[unit], self._colours(unit), "Cluster in PC space", among
            ),
            "autocorrelogram": self._autocorrelogram(unit) if timed else None,
            "intervals": self._intervals(unit) if timed else None,
            "neighbours": self._neighbours(unit),
            "cross_correlograms": self._cross_correlograms(unit) if timed else None,
            "footprint": self._footprint(unit),
            "amplitudes": self._amplitudes(unit),
        }

    def _main_channels(self, unit: int) -> list[int]:
        channels = self.sorting.shapes.channels[unit, :MAIN_CHANNELS]
        return sorted(channels[channels >= 0].tolist())

    def _means(self, unit: int, channels: list[int], colour: str, width: float) -> list[Spec]:
        """The unit's mean waveform on the panel of each of these channels that it has."""
        own, means = self.sorting.shapes.channels[unit].tolist(), self.means[unit]
        return [
            line(self.window, means[own.index(channel)], colour, width, **on_panel(panel))
            for panel, channel in enumerate(channels)
            if channel in own
        ]

    def _panels(self, channels: list[int], **y: Any) -> Spec:
        return waveform_panels(self.sorting, [self.labels[channel] for channel in channels], **y)

    def _waveforms(self, unit: int) -> Figure:
        shapes, channels = self.sorting.shapes, self._main_channels(unit)
        examples = shapes.examples[unit][np.isfinite(shapes.examples[unit, :, :1, 0]).any(axis=1)]
        examples = coarse(examples[evenly(len(examples), self.points // (12 * len(channels)))])
        times = gapped(np.tile(self.window, (len(examples), 1)))
        faint = style.faded(self.colours[unit], 0.3)
        singles = [
            line(times, gapped(examples[:, slot]), faint, 0.8, **on_panel(channels.index(channel)))
            for slot, channel in enumerate(shapes.channels[unit, : examples.shape[1]].tolist())
            if channel in channels
        ]
        # A stray overlap must not set the scale.
        mean = shapes.means[unit, : len(channels)]
        noise = np.nan_to_num(self.sorting.channels.noise[channels]).max()
        margin = 0.15 * np.ptp(mean) + 3 * noise
        layout = self._panels(channels, range=[mean.min() - margin, mean.max() + margin])
        data = singles + self._means(unit, channels, style.INK, 1.8)
        caption = f"The mean (black) and {counted(len(examples), 'single spike')}, by channel."
        return Figure("Waveforms", caption, data, layout)

    def _neighbours(self, unit: int) -> Figure | None:
        others, channels = self.neighbours[unit], self._main_channels(unit)
        if not others:
            return None
        data = []
        for each, colour in self._colours(unit).items():
            lines = self._means(each, channels, colour, 2.6 if each == unit else 1.2)
            named = {"name": unit_name(each), "legendgroup": str(each)}
            data += [trace | named | {"showlegend": n == 0} for n, trace in enumerate(lines)]
        layout = self._panels(channels)
        layout |= {"showlegend": True, "legend": style.LEGEND_ON_TOP}
        caption = "Mean waveforms: this unit's (thick) and its nearest neighbours', by channel."
        return Figure("Beside its neighbours", caption, data, layout, height_px=220)

    def _footprint(self, unit: int) -> Figure | None:
        shapes, positions = self.sorting.shapes, self.sorting.channels.positions_um
        channels = shapes.channels[unit][shapes.channels[unit] >= 0][:_FOOTPRINT_CHANNELS]
        if positions is None or len(channels) <= MAIN_CHANNELS:
            return None
        places = positions[channels] - positions[channels[0]]
        step = 1 + len(self.window) // 64  # these are drawn small
        means = shapes.means[unit, : len(channels), shapes.peak_sample % step :: step]
        columns = np.diff(np.unique(places[:, 0].round()))
        width_um = 0.8 * (columns.min() if len(columns) else self.pitch_um)
        x = places[:, :1] + np.linspace(-0.5, 0.5, means.shape[1]) * width_um
        y = places[:, 1:] + means * (1.2 * self.pitch_um / (np.abs(means).max() or 1))
        data = [line(gapped(coarse(x)), gapped(coarse(y)), self.colours[unit], hoverinfo="skip")]
        layout = axes("Across, from the main channel (µm)", "Along (µm)")
        caption = "The mean waveform at each channel's place, all on one voltage scale."
        return Figure("Footprint", caption, data, layout, height_px=200)

    def _lags(self, unit: int, other: int, **more: Any) -> Spec:
        lags_ms, counts = self.lags[unit, other]
        return bars(lags_ms, _small(counts), self._colours(unit)[other], hoverinfo="x+y", **more)

    def _autocorrelogram(self, unit: int) -> Figure:
        band = _REFRACTORY | {"x0": -REFRACTORY_MS}
        layout = axes("Lag (ms)", _count_axis("Pairs of spikes"), bargap=0, shapes=[band])
        caption = f"One neuron leaves the shaded refractory period (±{REFRACTORY_MS} ms) empty."
        return Figure("Autocorrelogram", caption, [self._lags(unit, unit)], layout, height_px=200)

    def _cross_correlograms(self, unit: int) -> Figure | None:
        others = self.neighbours[unit]
        if not others:
            return None
        data = [self._lags(unit, other, **on_panel(n)) for n, other in enumerate(others)]
        titles = [unit_name(other) for other in others]
        layout = side_by_side(titles, axis("Lag (ms)"), _count_axis("Pairs of spikes"))
        caption = "Neighbours' spikes around this unit's. A gap at zero suggests one neuron."
        return Figure("Cross-correlograms", caption, data, layout | {"bargap": 0}, height_px=200)

    def _intervals(self, unit: int) -> Figure:
        counts, colour = self.intervals[unit], self.colours[unit]
        steps = line(self.interval_edges_ms, _small(np.append(counts, counts[-1])), colour, 0)
        steps |= {"fill": "tozeroy", "fillcolor": colour, "hoverinfo": "skip"}
        steps["line"]["shape"] = "hv"
        x = axis("Interval (ms)", type="log", dtick=1, exponentformat="none")
        band = _REFRACTORY | {"x0": self.interval_edges_ms[0]}
        layout = axes(x, _count_axis("Intervals"), shapes=[band])
        caption = "From each spike to the next. The refractory period is shaded."
        return Figure("Intervals", caption, [steps], layout, height_px=200)

    def _amplitudes(self, unit: int) -> Figure:
        members, spikes = self.members[unit], self.sorting.spikes
        shown = members[evenly(len(members), self.points)]
        peak = np.abs(self.sorting.shapes.means[unit, 0]).max()
        timed = spikes.times_s is not None
        x = shown if spikes.times_s is None else spikes.times_s[shown]
        marker = {"color": self.colours[unit], "size": 3.5, "opacity": 0.55}
        data = [dots(x, coarse(spikes.amplitudes[shown] * peak), marker, hoverinfo="skip")]
        title = "Amplitude over time" if timed else "Amplitude through the input"
        caption = "A slope suggests drift; a flat floor, missed spikes. "
        caption += share_drawn(len(shown), len(members), "spikes")
        return Figure(title, caption, data, amplitude_axes(self.sorting), height_px=200)


def _count_axis(title: str) -> Spec:
    return axis(title, rangemode="tozero")


def _small(counts: np.ndarray) -> np.ndarray:
    most = counts.max(initial=0)
    return counts.astype(np.uint8 if most < 2**8 else np.int16 if most < 2**15 else np.float32)
