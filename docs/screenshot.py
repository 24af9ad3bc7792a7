"""Make the README's picture. It needs a display."""

from pathlib import Path

import napari
from qtpy.QtTest import QTest

from napari_rootseg.gui.welcome import welcome

viewer = napari.Viewer()
viewer.window.set_geometry(0, 0, 1366, 768)
dock = welcome(viewer, None, None)
dock.find_panel.roots_button.click()
while dock.worker.is_busy:
    QTest.qWait(100)
dock.tabs.setCurrentIndex(1)
viewer.layers["simulated scan: roots"].visible = False
viewer.dims.ndisplay = 3
viewer.scene.camera.set_view_direction((0, 1, 0), (-1, 0, 0))
viewer.scene.camera.zoom = 9
QTest.qWait(3000)
viewer.screenshot(str(Path(__file__).with_name("dock.png")), canvas_only=False, flash=False)
