"""The losses of both papers, for one map. All tensors are (crop, z, y, x).

`weights` is 0 where the truth is unknown. Elsewhere it is 1, or for importance sampling one over the crop's importance.
"""

import torch
from torch import Tensor
from torch.nn import functional

from napari_rootseg.training.options import LossName, Options

_VOXELS = (1, 2, 3)


def chosen_loss(options: Options, logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    if options.loss is LossName.DICE:
        return dice(logits.sigmoid(), truth, weights)
    if options.loss is LossName.GENERALISED_DICE:
        return generalised_dice(logits.sigmoid(), truth, weights)
    return cross_entropy(logits, truth, weights, options.foreground_weight if options.loss is LossName.WEIGHTED else 1)


def cross_entropy(logits: Tensor, truth: Tensor, weights: Tensor, foreground_weight: float = 1) -> Tensor:
    """Equations 6.3 and 6.5 of Zhao (2019), with natural logarithms."""
    each = -foreground_weight * truth * functional.logsigmoid(logits) - (1 - truth) * functional.logsigmoid(-logits)
    sizes = ((foreground_weight * truth + 1 - truth) * (weights > 0)).sum(_VOXELS)
    return ((each * weights).sum(_VOXELS) / sizes.clamp(min=1)).mean()


def dice(probability: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """One minus the overlap of the whole batch. One voxel is added, so that nothing found in nothing is right."""
    return 1 - (2 * (weights * probability * truth).sum() + 1) / ((weights * (probability + truth)).sum() + 1)


def generalised_dice(probability: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """Sudre et al. (2017): foreground and background each count by one over their volume squared."""
    found, true = (torch.stack([each, 1 - each]).flatten(1) for each in (probability, truth))
    found, true, both = ((weights.flatten() * each).sum(1) for each in (found, true, found * true))
    balance = 1 / true.clamp(min=1) ** 2
    return 1 - 2 * (balance * both).sum() / (balance * (found + true)).sum().clamp(min=1e-30)
