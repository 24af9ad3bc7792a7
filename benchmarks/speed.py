"""Time both jobs through the API, the command line and the dock, beside their papers' networks.

Each way runs in a process of its own, so that its peak memory is its own. Linux and macOS only.
The exit status is 1 if the API is less than 60 times as fast as a paper's network, or needs more than 2 GB.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import napari_rootseg as rootseg
from napari_rootseg.stacks.writing import write_tiff

SHAPES = {"roots": (192, 256, 256), "nuclei": (32, 512, 1024)}
DIAMETER = 6.4
LEAST_SPEED_UP, MOST_GB = 60, 2


def through_api(job: str, file: Path, options: argparse.Namespace) -> Callable[[], object]:
    """From an array to the mask, or to the points and labels."""
    volume = rootseg.read_volume(file)
    segment, detect = rootseg.segment_roots, rootseg.detect_nuclei

    def nuclei() -> object:
        found = detect(volume, diameter=None if options.estimate else DIAMETER, device=options.device)
        return found.points, found.labels

    return nuclei if job == "nuclei" else lambda: segment(volume, device=options.device).mask


def through_command_line(job: str, file: Path, options: argparse.Namespace) -> Callable[[], object]:
    """From the file to the result files, without starting Python and loading torch."""
    from napari_rootseg.cli import app

    rootseg.segment_roots  # noqa: B018
    arguments = [job, str(file), "-o", str(file.with_name("out")), "--device", options.device]
    arguments += ["--mask-only"] * (job == "roots")
    arguments += ["--diameter", str(DIAMETER)] * (job == "nuclei" and not options.estimate)
    return lambda: app(arguments, standalone_mode=False)


def through_dock(job: str, file: Path, options: argparse.Namespace) -> Callable[[], object]:
    """From the click to the layers. For roots that includes tracing."""
    import napari
    from qtpy.QtTest import QTest

    from napari_rootseg.gui.welcome import welcome
    from napari_rootseg.stacks.reading import read_stack

    rootseg.segment_roots  # noqa: B018
    dock = welcome(napari.Viewer(), read_stack(file), None)
    dock.find_panel.diameter_field.setText("" if options.estimate else str(DIAMETER))
    dock.find_panel.device_box.value = options.device
    QTest.qWait(500)

    def click() -> None:
        getattr(dock.find_panel, f"{job}_button").click()
        while dock.worker.is_busy:
            QTest.qWait(20)
        if not dock.result_panel.result():
            raise SystemExit(dock.message.text())

    return click


WAYS = {"API": through_api, "command line": through_command_line, "dock": through_dock}


def measure(job: str, way: str, file: Path, options: argparse.Namespace) -> dict[str, float]:
    if way == "simulate":
        if job == "roots":
            volume = rootseg.simulate_roots(7, shape=SHAPES[job]).scan
        else:
            volume = rootseg.simulate_nuclei(7, shape=SHAPES[job], diameter=DIAMETER, frames=1).stack
        write_tiff(file, volume)
        return {}
    if way == "paper":
        from paper_networks import time_paper

        return time_paper(job, SHAPES[job], options.device)
    run, times = WAYS[way](job, file, options), []
    for _ in range(options.repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"first": times[0], "seconds": statistics.median(times), "gb": peak / 1e9}


def in_own_process(job: str, way: str, file: Path) -> dict[str, float]:
    command = [sys.executable, __file__, *sys.argv[1:], "--measure", job, way, str(file)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--estimate", action="store_true", help="estimate the nucleus diameter too")
    parser.add_argument("--dock", action="store_true", help="time the dock too, which needs a display")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        job, way, file = options.measure
        print(json.dumps(measure(job, way, Path(file), options)))
        return
    print("| Job | Way | Median, s | First run, s | Speed-up | Peak memory, GB |\n|---|---|---|---|---|---|")
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        for job in SHAPES:
            in_own_process(job, "simulate", file := Path(folder, f"{job}.tif"))
            paper = in_own_process(job, "paper", file)
            network = f"paper's network: {paper['parameters']:,} parameters, {paper['tiles']:,} tiles"
            print(f"| {job} | {network} | {paper['seconds']:.0f} | | 1 | |")
            for way in list(WAYS)[: 3 if options.dock else 2]:
                ours = in_own_process(job, way, file)
                speed_up = paper["seconds"] / ours["seconds"]
                times = f"{ours['seconds']:.2f} | {ours['first']:.2f}"
                print(f"| {job} | {way} | {times} | {speed_up:.0f} | {ours['gb']:.2f} |", flush=True)
                passed &= way != "API" or (speed_up >= LEAST_SPEED_UP and ours["gb"] <= MOST_GB)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
