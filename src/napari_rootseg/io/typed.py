"""Points and boxes, as they are typed on the command line."""

from napari_rootseg.errors import explained
from napari_rootseg.io.volume import Triple, triple


def points_in(text: str) -> list[Triple]:
    return [triple(map(float, point.split(","))) for point in text.split(":")]


def box_in(text: str) -> tuple[Triple, Triple]:
    with explained(f"--exclude {text}", "is not a box", "Write it like 0,0,0:200,15,15.", ValueError):
        first, second = points_in(text)
    return first, second
