import re
from dataclasses import replace

import numpy as np
import pytest

import eigenspike
from eigenspike.data import InputError, Waveforms
from eigenspike.postprocessing.correlograms import correlograms, interval_histograms
from eigenspike.postprocessing.curation import curate
from eigenspike.postprocessing.errors import (
    distant_share,
    excess_following,
    odd_sized_share,
    overlap_shares,
    rested,
    share_in_dead_time,
)
from eigenspike.postprocessing.isolation import d_prime, group_views, local_views
from eigenspike.postprocessing.labels import Cause
from eigenspike.postprocessing.quality import unit_qualities
from eigenspike.postprocessing.shorts import shorted_channels
from eigenspike.report.text.unit_reasons import unit_table
from eigenspike.simulate import simulate_voltage, simulate_waveforms
from eigenspike.sorting.snippets.pipeline import sort_waveforms

COUNT = 3000


@pytest.fixture(scope="module")
def sorting():
    return sort_waveforms(simulate_waveforms((COUNT,) * 3, channels=4, seed=1)[0])[0]


def with_trains(sorting, trains, observed_s):
    times_s = np.zeros(3 * COUNT)
    for unit, train in enumerate(trains):
        times_s[sorting.spikes.units == unit] = train
    spikes = replace(sorting.spikes, times_s=times_s)
    return replace(sorting, spikes=spikes, observed_s=np.array(observed_s, float))


def bursting(rng, foreign_share=0.0):
    """A neuron at 100 Hz for 0.3 s in every 10 s, and others' spikes in the same bursts."""
    foreign = round(foreign_share * COUNT)
    busy_s = np.cumsum(0.002 + rng.exponential(0.008, COUNT - foreign))
    busy_s = np.r_[busy_s, rng.uniform(0, busy_s[-1], foreign)]
    return busy_s // 0.3 * 10 + busy_s % 0.3


def test_figures_equal_spikeinterfaces_of_the_same_name(sorting):
    import spikeinterface.core as si

    rng = np.random.default_rng(0)
    trains = [np.sort(rng.choice(end * 30_000, COUNT, replace=False)) for end in (310, 100, 200)]
    table = unit_table(with_trains(sorting, [train / 30_000 for train in trains], [[0, 310]]))
    analyzer = si.create_sorting_analyzer(
        si.NumpySorting.from_unit_dict(dict(enumerate(trains)), 30_000),
        si.generate_recording(2, 30_000.0, [310.0]),
        sparse=False,
    )
    metrics = pytest.importorskip("spikeinterface.metrics")
    ratios, counts = metrics.compute_isi_violations(analyzer)
    for name, theirs in {
        "isi_violations_ratio": ratios,
        "isi_violations_count": counts,
        "presence_ratio": metrics.compute_presence_ratios(analyzer),
        "firing_rate": metrics.compute_firing_rates(analyzer),
        "num_spikes": metrics.compute_num_spikes(analyzer),
    }.items():
        assert table[name] == pytest.approx(list(theirs.values())), name


def test_contamination_is_fair_in_a_bursting_culture(sorting):
    rng = np.random.default_rng(0)
    trains = [bursting(rng, share) for share in (0, 0.03, 0.3)]
    table = unit_table(with_trains(sorting, trains, [[0, 1000]]))
    assert table["isi_violations_ratio"][1] > 0.5  # the mean rate would condemn it
    assert table["contamination"] == pytest.approx([0, 0.03, 0.3], rel=0.3)
    assert table["label"].tolist() == ["good", "good", "multi-unit"]
    assert "intervals under 1.5 ms" in table["reason"][2]


def test_a_gap_is_unobserved_not_silent(sorting):
    train = np.r_[np.linspace(160, 279, COUNT // 2), np.linspace(1000, 1119, COUNT // 2)]
    table = unit_table(with_trains(sorting, [train] * 3, [[160, 280], [1000, 1120]]))
    assert table["firing_rate"] == pytest.approx([COUNT / 240] * 3)
    assert table["presence_ratio"].tolist() == [1, 1, 1]


def test_blank_figures_have_reasons(sorting):
    bare = replace(sorting, spikes=replace(sorting.spikes, times_s=None), rate_hz=None)
    table = unit_table(bare)
    assert np.isnan([table[name] for name in ("firing_rate", "half_width_ms")]).all()
    assert all("no spike times" in note and "rate is unknown" in note for note in table["notes"])
    with pytest.raises(InputError, match="without times"):
        interval_histograms(bare)


def test_a_faint_shape_is_noise_and_a_broad_one_is_not(sorting):
    means, times_ms = sorting.shapes.means.copy(), (np.arange(32) - 16) / 10
    means[0] *= sorting.channels.noise.min() / np.abs(means[0]).max()
    means[1:] = -100 * 0.5 ** ((times_ms / np.array([1, 0.25])[:, None, None]) ** 2)
    table = unit_table(replace(sorting, shapes=replace(sorting.shapes, means=means), rate_hz=1e4))
    assert table["label"].tolist() == ["noise", "good", "good"]
    assert table["half_width_ms"][1:] == pytest.approx([2, 0.5], abs=0.01)


@pytest.mark.parametrize("distance", [0, 3, 8])
def test_isolation_is_the_planted_distance(distance):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 200, 30))
    b[:, 0] += distance
    a[:, 1], b[:, 1] = 10 * a[:, 1], 10 * b[:, 1]
    assert d_prime(a, b) == pytest.approx(distance, abs=0.5)


