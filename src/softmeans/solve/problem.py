"""A fit with its cluster count settled: the rows, their sample, and the starts drawn from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.rows import Fence, HardPartition, Rows
from softmeans.solve.iterate import Loop, Run
from softmeans.solve.outliers import FarRows
from softmeans.solve.resolution import is_resolved, keeps_clusters
from softmeans.solve.search import search
from softmeans.solve.seeding import sample_rows, sample_size, seed_centers

if TYPE_CHECKING:
    from softmeans.solve.count import CountScan


class Outcome(NamedTuple):
    """A finished convergence, and how its centres divide the rows."""

    run: Run
    partition: HardPartition
    resolved: bool  # the centres tell the clusters apart, and none is lost

    def reordered(self, order: np.ndarray) -> "Outcome":
        partition = HardPartition(*(field[order] for field in self.partition))
        return Outcome(self.run._replace(state=self.run.centers[order]), partition, self.resolved)


@dataclass(frozen=True)
class Problem:
    """`init` is "search", "k-means++", "random" or the starting centres. Nothing is computed until it is needed."""

    rows: Rows
    n_clusters: int
    init: str | np.ndarray
    seed: int
    loop: Loop
    far: FarRows | None = None  # its groups are the rare clusters that the fit keeps
    scan: "CountScan | None" = None

    def changed(self, **changes: Any) -> "Problem":
        """The same rows with another count, start or loop. What is already computed and still holds is shared."""
        twin = replace(self, **changes)
        same_size = sample_size(self.rows, twin.n_clusters) == sample_size(self.rows, self.n_clusters)
        shared = ["sample", "bulk"] if same_size else []
        shared += ["searched"] if twin.n_clusters == self.n_clusters else []
        twin.__dict__.update({name: vars(self)[name] for name in shared if name in vars(self)})
        return twin

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that no stage's draws depend on which others ran."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    @cached_property
    def sample(self) -> ArrayRows:
        return sample_rows(self.rows, self.n_clusters, self.rng("sample"))

    @property
    def fence(self) -> Fence | None:
        """Round the rows that count."""
        return self.far.admitting() if self.far else None

    @property
    def sets_aside(self) -> bool:
        return bool(self.far and self.far.any_beyond)

    @property
    def rare_centers(self) -> np.ndarray:
        """These clusters get a centre each, however little it lowers the sum of squares."""
        groups = self.far.groups if self.far else []
        return np.reshape([group.anchors for group in groups], (len(groups), self.rows.n_features))

    @cached_property
    def bulk(self) -> ArrayRows:
        """The sample without the rare, far clusters."""
        return cast(ArrayRows, self.sample.without(self.far.fence)) if self.far and self.far.groups else self.sample

    @property
    def _separate_centers(self) -> np.ndarray | None:
        return self.scan.separate_centers if self.scan and self.scan.chosen == self.n_clusters else None

    @cached_property
    def searched(self) -> HardPartition:
        rng, rare = self.rng("search"), self.rare_centers[: self.n_clusters - 1]
        seeds = seed_centers(self.bulk, self.n_clusters - len(rare), rng)
        best = search(self.bulk, seeds, rng, self.loop.monitor)
        if self.bulk is not self.sample:
            best = self.sample.partition(np.concatenate([best.means, rare]))
        if self._separate_centers is not None:
            # The least sum of squares may cut up a large cluster and leave a small one without a centre.
            found = self.sample.partition(self._separate_centers)
            return best if keeps_clusters(best.means, found, are_separate=True) else found
        return best

    @property
    def starts_from_search(self) -> bool:
        return isinstance(self.init, str) and self.init == "search"

    @cached_property
    def start(self) -> np.ndarray:
        if isinstance(self.init, np.ndarray):
            return self.init
        if self.starts_from_search:
            return self.searched.means
        return seed_centers(self.sample, self.n_clusters, self.rng("start"), greedy=self.init == "k-means++")

    def require_distinct_rows(self) -> None:
        """Refuse fewer distinct rows than clusters, which a given start does not reveal. A few mostly settle it."""
        few = self.rows.sample(2 * self.n_clusters, self.seed)
        if len(np.unique(few.take(np.arange(few.n_rows)), axis=0)) < self.n_clusters:
            seed_centers(self.sample, self.n_clusters, self.rng("start"))

    def judge(self, rows: Rows, run: Run, against_search: bool) -> Outcome:
        partition = rows.partition(run.centers)
        resolved = is_resolved(run.centers, partition) and (
            not against_search or keeps_clusters(run.centers, self.searched, self._separate_centers is not None)
        )
        return Outcome(run, partition, resolved)
