"""How a kind of plant grows. Sizes are in mm."""

from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from napari_rootseg.random_fields import chance, log_uniform


@dataclass(frozen=True)
class Habit:
    """`gap` and `length` describe laterals of the first order, `next_gap` and `next_length` those that they bear.

    Attributes
    ----------
    main_roots
        1 for a tap root.
    bend, lateral_bend
        The spread of each step's random turn, in radians.
    gravity
        How strongly each step of a lateral is pulled down, on the same scale.
    """

    main_roots: float
    radius: float
    bend: float
    gap: float
    length: float
    lateral_radius: float
    lateral_bend: float
    gravity: float
    next_gap: float
    next_length: float

    def towards(self, other: Self, fraction: float) -> Self:
        return type(self)(*np.power(astuple(self), 1 - fraction) * np.power(astuple(other), fraction))

    def varied(self, rng: Generator, spread: float) -> Self:
        """Return a relative, whose every size differs by a factor of about `exp(spread)`."""
        sizes = np.multiply(astuple(self), rng.lognormal(0, spread, len(astuple(self))))
        return replace(type(self)(*sizes), main_roots=self.main_roots)


# Zhao (2019) describes its two lupines, but gives no numbers for them.
SMALL_LUPINE = Habit(1, 1.1, 0.07, 2.6, 14, 0.27, 0.13, 0.015, 60, 4)
LUPINE_22 = Habit(1, 1.5, 0.06, 1.7, 45, 0.36, 0.15, 0.035, 14, 9)
FIBROUS = Habit(6, 0.45, 0.1, 9, 18, 0.22, 0.18, 0.02, 40, 5)


def random_habit(rng: Generator) -> Habit:
    """Return a lupine, a grass, or now and then a seedling, a thick storage root or a dense mat."""
    if chance(rng, 0.22):
        return replace(FIBROUS, main_roots=rng.uniform(3, 10)).varied(rng, 0.35)
    habit = SMALL_LUPINE.towards(LUPINE_22, rng.uniform(-0.1, 1.1)).varied(rng, 0.3)
    if chance(rng, 0.15):
        habit = replace(habit, radius=log_uniform(rng, 1.5, 4))
    if chance(rng, 0.2):
        habit = replace(habit, bend=log_uniform(rng, 0.001, 0.03))
    if chance(rng, 0.08):
        return replace(habit, gap=40)
    return replace(habit, gap=0.8, next_gap=6) if chance(rng, 0.06) else habit
