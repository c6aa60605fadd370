import math
from itertools import combinations, product

import numpy as np
import pytest

import certify
from tests.stability.cases import certificate_at


def gamma_by_definition(points, labels):
    means = {label: points[labels == label].mean(axis=0) for label in set(labels.tolist())}
    norm = np.linalg.norm(points - [means[label] for label in labels], 2)
    return min(
        np.linalg.norm(means[a] - means[b])
        / ((labels == a).sum() ** -0.5 + (labels == b).sum() ** -0.5)
        / norm
        for a, b in combinations(means, 2)
    )


@pytest.mark.parametrize(("n", "d"), [(60, 1), (200, 5), (30, 90), (500, 450)])
def test_weights_count_as_copies_and_neither_scale_nor_shift_matters(n, d):
    rng = np.random.default_rng(n)
    points, weights = (
        rng.integers(0, 500, (n, d)).astype(float),
        np.append([1] * 4, rng.integers(0, 4, n - 4)),
    )
    for data in (points, points * 2.0**-40, points + 1e12):
        certificate = certificate_at(data, range(4), weights=weights)
        result = certify.separation(certificate)
        expected = gamma_by_definition(points.repeat(weights, axis=0), certificate.labels.repeat(weights))
        assert (result.gamma, result.threshold) == (pytest.approx(expected), 6)


def test_no_optimum_is_above_the_ceiling():
    for seed in range(25):
        points = np.random.default_rng(seed).standard_t(2, (7, 1 + seed % 3))
        k = 2 + seed % 2
        member = np.eye(k)[list(product(range(k), repeat=7))]
        explained = np.square(member.transpose(0, 2, 1) @ points).sum(axis=2) / member.sum(axis=1).clip(1)
        labels = member[explained.sum(axis=1).argmax()].argmax(axis=1)
        result = certify.separation(certify.solve(points, k, objective="kmeans"))
        assert gamma_by_definition(points, labels) <= result.ceiling


@pytest.mark.parametrize(
    ("k", "keywords", "gamma"), [(1, {}, math.inf), (4, {}, math.inf), (2, {"metric": "precomputed"}, None)]
)
def test_cases_where_it_does_not_apply(k, keywords, gamma):
    result = certify.separation(certify.solve(1 - np.eye(4), k, **keywords))
    assert (result.gamma, result.applies) == (gamma, False)
    assert "does not apply" in result.statement
