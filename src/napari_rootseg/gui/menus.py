"""The commands in napari's Layers menus. Each opens the dock, and presses a button in it."""

import inspect

import napari

from napari_rootseg.gui.dock import Dock
from napari_rootseg.nuclei.task import NUCLEI
from napari_rootseg.roots.task import ROOTS


def find_roots(viewer: napari.Viewer) -> None:
    _dock(viewer, "Find").workspace.find(ROOTS)


def find_nuclei(viewer: napari.Viewer) -> None:
    _dock(viewer, "Find").workspace.find(NUCLEI)


def annotate(viewer: napari.Viewer) -> None:
    _dock(viewer, "Correct")


def measure(viewer: napari.Viewer) -> None:
    _dock(viewer, "Measure")


def _dock(viewer: napari.Viewer, tab: str) -> Dock:
    frame, dock = inspect.unwrap(viewer).window.add_plugin_dock_widget("napari-rootseg")
    frame.show()
    dock.show_tab(tab)
    return dock
