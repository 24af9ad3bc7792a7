import gc

import pytest
from napari.components import ViewerModel

from napari_rootseg.gui.dock import Dock


@pytest.fixture(scope="session", autouse=True)
def quick_collections():
    """napari collects the garbage for each layer that it removes, and would go through all that is imported."""
    import matplotlib.figure  # noqa: F401
    import napari.qt  # noqa: F401
    import torch  # noqa: F401

    gc.collect()
    gc.freeze()


@pytest.fixture
def viewer():
    """A viewer without a window, which is much quicker to make."""
    return ViewerModel()


@pytest.fixture
def dock(viewer, qtbot):
    dock = Dock(viewer)
    qtbot.addWidget(dock)
    dock.show()
    return dock


@pytest.fixture
def finish(qtbot):
    return lambda dock: qtbot.waitUntil(lambda: not dock.workspace.work.worker.is_busy, timeout=120_000)
