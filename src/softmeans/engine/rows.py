"""`Rows`: all that the solvers see of the data, whichever back end holds it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from softmeans.engine.ellipses import Mahalanobis, Scatter
from softmeans.engine.laws import Law
from softmeans.engine.metrics import Prototypes, centers_of
from softmeans.engine.sampling import Odds
from softmeans.engine.stats import ColumnStats, units_for_centers
from softmeans.engine.units import Units, lengths_of

if TYPE_CHECKING:
    from softmeans.engine.array_rows import ArrayRows


class Sums(NamedTuple):
    """What a pass returns, in kernel units. The sums of separate rows add up."""

    moment: np.ndarray  # clusters × features, or more columns, which are ignored
    mass: np.ndarray  # like moment with gaps; otherwise clusters × 1
    totals: np.ndarray  # a sweep's objective, or a partition's clusters × (weight, cost, utility, silhouette)


class HardPartition(NamedTuple):
    """Per cluster, over the rows nearest to its centre, with d1 ≤ d2 their two least squared distances."""

    means: np.ndarray  # an empty cluster keeps its centre
    weight: np.ndarray
    cost: np.ndarray  # Σ s·d1
    utility: np.ndarray  # Σ s·(d2 − d1): what removing the centre would cost
    silhouette: np.ndarray  # Σ s·(1 − √(d1 / d2))


class Fence(NamedTuple):
    """Marks the rows that are farther than `radius` from every anchor. A row without values is not beyond it."""

    anchors: np.ndarray  # a few points × features
    radius: float


class PassCounter:
    """Counts passes over some rows and over their samples."""

    passes = 0


class Rows(ABC):
    """Weighted rows, with NaN for missing cells. Centres go in and come out in the input's units.

    A metric (see metrics.py) may stand in place of the centres.
    A back end supplies the abstract methods. Rows made by `for_centers` have no statistics, and cannot be fitted.
    """

    n_rows: int
    n_features: int
    dtype: np.dtype  # of the input
    stats: ColumnStats
    units: Units
    counter: PassCounter
    n_threads: int  # for work on samples

    @classmethod
    @abstractmethod
    def for_fit(cls, X: Any, weights: Any = None, n_jobs: int | None = None, names: np.ndarray | None = None) -> Self:
        """Take the statistics of the rows, and check them. `names` are the columns', for messages.

        A back end that has the cosine metric takes `cosine=True`, here and in `for_centers`.
        """

    @classmethod
    @abstractmethod
    def for_centers(cls, X: Any, centers: np.ndarray, weights: Any = None, n_jobs: int | None = None) -> Self:
        """Rows to be measured against finished centres."""

    def in_units(self, units: Units) -> Self:
        """The same rows, read in other units."""
        rows = copy(self)
        rows.units = units
        return rows

    @abstractmethod
    def sweep_sums(self, centers: Any, law: Law) -> Sums: ...

    @abstractmethod
    def partition_sums(self, centers: Any) -> Sums: ...

    @abstractmethod
    def sample(self, size: int, seed: int, odds: Odds | None = None) -> "ArrayRows":
        """The `size` rows of highest priority (see sampling.py), in NumPy, weighted to stand for all."""

    @abstractmethod
    def labels(self, centers: Any) -> Any:
        """Each row's nearest centre, or -1 without values. Like the next two, in the input's kind of array."""

    @abstractmethod
    def memberships(self, centers: Any, law: Law) -> Any:
        """Rows × clusters; NaN for a row without values."""

    @abstractmethod
    def distances(self, centers: Any) -> Any:
        """Rows × clusters, not squared; NaN for a row without values."""

    @abstractmethod
    def beyond(self, fence: Fence) -> Any:
        """Whether each row is beyond the fence, in the input's kind of array."""

    @abstractmethod
    def _zero_weighted(self, mask: Any) -> "Rows":
        """These rows as `for_fit` gives them, with weight 0 where a mask from `beyond` is true."""

    def without(self, fence: Fence) -> "Rows":
        """The same rows, with weight 0 beyond the fence. X is not copied, and every row still gets its results.

        Of the statistics only `low` and `high` still cover those rows, so that the kernels cannot overflow on them.
        """
        rows = self._zero_weighted(self.beyond(fence))
        rows.counter = self.counter
        rows.counter.passes += 2
        return rows

    def scatter_sums(self, metric: Mahalanobis, law: Law, m: float) -> Scatter:
        """The sums that move ellipses, with weights `u**m`. A back end may lack it."""
        raise NotImplementedError

    def mapped(self, function: Callable[[Any], np.ndarray], empty: np.ndarray) -> Any:
        """Apply a function that gives each row of a NumPy block a result. `empty` is its result for no rows.

        The results come in the input's kind of array. A back end may lack it.
        """
        raise NotImplementedError

    @cached_property
    def repeat_weight(self) -> float:
        """The weight of one observation: 1, unless all weights are smaller or these rows are a sample."""
        return min(1.0, self.stats.heaviest)

    def in_float64(self) -> Self:
        """The same fitted rows, computed in float64 whatever their dtype."""
        if self.units.dtype == np.float64:
            return self
        wide = np.dtype(np.float64)
        return self.in_units(replace(self.units, dtype=wide) if self.units.cosine else self.stats.units(wide))

    def as_for_centers(self, centers: np.ndarray) -> "Rows":
        """These rows in the units that prediction will use, so that training and prediction round alike."""
        if self.units.cosine:
            return self
        low, high = float(self.stats.low.min()), float(self.stats.high.max())
        return self.in_units(units_for_centers(low, high, self.units.has_gaps, self.dtype, centers))

    def sweep(self, centers: Prototypes, law: Law) -> tuple[np.ndarray, float]:
        """The next centres under a law, and the objective at these."""
        self.counter.passes += 1
        sums = self.sweep_sums(centers, law)
        return self.means(sums.moment, sums.mass, centers), float(self.units.unscaled_cost(sums.totals[0]))

    def partition(self, centers: Prototypes) -> HardPartition:
        self.counter.passes += 1
        sums = self.partition_sums(centers)
        totals, weight_scale = sums.totals.T, self.units.weight_scale
        means, costs = self.means(sums.moment, sums.mass, centers), self.units.unscaled_cost(totals[1:3])
        return HardPartition(means, totals[0] / weight_scale, costs[0], costs[1], totals[3] / weight_scale)

    def means(self, moment: np.ndarray, mass: np.ndarray, centers: Prototypes) -> np.ndarray:
        """The weighted means in some sums. A coordinate without weight keeps its value in `centers`.

        Under the cosine metric they are scaled to unit length.
        """
        moment, mass = moment[..., : self.n_features], mass[..., : self.n_features]
        units, weighted = self.units, np.count_nonzero(mass) == mass.size
        means = np.divide(moment, mass if weighted else np.where(mass > 0, mass, 1), order="C")
        means /= units.scale
        means += units.origin
        means = means if weighted else np.where(mass > 0, means, centers_of(centers))
        if units.cosine:
            means /= lengths_of(means)[..., None]
        return means
