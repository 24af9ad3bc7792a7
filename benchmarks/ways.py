"""The ways to run a job. Each returns the work to time, which writes into a new folder every time."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path

import napari_rootseg as rootseg

DIAMETER = 6.4

stalls: list[float] = []
"""The seconds for which the dock's window did not answer, each time that it was asked."""

Work = Callable[[], object]


def new_folders(file: Path) -> Callable[[], Path]:
    numbers = itertools.count(time.time_ns())
    return lambda: file.with_name(str(next(numbers)))


def found(job: str, volume: rootseg.Volume, device: str) -> rootseg.RootSegmentation | rootseg.NucleiDetection:
    if job == "roots":
        return rootseg.segment_roots(volume, device=device)
    return rootseg.detect_nuclei(volume, diameter=DIAMETER, device=device)


def from_array(job: str, file: Path, device: str) -> Work:
    """To the mask, or to the points and labels."""
    volume = rootseg.read_volume(file)
    return lambda: getattr(found(job, volume, device), "mask" if job == "roots" else "labels")


def api_to_mask(job: str, file: Path, device: str) -> Work:
    folder = new_folders(file)
    return lambda: rootseg.save_result(found(job, rootseg.read_volume(file), device), folder())


def api(job: str, file: Path, device: str) -> Work:
    """From the file to all result files. For roots that includes the tree."""
    if job == "nuclei":
        return api_to_mask(job, file, device)
    folder = new_folders(file)
    return lambda: rootseg.save_result(found(job, rootseg.read_volume(file), device).traced(), folder())


def command_line(job: str, file: Path, device: str) -> Work:
    from napari_rootseg.cli import app

    folder, flags = new_folders(file), ["--device", device, *["--diameter", str(DIAMETER)] * (job == "nuclei")]
    return lambda: app([job, str(file), "-o", str(folder()), *flags], standalone_mode=False)


def dock(job: str, file: Path, device: str) -> Work:
    """From opening the file, through the layers, to the saved result."""
    import napari
    from qtpy.QtCore import QEventLoop, QTimer

    from napari_rootseg.gui.welcome import welcome

    viewer, folder, loop = napari.Viewer(), new_folders(file), QEventLoop()
    widget = welcome(viewer, None, None)
    widget.pages["Find"].device_box.value = device
    widget.pages["Find"].diameter_field.setText(str(DIAMETER))

    def wait(seconds: float = 0) -> None:
        # Qt's own test helpers keep Python's lock while they wait, and would starve the worker.
        end = time.perf_counter() + seconds
        while widget.workspace.work.worker.is_busy or time.perf_counter() < end:
            start = time.perf_counter()
            QTimer.singleShot(10, loop.quit)
            loop.exec()
            if widget.workspace.work.worker.is_busy and not seconds:
                stalls.append(time.perf_counter() - start - 0.01)

    def run() -> None:
        viewer.layers.clear()
        stalls.clear()
        for step in (
            lambda: widget.workspace.opener.open(file),
            getattr(widget.pages["Find"], f"{job}_button").click,
            lambda: widget.pages["Find"].result_panel.save(folder()),
        ):
            step()
            wait()
        if not widget.message.text().startswith("Saved"):
            raise SystemExit(widget.message.text())

    wait(1)
    return run


WAYS = {
    "array to array": from_array,
    "API, file to mask or labels": api_to_mask,
    "API": api,
    "command line": command_line,
    "dock": dock,
}
