"""The bundled models, one folder for each job."""

from pathlib import Path


def bundled_folder(job: str) -> Path:
    return Path(__file__).parent / job
