"""Measuring root trees. A lateral's length includes the segment that joins it to its parent."""

import math
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import pdist

from napari_rootseg.io.files import csv_text, rows_csv
from napari_rootseg.polylines import arc_lengths, points_at
from napari_rootseg.roots.tree.tracing import Frame, Tracing
from napari_rootseg.scoring import Row, rounded

_ANGLE_REACH = {"mm": 3.0, "px": 30.0}  # Directions at a branch are taken over this, beyond the parent's surface.
_LAYER = {"mm": 10.0, "px": 100.0}
_MOST_LAYERS = 10_000


def root_traits(tracing: Tracing) -> Row:
    """Return the traits of all plants together. Their names end in their units; an unknown one is None."""
    plant = tracing.attached()
    return _Measures(plant).row(np.arange(len(plant.first_nodes))) | {"plant_count": len(np.unique(plant.plants))}


def trait_rows(tracing: Tracing, with_roots: bool = True) -> list[Row]:
    """Return a row for everything together, then for each plant, each of its orders, and each root, counted from 1."""
    plant = tracing.attached()
    measures = _Measures(plant)
    plants = plant.plants[plant.first_nodes] + 1

    def row(level: str, roots: Any, **labels: Any) -> Row:
        return {
            "level": level,
            **dict.fromkeys(("plant", "order", "root", "parent_root")),
            **labels,
            **measures.row(roots),
        }

    rows = [row("all", np.arange(len(plants)))]
    for number in np.unique(plants).tolist():
        rows.append(row("plant", np.flatnonzero(plants == number), plant=number))
        for order in np.unique(plant.orders[plants == number]).tolist():
            rows.append(
                row("order", np.flatnonzero((plants == number) & (plant.orders == order)), plant=number, order=order)
            )
    each = zip(plants.tolist(), plant.orders.tolist(), plant.parent_roots.tolist(), strict=True)
    for root, (number, order, parent) in enumerate(each if with_roots else ()):
        rows.append(
            row("root", np.array([root]), plant=number, order=order, root=root + 1, parent_root=parent + 1 or None)
        )
    return rows


def depth_rows(tracing: Tracing) -> list[Row]:
    """Return the length of each plant's roots of each order in layers, from the plant's shoot down."""
    plant = tracing.attached()
    rows = []
    unit = tracing.unit
    ends = _below_shoot(plant)
    starts = np.where(plant.parents < 0, ends, ends[plant.parents])
    upper = np.minimum(starts, ends)
    lower = np.maximum(starts, ends)
    orders = plant.orders[plant.root_of]
    layer = _LAYER[unit] * math.ceil(max(np.ptp(np.r_[0, ends]), 1) / _LAYER[unit] / _MOST_LAYERS)
    for number, order in np.unique(np.c_[plant.plants, orders], axis=0).tolist():
        own = (plant.plants == number) & (orders == order)
        top = upper[own]
        height = np.maximum(lower[own] - upper[own], 1e-9)
        lengths = plant.lengths[own]
        edges = layer * np.arange(math.floor(top.min() / layer), math.floor(lower[own].max() / layer) + 2)
        above = [lengths @ np.clip((edge - top) / height, 0, 1) for edge in edges]
        for edge, length in zip(edges.tolist(), np.diff(above).tolist(), strict=False):
            span = {f"from_depth_{unit}": edge, f"to_depth_{unit}": edge + layer}
            rows += [{"plant": number + 1, "order": order, **span, f"length_{unit}": rounded(length)}] * (length > 0)
    return rows


def traits_csv(tracing: Tracing) -> str:
    return rows_csv(trait_rows(tracing))


def depth_csv(tracing: Tracing) -> str:
    lengths = [f"{name}_{tracing.unit}" for name in ("from_depth", "to_depth", "length")]
    return csv_text(["plant", "order", *lengths], (row.values() for row in depth_rows(tracing)))


