from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenspike.bursts.analysis import analyze
from eigenspike.bursts.metrics import well_metrics
from eigenspike.bursts.result import AxionRule
from eigenspike.bursts.spread.result import VERDICTS
from eigenspike.bursts.tables import (
    burst_table,
    electrode_table,
    site_table,
    sub_burst_table,
    well_table,
)
from eigenspike.bursts.time_order import in_time_order
from eigenspike.bursts.wells import split_wells
from eigenspike.data import Activity, InputError, SpikeTrains
from eigenspike.io.tables.events import read_events
from eigenspike.report.pages import bursts_page
from eigenspike.report.text.bursts_words import sentences
from eigenspike.simulate.network import SPREADS, Culture, simulate_plate, simulate_well

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)

TRUTH = simulate_well(Culture(bursts=30), seed=4)
SPIKES = TRUTH.spikes


def test_a_late_start_and_a_gap_change_nothing_but_the_clock():
    cut_s = TRUTH.burst_times_s[14:16].mean()
    moved_s = SPIKES.times_s + 160 + 5000 * (SPIKES.times_s > cut_s)
    spans_s = np.array([[160, 160 + cut_s], [5160 + cut_s, 5253]])
    (plain,) = analyze(SPIKES).wells
    (gapped,) = analyze(replace(SPIKES, times_s=moved_s, observed_s=spans_s)).wells
    names = "observed_s", "burst_rate_per_min", "burst_duration_s", "burst_interval_s"
    offsets_s = np.repeat([160, 5160], 15)
    assert gapped.bursts.starts_s - offsets_s == pytest.approx(plain.bursts.starts_s)
    assert [well_metrics(gapped)[name] for name in names] == pytest.approx(
        [well_metrics(plain)[name] for name in names], rel=0.05
    )
    assert gapped.whole.paths[0].latencies_ms == pytest.approx(
        plain.whole.paths[0].latencies_ms, abs=0.2
    )
    assert np.isnan(gapped.firing.rate).sum() == 1


def test_a_gap_inside_bursts_is_not_averaged_as_silence():
    borders_s = np.add.outer(TRUTH.burst_times_s[::2], [0.0, 0.02]).ravel()
    spans_s = np.r_[0, borders_s, 93].reshape(-1, 2)
    options = {"events": read_events(TRUTH.burst_times_s - 0.1), "window_ms": (0, 300)}
    plain, gapped = (
        analyze(spikes, **options).wells[0].trajectories.average[42:46].mean()
        for spikes in (SPIKES, replace(SPIKES, observed_s=spans_s))
    )
    assert gapped == pytest.approx(plain, rel=0.1)


def test_a_plate_goes_on_past_dead_wells_whatever_the_threads_and_spike_order(monkeypatch):
    dead, quiet = Culture(bursts=0, tonic_hz=0), Culture(bursts=0)
    plate = simulate_plate([dead, Culture(bursts=30), quiet, Culture("two_paths", bursts=30)])
    analysis = analyze(plate)
    wells, bursts = well_table(analysis), burst_table(analysis)
    assert wells["well"].tolist() == ["A1", "A2", "A3", "A4"]
    assert wells["verdict"].tolist() == ["no_bursts", "one_path", "no_bursts", "several_paths"]
    assert wells["paths"].tolist() == [0, 1, 0, 2]
    assert "No spikes" in sentences(analysis)[0]
    assert bursts["well"].tolist() == ["A2"] * 30 + ["A4"] * 30
    assert set(analysis.wells[1].whole.overall.order[:4]) == {0, 4, 8, 12}

    monkeypatch.setenv("EIGENSPIKE_THREADS", "1")
    again = analyze(replace(plate, times_s=plate.times_s[::-1], sources=plate.sources[::-1]))
    np.testing.assert_equal(well_table(again), wells)
    np.testing.assert_equal(burst_table(again), bursts)


def test_events_replace_detection_and_find_their_own_window():
    with pytest.warns(UserWarning, match="1 of 31 events"):
        (well,) = analyze(SPIKES, events=read_events([*TRUTH.burst_times_s - 0.2, 500])).wells
    assert (well.verdict, well.burst_count) == ("one_path", 30)
    assert well.bursts.anchors_s == pytest.approx(TRUTH.burst_times_s - 0.2)
    assert well.trajectories.times_ms[0] < 0
    assert 350 < well.trajectories.times_ms[-1] < 800


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (SPIKES, {"preset": "mcs"}, "choices are: axion"),
        (SPIKES, {"preset": "axion", "events": read_events([1])}, "not both"),
        (SPIKES, {"events": read_events([4000, 8000])}, "in seconds"),
        (SPIKES, {"window_ms": (50, -50)}, "later end"),
        (SPIKES, {"axion_rule": AxionRule(min_electrodes_percent=0.35)}, "percentage such as"),
        (SPIKES, {"axion_rule": AxionRule(max_interval_ms=0)}, "above 0"),
        (SPIKES, {"axion_rule": AxionRule(min_spikes=1)}, "count from 2"),
        (SPIKES, {"components": 0}, "from 1"),
        (replace(SPIKES, observed_s=np.array([[0, 1e9]])), {}, "`time_unit`"),
        (Activity(np.ones((9, 9, 9))), {"preset": "axion"}, "already cut"),
        (Activity(np.ones((9, 1, 9))), {}, "`axes`"),
        (Activity(np.ones((9, 3, 9)), np.array([3, 2, 1])), {}, "must rise"),
    ],
)
def test_bad_input_says_what_to_do(data, options, words):
    with pytest.raises(InputError, match=words):
        analyze(data, **options)


