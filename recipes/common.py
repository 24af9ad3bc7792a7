"""What the two training recipes share."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from napari_rootseg.files import csv_text, write_text
from napari_rootseg.unet.model import Description, Model
from napari_rootseg.unet.network import UNet
from napari_rootseg.unet.training import Examples, Loss, TrainingSettings, train

THRESHOLDS = [percent / 100 for percent in range(10, 85, 5)]
LOG_EVERY = 250
RARE_LOGIT = -4.0


def parse_options(description: str | None, steps: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds soil/ and nuclei/")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--calibrate-only", action="store_true", help="pick the threshold of the model in --out again")
    return parser.parse_args()


def train_from_scratch(
    description: Description, examples: Examples, loss: Loss, settings: TrainingSettings, options: argparse.Namespace
) -> None:
    """Train, and save the model and its log at intervals. The model that is kept is the last one."""
    if options.out.exists():
        raise SystemExit(f"{options.out} exists. Choose a new folder.")
    torch.manual_seed(settings.seed)
    torch.set_flush_denormal(True)
    network = UNet(description.network).to(options.device)
    # The first map is almost empty, so starting there saves the steps that would learn it.
    network.head.bias.data.view(description.network.out_channels, -1)[0] = RARE_LOGIT
    description = description.model_copy(update={"training_settings": vars(settings)})
    start, losses, log = time.monotonic(), [], []
    for step, value in enumerate(train(network, examples, loss, settings), 1):
        losses.append(value)
        if step % LOG_EVERY == 0 or step == settings.steps:
            log.append((step, round(time.monotonic() - start), f"{np.mean(losses[-LOG_EVERY:]):.4f}"))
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
