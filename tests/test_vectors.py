"""Each operation on vectors equals NumPy's."""

import numba
import numpy as np
import pytest

from eigenspike import vectors as v

VALUES = np.random.default_rng(0).standard_normal((8, 16)).astype(np.float32)


def test_arithmetic_goes_lane_by_lane():
    @numba.njit
    def work(values, whole, out):
        a, b = v.load(values, (0, 0), 16), v.load(whole, 1, 16)
        v.store(out, (0, 0), 2 * a - b * a + 0.5)
        v.store(out, (1, 0), min(v.sizes(a), 0.7) + (a > b) + v.zeros(16))
        v.store(out, (2, 8), v.pair_sums(a))
        v.store(out, (3, 0), v.finite_or(v.load(out, (3, 0), 16), b))
        v.prefetch(values, (100, 0))

    whole, out, a = np.arange(-9, 9, dtype=np.int16), np.zeros((4, 16), np.float32), VALUES[0]
    out[3, :3], b = [np.nan, np.inf, -np.inf], whole[1:17]
    work(VALUES, whole, out)
    expected = [
        2 * a - b * a + 0.5,
        np.minimum(np.abs(a), 0.7) + (a > b),
        np.r_[np.zeros(8), a[::2] + a[1::2]],
        np.r_[b[:3], np.zeros(13)],
    ]
    np.testing.assert_allclose(out, expected, atol=1e-5)


def test_a_vector_folds_to_its_sum_its_highest_lane_and_its_bits():
    @numba.njit
    def fold(row):
        a = v.load(row, 0, 16)
        bits = v.bits_above(a, 0.2)
        return v.total(a), v.highest(a), v.highest_lane(a), v.bit_count(bits), v.lowest_bit(bits)

    for row in VALUES:
        above = np.flatnonzero(row > 0.2)
        expected = row.sum(), row.max(), row.argmax(), len(above), above[0]
        assert fold(row) == pytest.approx(expected, abs=1e-5)


def test_a_vector_that_passes_the_end_is_caught_when_bounds_are_checked():
    @numba.njit(boundscheck=True)
    def last(row, first):
        return v.total(v.load(row, first, 8))

    assert last(VALUES[0], 8) == pytest.approx(VALUES[0, 8:].sum())
    with pytest.raises(IndexError):
        last(VALUES[0], 9)
