"""Every stored clock gives each sample its true time."""

import json
import shutil
import struct
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenspike.data import InputError, Recording
from eigenspike.io import clock
from eigenspike.io.options import ANALYSABLE
from eigenspike.io.read import read

# Ten samples are dropped, and later half a second.
NUMBERS = np.arange(6_000) + np.repeat([0, 10, 10_010], 2_000)


def assert_times(recording, voltage, expected_s, segments=2):
    stored = np.concatenate([segment.traces[:] for segment in recording.segments])
    np.testing.assert_array_equal(stored, voltage)
    np.testing.assert_allclose(
        recording.times_s(np.arange(len(stored))), expected_s, atol=1e-6, rtol=0
    )
    assert len(recording.segments) == segments


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.integers(1, 49_999), st.sampled_from([1, 7, 30, 31, 9_000]), max_size=12),
    st.integers(0, 60_000),
    st.integers(100, 60_000),
)
def test_any_gaps_keep_their_times_and_so_does_any_stretch(gaps, start, length):
    steps = np.ones(50_000, int)
    steps[list(gaps)] += list(gaps.values()) if gaps else 0
    numbers = steps.cumsum() - 1
    values = np.arange(50_000)[:, None]
    recording = Recording(clock.from_counter(values, numbers, 30_000), 30_000, ("0",))
    assert_times(recording, values, numbers / 3e4, 1 + sum(lost > 30 for lost in gaps.values()))
    assert recording.observed_s[-1, 1] == pytest.approx((numbers[-1] + 1) / 3e4)
    if len(kept := np.flatnonzero((numbers >= start) & (numbers < start + length))):
        part = recording.stretch(start / 3e4, (start + length) / 3e4)
        assert (
            np.concatenate([s.traces[:] for s in part.segments]).ravel().tolist() == kept.tolist()
        )
        np.testing.assert_allclose(part.times_s(kept), numbers[kept] / 3e4)


def test_a_counter_that_starts_again_runs_on_and_keeps_later_gaps(voltage):
    numbers = np.r_[np.arange(4_000), np.arange(1_000), 1_500 + np.arange(1_000)]
    recording = Recording(clock.from_counter(voltage, numbers, 1_000), 1_000, tuple("abcd"))
    assert recording.observed_s.tolist() == [[0, 4], [4, 5], [5.5, 6.5]]
    with pytest.raises(InputError, match="do not rise"):
        clock.from_counter(voltage, np.zeros(6_000), 1_000)


@pytest.mark.parametrize("stored", [lambda t: t.round(6), lambda t: t.round(3), np.float32])
def test_rounded_time_stamps_are_no_gaps(stored):
    true_s = 500 + np.arange(200_000) / 30_000
    stamps, values = stored(true_s), np.zeros((200_000, 1))
    rate_hz = 1 / clock.stamp_period(stamps)[0]
    recording = Recording(clock.from_stamps(values, stamps, rate_hz, 1.0), rate_hz, ("0",))
    assert len(recording.segments) == 1
    error_s = np.abs(recording.times_s(np.arange(200_000)) - true_s).max()
    assert error_s <= 2e-5 + 3 * np.abs(stamps - true_s).max()


def nwb_file(path, voltage=None, stamps=None, invalid=(), units=()):
    """Just the parts that are read. `units` holds each one's times and observed intervals."""
    with h5py.File(path, "w") as file:
        file["session_start_time"] = "2020-01-02T03:04:05+01:00"
        if voltage is not None:
            series = file.create_group("acquisition/raw")
            series.attrs["neurodata_type"] = "ElectricalSeries"
            series.update(data=voltage, timestamps=stamps, electrodes=range(4))
            table = file.create_group("general/extracellular_ephys/electrodes")
            table.update(id=range(4), group_name=["a"] * 4)
        if units:
            table = file.create_group("units")
            table.attrs["neurodata_type"], table["id"] = "Units", range(len(units))
            for name, rows in zip(
                ("spike_times", "obs_intervals"), zip(*units, strict=True), strict=True
            ):
                table[name], table[f"{name}_index"] = (
                    np.concatenate(rows),
                    np.cumsum([*map(len, rows)]),
                )
        if invalid:
            start, stop = np.transpose(invalid)
            file.create_group("intervals/invalid_times").update(start_time=start, stop_time=stop)
    return path


