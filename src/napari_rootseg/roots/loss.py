"""What the root network is trained to minimise."""

from torch import Tensor
from torch.nn import functional

from napari_rootseg.unet.training import soft_dice_loss

_CROSS_ENTROPY_WEIGHT = 20  # Roots fill about 1% of a crop, so the mean over all voxels is small.


def root_loss(logits: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy, plus a Dice term that counts each crop alike, so that thin roots weigh as much as thick ones."""
    truth = mask.float()
    probability = logits.sigmoid()
    rooted = [soft_dice_loss(found, true) for found, true in zip(probability, truth, strict=True) if true.sum() > 50]
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, truth)
    return _CROSS_ENTROPY_WEIGHT * cross_entropy + sum(rooted) / len(truth)
