"""A folder gives each recording once, and consecutive files as one."""

import gzip
import warnings

import numpy as np
import pytest
from scipy.io import wavfile

from eigenspike.data import Recording, Segment, SpikeTrains
from eigenspike.io.discovery.folders import find_recordings
from eigenspike.io.discovery.series import read_series
from eigenspike.io.options import ANALYSABLE, SORTABLE, ReadOptions
from eigenspike.io.read import read

pytestmark = pytest.mark.filterwarnings("ignore:Passed over", "ignore:.*its .meta says")
META = "spikeglx-meta/sample3B_g0_t0.imec1.ap.meta"
SPIKES = "time,electrode\n0.5,a\n"


def whole(recording):
    return np.concatenate([segment.traces[:] for segment in recording.segments])


@pytest.mark.parametrize(
    ("files", "richest", "without_voltage"),
    [
        ("p(000).raw p(000).spk p(000)_spike_list.csv", "p(000).raw", "p(000).spk"),
        ("p(000).raw p(000)(000)_spike_list.csv", "p(000).raw", "p(000)(000)_spike_list.csv"),
        ("p(000).raw p(001)_spike_list.csv", None, None),
        ("a-001.ns5 a-001.nev", "a-001.ns5", "a-001.nev"),
        ("w.mat w_spikes.mat times_w.mat", "w.mat", "times_w.mat"),
        ("a/info.rhs a/amplifier.dat a/stim.dat a/dcamplifier.dat a/time.dat", "a", "a"),
        ("a.bin kilosort4/spike_clusters.npy kilosort4/temp_wh.dat", "a.bin", "kilosort4"),
        ("k/a.bin k/spike_clusters.npy k/spike_times.npy k/temp_wh.dat", "k/a.bin", "k"),
        ("k/raw/a.bin k/spike_clusters.npy", "k/raw/a.bin", "k"),
        ("a/structure.oebin a/continuous/s/ks/spike_clusters.npy", "a", "a"),
        ("a.bin b.bin k/spike_clusters.npy", None, None),
        ("a.csv a.txt", "a.txt", "a.txt"),
        ("a.ns5 a.ns6", None, None),
        ("a.bin tone.wav", "a.bin", "a.bin"),
    ],
)
def test_each_recording_counts_once(tmp_path, files, richest, without_voltage):
    for path in (paths := [tmp_path / name for name in files.split()]):
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_text(SPIKES)
    if richest is None:
        assert len(find_recordings(tmp_path)) == len(paths)
    else:
        assert find_recordings(tmp_path) == [tmp_path / richest]
        assert find_recordings(tmp_path, ANALYSABLE) == [tmp_path / without_voltage]


def test_a_kilosort_folder_leads_to_its_voltage(tmp_path, voltage):
    voltage.tofile(tmp_path / "rat.bin")
    np.save(tmp_path / "spike_times.npy", [300, 600])
    np.save(tmp_path / "spike_clusters.npy", [0, 0])
    lines = (
        r"dat_path = 'D:\Users\new\rat.bin'",
        "n_channels_dat = 4",
        "sample_rate = 3e4",
        "dtype = 'int16'",
    )
    (tmp_path / "params.py").write_text("\n".join(lines))
    with pytest.warns(UserWarning, match="Passed over"):
        np.testing.assert_array_equal(whole(read(tmp_path, want=SORTABLE)), voltage)
    assert isinstance(read(tmp_path, want=ANALYSABLE), SpikeTrains)


@pytest.fixture
def spikeglx(public_data):
    """Writes a real .meta file with some fields changed, and 30 samples for it."""

    def write(path, **changes):
        lines = (public_data / META).read_text().splitlines()
        fields = dict(line.split("=", 1) for line in lines)
        for key, value in changes.items():
            key = key if key in fields or f"~{key}" not in fields else f"~{key}"
            fields[key] = value(fields[key]) if callable(value) else value
        path.parent.mkdir(exist_ok=True, parents=True)
        path.with_suffix(".meta").write_text("\n".join(f"{k}={v}" for k, v in fields.items()))
        np.zeros((30, int(fields["nSavedChans"])), "i2").tofile(path)
        return path

    return write


def test_catgt_output_stands_for_the_files_that_it_joined(tmp_path, spikeglx):
    spikeglx(tmp_path / "monday/r_g0/r_g0_t0.imec1.ap.bin")
    spikeglx(tmp_path / "monday/r_g1/r_g1_t0.imec1.ap.bin", firstSample=10**8)
    joined = spikeglx(tmp_path / "monday/catgt_r_g0/r_g0_tcat.imec1.ap.bin", catGVals="0,1")
    other = spikeglx(
        tmp_path / "tuesday/r_g0_t0.imec1.ap.bin", fileCreateTime="2030-01-01T10:00:00"
    )
    assert find_recordings(tmp_path) == [joined, other]
    spikeglx(joined.with_name("r_g0_t0.imec1.ap.bin"))
    assert read(joined.parent).sample_count == 30
    assert read(joined).sample_delays is None
    assert read(other).sample_delays[:25:2] * 13 == pytest.approx([*range(12), 0])
    assert read(other).started.year == 2030