def test_correlograms_equal_all_pairwise_lags(sorting):
    samples = np.random.default_rng(0).integers(600_000, size=(3, COUNT))
    timed = with_trains(sorting, samples / 30_000, [[0, 20]])
    edges_ms, counts = correlograms(timed, np.array([[0, 0], [0, 2]]), window_ms=10, bin_ms=2)
    assert edges_ms.tolist() == list(range(-10, 11, 2))
    for row, other in zip(counts, (0, 2), strict=True):
        lags = samples[other] - samples[0][:, None]
        lags = lags[~np.eye(COUNT, dtype=bool)] if other == 0 else lags.ravel()
        assert row.tolist() == np.bincount(lags[(lags >= -300) & (lags < 300)] // 60 + 5).tolist()


def test_regular_intervals_fill_one_bin(sorting):
    edges_ms, counts = interval_histograms(
        with_trains(sorting, [np.arange(COUNT) * 0.03] * 3, [[0, 90]])
    )
    assert counts[:, np.searchsorted(edges_ms, 30) - 1].tolist() == [COUNT - 1] * 3


def test_views_show_units_apart(sorting):
    for view in [*local_views(sorting, 200), group_views(sorting)["0"]]:
        assert np.array_equal(view.units, sorting.spikes.units[view.spikes])
        centres = np.array([view.scores[view.units == unit].mean(axis=0) for unit in range(3)])
        nearest = np.linalg.norm(view.scores[:, None] - centres, axis=2).argmin(axis=1)
        assert np.mean(nearest == view.units) > 0.97


def test_a_rare_unit_is_good_only_if_it_is_large_and_distinct(sorting):
    def first_unit(count, louder_noise):
        units = sorting.spikes.units.copy()
        units[np.flatnonzero(units == 0)[count:]] = -1
        channels = replace(sorting.channels, noise=louder_noise * sorting.channels.noise)
        rare = replace(sorting, spikes=replace(sorting.spikes, units=units), channels=channels)
        return unit_qualities(rare)[0]

    assert first_unit(12, 1).label == "good"
    assert first_unit(4, 1).fault == first_unit(12, 8).fault == Cause.FEW_SPIKES


def test_the_halves_of_one_neuron_are_not_good(sorting):
    rng = np.random.default_rng(0)
    timed = with_trains(sorting, [bursting(rng) for _ in range(3)], [[0, 1000]])
    table = unit_table(curate(timed, split=[0]))
    assert table["label"].tolist() == ["good", "good", "multi-unit", "multi-unit"]
    assert table["missed_spikes"][2:] == pytest.approx(1 - table["num_spikes"][2:] / COUNT, abs=0.1)
    assert "unit 4 would hold" in table["reason"][2]


def test_a_long_dead_time_neither_vouches_for_units_nor_joins_them():
    waveforms, _ = simulate_waveforms((COUNT,) * 3, seed=1)  # no two events are within 3 ms
    table = unit_table(sort_waveforms(waveforms)[0])
    assert table["label"].tolist() == ["good"] * 3 and np.isnan(table["contamination"]).all()


@pytest.mark.parametrize("lost", [0, 0.3, 0.6])
def test_spikes_under_the_threshold_are_counted_as_missed(lost):
    waveforms, truth = simulate_waveforms((COUNT, COUNT), seed=1)
    troughs = -waveforms.values.min(axis=(1, 2))
    kept = troughs > min(np.quantile(troughs[truth == unit], lost) for unit in (0, 1))
    table = unit_table(sort_waveforms(Waveforms(waveforms.values[kept], truth[kept] * 0))[0])
    assert table["missed_spikes"] == pytest.approx([0, lost], abs=0.3 * lost + 0.01)
    assert table["label"].tolist() == ["good", "good" if lost < 0.2 else "multi-unit"]


def test_spikes_in_the_dead_time_are_counted_as_missed():
    times_s = np.sort(np.random.default_rng(0).uniform(0, 100, 11_000))
    own = np.arange(len(times_s)) % 11 == 0
    lost = np.mean(np.diff(times_s, prepend=-1)[own] < 0.002)
    assert share_in_dead_time(times_s[own], times_s, 2.0) == pytest.approx(lost, abs=0.03)


@pytest.mark.parametrize(("distance", "times_busier"), [(3.0, 4), (5.5, 50)])
def test_overlap_equals_the_errors_at_the_best_border(distance, times_busier):
    draws = np.sort(np.random.default_rng(0).standard_t(6, 400_000)) / 1.5**0.5
    borders = np.linspace(0, distance, 50)
    false = times_busier * draws.searchsorted(borders - distance) / len(draws)
    missed = 1 - draws.searchsorted(borders) / len(draws)
    best = np.argmin(false + missed)
    estimate = overlap_shares(1000, 1000 * times_busier, distance)
    assert estimate == pytest.approx((false[best], missed[best]), abs=0.015)


def test_foreign_sizes_are_counted_but_not_bursts_or_drift():
    rng = np.random.default_rng(0)
    train_s = (np.arange(1000)[:, None] + [0, 0.005]).ravel()
    sizes = rng.normal(30, 2.4, 2000) * np.tile([1, 0.5], 1000) * np.linspace(1, 3, 2000)
    assert odd_sized_share(rested(sizes, train_s)) < 0.01
    sizes[::8] *= 0.4
    assert odd_sized_share(rested(sizes, train_s)) == pytest.approx(0.25, abs=0.03)


def test_small_spikes_of_distant_neurons_are_counted():
    rng = np.random.default_rng(0)
    own, distant = rng.normal(10, 1.3, 4000), rng.normal(6, 0.7, 1000)
    assert distant_share(own, 8) < 0.01
    assert 0.15 < distant_share(np.r_[own, distant], 8) < 0.2


def test_later_spikes_of_bursts_are_told_from_firing_together():
    rng = np.random.default_rng(0)
    first_s = np.cumsum(rng.uniform(0.1, 1, 2000))
    together_s = np.sort(first_s[::2] + rng.normal(0, 0.008, 1000))
    assert excess_following(first_s, together_s) == 0
    second_s = np.sort(np.r_[together_s, first_s[1::8] + 0.006])
    assert excess_following(first_s, second_s) == pytest.approx(250, abs=3 * 1000**0.5)
    assert excess_following(second_s, first_s) == 0


def test_a_brief_stretch_is_named_on_the_recordings_clock(sorting):
    trains = [np.linspace(start, end, COUNT) for start, end in ((1100, 1150), (0, 100), (0, 1400))]
    timed = with_trains(sorting, trains, [[0, 100], [1000, 1400]])
    table = unit_table(timed)
    assert table["active_share"][0] == pytest.approx(0.09, abs=0.001)
    assert re.search(r"brief stretch.* 1,10\d s and 1,1[45]\d s", table["notes"][0])
    assert "brief" not in table["notes"][2]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_share_of_spikes_that_clip(sign):
    waveforms, _ = simulate_waveforms((600, 400), channels=4, seed=1)
    troughs = waveforms.values.min(axis=(1, 2))
    rail = np.quantile(troughs, 0.15).round()
    values = (sign * waveforms.values.clip(rail, None).round() + 2048).astype(np.uint16)
    sorting, _ = sort_waveforms(replace(waveforms, values=values))
    table = unit_table(sorting)
    planted = np.mean(troughs[sorting.spikes.units == 0] < rail + 0.5)
    assert table["clipped"] == pytest.approx([planted, 0], abs=0.01)
    assert "clip" in table["notes"][0] and "clip" not in table["notes"][1]


@pytest.mark.parametrize("seed", range(3))
def test_shorted_wires_are_found(seed):
    waveforms, _ = simulate_waveforms((300, 200), channels=4, seed=seed)
    assert shorted_channels(sort_waveforms(waveforms)[0]) == []
    values = waveforms.values.copy()
    amplifiers = np.random.default_rng(0).normal(0, 2.4, values[:, :, :2].shape)
    values[:, :, [1, 3]] = values[:, :, [1, 3]].mean(axis=2, keepdims=True) + amplifiers
    assert shorted_channels(sort_waveforms(replace(waveforms, values=values))[0]) == [(1, 3)]


def test_clipping_in_voltage():
    truth = simulate_voltage("wire", units=2, duration_s=15, seed=2)
    troughs = truth.traces[truth.samples[:, None] + np.arange(-2, 3), 0].min(axis=1)
    rail = int(np.quantile(troughs, 0.25))
    spikes = eigenspike.sort(truth.traces.clip(rail), rate_hz=truth.recording.rate_hz).spikes
    assert spikes.clipped.sum() == pytest.approx(np.sum(troughs <= rail), rel=0.1)
    assert not eigenspike.sort(truth.recording).spikes.clipped.any()
