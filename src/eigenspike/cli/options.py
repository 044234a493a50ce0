"""The arguments that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def optional(kind: Any, flag: str, metavar: str, text: str) -> Any:
    return Annotated[kind | None, Option(flag, metavar=metavar, help=text)]


Inputs = Annotated[
    list[Path], Argument(metavar="INPUT...", help="A file or folder; several are one recording.")
]
ResultFolder = Annotated[Path, Argument(metavar="DIR", help="A result folder.")]
Output = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to create.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace an earlier result of the same kind.")
]

READING = {
    "rate_hz": optional(float, "--rate", "HZ", "Sampling rate, if the file does not store it."),
    "channels": optional(int, "--channels", "N", "Channels in a headerless binary file."),
    "dtype": optional(str, "--dtype", "TYPE", "Its sample type: int16 unless given."),
    "header_bytes": optional(int, "--header-bytes", "N", "Bytes to skip at its start."),
    "gain_uv": optional(float, "--gain", "UV", "Microvolts a stored step."),
    "probe": optional(Path, "--probe", "FILE", "Where the channels or electrodes are."),
    "var": optional(list[str], "--var", "NAME", "A variable to read; repeat to stack several."),
    "axes": optional(str, "--axes", "LIST", "An array's axes in order, such as spike,sample."),
    "format": optional(str, "--format", "NAME", "The format, if it is not recognised."),
    "stream": optional(str, "--stream", "NAME", "One of a file's streams, series or sheets."),
    "time_unit": optional(str, "--time-unit", "UNIT", "Unit of spike times: s, ms, us, samples."),
    "duration_s": optional(float, "--duration", "S", "How long a file of spikes was recorded."),
    "from_s": optional(float, "--from", "S", "Start here, on the recording's own clock."),
    "to_s": optional(float, "--to", "S", "Stop here."),
    "exclude": optional(list[str], "--exclude", "A,B", "Channels or electrodes to leave out."),
}
SORTING = {
    "units": optional(int, "--units", "N", "Fix the number of neurons."),
    "model": optional(Path, "--model", "DIR", "Label with the units of an earlier sort."),
    "threshold_sd": optional(float, "--threshold", "SD", "Detection threshold in noise SDs (5)."),
    "polarity": optional(str, "--polarity", "WAY", "Detect negative, positive or both (both)."),
    "high_pass_hz": optional(float, "--high-pass", "HZ", "Corner of the high-pass filter (150)."),
}
BURSTS = {
    "events": optional(Path, "--events", "FILE", "Stimulus times: PSTHs in place of bursts."),
    "condition": optional(str, "--condition", "COLUMN", "The events' column of conditions."),
    "event_name": optional(
        str, "--event-name", "NAME", "The events' column, variable or NWB table of times."
    ),
    "window_ms": optional(
        tuple[float, float], "--window", "FROM TO", "Milliseconds around each, such as -50 300."
    ),
    "preset": optional(str, "--preset", "NAME", "Detect bursts by a named rule: axion."),
    "min_spikes": optional(int, "--min-spikes", "N", "Axion's rule: spikes in a burst (50)."),
    "max_interval_ms": optional(float, "--max-interval", "MS", "Axion's rule: longest gap (100)."),
    "min_electrodes_percent": optional(
        float, "--min-electrodes", "PERCENT", "Axion's rule: of the active electrodes (35)."
    ),
    "components": optional(int, "--components", "N", "Components kept when denoising (3)."),
}
CIRCUIT = {
    "group": optional(str, "--group", "NAME", "For verilog: the wire or tetrode, among several."),
    "sample_bits": optional(int, "--sample-bits", "N", "For verilog: bits a sample (12)."),
    "weight_bits": optional(int, "--weight-bits", "N", "For verilog: bits a weight (8)."),
}

Command = Callable[..., None]


def takes(*groups: dict[str, Any]) -> Callable[[Command], Command]:
    """Add groups of options to a command, whose `**options` then holds those that were given."""
    shared = {name: hint for group in groups for name, hint in group.items()}

    def extend(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            command(**{k: v for k, v in arguments.items() if k not in shared or v is not None})

        *own, options = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(name, options.KEYWORD_ONLY, default=None, annotation=hint)
            for name, hint in shared.items()
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return run

    return extend
