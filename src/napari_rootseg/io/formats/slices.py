"""Folders with a file for each slice, named like `slice_12.png` or Leica's `Project_Series001_t03_z05_ch01.tif`."""

import itertools
import math
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import tifffile

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.formats.scene import Scene
from napari_rootseg.io.layout import UNKNOWN_AXIS, Layout
from napari_rootseg.io.lazy import from_parts

SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")

_SERIES = "series"
_LABELS = {
    **dict.fromkeys(("t", "time", "frame"), "T"),
    **dict.fromkeys(("z", "slice", "plane"), "Z"),
    **dict.fromkeys(("c", "ch", "channel"), "C"),
    **dict.fromkeys(("series", "position", "pos", "scene", "well"), _SERIES),
}

Numbered = dict[tuple[int, ...], Path]


def slice_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != ".")


def is_slice(path: Path) -> bool:
    if path.suffix.lower() not in SUFFIXES[:2]:
        return True
    try:
        with tifffile.TiffFile(path) as tiff:
            return not tiff.pages.is_multipage and (tiff.imagej_metadata or {}).get("images", 1) == 1
    except (OSError, ValueError):
        return False


def scenes(folder: Path) -> list[Scene]:
    """Files belong together if their names differ only in numbers."""
    families: dict[tuple[str, ...], Numbered] = defaultdict(dict)
    for path in slice_files(folder):
        words, numbers = split_name(path.stem)
        if (twin := families[words].setdefault(numbers, path)) != path:
            raise RootsegError(f"{folder}: {twin.name} and {path.name} are the same slice. Remove one of them.")
    found = [scene for words, files in families.items() if len(files) > 1 for scene in _series(folder, words, files)]
    if not found:
        raise RootsegError(f"{folder}: it holds no numbered slices. Choose a stack, or the folder of its slices.")
    return found


def split_name(stem: str) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """Return the text around the numbers in a name, and those numbers."""
    parts = re.split("([0-9]+)", stem.casefold())
    return tuple(parts[::2]), tuple(map(int, parts[1::2]))


def _series(folder: Path, words: tuple[str, ...], files: Numbered) -> list[Scene]:
    labels = [_LABELS.get(re.split("[^a-z]", word.rstrip(" _-=."))[-1], UNKNOWN_AXIS) for word in words[:-1]]
    # A plant's name may end in one of those letters too. The numbers of the axes come last.
    labels = [
        UNKNOWN_AXIS if label in "TZC" and label in labels[at + 1 :] else label for at, label in enumerate(labels)
    ]
    varying = [at for at in range(len(labels)) if len({numbers[at] for numbers in files}) > 1]
    apart = [at for at in varying if labels[at] == _SERIES or (labels[at] == UNKNOWN_AXIS and "Z" in labels)]
    groups: dict[tuple[int, ...], Numbered] = defaultdict(dict)
    for numbers, path in sorted(files.items()):
        groups[tuple(numbers[at] for at in apart)][numbers] = path
    return [_scene(folder, words, labels, group) for group in groups.values()]


def _scene(folder: Path, words: tuple[str, ...], labels: list[str], files: Numbered) -> Scene:
    first = next(iter(files.values()))
    values = [
        _counted(sorted(set(numbers)), label) for numbers, label in zip(zip(*files, strict=True), labels, strict=True)
    ]
    axes = [at for at, numbers in enumerate(values) if len(numbers) > 1]
    # The search ends within as many steps as there are files, however far apart the numbers are.
    for index in range(math.prod(map(len, values))):
        numbers = _nth(values, index)
        if numbers not in files:
            name = "".join(itertools.chain(*zip(words, [*map(str, numbers), first.suffix], strict=True)))
            raise RootsegError(f"{folder}: a slice is missing, with a name like {name}. Export the slices again.")
    sample = _read(first)
    letters = "".join(labels[at] for at in axes)
    # Leica colours each channel's file.
    is_tinted = sample.ndim == 3 and "C" in letters
    sizes = [len(values[at]) for at in axes]
    shape = (*sizes, *sample.shape[: 2 if is_tinted else 3])

    def plane(index: tuple[int, ...]) -> np.ndarray:
        image = _read(path := files[_nth(values, int(np.ravel_multi_index(index, sizes)) if sizes else 0)])
        if (image.shape, image.dtype) != (sample.shape, sample.dtype):
            raise RootsegError(f"{path}: its size or type differs from that of {first.name}. Export the slices again.")
        return image[..., :3].max(2) if is_tinted else image

    layout = Layout((letters + "YXS")[: len(shape)], shape, sample.dtype.name, rgb=len(shape) > len(axes) + 2)
    name = re.sub("[ _.-]*[a-zA-Z]*$", "", "".join(re.split("([0-9]+)", first.stem)[: 2 * min(axes, default=99) + 1]))
    return Scene(name, layout, partial(from_parts, shape, sample.dtype, len(axes), plane))


def _counted(numbers: list[int], label: str) -> range | list[int]:
    """Slices and time points must follow each other at one step; channels may be any."""
    if label == "C" or len(numbers) < 2:
        return numbers
    step = math.gcd(*(number - numbers[0] for number in numbers)) if len(numbers) > 2 else 1
    return range(numbers[0], min(numbers[-1], numbers[0] + step * len(numbers)) + 1, step)


def _nth(values: list[range | list[int]], index: int) -> tuple[int, ...]:
    numbers = []
    for axis in reversed(values):
        index, at = divmod(index, len(axis))
        numbers.append(axis[at])
    return tuple(reversed(numbers))


def _read(path: Path) -> np.ndarray:
    with explained(path, "can't be read", "Copy or export the slice again.", Exception):
        if not is_slice(path):
            raise RootsegError(f"{path}: it is not a single slice. Open it by itself, or export it again.")
        if path.suffix.lower() not in SUFFIXES[:2]:
            return imageio.imread(path, index=0)
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            return np.moveaxis(page.asarray(), 0, 2) if page.axes == "SYX" else page.asarray()
