"""Audits of pipelines, against scikit-learn's own numbers."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union

import certify
from certify.readers.pipelines import arithmetic

pytestmark = pytest.mark.quick

NUMBERS, QUICK = ["age", "income"], {"gap": 1.0}


def customers(n=60):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "customer": [f"c{row}" for row in range(n)],
            "age": rng.integers(18, 80, n),
            "income": rng.lognormal(10, 1, n).round(),
            "plan": rng.choice(["gold", "basic", "rare"], n, p=[0.5, 0.45, 0.05]),
            "grade": rng.integers(1, 4, n),
            "member": rng.random(n) < 0.5,
        }
    )
    frame.loc[[3, 7], "income"], frame.loc[[5], "plan"] = np.nan, np.nan
    return frame


def numeric(*steps):
    return make_column_transformer((make_pipeline(SimpleImputer(strategy="median"), *steps), NUMBERS))


def encoded(*steps, columns=("plan", "grade", "member")):
    parts = [(make_pipeline(*steps), list(columns)), (pre.StandardScaler(), ["age"])]
    return make_column_transformer(*parts)


TRANSFORMERS = {
    "standard": numeric(pre.StandardScaler()),
    "min-max": numeric(pre.MinMaxScaler(clip=True)),
    "robust": numeric(pre.RobustScaler(), pre.MaxAbsScaler(), pre.Normalizer()),
    "logarithm": numeric(pre.FunctionTransformer(np.log1p), pre.StandardScaler(with_mean=False)),
    "power": numeric(pre.PowerTransformer("box-cox"), pre.PowerTransformer()),
    "projection": numeric(make_union(pre.StandardScaler(), PCA(1, whiten=True))),
    "indicator": make_column_transformer((SimpleImputer(add_indicator=True), slice("age", "income"))),
    "one-hot": encoded(pre.OneHotEncoder(handle_unknown="ignore")),
    "infrequent": encoded(pre.OneHotEncoder(drop="first", min_frequency=5)),
    "filled": encoded(
        SimpleImputer(strategy="constant", fill_value="none"), pre.OrdinalEncoder(), columns=["plan"]
    ),
    "remainder": make_column_transformer(("drop", ["customer", "income", "plan"]), remainder="passthrough"),
}


def fitted(transformer, frame):
    return make_pipeline(transformer, KMeans(3, n_init=1, random_state=0)).fit(frame)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_the_proof_holds_the_steps_and_verifies_against_the_table(name, tmp_path):
    frame, proof = customers(), tmp_path / "a.proof"
    pipeline = fitted(TRANSFORMERS[name], frame)
    audit = certify.audit(frame, pipeline, **QUICK)
    assert audit.upper_bound == pytest.approx(pipeline[-1].inertia_, rel=1e-9)
    assert audit.labels.tolist() == pipeline[-1].labels_.tolist()
    certify.save(audit, proof)
    frame.to_csv(tmp_path / "a.csv", index=False, na_rep="NA")
    assert certify.verify(proof, tmp_path / "a.csv").valid
    new = frame.assign(age=frame["age"][::-1].to_numpy())
    assert certify.load(proof, frame).predict(new).tolist() == pipeline.predict(new).tolist()
    assert "other data" in certify.verify(proof, new).reason


def test_results_keep_the_users_identifiers_titles_and_units():
    frame = customers()
    pipeline = fitted(numeric(pre.StandardScaler()), frame)
    audit = certify.audit(frame, pipeline, id="customer", **QUICK)
    table, groups = certify.profiles(audit), frame.groupby(pipeline[-1].labels_)
    assert table[NUMBERS].to_numpy() == pytest.approx(groups[NUMBERS].mean().to_numpy())
    assert table["typical"].str.fullmatch(r"c\d+(, c\d+)*").all()
    assert "imputed, scaled" in str(audit)


def test_an_unknown_category_is_named():
    frame = customers()
    audit = certify.audit(frame, fitted(TRANSFORMERS["infrequent"], frame), **QUICK)
    with pytest.raises(certify.InputError, match=r"column 'plan': the pipeline knows no category 'tin'"):
        audit.predict(frame.assign(plan="tin"))


def test_a_step_that_no_proof_can_hold_is_verified_against_the_pipelines_output(tmp_path):
    frame = customers()
    pipeline = fitted(make_column_transformer((KNNImputer(), NUMBERS)), frame)
    audit = certify.audit(frame, pipeline, weights="grade", **QUICK)
    certify.save(audit, tmp_path / "a.proof")
    assert certify.verify(tmp_path / "a.proof", pipeline[:-1].transform(frame)).valid
    assert "pipeline[:-1].transform(data)" in certify.verify(tmp_path / "a.proof", frame).reason
    assert "KNNImputer" in str(audit)
    assert audit.predict(frame).tolist() == pipeline.predict(frame).tolist()
    assert set(NUMBERS) < set(certify.profiles(audit).columns)


def test_two_kinds_of_missing_category_and_an_array_for_a_frame():
    frame = customers().astype({"plan": object})
    frame.loc[0, "plan"] = None
    for data, pipeline in (
        (frame, fitted(encoded(pre.OneHotEncoder()), frame)),
        (frame[["age", "grade"]].to_numpy(), fitted(pre.StandardScaler(), frame[["age", "grade"]])),
    ):
        assert certify.audit(data, pipeline, **QUICK).upper_bound == pytest.approx(pipeline[-1].inertia_)


def test_texts_and_arrays_and_clusterers_without_centres():
    texts = ["red apple", "green apple", "fast car", "red car", "slow car", "apple pie"]
    pipeline = fitted(TfidfVectorizer(), texts)
    assert certify.audit(texts, pipeline, **QUICK).upper_bound == pytest.approx(pipeline[-1].inertia_)
    points = customers()[["age", "grade"]].to_numpy()
    pipeline = make_pipeline(pre.StandardScaler(), AgglomerativeClustering(3)).fit(points)
    scaled = certify.audit(pipeline[0].transform(points), pipeline[-1].labels_, **QUICK)
    assert certify.audit(points, pipeline, **QUICK).upper_bound == scaled.upper_bound


@pytest.mark.parametrize(
    "steps",
    [[["exec", [], "x"]], [["add", [0], 1]], [["number", []]], [["number", [], "age"], ["add", [0], {}]], 7],
)
def test_a_damaged_transform_does_not_verify(steps, tmp_path):
    frame = customers()
    certify.save(certify.audit(frame, fitted(TRANSFORMERS["standard"], frame), **QUICK), tmp_path / "a")
    with zipfile.ZipFile(tmp_path / "a") as good, zipfile.ZipFile(tmp_path / "b", "w") as bad:
        header = json.loads(good.read("header.json")) | {"transform": {"steps": steps, "outputs": [0]}}
        for member in good.namelist():
            bad.writestr(member, json.dumps(header) if member == "header.json" else good.read(member))
    assert "malformed" in certify.verify(tmp_path / "b", frame).reason


def test_keywords_that_the_pipeline_overrules_are_refused():
    frame = customers()
    pipeline = fitted(TRANSFORMERS["standard"], frame)
    with pytest.raises(certify.InputError, match="columns doesn't apply to a pipeline"):
        certify.audit(frame, pipeline, columns=NUMBERS)
    with pytest.raises(certify.InputError, match="ColumnTransformer can't take the data"):
        certify.audit(frame.drop(columns="age"), pipeline)


def test_the_logarithms_and_powers_are_right_to_the_last_digits():
    values = np.geomspace(1e-200, 1e200, 2001)
    assert arithmetic.log(values) == pytest.approx(np.log(values), rel=1e-15)
    values = np.geomspace(1e-3, 1e6, 500)
    for exponent in (-1.7, 1e-9, 0.3, 2.5):
        exact = np.expm1(exponent * np.log(values)) / exponent
        assert arithmetic.box_cox(values, exponent) == pytest.approx(exact, rel=1e-13)
