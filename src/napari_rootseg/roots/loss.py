"""What the root network is trained to minimise."""

import torch
from torch import Tensor
from torch.nn import functional

from napari_rootseg.unet.losses import dice

_CROSS_ENTROPY_WEIGHT = 20  # Roots fill about 1% of a crop, so the mean over all voxels is small.


def root_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, plus a Dice term that counts each crop alike, so that thin roots weigh as much as thick ones.

    `targets` holds the mask, and perhaps a weight for each voxel.
    """
    logits, truth = logits[:, 0], targets[:, 0].float()
    weights = targets[:, 1] if targets.shape[1] > 1 else torch.ones(len(truth), 1, 1, 1, device=truth.device)
    rooted = [dice(*crop) for crop in zip(logits.sigmoid(), truth, weights, strict=True) if crop[1].sum() > 50]
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, truth, weights)
    return _CROSS_ENTROPY_WEIGHT * cross_entropy + sum(rooted) / len(truth)
