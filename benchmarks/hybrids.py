"""Hybrid scans: the four traced lupines, drawn into real soil by the tool that comes with the data."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_rootseg import Tracing, Volume, read_rsml, read_volume


@dataclass(frozen=True)
class Hybrid:
    name: str
    scan: Volume
    mask: Volume
    tracing: Tracing


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds soil/, tracings/ and nuclei/")
    parser.add_argument("--hybrid-tool", type=Path, help="hybrid_scan.py; by default in tools/ beside the data")
    parser.add_argument("--work", type=Path, help="a folder in which to keep what was made, for the next run")


def hybrid_scans(options: argparse.Namespace, contrast: int, soil: Path | None = None) -> Iterator[Hybrid]:
    tool = options.hybrid_tool or options.data.resolve().parent / "tools/hybrid_scan.py"
    soil = soil or options.data / "soil/test/sand_142x136x49.raw"
    for path in sorted((options.data / "tracings/lupine").glob("*.rsml")):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(options.work or temporary, f"{path.stem}-{soil.stem}-{contrast}")
            if not (folder / "centreline.csv").exists():
                command = [sys.executable, tool, path, soil, folder, "--cnr", str(contrast)]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            scan, tracing = read_volume(folder / "scan.tif"), read_rsml(path)
            shoot = np.loadtxt(folder / "centreline.csv", delimiter=",", skiprows=1, max_rows=1)[2:5]
            mask = scan.covered_by(read_volume(folder / "mask.tif").data)
        yield Hybrid(path.stem, replace(scan, path=None), mask, tracing.moved(shoot - tracing.points[0]))
