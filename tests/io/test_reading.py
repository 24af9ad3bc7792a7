import itertools

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from napari_rootseg import RootsegError, Volume, memory, read_volume
from napari_rootseg.io import reading
from napari_rootseg.io.layout import Layout
from napari_rootseg.io.reading import read_layout, read_stack
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.writing import write_tiff

RAMP = np.arange(5 * 6 * 7, dtype=np.uint16).reshape(5, 6, 7)


def write_imagej(path, data=RAMP, resolution=(1, 0.5), **metadata):
    tifffile.imwrite(path, data, imagej=True, resolution=resolution, metadata={"axes": "ZYX", **metadata})
    return path


@pytest.mark.parametrize(
    ("file", "axes", "shape", "spacing"),
    [
        ("stacks/xyz_8bit__nuclei_autothresh.tif", "ZYX", (37, 118, 132), (4, 0.82864, 0.82864)),
        ("stacks/xyzc_16bit__spots.tif", "ZCYX", (17, 2, 88, 89), (0.4, 0.09413, 0.09413)),
        ("stacks/one_series_per_page.tif", "ZYX", (17, 167, 167), None),
        ("stacks/rgb_3D.tif", "??YX", (75, 2, 75, 75), None),
        ("stacks/z-series.ome.tif", "ZYX", (5, 167, 439), None),
        ("points/hyper_c2_z5_t3.tif", "TZCYX", (3, 5, 2, 30, 40), (2, 0.5, 0.5)),
        ("points/rgb_z5_t3.tif", "TZYXC", (3, 5, 30, 40, 3), (2, 0.5, 0.5)),
        ("soil/train/loam_138x139x51.raw", "ZYX", (51, 139, 138), None),
    ],
)
def test_real_files(public_data, file, axes, shape, spacing):
    stack = read_stack(public_data / file)
    assert (stack.layout.axes, stack.layout.shape, stack.data.shape) == (axes, shape, shape)
    assert stack.layout.spacing == (spacing and pytest.approx(spacing, abs=1e-5))
    assert stack.layout.unit == (spacing and "um")


@pytest.mark.parametrize(
    ("metadata", "spacing", "unit"),
    [
        ({"spacing": 3, "unit": "micron"}, (3, 2, 1), "um"),
        ({"spacing": 3, "unit": "\\u00B5m"}, (3, 2, 1), "um"),
        ({"spacing": 3, "unit": "Microns"}, (3, 2, 1), "um"),
        ({"spacing": 3, "unit": "nm"}, (0.003, 0.002, 0.001), "um"),
        ({"spacing": 3, "unit": "cm"}, (30, 20, 10), "mm"),
        ({"spacing": 300, "unit": "um", "zunit": "nm"}, (0.3, 2, 1), "um"),
        ({"unit": "mm"}, (1, 2, 1), "mm"),
        ({"spacing": 3}, None, None),
        ({"spacing": 3, "unit": "pixel"}, None, None),
        ({"spacing": 3, "unit": "inch"}, None, None),
        ({"spacing": 0, "unit": "um"}, None, None),
        ({"spacing": 1e-19, "unit": "um"}, None, None),
    ],
)
def test_imagej_voxel_size(tmp_path, metadata, spacing, unit):
    layout = read_layout(write_imagej(tmp_path / "a.tif", **metadata))
    assert (layout.spacing, layout.unit) == (spacing, unit)


def test_ome_time_lapse_with_channels(tmp_path):
    data = np.random.default_rng(0).integers(0, 99, (2, 3, 5, 6, 7), np.uint8)
    sizes = {"PhysicalSizeZ": 3000, "PhysicalSizeZUnit": "nm", "PhysicalSizeY": 2, "PhysicalSizeX": 1}
    tifffile.imwrite(tmp_path / "A.OME.TIF", data, ome=True, metadata={"axes": "TCZYX", **sizes})
    volume = read_volume(tmp_path / "A.OME.TIF", channel=2)
    assert (volume.spacing, volume.unit, volume.name) == ((3, 2, 1), "um", "A")
    np.testing.assert_array_equal(volume.data, data[:, 2])


def test_rgb_defaults_to_the_channel_that_holds_the_signal(tmp_path):
    rgb = np.zeros((5, 6, 7, 3), np.uint8)
    rgb[..., 1] = RAMP
    tifffile.imwrite(tmp_path / "a.tif", rgb, photometric="rgb")
    volume = read_volume(tmp_path / "a.tif", spacing=(1, 1, 1), unit="um")
    assert volume.channel == 1
    np.testing.assert_array_equal(volume.data, RAMP)


def test_three_planes_are_slices(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RAMP[:3], photometric="rgb", planarconfig="separate")
    assert read_layout(tmp_path / "a.tif").axes == "ZYX"


