"""Each format is written by its own library, and must come back with its geometry."""

import json
import subprocess
import sys

import h5py
import imageio.v3 as imageio
import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
import tifffile
import zarr
from pylibCZIrw import czi

from napari_rootseg import RootsegError, Volume, read_volume
from napari_rootseg.io.catalogue import stacks_in
from napari_rootseg.io.reading import ReadOptions, read_layout, read_stack
from napari_rootseg.io.writing import write_tiff, write_zarr

MARKED = np.random.default_rng(0).integers(1, 100, (4, 15, 16)).astype(np.uint16)
MARKED[1, 2, 3] = 999


def itk(path, data=MARKED):
    image = SimpleITK.GetImageFromArray(data)
    image.SetSpacing((1, 2, 3))
    image.SetOrigin((10, 20, 30))
    SimpleITK.WriteImage(image, str(path))


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("raw", data=MARKED).attrs["element_size_um"] = (3, 2, 1)
        file["table"] = np.zeros((3, 3))


def nifti(path, sizes=(1, 2, 3)):
    image = nibabel.Nifti1Image(MARKED.T, np.diag([1, 2, 3, 1]))
    image.header.set_xyzt_units("mm")
    nibabel.save(image, path)
    if sizes != (1, 2, 3):
        path.write_bytes(path.read_bytes()[:80] + np.array(sizes, "f4").tobytes() + path.read_bytes()[92:])


def zeiss(path):
    with czi.create_czi(str(path)) as file:
        for z, plane in enumerate(MARKED):
            file.write(plane, plane={"Z": z})
        file.write_metadata(scale_x=1e-6, scale_y=2e-6, scale_z=3e-6)


def dicom(folder):
    folder.mkdir()
    writer = SimpleITK.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    for z, plane in enumerate(MARKED):
        image = SimpleITK.GetImageFromArray(plane)
        image.SetSpacing((1, 2))
        tags = {"0008|0060": "MR", "0020|000e": "1.2.3", "0020|0032": f"0\\0\\{3 * z}", "0020|0037": "1\\0\\0\\0\\1\\0"}
        for key, value in tags.items():
            image.SetMetaData(key, value)
        writer.SetFileName(str(folder / f"{9 - z}.dcm"))
        writer.Execute(image)


def zarr_3(path):
    group = zarr.open_group(path, mode="w")
    group["s0"] = MARKED
    axes = [{"name": axis, "type": "space", "unit": "nanometer"} for axis in "zyx"]
    datasets = [{"path": "s0", "coordinateTransformations": [{"type": "scale", "scale": [3000, 2000, 1000]}]}]
    group.attrs["ome"] = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": datasets}]}


