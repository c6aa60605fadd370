import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public benchmark data, which docs/benchmarks.md describes."""
    if "CERTIFY_DATA" not in os.environ:
        pytest.skip("CERTIFY_DATA is not set")
    return Path(os.environ["CERTIFY_DATA"])
