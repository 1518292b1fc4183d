"""Every kind of summary gives the answers of a plain sort."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from farout.stats import kernels, passes, scatter, selection, stream
from farout.stats.matrix import MatrixSummary
from farout.stats.stream import StreamSummary
from farout.stats.windows import WindowSummary, window_matrix

SHAPES = {
    "normal": lambda random, n: random.normal(size=n),
    "sorted": lambda random, n: np.sort(random.lognormal(size=n)),
    "ties": lambda random, n: random.integers(4, size=n).astype(float),
    "zeros": lambda random, n: random.exponential(size=n) * (random.random(n) < 0.3),
    "constant": lambda random, n: np.full(n, 0.1),
    "offset": lambda random, n: 1.7e9 + random.normal(size=n) / 100,
    "holes": lambda random, n: random.choice([np.nan, np.inf, -np.inf, *random.random(20)], n),
}
NUMPY = {
    "r1": "inverted_cdf",
    "r2": "averaged_inverted_cdf",
    "r3": "closest_observation",
    "r4": "interpolated_inverted_cdf",
    "r5": "hazen",
    "r6": "weibull",
    "r7": "linear",
    "r8": "median_unbiased",
    "r9": "normal_unbiased",
}
seeds, shapes = st.integers(0, 2**32), st.sampled_from(sorted(SHAPES))


def streamed(values, batches, passes=None):
    def feed(visit, merge):
        if passes is not None:
            passes.append(1)
        parts = [p for v in np.array_split(values, batches) if (p := visit(0, v)) is not None]
        while len(parts) > 1:
            parts.append(merge(parts.pop(0), parts.pop(0)))
        return dict(enumerate(parts))

    return StreamSummary(feed, 1)


@given(seeds, shapes, st.integers(50, 40_000), st.integers(1, 9), st.sampled_from([0, 1, 3.8]))
def test_selection_equals_a_sort_even_when_brackets_miss(seed, shape, n, batches, reach):
    random = np.random.default_rng(seed)
    values = SHAPES[shape](random, n)
    ordered = np.sort(values[np.isfinite(values)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "REACH", reach)
        patch.setattr(stream, "SAMPLE", 1)
        patch.setattr(stream, "BUDGET", 1)
        summary = streamed(values, batches)
        for _ in range(3):
            ranks = np.r_[0, len(ordered) - 1, random.integers(len(ordered), size=9)]
            assert_array_equal(summary.order(ranks[None])[0], ordered[ranks])
        distances = np.abs(ordered - np.median(ordered))
        assert_allclose(summary.distances(summary.median).median, np.median(distances), atol=1e-6)
    assert summary.below(ordered[None, ranks]).tolist() == [
        [*np.searchsorted(ordered, ordered[ranks])]
    ]


def test_quartiles_take_two_passes():
    passes = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "REACH", 7)  # so that chance cannot fail the test
        streamed(np.random.default_rng(0).normal(size=10**6), 7, passes).quartiles()
    assert len(passes) == 2


@given(seeds, shapes, st.integers(50, 9000), st.integers(1, 5))
def test_moments_equal_extended_precision(seed, shape, n, batches):
    values = SHAPES[shape](np.random.default_rng(seed), n)
    exact = values[np.isfinite(values)].astype(np.longdouble)
    origin = exact[0]
    for summary in (streamed(values, batches), MatrixSummary(values[None].copy())):
        assert_allclose(
            summary.mean, float(origin + (exact - origin).mean()), rtol=1e-13, atol=1e-15
        )
        assert_allclose(summary.sd(), float((exact - origin).std(ddof=1)), rtol=1e-6)


def test_a_value_near_the_largest_float_does_not_overflow_the_deviation():
    assert_allclose(MatrixSummary(np.array([[0, 0, 0, 1e308]])).sd(), 5e307)


@given(seeds, st.integers(1, 40))
def test_conventions_equal_numpy_and_the_medians_of_the_halves(seed, n):
    values = np.sort(np.random.default_rng(seed).normal(size=n))
    summary = MatrixSummary(values[None].copy())
    for ours, theirs in NUMPY.items():
        expected = np.quantile(values, [0.25, 0.75], method=theirs)
        assert_allclose(summary.quartiles(ours)[::2, 0], expected, atol=1e-12, err_msg=ours)
    for name, half in (("hinges", (n + 1) // 2), ("halves", max(n // 2, 1))):
        expected = np.median(values[:half]), np.median(values[-half:])
        assert_allclose(summary.quartiles(name)[::2, 0], expected, atol=1e-12)


@given(seeds, shapes, st.sampled_from([1, 2, 7, 50, 400, 700]))
def test_sliding_windows_equal_windows_written_out(seed, shape, width):
    random = np.random.default_rng(seed)
    values = SHAPES[shape](random, 900)
    values[np.isinf(values)] = np.nan
    values[random.integers(900)] = 1e15  # a wild value must leave no trace once it has gone by
    place, cut = np.arange(900), random.integers(900)
    starts = np.maximum(place - width, np.where(place < cut, 0, cut))
    ends = np.minimum(place + random.choice([0, width]), np.where(place < cut, cut, 900))
    quick, slow = WindowSummary(values, starts, ends), window_matrix(values, starts, ends)
    assert_array_equal(quick.count, slow.count)
    assert_array_equal(quick.quartiles(), slow.quartiles())
    for a, b in ((quick, slow), (quick.distances(quick.median), slow.distances(slow.median))):
        assert_array_equal(a.median, b.median)
        assert_allclose(a.sd(), b.sd(), rtol=1e-9)
        assert_allclose(a.mean, b.mean, rtol=1e-9, atol=1e-9)


@given(seeds, shapes, st.integers(0, 5000))
def test_compiled_primitives_equal_their_numpy_forms(seed, shape, n):
    random = np.random.default_rng(seed)
    values, codes = SHAPES[shape](random, n), random.integers(3, size=n)
    values.flags.writeable = False
    lows, highs = np.array([-np.inf, 0.1, 1]), np.array([0, 0.1, 2])
    for name, arguments in (
        ("sieve", (lows, highs)),
        ("outside", (lows, highs, codes)),
        ("outside", (lows, highs, None)),
    ):
        plain = getattr(passes, name).__wrapped__(values, *arguments)
        np.testing.assert_equal(getattr(kernels, name)(values, *arguments), plain)
    with np.errstate(invalid="ignore"):
        assert_allclose(kernels.sums(values, 9.0), passes.sums.__wrapped__(values, 9.0))
    sizes, laid = np.bincount(codes, minlength=3), np.zeros((2, n))
    kernels.scatter(values, codes, np.cumsum(sizes) - sizes, laid[0])
    scatter.scatter.__wrapped__(values, codes, np.cumsum(sizes) - sizes, laid[1])
    assert_array_equal(laid, [values[np.argsort(codes, kind="stable")]] * 2)
