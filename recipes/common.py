"""What the two training recipes share."""

import argparse
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_rootseg.files import csv_text, write_text
from napari_rootseg.unet.building import new_network
from napari_rootseg.unet.model import THRESHOLDS, Description, Model
from napari_rootseg.unet.training import Examples, Loss, Trainer, TrainingSettings

LOG_EVERY = 250


def parse_options(parser: argparse.ArgumentParser, steps: int) -> argparse.Namespace:
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds soil/ and nuclei/")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--without", help="leave out the files whose names start with this, to make a test model")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--calibrate-only", action="store_true", help="pick the threshold of the model in --out again")
    return parser.parse_args()


def usable(files: Iterable[Path], options: argparse.Namespace) -> list[Path]:
    return [path for path in sorted(files) if options.without is None or not path.name.startswith(options.without)]


@dataclass(frozen=True)
class Stage:
    """It takes the `share` of all steps, and ends at the point `stop` of the learning rate's schedule."""

    examples: Examples
    loss: Loss
    settings: TrainingSettings
    share: float = 1
    stop: float = 1


def train_from_scratch(description: Description, stages: Sequence[Stage], options: argparse.Namespace) -> None:
    """Train, and save the model and its log at intervals. The model that is kept is the last one."""
    if options.out.exists():
        raise SystemExit(f"{options.out} exists. Choose a new folder.")
    network = new_network(description.network, stages[0].settings.seed).to(options.device)
    description = description.model_copy(update={"training_settings": {"steps": options.steps}})
    start, losses, log = time.monotonic(), [], []
    for stage in stages:
        trainer = Trainer(network, stage.examples, stage.loss, stage.settings, norm_share=0.5 * (stage is stages[0]))
        steps = round(stage.share * options.steps)
        for step in range(steps):
            losses.append(trainer.step(stage.stop * step / steps))
            if len(losses) % LOG_EVERY == 0 or step == steps - 1:
                log.append((len(losses), round(time.monotonic() - start), f"{np.mean(losses[-LOG_EVERY:]):.4f}"))
                print(*log[-1], flush=True)
                Model(description, network.weights()).save(options.out)
                write_text(options.out / "training.csv", csv_text(("step", "seconds", "loss"), log))


def save_calibrated(model: Model, scores: np.ndarray, score_name: str, folder: Path) -> None:
    """Keep the middle one of the `THRESHOLDS` that score within 0.003 of the best, which is steadier than the best."""
    print(
        *(f"threshold {threshold:.2f}: {score:.4f}" for threshold, score in zip(THRESHOLDS, scores, strict=True)),
        sep="\n",
    )
    good = np.flatnonzero(scores >= scores.max() - 0.003)
    chosen = good[len(good) // 2]
    update = {"threshold": THRESHOLDS[chosen], "scores": {score_name: round(float(scores[chosen]), 4)}}
    Model(model.description.model_copy(update=update), model.weights).save(folder)
