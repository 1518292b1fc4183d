import numpy as np
import pytest

import farout as fo

RATINGS = [1, 2, 3, 4, 5] * 20
RNG = np.random.default_rng(0)
COLUMNS = {
    "ages": RNG.integers(18, 91, 400),
    "readings": RNG.normal(50, 10, 400),
    "counts from zero": RNG.integers(0, 100, 400),
    "rainfall": RNG.exponential(10, 400).round(1) * (RNG.random(400) < 0.3),
    "ratings": RATINGS * 4,
}


def called_codes(values):
    findings = fo.find(np.array(values, float)).findings
    return sorted(findings["value"][["missing-value code" in r for r in findings["reason"]]])


@pytest.mark.parametrize("code", [999, -999, 9999, -1, 999.9, -9])
@pytest.mark.parametrize("column", COLUMNS)
def test_a_code_in_a_fifth_of_the_rows_is_found(column, code):
    assert called_codes([*COLUMNS[column], *[code] * 100]) == [code] * 100


@pytest.mark.parametrize(
    "codes",
    [
        [9] * 8,
        [97] + [98] * 8 + [99] * 8,
        [-9] * 8 + [-8] * 8 + [-1] * 5,
        [-999] * 20 + [999] * 20 + [9999] * 9,
        [float(np.float32(999.9))] * 20,
    ],
)
def test_a_survey_may_use_several_codes(codes):
    assert called_codes(RATINGS + codes) == codes


def test_one_minus_one_is_a_code_among_large_positive_values():
    incomes = np.random.default_rng(1).lognormal(10, 1, 200).round()
    assert called_codes([*incomes, -1]) == [-1]


def test_codes_and_wild_values_do_not_hide_each_other():
    values = np.array(RATINGS + [300] + [999] * 20 + [1e6])
    assert np.array_equal(fo.find(values).mask, values > 5)
    assert called_codes(values) == [999] * 20


@pytest.mark.parametrize(
    "values",
    [
        [-1] * 20 + [1] * 80,
        [-1] * 20 + [0] * 30 + [1] * 50,
        [499, 599, 699, 799] * 10 + [999] * 5,
        [9.99, 19.99, 29.99, 49.99] * 10 + [99.99] * 5,
        list(range(100)) * 3,
        list(range(1000)),
        np.minimum(np.random.default_rng(2).normal(90, 10, 200).round(), 99),
        np.random.default_rng(3).normal(4, 3, 200).round(),
        [999] * 60 + [1, 2, 3, 4] * 10,
    ],
    ids=range(9),
)
def test_honest_nines_and_minus_ones_pass(values):
    assert not fo.find(np.array(values, float)).mask.any()