OME = {"axes": "ZYX", "PhysicalSizeZ": 3, "PhysicalSizeY": 2, "PhysicalSizeX": 1}
WRITERS = {
    "a.tif": (lambda path: write_tiff(path, Volume(MARKED, (3, 2, 1), "um")), "um"),
    "a.ome.tif": (
        lambda path: tifffile.imwrite(path, MARKED, bigtiff=True, photometric="minisblack", metadata=OME),
        "um",
    ),
    "a.ome.zarr": (lambda path: write_zarr(path, Volume(MARKED, (3, 2, 1), "mm")), "mm"),
    "a.zarr": (zarr_3, "um"),
    "a.h5": (hdf5, "um"),
    "a.nii": (nifti, "mm"),
    "a.NII.GZ": (nifti, "mm"),
    "a.czi": (zeiss, "um"),
    "a.mha": (itk, None),
    "a.mhd": (itk, None),
    "a.nrrd": (itk, None),
    "b.nrrd": (lambda path: nrrd.write(str(path), MARKED.T, {"spacings": [1, 2, 3], "units": ["um"] * 3}), "um"),
    "series": (dicom, "mm"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_voxel_size_and_a_marked_voxel_survive(tmp_path, name):
    (folder := tmp_path / "Wurzeln März 2").mkdir()
    WRITERS[name][0](folder / name)
    stack = read_stack(folder / name)
    assert (stack.layout.axes, stack.layout.spacing, stack.layout.unit) == ("ZYX", (3, 2, 1), WRITERS[name][1])
    np.testing.assert_array_equal(stack.data, MARKED)


@pytest.mark.parametrize("kept", [0, 0.5, 0.85])
@pytest.mark.parametrize("name", [name for name in WRITERS if "zarr" not in name and name not in ("series", "a.mhd")])
def test_a_file_cut_short_is_refused_by_name(tmp_path, name, kept):
    WRITERS[name][0](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(RootsegError, match=name) as caught:
        read_stack(path)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("file", "scene", "axes", "shape", "spacing", "unit"),
    [
        ("xyz__multiple_images.czi", "1", "ZYX", (2, 251, 251), (0.3, 0.19564, 0.19564), "um"),
        ("cluster.nd2", None, "TZCYX", (3, 10, 2, 31, 38), (0.5, 0.167809, 0.167809), "um"),
        ("xz-example.lif", None, "YCZX", (23, 2, 128, 128), (0.14028, 0.22906, 0.14028), "um"),
        ("avg152T1_RL_nifti.nii.gz", None, "ZYX", (91, 109, 91), (2, 2, 2), "mm"),
        ("HeadMRVolume.mhd", None, "ZYX", (42, 62, 48), (4, 4, 4), None),
        ("dicom", None, "ZYX", (3, 512, 512), (12, 0.97656, 0.97656), "mm"),
        ("BallBinary30x30x30_gz.nrrd", None, "ZYX", (30, 30, 30), None, None),
        ("image-03.zarr", None, "ZYX", (2, 100, 100), (1, 1, 1), "um"),
    ],
)
def test_real_files(public_data, file, scene, axes, shape, spacing, unit):
    stack = read_stack(public_data / "stacks" / file, scene)
    assert (stack.layout.axes, stack.data.shape, stack.layout.unit) == (axes, shape, unit)
    assert stack.layout.spacing == (spacing and pytest.approx(spacing, abs=1e-5))


def test_real_planes_times_and_channels(public_data):
    stacks = public_data / "stacks"
    expected = tifffile.imread(stacks / "xz-example_expected_c0t0.tif")
    np.testing.assert_array_equal(read_stack(stacks / "xz-example.lif", "xzt").data[0, 0], expected)
    lowest = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(str(stacks / "dicom/1-3.dcm")))
    np.testing.assert_array_equal(read_stack(stacks / "dicom/1-1.dcm").data[0], lowest[0])
    nikon = read_layout(stacks / "cluster.nd2")
    assert (nikon.interval * 60, nikon.channel_names[0]) == (pytest.approx(10.65, abs=0.01), "5-FAM/pH 9.0")
    assert read_layout(public_data / "points/hyper_c2_z5_t3.tif").interval == 10


def test_a_result_in_zarr_keeps_its_place_and_its_times(tmp_path):
    write_zarr(tmp_path / "a.zarr", Volume(np.stack([MARKED] * 2), (3, 2, 1), "um", (-1, 4, 5), interval=7.5))
    back = read_volume(tmp_path / "a.zarr")
    assert (back.origin, back.interval, back.file_axes) == (pytest.approx((-1, 4, 5)), 7.5, "TZYX")
    assert json.loads((tmp_path / "a.zarr/0/.zarray").read_text())["dimension_separator"] == "/"


def test_an_origin_is_kept(tmp_path):
    for name in ("a.mha", "a.nrrd"):
        itk(tmp_path / name)
        assert read_volume(tmp_path / name, unit="mm").origin == pytest.approx((30, 20, 10))


def test_sizes_that_mean_nothing_are_unknown(tmp_path):
    nifti(tmp_path / "a.nii", (1, 2, 0))
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(MARKED), str(tmp_path / "a.mha"))
    tifffile.imwrite(tmp_path / "a.tif", MARKED, imagej=True, resolution=(72 / 2.54,) * 2, metadata={"unit": "cm"})
    assert [read_layout(path).spacing for path in tmp_path.iterdir()] == [None] * 3


