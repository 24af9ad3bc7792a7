"""ImageJ's ROI files and Cell Counter's XML. Both number a stack's planes from 1: channels fastest, then z, then t."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import roifile
from defusedxml import ElementTree

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.files import replacing, safe_name
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.points.raw import RawPoints

ROI_SUFFIXES = (".roi", ".zip")


def read_rois(path: Path, layout: Layout) -> RawPoints:
    rois = roifile.roiread(path)
    coords = [_roi_coords(roi, layout, path) for roi in (rois if isinstance(rois, list) else [rois])]
    return _raw("ImageJ ROI", np.vstack(coords))


def read_cell_counter(path: Path, layout: Layout) -> RawPoints:
    root = ElementTree.parse(path).getroot()
    if root is None or root.tag != "CellCounter_Marker_File":
        raise RootsegError(f"{path}: it is not a Cell Counter file. From other programs, export the points as CSV.")
    markers = [[float(marker.findtext(f"Marker{axis}", "")) for axis in "ZYX"] for marker in root.iter("Marker")]
    planes, y, x = np.reshape(markers, (-1, 3)).T
    return _raw("Cell Counter", np.column_stack([*_time_and_depth(planes, layout), y, x]))


def write_rois(path: Path, coords: np.ndarray, layout: Layout) -> None:
    """A ROI lies on one slice, so z is rounded."""
    if not len(coords):
        raise RootsegError(f"{path}: there are no points to export, and an ImageJ ROI can't be empty.")
    t = coords[:, 0].astype(int)
    z = coords[:, 1].round().clip(0, layout.size("Z") - 1).astype(int)
    planes = (t * layout.size("Z") + z) * _channels(layout) + 1
    if path.suffix.lower() == ".roi":
        rois = [_multi_point(coords, planes, path.stem)]
    else:
        rois = [_point_roi(point[None], f"nucleus-{number:06}") for number, point in enumerate(coords, 1)]
        for roi, frame, depth, plane in zip(rois, t.tolist(), z.tolist(), planes.tolist(), strict=True):
            if _channels(layout) * layout.size("T") > 1:
                roi.z_position, roi.t_position = depth + 1, frame + 1
            else:
                roi.position = plane
    with replacing(path, path.suffix) as draft:
        roifile.roiwrite(draft, rois[0] if path.suffix.lower() == ".roi" else rois, mode="w")


def write_class_rois(path: Path, coords: np.ndarray, classes: Mapping[str, np.ndarray], volume: Volume) -> None:
    """Write a multi-point ROI of all nuclei, and one for each class that has any, for ImageJ's ROI manager."""
    depth = volume.shape[0]
    channels = len(volume.channels_at(0))
    planes = (coords[:, 0] * depth + coords[:, 1].round().clip(0, depth - 1)) * channels + 1
    groups = [("all nuclei", np.ones(len(coords), bool)), *classes.items()]
    rois = [_multi_point(coords[own], planes[own], name) for name, own in groups if own.any()]
    with replacing(path, path.suffix) as draft:
        roifile.roiwrite(draft, rois, name=[f"{at}-{safe_name(roi.name)}" for at, roi in enumerate(rois)], mode="w")


def _multi_point(coords: np.ndarray, planes: np.ndarray, name: str) -> roifile.ImagejRoi:
    roi = _point_roi(coords, name)
    roi.counters = np.zeros(len(coords), np.uint8)
    roi.counter_positions = planes.astype(np.uint32)
    return roi


def _point_roi(coords: np.ndarray, name: str) -> roifile.ImagejRoi:
    roi = roifile.ImagejRoi.frompoints(coords[:, [3, 2]].astype(float), name=name)
    roi.roitype, roi.options = roifile.ROI_TYPE.POINT, roifile.ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    return roi


def _roi_coords(roi: roifile.ImagejRoi, layout: Layout, path: Path) -> np.ndarray:
    if roi.roitype != roifile.ROI_TYPE.POINT:
        raise RootsegError(f"{path}: the ROI {roi.name!r} is not made of points. Save only point selections.")
    x, y = np.transpose(roi.coordinates())
    if roi.counter_positions is not None and roi.counter_positions.all():
        t, z = _time_and_depth(roi.counter_positions, layout)
    elif roi.z_position and (roi.t_position or layout.size("T") == 1):
        t = np.array(max(roi.t_position - 1, 0))
        z = np.array(roi.z_position - 1)
    elif roi.position:
        t, z = _time_and_depth(np.array(roi.position), layout)
    else:
        raise RootsegError(
            f"{path}: the ROI {roi.name!r} doesn't say which slice and frame it lies on. "
            "In FIJI, switch off 'Show on all slices' for the point tool, or import the table that Measure gives."
        )
    return np.column_stack(np.broadcast_arrays(t, z, y, x)).astype(float)


def _time_and_depth(planes: np.ndarray, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    return np.divmod((planes.astype(int) - 1) // _channels(layout), layout.size("Z"))


def _channels(layout: Layout) -> int:
    """ImageJ keeps 8-bit red, green and blue in one plane."""
    return 1 if layout.rgb and layout.dtype == "uint8" else layout.size("C")


def _raw(kind: str, coords: np.ndarray) -> RawPoints:
    return RawPoints(kind, dict(zip("tzyx", coords.T, strict=True)), np.arange(1, len(coords) + 1), line_word="point")
