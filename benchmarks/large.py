"""Run the command on inputs of 10 GB, and kill it if it ever holds more than 3 GB. It needs 11 GB of free disk.

Each input repeats one small simulated stack of floats, so the number of nuclei in it is known.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import tifffile

from napari_rootseg import detect_nuclei, read_volume, simulate_nuclei
from napari_rootseg.io.resample import resample

CAP = 3e9
ZOOM, TILE = (3, 4, 4), (20, 128, 192)
REPEATS = {"One volume": (1, 4, 5, 6), "A time-lapse": (60, 1, 1, 2)}  # Along t, z, y and x.


def peak_of(command: list[str]) -> tuple[float, dict]:
    process, peak = psutil.Popen(command, stdout=subprocess.PIPE), 0
    while process.poll() is None:
        if (peak := max(peak, process.memory_info().rss)) > CAP:
            process.kill()
            raise SystemExit(f"It took {peak / 1e9:.1f} GB.")
        time.sleep(0.02)
    return peak, json.loads(process.stdout.read())["results"][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, help="a folder on a disk with room")
    work, small, passed = parser.parse_args().work, simulate_nuclei(0, shape=TILE, frames=1, sample="crowded"), True
    tile, spacing = resample(small.stack.data, np.multiply(TILE, ZOOM)), np.divide(small.stack.spacing, ZOOM)
    each = detect_nuclei(small.stack.covered_by(tile), diameter=small.diameter).counts[0]
    print("| Input | Shape | GB | Seconds | Peak memory, GB | Nuclei | Expected |\n" + "|---" * 7 + "|")
    for name, (frames, *repeats) in REPEATS.items():
        with tempfile.TemporaryDirectory(dir=work) as folder:
            shape, file = (frames, *np.multiply(tile.shape, repeats).tolist()), Path(folder, "large.tif")
            planes = (np.tile(plane, repeats[1:]) for _ in range(frames * repeats[0]) for plane in tile)
            stated = {
                "axes": "TZYX",
                **{f"PhysicalSize{axis}": size for axis, size in zip("ZYX", spacing.tolist(), strict=True)},
            }
            tifffile.imwrite(file, planes, shape=shape, dtype="f4", bigtiff=True, ome=True, metadata=stated)
            start, flags = time.perf_counter(), ["--diameter", str(small.diameter), "--format", "zarr", "--json"]
            peak, result = peak_of([sys.executable, "-m", "napari_rootseg", "nuclei", str(file), "-o", folder, *flags])
            expected, size = each * frames * int(np.prod(repeats)), file.stat().st_size / 1e9
            cells = (
                " x ".join(map(str, shape)),
                f"{size:.1f}",
                f"{time.perf_counter() - start:.0f}",
                f"{peak / 1e9:.2f}",
            )
            print(f"| {name} | {' | '.join(cells)} | {result['nuclei']:,} | {expected:,} |", flush=True)
            labels = read_volume(Path(result["folder"], "labels.ome.zarr"))
            passed &= abs(result["nuclei"] / expected - 1) < 0.05 and labels.shape == shape[1:]
    sys.exit(not passed)


if __name__ == "__main__":
    main()
