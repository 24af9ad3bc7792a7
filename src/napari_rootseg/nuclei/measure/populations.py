"""Telling bright from dim nuclei, in a channel that fades with depth and takes light from the searched one.

Each population is normal, or log-normal, at the surface. All is fitted at once, by maximum likelihood: a fading that is
fitted first is misled by where the bright nuclei lie.
"""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from napari_rootseg.errors import RootsegError
from napari_rootseg.nuclei.measure.scheme import Signal

FEWEST = 20
_MOST = 4000
_APART = 2  # Standard deviations. Two equal populations that lie closer have one peak.
_STRAYS = 1e-3  # This fraction may be anything, such as two merged nuclei.
_STARTS = (0.03, 0.25, 0.6)
_OUTLYING = 3
_MOST_IN_TAIL = 0.35
_CLEARLY = 10
_FLAT = 12


@dataclass(frozen=True)
class Populations:
    """`threshold` is on the `signal`. `separation` is in standard deviations.

    `overlap` is the fraction of all nuclei that is expected to lie on the wrong side of the threshold.
    """

    signal: Signal
    threshold: float
    are_two: bool
    separation: float
    overlap: float

    @property
    def sentence(self) -> str:
        if not self.are_two:
            return (
                "These nuclei show no two clear populations: nearly all may be negative, or all positive. "
                "The gate takes only those that are far brighter than the rest. Check it against a control."
            )
        return (
            f"There are two populations, {self.separation:.1f} SD apart. "
            f"About {self.overlap:.0%} of the nuclei lie on the wrong side of the gate."
        )


