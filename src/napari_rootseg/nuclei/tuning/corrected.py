"""A user's corrections and answers, as marks to learn from."""

from dataclasses import replace

import numpy as np

from napari_rootseg.io.corrections import read_corrections
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.corrections import kinds
from napari_rootseg.nuclei.marks import Annotations, new_marks
from napari_rootseg.nuclei.spheres import bright_centre

_FARTHEST = 0.6  # Radii. Around a faint nucleus, the search for its centre wanders off in the noise.


def with_corrections(annotations: Annotations, stack: Stack, volume: Volume) -> Annotations:
    """Of two that are about one place, a mark holds, or else the later correction."""
    spacing = np.array(volume.spacing)
    marks = annotations.marks
    for correction in reversed(read_corrections(stack, volume, "nuclei") or ()):
        if correction.kind not in kinds.OF_SHAPES:
            continue
        points = np.array(correction.points)
        radius = correction.radius * spacing[2]
        if correction.kind == kinds.MERGE:
            points = points.mean(0, keepdims=True)
        elif correction.kind == kinds.OUTLINE:  # The click may be anywhere on the nucleus.
            centre = bright_centre(volume.at(int(points[0, 0])), points[0, 1:], radius, spacing)
            if np.linalg.norm((centre - points[0, 1:]) * spacing) < _FARTHEST * radius:
                points[0, 1:] = centre
        known = marks["place"][marks["place"][:, 0] == points[0, 0], 1:]
        gaps = np.linalg.norm((points[:, None, 1:] - known) * spacing, axis=2).min(1, initial=np.inf)
        marks = np.r_[marks, new_marks(points[gaps > radius], radius, artefact=correction.kind == kinds.REMOVE)]
    return replace(annotations, marks=marks)
