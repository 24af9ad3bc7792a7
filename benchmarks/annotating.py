"""Time a click that adds and saves a point, and a change of slice, with 100 and with 100,000 points. Needs a display.

"Whole" runs from the event until all three views are painted. "Ours" is the part of that outside napari, vispy and Qt's
painting: the edit, the save, the geometry and the tables. The exit status is 1 if, in the time-lapse, "whole" grows
more than 1.5 times or "ours" exceeds 30 ms.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.qt import QtViewer
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_rootseg.gui.annotations.editor import AnnotationEditor
from napari_rootseg.gui.views.linked import LinkedViews
from napari_rootseg.gui.views.slice_layer import SliceLayer
from napari_rootseg.gui.welcome import welcome
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.stack import Stack
from napari_rootseg.nuclei.marks import new_marks

CASES = {
    "100 time points of 32 x 512 x 1024": (100, 32, 512, 1024),
    "one volume of 200 x 1024 x 1024": (1, 200, 1024, 1024),
}
COUNTS, SPACING, RADIUS = (100, 100_000), (2.0, 0.6, 0.6), 3.2
MOST_GROWTH, MOST_MILLISECONDS = 1.5, 30


class Stopwatch:
    """Adds up the time in our entry points, less that in the calls which hand their results to napari."""

    def __init__(self) -> None:
        self.seconds, self._since, self._stack = 0.0, 0.0, [False]
        for owner, name in ((AnnotationEditor, "mark"), (LinkedViews, "redraw"), (LinkedViews, "move_to")):
            self._watch(owner, name, True)
        for owner, name in ((SliceLayer, "draw"), (LinkedViews, "_set_slices")):
            self._watch(owner, name, False)

    def _watch(self, owner: type, name: str, is_ours: bool) -> None:
        original = getattr(owner, name)

        def timed(*arguments: Any, **options: Any) -> Any:
            self._lap()
            self._stack.append(is_ours)
            try:
                return original(*arguments, **options)
            finally:
                self._lap()
                self._stack.pop()

        setattr(owner, name, timed)

    def _lap(self) -> None:
        now = time.perf_counter()
        self.seconds += (now - self._since) * self._stack[-1]
        self._since = now


def measure(shape: tuple[int, ...], count: int, repeats: int, stopwatch: Stopwatch, folder: Path) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    data = np.broadcast_to(rng.integers(0, 255, shape[1:], np.uint8), shape)
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    dock = welcome(viewer, Stack(data, Layout("TZYX", shape, "uint8", SPACING, "um"), "a", folder / "a.tif"), None)
    dock.show_tab("Correct")
    dock.pages["Correct"].nuclei.edit_button.click()
    editor, coords = dock.workspace.annotator.editor, rng.uniform(0, np.subtract(shape, 1), (count, 4))
    coords[:, 0] = np.arange(count) % shape[0]
    editor.add(new_marks(coords, RADIUS))
    editor.document.store.write_files()
    QTest.qWait(1500)
    canvas = next(each for each in dock.window().findChildren(QtViewer) if each.viewer is viewer).canvas.native

    def median_times(act: Callable[[int], None]) -> list[float]:
        times = []
        for index in range(repeats):
            start, stopwatch.seconds = time.perf_counter(), 0
            act(index)
            for _ in range(3):  # The redraw, then the painting that it asks for.
                QApplication.processEvents()
            times.append((time.perf_counter() - start, stopwatch.seconds))
        return [1000 * statistics.median(column) for column in zip(*times, strict=True)]

    def click(_index: int) -> None:
        where = canvas.rect().center() + QPoint(*rng.integers(-60, 60, 2).tolist())
        QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier, where)

    times = {
        "add": median_times(click),
        "slice": median_times(lambda index: viewer.dims.set_current_step(1, index % 30)),
    }
    if editor.table.counts.total() != count + repeats:
        raise SystemExit("Some clicks added no point.")
    dock.close()
    viewer.close()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=25)
    repeats, stopwatch, passed = parser.parse_args().repeats, Stopwatch(), True
    print("| Stack | Action | Whole, ms: 100 points | 100,000 | Ratio | Ours, ms: 100 points | 100,000 |")
    print("|---|---|---|---|---|---|---|")
    for case, shape in CASES.items():
        results = []
        for count in COUNTS:
            with tempfile.TemporaryDirectory() as folder:
                results.append(measure(shape, count, repeats, stopwatch, Path(folder)))
        for action in results[0]:
            (few, few_ours), (many, many_ours) = (result[action] for result in results)
            cells = f"{few:.0f} | {many:.0f} | {many / few:.2f} | {few_ours:.1f} | {many_ours:.1f}"
            print(f"| {case} | {action} | {cells} |", flush=True)
            passed &= shape[0] == 1 or (many <= MOST_GROWTH * few and many_ours <= MOST_MILLISECONDS)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
