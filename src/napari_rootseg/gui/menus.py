"""The commands in napari's Layers menus. Each opens the dock, and presses a button in it."""

import inspect

import napari

from napari_rootseg.gui.dock import Dock
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.roots.task import ROOTS


def find_roots(viewer: napari.Viewer) -> None:
    (dock := _dock(viewer)).show_page(dock.find_panel)
    dock.find_panel.run(ROOTS)


def find_nuclei(viewer: napari.Viewer) -> None:
    (dock := _dock(viewer)).show_page(dock.find_panel)
    dock.find_panel.run(NUCLEI)


def annotate(viewer: napari.Viewer) -> None:
    (dock := _dock(viewer)).show_page(dock.annotate_panel)


def measure(viewer: napari.Viewer) -> None:
    (dock := _dock(viewer)).show_page(dock.measure_panel)


def _dock(viewer: napari.Viewer) -> Dock:
    frame, dock = inspect.unwrap(viewer).window.add_plugin_dock_widget("napari-rootseg")
    frame.show()
    return dock
