"""Nikon ND2. Each stage position is a scene."""

import threading
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import nd2
import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.formats.scene import MISSING, Scene
from napari_rootseg.io.layout import Layout, calibration
from napari_rootseg.io.lazy import from_parts


def scenes(path: Path) -> list[Scene]:
    with nd2.ND2File(path) as file:
        sizes = {axis: size for axis, size in file.sizes.items() if axis != "P"}
        channels = file.metadata.channels or []
        frames = file.loop_indices
        if len(frames) > file.attributes.sequenceCount:
            raise RootsegError(f"{path}: {MISSING}")
        # An axis that is not calibrated has the size 1.
        is_calibrated = all(all(channel.volume.axesCalibrated) for channel in channels)
        spacing, unit = calibration([is_calibrated * size for size in file.voxel_size()[::-1]], ["um"] * 3)
        firsts = {at.get("T", 0): number for number, at in reversed(list(enumerate(frames)))}
        stamps = [_milliseconds(file, firsts[t]) / 60_000 for t in sorted(firsts)] if len(firsts) > 1 else []
        names = tuple(channel.channel.name for channel in channels)
        layout = Layout(
            "".join(sizes),
            tuple(sizes.values()),
            file.dtype.name,
            spacing,
            unit,
            rgb="S" in sizes,
            channel_names=names,
        ).stamped(stamps)
        return [Scene("", layout, partial(_open, path, position, layout)) for position in range(file.sizes.get("P", 1))]


def _milliseconds(file: nd2.ND2File, frame: int) -> float:
    """The oldest files have no such record."""
    metadata = file.frame_metadata(frame)
    return 0 if isinstance(metadata, dict) else metadata.channels[0].time.relativeTimeMs


def _open(path: Path, position: int, layout: Layout) -> Any:
    file = nd2.ND2File(path)
    lock = threading.Lock()
    loops = [axis for axis in layout.axes if axis not in "CYXS"]
    numbers = {
        tuple(at[axis] for axis in loops): number
        for number, at in enumerate(file.loop_indices)
        if at.get("P", 0) == position
    }

    def frame(at: tuple[int, ...]) -> np.ndarray:
        with lock:
            return file.read_frame(numbers[at] if loops else position).reshape(layout.shape[len(loops) :]).copy()

    data = from_parts(layout.shape, layout.dtype, len(loops), frame)
    weakref.finalize(data, file.close)
    return data
