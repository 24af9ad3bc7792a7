"""Which format a path has, and which stacks it holds."""

import importlib
import importlib.util
import math
import os
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.formats.scene import Scene

FORMATS = {
    **dict.fromkeys((".ome.tif", ".ome.tiff", ".tif", ".tiff", ".btf", ".tf8", ".lsm"), "tiff"),
    **{".raw": "raw", ".lif": "lif", ".czi": "czi", ".nd2": "nikon", ".dcm": "dicom"},
    **dict.fromkeys((".ome.zarr", ".zarr"), "ome_zarr"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5"),
    **dict.fromkeys((".npy", ".npz"), "npy"),
    **dict.fromkeys((".nii", ".nii.gz"), "nifti"),
    **dict.fromkeys((".nrrd", ".nhdr"), "nrrd_file"),
    **dict.fromkeys((".mha", ".mhd"), "metaimage"),
}
"""The module in `formats` for each ending. It is imported when it is needed, because some take a second."""

FILE_FILTER = f"Stacks ({' '.join(f'*{suffix}' for suffix in FORMATS)})"
MOST_SCENES = 10_000
MOST_PIXELS = 400_000_000
MOST_VOXELS = 10**13

_COMPANIONS = (".mask", ".labels", ".scribbles", ".later", ".tissue", ".pot")


def suffix(path: Path) -> str:
    """The ending of a known format, or else nothing."""
    return next((suffix for suffix in FORMATS if path.name.lower().endswith(suffix)), "")


def stem(path: Path) -> str:
    name = Path(os.path.abspath(path)).name  # noqa: PTH100  This settles "..", but follows no link.
    return name[: -len(suffix(path))] if suffix(path) else name if path.is_dir() else path.stem


def list_scenes(path: Path, raw: str | None = None) -> list[Scene]:
    """Return the images in a file or folder. If there are several, each has a name of its own; else none has."""
    with reading(path):
        path.stat()
        if not (name := "raw" if raw else _format(path)):
            raise RootsegError(
                f"{path}: this is not a kind of stack that can be opened ({', '.join(FORMATS)}, or a folder of "
                "slices). For one slice of many, open its folder."
            )
        if name == "czi" and not importlib.util.find_spec("pylibCZIrw"):
            raise RootsegError(
                f"{path}: CZI files need pylibCZIrw. With Python 3.13 it is installed along with napari-rootseg. "
                "Or compile it, with: pip install pylibCZIrw. Or export the stack from ZEN as OME-TIFF."
            )
        module = importlib.import_module(f"napari_rootseg.io.formats.{name}")
        scenes: list[Scene] = module.scenes(path, raw) if raw else module.scenes(path)
    if not 0 < len(scenes) <= MOST_SCENES:
        raise RootsegError(f"{path}: it holds {len(scenes):,} images, but 1 to {MOST_SCENES:,} can be opened.")
    for layout in (scene.layout for scene in scenes):
        if layout.size("Y") * layout.size("X") > MOST_PIXELS or math.prod(layout.shape) > MOST_VOXELS:
            raise RootsegError(
                f"{path}: its shape {layout.shape} is beyond {MOST_PIXELS:,} pixels in a slice or {MOST_VOXELS:.0e} "
                "voxels in all. Crop it, or check that it is not damaged."
            )
    uses = Counter(scene.name for scene in scenes)
    names = [
        scene.name if scene.name and uses[scene.name] == 1 else f"{scene.name} {number}".strip()
        for number, scene in enumerate(scenes)
    ]
    return [replace(scene, name=name if len(scenes) > 1 else "") for scene, name in zip(scenes, names, strict=True)]


def stacks_in(paths: Iterable[Path]) -> list[Path]:
    """Replace each folder of stacks by those stacks. Masks, labels and the data files of headers are passed over."""
    found = []
    for path in paths:
        with reading(path):
            if not path.is_dir() or _format(path):
                found.append(path)
                continue
            entries = [entry for entry in sorted(path.iterdir()) if not entry.name.startswith(".")]
            headers = {stem(entry) for entry in entries if suffix(entry) in (".mhd", ".nhdr")}
            stacks = [
                entry
                for entry in entries
                if _format(entry)
                and not stem(entry).lower().endswith(_COMPANIONS)
                and not (suffix(entry) == ".raw" and stem(entry) in headers)
                and not (entry / "run.json").exists()
            ]
            found += stacks or [path]
    return list(dict.fromkeys(found))


def reading(path: Path) -> AbstractContextManager[None]:
    # A damaged file can fail anywhere in a decoder, with any type of exception.
    return explained(path, "can't be read", "Check the name, or copy or export the file again.", Exception)


def _format(path: Path) -> str | None:
    if suffix(path) or not path.is_dir():
        return FORMATS.get(suffix(path))
    if any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray")):
        return "ome_zarr"
    from napari_rootseg.io.formats import slices

    files = slices.slice_files(path)
    # Beside stacks, a picture or two is no stack.
    if len(files) > 1 and sum(map(slices.is_slice, sample := files[:: 1 + len(files) // 8])) > len(sample) / 2:
        return "slices"
    from napari_rootseg.io.formats import dicom

    return "dicom" if dicom.dicom_files(path) else None
