"""Starting napari, in an order of imports that works on every system."""

import os
import sys
from pathlib import Path

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.results.loading import read_anything


def launch(path: Path | None, read_options: ReadOptions) -> None:
    stack, result = read_anything(path, read_options) if path else (None, None)
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise RootsegError(
            "napari needs a screen, and there is none here. The other commands work without: see rootseg --help."
        )
    if sys.platform == "win32":
        import torch  # noqa: F401  On Windows, torch's libraries can fail to load after Qt's.
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise RootsegError(f'napari needs Qt ({error}). Install it with: pip install "napari[pyqt6]"') from error
    import napari

    from napari_rootseg.gui.welcome import welcome

    dock = welcome(napari.Viewer(title="napari: RootSeg"), stack, read_options.channel, result)
    dock.window().showMaximized()
    napari.run()
