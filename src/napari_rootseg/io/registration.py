"""Aligning two scans of one pot, which may have been put back shifted, and turned by any angle about z."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from napari_rootseg.io.resample import resample
from napari_rootseg.io.volume import Volume, as_shape

_COARSE_VOXELS, _FINE_VOXELS = 100_000, 1_500_000
_ANGLE_STEP = 4
_SAMPLES = 40_000
_LEAST_MATCH = 0.15  # The correlation of the details of two scans that share none stays under this.


@dataclass(frozen=True, eq=False)
class Motion:
    """What lies at (z, y, x) `p` in the first scan lies at `turn @ (p - centre) + centre + shift` in the other.

    Lengths are in mm. `match` is the correlation of the scans' details once they are aligned.
    """

    turn: np.ndarray
    shift: np.ndarray
    centre: np.ndarray
    match: float

    @classmethod
    def none(cls, scan: Volume, match: float = 1) -> "Motion":
        return cls(np.eye(3), np.zeros(3), scan.origin_mm + np.subtract(scan.shape, 1) / 2 * scan.spacing_mm, match)

    def after(self, earlier: "Motion") -> "Motion":
        """Return the `earlier` motion and then this one, as one."""
        shift = self.forward(earlier.forward(earlier.centre)) - earlier.centre
        return Motion(self.turn @ earlier.turn, shift, earlier.centre, min(self.match, earlier.match))

    @property
    def is_sure(self) -> bool:
        return self.match >= _LEAST_MATCH

    @property
    def degrees(self) -> np.ndarray:
        """The turn about z, y and x."""
        return Rotation.from_matrix(self.turn).as_euler("xyz", degrees=True)

    def forward(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ self.turn.T + self.centre + self.shift

    def back(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre - self.shift) @ self.turn + self.centre


def find_motion(first: Volume, other: Volume) -> Motion:
    """Return how the pot moved from the 3D scan `first` to `other`. If they can't be matched, it is taken as still."""
    centre = Motion.none(first).centre
    frames = [(each.frame(0), each) for each in (first, other)]
    turn, shift = _searched(centre, *_details(frames, _COARSE_VOXELS))
    motion = _refined(Motion(turn, shift, centre, 0), *_details(frames, _FINE_VOXELS))
    return motion if motion.is_sure else Motion.none(first, motion.match)


def aligned(other: Volume, first: Volume, motion: Motion | None = None) -> Volume:
    """Return the 3D scan `other` on the voxels of `first`."""
    motion = motion or find_motion(first, other)
    frame = other.frame(0)
    matrix = motion.turn * first.spacing_mm / np.array(other.spacing_mm)[:, None]
    offset = (motion.forward(np.array(first.origin_mm)) - other.origin_mm) / other.spacing_mm
    # Interpolating would only blur a scan that has not moved.
    if frame.shape != first.shape or (np.abs(matrix - np.eye(3)) @ first.shape + np.abs(offset)).max() > 0.5:
        frame = ndimage.affine_transform(frame, matrix, offset, first.shape, order=1, mode="nearest")
    return replace(first, data=frame, name=other.name, path=None)


def _details(frames: list[tuple[np.ndarray, Volume]], voxels: int) -> list[Volume]:
    """Return roots and grains in about so many cubes. The pot looks the same from all sides, so it is taken out."""
    extents = [np.multiply(scan.shape, scan.spacing_mm) for _, scan in frames]
    side = max(np.cbrt(extents[0].prod() / voxels), min(frames[0][1].spacing_mm))
    found = []
    for (frame, scan), extent in zip(frames, extents, strict=True):
        image = resample(frame, shape := as_shape(np.maximum(extent / side, 4)))
        # An opening keeps the pot's edge and the seams between slabs, and loses what is thin.
        image -= ndimage.grey_opening(image, (1, 7, 7))
        image -= ndimage.gaussian_filter(image, (0, 4, 4), truncate=2)
        image = np.arcsinh(image / (3 * image.std() + 1e-20))
        origin = scan.origin_mm + (extent / shape - scan.spacing_mm) / 2
        found.append(Volume(image, tuple(extent / shape), "mm", tuple(origin)))
    return found


def _searched(centre: np.ndarray, first: Volume, other: Volume) -> tuple[np.ndarray, np.ndarray]:
    """Try every turn about z, and find the best shift for each by cross-correlation."""
    size = [fft.next_fast_len(int(1.5 * each), real=True) for each in first.shape]
    other_centre = np.array(other.origin) + np.subtract(other.shape, 1) / 2 * other.spacing
    spectrum = fft.rfftn(first.data, size).conj()
    trials = []
    for angle in range(0, 360, _ANGLE_STEP):
        turn = Rotation.from_euler("x", angle, degrees=True).as_matrix()  # Its first axis is our z.
        offset = (turn @ (first.origin - centre) + other_centre - other.origin) / other.spacing
        matrix = turn * first.spacing / np.array(other.spacing)[:, None]
        turned = ndimage.affine_transform(other.data, matrix, offset, first.shape, order=1)
        scores = fft.irfftn(spectrum * fft.rfftn(turned, size), size)
        peak = (np.array(np.unravel_index(scores.argmax(), size)) + np.floor_divide(size, 2)) % size - np.floor_divide(
            size, 2
        )
        trials.append((scores.max(), -angle, turn, other_centre - centre + turn @ (peak * first.spacing)))
    return max(trials, key=lambda trial: trial[:2])[2:]


def _refined(start: Motion, first: Volume, other: Volume) -> Motion:
    """ITK lists x first."""
    import SimpleITK

    def image(volume: Volume) -> Any:
        made = SimpleITK.GetImageFromArray(volume.data)
        made.SetSpacing(volume.spacing[::-1])
        made.SetOrigin(volume.origin[::-1])
        return made

    if not (first.data.any() and other.data.any()):
        return start
    centre = start.centre[::-1].tolist()
    method = SimpleITK.ImageRegistrationMethod()
    # Only what is left of the motion is optimised: near a half turn, a rotation's parameters are ill-conditioned.
    transform = SimpleITK.Euler3DTransform(centre)
    method.SetMovingInitialTransform(
        SimpleITK.AffineTransform(start.turn[::-1, ::-1].ravel().tolist(), start.shift[::-1].tolist(), centre)
    )
    method.SetMetricAsCorrelation()
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1, _SAMPLES / first.data.size), 1)
    method.SetInterpolator(SimpleITK.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(first.spacing[0], first.spacing[0] / 100, 100, 0.6, 1e-12)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([1, 1])
    method.SetSmoothingSigmasPerLevel([1.5 * first.spacing[0], 0])
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(image(first), image(other))
    except RuntimeError:  # The scans no longer overlap.
        return start
    turn = np.reshape(transform.GetMatrix(), (3, 3))[::-1, ::-1]
    shift = np.array(transform.GetTranslation())[::-1]
    match = float(np.sqrt(max(0, -method.GetMetricValue())))
    return replace(start.after(Motion(turn, shift, start.centre, match)), match=match)
