from dataclasses import replace

import numpy as np
import pytest

from eigenspike.bursts.analysis import analyze
from eigenspike.bursts.spread.timing import _crossings, band_times
from eigenspike.bursts.spread.waves import fit_wave
from eigenspike.data import Activity, SpikeTrains
from eigenspike.simulate.network import Culture, simulate_well
from eigenspike.simulate.recurrent import RecurrentNetwork, simulate_network

GRID_UM = 200.0 * np.indices((6, 6)).reshape(2, -1).T


def judged(culture, seed=0):
    truth = simulate_well(culture, seed)
    return analyze(truth.spikes).wells[0], truth


def rates(delays_ms, widths_ms=15.0, tonic=0.0, last_ms=300):
    """Noisy responses that rise from their (burst, group) delays."""
    times_ms = np.arange(-60, last_ms, 3.0)
    phase = np.maximum(times_ms[:, None] - delays_ms[:, None], 0) / widths_ms
    values = 8 * phase * np.exp(-phase) + tonic
    return Activity(values + np.random.default_rng(0).normal(0, 0.5, values.shape), times_ms)


def test_one_path_comes_back_with_its_latencies_leaders_and_wave():
    well, truth = judged(Culture(rate_scatter=0.5, spikes_per_burst=20))
    (path,) = well.whole.paths
    assert (well.verdict, well.onset.verdict) == ("one_path", "one_path")
    errors_ms = path.latencies_ms - truth.delays_ms[0]
    assert 0.5 < np.std(errors_ms) / path.latency_errors_ms.mean() < 2
    assert np.std(errors_ms) < 2.5
    assert set(path.order[:4]) == {0, 4, 8, 12} >= set(path.leaders) != set()
    assert np.cos(np.radians(path.wave.direction_deg)) > 0.99
    assert path.wave.speed_mm_per_s == pytest.approx(1050 / 30, rel=0.1)
    assert path.wave.origin_um[0] == 0
    evidence = well.whole.evidence
    assert 0.5 < evidence.effect_low < evidence.effect < evidence.effect_high < 1
    assert evidence.p_value == 2 / 512
    assert evidence.statistic > evidence.null_statistics.max()


@pytest.mark.parametrize("width_ms", [4, 30])
@pytest.mark.parametrize(("spread", "count"), [("two_paths", 2), ("three_paths", 3)])
def test_each_burst_is_given_its_path(spread, count, width_ms):
    well, truth = judged(Culture(spread, width_ms=width_ms))
    assert (well.verdict, len(well.whole.paths)) == ("several_paths", count)
    for number, path in enumerate(well.whole.paths):
        planted = np.bincount(truth.paths[well.whole.burst_paths == number])
        assert planted.max() >= 0.9 * path.bursts
        angle = np.radians(path.wave.direction_deg) - 2 * np.pi * planted.argmax() / count
        assert np.cos(angle) > 0.95


def test_random_directions_are_travelling_waves():
    well, truth = judged(Culture("random_directions", width_ms=15))
    assert (well.verdict, well.whole.travelling) == ("varying_path", True)
    planted = np.linalg.lstsq(well.positions_um - 525, truth.delays_ms.T)[0]
    errors = np.radians(well.whole.burst_directions_deg) - np.arctan2(planted[1], planted[0])
    assert np.nanmean(np.cos(errors)) > 0.95


@pytest.mark.parametrize(
    "traits",
    [
        {"rate_scatter": 1},
        {"rate_scatter": 1, "refractory_ms": 4, "spikes_per_burst": 25},
        {"rate_scatter": 0.5, "clump": 4},
        {"tonic_hz": 3, "tonic_scatter": 1.2},
        {"drift": 1, "tonic_hz": 2, "refractory_ms": 3},
        {"shared_neurons": 2},
        {"clump": 2.5, "clump_scatter": 0.7},
        {"spread": "fresh_order"},
        {"spread": "fresh_order", "neurons": 2, "width_ms": 5},
    ],
    ids=str,
)
def test_nuisances_make_no_path(traits):
    for seed in range(3):
        well, _ = judged(replace(Culture("none"), **traits), seed)
        assert (*well.whole.candidates, well.verdict)[0] in (
            "no_repeatable_order",
            "order_without_delay",
        )
        assert not well.whole.paths
        assert not well.whole.travelling


