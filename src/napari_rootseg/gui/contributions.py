"""The samples and the readers that `napari.yaml` offers to napari."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_rootseg.gui.placement import LayerData, placement
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.simulation.time_lapse import simulate_nuclei
from napari_rootseg.roots.simulation.scan import simulate_roots

ROOTS_SAMPLE_SEED, NUCLEI_SAMPLE_SEED = 6, 0


def roots_sample() -> list[LayerData]:
    plant = simulate_roots(ROOTS_SAMPLE_SEED, plant="between")
    return [
        (plant.scan.data, {"name": "simulated scan", **_placed(plant.scan)}, "image"),
        (
            plant.mask.data.view("u1"),
            {"name": "simulated scan: true roots", "visible": False, **_placed(plant.mask)},
            "labels",
        ),
    ]


def nuclei_sample() -> list[LayerData]:
    tissue = simulate_nuclei(NUCLEI_SAMPLE_SEED)
    placed = _placed(tissue.stack)
    return [
        (tissue.stack.data, {"name": "simulated stack", **placed}, "image"),
        (tissue.labels.data, {"name": "simulated stack: true nuclei", "visible": False, **placed}, "labels"),
        (tissue.points, {"name": "simulated stack: true centres", "visible": False, "size": 3, **placed}, "points"),
    ]


def stack_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    return _read_stack if isinstance(path, str) else None


def rsml_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    from napari_rootseg.gui.tree.rsml_layers import rsml_layers

    return rsml_layers if isinstance(path, str) else None


def _read_stack(name: str) -> list[LayerData]:
    from napari_rootseg.gui.images import layer_data
    from napari_rootseg.gui.widgets.raw_form import raw_layout_of
    from napari_rootseg.results.loading import read_anything

    return layer_data(*read_anything(path := Path(name), ReadOptions(raw=raw_layout_of(path))))


def _placed(volume: Volume) -> dict[str, Any]:
    return placement(volume.has_time, volume.spacing, volume.unit, volume.origin)
