import pytest
from napari.components import ViewerModel

from napari_rootseg.gui.dock import Dock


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
