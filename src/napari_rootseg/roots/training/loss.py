"""What the root network is trained to minimise. The targets are those of a batch of `RootExample`s."""

import functools

import torch
from torch import Tensor
from torch.nn import functional

from napari_rootseg.engine.lines import Cells, rows_at
from napari_rootseg.engine.network import fold
from napari_rootseg.io.volume import as_shape
from napari_rootseg.roots import cells as said
from napari_rootseg.roots.training import targets as wanted
from napari_rootseg.roots.training.targets import FINE_CELL, ROOT, UNKNOWN
from napari_rootseg.training.loop import Loss
from napari_rootseg.training.losses import chosen_loss
from napari_rootseg.training.options import LossName, Options

_SCALE = 20  # Roots fill a few percent of the cells, so a mean over all of them is small.
_MASK_WEIGHT, _DESCRIPTION_WEIGHT = 0.08, 0.3  # For a voxel, and for a cell's description, beside a cell's presence.
_ANCHOR_WEIGHT = 0.2
_SURELY_SOIL = -5.0  # Soil with a lower logit has nothing left to teach the mask, and is nearly all of a crop.


def root_loss(
    output: Cells | Tensor, truth: Tensor, cells: Tensor, weight: Tensor, options: Options | None = None
) -> Tensor:
    """Cross-entropy on the mask and on the presence of an axis, and the errors in that axis's place, way and radius.

    By volume a thin lateral is nothing beside the tap root, though it is as long. By its axis it counts as much.
    """
    weight = weight.view(-1, 1, 1, 1)
    if options and options.loss is not LossName.DEFAULT:
        mask = chosen_loss(options, _dense_mask(output, truth), (truth == ROOT).float(), weight * (truth != UNKNOWN))
        return mask + _line_loss(output, cells, weight) if isinstance(output, Cells) else mask
    return _mask_loss(output, truth, cells, weight) + _line_loss(output, cells, weight)


def root_loss_for(options: Options) -> Loss:
    return functools.partial(root_loss, options=options)


def anchor_loss(
    output: Cells | Tensor, parent: Cells | Tensor, _truth: Tensor, cells: Tensor, _weight: Tensor
) -> Tensor:
    """Where nothing is marked, the `parent`'s mask and axes are the targets."""
    unknown = (cells[..., wanted.IS_KNOWN] == 0).float()
    masks = (
        each.network.head(each.features) if isinstance(each, Cells) else _by_cell(each) for each in (output, parent)
    )
    total = _MASK_WEIGHT * _held(*masks).sum(-1)
    if isinstance(output, Cells) and isinstance(parent, Cells):
        total = total + _held(output.line_logits(), parent.line_logits())
    return _ANCHOR_WEIGHT * _SCALE * (unknown * total).mean()


def _held(logits: Tensor, earlier: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits.float(), earlier.float().sigmoid(), reduction="none")


def _dense_mask(output: Cells | Tensor, truth: Tensor) -> Tensor:
    logits = output.network.unfold(output.network.head(output.features)) if isinstance(output, Cells) else output
    return logits[:, 0][tuple(map(slice, truth.shape))]


def _by_cell(logits: Tensor) -> Tensor:
    return fold(logits, as_shape(FINE_CELL)).movedim(1, -1)


def _mask_loss(output: Cells | Tensor, truth: Tensor, cells: Tensor, weight: Tensor) -> Tensor:
    features, head = (output.features, output.network.head) if isinstance(output, Cells) else (_by_cell(output), None)
    with torch.no_grad():
        highest = (head(features) if head else features).amax(-1)
    chosen = ((highest > _SURELY_SOIL) | (cells[..., wanted.HOLDS_ROOT] > 0)).nonzero()
    logits = head(rows_at(features, chosen)) if head else rows_at(features, chosen)
    values = _truth_at(truth, chosen)
    weights = weight.view(-1, 1)[chosen[:, 0]] * (values != UNKNOWN)
    total = functional.binary_cross_entropy_with_logits(
        logits.float(), (values == ROOT).float(), weights, reduction="sum"
    )
    return _SCALE * _MASK_WEIGHT * total / highest.numel()


def _truth_at(truth: Tensor, chosen: Tensor) -> Tensor:
    """Return the voxels of each chosen cell as a row. Those beyond the crop are unknown."""
    dz, dy, dx = FINE_CELL
    truth = functional.pad(truth, (0, -truth.shape[3] % dx, 0, -truth.shape[2] % dy), value=UNKNOWN)
    batch, z, y, x = chosen.T
    blocks = truth.unflatten(3, (-1, dx)).unflatten(2, (-1, dy)).unflatten(1, (-1, dz))
    return blocks[batch, z, :, y, :, x, :].flatten(1)


def _line_loss(output: Cells | Tensor, cells: Tensor, weight: Tensor) -> Tensor:
    presence = cells[..., wanted.PRESENCE]
    if not isinstance(output, Cells):
        # A network without axes is asked for some root in each cell that an axis passes.
        missed = functional.softplus(-_by_cell(output).amax(-1)) * presence * cells[..., wanted.HOLDS_ROOT]
        return _SCALE * (weight * missed).mean() / 2
    weights = weight * cells[..., wanted.IS_KNOWN]
    total = functional.binary_cross_entropy_with_logits(
        output.line_logits().float(), presence, weights, reduction="sum"
    )
    chosen = (presence * cells[..., wanted.RADIUS]).nonzero()
    targets = rows_at(cells, chosen)
    errors = _description_errors(output.descriptions(chosen).float(), targets)
    return _SCALE * (total + _DESCRIPTION_WEIGHT * (errors * targets[:, wanted.PRESENCE]).sum()) / presence.numel()


def _description_errors(descriptions: Tensor, targets: Tensor) -> Tensor:
    offset = functional.smooth_l1_loss(
        descriptions[:, said.OFFSET], targets[:, wanted.OFFSET], reduction="none", beta=0.2
    )
    tangents, (rows, columns) = targets[:, wanted.TANGENT], said.UPPER_TRIANGLE
    direction = (descriptions[:, said.DIRECTION] - tangents[:, rows] * tangents[:, columns]).square()
    radius = (descriptions[:, said.LOG_RADIUS] - targets[:, wanted.RADIUS].log()).abs()
    # The last three values each stand for two entries of the matrix.
    return offset.sum(1) + 1.5 * (direction.sum(1) + direction[:, 3:].sum(1)) + 2.5 * radius
