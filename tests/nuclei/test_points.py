from dataclasses import replace

import numpy as np
import pytest
import roifile
from hypothesis import given
from hypothesis import strategies as st

from napari_rootseg import RootsegError
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.reading import read_layout
from napari_rootseg.nuclei.marks import new_marks
from napari_rootseg.nuclei.points.export import export_points, marks_csv
from napari_rootseg.nuclei.points.raw import Coordinates, FirstIndex
from napari_rootseg.nuclei.points.reading import Convention, read_points

LAYOUT = Layout("TZCYX", (3, 5, 2, 30, 2000), "uint16", (2.0, 0.5, 0.5), "um")
TWO = [[0, 1, 7.5, 5], [2, 4, 25, 1200.25]]
FOUR = [[0, 0, 7, 5], [0, 2, 11, 20], [1, 4, 25, 33], [2, 1, 3, 12]]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", layout=LAYOUT, **convention):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return read_points(tmp_path / "a.csv", layout, Convention(**convention))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "x,y,z,t\n5,7.5,1,0\n1200.25,25,4,2",
        "sep=;\r\nT;Z;Y;X;\r\n0;1;7,5;5;\r\n;;;;\r\n2;4;25;1.200,25;\r\n",
        "x y positions, Müller lab\n\n note \t X \t Y\tZ\tFrame\nbig\t5\t7,5\t1\t0\n\n\t1200,25\t25\t4\t2\n",
        '"x","y","z","t"\r"5","7,5","1","0"\r"1200,25","25","4","2.0"\r',
        "# x y z t\n5   7.5  1 0\n# second\n1200.25 25 4 2\n",
        "X (µm),Y [µm],z_mm,t\n2.5,3.75,0.002,0\n600.125,12.5,0.008,2\n",
        "x,y,z,t\nµm,µm,µm,\n2.5,3.75,2,0\nx,y,z,t\n600.125,12.5,8,2\n",
        "x_um,t,z,y,x\n9,0,1,7.5,5\n9,2,4,25,1200.25\n",
        "index,axis-0,axis-1,axis-2,axis-3\n0,0,1,7.5,5\n1,2,4,25,1200.25\n",
        "\nPosition\n ====\nPosition X,Position Y,Position Z,Unit,Time,\n2.5,3.75,2,um,1,\n600.125,12.5,8,um,3,\n",
        " \tArea\tX\tY\tCh\tSlice\tFrame\n1\t0\t2.5\t3.75\t2\t2\t1\n2\t0\t600.125\t12.5\t2\t5\t3\n",
        "Frame,Slice,Y,X, \n1,2,3.75,2.5,1\n3,5,12.5,600.125,2\n",
        "POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME\nX,Y,Z,T,Frame\nX,Y,Z,T,Frame\n"
        "(micron),(micron),(micron),(sec),\n2.5,3.75,2,0,0\n600.125,12.5,8,1200,2\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text, encoding):
    assert read(text, encoding).marks["place"].tolist() == TWO


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n\nx,y,z,t\n1,2,3,0\n1,two,3,0", "line 5: y must be a number, but is 'two'"),
        ("x,y,z,t\nn/a,n/a,n/a,n/a\n1,2,3,0", "line 2"),
        ("x,y,z,t\n1,2,3", "line 2: t must be .* but is empty"),
        ("x,y,z,t\n1,2,inf,0", "line 2: z"),
        ("x,y,z,t\n1,2,3,0.5", "line 2: t must be the number of a time point"),
        ("x,y,z,t\n1,5,2,3,0", "line 2: it has 5 values for 4 columns"),
        ('x,y,z,t\n"1,200",2.5,3,0', "line 2: the ',' in 1,200 could mark decimals or thousands"),
        ("x;y;z;t\n1;2,5;3;0\n1.200;2;3;0", "line 3: the '.' in 1.200"),
        ("x,y,z,X,t\n1,2,3,4,0", "two columns are named"),
        ("5,7,1,0\n", "line 1: no header"),
        ("x,y,t\n1,2,0", "no column for z"),
        ("x,y,z\n1,2,0", "no column for t, but the image has 3"),
        ("", "no table of points"),
    ],
)
def test_a_bad_or_ambiguous_table_is_explained(read, text, message):
    with pytest.raises(RootsegError, match=message):
        read(text)


