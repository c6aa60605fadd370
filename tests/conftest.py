import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public benchmark data, which docs/benchmarks.md describes."""
    if "CERTIFY_DATA" not in os.environ:
        pytest.skip("CERTIFY_DATA is not set")
    return Path(os.environ["CERTIFY_DATA"])


@pytest.fixture
def full_disk():
    """A context in which a write fails once its file has this many bytes."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limited(room):
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    return limited


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """As at a terminal, before and after each test. A run in the background inherits an ignored SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
