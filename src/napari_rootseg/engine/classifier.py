"""What a few answers have taught: a Gaussian process on the network's features, which shifts each candidate's log-odds.

Its prior is the score that the candidate had, so with no answers nothing changes, and what is unlike all that was asked
about stays as it was.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.special import expit

from napari_rootseg.engine.model import Model
from napari_rootseg.errors import explained

SHARPNESS = 2.0
"""A score's log-odds above the threshold, times this, are the log-odds of its being right."""

_AMPLITUDE = 80.0
_LENGTH = 1.6  # In the usual distance of a candidate from the mean of all.
_MISTAKES = 0.05
_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Classifier:
    """Features are taken less the `centre`, over the `spread`. `examples` are so scaled, and each has a weight."""

    centre: np.ndarray
    spread: np.ndarray
    examples: np.ndarray
    weights: np.ndarray

    @classmethod
    def untaught(cls, features: np.ndarray) -> Self:
        deviations = features.std(0)
        # A feature that hardly ever fires would otherwise outweigh all others where it does.
        spread = (deviations + 0.3 * np.median(deviations) + 1e-6) * np.sqrt(features.shape[1]) * _LENGTH
        return cls(features.mean(0), spread, features[:0], np.empty(0, np.float32))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        made = cls(**arrays)
        if made.examples.shape != (len(made.weights), len(made.centre)) or made.spread.shape != made.centre.shape:
            raise ValueError("the arrays of its classifier don't fit each other")
        return made

    def arrays(self) -> dict[str, np.ndarray]:
        return {each.name: np.ascontiguousarray(getattr(self, each.name), np.float32) for each in fields(self)}

    def scaled(self, features: np.ndarray) -> np.ndarray:
        return ((features - self.centre) / self.spread).astype(np.float32)

    def shifts(self, features: np.ndarray) -> np.ndarray:
        """Return what to add to the log-odds of each one's score."""
        return covariances(self.scaled(features), self.examples) @ self.weights / SHARPNESS


def classifiers_of(model: Model) -> list[Classifier]:
    with explained(model.name, "its classifier doesn't fit it", "Copy it again.", ValueError, TypeError):
        return list(map(Classifier.from_arrays, model.classifiers))


def covariances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _AMPLITUDE * likeness(first, second)


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squared = (
        np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second) - 2 * first @ second.T
    )
    return np.exp(-np.maximum(squared, 0) / 2)


def fitted(among: np.ndarray, priors: np.ndarray, is_real: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the examples' weights, and the matrix that gives what is left of a variance, by Laplace's method.

    `among` are their covariances, and `priors` their log-odds. An answer that all else contradicts counts as a slip.
    """
    signs = np.where(is_real, 1.0, -1.0)
    weights = np.zeros(len(signs))
    trust = np.ones(len(signs))
    for _ in range(_ROUNDS):
        shifts = among @ weights
        right = expit(signs * (priors + shifts))
        curvatures = np.maximum(trust * right * (1 - right), 0.02)
        inverse = np.linalg.inv(among + np.diag(1 / curvatures))
        weights += 0.6 * (inverse @ (shifts + trust * signs * (1 - right) / curvatures) - weights)
        trust = _trust(among, inverse, weights, priors, signs)
    return weights, inverse


def _trust(
    among: np.ndarray, inverse: np.ndarray, weights: np.ndarray, priors: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """The chance that each answer is no slip, as judged by the others."""
    variances = np.maximum(among.diagonal() - np.einsum("ij,ji->i", among @ inverse, among), 1e-3)
    curvatures = np.clip(1 / np.maximum(1 / inverse.diagonal() - among.diagonal(), 1e-9), 0, 0.25)
    without = 1 / np.maximum(1 / variances - curvatures, 1 / _AMPLITUDE)
    right = chance(signs * (priors + among @ weights - without * weights), without)
    return (1 - _MISTAKES) * right / ((1 - _MISTAKES) * right + _MISTAKES * (1 - right))


def chance(log_odds: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return expit(log_odds / np.sqrt(1 + np.pi * variances / 8))


def variances_left(covariance: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """`covariance` has a row for each candidate, and a column for each example."""
    return np.maximum(_AMPLITUDE - ((covariance @ inverse.astype(np.float32)) * covariance).sum(1), 1e-3)
