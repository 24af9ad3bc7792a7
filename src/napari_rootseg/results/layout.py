"""What a directory of results holds, besides a folder for each."""

from enum import StrEnum

SUMMARY_FILE = "summary.csv"
TABLES_FOLDER = "tables"


class Format(StrEnum):
    """Of masks and labels."""

    TIFF = "tiff"
    ZARR = "zarr"

    @property
    def suffix(self) -> str:
        return ".ome.zarr" if self is Format.ZARR else ".tif"
