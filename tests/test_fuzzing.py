"""Our own parsers give a result or a message, whatever they are fed. ROOTSEG_FUZZ sets how many inputs each gets."""

import contextlib
import os
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_rootseg import RootsegError, Tracing, read_rsml, root_traits
from napari_rootseg.experiment.samples import SampleSheet
from napari_rootseg.io.formats import raw, slices
from napari_rootseg.io.layout import Layout
from napari_rootseg.nuclei.points.reading import read_points
from napari_rootseg.polylines import Root
from napari_rootseg.roots.tree.export import rsml_text
from napari_rootseg.roots.tree.traits import depth_rows

fuzzed = settings(max_examples=int(os.environ.get("ROOTSEG_FUZZ", "80")))

LINE = np.array([[0.0, 0, 0], [5, 1, 0], [9, 1, 2]])
RSML = rsml_text(Tracing.of_polylines([Root(LINE, np.ones(3)), Root(LINE[1:] * [1, 1, 3], np.ones(2), 1, 0, 1)]), "a")
TABLES = ["t,z,y,x,radius_um,score\n0,1,2.5,3,2,0.5\n1,2,3,4,,\n", " \tX\tY\tSlice\tFrame\n1\t1,5\t2\t3\t1\n"]
TOKENS = [
    "",
    "nan",
    "inf",
    "-1",
    "0",
    "1e308",
    "1e-320",
    "9" * 30,
    "²",
    "\0",
    '"',
    ",",
    ";",
    "\n",
    "<",
    "é",
    "x",
    "root",
]


@st.composite
def damaged(draw, texts):
    """Swap a few words or numbers for awkward ones, or for others of the text."""
    parts = re.split(r"(\w[\w.]*)", draw(st.sampled_from(texts)))
    values = [index for index, part in enumerate(parts) if part[:1].isdigit()] or [0]
    for _ in range(draw(st.integers(1, 4))):
        index = draw(st.sampled_from(values) | st.integers(0, len(parts) - 1))
        parts[index] = draw(st.sampled_from(TOKENS) | st.sampled_from(parts))
    return "".join(parts)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzed")


@fuzzed
@given(damaged(TABLES))
def test_points(folder, text):
    (folder / "a.csv").write_text(text, "utf-8")
    with contextlib.suppress(RootsegError):
        found = read_points(folder / "a.csv", Layout("TZYX", (2, 5, 9, 9), "u1", (2, 0.5, 0.5), "um"))
        assert np.isfinite(found.marks["place"]).all()
        assert not np.isinf(found.marks["radius"]).any()


@fuzzed
@given(damaged([RSML]))
def test_rsml(folder, text):
    (folder / "a.rsml").write_text(text, "utf-8")
    with contextlib.suppress(RootsegError):
        tracing = read_rsml(folder / "a.rsml")
        assert (tracing.parents < np.arange(len(tracing.parents))).all()
        assert all(value is None or np.isfinite(value) for value in root_traits(tracing).values())
        assert len(depth_rows(tracing)) < 100_000


@fuzzed
@given(damaged(["file,genotype,dose 1\na.tif,wt,1\nb.tif,mutant,2\n"]))
def test_sample_sheets(folder, text):
    (folder / "a.csv").write_text(text, "utf-8")
    with contextlib.suppress(RootsegError):
        sheet = SampleSheet.read(folder / "a.csv")
        assert all(len(values) == len(sheet.columns) for values in sheet.rows.values())


@fuzzed
@given(damaged(["scan 2 x 3 x 4 uint16 header=0", "0.5 x 1 x 1 mm 2x3x4"]))
def test_raw_names(folder, text):
    (folder / "a.raw").write_bytes(bytes(48))
    with contextlib.suppress(RootsegError):
        assert 0 < np.asarray(raw.scenes(folder / "a.raw", text)[0].open()).nbytes <= 48


@fuzzed
@given(st.lists(damaged(["a 1 t 0 z 1 ch 0", "a 1 t 0 z 2 ch 0"]), min_size=2, max_size=5))
def test_slice_names(folder, names):
    paths = [folder / f"{name}.png" for name in names]
    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(RootsegError):
        patch.setattr(slices, "slice_files", lambda _: paths)
        patch.setattr(slices, "_read", lambda _: np.zeros((2, 2), np.uint8))
        assert sum(np.asarray(scene.open()).size for scene in slices.scenes(folder)) <= 4 * len(paths)