class _Measures:
    def __init__(self, plant: Tracing) -> None:
        self._plant = plant
        self._depths = _below_shoot(plant)
        self._angles = np.array([_branching_angle(plant, root) for root in range(len(plant.first_nodes))])
        self._laterals = np.bincount(plant.parent_roots[plant.parent_roots >= 0], minlength=len(self._angles))
        self._is_tip = plant.child_counts == 0

    def row(self, roots: np.ndarray) -> Row:
        plant = self._plant
        unit = self._plant.unit
        nodes = np.concatenate([np.empty(0, int), *(plant.root_nodes[root] for root in roots)])
        nodes_with_length = nodes[plant.lengths[nodes] > 0]
        # A segment is a cylinder of its end's radius, so a lateral doesn't start as thick as its parent.
        lengths = plant.lengths[nodes_with_length]
        radii = plant.radii[nodes_with_length]
        length = lengths.sum()
        angles = self._angles[roots][~np.isnan(self._angles[roots])]
        points = np.vstack([plant.points[nodes], plant.starts[plant.first_nodes[roots]]])
        points = points[:, (plant.frame or Frame()).order]
        confidence = np.nan_to_num(plant.confidence[nodes_with_length], nan=1)
        is_rated = not np.isnan(plant.confidence[nodes]).all()
        per_length = 1 / length if length else math.nan
        row = {
            f"total_length_{unit}": length,
            "root_count": len(roots),
            "tip_count": int(self._is_tip[nodes].sum()),
            f"mean_diameter_{unit}": 2 * lengths @ radii * per_length,
            f"surface_{unit}2": 2 * np.pi * lengths @ radii,
            f"volume_{unit}3": np.pi * lengths @ radii**2,
            "branching_angle_deg": angles.mean() if len(angles) else math.nan,
            f"laterals_per_{unit}": self._laterals[roots].sum() * per_length,
            f"depth_{unit}": self._depths[nodes].max(initial=0),
            f"width_{unit}": _width(points[:, 2:] if plant.is_flat else points[:, 1:]),
            f"convex_hull_{unit}{3 - plant.is_flat}": _hull_size(points[:, plant.is_flat :]),
            "bridged_share": lengths @ plant.bridged[nodes_with_length] * per_length,
            "confidence": lengths @ confidence * per_length if is_rated else math.nan,
            f"doubtful_length_{unit}": lengths @ plant.is_doubtful[nodes_with_length],
        }
        return {name: rounded(value) for name, value in row.items()}


def _below_shoot(plant: Tracing) -> np.ndarray:
    """The depth of each node below the highest base of its plant."""
    depths = plant.depths
    bases = plant.parents < 0
    tops = np.full(plant.plants.max(initial=0) + 1, np.inf)
    np.minimum.at(tops, plant.plants[bases], depths[bases])
    return depths - tops[plant.plants]


def _branching_angle(plant: Tracing, root: int) -> float:
    """Between the lateral and the way that its parent grows: 0 along it, 90 at a right angle."""
    nodes = plant.root_nodes[root]
    if (joint := plant.parents[nodes[0]]) < 0:
        return math.nan
    reach = _ANGLE_REACH[plant.unit] + np.nan_to_num(plant.radii[joint])
    siblings = plant.root_nodes[plant.root_of[joint]]
    at = int(np.searchsorted(siblings, joint))
    parent = plant.points[siblings[max(0, at - 200) : at + 200]]
    along = np.diff(points_at(parent, arc_lengths(parent)[min(at, 200)] + np.array([-reach, reach])), axis=0)[0]
    away = points_at(plant.points[[joint, *nodes]], np.array([reach]))[0] - plant.points[joint]
    norms = np.linalg.norm(along) * np.linalg.norm(away)
    return math.degrees(math.acos(np.clip(along @ away / norms, -1, 1))) if norms else math.nan


def _width(points: np.ndarray) -> float:
    """The largest distance between two points."""
    if len(points) < 2:
        return 0.0
    try:
        return float(pdist(points[ConvexHull(points).vertices]).max())
    except (QhullError, ValueError):  # They lie on a line.
        return float(np.linalg.norm(np.ptp(points, axis=0)))


def _hull_size(points: np.ndarray) -> float:
    try:
        return float(ConvexHull(points).volume)
    except (QhullError, ValueError):  # They span no volume.
        return 0.0
