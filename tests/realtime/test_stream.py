import io
import queue
import subprocess
import sys
import threading
import time
import warnings
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import eigenspike
from eigenspike.cli import app
from eigenspike.data import InputError, Segment
from eigenspike.realtime.pace import Backlog, piped, replayed
from eigenspike.simulate import score_spikes, simulate_voltage, simulate_waveforms

pytestmark = pytest.mark.filterwarnings("ignore:Sorting is .* behind")


def streamed(result, traces, cuts=()):
    sorter = eigenspike.StreamSorter(result)
    parts = [sorter.push(block) for block in np.split(traces, cuts)]
    return [np.concatenate(column) for column in zip(*parts, sorter.finish(), strict=True)]


@pytest.mark.parametrize(
    ("layout", "rate_hz"), [("tetrode", 30e3), ("probe", 30e3), ("wire", 12.5e3)]
)
def test_as_accurate_as_offline_and_on_time(layout, rate_hz):
    units = {"wire": 2, "tetrode": 4, "probe": 10}[layout]
    truth = simulate_voltage(layout, units=units, duration_s=10, rate_hz=rate_hz, seed=4)
    result, step = eigenspike.sort(truth.recording), round(rate_hz / 1000)
    sorter, parts = eigenspike.StreamSorter(result), []
    for block in np.split(truth.traces, range(step, len(truth.traces), step)):
        parts.append(sorter.push(block)[:2])
        assert (sorter.samples - parts[-1][0] <= 2.5 * rate_hz / 1000).all()
    live, offline = (
        score_spikes(truth.samples, truth.units, *spikes, rate_hz).accuracy
        for spikes in (np.hstack(parts), (result.spikes.samples, result.spikes.units))
    )
    assert live > offline - 0.02 and live > 0.85


def test_it_starts_where_the_tissue_was_last_seen():
    def drift_um(times_s):
        return np.interp(times_s, [12, 18], [0, 30])

    truth = simulate_voltage("probe", units=14, duration_s=26, drift_um=drift_um, seed=5)
    cut = 24 * 30_000
    earlier = replace(truth.recording, segments=(Segment(truth.traces[:cut]),))
    with pytest.warns(UserWarning, match="does not follow drift"):
        samples, units, _ = streamed(eigenspike.sort(earlier), truth.traces[cut:])
    later = truth.samples >= cut
    score = score_spikes(truth.samples[later] - cut, truth.units[later], samples, units, 30_000)
    assert score.accuracy > 0.85


def test_block_size_and_sample_type_change_nothing(tetrode, tetrode_sort):
    traces = tetrode.traces[:30_011]
    whole = streamed(tetrode_sort, traces)
    assert len(whole[0]) > 10
    uneven = np.sort(np.random.default_rng(0).integers(0, len(traces), 900))
    for cuts in (range(1, len(traces)), range(7, len(traces), 7), uneven):
        np.testing.assert_equal(streamed(tetrode_sort, traces, cuts), whole)
    unsigned = np.asfortranarray(traces.astype(int) + 32768).astype(">u2")
    np.testing.assert_equal(streamed(tetrode_sort, unsigned), whole)


def test_finish_gives_the_last_spike_and_starts_afresh(tetrode, tetrode_sort):
    samples, units, _ = streamed(tetrode_sort, tetrode.traces[:30_000])
    traces, sorter = tetrode.traces[: samples[9] + 40], eigenspike.StreamSorter(tetrode_sort)
    for first, offset in ((0, 0), (len(traces), 5000)):
        assert list(sorter.push(traces + offset).samples) == list(first + samples[:9])
        last = sorter.finish()
        assert (list(last.samples), list(last.units)) == ([first + samples[9]], [units[9]])
    assert not len(sorter.finish().samples) and sorter.samples == 2 * len(traces)


