"""`read`: any input, a saved sort included."""

from typing import Unpack

from eigenspike.api.keywords import Inputs, ReadKeywords
from eigenspike.api.loading import load_sort
from eigenspike.api.origin import as_path
from eigenspike.api.results.result import Result
from eigenspike.data import InputError
from eigenspike.io.inputs import read_inputs, several
from eigenspike.io.options import ANY, SORTABLE, Data, Kinds, listed_names
from eigenspike.io.store import folder


def read(source: Inputs, *, want: Kinds = ANY, **options: Unpack[ReadKeywords]) -> Data:
    """Open a file, a folder or an object. Voltage stays on disk until it is used.

    Parameters
    ----------
    source
        A path, an array, a dictionary of arrays, a DataFrame of spikes, a SpikeInterface
        recording or sorting, or a sort, which gives its spike trains. A list of them is one
        recording, in that order.
    want
        The classes that the caller can use, the preferred first, for a file that holds several.
    rate_hz
        The sampling rate in Hz, if the input does not store it.
    channels, dtype, header_bytes
        A plain binary file's number of channels, sample type (int16), and bytes to skip (0).
    gain_uv
        Microvolts a stored step.
    probe
        Where the channels are: a file, a probeinterface object, or (channel, 2) positions in µm.
    var
        The variable of an array file, or several to stack.
    axes
        An array's axes in its own order, such as "spike,sample,channel".
    format, stream
        The format, if it is not recognised; one of a file's streams, series or sheets.
    time_unit
        Of spike times: "s", "ms", "us" or "samples".
    duration_s
        How long a file of spikes was recorded for, in seconds from zero, if it does not say.
    from_s, to_s
        Use only this stretch, in seconds on the recording's own clock. Times stay as they are.
    exclude
        The names of channels, electrodes, tetrodes or wells to leave out.

    Returns
    -------
    A `Recording`, `Waveforms`, `SpikeTrains` or `Activity`, from `eigenspike.data`.

    Examples
    --------
    >>> import numpy as np
    >>> voltage = np.zeros((30_000, 4), np.int16)
    >>> recording = read([voltage, voltage], rate_hz=30_000, from_s=0.5, exclude=[2])
    >>> recording.channel_names, recording.observed_s.tolist()
    (('0', '1', '3'), [[0.5, 1.0], [1.0, 2.0]])
    """
    sources = several(source, want, dict(options))
    if not (results := [each for each in sources if _is_result(each)]):
        return read_inputs(source, want=want, **options)
    name = as_path(results[0]) or "This"
    if want == SORTABLE:
        raise InputError(f"{name} is a result. Sort the recording that it came from.")
    if len(sources) > 1:
        raise InputError(
            f"{name} is a sort, whose units are not those of any other input. Sort the files "
            "together, and give that one result."
        )
    from eigenspike.api.results.spike_trains import without_channels

    result, excluded = load_sort(results[0]), listed_names(options.pop("exclude", None))
    trains = without_channels(result.spike_trains(), result.sorting, excluded)
    return read_inputs(trains, want=want, **options)


def _is_result(source: object) -> bool:
    return isinstance(source, Result) or bool((path := as_path(source)) and folder.is_result(path))
