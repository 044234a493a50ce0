import numpy as np
import pytest

from eigenspike.network.analysis import describe_activity
from eigenspike.network.columns import MAIN_METRICS, METRICS
from eigenspike.network.intervals import interval_columns, isis_within, max_interval_bursts
from eigenspike.network.metrics import firing_metrics, network_burst_metrics

NO_BURSTS = np.empty((0, 2))


def plain_max_interval(train_s):
    """Find, then join, then drop."""
    found, inside = [], False
    for spike, isi_s in enumerate(np.diff(train_s)):
        if inside and isi_s <= 0.25:
            found[-1][1] = spike + 1
        elif inside := isi_s < 0.1:
            found.append([spike, spike + 1])
    joined = []
    for first, last in found:
        if joined and train_s[first] - train_s[joined[-1][1]] < 0.8:
            joined[-1][1] = last
        else:
            joined.append([first, last])
    return [[a, b + 1] for a, b in joined if b - a >= 4 and train_s[b] - train_s[a] >= 0.05]


@pytest.mark.parametrize("typical_s", [0.01, 0.1, 0.3])
def test_max_interval_equals_a_plain_reference(typical_s):
    train_s = np.cumsum(np.random.default_rng(0).lognormal(np.log(typical_s), 2, 3000))
    expected = plain_max_interval(train_s)
    assert len(expected) > 30
    assert max_interval_bursts(train_s, np.zeros(3000, int)).tolist() == expected


def test_columns_by_hand(well_of):
    burst_s = np.array([0, 0.01, 0.02, 0.03, 0.07])
    train_s = np.r_[1 + burst_s, 5 + 2 * burst_s, 8, 11 + 3 * burst_s]
    columns = interval_columns(well_of([train_s, []], [0, 30]))
    expected = {
        "isi_cv": np.diff(train_s).std(ddof=1) / np.diff(train_s).mean(),
        "bursts": 3,
        "burst_rate_per_min": 6,
        "spikes_in_bursts_percent": 100 * 15 / 16,
        "burst_duration_s": 0.14,
        "burst_duration_sd_s": 0.07,
        "burst_duration_iqr_ratio": 0.5,
        "spikes_per_burst": 5,
        "burst_isi_mean_s": 0.035,
        "burst_isi_median_s": 0.02,
        "burst_isi_ratio": 4 / 7,
        "burst_interval_s": (3.93 + 5.86) / 2,
    }
    assert {name: columns[name][0] for name in expected} == pytest.approx(expected)
    assert columns["burst_rate_per_min"][1] == 0 and np.isnan(columns["burst_duration_s"][1])


def test_nothing_reaches_across_a_gap(well_of):
    burst_s = np.arange(6) * 0.02
    columns = interval_columns(well_of([np.r_[0.8 + burst_s, 1.1 + burst_s]], [0, 1, 1.05, 2]))
    assert columns["bursts"][0] == 2 and np.isnan(columns["burst_interval_s"][0])
    assert columns["isi_mean_s"][0] == pytest.approx(0.02)


def test_rates_count_silent_electrodes(well_of):
    train_s = (np.arange(10)[:, None] * 6 + np.arange(6) * 0.02).ravel()
    well = well_of([train_s, [], [], []], [0, 60])
    metrics = describe_activity(well, NO_BURSTS).metrics
    metrics |= firing_metrics(well.counts, well.observed_s)
    assert (metrics["mean_firing_rate_hz"], metrics["active_firing_rate_hz"]) == (0.25, 1)
    assert metrics["electrode_burst_rate_per_min"] == 2.5
    assert metrics["active_electrode_burst_rate_per_min"] == 10


def test_network_bursts_by_hand(well_of):
    bursts_s = np.array([[1, 1.2], [3, 3.4], [7, 7.6], [21, 21.8]])
    observed_s = np.array([[0, 10], [20, 40]])
    metrics = network_burst_metrics(
        bursts_s, np.array([10, 20, 30, 40]), np.array([2, 2, 2, 4]), 200, observed_s
    )
    trains_s = [np.linspace(*bursts_s.T, 3).T.ravel(), bursts_s.mean(axis=1)]
    metrics |= describe_activity(well_of(trains_s, observed_s), bursts_s).metrics
    expected = {
        "burst_rate_per_min": 8,
        "burst_duration_iqr_ratio": 0.6,
        "spikes_per_burst_per_electrode": 10,
        "burst_interval_s": 2.7,
        "burst_period_cv": np.sqrt(2) / 3,
        "spikes_in_bursts_percent": 50,
        "burst_isi_mean_s": 0.5 / 3,
        "burst_isi_median_s": 0.25,
        "burst_isi_ratio": 1.5,
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert set(metrics) | set(MAIN_METRICS) <= set(METRICS)


@pytest.mark.parametrize(
    "trains_s",
    [[[], []], [[1.0], []], [[0.0], [2.0]], [[1.0] * 9, [1.0] * 9], [[0, 2.0], [0, 2.0]]],
)
def test_nearly_empty_wells_give_no_infinity_or_warning(well_of, trains_s, recwarn):
    metrics = describe_activity(well_of(trains_s, [0, 2]), NO_BURSTS).metrics
    assert metrics["electrode_bursts"] == 0 and not np.isinf(list(metrics.values())).any()
    assert not [each for each in recwarn if each.category is RuntimeWarning]


def test_isis_within_equal_a_plain_reference():
    times_s = np.cumsum(np.random.default_rng(0).exponential(size=100))
    found = isis_within(times_s, np.c_[np.full(60, 7), 9 + np.arange(60)])
    isis_s = [np.diff(times_s[7:end]) for end in range(9, 69)]
    assert found["burst_isi_median_s"] == pytest.approx(list(map(np.median, isis_s)))
    assert found["burst_isi_mean_s"] == pytest.approx(list(map(np.mean, isis_s)))
