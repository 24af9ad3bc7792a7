"""Where a layer lies in the viewer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.transforms import CompositeAffine

from napari_rootseg.io.volume import Triple, Unit

LayerData = tuple[Any, dict[str, Any], str]

_FILLED = 0.95

PLACEMENT_PROPERTIES = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


def placement(has_time: bool, spacing: Triple | None, unit: Unit | None, origin: Triple) -> dict[str, Any]:
    """Return the properties that put a ([t,] z, y, x) layer in true proportions."""
    return {
        "scale": (1.0,) * has_time + tuple(spacing or (1.0, 1.0, 1.0)),
        "translate": (0.0,) * has_time + tuple(origin),
        "units": ("pixel",) * has_time + ((spacing and unit) or "pixel",) * 3,
        "axis_labels": tuple("tzyx"[not has_time :]),
    }


def placement_on(image: Layer, upscale: Any = 1) -> dict[str, Any]:
    """Return the properties that lay a result exactly over `image`, with `upscale` voxels along each of its voxels."""
    properties = {name: getattr(image, name) for name in PLACEMENT_PROPERTIES}
    size = np.r_[np.ones(image.ndim - 3), np.ones(3) / upscale]
    to_physical = CompositeAffine(image.scale, image.translate, rotate=image.rotate, shear=image.shear)
    return properties | {
        "scale": image.scale * size,
        "translate": to_physical((size - 1) / 2),
        "affine": image.affine.affine_matrix,
    }


def place(layer: Layer, properties: dict[str, Any]) -> None:
    for name, value in properties.items():
        setattr(layer, name, value)


def forbid_editing(layer: Layer) -> None:
    layer.editable = False
    layer.events.editable.connect(_forbid_again)


def allow_editing(layer: Layer) -> None:
    layer.events.editable.disconnect(_forbid_again)
    layer.editable = True


def _forbid_again(event: Any) -> None:
    """napari keeps resetting `editable`."""
    event.source.editable = False


def is_turned(layer: Layer) -> bool:
    """Whether its axes are no longer those of the world."""
    origin, *ends = (
        np.array(layer.data_to_world(point)) for point in np.vstack([np.zeros(layer.ndim), np.eye(layer.ndim)])
    )
    matrix = np.array(ends) - origin
    return not np.allclose(matrix, np.diag(np.diag(matrix)), atol=1e-9 * np.abs(matrix).max())


def straighten(layer: Layer) -> None:
    place(layer, {"affine": np.eye(layer.ndim + 1), "rotate": np.eye(layer.ndim), "shear": np.eye(layer.ndim)})


def centre_view(viewer: ViewerModel, image: Layer | None = None) -> None:
    """Fit `image` in the window, or else all layers, and go to its middle slice."""
    viewer.reset_view()
    if (depth := viewer.dims.ndim - 3) < 0:
        return
    viewer.dims.set_current_step(depth, viewer.dims.nsteps[depth] // 2)
    if image is not None and image.ndim >= 3:
        # napari's own fit fails for a layer with fewer axes than another.
        low, high = np.c_[np.zeros((2, viewer.dims.ndim)), image.extent.world][:, -viewer.dims.ndim :][
            :, list(viewer.dims.displayed)
        ]
        viewer.scene.camera.center = tuple((low + high) / 2)
        if (high > low).all():
            viewer.scene.camera.zoom = (
                _FILLED * (np.array(viewer.canvas.size) / (high - low + np.abs(image.scale[-1]))[-2:]).min()
            )
        viewer.dims.set_point(depth, image.data_to_world(np.array(image.level_shapes[0][: image.ndim]) // 2)[-3])


@contextmanager
def keeping_selection(viewer: ViewerModel) -> Iterator[None]:
    """The user's layer stays selected while others are added, so its contrast controls stay in view."""
    selected = list(viewer.layers.selection)
    yield
    viewer.layers.selection.clear()
    viewer.layers.selection.update(selected)
