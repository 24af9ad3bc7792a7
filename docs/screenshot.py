"""Make the manual's pictures, from simulated stacks. It needs a display."""

import os
import tempfile
from pathlib import Path

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer

from napari_rootseg import simulate_nuclei
from napari_rootseg.gui.dock import Dock
from napari_rootseg.gui.welcome import welcome
from napari_rootseg.io.writing import write_tiff


def settle(dock: Dock) -> None:
    loop = QEventLoop()
    timer = QTimer(interval=1500, timeout=lambda: dock.workspace.work.worker.is_busy or loop.quit())
    timer.start()
    loop.exec()


def save(viewer: napari.Viewer, dock: Dock, name: str) -> None:
    settle(dock)
    viewer.screenshot(str(Path(__file__).with_name(name)), canvas_only=False, flash=False)


def roots(viewer: napari.Viewer, dock: Dock) -> None:
    dock.pages["Find"].buttons["roots"].click()
    settle(dock)
    dock.show_tab("Correct")
    viewer.layers["simulated scan: roots"].visible = False
    viewer.dims.ndisplay = 3
    viewer.scene.camera.set_view_direction((0, 1, 0), (-1, 0, 0))
    viewer.scene.camera.zoom = 9
    save(viewer, dock, "dock.png")


def nuclei(viewer: napari.Viewer, dock: Dock, file: Path) -> None:
    write_tiff(file, simulate_nuclei(3, shape=(20, 150, 300), sample="markers", frames=8, drift=0.3).stack)
    viewer.dims.ndisplay = 2
    viewer.layers.clear()
    dock.workspace.opener.open(file)
    settle(dock)
    dock.pages["Find"].buttons["nuclei"].click()
    settle(dock)
    dock.show_tab("Measure")
    dock.pages["Measure"].nuclei.measure_button.click()
    settle(dock)
    dock.pages["Measure"].nuclei.show_page("Events")
    dock.workspace.go_to(np.array([7, 10, 75, 150]))
    save(viewer, dock, "nuclei.png")


with tempfile.TemporaryDirectory() as folder:
    os.environ["ROOTSEG_HOME"] = folder  # The pictures show the defaults.
    window = napari.Viewer()
    window.window.set_geometry(0, 0, 1366, 768)
    opened = welcome(window, None, None)
    roots(window, opened)
    nuclei(window, opened, Path(folder, "simulated root.tif"))
