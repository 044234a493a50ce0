"""Numbered files in a folder that are one recording: one after another, or a file a channel."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from eigenspike.data import Recording
from eigenspike.io.arrays.interleaving import is_one_channel
from eigenspike.io.choices import OptionNeeded
from eigenspike.io.discovery.formats import recognise
from eigenspike.io.joining import joined
from eigenspike.io.options import Data, ReadOptions
from eigenspike.io.traces import StackedTraces

LONGEST_CHANGEOVER_S = 2.0  # between one file and the next, by dates that are rounded to seconds


def read_series(
    files: Sequence[Path], options: ReadOptions, load: Callable[[Path, ReadOptions], Data]
) -> Recording | None:
    """None unless they hold voltage, have names that differ only in numbers, and fit together."""
    if len({(file.parent, re.sub(r"\d+", "0", file.name)) for file in files}) > 1:
        return None
    form = recognise(files[0])
    if files[0].is_dir() or form in ("table", "g2c"):
        return None
    is_a_file_each = options.channels == len(files)
    if form == "binary" and is_a_file_each:
        single = replace(options, channels=1, format=form)
        first = load(files[0], single)
        if isinstance(first, Recording) and is_one_channel(first.segments[0].traces, len(files)):
            options = single
    parts = []
    for file in files:
        if not isinstance(part := load(file, options), Recording):
            return None
        parts.append(part)
    if all(
        part.channel_count == 1 and part.sample_count == parts[0].sample_count for part in parts
    ):
        if is_a_file_each:
            return _side_by_side(parts, files)
        raise OptionNeeded(
            f"Its {len(files)} files each hold one channel of the same length. If they were "
            f"recorded together, give `channels={len(files)}`; if one after another, name them all."
        )
    if not _are_consecutive(parts):
        return None
    warnings.warn(f"{files[0].name} to {files[-1].name} are read as one recording.", stacklevel=2)
    return joined(parts, [file.name for file in files])


def _side_by_side(parts: Sequence[Recording], files: Sequence[Path]) -> Recording:
    segments = zip(*(part.segments for part in parts), strict=True)
    gains = [part.microvolts_per_step for part in parts if part.microvolts_per_step is not None]
    return Recording(
        tuple(
            replace(own[0], traces=StackedTraces(tuple(s.traces for s in own))) for own in segments
        ),
        parts[0].rate_hz,
        tuple(file.name.partition(".")[0] for file in files),
        microvolts_per_step=np.concatenate(gains) if len(gains) == len(parts) else None,
    )


def _are_consecutive(parts: Sequence[Recording]) -> bool:
    """By their dates, or by a clock that runs on. Numbered names may as well count animals."""
    dates_s = [part.started.timestamp() for part in parts if part.started]
    if len(dates_s) < len(parts):
        if not all(a.observed_s[0, 0] < b.observed_s[0, 0] for a, b in pairwise(parts)):
            return False
        dates_s = [0.0] * len(parts)
    spans_s = (date_s + part.observed_s for date_s, part in zip(dates_s, parts, strict=True))
    return all(abs(b[0, 0] - a[-1, 1]) <= LONGEST_CHANGEOVER_S for a, b in pairwise(spans_s))