@given(st.permutations("TZCYX"))
def test_any_order_of_axes_gives_the_same_volume(order):
    data = np.arange(2 * 3 * 4 * 5 * 6).reshape(2, 3, 4, 5, 6)
    shuffled = data.transpose(["TZCYX".index(axis) for axis in order])
    layout = Layout("".join(order), shuffled.shape, "int64", (3, 2, 1), "um")
    np.testing.assert_array_equal(Stack(shuffled, layout, "a").volume(3).data, data[:, :, 3])


@pytest.mark.parametrize(
    ("dtype", "offset"), [("u1", 0), ("<i2", 0), ("<i2", -100), ("<u2", 32700), ("<f4", 0.5)], ids=str
)
def test_raw(tmp_path, dtype, offset):
    data = (RAMP.astype(float) + offset).astype(dtype)
    data.tofile(path := tmp_path / "III_Sand_2x2x1mm_7X6x5.RAW")
    np.testing.assert_array_equal(read_volume(path, spacing=(1, 1, 1), unit="mm").data, data)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "voxel size is unknown"),
        ({"spacing": (1, 1, 1)}, "unit"),
        ({"spacing": (1, 0, 1), "unit": "um"}, "above 0"),
        ({"spacing": (1, float("nan"), 1), "unit": "um"}, "above 0"),
        ({"axes": "ZCYX"}, "Give 3 different letters"),
        ({"axes": "ZZX"}, "Give 3 different letters"),
        ({"axes": "tyx"}, "no depth"),
        ({"channel": 1}, "no channel 1"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(tmp_path, options, cause):
    tifffile.imwrite(tmp_path / "plain.tif", RAMP)
    with pytest.raises(RootsegError, match=f"plain.tif.*{cause}"):
        read_volume(tmp_path / "plain.tif", **options)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.raw", b"12", "name must give its size"),
        ("a_7x6x5.raw", bytes(419), "419 bytes are not 7 x 6 x 5"),
        ("a_0x0x0.raw", b"", "0 bytes"),
        ("a.tif", b"", "can't be read"),
        ("a.tif", b"not an image", "can't be read"),
        ("a.png", b"", "not a kind of stack"),
    ],
)
def test_unreadable_files(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RootsegError, match=f"{name}.*{cause}"):
        read_stack(tmp_path / name)


@pytest.mark.parametrize(
    ("options", "kept"),
    list(
        itertools.product(
            [{}, {"imagej": True}, {"ome": True}, {"metadata": None}, {"metadata": None, "compression": "zlib"}],
            [0.3, 0.62, 0.9],
        )
    ),
)
def test_a_file_cut_short_is_refused(tmp_path, options, kept):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.random.default_rng(0).integers(0, 9999, (20, 64, 64), np.uint16), **options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(RootsegError, match=r"a\.tif"):
        read_stack(path)


def test_one_of_several_stacks_is_not_picked_silently(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for _ in range(2):
            writer.write(RAMP, metadata={"axes": "ZYX"})
    with pytest.raises(RootsegError, match="2 separate stacks"):
        read_stack(tmp_path / "a.ome.tif")
    assert read_stack(tmp_path / "a.ome.tif", "1").name == "a_Image1"


@pytest.mark.parametrize(
    "options", [{"byteorder": ">"}, {"compression": "zlib"}, {"bigtiff": True}, {"tile": (16, 16)}]
)
def test_a_large_file_is_read_only_where_it_is_looked_at(tmp_path, monkeypatch, options):
    monkeypatch.setattr(reading, "_LAZY_ABOVE_BYTES", 100)
    monkeypatch.setattr(memory, "free_bytes", lambda: 100)
    tifffile.imwrite(tmp_path / "a.tif", RAMP, **options)
    data = read_stack(tmp_path / "a.tif").data
    assert not isinstance(data, np.ndarray)
    np.testing.assert_array_equal(data[1:4, 2], RAMP[1:4, 2])


@given(
    shape=st.lists(st.integers(2, 5), min_size=3, max_size=4),
    spacing=st.tuples(*[st.floats(0.01, 50)] * 3),
    origin=st.tuples(*[st.floats(-9, 9)] * 3),
    unit=st.sampled_from(["um", "mm"]),
    dtype=st.sampled_from(["bool", "uint8", "uint16", "int16", "uint32", "float32"]),
)
def test_writing_and_reading_keeps_values_and_geometry(tmp_path_factory, shape, spacing, origin, unit, dtype):
    data = np.random.default_rng(0).integers(0, 100_000, shape).astype(dtype)
    write_tiff(path := tmp_path_factory.mktemp("tiff") / "é a.tif", Volume(data, spacing, unit, origin))
    back = read_volume(path)
    np.testing.assert_array_equal(back.data, data)
    assert (back.spacing, back.origin, back.unit) == (pytest.approx(spacing), pytest.approx(origin), unit)