def test_spikeglx_gates_on_other_contacts_are_not_joined(tmp_path, spikeglx, refusal):
    spikeglx(tmp_path / "r_g0_t0.imec1.ap.bin", firstSample=0, imSampRate=30_000)
    second = {"firstSample": 60_000, "imSampRate": 30_000}
    spikeglx(tmp_path / "r_g1_t0.imec1.ap.bin", **second)
    assert read(tmp_path).observed_s.tolist() == [[0, 0.001], [2, 2.001]]
    spikeglx(
        tmp_path / "r_g1_t0.imec1.ap.bin",
        imroTbl=lambda old: old.replace("(5 0 ", "(5 1 "),
        **second,
    )
    assert "imroTbl differs" in refusal(tmp_path)


def test_spikeglx_gains_without_a_sync_channel_and_in_a_subset(tmp_path, spikeglx):
    path = spikeglx(
        tmp_path / "r_g0_t0.imec1.ap.bin",
        nSavedChans=3,
        snsApLfSy="3,0,0",
        snsSaveChanSubset="0,7,383",
        snsChanMap="(384,384,1)(AP0;0:0)(AP7;7:7)(AP383;383:383)",
        imroTbl=lambda old: old.replace("(7 0 0 500", "(7 0 0 250"),
    )
    assert read(path).microvolts_per_step.tolist() == [2.34375, 4.6875, 2.34375]


def test_neuropixels_ultra(tmp_path, spikeglx):
    table = "(1110,2,0,1000,250,1)" + "".join(f"({group} 0 0)" for group in range(24))
    path = spikeglx(
        tmp_path / "r_g0_t0.imec1.ap.bin", imDatPrb_pn="NP1110", imDatPrb_type=1110, imroTbl=table
    )
    recording = read(path)
    assert recording.microvolts_per_step == pytest.approx(1.171875)
    assert np.ptp(recording.probe.positions_um, axis=0).tolist() == [42, 282]


def test_consecutive_intan_files_are_one_recording(tmp_path, voltage, make, refusal):
    values = (voltage.astype(int) + 2**15).astype("<u2")
    files = tmp_path / "rat_240131_120000.rhd", tmp_path / "rat_240131_120001.rhd"
    files[0].write_bytes(make.intan(values[:3_000]))
    files[1].write_bytes(make.intan(values[3_000:], first=3_000))
    recording = read(tmp_path)
    np.testing.assert_array_equal(whole(recording), values)
    np.testing.assert_allclose(recording.times_s(np.arange(6_000)), np.arange(6_000) / 2e4)
    assert [file.name for file in recording.files] == [file.name for file in files]
    assert find_recordings(tmp_path) == [tmp_path]
    assert read(files[1]).sample_count == 3_000
    files[1].rename(later := tmp_path / "rat_240201_120000.rhd").write_bytes(make.intan(values))
    assert find_recordings(tmp_path) == [files[0], later]
    assert "several recordings" in refusal(tmp_path)


def test_numbered_files_are_not_joined_but_may_hold_a_channel_each(tmp_path, refusal):
    voltage = np.random.default_rng(0).integers(-9, 10, (24_000, 4)).cumsum(axis=0).astype("i2")
    layout = {"rate_hz": 2e4, "channels": 4}
    for number, part in enumerate(np.split(voltage, 4), 8):
        part.tofile(tmp_path / f"part{number}.bin")
    assert "name them all, in order" in refusal(tmp_path, **layout)
    (folder := tmp_path / "wires").mkdir()
    for number, wire in enumerate(voltage.T):
        (folder / f"wire{number}.dat.gz").write_bytes(gzip.compress(wire.tobytes(), 1))
    np.testing.assert_array_equal(whole(read(folder, **layout)), voltage)
    assert "give `channels=4`" in refusal(folder, rate_hz=2e4, channels=1)


@pytest.mark.parametrize("step_s", [0, 10, 60])
def test_undated_files_are_joined_only_if_their_clock_runs_on(tmp_path, step_s):
    def load(path, options):
        start_s = step_s * int(path.stem)
        return Recording((Segment(np.zeros((10_000, 2)), start_s),), 1e3, ("a", "b"))

    with warnings.catch_warnings(action="ignore"):
        found = read_series([tmp_path / "0.nwb", tmp_path / "1.nwb"], ReadOptions(), load)
    assert (found and found.observed_s.tolist()) == ([[0, 10], [10, 20]] if step_s == 10 else None)


def test_wav(tmp_path, voltage):
    wavfile.write(path := tmp_path / "a.wav", 10_000, voltage)
    np.testing.assert_array_equal(whole(read(path)), voltage)
    assert read(path).rate_hz == 10_000
    import wave

    with wave.open(str(path), "wb") as file:
        file.setparams((4, 3, 10_000, 0, "NONE", ""))
        file.writeframes(voltage.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes())
    np.testing.assert_array_equal(whole(read(path)) // 256, voltage)
