"""Store root-free soil and hybrid scans as other scanners and programs would, and see what that changes.

The exit status is 1 if soil gives a tree, or a plant's length moves by a tenth.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from hybrids import add_data_options, hybrid_scans
from scipy import fft, ndimage

from napari_rootseg import Volume, read_volume, root_traits, segment_roots

SPACING = (1, 0.2734, 0.2734)
MOST_CHANGE = 0.1


def zero_filled(data: np.ndarray) -> np.ndarray:
    margins = [(0, 0), *((size // 2, size - size // 2) for size in data.shape[1:])]
    return 4 * np.abs(fft.ifft2(fft.ifftshift(np.pad(fft.fftshift(fft.fft2(data), (1, 2)), margins), (1, 2))))


def in_air(data: np.ndarray, air: np.ndarray) -> np.ndarray:
    """The scan fills about a fifth of each slice."""
    shape = np.multiply(data.shape, (1, 2.2, 2.2)).astype(int)
    field = np.pad(air, [(0, size) for size in shape], "symmetric")[tuple(map(slice, shape))]
    field[:, 80 : 80 + data.shape[1], 80 : 80 + data.shape[2]] = data
    return field


def changed(data: np.ndarray, air: np.ndarray) -> Iterator[tuple[str, Callable[[], Volume]]]:
    z, y, x = SPACING
    soil = data[:, data.shape[1] // 4 : -data.shape[1] // 4, data.shape[2] // 4 : -data.shape[2] // 4]

    def scan(values: np.ndarray, spacing: tuple[float, float, float] = SPACING) -> Volume:
        return Volume(values, spacing, "mm")

    yield "As it is", lambda: scan(data)
    yield "Small in a field of real air", lambda: scan(in_air(data, air))
    yield "Zero-filled twofold", lambda: scan(zero_filled(data), (z, y / 2, x / 2))
    yield "Slices interpolated twofold", lambda: scan(ndimage.zoom(data, (2, 1, 1), order=1), (z / 2, y, x))
    yield "Smoothed by 1 pixel", lambda: scan(ndimage.gaussian_filter(data, (0, 1, 1)))
    yield "Clipped at the soil's lower quartile", lambda: scan(np.maximum(data - np.percentile(soil, 25), 0))
    yield "Windowed to 1 to 99.9%", lambda: scan(np.clip(data, *np.percentile(data, [1, 99.9])))
    yield "In 8 bits, 128 to a step", lambda: scan(np.round(data / 128).clip(0, 255).astype(np.uint8))
    yield "Upside down, with z and x swapped", lambda: scan(data[::-1].T, (x, y, z))


def lengths(data: np.ndarray, air: np.ndarray) -> dict[str, float]:
    traced = ((name, segment_roots(make()).traced().tracing) for name, make in changed(data, air))
    return {name: root_traits(tracing)["total_length_mm"] for name, tracing in traced}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--soil", type=Path, help="by default the test sand")
    options = parser.parse_args()
    soil_file = options.soil or options.data / "soil/test/sand_142x136x49.raw"
    files = soil_file, options.data / "soil/air/air_52x52x70.raw"
    soil, air = (read_volume(path, spacing=SPACING, unit="mm").frame(0) for path in files)
    in_soil, changes = lengths(soil, air), {}
    for contrast in (10, 6):
        plants = [lengths(each.scan.frame(0), air) for each in hybrid_scans(options, contrast, soil_file)]
        changes[contrast] = {name: [plant[name] / plant["As it is"] - 1 for plant in plants] for name in in_soil}
    print("| Change | Root-free soil, mm | Largest change of length, contrast 10 | Contrast 6 |\n|---|---|---|---|")
    for name, length in in_soil.items():
        cells = (f"{max(each[name], key=abs):+.1%}" for each in changes.values())
        print(f"| {name} | {length:.0f} | {' | '.join(cells)} |")
    worst = max(np.abs(list(each.values())).max() for each in changes.values())
    sys.exit(any(in_soil.values()) or bool(worst >= MOST_CHANGE))


if __name__ == "__main__":
    main()
