import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import eigenspike
from eigenspike.cli import app
from eigenspike.simulate import score_spikes, simulate_voltage

BINARY = "raw.bin --rate 30000 --channels 4"


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.fixture(scope="module")
def truth():
    return simulate_voltage(units=3, duration_s=20)


@pytest.fixture(scope="module")
def bench(tmp_path_factory, truth):
    """A folder with raw.bin and its sort."""
    place = tmp_path_factory.mktemp("bench")
    truth.traces.tofile(place / "raw.bin")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(place)
        assert run(f"sort {BINARY} -o sorted").exit_code == 0
    return place


@pytest.fixture
def here(bench, monkeypatch):
    monkeypatch.chdir(bench)
    return bench


def test_the_demo_finds_its_neurons_and_their_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "eigenspike-demo").write_text("taken")
    said = run("demo").stdout
    place = tmp_path / "eigenspike-demo-2"
    accuracy = json.loads((place / "summary.json").read_text())["accuracy"]
    assert accuracy > 0.9 and f"accuracy {accuracy:.3f}" in said
    [well] = eigenspike.load(place / "bursts").wells.itertuples()
    assert well.verdict == "one_path" and np.cos(np.radians(well.direction_deg)) > 0.95


def test_sort_returns_the_planted_spikes(here, truth):
    spikes = np.load("sorted/spikes.npz")
    score = score_spikes(truth.samples, truth.units, spikes["samples"], spikes["units"], 30_000)
    assert score.accuracy > 0.95


def test_info_tells_of_files_and_of_results(here):
    assert "20 s" in run(f"info {BINARY}").stdout
    assert eigenspike.load("sorted").headline in run("info sorted").stdout


def test_curate_makes_a_new_result(here):
    assert run("curate sorted --merge 0,2 --label 1=noise -o curated").exit_code == 0
    before, after = eigenspike.load("sorted").units, eigenspike.load("curated").units
    assert after["unit"].tolist() == [1, *range(3, len(before) + 1)]
    assert after["num_spikes"].iloc[-1] == before["num_spikes"][[0, 2]].sum()
    assert after["label"][0] == "noise"


def test_export_to_phy_points_at_the_voltage(here):
    assert run("export sorted --to phy -o phy").exit_code == 0
    assert "raw.bin" in (here / "phy" / "params.py").read_text()
    assert len(np.unique(np.load("phy/spike_clusters.npy"))) == 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sort missing.bin -o new", "no such file"),
        ("sort raw.bin --rate 30000 --channels 7 -o new", "would fit"),
        (f"sort {BINARY} --units 0 -o new", "from 1 to"),
        ("sort missing.bin -o sorted", "already holds a result"),
        (f"sort {BINARY} -o raw.bin --overwrite", "not a sort result"),
        (f"sort {BINARY} -o .", "folder of its own"),
        ("sort sorted -o new", "is a result"),
        ("bursts sorted -o sorted --overwrite", "not a bursts result"),
        (f"bursts {BINARY} -o new", "Sort it first"),
        ("curate sorted --drop 9 -o new", "no unit 9"),
        ("curate sorted -o new", "Nothing to change"),
        ("export sorted --to excel -o new", "phy"),
        ("export sorted --to mat -o raw.bin", "already exists"),
        ("export raw.bin --to mat -o new", "not an eigenspike result"),
        ("batch raw.bin -o sorted", "not a study result"),
    ],
)
def test_bad_input_gives_one_line_and_changes_nothing(here, line, words):
    before = {path: path.stat().st_size for path in here.rglob("*")}
    outcome = run(line)
    [said] = outcome.stderr.splitlines()
    assert outcome.exit_code == 1 and words in said
    assert {path: path.stat().st_size for path in here.rglob("*")} == before


def test_an_interrupt_while_writing_leaves_nothing(here, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(eigenspike.SortResult, "report", interrupt)
    before = set(here.iterdir())
    outcome = run("curate sorted --drop 0 -o new")
    assert (outcome.exit_code, len(outcome.stderr.splitlines())) == (130, 1)
    assert set(here.iterdir()) == before


def test_compiling_is_announced_once(capsys):
    import numba

    from eigenspike.cli.console import progress_bars

    with progress_bars():
        assert [numba.njit(lambda: 1)(), numba.njit(lambda: 2)()] == [1, 2]
    assert capsys.readouterr().err.count("Compiling") == 1


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "eigenspike", "sort", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--channels" in done.stdout
    assert "numpy" not in done.stderr


def test_the_flags_of_several_files_a_stretch_and_the_overrides_reach_the_sort(here, truth):
    truth.traces.tofile("next.bin")
    flags = "--from 15 --to 30 --exclude 1 --threshold 6 --polarity negative --high-pass 300"
    assert run(f"sort next.bin {BINARY} {flags} -o joined").exit_code == 0
    sorting = eigenspike.load("joined").sorting
    notes = sorting.voltage
    assert (notes.threshold_sd, notes.polarity, notes.high_pass_hz) == (6, "negative", 300)
    assert sorting.channels.names == ("0", "2", "3")
    assert (sorting.observed_s.min(), sorting.observed_s.max()) == (15, 30)
    assert "raw.bin from 20 s" in run(f"info next.bin {BINARY}").stdout
    piped = truth.traces[:9_000].tobytes()
    live = CliRunner().invoke(app, ["stream", "--model", "joined"], input=piped).stdout
    samples = [int(line.split(",")[2]) for line in live.splitlines()[1:]]
    sorter = eigenspike.StreamSorter(eigenspike.load("joined"))
    settled = sorter.push(truth.traces[:9_000, [0, 2, 3]]).samples.tolist()
    assert settled and samples[: len(settled)] == settled


def test_a_stream_is_laid_out_as_the_sorted_file_was(here, truth):
    """With its header, and with a channel that is on no contact."""
    files = {"whole.bin": truth.traces[:300_000], "later.bin": truth.traces[:9_000]}
    for name, traces in files.items():
        Path(name).write_bytes(bytes(6) + traces.tobytes())
    Path("probe.csv").write_text("channel,x,y\n0,0,0\n1,,\n2,0,20\n3,20,0")
    layout = "--rate 30000 --channels 4 --header-bytes 6 --probe probe.csv"
    assert run(f"sort whole.bin {layout} -o wired").exit_code == 0
    sorter = eigenspike.StreamSorter(eigenspike.load("wired"))
    settled = sorter.push(truth.traces[:9_000, [0, 2, 3]]).samples.tolist()
    for source in ("-", "later.bin"):
        words = ["stream", "--model", "wired", "--fast", source]
        live = CliRunner().invoke(app, words, input=truth.traces[:9_000].tobytes()).stdout
        samples = [int(line.split(",")[2]) for line in live.splitlines()[1:]]
        assert settled and samples[: len(settled)] == settled


def test_a_message_names_the_flag_here_and_the_keyword_in_python(here):
    assert "--from must come before --to" in run(f"sort {BINARY} --from 3 --to 1 -o new").stderr
    with pytest.raises(eigenspike.InputError, match="`from_s` must come before `to_s`"):
        eigenspike.sort("raw.bin", from_s=3, to_s=1)