def test_nwb_time_stamps(tmp_path, voltage, refusal):
    path = tmp_path / "a.nwb"
    recording = read(nwb_file(path, voltage, NUMBERS / 2e4))
    assert_times(recording, voltage, NUMBERS / 2e4)
    assert (recording.rate_hz, recording.started) == (
        2e4,
        datetime(2020, 1, 2, 2, 4, 5, tzinfo=UTC),
    )
    with pytest.warns(UserWarning, match="run backwards"):
        recording = read(nwb_file(path, voltage, np.roll(NUMBERS, 2_000) / 2e4))
    assert_times(recording, np.roll(voltage, -2_000, axis=0), NUMBERS / 2e4)
    assert "cover 0.05 s twice" in refusal(
        nwb_file(path, voltage, np.r_[0:3_000, 1_000:4_000] / 2e4)
    )


def test_nwb_invalid_times_are_not_observed(tmp_path, voltage):
    units = [(np.arange(0.05, 0.3, 0.1), [[0, 0.3]])]
    path = nwb_file(tmp_path / "a.nwb", voltage, np.arange(6_000) / 2e4, [(0.1, 0.2)], units)
    recording, trains = read(path), read(path, want=ANALYSABLE)
    assert recording.first_samples.tolist() == [0, 4_000]
    np.testing.assert_array_equal(recording.segments[1].traces[:], voltage[4_000:])
    assert trains.times_s == pytest.approx([0.05, 0.25])
    assert trains.observed_s.tolist() == [[0, 0.1], [0.2, 0.3]]


def test_nwb_units_are_compared_over_the_time_that_all_were_observed(tmp_path, refusal):
    each_second = np.arange(100) + 0.5
    units = [(each_second, [[0, 100]]), (each_second[20:50], [[20, 50]])]
    with pytest.warns(UserWarning, match="Only some units were observed for 70 s"):
        trains = read(nwb_file(tmp_path / "a.nwb", units=units))
    assert (np.bincount(trains.sources) / np.diff(trains.observed_s).sum()).tolist() == [1, 1]
    units[0] = (each_second[:10], [[0, 10]])
    assert "never all observed" in refusal(nwb_file(tmp_path / "a.nwb", units=units))


@pytest.mark.parametrize("name", ["sample_numbers.npy", "timestamps.npy"])
def test_open_ephys_sample_numbers(tmp_path, voltage, name):
    (data := tmp_path / "continuous/Board").mkdir(parents=True)
    channels = [{"channel_name": f"CH{n}", "bit_volts": 0.195, "units": "uV"} for n in range(4)]
    stream = {"folder_name": "Board/", "sample_rate": 20_000, "channels": channels}
    (tmp_path / "structure.oebin").write_text(json.dumps({"continuous": [stream]}))
    (tmp_path / "sync_messages.txt").write_text(
        "Software Time (milliseconds since midnight Jan 1st 1970 UTC): 1600000003000\n"
    )
    voltage.tofile(data / "continuous.dat")
    np.save(data / name, 60_000 + NUMBERS)
    assert_times(read(tmp_path), voltage, 3 + NUMBERS / 2e4)
    assert read(tmp_path).started.timestamp() == 1_600_000_000


def test_spikeinterface_time_vectors_and_delays(voltage):
    from spikeinterface.core import NumpyRecording, NumpySorting

    source = NumpyRecording(voltage, 20_000)
    source.set_times(NUMBERS / 2e4, with_warning=False)
    source.set_property("inter_sample_shift", [0, 0, 0.5, 0.5])
    assert_times(read(source), voltage, NUMBERS / 2e4)
    sorting = NumpySorting.from_unit_dict({1: np.array([2_000, 4_000])}, 20_000)
    sorting.register_recording(source)
    assert read(sorting).times_s == pytest.approx(NUMBERS[[2_000, 4_000]] / 2e4)
    np.testing.assert_allclose(read(sorting).observed_s, read(source).observed_s)
    part = read(source).select([1, 3])
    assert part.sample_delays.tolist() == [0, 0.5]
    np.testing.assert_array_equal(part.segments[0].traces[5:9], voltage[5:9, [1, 3]])


