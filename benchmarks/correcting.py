"""Time corrections of a large result in a real window with three views, and a table of 100,000 nuclei.

A time runs from the key until all layers hold the new slices. Painting them is the graphics card's work.
"""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import napari
import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_rootseg import Analysis, simulate_nuclei
from napari_rootseg.gui.dock import Dock
from napari_rootseg.gui.widgets.columns_table import ColumnsTable
from napari_rootseg.io.writing import write_tiff

REPEATS = 25


def milliseconds(act: Callable[[], object]) -> float:
    started = time.perf_counter()
    act()
    return 1000 * (time.perf_counter() - started)


def finish(dock: Dock) -> None:
    QTest.qWait(100)
    while dock.workspace.work.worker.is_busy:
        QTest.qWait(100)


def time_corrections(dock: Dock, folder: Path) -> None:
    tile = simulate_nuclei(1, sample="crowded", shape=(32, 128, 128), frames=1).stack
    write_tiff(folder / "large.tif", replace(tile, data=np.tile(tile.data, (1, 4, 8))))
    dock.workspace.opener.open(folder / "large.tif")
    finish(dock)
    dock.pages["Find"].buttons["nuclei"].click()
    finish(dock)
    dock.show_tab("Correct")
    dock.pages["Correct"].result.edit_button.click()
    finish(dock)
    editor = dock.workspace.corrector.editor
    print(f"{editor.result.counts[0]:,} nuclei in 32 x 512 x 1024\n| Correction | Median, ms | Slowest |")
    times: dict[str, list[float]] = {}

    def timed(name: str, act: Callable[[], object]) -> None:
        times.setdefault(name, []).append(milliseconds(lambda: (act(), editor.views.redraw())))
        QTest.qWait(10)

    points = np.random.default_rng(0).permutation(editor.result.points)
    for point in points[:REPEATS]:
        editor.click(point)
        timed("Delete", editor.delete)
    for point in points[:REPEATS]:
        editor.go_to(point)
        editor.views.redraw()
        timed("Add", lambda point=point: editor.click(point))
    for point in points[REPEATS : 2 * REPEATS]:
        editor.click(point)
        editor.views.redraw()
        timed("Split", editor.split)
    for _ in range(REPEATS):
        timed("Undo", editor.undo)
    alone = Analysis(editor.analysis.stack)
    alone.adopt(editor.result)
    for point in points[2 * REPEATS : 3 * REPEATS]:
        for name, correct in (
            ("Delete", alone.remove_nucleus),
            ("Add", alone.add_nucleus),
            ("Split", alone.split_nucleus),
        ):
            took = milliseconds(lambda correct=correct, point=point: (correct(point), slices_at(alone, point)))
            times.setdefault(f"{name}, without napari", []).append(took)
    for name, each in times.items():
        print(f"| {name} | {np.median(each):.0f} | {max(each):.0f} |")


def slices_at(analysis: Analysis, point: np.ndarray) -> list[np.ndarray]:
    labels = analysis.result.lazy_labels
    _, z, y, x = point.astype(int)
    return [labels[z], labels[:, y], labels[:, :, x]]


def time_table() -> None:
    table = ColumnsTable(300, "")
    table.show()
    columns = {f"column {number}": each for number, each in enumerate(np.random.default_rng(0).random((40, 100_000)))}
    acts = {
        "Fill": lambda: table.show_columns(columns),
        "Sort": lambda: table.sortByColumn(3, Qt.SortOrder.DescendingOrder),
        "Go to a row": lambda: table.select(np.array([77_777])),
        "Select all": lambda: (table.selectAll(), table.selected),
    }
    for name, act in acts.items():
        print(f"| Table: {name} | {milliseconds(lambda act=act: (act(), table.repaint())):.0f} | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ROOTSEG_HOME"] = home
        viewer = napari.Viewer()
        time_corrections(viewer.window.add_plugin_dock_widget("napari-rootseg")[1], Path(home))
        time_table()
        viewer.close()
