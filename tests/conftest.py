import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, database=None, deadline=None)
settings.load_profile("repeatable")

# Each core already has a worker, so threads inside one would only wait for each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")

gc.set_threshold(50_000)


def pytest_collection_finish():
    """Spare the garbage collector from walking the libraries and all the tests again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's graphs and data, which is not part of the project."""
    folder = os.environ.get("SYMID_CORPUS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SYMID_CORPUS does not name the corpus folder")
    return Path(folder)
