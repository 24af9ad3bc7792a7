"""What the nuclei network is trained to minimise."""

import torch
from torch import Tensor
from torch.nn import functional

from napari_rootseg.nuclei.targets import (
    CENTRE,
    CENTRE_WEIGHTS,
    INSIDE,
    INSIDE_WEIGHTS,
    LOG_SIZE,
    OFFSETS,
    TISSUE,
    TISSUE_WEIGHTS,
)
from napari_rootseg.training.losses import chosen_loss
from napari_rootseg.training.options import LossName, Options

_ANCHOR_WEIGHT = 0.1  # More, and unmarked nuclei of a kind that the parent misses outweigh the marked ones.
_FAINTEST = 0.02  # Offsets are held only where a centre is nearer than this says.


def nuclei_loss(maps: Tensor, targets: Tensor, options: Options | None = None) -> Tensor:
    maps = maps.float()
    targets = targets.float()
    known = targets[:, CENTRE_WEIGHTS]
    inside, *tissue = (
        functional.binary_cross_entropy_with_logits(maps[:, index], targets[:, index], targets[:, weights])
        for index, weights in ((INSIDE, INSIDE_WEIGHTS), (TISSUE, TISSUE_WEIGHTS))
        if index < maps.shape[1]
    )
    labelled = known * (targets[:, CENTRE] > 0)
    errors = (maps[:, OFFSETS] - targets[:, OFFSETS]).abs().sum(1)
    if maps.shape[1] > LOG_SIZE:
        errors = errors + 0.5 * (maps[:, LOG_SIZE] - targets[:, LOG_SIZE]).abs()
    shape_error = (errors * labelled).sum() / (labelled.sum() + 100)
    # Centres fill little of a crop, and they alone decide what is counted.
    if options is None or options.loss is LossName.DEFAULT:
        centre = 60 * functional.binary_cross_entropy_with_logits(maps[:, CENTRE], targets[:, CENTRE], known)
    else:
        centre = 10 * chosen_loss(options, maps[:, CENTRE], targets[:, CENTRE], known)
    return centre + 5 * inside + 2.5 * shape_error + sum(tissue)


def anchor_loss(maps: Tensor, parent: Tensor, targets: Tensor) -> Tensor:
    """Where nothing is marked, the `parent`'s maps are the targets, at a fraction of a mark's weight."""
    parent = parent.float()
    held = torch.zeros_like(targets)
    held[:, : parent.shape[1]] = parent
    for index, weights in ((CENTRE, CENTRE_WEIGHTS), (INSIDE, INSIDE_WEIGHTS), (TISSUE, TISSUE_WEIGHTS)):
        held[:, index] = held[:, index].sigmoid()
        held[:, weights] = targets[:, weights] == 0
    held[:, CENTRE] *= held[:, CENTRE] > _FAINTEST
    return _ANCHOR_WEIGHT * nuclei_loss(maps, held)