@dataclass(frozen=True)
class _Model:
    """`count` populations, which have one width if they are tied. A high `power` gives a flat top."""

    is_log: bool
    count: int
    is_tied: bool = True
    power: int = 2

    @property
    def size(self) -> int:
        return 5 + 2 * (self.count - 1) + (not self.is_tied)

    def log_densities(self, parameters: np.ndarray, data: np.ndarray) -> np.ndarray:
        """Return a row for each population, weighted by its size. `data` has rows of mean, searched mean and depth."""
        fading, bleed, log_noise, dim, dim_width, odds, bright, wider = parameters
        noise = math.exp(log_noise)
        mean, searched, depth = data
        own = mean - bleed * searched
        centres = np.array([dim, bright])[: self.count, None]
        widths = np.exp([dim_width, dim_width + (0 if self.is_tied else wider)])[: self.count, None]
        weights = special.log_expit([-odds, odds])[:, None] if self.count == 2 else 0
        if self.is_log:
            # As in cytometry, the scale is logarithmic only well above the noise, so that dim values may be negative.
            knee = noise * np.exp(-fading * depth)
            return (
                weights - np.log(np.hypot(own, knee) * widths) - ((np.arcsinh(own / knee) - centres) / widths) ** 2 / 2
            )
        left = np.exp(-fading * depth)
        spreads = np.hypot(widths * left, noise)
        area = 2 ** (1 + 1 / self.power) * math.gamma(1 + 1 / self.power) / math.sqrt(2 * math.pi)
        return weights - np.log(spreads * area) - ((own - centres * left) / spreads) ** self.power / 2

    def fit(self, data: np.ndarray, start: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the deviance, and the parameters."""
        stray = math.log(_STRAYS * math.sqrt(2 * math.pi) / np.ptp(data[0]))

        def cost(parameters: np.ndarray) -> float:
            densities = np.logaddexp.reduce(self.log_densities(parameters, data), axis=0)
            return float(parameters[7] ** 2 - np.logaddexp(densities, stray).sum())

        bounds = [(-4, 4), (0, None), (-7, 2), (None, None), (-7, 3), (-7, 3.5), (None, None), (-2, 5)]
        best = optimize.minimize(cost, start, method="L-BFGS-B", bounds=bounds)
        return 2 * best.fun, best.x

    def separation(self, parameters: np.ndarray) -> float:
        _, _, log_noise, dim, dim_width, _, bright, wider = parameters
        widths = np.exp([dim_width, dim_width + (0 if self.is_tied else wider)])
        return float((bright - dim) / np.hypot(widths, 0 if self.is_log else math.exp(log_noise)).mean())


def find_populations(mean: np.ndarray, searched: np.ndarray | None, depth: np.ndarray) -> Populations:
    """`searched` is None where the channel is the searched one itself."""
    every = np.array([mean, np.zeros(len(mean)) if searched is None else searched, depth], float)
    every = every[:, np.isfinite(every).all(0)]
    if every.shape[1] < FEWEST or not np.ptp(every[0]):
        raise RootsegError(f"At least {FEWEST} nuclei of different brightness are needed for that. Set it by hand.")
    data = every[:, np.random.default_rng(0).permutation(every.shape[1])[:_MOST]]
    scales = np.array([data[0].std(), data[1].std() or 1, data[2].std() or 1])
    data = (data - [[0], [0], [data[2].mean()]]) / scales[:, None]
    one, two = (_best(data, count) for count in (1, 2))
    are_two = two.criterion < one.criterion
    # A few bright nuclei look much like the tail of one skewed population. They are gated, but not vouched for.
    has_tail = two.deviance < one.deviance - 2 and special.expit(two.parameters[5]) < _MOST_IN_TAIL
    model, parameters, _, _ = two if are_two or has_tail else one
    signal = Signal(fading=parameters[0] / scales[2], bleed=parameters[1] * scales[0] / scales[1])
    signal = Signal(fading=float(f"{signal.fading:.4g}"), bleed=float(f"{signal.bleed:.4g}"))
    values = signal.of(*every)
    if model.count == 1:
        low, middle, high = np.percentile(values, [15.87, 50, 84.13])
        threshold = (
            middle * (high / middle) ** _OUTLYING if model.is_log and low > 0 else middle + _OUTLYING * (high - middle)
        )
        return Populations(signal, float(threshold), False, 0, 0)
    is_bright = special.softmax(model.log_densities(parameters, data), axis=0)[1]
    # As many are let through as are bright. The likeliest class of each nucleus would shrink the smaller population.
    ordered = np.sort(values)
    count = int(np.clip(round(is_bright.mean() * len(values)), 1, len(values) - 1))
    threshold = float(ordered[-count - 1] + ordered[-count]) / 2
    overlap = float(np.minimum(is_bright, 1 - is_bright).mean())
    return Populations(signal, threshold, are_two, model.separation(parameters), overlap)


class _Fit(NamedTuple):
    """`criterion` is the Bayesian information criterion."""

    model: _Model
    parameters: np.ndarray
    deviance: float
    criterion: float


def _best(data: np.ndarray, count: int) -> _Fit:
    """Many models fit overlapping populations, so the plainest stands unless another is clearly better."""
    fits = [_Fit(_Model(False, count), np.zeros(8), math.inf, math.inf)]
    for is_log, fraction in itertools.product((False, True), _STARTS if count == 2 else (0,)):
        parameters = _start(data, is_log, fraction)
        for is_tied in (True, False)[:count]:
            model = _Model(is_log, count, is_tied)
            deviance, parameters = model.fit(data, parameters)
            if count == 1 or model.separation(parameters) > _APART:
                fits.append(_Fit(model, parameters, deviance, deviance + model.size * math.log(data.shape[1])))
    if count == 1:  # Two normal populations side by side would fit one flat population too.
        flat = _Model(False, 1, power=_FLAT)
        deviance, parameters = flat.fit(data, fits[1].parameters + np.eye(8)[4] * 0.6)
        fits.append(_Fit(flat, parameters, deviance, deviance + flat.size * math.log(data.shape[1])))
    doubt = _CLEARLY if count == 2 else 0
    return min(fits, key=lambda fit: fit.criterion + doubt * (fit.model.is_log + (not fit.model.is_tied)))


def _start(data: np.ndarray, is_log: bool, fraction: float) -> np.ndarray:
    """Guess from a fading of all together, with the brightest `fraction` as the second population."""
    mean, searched, depth = data
    bleed = max(0, 0.5 * np.percentile(mean / searched, 5)) if is_log and (searched > 0).all() else 0
    fading = -np.mean(mean * depth) / np.abs(mean).mean()
    values = np.sort((mean - bleed * searched) * np.exp(fading * depth))
    knee = max(np.percentile(np.abs(values), 10), 1e-3)
    values = np.arcsinh(values / knee) if is_log else values
    dim, bright = np.split(values, [min(round((1 - fraction) * len(values)), len(values) - 1)])
    width = max(dim.std(), 1e-3)
    noise = knee if is_log else 0.3 * width
    odds = special.logit(max(fraction, 0.01))
    return np.array([fading, bleed, math.log(noise), dim.mean(), math.log(width), odds, bright.mean(), 0])
