"""Logarithms and powers from + − × ÷ alone, so that every machine gets the same digits, as numpy's own don't."""

import numpy as np

from certify_lp.runtime.arrays import Floats

_LN2 = 0.6931471805599453
_TERMS = 20  # Both series have then converged to the last digit.


def log(values: Floats) -> Floats:
    """By the series of artanh, for mantissas between √½ and √2."""
    mantissas, exponents = np.frexp(np.where(values > 0, values, np.nan))
    is_small = mantissas < 0.7071
    mantissas, exponents = mantissas * (1 + is_small), exponents - is_small
    ratios, series = (mantissas - 1) / (mantissas + 1), np.zeros(len(values))
    for term in reversed(range(_TERMS)):
        series = series * ratios * ratios + 1 / (2 * term + 1)
    return np.asarray(2 * ratios * series + exponents * _LN2)


def box_cox(values: Floats, exponent: float) -> Floats:
    """(x^λ − 1) / λ, which is the logarithm for λ = 0."""
    return _expm1(exponent * log(values)) / exponent if exponent else log(values)


def yeo_johnson(values: Floats, exponent: float) -> Floats:
    return np.where(values >= 0, box_cox(1 + values, exponent), -box_cox(1 - values, 2 - exponent))


def _expm1(values: Floats) -> Floats:
    doublings = np.rint(np.nan_to_num(values).clip(-800, 800) / _LN2)
    rest, series = values - doublings * _LN2, np.zeros(len(values))
    for term in range(_TERMS, 0, -1):
        series = (series + 1) * rest / term
    return np.where(doublings == 0, series, np.ldexp(series + 1, doublings.astype(np.int32)) - 1)