@pytest.mark.parametrize("size_sd", [30, 300])
def test_artefacts_do_not_become_spikes(size_sd, tetrode, tetrode_sort):
    clean = tetrode.traces[:60_000]
    traces, starts = clean.astype(float), np.arange(5000, 55_000, 10_007)
    ticks = np.arange(900)
    shapes = [
        ticks < 30,
        ticks >= 0,
        np.exp(-ticks / 60),
        np.sin(ticks / 10),
        (-1.0) ** (ticks // 6),
    ]
    for start, shape in zip(starts, shapes, strict=True):
        traces[start : start + 900] -= (
            size_sd * shape[:, None] * tetrode_sort.model.groups[0].preprocessor.noise
        )
    before, after = (streamed(tetrode_sort, signal)[0] for signal in (clean, traces))
    assert np.abs(after[:, None] - before).min(axis=1).max() <= 1
    away = np.abs(before[:, None] - (starts + 600)).min(axis=1) > 700
    assert set(before[away]) <= set(after)


def test_a_far_smaller_spike_is_a_units_only_in_its_burst(tetrode, tetrode_sort):
    sorting, rate_hz = tetrode_sort.sorting, tetrode_sort.model.rate_hz
    unit = np.abs(sorting.shapes.means).max(axis=(1, 2)).argmax()
    peaks = sorting.spikes.samples[sorting.spikes.units == unit][1:-1]
    wave = tetrode.traces[peaks[:, None] + np.arange(-60, 120)].mean(axis=0)
    traces = np.zeros((9000, 4))
    for peak, size in ((2000, 0.5), (6000, 1), (6000 + round(0.008 * rate_hz), 0.5)):
        traces[peak - 60 : peak + 120] += size * wave
    samples, units, _ = streamed(tetrode_sort, traces)
    assert samples[units == unit] == pytest.approx([6000, peak], abs=1)


def test_a_very_large_spike_is_not_withheld_for_what_it_leaves_itself():
    small, lags = simulate_voltage("wire", units=1, duration_s=10), np.arange(-60, 120)
    wave = 6 * small.traces[small.samples[1:-1, None] + lags, 0].mean(axis=0)
    peaks = np.arange(1000, 299_000, 2503)
    learnt, wider = (small.traces.astype(np.float32) for _ in range(2))
    learnt[peaks[:, None] + lags, 0] += wave
    wider[peaks[:, None] + lags, 0] += np.interp(lags / 1.15, lags, wave)
    result = eigenspike.sort(learnt, rate_hz=30_000)
    samples, units, _ = streamed(result, wider[:50_000])
    assert samples[units == result.units["snr"].argmax()] == pytest.approx(peaks[:20], abs=2)


def test_missing_values_do_not_stop_it(tetrode, tetrode_sort):
    traces = tetrode.traces[:30_000].astype(np.float32)
    clean = streamed(tetrode_sort, traces)[0]
    traces[:3], traces[3000:3100, 1] = np.nan, np.inf
    found = streamed(tetrode_sort, traces)[0]
    assert list(found[found > 4000]) == list(clean[clean > 4000])


@pytest.mark.parametrize(("gain", "word"), [(0.195, "quieter"), (5.0, "louder")])
def test_another_gain_is_noticed(gain, word, tetrode, tetrode_sort):
    with pytest.warns(UserWarning, match=f"far {word}"):
        streamed(tetrode_sort, gain * tetrode.traces[:31_000])


def test_what_cannot_be_streamed_is_refused(tetrode, tetrode_sort):
    with pytest.raises(InputError, match=r"\(samples, 4\), not int16 of shape \(4, 30\)"):
        eigenspike.StreamSorter(tetrode_sort).push(tetrode.traces[:30].T)
    with pytest.raises(InputError, match="continuous voltage"):
        eigenspike.StreamSorter(eigenspike.sort(simulate_waveforms()[0]))


def test_a_backlog_is_reported_as_it_doubles():
    backlog = Backlog()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for seconds in (-5, 0.06, 0.06, 0.06, 0.1, -1, 0.11):
            backlog.add(seconds)
    assert [str(note.message).split()[2] for note in caught] == ["0.12", "0.28", "0.11"]
    assert backlog.worst_s == pytest.approx(0.28)


def test_replay_keeps_pace_and_skips_nothing_when_held_up(monkeypatch):
    clock, backlog, times = [0.0], Backlog(), []
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: clock.__setitem__(0, clock[0] + seconds))
    blocks = []
    with pytest.warns(UserWarning, match="0.20 s behind"):
        for block in replayed(Segment(np.arange(4000)[:, None]), 10_000, backlog):
            blocks.append(block)
            times.append(clock[0])
            clock[0] += 0.201 * (len(blocks) == 100)
    assert list(np.vstack(blocks).ravel()) == list(range(4000))
    assert [times[0], times[99], times[200], times[-1]] == pytest.approx([0.001, 0.1, 0.301, 0.4])


def test_a_pipe_may_split_a_sample():
    class Trickle(io.BytesIO):
        def read1(self, size):
            return super().read1(5)

    values = np.arange(60, dtype="<i2").reshape(20, 3)
    np.testing.assert_equal(np.vstack(list(piped(Trickle(values), values.dtype, 3))), values)


@pytest.fixture(scope="module")
def command(tetrode_sort, tmp_path_factory):
    return ["stream", "--model", str(tetrode_sort.save(tmp_path_factory.mktemp("live") / "sort"))]


def test_the_command_replays_a_file_or_reads_a_pipe(command, tetrode, tetrode_sort, tmp_path):
    traces = tetrode.traces[:20_000]
    traces.tofile(tmp_path / "later.bin")
    samples, units, _ = streamed(tetrode_sort, traces)
    for arguments, piped_in, status in (
        ([str(tmp_path / "later.bin"), "--fast"], None, 0),
        (["-", "--dtype", "float32"], traces.astype("f4").tobytes(), 0),
        ([], traces.tobytes() + b"\0\0", 1),
    ):
        ran = CliRunner().invoke(app, command + arguments, input=piped_in)
        table = np.genfromtxt(io.StringIO(ran.stdout), delimiter=",", names=True)
        np.testing.assert_equal([table["sample"], table["unit"]], [samples, units])
        np.testing.assert_allclose(table["time"], samples / 30_000, atol=1e-6)
        assert f"0.667 s into {len(samples)} spikes" in ran.stderr and ran.exit_code == status
    assert "ended 2 bytes into a sample" in ran.stderr
    refused = CliRunner().invoke(app, [*command, "--rate", "20000"], input=b"")
    assert "4 channels at 30000 Hz" in refused.stderr and refused.exit_code == 1


def test_the_command_writes_while_the_pipe_is_open(command, tetrode, tetrode_sort):
    first = streamed(tetrode_sort, tetrode.traces[:20_000])[0][0]
    program = [sys.executable, "-c", "from eigenspike.cli import main; main()", *command]
    lines = queue.Queue()
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        reader = threading.Thread(target=lambda: [lines.put(line) for line in process.stdout])
        reader.start()
        try:
            process.stdin.write(tetrode.traces[: first + 75].tobytes())
            process.stdin.flush()
            _, spike = lines.get(timeout=120), lines.get(timeout=120)
        finally:
            process.stdin.close()
            reader.join()
    assert int(spike.split(b",")[2]) == first
