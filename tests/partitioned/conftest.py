import pytest

from certify.solver.streamed import sampling, shard_bound

pytest.importorskip("dask.dataframe")


@pytest.fixture(autouse=True)
def few_rows_count_as_many(monkeypatch):
    monkeypatch.setattr(sampling, "PARAMS", sampling.PARAMS._replace(rows=1000))
    monkeypatch.setattr(shard_bound, "PARAMS", shard_bound.PARAMS._replace(rows=1000))
