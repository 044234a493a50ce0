"""Each kernel of the preprocessing equals a plain reference."""

import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenspike.preprocessing.biquads import high_pass, high_passed, stopped
from eigenspike.preprocessing.filters import weighted_sum
from eigenspike.preprocessing.matched_filters import MatchedFilters, find_peaks, noise_levels
from eigenspike.preprocessing.snippets import cut, delayed_basis, project
from eigenspike.preprocessing.whitening import Whitener
from eigenspike.preprocessing.whitening.reference import subtract_median
from eigenspike.sorting.motion.registration import _likeliest_path

quick = settings(max_examples=25, deadline=None, derandomize=True)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


@pytest.mark.parametrize("rate_hz", [7_000, 30_000])
def test_high_pass_equals_scipy_whatever_the_offset(rate_hz):
    raw = np.round(50 * noise(3000, 5))
    expected = scipy.signal.sosfilt(
        scipy.signal.butter(2, 150, "highpass", fs=rate_hz, output="sos"), raw - raw[0], axis=0
    )
    raw = (raw + 30_000).astype(np.int16)
    filtered = high_passed(raw, 150, rate_hz)
    np.testing.assert_allclose(filtered, expected, atol=0.02)


def test_high_pass_holds_the_last_value_through_nan():
    held = noise(200, 2)
    held[100:103, 1] = held[99, 1]
    broken = held.copy()
    broken[100:103, 1] = [np.nan, np.inf, np.nan]
    filtered = [high_passed(raw, 150, 30_000) for raw in (held, broken)]
    np.testing.assert_array_equal(*filtered)


@quick
@given(channels=st.integers(1, 70), samples=st.integers(1, 1500), order=st.sampled_from([8, 16]))
def test_whitener_is_a_causal_filter_then_a_mix(channels, samples, order):
    mixing = noise(channels, channels, seed=1) * (noise(channels, channels, seed=2) > 0)
    mixing += (order == 16) * noise(channels, seed=4)  # weights that most rows share
    taps, signal = noise(order, seed=3), noise(samples + order - 1, channels)
    filtered = scipy.signal.lfilter(taps[::-1], 1, signal, axis=0)[order - 1 :]
    white = Whitener(np.tile(np.arange(channels), (channels, 1)), mixing, taps).apply(signal)
    np.testing.assert_allclose(white, mixing @ filtered.T, atol=1e-3)


@quick
@given(channels=st.integers(1, 40), cut_at=st.integers(0, 60))
def test_a_filter_goes_on_from_its_state(channels, cut_at):
    raw, biquads = noise(60, channels), high_pass(150, 30_000, channels)
    state = biquads.resting(raw[0])
    parts = [biquads.apply(part, state) for part in np.split(raw, [cut_at])]
    np.testing.assert_array_equal(np.vstack(parts), high_passed(raw, 150, 30_000))


@quick
@given(length=st.integers(0, 200), terms=st.integers(0, 9))
def test_a_weighted_sum_of_any_length_equals_numpy(length, terms):
    rows, weights, out = noise(9, 200), noise(terms, seed=1), np.full(length, np.nan, np.float32)
    weighted_sum(rows.ravel(), np.arange(9)[::-1].copy(), 200, weights, out)
    np.testing.assert_allclose(out, weights @ rows[::-1][:terms, :length], atol=1e-5)


