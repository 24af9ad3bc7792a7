from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import xmlschema
from drawn import rod
from hypothesis import given
from hypothesis import strategies as st

from napari_rootseg import RootsegError, Tracing, compare, read_rsml, root_traits, write_tracing
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.stack import Stack
from napari_rootseg.polylines import Root
from napari_rootseg.roots.corrections import applied, extension
from napari_rootseg.roots.tree import editing
from napari_rootseg.roots.tree.alignment import Fit, placed_on
from napari_rootseg.roots.tree.saving import TracingFile
from napari_rootseg.roots.tree.tracing import Frame
from napari_rootseg.roots.tree.traits import depth_rows, trait_rows


def line(start, end, radius, *point):
    return Root(np.linspace(start, end, 6), np.full(6, radius), *point)


# Nodes 0 to 5 are a tap root of 25 mm. 6 to 10 leave it level, and 11 to 15 at 3 across for 4 down.
PLANT = Tracing.of_polylines(
    [
        line((2, 0, 0), (27, 0, 0), 1.0),
        line((7, 0, 0), (7, 0, 20), 0.5, 1, 0, 1),
        line((17, 0, 0), (25, 6, 0), 0.5, 1, 0, 3),
    ]
)


def summary(tracing):
    return [(row["order"], round(row["total_length_mm"], 1)) for row in trait_rows(tracing) if row["level"] == "root"]


def test_traits_of_a_drawn_plant():
    traits = root_traits(PLANT)
    assert traits.pop("confidence") is None
    assert traits == pytest.approx(
        {
            "total_length_mm": 55,
            "root_count": 3,
            "tip_count": 3,
            "mean_diameter_mm": 80 / 55,
            "surface_mm2": np.pi * 80,
            "volume_mm3": np.pi * 32.5,
            "branching_angle_deg": (90 + 36.87) / 2,
            "laterals_per_mm": 2 / 55,
            "depth_mm": 25,
            "width_mm": np.hypot(20, 6),
            "convex_hull_mm3": 25 * 20 * 6 / 6,
            "bridged_share": 0,
            "doubtful_length_mm": 0,
            "plant_count": 1,
        },
        rel=1e-4,
    )
    layers = [(row["order"], row["from_depth_mm"], row["length_mm"]) for row in depth_rows(PLANT)]
    assert layers == [(0, 0, 10), (0, 10, 10), (0, 20, 5), (1, 0, 20), (1, 10, 6.25), (1, 20, 3.75)]


def test_corrections():
    assert summary(editing.delete_root(PLANT, 8)) == [(0, 25), (1, 10)]
    cut = editing.cut(PLANT, 3)
    assert summary(cut) == [(0, 10), (1, 20)]

    def node(tracing, *point):
        return int(np.linalg.norm(tracing.points - point, axis=1).argmin())

    rejoined = editing.join(cut, node(cut, 17, 0, 0), node(cut, 12, 0, 0))
    assert (summary(rejoined), root_traits(rejoined)["bridged_share"]) == (summary(PLANT), pytest.approx(5 / 55, 1e-4))
    assert summary(editing.set_parent(PLANT, 13, 6)) == [
        (0, 25),
        (1, 20),
        (2, round(8 + np.hypot(np.hypot(11.6, 1.2), 4), 1)),
    ]
    assert sorted(summary(editing.set_shoot(PLANT, 10))) == [(0, 25), (1, 20), (2, 10)]
    with pytest.raises(RootsegError, match="its own laterals"):
        editing.set_parent(PLANT, 0, 8)


def test_a_root_is_extended_along_the_bright_way():
    first, second = rod(0, (0, 20, 10), 0.4), rod(2, (15, 20, 0), 0.6)
    corner = replace(first, data=np.maximum(first.data, second.data))
    stub = Tracing.of_polylines([line((0, 5.4, 2.7), (5, 5.4, 2.7), 0.4)])
    assert summary(applied(stub, extension(stub, 2, np.array([15, 5.4, 12.7]), corner), corner))[0][1] == pytest.approx(
        25, abs=1.5
    )


@given(
    st.lists(
        st.tuples(st.sampled_from(["cut", "join", "set_parent", "set_shoot"]), st.integers(0, 15), st.integers(0, 15)),
        max_size=5,
    )
)
def test_any_corrections_leave_a_forest_that_comes_back_from_its_file(tmp_path_factory, steps):
    tracing, path = replace(PLANT, frame=Frame(40, -1)), tmp_path_factory.mktemp("rsml") / "a.rsml"
    for name, *nodes in steps:
        try:
            tracing = getattr(editing, name)(tracing, *nodes[: 1 + (name in ("join", "set_parent"))])
        except RootsegError:
            continue
        assert len(tracing.parents) == 16
        assert (tracing.parents < np.arange(16)).all()
        assert np.bincount(tracing.parents[tracing.continues]).max(initial=0) <= 1
    write_tracing(path, tracing)
    back = read_rsml(path)
    assert (back.frame, sorted(summary(back))) == (tracing.frame, sorted(summary(tracing)))
    assert back.lengths.sum() == pytest.approx(tracing.lengths.sum())
    assert back.lengths @ back.bridged == pytest.approx(tracing.lengths @ tracing.bridged)
    np.testing.assert_allclose(back.points.min(0), tracing.points.min(0), atol=1e-5)


