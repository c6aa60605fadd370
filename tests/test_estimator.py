"""CertifiedClustering behaves as scikit-learn's users expect."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from certify import CertifiedClustering

pytestmark = pytest.mark.quick

IRIS = load_iris().data


# KMeans has the same two excuses.
EXCUSES = dict.fromkeys(
    ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"],
    "repeating rows may number the same clusters differently",
)


@parametrize_with_checks([CertifiedClustering(gap=0.5)], expected_failed_checks=lambda _: EXCUSES)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("metric", "name"), [("euclidean", "euclidean"), ("manhattan", "cityblock"), ("cosine", "cosine")]
)
def test_new_points_are_measured_in_the_fitted_metric(metric, name):
    model = CertifiedClustering(3, "kmedian", metric=metric).fit(IRIS[::2])
    distances = cdist(IRIS[1::2], model.cluster_centers_, name)
    assert np.allclose(model.transform(IRIS[1::2]), distances)
    assert np.array_equal(model.predict(IRIS[1::2]), distances.argmin(axis=1))
    assert np.array_equal(model.predict(IRIS[::2]), model.labels_)
    assert model.score(IRIS[::2]) == pytest.approx(-model.inertia_)


def test_precomputed_distances_to_the_same_candidates():
    model = CertifiedClustering(3, metric="precomputed").fit(cdist(IRIS, IRIS))
    assert model.center_indices_.tolist() == [7, 78, 120]
    assert model.predict(cdist(IRIS[[120, 7]], IRIS)).tolist() == [2, 0]


def test_a_pipeline_passes_weights_and_names():
    frame, weights = pd.DataFrame(IRIS, columns=list("abcd")).rename(index=str), np.arange(150) % 3
    pipeline = make_pipeline(StandardScaler(), CertifiedClustering(3, centers="data"))
    pipeline.set_output(transform="pandas").fit(frame, certifiedclustering__sample_weight=weights)
    certificate = pipeline[-1].certificate_
    assert certificate.center_names == [str(index) for index in certificate.center_indices]
    assert pipeline.score(frame, sample_weight=weights) == pytest.approx(-certificate.upper_bound)
    assert pipeline.transform(frame).shape == (150, 3)


def test_standardizing_holds_for_new_rows_too():
    model, scaled = (
        CertifiedClustering(3, gap=0.5, standardize=True).fit(IRIS),
        StandardScaler().fit_transform(IRIS),
    )
    assert np.allclose(model.transform(IRIS[::7]), cdist(scaled[::7], model.cluster_centers_))
    assert np.array_equal(model.predict(IRIS[::7]), model.labels_[::7])
