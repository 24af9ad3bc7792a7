"""Lineages as a file that TrackMate loads."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from napari_rootseg.nuclei.lineages.lineage import Lineage

_SPOT = {
    "QUALITY": "QUALITY",
    "RADIUS": "LENGTH",
    "POSITION_T": "TIME",
    **{f"POSITION_{at}": "POSITION" for at in "XYZ"},
}
_WHOLE = {
    "Spot": ("FRAME", "VISIBILITY"),
    "Edge": ("SPOT_SOURCE_ID", "SPOT_TARGET_ID"),
    "Track": ("TRACK_ID", "TRACK_INDEX"),
}


def trackmate_xml(lineage: Lineage, radii: np.ndarray, classes: dict[str, np.ndarray]) -> str:
    """A spot's number is its row in `points.csv`, from 0. Each class is a feature that is 0 or 1."""
    timeline = lineage.timeline
    volume = timeline.stack
    root = Element("TrackMate", version="7.11.1")
    unit = {"um": "micron", "mm": "mm"}[volume.unit]
    model = _child(root, "Model", spatialunits=unit, timeunits="min" if volume.interval else "frame")
    features = {f"CLASS_{number}": name for number, name in enumerate(classes, 1)}
    _declare(_child(model, "FeatureDeclarations"), features)
    times = timeline.minutes if volume.interval else timeline.times
    spots = _child(model, "AllSpots", nspots=len(times))
    for t, rows in enumerate(timeline.rows_by_time):
        frame = _child(spots, "SpotsInFrame", frame=t)
        for row in rows.tolist():
            place = {
                f"POSITION_{axis}": round(at, 4) for axis, at in zip("ZYX", timeline.coords[row].tolist(), strict=True)
            }
            marks = {feature: int(classes[name][row]) for feature, name in features.items()}
            radius = round(float(np.nan_to_num(radii[row], nan=timeline.diameter / 2)), 4)
            usual = {"QUALITY": 1, "VISIBILITY": 1, "FRAME": t, "POSITION_T": times[row], "RADIUS": radius}
            _child(frame, "Spot", ID=row, name=f"ID{row}", **usual, **place, **marks)
    tracks = _child(model, "AllTracks")
    shown = _child(model, "FilteredTracks")
    known: dict[int, Element] = {}
    for row in np.flatnonzero(lineage.parents >= 0).tolist():
        if (family := int(lineage.families[row])) not in known:
            known[family] = _child(tracks, "Track", name=f"Lineage_{family}", TRACK_ID=family, TRACK_INDEX=len(known))
            _child(shown, "TrackID", TRACK_ID=family)
        _child(known[family], "Edge", SPOT_SOURCE_ID=lineage.parents[row], SPOT_TARGET_ID=row)
    _describe_image(_child(root, "Settings"), lineage)
    _child(root, "GUIState", state="ConfigureViews")
    indent(root)
    return tostring(root, "unicode", xml_declaration=True) + "\n"


def _declare(parent: Element, classes: dict[str, str]) -> None:
    for kind, whole in _WHOLE.items():
        group = _child(parent, f"{kind}Features")
        own = [(feature, feature, "NONE", "true") for feature in whole]
        if kind == "Spot":
            own += [(feature, feature, dimension, "false") for feature, dimension in _SPOT.items()]
            own += [(feature, name, "NONE", "true") for feature, name in classes.items()]
        for feature, name, dimension, is_whole in own:
            _child(group, "Feature", feature=feature, name=name, shortname=name, dimension=dimension, isint=is_whole)


def _describe_image(settings: Element, lineage: Lineage) -> None:
    volume = lineage.timeline.stack
    depth, height, width = volume.shape
    path = volume.path.resolve() if volume.path else None
    sizes = {"width": width, "height": height, "nslices": depth, "nframes": volume.frame_count}
    steps = dict(zip(("voxeldepth", "pixelheight", "pixelwidth"), volume.spacing, strict=True))
    file = {"filename": path.name, "folder": path.parent} if path else {"filename": "", "folder": ""}
    _child(settings, "ImageData", **file, **sizes, **steps, timeinterval=volume.interval or 1)
    ends = {f"{axis}end": size - 1 for axis, size in zip("xyzt", sizes.values(), strict=True)}
    _child(settings, "BasicSettings", **{f"{axis}start": 0 for axis in "xyzt"}, **ends)
    _child(settings, "InitialSpotFilter", feature="QUALITY", value=0, isabove="true")
    for name in ("SpotFilterCollection", "TrackFilterCollection"):
        _child(settings, name)
    analyzers = _child(settings, "AnalyzerCollection")
    for kind in _WHOLE:
        _child(analyzers, f"{kind}Analyzers")


def _child(parent: Element, tag: str, /, **attributes: object) -> Element:
    return SubElement(
        parent, tag, {name: re.sub(r"[\x00-\x1f]", " ", str(value)) for name, value in attributes.items()}
    )
