"""`analyze_bursts`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from eigenspike.api.keywords import Inputs, Place, ReadKeywords
from eigenspike.api.origin import Origin, as_path
from eigenspike.api.reading import read
from eigenspike.data import InputError, Progress, SpikeTrains, silent
from eigenspike.data.events import EventTimes
from eigenspike.io.options import ANALYSABLE, whole_number

if TYPE_CHECKING:
    import pandas as pd

    from eigenspike.api.results.bursts_result import BurstsResult

KEPT_COMPONENTS = 3


def analyze_bursts(
    data: Inputs,
    *,
    events: "np.ndarray | Sequence[float] | pd.DataFrame | Place | None" = None,
    condition: str | Sequence[str | float] | np.ndarray | None = None,
    event_name: str | None = None,
    window_ms: tuple[float, float] | None = None,
    preset: str | None = None,
    min_spikes: int | None = None,
    max_interval_ms: float | None = None,
    min_electrodes_percent: float | None = None,
    components: int = KEPT_COMPONENTS,
    progress: Progress = silent,
    **options: Unpack[ReadKeywords],
) -> "BurstsResult":
    """Find network bursts, and say whether they spread along a repeatable path.

    Parameters
    ----------
    data, **options
        Spike times, a sort, or a burst × time × group array, as for `read`.
    events
        Trial or stimulus times in seconds, or a file of them, in place of detected bursts.
        The result then has PSTHs and evoked responses.
    condition
        The column of `events` that tells kinds of event apart, or a label for each event.
    event_name
        The column, variable or NWB table of `events` that holds the times, among several.
    window_ms
        How much to analyse around each burst or event, in milliseconds, such as (-50, 300).
    preset
        "axion" detects bursts by Axion's rule.
    min_spikes, max_interval_ms, min_electrodes_percent
        That rule's parameters, any of which selects it: a burst is at least this many spikes (50),
        at most this far apart (100 ms), on this share of the active electrodes (35%).
    components
        How many principal components the denoised activity keeps.
    progress
        Called with a stage's name, the steps done and the steps in all.

    Returns
    -------
    A `BurstsResult`, which is not yet saved.

    Examples
    --------
    >>> from eigenspike.simulate.network import Culture, simulate_well
    >>> analyze_bursts(simulate_well(Culture("one_path", bursts=30)).spikes).well().verdict
    'one_path'
    """
    from eigenspike.api.results.bursts_result import BurstsResult
    from eigenspike.api.results.by_file import acquisition_of
    from eigenspike.bursts.analysis import analyze
    from eigenspike.bursts.result import AxionRule
    from eigenspike.bursts.time_order import sorted_in_place

    source: Any = read(data, want=ANALYSABLE, **options)
    components = whole_number("components", components)
    choices: dict[str, Any] = {"window_ms": window_ms, "preset": preset, "components": components}
    rule: dict[str, Any] = {
        "min_spikes": min_spikes,
        "max_interval_ms": max_interval_ms,
        "min_electrodes_percent": min_electrodes_percent,
    }
    rule = {name: value for name, value in rule.items() if value is not None}
    axion_rule = AxionRule(**rule) if rule else None
    trials = _read_events(events, condition, event_name, options)
    inputs = data if isinstance(data, list | tuple) else [data]
    if isinstance(source, SpikeTrains) and all(map(as_path, inputs)):
        source = sorted_in_place(source)
    analysis = analyze(source, events=trials, axion_rule=axion_rule, progress=progress, **choices)
    choices |= rule | {"events": events, "condition": condition, "event_name": event_name}
    origin = Origin.of(data, {**options, **choices})
    return BurstsResult(analysis, replace(origin, acquisition=acquisition_of(source)))


def _read_events(
    events: Any, condition: Any, event_name: str | None, options: ReadKeywords
) -> EventTimes | None:
    """Seconds, or as their heading says; times that cannot be seconds share the spikes' unit."""
    if events is None:
        if condition is not None or event_name is not None:
            raise InputError("`condition` and `event_name` say how to read `events`; give those.")
        return None
    from eigenspike.io.tables.events import read_events

    read = partial(read_events, events, condition=condition, event_name=event_name)
    try:
        return read()
    except InputError:
        if options.get("time_unit") is None:
            raise
        return read(time_unit=options["time_unit"], rate_hz=options.get("rate_hz"))
