"""The 3D U-Net engine, which knows nothing of roots or nuclei."""
