"""Opening a stack, whatever its format."""

from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.stacks import raw, tiff
from napari_rootseg.stacks.layout import Layout
from napari_rootseg.stacks.stack import Corrections, Stack
from napari_rootseg.stacks.volume import Triple, Unit, Volume

FORMATS: dict[str, ModuleType] = {".tif": tiff, ".tiff": tiff, ".raw": raw}
FILE_FILTER = f"Stacks ({' '.join(f'*{suffix}' for suffix in FORMATS)})"


def read_layout(path: Path) -> Layout:
    """Read what the file says about its stack, without loading the stack."""
    with _reading(path):
        return _format(path).read_layout(path)


def read_stack(path: Path) -> Stack:
    with _reading(path):
        return Stack(_format(path).read_data(path), read_layout(path), stem(path), path)


def read_volume(
    path: Path | str,
    *,
    axes: str | None = None,
    spacing: Triple | None = None,
    unit: Unit | None = None,
    channel: int | None = None,
) -> Volume:
    """Read one channel of a TIFF or raw stack.

    Parameters
    ----------
    axes : str, optional
        The file's axes in order, from T, Z, C, Y and X, where it states none or wrong ones.
    spacing : (z, y, x), optional
        The voxel size, in `unit`. It is needed where the file states none.
    unit : "um" or "mm", optional
    channel : int, optional
        Counted from 0. By default the first, or the brightest of red, green and blue.
    """
    return read_stack(Path(path)).corrected(Corrections(axes, spacing, unit)).volume(channel)


def stem(path: Path) -> str:
    """The name without `.tif`, `.ome.tif` or `.raw`."""
    return path.stem[:-4] if path.stem.lower().endswith(".ome") else path.stem


def _format(path: Path) -> ModuleType:
    if path.is_dir() or path.suffix.lower() not in FORMATS:
        raise RootsegError(
            f"{path}: only {', '.join(FORMATS)} files can be opened. Save the stack as one TIFF, in FIJI."
        )
    return FORMATS[path.suffix.lower()]


def _reading(path: Path) -> AbstractContextManager[None]:
    # A damaged file can fail anywhere in a decoder, with any type of exception.
    return explained(path, "can't be read", "Check the name, or copy or export the file again.", Exception)
