"""What the root network is trained to minimise."""

import itertools

import torch
from torch import Tensor
from torch.nn import functional

from napari_rootseg.unet.losses import chosen_loss
from napari_rootseg.unet.options import LossName, Options
from napari_rootseg.unet.training import Loss

MASK, WEIGHTS, CENTRELINE = range(3)
"""The targets: what is root; how much each voxel counts; and how much each voxel of a centreline must be found."""

_CROSS_ENTROPY_WEIGHT = 20  # Roots fill about 1% of a crop, so the mean over all voxels is small.
_CENTRELINE_VOXELS = 16  # Each voxel of a centreline counts as much as so many of the mask.
_SURELY_SOIL = -6.5  # Soil with a lower logit has nothing left to teach, and is nearly all of a crop.
_FEWEST_FOR_DICE = 50
_NEIGHBOURS = torch.tensor([step for step in itertools.product((-1, 0, 1), repeat=3) if 0 in step])


def root_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, a Dice term that counts each crop alike, and a term that asks for unbroken centrelines.

    By volume a thin lateral is nothing beside the tap root, though it is as long. So each voxel of a centreline asks
    for root at or beside it. Accepting a neighbour means that the network need not draw it thick to be sure to hit it.
    """
    logits, batch = logits[:, 0], len(logits)
    crops, *voxels = ((logits.detach() > _SURELY_SOIL) | (targets[:, MASK] > 0)).nonzero(as_tuple=True)
    truth, weights, wanted = targets.movedim(1, -1)[crops, *voxels].T
    values = logits[crops, *voxels]
    cross_entropy = functional.binary_cross_entropy_with_logits(values, truth, weights, reduction="sum")

    parts = weights * torch.stack([values.sigmoid() * truth, values.sigmoid(), truth])
    both, found, true = parts.new_zeros(3, batch).index_add(1, crops, parts)
    dice = (1 - (2 * both + 1) / (found + true + 1)) @ (true > _FEWEST_FOR_DICE).float() / batch

    line = wanted > 0
    around = torch.stack(voxels, 1)[line, None] + _NEIGHBOURS.to(logits.device)
    z, y, x = (axis.clamp(0, size - 1) for axis, size in zip(around.unbind(2), logits.shape[1:], strict=True))
    missed = functional.softplus(-logits[crops[line, None], z, y, x].topk(2).values.mean(1)) @ wanted[line]
    return _CROSS_ENTROPY_WEIGHT * (cross_entropy + _CENTRELINE_VOXELS * missed) / logits.numel() + dice


def root_loss_for(options: Options) -> Loss:
    if options.loss is LossName.DEFAULT:
        return root_loss
    return lambda logits, targets: chosen_loss(options, logits[:, 0], targets[:, MASK], targets[:, WEIGHTS])
