import numpy as np
import pytest

from eigenspike.data.events import EventTimes
from eigenspike.network.evoked import evoked_metrics, find_responses, trajectories
from eigenspike.network.tables import psth_table, response_table

EVENTS = EventTimes(np.arange(1, 201.0), np.arange(200) % 2, ("dim", "bright"))
NAMES = ("both", "bright only", "inhibited", "tonic", "silent")


@pytest.fixture(scope="module")
def well(well_of):
    rng = np.random.default_rng(0)

    def evoked(events_s, probability, latency_s, jitter_s):
        passed_s = rng.permutation(events_s)[: round(probability * len(events_s))]
        return np.r_[rng.normal(passed_s + latency_s, jitter_s), rng.uniform(0, 202, 1000)]

    tonic_s = rng.uniform(0, 202, 6000)
    trains_s = [
        evoked(EVENTS.times_s, 0.7, 0.015, 0.002),
        evoked(EVENTS.times_s[1::2], 0.9, 0.08, 0.005),
        tonic_s[(tonic_s % 1 < 0.02) | (tonic_s % 1 > 0.12)],
        rng.uniform(0, 202, 2000),
        [],
    ]
    return well_of(trains_s, [0, 202])


@pytest.mark.parametrize("window_s", [None, (-0.05, 0.3), (0.004, 0.2)])
def test_planted_responses_come_back_over_tonic_firing(well, window_s):
    rows = response_table(find_responses(well, EVENTS, window_s), NAMES)
    assert rows["response"].tolist() == [
        *("excited", "excited", "none", "excited", "inhibited", "inhibited"),
        *["none"] * 4,
    ]
    assert rows["condition"][:2].tolist() == ["dim", "bright"] and set(rows["trials"]) == {100}
    assert rows["response_probability"][:4] == pytest.approx([0.7, 0.7, 0, 0.9], abs=0.08)
    assert rows["latency_ms"][[0, 1, 3]] == pytest.approx([15, 15, 80], abs=1.5)
    assert rows["jitter_ms"][[0, 1, 3]] == pytest.approx([2, 2, 5], rel=0.25)
    assert rows["response_end_ms"][4:6] == pytest.approx([120, 120], abs=5)
    assert np.isnan(rows["latency_ms"][6:]).all()


def test_psth_raster_and_first_spikes_equal_a_plain_reference(well):
    evoked = find_responses(well, EVENTS, (-0.05, 0.3))
    lags_ms = 1e3 * ([*well.each()][3] - EVENTS.times_s[:, None])
    rows = psth_table(evoked, NAMES)
    own = (rows["electrode"] == "tonic") & (rows["condition"] == "bright")
    counts = np.histogram(lags_ms[1::2], np.arange(-50, 301, 2))[0]
    assert rows["rate_hz"][own] == pytest.approx(counts / 100 / 0.002)
    assert rows["time_ms"][own].tolist() == list(range(-49, 300, 2))
    inside = (lags_ms >= -50) & (lags_ms < 300)
    drawn = evoked.raster_electrodes == 3
    assert evoked.raster_times_ms[drawn] == pytest.approx(lags_ms[inside], abs=1e-4)
    assert np.array_equal(evoked.raster_trials[drawn], np.nonzero(inside)[0])
    firsts_ms = [row[row >= 0][0] for row in lags_ms[::2] if ((row >= 0) & (row < 300)).any()]
    assert evoked.responses["first_spike_ms"][0, 3] == pytest.approx(np.mean(firsts_ms))
    assert evoked.responses["spike_probability"][0, 3] == len(firsts_ms) / 100
    metrics = evoked_metrics(evoked, well.times_s)
    assert (metrics["trials"], metrics["responsive_electrodes"]) == (200, 3)
    after = (well.times_s > 1) & (well.times_s < 201) & (well.times_s % 1 < 0.3)
    assert metrics["evoked_spikes"] == after.sum() / 200


