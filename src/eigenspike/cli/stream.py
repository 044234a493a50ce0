"""`eigenspike stream`: events on standard output as they happen, and all else on standard error."""

import gc
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Exit, Option

from eigenspike.cli.console import INTERRUPTED, note, progress_bars, say
from eigenspike.cli.options import READING, takes

if TYPE_CHECKING:
    import numpy as np

    from eigenspike.data import Recording
    from eigenspike.realtime.stream import Events, StreamSorter

Clock = Callable[["np.ndarray"], "np.ndarray"]  # from sample numbers to seconds
_NOT_LIVE = ("gain_uv", "time_unit", "duration_s", "from_s", "to_s", "exclude")


@takes({name: hint for name, hint in READING.items() if name not in _NOT_LIVE})
def stream(
    model: Annotated[Path, Option("--model", metavar="DIR", help="A sort of the same channels.")],
    source: Annotated[
        Path | None, Argument(metavar="[INPUT]", help="A recording to replay at its true pace.")
    ] = None,
    fast: Annotated[bool, Option("--fast", help="Replay without waiting.")] = False,
    **options: Any,
) -> None:
    """Sort live voltage with an earlier sort's units, and write each spike as a line of CSV.

    With no INPUT, or with -, interleaved binary samples are read from standard input. Their rate,
    channels and type are those of the sorted recording.
    """
    from eigenspike.api.loading import load_sort
    from eigenspike.realtime.pace import replayed
    from eigenspike.realtime.stream import StreamSorter

    result = load_sort(model)
    with progress_bars():
        sorter = StreamSorter(result)
    settings = result.origin.settings
    has_others = settings.get("exclude") or settings.get("channels", 0) > sorter.channel_count
    names = result.sorting.channels.names if has_others else ()
    raw: dict[str, Any] = {"rate_hz": sorter.rate_hz, "channels": sorter.channel_count}
    if names:  # the rig still sends the channels that were excluded, or on no contact
        raw["channels"] = settings.get("channels")
    raw |= {name: settings.get(name) for name in ("dtype", "header_bytes", "axes")} | options
    if source is None or str(source) == "-":
        columns = _columns(names, [str(number) for number in range(_known(raw["channels"]))])
        _check_signal(sorter, len(columns), raw["rate_hz"])
        blocks = _standard_input(raw["channels"], raw["dtype"])
        if len(columns) < raw["channels"]:
            blocks = (block[:, columns] for block in blocks)
        _run(sorter, [blocks], lambda at: at / sorter.rate_hz)
    else:
        recording = _recording(source.expanduser(), raw, options)
        recording = recording.select(_columns(names, recording.channel_names))
        _check_signal(sorter, recording.channel_count, recording.rate_hz)
        backlog = None if fast else sorter.backlog
        segments = [replayed(segment, sorter.rate_hz, backlog) for segment in recording.segments]
        _run(sorter, segments, recording.times_s)


def _known(channels: int | None) -> int:
    from eigenspike.data import InputError

    if channels is None:
        raise InputError("The sort left channels out. Say how many arrive, with `channels`.")
    return channels


def _columns(wanted: Sequence[str], arriving: Sequence[str]) -> list[int]:
    """The sorted channels, by name, if the sort left others out."""
    some = wanted and set(wanted) < set(arriving)
    return [arriving.index(name) for name in wanted] if some else list(range(len(arriving)))


def _standard_input(channels: int, dtype: str | None) -> Iterable["np.ndarray"]:
    from eigenspike.data import InputError
    from eigenspike.io.arrays.binary import named_sample_type
    from eigenspike.realtime.pace import piped

    if sys.stdin.isatty():
        raise InputError("Pipe binary samples into this command, or name a recording to replay.")
    return piped(cast(Any, sys.stdin.buffer), named_sample_type(dtype or "<i2"), channels)


def _recording(path: Path, raw: dict[str, Any], given: dict[str, Any]) -> "Recording":
    """A file with no header is taken to be laid out as the sorted one was."""
    from eigenspike.data import Recording
    from eigenspike.io.discovery.formats import recognise
    from eigenspike.io.read import read

    headerless = path.is_file() and (given.get("format") or recognise(path)) in (None, "binary")
    return cast(Recording, read(path, want=(Recording,), **(raw if headerless else given)))


def _check_signal(sorter: "StreamSorter", channels: int, rate_hz: float) -> None:
    from eigenspike.data import InputError

    if channels != sorter.channel_count or not math.isclose(rate_hz, sorter.rate_hz, rel_tol=1e-3):
        raise InputError(
            f"The model is for {sorter.channel_count} channels at {sorter.rate_hz:g} Hz, but the "
            f"input has {channels} at {rate_hz:g} Hz. Sort a recording like it first."
        )


def _run(sorter: "StreamSorter", segments: Iterable[Iterable["np.ndarray"]], clock: Clock) -> None:
    count = 0

    def write(events: "Events") -> None:
        nonlocal count
        if len(events.samples):
            began, count = perf_counter(), count + len(events.samples)
            for time_s, sample, unit, amplitude in zip(clock(events.samples), *events, strict=True):
                say(f"{time_s:.6f},{unit},{sample},{amplitude:.3f}")
            sys.stdout.flush()
            sorter.backlog.add(perf_counter() - began)  # a slow reader holds us up as well

    gc.freeze()  # or else a collection, through all that was imported, stalls a block for 50 ms
    note(f"Ready: {len(sorter.model.unit_ids)} units on {sorter.channel_count} channels.")
    say("time,unit,sample,amplitude")
    sys.stdout.flush()
    try:
        for blocks in segments:
            try:
                for block in blocks:
                    write(sorter.push(block))
            finally:
                write(sorter.finish())
    except KeyboardInterrupt:
        raise Exit(INTERRUPTED) from None
    finally:
        note(
            f"Sorted {sorter.samples / sorter.rate_hz:,.3f} s into {count:,} spikes, at worst "
            f"{1000 * sorter.backlog.worst_s:,.1f} ms behind. Left out: "
            f"{sorter.artefact_samples / sorter.rate_hz:,.3f} s of artefacts, and "
            f"{sorter.misfits:,} deflections that no unit explains."
        )