def test_arrays_that_name_no_axes(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(MARKED.astype(">u2")))
    np.testing.assert_array_equal(read_stack(tmp_path / "a.npy").data, MARKED)
    np.savez(tmp_path / "a.npz", first=MARKED, second=np.stack([MARKED] * 3))
    assert [read_layout(tmp_path / "a.npz", name).axes for name in ("first", "SECOND")] == ["ZYX", "??YX"]
    np.save(tmp_path / "b.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(RootsegError, match=r"b\.npy"):
        read_stack(tmp_path / "b.npy")


def test_a_raw_file_is_described_by_the_user(tmp_path):
    (path := tmp_path / "scan.dat").write_bytes(bytes(12) + MARKED.astype(">f4").tobytes())
    volume = read_volume(path, raw="16 x 15 x 4 Float32 big-endian header=12", spacing=(1, 1, 1), unit="mm")
    np.testing.assert_array_equal(volume.data, MARKED)
    np.testing.assert_array_equal(ReadOptions.of(volume).volume(path).data, MARKED)


@pytest.mark.parametrize("name", ["slice{}.png", "B12 {:03d}.TIF", "Project001_Series001_z{:02d}_ch00.tif"])
def test_slices_come_in_natural_order_and_a_missing_one_is_named(tmp_path, name):
    for z in range(12):
        imageio.imwrite(tmp_path / name.format(z), np.full((5, 6), z, np.uint8), extension=name[-4:].lower())
    (tmp_path / "._resource.tif").write_text("macOS leaves these")
    assert read_stack(tmp_path).data[:, 0, 0].tolist() == list(range(12))
    (tmp_path / name.format(7)).unlink()
    with pytest.raises(RootsegError, match=r"a slice is missing, with a name like .*7"):
        read_stack(tmp_path)


def test_leicas_names_give_time_depth_channels_and_positions(tmp_path):
    for position, t, z, channel in np.ndindex(2, 2, 3, 2):
        plane = np.zeros((5, 6, 3), np.uint8)
        plane[..., channel] = 100 * position + 10 * t + z
        tifffile.imwrite(tmp_path / f"acq_Position {position + 3}_t{t:03d}_z{z:02d}_RAW_ch{channel:02d}.tif", plane)
    stack = read_stack(tmp_path, "acq_Position 4")
    assert (stack.layout.axes, stack.layout.scenes) == ("TZCYX", ("acq_Position 3", "acq_Position 4"))
    assert stack.data[:, :, 1, 0, 0].tolist() == [[100, 101, 102], [110, 111, 112]]


def test_a_missing_dicom_slice_is_named(tmp_path):
    dicom(tmp_path / "series")
    (tmp_path / "series/8.dcm").unlink()
    with pytest.raises(RootsegError, match=r"missing between 9\.dcm and 7\.dcm"):
        read_stack(tmp_path / "series")


def test_a_folder_of_stacks_leaves_out_what_belongs_to_them(tmp_path):
    for name in ("a.tif", "a.mask.tif", "b.labels.tif"):
        tifffile.imwrite(tmp_path / name, MARKED, photometric="minisblack")
    itk(tmp_path / "c.mhd")
    dicom(tmp_path / "d")
    imageio.imwrite(tmp_path / "photo.png", MARKED[0])
    assert [path.name for path in stacks_in([tmp_path])] == ["a.tif", "c.mhd", "d"]


def test_a_flat_image_is_called_that(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", MARKED[0])
    with pytest.raises(RootsegError, match="2D image"):
        read_volume(tmp_path / "a.tif", spacing=(1, 1, 1), unit="um")


def test_entities_in_ome_xml_are_refused(tmp_path):
    xml = '<?xml version="1.0"?><!DOCTYPE OME [<!ENTITY a "aaaa">]><OME><Image Name="&a;"/></OME>'
    tifffile.imwrite(tmp_path / "a.tif", MARKED[0], description=xml, metadata=None)
    with pytest.raises(RootsegError, match="Entities"):
        read_stack(tmp_path / "a.tif")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory")
def test_what_is_too_large_is_refused_under_a_memory_cap(tmp_path):
    header = "NDims = 3\nDimSize = {0} {0} 2000\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    (tmp_path / "large.mha").write_text(header.format(1000))
    (tmp_path / "absurd.mha").write_text(header.format(10**6))
    zarr.open_group(tmp_path / "deep.zarr", mode="w").create_array("a/" * 30 + "b", shape=(3, 3, 3), dtype="u1")
    (tmp_path / "deep.rsml").write_text("<rsml><scene><plant>" + "<root>" * 10**5)
    program = """
import pathlib, resource, sys
import napari_rootseg as rootseg
resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        (rootseg.read_rsml if path.suffix == ".rsml" else rootseg.read_volume)(path)
    except rootseg.RootsegError as error:
        print(error)
"""
    lines = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True, check=True)
    causes = ("is beyond", "deep.rsml", "first 4 levels", "needs 16.0 GB of memory")
    assert [cause in line for cause, line in zip(causes, lines.stdout.splitlines(), strict=True)] == [True] * 4


def test_a_czi_file_without_its_reader_names_the_remedy(tmp_path, monkeypatch):
    zeiss(tmp_path / "a.czi")
    monkeypatch.setitem(sys.modules, "pylibCZIrw", None)
    with pytest.raises(RootsegError, match="pip install pylibCZIrw"):
        read_volume(tmp_path / "a.czi")


def test_the_voxel_size_follows_axes_that_are_renamed(tmp_path):
    write_tiff(tmp_path / "a.tif", Volume(MARKED, (3, 2, 1), "um"))
    volume = read_volume(tmp_path / "a.tif", axes="XZY")
    assert volume.shape == MARKED.transpose(1, 2, 0).shape
    assert volume.spacing == pytest.approx((2, 1, 3))
