"""Training from scratch for a fixed time on one core, so that every network gets the same budget."""

import time

import torch

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.building import new_network
from napari_rootseg.engine.model import Model, load_model
from napari_rootseg.training.batches import Examples
from napari_rootseg.training.loop import Loss, Trainer, TrainingSettings


def trained(
    job: str,
    network: Architecture,
    examples: Examples,
    loss: Loss,
    settings: TrainingSettings,
    seconds: float,
    **more: object,
) -> tuple[Model, int]:
    """Return the model, with a threshold of 0.5, and the number of its steps. The clock is the process's own."""
    torch.set_num_threads(1)
    trainer, start = Trainer(new_network(network, settings.seed), examples, loss, settings), time.process_time()
    while (done := (time.process_time() - start) / seconds) < 1:
        trainer.step(done)
    description = load_model(job).description.model_copy(update={"network": network, "threshold": 0.5, **more})
    return Model(description, trainer.network.weights()), trainer.step_count
