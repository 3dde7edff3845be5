import os
import shutil
from importlib.util import find_spec

import pytest


@pytest.fixture(scope="session")
def with_graphviz():
    if not (shutil.which("dot") and find_spec("graphviz")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("Graphviz is not installed")


@pytest.fixture
def without_dot(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
