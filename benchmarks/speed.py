"""Time both jobs side by side with the papers' networks and other programs, and print each goal.

Each way runs in a process of its own, so that its peak memory is its own. Linux and macOS only.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import ways

import napari_rootseg as rootseg
from napari_rootseg.io.writing import write_tiff

SHAPES = {"roots": (192, 256, 256), "nuclei": (32, 512, 1024)}
TO_MASK = "API, file to mask or labels"


def make_inputs(folder: Path) -> dict[str, float]:
    scan = rootseg.simulate_roots(7, shape=SHAPES["roots"], plant="between").scan
    stack = rootseg.simulate_nuclei(7, shape=SHAPES["nuclei"], diameter=ways.DIAMETER, frames=1, sample="markers").stack
    for job, volume in (("roots", scan), ("nuclei", stack)):
        write_tiff(folder / f"{job}.tif", volume)
        write_tiff(
            folder / f"{job} frames.tif", replace(volume, data=np.broadcast_to(volume.data, (10, *volume.shape)))
        )
        tenth = volume.data[: len(volume.data) // 10] if job == "roots" else volume.data[..., : volume.shape[2] // 10]
        write_tiff(folder / f"{job} tenth.tif", replace(volume, data=tenth))
    return {}


def flop_fraction(device: str) -> dict[str, float]:
    """The network's rate, over that of a large matrix product."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from napari_rootseg.engine.building import build_network
    from napari_rootseg.engine.engine import Engine
    from napari_rootseg.engine.model import load_model

    model = load_model("nuclei")
    image = np.zeros((model.description.network.in_channels, 40, 384, 768), np.float32)
    with FlopCounterMode(display=False) as counter:
        build_network(model).to("meta")(torch.zeros(1, *image.shape, device="meta"))
    engine = Engine(model, device)
    matrix = torch.randn(3000, 3000).to(engine.device.target, engine.device.dtype)
    product = min(seconds(lambda: (matrix @ matrix)[0, 0].item()) for _ in range(3))
    network = min(seconds(lambda: engine.predict(image, torch.Tensor.byte)) for _ in range(2))
    return {"network": counter.get_total_flops() / network / 1e9, "product": 2 * 3000**3 / product / 1e9}


def seconds(work: ways.Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(job: str, way: str, file: Path, options: argparse.Namespace) -> dict[str, float]:
    if way == "inputs":
        return make_inputs(file)
    if way == "flops":
        return flop_fraction(options.device)
    if way == "paper":
        from paper_networks import time_paper

        return time_paper(job, SHAPES[job], options.device)
    # A small run loads the libraries, which is not counted.
    ways.api(job, file.with_name(f"{job} tenth.tif"), options.device)()
    run = ways.WAYS[way](job, file, options.device)
    times = [seconds(run) for _ in range(1 if "frames" in file.name else options.repeats)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "seconds": statistics.median(times),
        "gb": peak / 1e9,
        "stall": max(ways.stalls, default=0),
        "stalls": sum(each > 0.1 for each in ways.stalls),
    }


def answer(*command: Any) -> dict[str, float]:
    return json.loads(
        subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1]
    )


def report(folder: Path, options: argparse.Namespace) -> bool:
    met = []

    def own(job: str, way: str, name: str = "") -> dict[str, float]:
        return answer(
            sys.executable,
            __file__,
            *sys.argv[1:],
            "--measure",
            job,
            way,
            folder / f"{job}{name}.tif" if job else folder,
        )

    def row(what: str, detail: str, value: float, unit: str = "x", least: float = 0, most: float = np.inf) -> None:
        met.append(least <= value <= most)
        goal = f"at least {least:g}" if least else f"at most {most:g}" if most < np.inf else ""
        print(f"| {what} | {detail} | {value:.3g} {unit} | {goal}{', missed' * (not met[-1])} |", flush=True)

    def ratio(what: str, first: float, second: float, **goal: float) -> None:
        row(what, f"{first:.3g} s, {second:.3g} s", first / second, **goal)

    own("", "inputs")
    print("| Measure | From | Result | Goal |\n|---|---|---|---|")
    for job in SHAPES:
        name, base = job.capitalize(), own(job, TO_MASK)
        ratio(
            f"{name}: the paper's network over ours, file to files",
            own(job, "paper")["seconds"],
            base["seconds"],
            least=100,
        )
        row(
            f"{name}: array to array",
            "",
            own(job, "array to array")["seconds"],
            "s",
            most=0.25 if options.device != "cpu" else np.inf,
        )
        whole = own(job, "API") if job == "roots" else base
        for way in ("command line", "dock")[: 1 + options.dock]:
            ratio(f"{name}: the {way} over the API", (other := own(job, way))["seconds"], whole["seconds"], most=1.1)
            row(f"{name}: peak memory of the {way}", "", other["gb"], "GB", most=2)
        if options.dock:
            row(f"{name}: the viewer's longest stall", f"{other['stalls']} over 0.1 s", other["stall"], "s", most=0.1)
        ratio(f"{name}: ten times the voxels", base["seconds"], own(job, TO_MASK, " tenth")["seconds"], most=11)
        ratio(
            f"{name}: ten times the frames",
            (frames := own(job, TO_MASK, " frames"))["seconds"],
            base["seconds"],
            most=11,
        )
        row(
            f"{name}: memory for ten times the frames",
            f"{frames['gb']:.2f} GB, {base['gb']:.2f} GB",
            frames["gb"] / base["gb"],
            most=1.25,
        )
    if options.peers:
        peers = answer(options.peers, Path(__file__).with_name("peers.py"), "--device", options.device)
        for peer in ("Spotiflow", "pytorch-3dunet"):
            ratio(f"Nuclei: {peer} over ours", peers[peer], base["seconds"], least=15)
        for kind, least in (("as trained", 3), ("as optimised", 1.5 if options.device == "cpu" else 2)):
            ratio(
                f"MONAI over our engine, with our network {kind}", peers[f"MONAI, {kind}"], peers["engine"], least=least
            )
    rates = own("", "flops")
    row(
        "The network's rate over a matrix product's",
        f"{rates['network']:.0f} and {rates['product']:.0f} GFLOP/s",
        100 * rates["network"] / rates["product"],
        "%",
    )
    helping = [sys.executable, "-m", "napari_rootseg", "--help"]
    row(
        "`rootseg --help`",
        "",
        min(seconds(lambda: subprocess.run(helping, capture_output=True, check=True)) for _ in range(3)),
        "s",
        most=0.5,
    )
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--dock", action="store_true", help="time the dock too, which needs a display")
    parser.add_argument("--peers", type=Path, help="the Python of an environment with the other programs; see peers.py")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        job, way, file = options.measure
        print(json.dumps(measure(job, way, Path(file), options)))
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ROOTSEG_HOME"] = folder  # The user's own settings must not count, or be changed.
        sys.exit(not report(Path(folder), options))


if __name__ == "__main__":
    main()