@pytest.mark.parametrize("a_file_each", [False, True])
def test_intan_time_files(tmp_path, voltage, make, refusal, a_file_each):
    (folder := tmp_path / "rat_240131_120000").mkdir()
    (folder / "info.rhd").write_bytes(make.intan())
    NUMBERS.astype("<i4").tofile(folder / "time.dat")
    voltage[:, 0].tofile(folder / "stim.dat")
    for number in range(4) if a_file_each else ():
        voltage[:, number].tofile(folder / f"amp-A-00{number}.dat")
    if a_file_each:
        assert_times(read(folder / "amp-A-002.dat"), voltage[:, 2:3], NUMBERS / 2e4)
    else:
        voltage.tofile(folder / "amplifier.dat")
    assert_times(read(folder), voltage, NUMBERS / 2e4)
    assert read(folder / "info.rhd").started == datetime(2024, 1, 31, 12)
    assert "no electrode's voltage" in refusal(folder / "stim.dat")


def test_maxwell_frames_and_rows(tmp_path, voltage):
    columns = [("channel", "i4"), ("electrode", "i4"), ("x", "f8"), ("y", "f8")]
    with h5py.File(path := tmp_path / "a.raw.h5", "w") as file:
        well = file.create_group("wells/well000/rec0000")
        well["settings/sampling"], well["settings/lsb"], well["start_time"] = [2e4], [6e-6], [1_500]
        well["settings/mapping"] = np.array([(n, n, 17.5 * n, 0) for n in (9, 2, 5)], columns)
        routed = well.create_group("groups/routed")
        routed.update(channels=[2, 3, 5, 9], raw=voltage.T, frame_nos=NUMBERS + 10**9)
    recording = read(path)
    assert_times(recording, voltage[:, [0, 2, 3]], NUMBERS / 2e4)
    assert recording.probe.positions_um[:, 0].tolist() == [35, 87.5, 157.5]
    assert recording.started.timestamp() == 1.5


def test_3brain_pauses_regions_and_wells(tmp_path, voltage, refusal):
    converter = {
        "MinAnalogValue": -4096,
        "MaxAnalogValue": 4096,
        "MinDigitalValue": 0,
        "MaxDigitalValue": 4096,
    }
    stated = {
        "TimeConverter": {"FrameRate": 2e4},
        "ValueConverter": converter,
        "MeaPlate": {"Model": "Accura"},
    }
    with h5py.File(path := tmp_path / "a.brw", "w") as file:
        file["ExperimentSettings"] = [json.dumps(stated)]
        file["TOC"] = NUMBERS[::1_000, None] + [0, 1_000]
        file.create_group("Well_A1").update(StoredChIdxs=[64, 65, 66, 67], Raw=voltage.ravel())
        well = file.create_group("Well_A2")
        well["StoredChIdxs"] = [4096, 4096 + 64]
        well.create_dataset("Raw", data=-voltage[:, :2].ravel(), chunks=(700,))
    recording = read(path)
    assert_times(recording, np.c_[voltage, -voltage[:, :2]], NUMBERS / 2e4)
    assert (recording.probe.positions_um / 60).tolist() == [
        [1, 0],
        [1, 1],
        [1, 2],
        [1, 3],
        [0, 0],
        [1, 0],
    ]
    assert recording.microvolts_per_step.tolist() == [2] * 6
    for second in (recording.split()["A2"], read(path, stream="A2")):
        assert_times(second, -voltage[:, :2], NUMBERS / 2e4)
    with h5py.File(path := shutil.copy(path, tmp_path / "b.brw"), "r+") as file:
        file.move("Well_A1/Raw", "Well_A1/EventsBasedSparseRaw")
    assert "only around events" in refusal(path)


def test_neuralynx_voltage_and_spikes_share_a_clock_and_a_sign(tmp_path, voltage, make):
    stamps_us, inverted = [160_000_000, 160_016_000, 170_000_000], "-InputInverted True"
    for number, volts in ((1, 1e-7), (2, 3e-7)):
        blocks = voltage[:1_536, number].reshape(3, -1)
        stored = make.neuralynx_voltage(
            stamps_us, blocks, [512, 500, 512], f"-ADBitVolts {volts}", inverted
        )
        (tmp_path / f"CSC{number}.ncs").write_bytes(stored)
    (tmp_path / "CSC3.ncs").write_bytes(make.neuralynx_voltage([], [], []))
    (tmp_path / "Sc1.nse").write_bytes(make.neuralynx([160_001_000], [voltage[32:64, 1]], inverted))
    (tmp_path / "Sc1_0001.nse").write_bytes(
        make.neuralynx([170_000_000], [voltage[:32, 1]], inverted)
    )
    recording, spikes = read(tmp_path), read(tmp_path, stream="spikes")
    times_s = np.r_[160 + np.arange(1_012) / 32e3, 170 + np.arange(512) / 32e3]
    assert_times(recording, -np.delete(voltage[:1_536, 1:3], range(1_012, 1_024), axis=0), times_s)
    assert recording.microvolts_per_step == pytest.approx([0.1, 0.3])
    assert (spikes.group_names, spikes.times_s.tolist()) == (("Sc1",), [times_s[32], 170])
    cut_uv = spikes.values[0, :, 0] * spikes.microvolts_per_step[0]
    np.testing.assert_allclose(cut_uv, 0.1 * recording.segments[0].traces[32:64][:, 0], rtol=1e-6)
    assert recording.started == datetime(2020, 1, 1, 9, 57, 20)
    assert read(tmp_path / "CSC2.ncs").channel_names == ("CSC2",)