def test_files_for_other_programs(tmp_path):
    for suffix in ("rsml", "dgf", "swc", "vtk"):
        write_tracing(tmp_path / f"a.{suffix}", replace(PLANT, frame=Frame(30, -1)))
    assert '<point x="2.0000000" y="0.0000000" z="-2.3000000" />' in (tmp_path / "a.rsml").read_text()
    swc = np.loadtxt(tmp_path / "a.swc")
    assert swc[[0, 6]].tolist() == [[1, 0, 0, 0, -28, 1, -1], [7, 0, 4, 0, -23, 0.5, 2]]
    vertices, simplices = (
        np.loadtxt(part.splitlines()[3:]) for part in (tmp_path / "a.dgf").read_text().split("#")[:2]
    )
    ends = vertices[simplices[:, :2].astype(int)]
    assert np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).sum() == pytest.approx(0.055)
    assert (simplices[:, 5].sum(), simplices[0, 6]) == pytest.approx((5.5, 0.1))
    assert "LINES 15 45\n2 0 1\n" in (tmp_path / "a.vtk").read_text()


def test_our_rsml_is_valid(public_data, tmp_path):
    write_tracing(tmp_path / "a.rsml", editing.cut(PLANT, 7))
    assert list(xmlschema.XMLSchema(public_data / "tracings/rsml.xsd").iter_errors(tmp_path / "a.rsml")) == []
    assert ElementTree.parse(tmp_path / "a.rsml").getroot()[1][0].tag == "plant", "CPlantBox looks for it there"


@pytest.mark.parametrize(
    ("name", "length", "counts"),
    [
        ("lupine/lupine2", 1857.4, [1, 50, 4]),
        ("lupine/lupine4", 741.3, [1, 29, 2]),
        ("lupine/lupine5", 2931.6, [1, 59, 49]),
        ("lupine/lupine7", 760.2, [1, 37, 1]),
        ("dialects/lupine7_automatic", 644, 34),
        ("dialects/rswms_faba", 2643, 76),
        ("dialects/no_metadata", 570, 11),
        ("dialects/smartroot_2d", 1135, 57),
        ("dialects/openalea_five_plants_2d", 41116, 114),
        ("dialects/hydroroot", None, 5),
    ],
)
def test_public_tracings(public_data, name, length, counts):
    tracing = read_rsml(public_data / f"tracings/{name}.rsml", unit="cm" if "no_metadata" in name else None)
    traits = root_traits(tracing)
    assert (np.bincount(tracing.orders).tolist() if isinstance(counts, list) else traits["root_count"]) == counts
    assert traits["plant_count"] == (5 if "five" in name else 1)
    if length is None:
        assert 50 < traits["total_length_mm"] < 500, "an Arabidopsis seedling"
    else:
        assert traits[f"total_length_{tracing.unit}"] == pytest.approx(length, abs=0.06 if "lupine/" in name else 0.5)


def test_unreadable_tracings_are_explained(tmp_path):
    points = "<geometry><polyline><point x='{}' y='0'/><point x='3' y='4'/></polyline></geometry>"
    body = f"<scene><plant><root id='7'>{points}</root></plant></scene>"
    for text, message in (
        (f"<rsml>{body.format(0)}</rsml>", "doesn't state its unit"),
        (f"<rsml><metadata><unit>cm</unit></metadata>{body.format('nan')}</rsml>", "root 7 has a point"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><rsml>&b;</rsml>', "can't be read"),
        ("<svg/>", "not RSML"),
    ):
        (tmp_path / "a.rsml").write_text(text)
        with pytest.raises(RootsegError, match=message):
            read_rsml(tmp_path / "a.rsml")
    (tmp_path / "a.rsml").write_text(f"<RSML><metadata><unit> Pixels </unit></metadata>{body.format('0,0')}</RSML>")
    assert root_traits(read_rsml(tmp_path / "a.rsml", pixel_size=0.1))["total_length_mm"] == 0.5


@pytest.mark.parametrize("on", ["mask", "scan"])
def test_another_programs_tracing_is_fitted_to_the_scan(plant, on):
    moved = Fit((50, -7, 3), (True, False, True), swapped=True).points(plant.tracing.points)
    placed = placed_on(replace(plant.tracing, points=moved, frame=None), getattr(plant, on))
    assert np.abs(placed.points - plant.tracing.points).max() < 0.4


def test_a_tracing_is_fitted_to_the_found_tree_where_the_scan_hardly_shows_it(plant, tmp_path):
    truth = plant.tracing
    foreign = replace(truth, points=truth.points * (1, -1, 1) + (40, 7, -90), frame=None)
    noise = replace(plant.scan, data=np.random.default_rng(0).normal(500, 50, plant.scan.shape))
    upper = truth.taken(np.flatnonzero(truth.points[:, 0] < 0.7 * truth.points[:, 0].max()))
    np.testing.assert_allclose(placed_on(foreign, noise, upper).points, truth.points, atol=0.3)
    with pytest.raises(RootsegError, match="doesn't fit"):
        placed_on(foreign, noise)

    write_tracing(tmp_path / "found.rsml", truth)
    write_tracing(tmp_path / "true.rsml", foreign)
    card = compare(tmp_path / "found.rsml", tmp_path / "true.rsml")
    assert card.scores["f1"] > 0.99


def test_a_corrected_tracing_replaces_no_other_file(tmp_path):
    stack = Stack(None, Layout("ZYX", (2, 2, 2), "uint8"), "pot", tmp_path / "pot.tif")
    write_tracing(tmp_path / "pot.rsml", PLANT)
    theirs, file = (tmp_path / "pot.rsml").read_text(), TracingFile(stack)
    assert file.load() is None
    for node in (12, 7):
        file.save(editing.cut(PLANT, node))
    (tmp_path / "pot.copy-2.rsml").write_text("edited")
    file.save(PLANT)
    assert [(tmp_path / name).read_text() for name in ("pot.rsml", "pot.copy-2.rsml")] == [theirs, "edited"]
    assert summary(TracingFile(stack).load()) == summary(PLANT)
