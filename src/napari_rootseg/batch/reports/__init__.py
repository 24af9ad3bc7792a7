"""What each kind of result comes to: its files, its figures, and a sentence for the user."""

from napari_rootseg.batch.reports import nuclei, roots
from napari_rootseg.batch.reports.report import Report, Writers, report, sentence

__all__ = ["Report", "Writers", "nuclei", "report", "roots", "sentence"]
