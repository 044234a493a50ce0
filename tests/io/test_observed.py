"""Only the file, or the user, can say that a silence was not recorded."""

import struct

import numpy as np
import pandas as pd
import pytest

from eigenspike.io.options import ANALYSABLE
from eigenspike.io.read import read

pytestmark = pytest.mark.filterwarnings("error")
STEADY_S = np.arange(0.05, 60, 0.05)
SILENCED_S = np.r_[STEADY_S, 300 + STEADY_S]
FADING_S = np.r_[STEADY_S, 60 + np.geomspace(0.05, 0.8, 30).cumsum()]


def ntt(path, times_s):
    records = np.zeros(len(times_s), [("time_us", "<u8"), ("rest", "V296")])
    records["time_us"] = np.rint(1e6 * times_s)
    path.write_bytes(b"######## Neuralynx".ljust(16_384, b"\0") + records.tobytes())
    return path


def test_a_silence_in_a_table_counts_and_so_does_a_silent_end_that_the_user_states():
    table = pd.DataFrame({"time": SILENCED_S, "electrode": "a"})
    assert read(table).observed_s.tolist() == [[0, SILENCED_S[-1]]]
    assert read(table, duration_s=600).observed_s.tolist() == [[0, 600]]
    with pytest.raises(ValueError, match="not within a `duration_s` of 300"):
        read(table, duration_s=300)


def test_a_real_tetrode_was_paused(public_data):
    path = public_data / "neuralynx-ntt/Sample1.ntt"
    with pytest.warns(UserWarning, match="No electrode fired for 80"):
        spans_s = read(path).observed_s, read(path, want=ANALYSABLE).observed_s
    assert [each.round().tolist() for each in spans_s] == [[[160, 230], [310, 464]]] * 2


def test_neuralynx_firing_that_fades_or_comes_in_bursts_was_not_paused(tmp_path):
    bursts_s = (np.array([5, 100, 160, 400])[:, None] + np.arange(0, 3, 0.01)).ravel()
    for times_s in (np.r_[FADING_S, 300 + STEADY_S], bursts_s):
        trains = read(ntt(tmp_path / "TT1.ntt", times_s), want=ANALYSABLE)
        np.testing.assert_allclose(trains.observed_s, [[0, times_s[-1]]])


@pytest.mark.parametrize("marks_s", [[[0, 400]], [[0, 100], [290, 360]]])
def test_neuralynx_events_say_when_it_recorded(tmp_path, marks_s):
    events = (
        struct.pack("<6xQ42x128s", 10**6 * time_s, word + b" Recording")
        for span in marks_s
        for time_s, word in zip(span, (b"Starting", b"Stopping"), strict=True)
    )
    (tmp_path / "Events.nev").write_bytes(bytes(16_384) + b"".join(events))
    assert read(ntt(tmp_path / "TT1.ntt", SILENCED_S)).observed_s.tolist() == marks_s


def test_plexon_events_and_header_say_when_it_recorded(tmp_path, make):
    wave = np.zeros(32, "<i2")
    content = bytearray(make.plexon([(40_000, 1, wave), (400_000, 1, wave)]))
    struct.pack_into("<d", content, 192, 800_000)
    (path := tmp_path / "a.plx").write_bytes(content)
    assert read(path).observed_s.tolist() == [[0, 20]]
    for time_s, channel in ((0, 258), (2, 259), (9, 258)):
        content += struct.pack("<HHI4H", 4, 0, 40_000 * time_s, channel, 0, 0, 0)
    path.write_bytes(content)
    assert read(path).observed_s.tolist() == [[0, 2], [9, 20]]


def test_open_ephys_numbers_its_recordings(tmp_path, public_data):
    source = next((public_data / "openephys-legacy").glob("Stereotrode1*.spikes"))
    content, times_s = np.fromfile(source, np.uint8), read(source).times_s
    content[1024:].reshape(len(times_s), -1)[10:, -2] += 1
    content.tofile(path := tmp_path / source.name)
    assert read(path).observed_s.ravel().tolist() == times_s[[0, 9, 10, -1]].tolist()


@pytest.mark.parametrize(
    ("times_s", "footer", "end_s"),
    [(FADING_S, "", 600), (STEADY_S, "Well Information\nWell,A1", 600), (STEADY_S, "", 59.95)],
)
def test_an_axion_list_lasts_as_long_as_it_says_unless_cut_short(tmp_path, times_s, footer, end_s):
    rows = ["Investigator,,Time (s),Electrode", "Actual File Section Run,0s to 10m,0.01,A1_11"]
    rows += [f",,{time_s:.2f},A1_11" for time_s in times_s]
    (path := tmp_path / "a_spike_list.csv").write_text("\n".join([*rows, footer]))
    assert read(path).observed_s.tolist() == [[0, end_s]]
