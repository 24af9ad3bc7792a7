"""The networks of the two papers, untrained and with their papers' tiles, to time against."""

import math
import time

import torch

from napari_rootseg.engine.architecture import KHAN, ZHAO
from napari_rootseg.engine.papers import PaperUNet


def time_paper(job: str, shape: tuple[int, ...], device: str) -> dict[str, float]:
    """Return the seconds for a volume of `shape`, scaled from the fastest of a few tiles, after one to warm up."""
    if job == "roots":  # Unpadded, from 60³ voxels to 34³ at twice the resolution.
        network, tile, repeats = PaperUNet(ZHAO, padded=False), (60, 60, 60), 10
        tiles = math.prod(math.ceil(2 * size / 34) for size in shape)
    else:  # 110 overlapping patches for a stack of 32 x 512 x 1024.
        network, tile, repeats = PaperUNet(KHAN), (20, 128, 128), 2
        tiles = math.ceil(110 * math.prod(shape) / (32 * 512 * 1024))
    network, image, times = network.eval().to(device), torch.randn(1, 1, *tile), []
    with torch.inference_mode():
        for _ in range(repeats + 1):
            start = time.perf_counter()
            network(image.to(device)).sigmoid().cpu()
            times.append(time.perf_counter() - start)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return {"seconds": tiles * min(times[1:]), "tiles": tiles, "parameters": parameters}
