"""95% confidence intervals that account for groups and for overlapping training sets.

A figure in [0, 1] has a Wilson interval at an effective sample size: the number of independent
rows that would give the variance estimated by the leave-one-group-out jackknife. Any other figure
has a Student interval, from the influence values of its rows summed within groups.

In cross-validation, Nadeau and Bengio's factor multiplies the variance. Where that overcovers,
Wilson intervals apply a fraction of it, which was calibrated by simulation.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from knnparity.arrays import BoolArray, FloatArray, IndexArray
from knnparity.text import Figures

Z_975 = NormalDist().inv_cdf(0.975)


def compute_overlap_inflation(fold_count: int) -> float:
    """Return Nadeau and Bengio's (2003) variance factor for overlapping training sets.

    It is 1 + `fold_count` * test rows / training rows, and 1 for a single split.

    >>> [round(compute_overlap_inflation(fold_count), 2) for fold_count in (1, 5, 10)]
    [1.0, 2.25, 2.11]
    """
    return 1 + fold_count / (fold_count - 1) if fold_count > 1 else 1.0


CROSS_VALIDATION_INFLATION = compute_overlap_inflation(10)
WILSON_EXCESS_FRACTION = 0.27
"""The fraction of `inflation - 1` that the Brier score's interval needs: a factor of 1.3 with
10 folds. It and the instabilities come from simulation; see benchmarks/interval_coverage.py."""
_MAX_JACKKNIFE_BLOCKS = 2000
_PRIOR_EVENT_COUNT = 1.0
"""The weight, in events, of the prior that errors within a group are perfectly correlated."""


class Estimate(NamedTuple):
    """A value with its 95% confidence limits; all three are NaN if it is undefined."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def flatten_estimates(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    """Return the figures NAME, NAME_low and NAME_high of each estimate, omitting undefined ones.

    >>> flatten_estimates({"auc": Estimate(0.8, 0.7, 0.9), "npv": Estimate()})
    {'auc': 0.8, 'auc_low': 0.7, 'auc_high': 0.9}
    """
    return {
        f"{name}{suffix}": float(value)
        for name, estimate in estimates.items()
        if np.isfinite(estimate).all()
        for suffix, value in zip(("", "_low", "_high"), estimate, strict=True)
    }


def get_estimate(figures: Figures, name: str) -> Estimate:
    """Invert `flatten_estimates` for the figure `name`."""
    return Estimate(*(figures.get(name + suffix, math.nan) for suffix in ("", "_low", "_high")))


def compute_wilson_interval(successes: float, n: float) -> tuple[float, float]:
    """Return the 95% Wilson interval for `successes` in `n` independent trials.

    >>> [round(limit, 3) for limit in compute_wilson_interval(98, 100)]
    [0.93, 0.994]
    """
    if n <= 0:
        return 0.0, 1.0
    center = (successes + Z_975**2 / 2) / (n + Z_975**2)
    margin = Z_975 * math.sqrt(successes * (n - successes) / n + Z_975**2 / 4) / (n + Z_975**2)
    return (center - margin if successes > 0 else 0.0), (center + margin if successes < n else 1.0)


@dataclass(frozen=True)
class SamplingDesign:
    """The dependence between scored rows."""

    groups: IndexArray
    """Each row's group code, from 0."""
    inflation: float
    """Multiplies every variance, for dependence that `groups` does not capture."""
    wilson_fraction: float = WILSON_EXCESS_FRACTION
    """`compute_interval` applies only this fraction of `inflation - 1`."""

    @classmethod
    def from_groups(
        cls, n_rows: int, groups: IndexArray | None = None, inflation: float = 1.0
    ) -> Self:
        """Build a design from any group codes; with `groups=None`, each row is a group."""
        codes = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        return cls(codes, inflation)

    @property
    def blocks(self) -> IndexArray:
        """Each row's jackknife block: its group, pooled above `_MAX_JACKKNIFE_BLOCKS` groups."""
        return self.groups % _MAX_JACKKNIFE_BLOCKS

    @property
    def wilson_inflation(self) -> float:
        """The variance factor of `compute_interval`."""
        return 1 + (self.inflation - 1) * self.wilson_fraction

    def select_rows(self, rows: BoolArray | IndexArray) -> Self:
        """Return the design of `rows` alone, with consecutive group codes."""
        groups = self.groups[rows]
        return replace(self, groups=(np.cumsum(np.bincount(groups) > 0) - 1)[groups])

    def scale_inflation(self, instability: float) -> Self:
        """Multiply the excess variance of `compute_interval` by a metric's `instability`."""
        return replace(self, wilson_fraction=self.wilson_fraction * instability)

    def compute_variance(self, row_influence: FloatArray) -> float:
        """Return the variance, before inflation, of an estimate with these influence values."""
        influence = np.bincount(self.blocks, row_influence)
        return float(influence @ influence)

    def compute_student_interval(self, value: float, row_influence: FloatArray) -> Estimate:
        """Return `value` with symmetric limits, from influence values that sum to 0.

        The degrees of freedom are Satterthwaite's, so that the interval widens where a few
        groups contribute most of the variance, as with heavy-tailed errors.
        """
        from scipy.special import stdtrit

        squares = np.bincount(self.blocks, row_influence) ** 2
        block_count, variance = len(squares), float(squares.sum())
        if block_count < 2 or variance == 0:
            return Estimate(value, value, value)
        excess = float(((squares / variance) ** 2).sum()) - 1 / block_count
        degrees_of_freedom = min(block_count - 1, 2 / max(excess, 1e-12))
        variance *= self.inflation * block_count / (block_count - 1)
        margin = float(stdtrit(degrees_of_freedom, 0.975)) * math.sqrt(variance)
        return Estimate(value, value - margin, value + margin)

    def estimate_mean(self, values: FloatArray) -> Estimate:
        """Return the mean of `values`, one for each row, with `compute_student_interval`."""
        mean = float(values.mean())
        return self.compute_student_interval(mean, (values - mean) / len(values))

    def estimate_bounded_mean(self, values: FloatArray, is_proportion: bool = True) -> Estimate:
        """Return the mean of `values`, which lie in [0, 1], with `compute_interval`."""
        mean, row_count = float(values.mean()), len(values)
        variance = self.compute_variance((values - mean) / row_count)
        return Estimate(mean, *self.compute_interval(mean, variance, row_count, is_proportion))

    def compute_interval(
        self, estimate: float, variance: float, n_rows: float, is_proportion: bool = True
    ) -> tuple[float, float]:
        """Return the confidence limits of an `estimate` in [0, 1] computed from `n_rows` rows.

        If `is_proportion`, the binomial variance is a lower bound on `variance`.
        """
        if math.isnan(estimate):
            return math.nan, math.nan
        estimate = min(max(estimate, 0.0), 1.0)
        bernoulli_variance = estimate * (1 - estimate)
        design_effect = 1.0
        if bernoulli_variance > 0:
            design_effect = max(float(is_proportion), variance * n_rows / bernoulli_variance)
        # With few errors the within-group correlation is poorly estimated: shrink it towards 1.
        event_count = min(estimate, 1 - estimate) * n_rows / max(design_effect, 1.0)
        sizes = np.bincount(self.groups)
        max_effect = max(design_effect, min(float(sizes @ sizes / sizes.sum()), n_rows))
        design_effect += (
            (max_effect - design_effect) * _PRIOR_EVENT_COUNT / (event_count + _PRIOR_EVENT_COUNT)
        )
        if sizes.max() > 1:
            from scipy.special import stdtrit

            # The variance is estimated from the groups, so use Student's t quantile.
            design_effect *= (stdtrit(max(np.count_nonzero(sizes) - 1, 1), 0.975) / Z_975) ** 2
        effective_size = n_rows / design_effect / self.wilson_inflation
        return compute_wilson_interval(estimate * effective_size, effective_size)