def test_the_user_says_what_the_file_does_not(read):
    for text, convention in (
        ("9;5;7,5;2;1\n9;1200,25;25;5;3", {"columns": "-,x,y,z,t", "first_index": FirstIndex.FIJI}),
        ("a,b,c,d\n1,2,8.5,6\n3,5,26,1201.25", {"columns": "TZYX", "first_index": FirstIndex.ONE}),
        ("x,y,z,t\n2.5,3.75,2,0\n600.125,12.5,8,2", {"coordinates": Coordinates.UM}),
    ):
        assert read(text, **convention).marks["place"].tolist() == TWO
    assert read("x,y,z\n1,2,3", time=2).marks["place"].tolist() == [[2, 3, 2, 1]]


def test_physical_points_follow_the_origin_and_need_a_voxel_size(read):
    text = "x_um,y_um,z_um,t\n6,6,6,0"
    assert read(text, layout=replace(LAYOUT, offset=(1, 2, 3))).marks["place"].tolist() == [[0, 2, 10, 9]]
    with pytest.raises(RootsegError, match="voxel size is unknown"):
        read(text, layout=replace(LAYOUT, spacing=None, unit=None))


def test_points_outside_are_kept_and_named(read):
    file = read("x,y,z,t\n1,1,1,0\n\n1,1,5,0\n1,1,1,3\n-1,1,1,0")
    assert len(file.marks) == 4
    assert "3 of 4 points lie outside the image (lines 4, 5, 6)" in file.outside_notice


coords = st.lists(
    st.tuples(st.integers(0, 2), st.floats(0, 4), st.floats(0, 29), st.floats(0, 1999)), min_size=1, max_size=6
)


@given(coords, st.sampled_from([".csv", ".roi", ".zip"]))
def test_exports_and_our_own_table_come_back(tmp_path_factory, coords, suffix):
    path, marks = tmp_path_factory.mktemp("points") / f"a{suffix}", new_marks(coords, 2.5, 0.75, detected=True)
    export_points(path, marks["place"], LAYOUT)
    expected = marks["place"].copy()
    expected[:, 1] = expected[:, 1] if suffix == ".csv" else expected[:, 1].round()
    np.testing.assert_allclose(read_points(path, LAYOUT).marks["place"], expected, atol=2e-4)
    path.with_suffix(".txt").write_text(marks_csv(marks, LAYOUT))
    np.testing.assert_array_equal(read_points(path.with_suffix(".txt"), LAYOUT).marks, marks)


@pytest.mark.parametrize("name", ["Results_multipoint.csv", "multipoint_hyperstack.roi", "RoiSet_one_point_each.zip"])
def test_files_that_imagej_wrote(public_data, name):
    layout = read_layout(public_data / "points/hyper_c2_z5_t3.tif")
    assert read_points(public_data / "points" / name, layout).marks["place"].tolist() == FOUR


def test_our_roi_numbers_planes_as_imagej_does(tmp_path):
    export_points(tmp_path / "a.roi", np.array(FOUR, float), LAYOUT)
    roi = roifile.roiread(tmp_path / "a.roi")
    assert (roi.roitype, roi.counter_positions.tolist()) == (roifile.ROI_TYPE.POINT, [1, 5, 19, 23])


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("CellCounter_51715_glom6.xml", 48, [0, 20, 59, 97]),
        ("spots_first204lines.csv", 200, [46, 0, 409.8702, 2000.0492]),
        ("CD8green_Position_first204lines.csv", 200, [0, 7.1458, 1144.216, 1222.282]),
    ],
)
def test_files_of_other_programs(public_data, name, count, first):
    marks = read_points(public_data / "points" / name, replace(LAYOUT, shape=(99, 50, 2, 9, 9))).marks
    assert len(marks) == count
    np.testing.assert_allclose(marks["place"][0], first, atol=2e-4)


def test_xml_entities_and_other_rois_are_refused(tmp_path):
    (tmp_path / "a.xml").write_text(
        '<!DOCTYPE a [<!ENTITY b "c">]><CellCounter_Marker_File>&b;</CellCounter_Marker_File>'
    )
    roifile.ImagejRoi.frompoints([[0, 0], [4, 4], [0, 4]], name="outline").tofile(tmp_path / "a.roi")
    for name, message in (("a.xml", "can't be read"), ("a.roi", "not made of points")):
        with pytest.raises(RootsegError, match=message):
            read_points(tmp_path / name, LAYOUT)