@pytest.mark.parametrize("components", [4, 5, 12])
def test_projecting_equals_cutting_and_then_multiplying(components):
    signal, basis = noise(3, 300), noise(12, 48, seed=1)
    starts, channels = np.array([20.0, 50.25, 99.99]), np.array([[1, 0, -1]] * 3)
    scores = project(signal, starts, channels, delayed_basis(basis), components)
    expected = cut(signal, starts, channels, 48) @ basis[:components].T
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize(("length", "step"), [(32, 1), (48, 2), (96, 4), (192, 8)])
def test_matched_filters_correlate_with_their_own_weights_and_keep_noise_at_one(length, step):
    filters = MatchedFilters.build(noise(6, 20, seed=1), noise(6, length, seed=2), 20)
    white = noise(20, 3000 * step)
    mixed = filters.footprints.dense(20) @ white
    courses = filters.courses.dense(length // step).repeat(step, axis=1)
    expected = [np.correlate(*pair)[::step] for pair in zip(mixed, courses, strict=True)]
    response = filters.apply(white)
    np.testing.assert_allclose(response, expected, atol=1e-4)
    assert response.std() == pytest.approx(1, abs=0.03)


@quick
@given(samples=st.integers(3, 400), either_sign=st.booleans(), seed=st.integers(0, 99))
def test_find_peaks_equals_scipy(samples, either_sign, seed):
    rows, floors = noise(3, samples, seed=seed), np.float32([1.8, 2.0, 2.5])
    expected = sorted(
        [row, peak]
        for row in range(3)
        for sign in ((1, -1) if either_sign else (1,))
        for peak in scipy.signal.find_peaks(sign * rows[row], height=floors[row])[0]
    )
    assert find_peaks(rows, floors, either_sign).tolist() == expected


def test_noise_levels_follow_noise_but_not_spikes():
    rows = noise(4, 5000) * np.float32([[1], [1], [2], [30]])
    rows[1, ::20] += 80
    np.testing.assert_allclose(noise_levels(rows), [1, 1, 2, 30], rtol=0.05)


def test_cut_interpolates_between_samples():
    def wave(samples):
        return np.sin(0.4 * samples)

    signal = np.float32([wave(np.arange(200)), 2 * wave(np.arange(200))])
    starts = np.array([20.0, 50.25, 99.97])
    snippets = cut(signal, starts, np.array([[1, 0, -1]] * 3), 16)
    expected = wave(starts[:, None, None] + np.arange(16)) * np.array([2, 1, 0])[:, None]
    np.testing.assert_allclose(snippets, expected, atol=0.03)


@pytest.mark.parametrize("channels", [1, 3, 4, 20, 32, 100])
def test_filters_equal_scipy_on_any_number_of_channels(channels):
    raw = np.round(50 * noise(9001, channels))
    sections = scipy.signal.butter(2, 150, "highpass", fs=30_000, output="sos")
    expected = scipy.signal.sosfilt(sections, raw - raw[0], axis=0)
    filtered = high_passed((raw + 30_000).astype(np.int16), 150, 30_000)
    np.testing.assert_allclose(filtered, expected, atol=0.03)
    sections = scipy.signal.cheby2(4, 30, 240, "highpass", fs=30_000, output="sos")
    expected = scipy.signal.sosfilt(sections, filtered, axis=0)
    np.testing.assert_allclose(stopped(filtered, sections), expected, atol=0.05)
    raw[500, 0] = np.nan
    assert np.isfinite(high_passed(raw, 150, 30_000)).all()


@pytest.mark.parametrize("channels", [8, 13, 60])
def test_the_median_reference_equals_numpy(channels):
    rows, shares = noise(channels, 700), 1 + np.abs(noise(channels, seed=1))
    shares[2] = 0
    used = shares > 0
    expected = rows - shares[:, None] * np.median(rows[used] / shares[used, None], axis=0)
    subtract_median(rows, 700, shares)
    np.testing.assert_allclose(rows, expected, atol=1e-5)


def test_the_likeliest_path_is_the_best_of_all_paths():
    evidence, shifts = 9 * noise(3, 161), np.arange(161)
    costs = np.minimum(0.5 * np.abs(shifts[:, None] - shifts), 15)
    first, second, third = evidence - 1e-3 * np.abs(shifts - 80)
    totals = (first[:, None] - costs + second)[:, :, None] - costs + third
    assert tuple(_likeliest_path(evidence, 0.5)) == np.unravel_index(totals.argmax(), totals.shape)


@pytest.mark.parametrize("length", [48, 96])
def test_the_quick_search_finds_the_same_peaks_where_a_channel_is_loud(length):
    dip = -np.exp(-(((np.arange(length) - length / 4) / (length / 24)) ** 2))
    white = np.random.default_rng(0).standard_normal((4, 20_000)).astype(np.float32)
    for number, start in enumerate(range(300, 19_000, 701)):
        white[number % 4, start : start + length] += (-1) ** (number // 4) * 9 * dip
    filters = MatchedFilters.build(np.eye(4), np.tile(dip, (4, 1)), 32)
    (rows, starts, heights), quick = filters.peaks(white, 6.0), filters.loud_peaks(white, 6.0)
    assert len(rows) == 27
    np.testing.assert_allclose(quick, [rows, starts, heights], atol=1e-3)
