"""What a treatment did: effects with their intervals, and curves of dose and response."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenspike.data.significance import FALSE_DISCOVERY_RATE
from eigenspike.data.study import occupancy
from eigenspike.report.figures import style
from eigenspike.report.figures.bursts.plate_figures import MEASURES
from eigenspike.report.figures.figure import (
    HEIGHT_PX,
    Figure,
    Spec,
    axes,
    axis,
    dots,
    gapped,
    line,
    plain,
    rule,
)
from eigenspike.report.figures.study.groups import Points, rows_axis, wrapped
from eigenspike.report.text import study_words
from eigenspike.wording import number

if TYPE_CHECKING:
    import pandas as pd

_ZERO_BELOW = 6  # a log axis has no zero, so controls stand this many times below the lowest dose


def effects(rows: "pd.DataFrame", level: str, control: str) -> Figure | None:
    """One level's rows of comparisons.csv, as percentages of the control."""
    shown = rows[rows["metric"].isin(study_words.LEADING_METRICS)].dropna(subset="percent_change")
    if not len(shown):
        return None
    ends = 100 * shown[["low", "high"]].to_numpy() / shown[["control_mean"]].to_numpy()
    places, clear = np.arange(len(shown), dtype=float), (shown["q_value"] < FALSE_DISCOVERY_RATE)
    data = []
    for which, colour in ((clear.to_numpy(), style.RED), (~clear.to_numpy(), style.GREY)):
        text = [
            f"{row.percent_change:+.0f}%, q = {number(row.q_value)}"
            for row in shown[which].itertuples()
        ]
        heights = np.column_stack([places[which]] * 2)
        data.append(line(gapped(ends[which]), gapped(heights), colour, hoverinfo="skip"))
        percents = shown["percent_change"].to_numpy()[which]
        data.append(
            dots(percents, places[which], {"color": colour, "size": 8}, text=text, hoverinfo="text")
        )
    side, height_px = rows_axis([MEASURES[metric] for metric in shown["metric"]], 70)
    x = wrapped(f"Difference of {level} from {control} (% of {control})", 80)
    caption = "Lines are 95% intervals. Red: q < 0.05."
    if len(shown) < len(rows):
        caption += (
            f" Of {len(rows)} metrics, {len(shown)} leading ones are drawn; the table has all."
        )
    layout = axes(x, side, shapes=[rule(0, style.GREY)])
    return Figure("Effects", caption, data, layout, "full", max(height_px, HEIGHT_PX))


def dose_curves(
    points: Points, curves: list[Any], fitted: Mapping[tuple[str, str, str], "pd.DataFrame"]
) -> Figure:
    """The rows of dose_response.csv for one compound and metric: a colour for each series."""
    first = curves[0]
    series = [fitted[curve.compound, curve.age, curve.among] for curve in curves]
    doses = np.unique(np.concatenate([own["dose"] for own in series]))
    several_ages = len({curve.age for curve in curves}) > 1
    zero = doses[doses > 0].min() / _ZERO_BELOW
    data: list[Spec] = []
    captions = []
    for index, (curve, own) in enumerate(zip(curves, series, strict=True)):
        when = f"{points.time_title} {curve.age}" * several_ages
        name, colour = ", ".join(filter(None, [when, curve.among])), style.colour(index)
        common: Spec = {"name": plain(name), "legendgroup": str(index)}
        x = np.maximum(own["dose"].to_numpy(), zero) * 1.08 ** (index - (len(curves) - 1) / 2)
        data += points.dots(
            own["row"].to_numpy(), x, own[curve.metric].to_numpy(), colour, **common
        )
        if np.isfinite(curve.ec50):
            common |= {"showlegend": False, "hoverinfo": "skip"}
            data += [trace | common for trace in _curve(curve, colour)]
        captions.append(f"{name}: " * bool(name) + study_words.outcome(curve) + ".")
    ticks = {"tickvals": np.maximum(doses, zero).tolist(), "ticktext": [f"{d:g}" for d in doses]}
    unit = f" ({plain(first.dose_unit)})" if first.dose_unit else ""
    label = MEASURES[first.metric]
    if first.percent_of_baseline:
        label = f"{label.partition(' (')[0]} (% of baseline)"
    layout = axes(
        axis(f"Dose{unit}", type="log", **ticks),
        axis(wrapped(label, 34), rangemode="tozero"),
        showlegend=len(curves) > 1,
    )
    caption = " ".join(text[:1].upper() + text[1:] for text in captions)
    return Figure(first.compound, caption, data, layout, "third", HEIGHT_PX + 20)


def _curve(curve: Any, colour: str) -> list[Spec]:
    """The curve over the tested doses alone, and its EC50 with the interval."""
    doses = np.geomspace(curve.lowest_dose, curve.highest_dose, 60)
    share = occupancy(doses, curve.ec50, curve.hill_slope)
    halfway = (curve.at_zero + curve.plateau) / 2
    ends = np.clip([curve.low, curve.high], curve.lowest_dose, curve.highest_dose).tolist()
    return [
        line(doses, curve.at_zero + (curve.plateau - curve.at_zero) * share, colour),
        line(ends, [halfway] * 2, style.faded(colour, 0.35), 5),
        dots([curve.ec50], [halfway], {"color": colour, "symbol": "diamond", "size": 9}),
    ]
