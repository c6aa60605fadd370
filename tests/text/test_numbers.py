import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certify.text.numbers import about, down, interval, percent_down, percent_up, up


def exact(text):
    return Fraction(text.replace(",", "").removesuffix("%"))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.floats(0, allow_infinity=False), st.integers(2, 8))
def test_printed_bounds_enclose_the_number_tightly(value, digits):
    """In exact arithmetic, at every scale, a lower bound never prints higher nor an upper bound lower."""
    low, high = exact(down(value, digits)), exact(up(value, digits))
    assert low <= Fraction(value) <= high
    assert high - low <= Fraction(value) / 10 ** (digits - 1)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(0, 1))
def test_printed_shares_enclose_the_share(share):
    assert float(exact(percent_down(share)) / 100) <= share <= float(exact(percent_up(share)) / 100)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (down(1550461.0), "1,550,461"),
        (down(123456789.9), "123,456,789"),
        (up(83.9100001), "83.91001"),
        (up(9.99999999), "10"),
        (up(1.5e-20), "1.500001e-20"),
        (down(-0.0), "0"),
        (up(math.inf), "infinite"),
        (about(-1234.56), "-1,235"),
        (percent_down(141 / 150), "94%"),
        (percent_down(0.99999), "99.9%"),
        (percent_up(1.01e-4), "0.011%"),
        (interval(2, 2), "2"),
        (interval(1.00812, 1.00834), "between 1.008 and 1.009"),
        (interval(3, math.inf), "at least 3"),
    ],
)
def test_numbers_read_as_people_write_them(text, expected):
    assert text == expected
