"""Going through a comparison's errors, and writing the answers into the annotations."""

import numpy as np

from napari_rootseg.nuclei.annotations.editor import Editor
from napari_rootseg.nuclei.comparison import PointComparison
from napari_rootseg.nuclei.marks import Annotations
from napari_rootseg.scoring import FALSE_NEGATIVE, FALSE_POSITIVE


def open_errors(comparison: PointComparison) -> np.ndarray:
    """Return the marks to review: unmatched detections, the least certain first, then the nuclei that were missed.

    A detection that is marked as not a nucleus is settled.
    """
    found, true = comparison.classes
    false = comparison.found[found == FALSE_POSITIVE]
    rejected = comparison.truth.artefacts
    rejected["artefact"] = False
    false = false[
        PointComparison(false, Annotations(rejected), comparison.layout, comparison.tolerance).classes[0]
        == FALSE_POSITIVE
    ]
    return np.concatenate([false[np.argsort(false["score"], kind="stable")], comparison.true[true == FALSE_NEGATIVE]])


def settle(editor: Editor, mark: np.ndarray, is_real: bool) -> None:
    """`mark` is an array of one mark, from the detections or from the annotations."""
    rows = editor.table.rows_at(int(mark["place"][0, 0]))
    if len(own := rows[(editor.table.marks["place"][rows] == mark["place"]).all(1)]):
        editor.set_field(own, "artefact", not is_real)
    else:
        answer = mark.copy()
        answer["artefact"] = not is_real
        editor.add(answer)