def test_widths_about_a_common_centre_or_onset_are_an_order_without_delay():
    centred, _ = judged(Culture("none", width_scatter=0.5))
    widths_ms = np.random.default_rng(1).uniform(8, 30, 12)
    (same_onset,) = analyze(rates(np.zeros((40, 12)), widths_ms)).wells
    for well in (centred, same_onset):
        assert (well.verdict, well.onset.verdict) == ("order_without_delay",) * 2
        assert well.whole.shape_only
        assert well.whole.evidence.effect > 0.3
        assert well.whole.evidence.p_value > 0.05


def test_leaders_are_the_early_groups_not_the_busy_ones():
    spikes = simulate_well(Culture(spikes_per_burst=40), seed=2).spikes
    share = (1 + spikes.sources % 4) ** 2 / 16  # the last column fires 16 times the first
    kept = np.random.default_rng(0).random(len(share)) < share
    (well,) = analyze(
        replace(spikes, times_s=spikes.times_s[kept], sources=spikes.sources[kept])
    ).wells
    assert well.verdict == "one_path"
    assert set(well.whole.paths[0].order[:4]) == {0, 4, 8, 12}


def test_one_order_at_changing_speed_is_one_path():
    delays_ms = np.outer(np.random.default_rng(0).uniform(0.5, 1.5, 60), np.linspace(0, 40, 12))
    assert analyze(rates(delays_ms)).wells[0].verdict == "one_path"


def test_rates_need_no_unit_offset_or_end_of_burst():
    delays_ms, tonic = np.tile(np.arange(10) * 5.0, (20, 1)), np.arange(10) % 3 * 4.0
    activity = rates(delays_ms, tonic=tonic)
    for values in (activity.values, 1e-9 * activity.values, activity.values - 1e6):
        (well,) = analyze(replace(activity, values=values)).wells
        assert well.verdict == "one_path"
        assert well.whole.paths[0].latencies_ms == pytest.approx(delays_ms[0], abs=3.5)
    assert analyze(rates(delays_ms, last_ms=60)).wells[0].verdict == "one_path"
    assert analyze(rates(0 * delays_ms, tonic=tonic, last_ms=20)).wells[0].verdict != "one_path"


def test_a_circular_front_gives_its_origin_and_no_direction():
    origin_um = np.array([500.0, 500.0])
    wave = fit_wave(GRID_UM, np.linalg.norm(GRID_UM - origin_um, axis=1) / 20, clocked=True)
    assert (*wave.origin_um, wave.speed_mm_per_s) == pytest.approx((500, 500, 20))
    assert np.isnan(wave.direction_deg)
    assert fit_wave(GRID_UM, np.random.default_rng(0).random(36), clocked=True) is None


def test_band_and_single_times_equal_plain_quantiles():
    net = np.random.default_rng(0).gamma(0.5, size=(30, 40, 3))
    band = (0.2, 0.7)

    def quantiles(response, shares):
        return np.interp(
            shares, np.r_[0, np.cumsum(response)] / response.sum(), np.arange(41) - 0.5
        )

    def plain(responses):
        return quantiles(responses.mean(axis=0), np.linspace(*band, 20_001)).mean()

    pseudo_values = band_times(net, {band})[band][:, 1]
    own = net[..., 1]
    jackknife = [30 * plain(own) - 29 * plain(np.delete(own, burst, 0)) for burst in range(30)]
    assert pseudo_values.mean() == pytest.approx(plain(own), abs=1e-3)
    assert pseudo_values == pytest.approx(jackknife, abs=0.4)
    singles = _crossings(net.astype(np.float32), np.ones(40, np.float32), np.float32(0.45))[:, 1]
    assert singles == pytest.approx([quantiles(response, 0.45) for response in own], abs=1e-3)


def test_neurons_that_share_an_electrode_and_its_delay_make_no_path():
    electrodes = np.arange(24) // 4
    activity = rates(np.random.default_rng(0).uniform(0, 40, (40, 6))[:, electrodes])
    placed = replace(activity, positions_um=GRID_UM[electrodes])
    assert analyze(placed).wells[0].verdict == "no_repeatable_order"
    assert analyze(activity).wells[0].verdict == "no_repeatable_order"


