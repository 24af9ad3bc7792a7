"""What the two training recipes share."""

import argparse
import csv
import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from napari_rootseg.engine.building import build_network, new_network
from napari_rootseg.engine.model import Description, Model, load_model
from napari_rootseg.io.files import csv_text, write_bytes, write_text
from napari_rootseg.training.batches import Examples
from napari_rootseg.training.loop import Loss, Trainer, TrainingSettings

LOG_EVERY = 1000


def parse_options(parser: argparse.ArgumentParser, steps: int, batch: int, rate: float) -> argparse.Namespace:
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds soil/ and nuclei/")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--batch", type=int, default=batch, help="crops in each step")
    parser.add_argument("--start", type=Path, help="a model to go on from; by default an untrained network")
    parser.add_argument("--rate", type=float, default=rate, help="the learning rate at its peak")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", help="leave out the files whose names start with this, to make a test model")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--float32", action="store_true", help="for a processor without bfloat16")
    parser.add_argument("--workers", type=int, default=0, help="processes that draw examples; a GPU needs many")
    return parser.parse_args()


def usable(files: Iterable[Path], options: argparse.Namespace) -> list[Path]:
    return [path for path in sorted(files) if options.without is None or not path.name.startswith(options.without)]


def train(
    description: Description,
    examples: Examples,
    loss: Loss,
    settings: TrainingSettings,
    options: argparse.Namespace,
    norm_fraction: float = 0.5,
) -> None:
    """Train, and save the model, its log and a checkpoint at intervals. The model that is kept is the last one.

    A run that was stopped goes on from its checkpoint.
    """
    checkpoint = options.out / "checkpoint.safetensors"
    log_file = options.out / "training.csv"
    if options.out.exists() and not checkpoint.exists():
        raise SystemExit(f"{options.out} exists. Choose a new folder.")
    parent = load_model(description.job, options.start) if options.start else None
    network = build_network(parent, description.network) if parent else new_network(description.network, options.seed)
    settings = replace(
        settings, batch_size=options.batch, learning_rate=options.rate, seed=options.seed, workers=options.workers
    )
    settings = replace(settings, bfloat16=settings.bfloat16 and not options.float32)
    update = {"training_settings": {"steps": options.steps, **asdict(settings)}, "parent": parent and parent.sha256}
    description = description.model_copy(update=update)
    trainer = Trainer(
        network.to(options.device), examples, loss, settings, norm_fraction=0 if parent else norm_fraction
    )
    log = []
    losses = []
    if checkpoint.exists():
        trainer.restore(safetensors.numpy.load_file(checkpoint))
        log = list(csv.reader(log_file.read_text().splitlines()))[1:]
    start = time.monotonic() - (int(log[-1][1]) if log else 0)
    for step in range(trainer.step_count + 1, options.steps + 1):
        losses.append(trainer.step((step - 1) / options.steps))
        if step % LOG_EVERY == 0 or step == options.steps:
            log.append((step, round(time.monotonic() - start), f"{np.mean(losses[-LOG_EVERY:]):.4f}"))
            print(*log[-1], flush=True)
            Model(description, network.weights()).save(options.out)
            write_text(log_file, csv_text(("step", "seconds", "loss"), log))
            write_bytes(checkpoint, safetensors.numpy.save(trainer.state()))
    checkpoint.unlink()
