import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from napari_rootseg import detect_nuclei, segment_roots, simulate_nuclei, simulate_roots

# Torch's optimisers import it, and its LLVM crashes a process that has drawn with Mesa's. The dock trains in another.
sys.modules["triton"] = None

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests with a real window share the screen and its focus, so one process runs them all."""
    for item in items:
        if "make_napari_viewer" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("windows"))


@pytest.fixture(autouse=True)
def user_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ROOTSEG_HOME", str(folder := tmp_path_factory.mktemp("user")))
    return folder


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("ROOTSEG_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data is not here; set ROOTSEG_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def plant():
    return simulate_roots(3, shape=(31, 70, 65), contrast=15, plant="between")


@pytest.fixture(scope="session")
def tissue():
    return simulate_nuclei(3, shape=(15, 90, 101), frames=2)


@pytest.fixture(scope="session")
def roots(plant):
    return segment_roots(plant.scan)


@pytest.fixture(scope="session")
def nuclei(tissue):
    return detect_nuclei(tissue.stack, diameter=tissue.diameter)