@pytest.mark.parametrize("last_ms", [-20, 0, 15])
def test_a_window_that_closes_early_makes_no_path_of_unequal_widths(last_ms):
    times_ms, rng = np.arange(-200, last_ms, 3.0), np.random.default_rng(0)
    bells = 5 * np.exp(-0.5 * (times_ms[:, None] / np.geomspace(20, 70, 12)) ** 2)
    (well,) = analyze(Activity(rng.poisson(bells, (60, *bells.shape)), times_ms)).wells
    assert well.whole.shares.stereotypy.low > 0.3
    assert (well.verdict, well.whole.cut_short) == ("undecided", True)
    assert set(well.whole.candidates) == {"one_path", "order_without_delay"}


def test_responses_that_broaden_together_in_some_bursts_make_no_path():
    times_ms, rng = np.arange(-250, 250, 4.0), np.random.default_rng(0)
    widths_ms = 35 + 15 * np.outer(rng.choice([-1, 1], 80), np.linspace(-1, 1, 12))[:, None]
    counts = rng.poisson(80 / widths_ms * np.exp(-0.5 * (times_ms[:, None] / widths_ms) ** 2))
    (well,) = analyze(Activity(counts, times_ms)).wells
    assert well.whole.shares.structured.low > 0.08
    assert well.verdict == "order_without_delay"


def test_a_delay_is_found_at_the_onset_of_bursts_that_last_seconds():
    rng = np.random.default_rng(0)
    bursts, sources = rng.integers(30, size=40_000), rng.integers(12, size=40_000)
    times_s = 5 + 10 * bursts + 0.005 * sources + rng.exponential(0.5, 40_000)
    spikes = SpikeTrains(times_s, sources, tuple("abcdefghijkl"), np.array([[0, 305]]))
    (well,) = analyze(spikes).wells
    assert well.verdict == "one_path"
    assert well.origins.lead_probabilities[:3].sum() > 0.7


def test_a_recurrent_network_shows_a_path_only_with_spatial_structure():
    shapeless = RecurrentNetwork(targets=576, excitability_scatter=0.08, heard=1)
    corner = RecurrentNetwork(reach_um=250, origins_um=((175, 175),))
    first, second = (analyze(simulate_network(each, 80)).wells[0] for each in (shapeless, corner))
    assert (first.verdict, first.whole.travelling) == ("order_without_delay", False)
    assert (second.verdict, second.whole.travelling) == ("one_path", True)
    assert second.origins.lead_probabilities.argmax() == 0


@pytest.mark.parametrize(("bursts", "verdict"), [(7, "too_few_bursts"), (8, "one_path")])
def test_a_verdict_needs_eight_bursts(bursts, verdict):
    (well,) = analyze(simulate_well(Culture(bursts=bursts, width_ms=5)).spikes).wells
    assert (well.burst_count, well.verdict) == (bursts, verdict)


def test_three_paths_show_in_twenty_bursts_each_with_its_own_leader():
    found = [judged(Culture("three_paths", bursts=20), seed) for seed in range(8)]
    assert "varying_path" not in [well.verdict for well, _ in found]
    right = [(well, truth) for well, truth in found if len(well.whole.paths) == 3]
    assert len(right) >= 4  # in the others a path is rare, or the verdict undecided
    for well, truth in right:
        for number, site in enumerate(well.origins.sites):
            assert truth.delays_ms[well.origins.burst_sites == number, site.electrode].mean() < 12


def test_three_groups_show_one_path_but_cannot_rule_out_several():
    steps_ms = np.tile([0.0, 20, 40], (40, 1))
    assert analyze(rates(steps_ms)).wells[0].verdict == "one_path"
    steps_ms[::2] = [40, 20, 0]
    assert analyze(rates(steps_ms)).wells[0].verdict == "undecided"


def test_tonic_firing_makes_no_leader_in_a_window_that_closes_early():
    times_ms, delays_ms, tonic = np.arange(-150, -24, 3.0), 5 * np.arange(10), np.arange(10) % 3
    rises = 6 * np.exp(-0.5 * ((times_ms[:, None] - delays_ms + 30) / 25) ** 2)
    counts = np.random.default_rng(0).poisson(rises + tonic, (40, *rises.shape))
    (well,) = analyze(Activity(counts, times_ms)).wells
    assert well.whole.cut_short
    assert well.origins.lead_probabilities[:3].sum() > 0.7