def check_is_sound(analysis):
    (well,) = analysis.wells
    assert well.verdict in VERDICTS
    assert sentences(analysis)[0].endswith(".")
    assert "nan" not in sentences(analysis)[0]
    assert len(burst_table(analysis)["burst"]) == well_table(analysis)["bursts"].sum()
    assert site_table(analysis)["bursts"].sum() <= well.burst_count
    assert set(sub_burst_table(analysis)["burst"]) <= set(range(well.burst_count))
    if well.verdict != "no_bursts":
        assert electrode_table(analysis)["lead_probability"].sum() == pytest.approx(1)
    assert all(figure.caption for figure in bursts_page.figures(analysis).values())
    for spread in filter(None, (well.whole, well.onset)):
        assert len(spread.candidates) == 2 * (spread.verdict == "undecided")
        assert all(0 <= low <= value <= high <= 1 for value, low, high in astuple(spread.shares))
        assert -1.001 <= spread.evidence.effect_low <= spread.evidence.effect_high <= 1.001
        assert 0 < spread.evidence.p_value <= 1
        assert spread.burst_map.shape == (well.burst_count, 2)
    return well


@seeded
@given(
    st.sampled_from([1, 2, 8, 9, 20]),
    st.sampled_from([3, 4, 25]),
    st.integers(1, 7),
    st.sampled_from(["constant", "noise", "sparse", "copies", "steps"]),
    st.integers(0, 99),
)
def test_any_small_array_gets_a_sound_answer(bursts, bins, groups, kind, seed):
    rng, shape = np.random.default_rng(seed), (bursts, bins, groups)
    values = {
        "constant": np.full(shape, seed % 2),
        "noise": rng.normal(size=shape),
        "sparse": rng.random(shape) < 0.05,
        "copies": np.broadcast_to(rng.random(shape[1:]), shape),
        "steps": np.arange(bins)[:, None] > rng.integers(bins, size=(bursts, 1, groups)),
    }[kind]
    positions_um = rng.integers(3, size=(groups, 2)) * 100.0
    check_is_sound(analyze(Activity(values, positions_um=positions_um)))


@seeded
@given(
    st.builds(
        Culture,
        spread=st.sampled_from(SPREADS),
        bursts=st.sampled_from([0, 1, 9, 16]),
        side=st.integers(1, 3),
        spikes_per_burst=st.sampled_from([0.1, 2, 20]),
        width_ms=st.sampled_from([0, 5, 300]),
        tonic_hz=st.sampled_from([0, 5]),
        rate_scatter=st.sampled_from([0, 2]),
    ),
    st.sampled_from([{}, {"preset": "axion"}, {"events": read_events(np.arange(10) * 0.3)}]),
)
def test_any_small_well_gets_a_sound_answer(culture, options):
    well = check_is_sound(analyze(simulate_well(culture).spikes, **options))
    assert np.all(well.bursts.starts_s <= well.bursts.ends_s)
    if "events" not in options:
        assert np.all(well.bursts.starts_s[1:] > well.bursts.ends_s[:-1])


@pytest.mark.parametrize("count", [0, 1])
def test_no_spikes_or_one_spike_give_a_reason(count):
    spikes = SpikeTrains(np.ones(count), np.zeros(count, int), ("a",) * count, np.ones((count, 2)))
    check_is_sound(analysis := analyze(spikes))
    assert sentences(analysis)[0].startswith(("No spikes", "Only 1 electrode")[count])


def test_the_size_of_the_pieces_that_spikes_are_read_in_changes_nothing(monkeypatch):
    culture = Culture("two_paths", bursts=30, rate_scatter=1.5, reverberations=1, tonic_hz=0.02)
    spans_s = np.array([[2, 30], [30.01, 60], [70, 90]])
    spikes = replace(simulate_well(culture).spikes, observed_s=spans_s)
    whole = analyze(spikes)
    for module in ("network.joined", "bursts.firing", "bursts.detection.episodes"):
        monkeypatch.setattr(f"eigenspike.{module}.PIECE_SPIKES", 97)
    monkeypatch.setattr("eigenspike.network.trains.GATHERED_SPIKES", 500)
    in_pieces = analyze(spikes)
    assert whole.wells[0].burst_count > 20
    for table in (well_table, electrode_table, burst_table):
        found = table(in_pieces)
        for name, column in table(whole).items():
            assert found[name].tolist() == pytest.approx(column.tolist(), nan_ok=True), name


def test_spikes_in_time_order_are_neither_copied_nor_changed():
    order = np.argsort(SPIKES.times_s)
    spikes = replace(SPIKES, times_s=SPIKES.times_s[order], sources=SPIKES.sources[order])
    assert np.shares_memory(next(split_wells(spikes)).times_s, spikes.times_s)
    np.testing.assert_equal(burst_table(analyze(spikes)), burst_table(analyze(SPIKES)))
    assert np.array_equal(spikes.times_s, SPIKES.times_s[order])


@pytest.mark.parametrize("copy", [True, False])
def test_time_order_equals_a_plain_sort(monkeypatch, copy):
    monkeypatch.setattr("eigenspike.bursts.time_order.STRETCH_SPIKES", 20)
    rng = np.random.default_rng(0)
    times_s, sources = rng.gamma(0.5, 30, 5000).round(1) - 7, rng.integers(9, size=5000, dtype="i4")
    order = np.lexsort((sources, times_s))
    expected, given = (times_s[order], sources[order]), (times_s.copy(), sources.copy())
    np.testing.assert_equal(in_time_order(times_s, sources, copy), expected)
    np.testing.assert_equal((times_s, sources), given if copy else expected)
