"""3D segmentation of roots in MRI scans and nuclei in confocal stacks. Each name loads on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