def test_neuralynx_time_stamps_overrule_a_rounded_rate(tmp_path, voltage, make):
    stored = make.neuralynx_voltage(
        31 * 512 * np.arange(10), voltage[:5_120, 0].reshape(10, -1), [512] * 10
    )
    (path := tmp_path / "CSC1.ncs").write_bytes(stored)
    assert_times(read(path), voltage[:5_120, :1], 31e-6 * np.arange(5_120), segments=1)


def test_a_pause_in_plexon_voltage(tmp_path, voltage, make):
    stored = bytearray(make.plexon([]))
    struct.pack_into("<7i", stored, 148, 1, 32, 8, 2011, 9, 29, 15)
    stored += struct.pack("<32s4i248x", b"WB01", 0, 40_000, 1, 1)
    stored[-248:-244] = struct.pack("<i", 1_000)
    for tick, block in zip((400, 900, 44_400), np.split(voltage[:, 0], [500, 4_000]), strict=True):
        stored += struct.pack("<HHI4H", 5, 0, tick, 0, 0, 1, len(block)) + block.tobytes()
    (path := tmp_path / "a.plx").write_bytes(stored)
    assert_times(read(path), voltage[:, :1], np.r_[400:4_400, 44_400:46_400] / 4e4)
    assert read(path).started == datetime(2011, 9, 29, 15)
    assert read(path).microvolts_per_step.tolist() == [5e6 / 2048 / 1_000]


def test_spikegadgets_packet_counters(tmp_path, voltage):
    """This also fails if neo moves the two private names that lead to the counter."""
    wires = "".join(f'<SpikeChannel hwChan="{number}"/>' for number in range(32))
    header = (
        '<Configuration><GlobalConfiguration/><HardwareConfiguration samplingRate="20000" '
        'numChannels="32"><Device name="ECU" numBytes="2"/></HardwareConfiguration>'
        f'<SpikeConfiguration><SpikeNTrode id="1" spikeScalingToUv="0.195">{wires}</SpikeNTrode>'
        "</SpikeConfiguration>\n</Configuration>\n"
    )
    packets = np.zeros(6_000, [("", "V3"), ("counter", "<u4"), ("values", "<i2", 32)])
    packets["counter"], packets["values"] = 20_000 + NUMBERS, np.tile(voltage, 8)
    (path := tmp_path / "a.rec").write_bytes(header.encode() + packets.tobytes())
    assert_times(read(path), np.tile(voltage, 8), 1 + NUMBERS / 2e4)


def test_a_column_or_a_vector_of_times_is_the_clock_and_no_channel(tmp_path, voltage, refusal):
    stored = np.c_[50 * NUMBERS, voltage].astype("<i4")
    stored.tofile(path := tmp_path / "a.bin")
    layout = {"rate_hz": 2e4, "channels": 5, "dtype": "int32"}
    square = np.array([[0, 0], [0, 20], [20, 0], [20, 20]])
    for source, options in (
        (path, layout),
        (path, layout | {"probe": square}),
        (stored, {"rate_hz": 2e4}),
    ):
        with pytest.warns(UserWarning, match="Column 0 counts time"):
            assert_times(read(source, **options), voltage, NUMBERS / 2e4)
    assert "contact on it" in refusal(path, probe=np.r_[square, [[0, 40]]], **layout)
    assert_times(read({"data": voltage, "t": NUMBERS / 20, "fs": 2e4}), voltage, NUMBERS / 2e4)
