"""Time other programs' networks, untrained, and MONAI's sliding window. Run it with the Python of their environment.

It needs this package, monai, spotiflow and pytorch-3dunet, and prints one JSON object of seconds.
"""

import argparse
import json
import math
import time
from collections.abc import Callable

import numpy as np
import torch
from monai.inferers import sliding_window_inference

from napari_rootseg.engine.building import build_network
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import load_model
from napari_rootseg.nuclei.detect.contrast import CHANNELS
from napari_rootseg.nuclei.detect.decode import to_fixed_point

STACK, GRID, CROP = (32, 512, 1024), (40, 384, 768), (32, 128, 256)
WINDOWS = ((40, 96, 96), (40, 192, 192), (40, 384, 384))


def fastest(work: Callable[[], object], repeats: int = 2) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def learned_peers(device: str) -> dict[str, float]:
    """Each runs on a crop with no halo, and is scaled to the stack, which favours it."""
    from pytorch3dunet.unet3d.model import UNet3D
    from spotiflow.model import Spotiflow, SpotiflowModelConfig

    image, scale = np.random.default_rng(0).random(CROP, np.float32), math.prod(STACK) / math.prod(CROP)
    spotiflow, unet = (
        Spotiflow(SpotiflowModelConfig(is_3d=True, grid=(2, 2, 2))),
        UNet3D(1, 1, f_maps=32).eval().to(device),
    )
    return {
        "Spotiflow": scale * fastest(lambda: spotiflow.predict(image, 1.0, (1, 1, 1), verbose=False, device=device)),
        "pytorch-3dunet": scale * fastest(lambda: unet(torch.from_numpy(image)[None, None].to(device)).cpu()),
    }


def engines(device: str) -> dict[str, float]:
    """MONAI's windows overlap by its default quarter, which is not enough for an exact result; ours is exact."""
    model, image = load_model("nuclei"), np.random.default_rng(0).random((CHANNELS, *GRID), np.float32)
    engine, trained = Engine(model, device), build_network(model).eval().to(device)
    optimised = trained.for_inference(engine.device.target, engine.device.dtype)

    def monai(network: torch.nn.Module) -> float:
        def run(window: tuple[int, ...]) -> None:
            tensor = torch.from_numpy(image)[None].to(device, next(network.parameters()).dtype)
            sliding_window_inference(tensor, window, 1, network).cpu()

        return min(fastest(lambda window=window: run(window), 1) for window in WINDOWS)

    return {
        "engine": fastest(lambda: engine.predict(image, to_fixed_point), 3),
        "MONAI, as trained": monai(as_plain_torch(trained)),
        "MONAI, as optimised": monai(optimised),
    }


def as_plain_torch(network: torch.nn.Module) -> torch.nn.Module:
    """Let torch choose the convolutions, as it does for anyone's network."""
    for block in network.modules():
        if hasattr(block, "norm"):
            block.forward = lambda features, block=block: torch.relu_(block.norm(block.conv(features)))
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    with torch.inference_mode():
        print(json.dumps(engines(device := parser.parse_args().device) | learned_peers(device)))
