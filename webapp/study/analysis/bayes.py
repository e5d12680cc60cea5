"""The Bayesian signed-rank test of van Doorn, Ly, Marsman and Wagenmakers (2020).

Paired differences are a coarse view of latent scores from N(delta, 1), of which only the signs and
the ranks of the sizes are seen. Delta is 0 under the null, and Cauchy under the alternative.

They sample the posterior and estimate its density at 0, which is unsteady just when the evidence is
strong. We integrate the same likelihood over the prior instead. Given the sorted sizes z, the signs
s are independent, so the likelihood over that of the null is

    E[ prod_i exp(delta * s_i * z_i) / cosh(delta * z_i) ],  z = sort(|N(delta, 1)|).

Tied sizes are averaged over their orders. A difference of zero ranks lowest, with either sign.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.special import expit, logsumexp

from core.music.metre import Floats

_KNOTS = np.array([0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 8])
"""The log likelihood is nearly quadratic, so a few values of delta fix it. Past 8 it is flat."""
_EDGES = np.linspace(-8, 8, 3201)
_BATCHES = 10
_LARGE_TIE = 12
_GRADES = ((100, "extreme"), (30, "very strong"), (10, "strong"), (3, "moderate"))
"""Lee and Wagenmakers' (2014) names."""


class BayesFactor(NamedTuple):
    log: float
    """The natural logarithm of the evidence for the alternative over the null."""
    error: float
    """The Monte Carlo standard error of `log`, and so the relative error of the factor."""

    def __str__(self) -> str:
        if abs(self.log) < np.log(1000):
            return f"{np.exp(self.log):.3g}"
        power, rest = divmod(self.log / np.log(10), 1)
        return f"{min(10**rest, 9.9):.1f}e{power:.0f}"

    def reading(self, alternative: str, null: str) -> str:
        for bound, grade in _GRADES:
            if abs(self.log) > np.log(bound):
                return (
                    f"{grade.capitalize()} evidence that {alternative if self.log > 0 else null}."
                )
        return "Too little evidence to say either way."


def signed_rank(
    differences: ArrayLike, directed: bool, prior_scale: float, draws: int = 0
) -> BayesFactor:
    """With `directed`, the alternative is that the differences are positive."""
    rounded = np.asarray(differences, np.float64).round(9)  # means that are equal must tie
    draws = draws or int(np.clip(10_000 // len(rounded), 5, 500)) * _BATCHES
    weights = _log_weights(rounded, draws)  # [deltas, draws]
    batches = logsumexp(weights.reshape(len(weights), _BATCHES, -1), axis=2)
    batches -= np.log(draws / _BATCHES)
    curves = np.c_[logsumexp(batches, axis=1) - np.log(_BATCHES), batches]
    spline = CubicSpline(np.r_[-_KNOTS[::-1], 0, _KNOTS], curves)

    edges = _EDGES[len(_EDGES) // 2 :] if directed else _EDGES
    angles = np.arctan(edges / prior_scale)
    angles[[0, -1]] = 0 if directed else -np.pi / 2, np.pi / 2
    prior = np.diff(angles) / np.ptp(angles)
    log, *parts = logsumexp(spline((edges[1:] + edges[:-1]) / 2), axis=0, b=prior[:, None])
    return BayesFactor(float(log), float(np.std(parts, ddof=1) / np.sqrt(_BATCHES)))


def _log_weights(differences: Floats, draws: int) -> Floats:
    rng, shape = np.random.default_rng(0), (draws, len(differences))
    differences = differences[np.lexsort((differences, np.abs(differences)))]
    _, starts, ranks, counts = np.unique(np.abs(differences), True, True, True)
    signs = np.sign(differences)[np.argsort(ranks + rng.random(shape))]
    ties = []
    for start, count in zip(starts, counts, strict=True):
        ups = int((differences[(tie := slice(start, start + count))] > 0).sum())
        if count >= _LARGE_TIE and 0 < ups < count:
            ties.append((tie, ups, count - ups))
            signs[:, tie] = 0
    noise = rng.standard_normal(shape)
    up, down = [], []
    for delta in _KNOTS:
        sizes = delta * np.sort(np.abs(noise + delta))
        odd = (signs * sizes).sum(1)
        even = (sizes + np.log1p(np.exp(-2 * sizes)) - np.log(2)) @ (differences != 0)
        up.append(odd - even + sum(_over_orders(sizes[:, tie], ups) for tie, ups, _ in ties))
        down.append(-odd - even + sum(_over_orders(sizes[:, tie], downs) for tie, _, downs in ties))
    return np.array([*down[::-1], np.zeros(draws), *up])


def _over_orders(sizes: Floats, ups: int) -> Floats:
    """The log of the mean of exp(sum(s * sizes)) over all signs s of which `ups` are positive.

    A large tie has too many orders to sample, so this is the saddle-point approximation, taken
    relative to that for equal sizes, where the answer is known.
    """
    count, mean = sizes.shape[1], sizes.mean(1)
    share = ups / count
    logits = 2 * (sizes - mean[:, None]) + np.log(share / (1 - share))
    tilt = np.zeros(len(sizes))
    for _ in range(30):
        chances = expit(logits + tilt[:, None])
        spread = (chances * (1 - chances)).sum(1)
        step = ((ups - chances.sum(1)) / spread).clip(-2, 2)
        if np.abs(step).max() < 0.01:
            break
        tilt += step
    tilted = np.logaddexp(0, logits + tilt[:, None]).sum(1) + count * np.log1p(-share) - ups * tilt
    return (2 * ups - count) * mean + tilted - np.log(spread / (ups * (1 - share))) / 2
