"""What the root network is trained to minimise."""

import itertools

import torch
from torch import Tensor
from torch.nn import functional

from napari_rootseg.unet.losses import dice

MASK, WEIGHTS, CENTRELINE = range(3)
"""The targets: what is root; how much each voxel counts; and how much each voxel of a centreline must be found."""

_CROSS_ENTROPY_WEIGHT = 20  # Roots fill about 1% of a crop, so the mean over all voxels is small.
_CENTRELINE_VOXELS = 25  # Each voxel of a centreline counts as much as so many of the mask.
_NEIGHBOURS = torch.tensor([step for step in itertools.product((-1, 0, 1), repeat=3) if 0 in step])


def mask_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, plus a Dice term that counts each crop alike."""
    logits, truth, weights = logits[:, 0], targets[:, MASK], targets[:, WEIGHTS]
    rooted = [dice(*crop) for crop in zip(logits.sigmoid(), truth, weights, strict=True) if crop[1].sum() > 50]
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, truth, weights)
    return _CROSS_ENTROPY_WEIGHT * cross_entropy + sum(rooted) / len(truth)


def root_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Also ask for root at or beside each voxel of a centreline.

    By volume a thin lateral is nothing beside the tap root, though it is as long. Accepting a neighbour means that the
    network need not draw it thick to be sure of hitting it.
    """
    crops, *line = targets[:, CENTRELINE].nonzero(as_tuple=True)
    around = torch.stack(line, 1)[:, None] + _NEIGHBOURS.to(logits.device)
    z, y, x = (axis.clamp(0, size - 1) for axis, size in zip(around.unbind(2), logits.shape[2:], strict=True))
    best = logits[crops[:, None], 0, z, y, x].topk(2).values.mean(1)
    missed = functional.softplus(-best) @ targets[:, CENTRELINE][targets[:, CENTRELINE] != 0]
    return mask_loss(logits, targets) + _CROSS_ENTROPY_WEIGHT * _CENTRELINE_VOXELS * missed / logits.numel()
