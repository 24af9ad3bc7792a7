"""The processors that run a network: which there are, how much they hold, and how data reaches them."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.errors import explained
from napari_rootseg.memory import free_bytes

_MOST_CPU_BYTES = 1.1e9  # Larger tiles are hardly faster, and a laptop has other programs open.
_MOST_GPU_VOXELS = 1e8  # Keeps every map within the 32-bit indices of the fast kernels.
_OUT_OF_MEMORY = ("out of memory", "not enough memory", "can't allocate", "could not create a primitive")


class Device:
    """A CPU or an Apple GPU. Both work from the computer's own memory."""

    def __init__(self, target: torch.device) -> None:
        self.target = target
        self.is_cpu = target.type == "cpu"
        self.dtype = torch.float32 if self.is_cpu else torch.float16
        # On a CPU, a slab's outputs stay in the cache; a GPU needs large pieces to be busy.
        self.slab_values = 1 << (20 if self.is_cpu else 27)

    def tile_voxels(self, architecture: Architecture) -> float:
        """How many input voxels fit in the memory that is free now."""
        floats = architecture.floats_per_voxel
        if self.is_cpu and not torch.backends.mkldnn.is_available():
            # The plain convolution copies its input once for each weight of the kernel.
            floats += 27 * architecture.widths[0] / math.prod(architecture.cell)
        return min(self._budget() / (floats * self.dtype.itemsize), _MOST_GPU_VOXELS)

    def upload(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.target, self.dtype)

    def download(self, tensor: Tensor) -> Callable[[], np.ndarray]:
        """Start copying `tensor` to the computer's memory, and return a function that waits for it."""
        return tensor.cpu().numpy

    def _budget(self) -> float:
        return min(free_bytes() / 2, _MOST_CPU_BYTES)


class CudaDevice(Device):
    """Copies run on streams of their own, so they overlap the convolutions of the next and the previous tile."""

    def __init__(self, target: torch.device) -> None:
        super().__init__(target)
        self._uploads = torch.cuda.Stream(target)
        self._downloads = torch.cuda.Stream(target)

    def upload(self, array: np.ndarray) -> Tensor:
        with torch.cuda.stream(self._uploads):
            tensor = torch.from_numpy(array).contiguous().pin_memory().to(self.target, non_blocking=True)
        computing = torch.cuda.current_stream(self.target)
        computing.wait_stream(self._uploads)
        tensor.record_stream(computing)
        return tensor.to(self.dtype)

    def download(self, tensor: Tensor) -> Callable[[], np.ndarray]:
        self._downloads.wait_stream(torch.cuda.current_stream(self.target))
        with torch.cuda.stream(self._downloads):
            copy = tensor.to("cpu", non_blocking=True)
        tensor.record_stream(self._downloads)
        arrived = self._downloads.record_event()

        def wait() -> np.ndarray:
            arrived.synchronize()
            return copy.numpy()

        return wait

    def _budget(self) -> float:
        return torch.cuda.mem_get_info(self.target)[0] / 2


def available_gpus() -> list[str]:
    return [
        name
        for name, found in (("cuda", torch.cuda.is_available()), ("mps", torch.backends.mps.is_available()))
        if found
    ]


def open_device(name: str, probe: Callable[[Device], None]) -> Device:
    """Return the device `name` once `probe` has run on it. For "auto", that is the first GPU that works, or the CPU."""
    if name == "auto":
        for gpu in available_gpus():
            try:
                return _probed(gpu, probe)
            except (RuntimeError, TypeError):  # An old driver, or an operation that this GPU lacks.
                continue
        return _probed("cpu", probe)
    problems = (RuntimeError, AssertionError, ImportError, TypeError, ValueError)
    with explained(f"Device {name!r}", "can't run the network", "Choose auto or cpu.", *problems):
        return _probed(name, probe)


def is_out_of_memory(error: BaseException) -> bool:
    """torch has an exception type for this only on CUDA."""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(text in str(error) for text in _OUT_OF_MEMORY)


def _probed(name: str, probe: Callable[[Device], None]) -> Device:
    target = torch.device(name)
    device = CudaDevice(target) if target.type == "cuda" else Device(target)
    probe(device)
    return device
