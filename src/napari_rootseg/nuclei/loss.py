"""What the nuclei network is trained to minimise."""

from torch import Tensor
from torch.nn import functional

from napari_rootseg.nuclei.targets import CENTRE, INSIDE, MAP_COUNT, OFFSETS


def nuclei_loss(maps: Tensor, targets: Tensor) -> Tensor:
    """`targets` holds the true maps, then a map that is 0 where the truth is unclear and 1 elsewhere."""
    known = targets[:, MAP_COUNT]
    centre, inside = (
        functional.binary_cross_entropy_with_logits(maps[:, index], targets[:, index], known)
        for index in (CENTRE, INSIDE)
    )
    labelled = known * (targets[:, CENTRE] > 0)
    offset_error = ((maps[:, OFFSETS] - targets[:, OFFSETS]).abs().sum(1) * labelled).sum() / (labelled.sum() + 100)
    # Centres fill little of a crop, and they alone decide what is counted.
    return 60 * centre + 5 * inside + 1.5 * offset_error