def test_conditions_part_where_their_responses_differ(well):
    evoked = find_responses(well, EVENTS, (-0.05, 0.3))
    (dim, bright), _ = trajectories(evoked)
    assert evoked.times_ms[np.linalg.norm(dim - bright, axis=1).argmax()] == pytest.approx(
        80, abs=5
    )


def test_bursts_that_ignore_the_events_are_no_response(well_of):
    rng = np.random.default_rng(1)
    trains_s = [rng.normal(rng.uniform(1, 201, (40, 1)), 0.01, (40, 30)).ravel() for _ in range(50)]
    evoked = find_responses(well_of(trains_s, [0, 202]), EVENTS, None)
    assert np.mean(evoked.responses["p_value"] < 0.05) <= 0.05
    assert not evoked.responses["response"].any()


def test_unobserved_time_lowers_no_rate(well_of):
    train_s = np.arange(0.0025, 202, 0.005)
    observed = (train_s < 50.1) | (train_s > 99.9)
    evoked = find_responses(well_of([train_s[observed]], [0, 50.1, 99.9, 202]), EVENTS, None)
    assert len(evoked.trials.times_s) == 49 + 100
    assert evoked.psth_hz == pytest.approx(200)


def test_trials_recorded_from_their_event_have_no_baseline(well_of):
    spans_s = EVENTS.times_s[:, None] + [0, 0.4]
    evoked = find_responses(well_of([EVENTS.times_s + 0.031], spans_s), EVENTS, None)
    assert evoked.edges_ms[[0, -1]].tolist() == [0, 400]
    assert np.isnan(evoked.responses["baseline_rate_hz"]).all()
    assert evoked.responses["latency_ms"] == pytest.approx(31)


@pytest.mark.parametrize("chance_spikes", [0, 60])
def test_the_quiet_before_a_response_is_no_inhibition(well_of, chance_spikes):
    burst_s = 7 - np.linspace(0.001, 0.04, chance_spikes)
    train_s = np.r_[burst_s, (EVENTS.times_s[:, None] + np.linspace(0.15, 0.29, 8)).ravel()]
    responses = find_responses(well_of([train_s], [0, 202]), EVENTS, (-0.05, 0.3)).responses
    assert responses["response"].ravel().tolist() == [1, 1]


def test_a_direct_response_counts_before_the_burst_that_follows(well_of):
    rng = np.random.default_rng(0)
    direct_s = rng.normal(EVENTS.times_s[:120] + 0.008, 0.001)
    burst_s = rng.normal(EVENTS.times_s + 0.15, 0.03, (20, 200)).ravel()
    tonic_s = rng.uniform(0, 202, 1000)
    well = well_of([np.r_[direct_s, burst_s, tonic_s], np.r_[burst_s, tonic_s]], [0, 202])
    responses = find_responses(well, EVENTS, (-0.05, 0.3)).responses
    assert responses["latency_ms"].ravel() == pytest.approx([8, 93, 8, 93], rel=0.08)
    assert responses["response_probability"].ravel() == pytest.approx([0.6, 1, 0.6, 1], abs=0.05)


@pytest.mark.parametrize("baseline_s", [0.05, 0])
def test_a_short_baseline_or_none_does_not_raise_the_probability(well_of, baseline_s):
    rng, events_s = np.random.default_rng(0), np.arange(1.0, 301)
    idle_s = rng.choice(events_s, 2700) + rng.uniform(-baseline_s, 0.4, 2700)  # about 20 Hz
    evoked_s = events_s[::2].repeat(12) + rng.uniform(0.05, 0.25, 1800)
    well = well_of([np.r_[idle_s, evoked_s]], events_s[:, None] + [-baseline_s, 0.4])
    found = find_responses(well, EventTimes(events_s, np.zeros(300, int)), None).responses
    assert found["response_probability"].item() == pytest.approx(0.5, abs=0.1)
