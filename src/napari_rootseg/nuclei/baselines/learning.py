"""Classifying each pixel by its texture. The settings are those of Khan et al. (2020)."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import ndimage, stats
from scipy.special import expit
from skimage.feature import local_binary_pattern
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import RandomizedSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.volume import MILLIMETRES, Volume
from napari_rootseg.nuclei.baselines.haralick import LEVELS, WINDOW, haralick_features
from napari_rootseg.nuclei.detect.options import DetectOptions
from napari_rootseg.nuclei.marks import Annotations
from napari_rootseg.progress import Progress
from napari_rootseg.random_fields import offsets_near

_PIXELS_PER_SLICE, _MOST_PIXELS = 5000, 1_000_000
_MOST_PER_CLASS = {"svm": 1500, "forest": 100_000, "boosting": 30_000}  # An SVM's time grows with its square.
_SPHERE_RADIUS = 0.4  # Diameters.
_NEIGHBOURS = 8
_KERNEL_ROWS = 1000
_SEARCHED = {
    "svm": {"C": stats.loguniform(0.05, 50), "gamma": stats.loguniform(0.01, 1)},
    "forest": {
        "n_estimators": stats.randint(10, 100),
        "max_depth": stats.randint(3, 25),
        "min_samples_split": stats.randint(2, 30),
        "min_samples_leaf": stats.randint(1, 40),
    },
    "boosting": {
        "n_estimators": stats.randint(30, 200),
        "max_depth": stats.randint(1, 5),
        "min_samples_split": stats.uniform(0.01, 0.4),
        "min_samples_leaf": stats.uniform(0.01, 0.3),
    },
}


class PixelClassifier:
    """It is trained when it is made, with a fixed seed, so that the same annotations always give the same result."""

    def __init__(
        self,
        examples: Sequence[tuple[Volume, Annotations]],
        diameter_mm: float,
        options: DetectOptions,
        check: Callable[[], None],
    ) -> None:
        self._texture, self._kind = options.method.split("-")
        features, truth = self._training_set(examples, diameter_mm, check)
        classifier = {
            "svm": SVC(C=0.7, kernel="rbf", gamma=1 / features.shape[1]),
            "forest": RandomForestClassifier(
                35, max_depth=17, min_samples_split=9, min_samples_leaf=24, random_state=0
            ),
            "boosting": GradientBoostingClassifier(
                n_estimators=100, max_depth=1, min_samples_leaf=0.2, min_samples_split=0.3, random_state=0
            ),
        }[self._kind]
        self._model: Any = Pipeline([("scale", StandardScaler()), ("classify", classifier)])
        if options.search:
            settings = {f"classify__{name}": values for name, values in _SEARCHED[self._kind].items()}
            folds = StratifiedKFold(3, shuffle=True, random_state=0)

            def score(model: Any, held_out: np.ndarray, labels: np.ndarray) -> float:
                check()
                return float(
                    np.average(model.predict(held_out) == labels, weights=compute_sample_weight("balanced", labels))
                )

            self._model = RandomizedSearchCV(
                self._model,
                settings,
                n_iter=options.search,
                scoring=score,
                cv=folds,
                random_state=0,
                error_score="raise",
            )
        self._model.fit(features, truth, classify__sample_weight=compute_sample_weight("balanced", truth))

    def probability(self, frame: np.ndarray, progress: Progress) -> np.ndarray:
        found = np.empty(frame.shape, np.float32)
        for z, features in enumerate(self._features(frame)):
            rows = features.reshape(-1, features.shape[-1])
            values = self._decided(rows) if self._kind == "svm" else self._model.predict_proba(rows)[:, 1]
            found[z] = values.reshape(frame.shape[1:])
            progress((z + 1) / len(frame))
        return found

    def _decided(self, rows: np.ndarray) -> np.ndarray:
        """The SVM's decision by matrix products, which is many times as quick as its own."""
        scale, machine = getattr(self._model, "best_estimator_", self._model)
        vectors, weights = (each.astype(np.float32) for each in (machine.support_vectors_, machine.dual_coef_[0]))
        parts = np.array_split(scale.transform(rows), 1 + len(rows) // _KERNEL_ROWS)
        return expit(
            np.concatenate([rbf_kernel(part, vectors, machine.gamma) @ weights for part in parts]) + machine.intercept_
        )

    def _features(self, frame: np.ndarray) -> Iterator[np.ndarray]:
        dark, bright = np.percentile(sampled_rows(frame), [1, 99.9]).tolist()
        for plane in frame:
            grey = np.clip((plane - dark) * (256 / (bright - dark or 1)), 0, 255).astype(np.uint8)
            yield haralick_features(grey // (256 // LEVELS)) if self._texture == "haralick" else lbp_features(grey)

    def _training_set(
        self, examples: Sequence[tuple[Volume, Annotations]], diameter_mm: float, check: Callable[[], None]
    ) -> tuple[np.ndarray, np.ndarray]:
        frames = [
            (stack, annotations, t)
            for stack, annotations in examples
            for t in sorted(
                {*annotations.marks["place"][:, 0].astype(int).tolist(), *(each.t for each in annotations.regions)}
            )
            if 0 <= t < stack.frame_count
        ]
        each = min(_PIXELS_PER_SLICE, _MOST_PIXELS // max(1, sum(stack.shape[0] for stack, _, _ in frames)))
        rng = np.random.default_rng(0)
        rows = []
        classes = [np.empty(0, bool)]
        for stack, annotations, t in frames:
            truth, known = _truth(stack, annotations, t, diameter_mm / MILLIMETRES[stack.unit])
            for features, is_nucleus, is_known in zip(self._features(stack.frame(t)), truth, known, strict=True):
                check()
                # Nuclei are so rare that pixels drawn from the whole slice might miss them.
                for pixels in (np.flatnonzero(is_nucleus), np.flatnonzero(is_known & ~is_nucleus)):
                    drawn = rng.choice(pixels, min(len(pixels), each // 2), replace=False)
                    rows.append(features.reshape(-1, features.shape[-1])[drawn])
                    classes.append(is_nucleus.ravel()[drawn])
        truth = np.concatenate(classes)
        if min(truth.sum(), (~truth).sum()) < 3:
            raise RootsegError(
                "This method learns from annotations, and there are none. Mark all nuclei of a time point or of a "
                "complete box, or name annotated stacks with --learn-from."
            )
        # The paper's boosting wants a fifth of all pixels in each leaf, which a rare class could never fill.
        most = min(_MOST_PER_CLASS[self._kind], truth.sum() if self._kind == "boosting" else len(truth))
        chosen = np.concatenate([rng.permutation(np.flatnonzero(truth == kind))[:most] for kind in (0, 1)])
        return np.vstack(rows)[chosen], truth[chosen]


def lbp_features(grey: np.ndarray) -> np.ndarray:
    """Return the share of each uniform local binary pattern in the window around each pixel, as (y, x, 10)."""
    patterns = local_binary_pattern(grey, _NEIGHBOURS, 1, "uniform")
    return ndimage.uniform_filter(
        (patterns[..., None] == np.arange(_NEIGHBOURS + 2)).astype(np.float32), (WINDOW, WINDOW, 0)
    )


def _truth(volume: Volume, annotations: Annotations, t: int, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a sphere for each mark, and where nuclei are all marked. With no complete region, that is everywhere."""
    truth = np.zeros(volume.shape, bool)
    known = np.full(volume.shape, not annotations.regions)
    for region in (region for region in annotations.regions if region.t == t):
        ends = np.maximum(np.ceil([region.low or (0, 0, 0), region.high or volume.shape]), 0).astype(int)
        known[tuple(map(slice, *ends))] = True
    voxel = np.divide(volume.spacing, diameter)
    for mark in annotations.marks[annotations.marks["place"][:, 0] == t]:
        box, offsets = offsets_near(mark["place"][1:], _SPHERE_RADIUS / voxel, volume.shape)
        sphere = sum((offset * size) ** 2 for offset, size in zip(offsets, voxel, strict=True)) <= _SPHERE_RADIUS**2
        (known if mark["artefact"] else truth)[box] |= sphere
    return truth, known
