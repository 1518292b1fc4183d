import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from farout.stats.gap import gaps
from farout.stats.gap.ends import Ends, opposite
from farout.stats.gap.fences import Body
from farout.stats.matrix import MatrixSummary


@given(st.integers(20, 200_000), st.floats(0, 1), st.integers(0, 2**32 - 1))
def test_a_gap_at_any_depth_is_located_exactly_at_either_end(n, share, seed):
    depth = max(int(share * gaps.deepest(np.array(n))), 1)
    values = np.random.default_rng(seed).random(n)
    values[:depth] += 30
    ends = Ends(MatrixSummary(np.array([values, -values])))
    depths = gaps.ladder(ends.count)
    median = np.median(values) * np.array([-1, 1, 1, -1])
    hinge = np.quantile(values, [0.25, 0.75, 0.75, 0.25]) * np.sign(median)
    rungs = ends.every(depths)
    body = Body(hinge, median, -opposite(hinge), -opposite(rungs[0]), np.zeros(4))
    end, inner = gaps.wide_gaps(ends, ends.count, depths, rungs, body, np.full(4, 5))
    assert sorted(zip(end, inner, strict=True)) == [(1, depth), (2, depth)]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 7)), min_size=1, max_size=20))
def test_ends_answer_as_a_sorted_list_would(questions):
    values = np.random.default_rng(0).integers(-3, 4, (3, 8)).astype(float)
    outward = -np.sort(-np.vstack([-values, values]))
    end, depth = np.array(questions).T
    ends = Ends(MatrixSummary(values))
    expected = outward[end, depth]
    assert np.array_equal(ends.at(end, depth[None])[0], expected)
    reaching = (outward[end] >= expected[:, None]).sum(axis=1)
    assert np.array_equal(ends.reaching(end, expected[None])[0], reaching)
