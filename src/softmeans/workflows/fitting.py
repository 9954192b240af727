"""The fitting path that tables, folders and images share."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from softmeans import metrics
from softmeans.estimators.fuzzy import FuzzyCMeans
from softmeans.workflows.blocks import sample_where
from softmeans.workflows.options import FitOptions, quiet
from softmeans.workflows.places import on_device

_STAGES = {
    "search": "Searching for a start",
    "count": "Choosing the number of clusters",
    "fuzziness": "Choosing the fuzziness",
    "anneal": "Annealing",
    "converge": "Converging",
}
_INDICES = (
    "partition_coefficient",
    "modified_partition_coefficient",
    "partition_entropy",
    "xie_beni",
    "fukuyama_sugeno",
    "kwon",
    "fuzzy_silhouette",
)
_SCORED_ROWS, _SCORED_CELLS = 4000, 1_000_000


@contextmanager
def naming_the_input() -> Iterator[None]:
    """An estimator's errors call its rows X, a name that the user of a workflow never gave."""
    try:
        yield
    except ValueError as error:
        error.args = (re.sub(r"\bX\b", "the input", re.sub(r"^X\b", "The input", str(error))),)
        raise


def fit_estimator(estimator: Any, rows: Any, weights: Any, options: FitOptions) -> None:
    """Fit the scaled rows on the options' device, and show the progress."""
    own_callback, progress = estimator.callback, options.progress
    progress("Fitting")
    if progress is not quiet and own_callback is None:
        estimator.callback = lambda state: progress(f"{_STAGES.get(state.stage, 'Fitting')}: step {state.iteration}")
    try:
        with on_device(rows, options.device) as moved, naming_the_input():
            estimator.fit(moved, sample_weight=weights)
    finally:
        estimator.callback = own_callback


def scan_counts(X: np.ndarray, weights: np.ndarray | None = None, scanner: Any = None) -> Any:
    """An estimator that has compared counts on these rows; None if they are too few or too alike."""
    scanner = FuzzyCMeans(m=2.0, max_iter=1) if scanner is None else scanner
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        return scanner.fit(X, sample_weight=weights)
    return None


@dataclass(eq=False)
class Fit:
    """A fitted estimator with the scaled rows that it was fitted on, or a sample of them."""

    options: FitOptions
    estimator: Any
    rows: np.ndarray
    weights: np.ndarray | None
    earlier: Any = None  # the estimator that scanned the counts, if it was then replaced

    @property
    def scanner(self) -> Any:
        """The estimator that compared counts; None if the count was given."""
        estimator = self.estimator if self.earlier is None else self.earlier
        return estimator if hasattr(estimator, "count_scores_") else None

    @property
    def n_rows(self) -> int:
        return int(self.rows.shape[0])

    @cached_property
    def stability(self) -> np.ndarray | None:
        if self.estimator.n_clusters_ == 1:
            return None
        return metrics.stability(self.estimator, self.rows, sample_weight=self.weights)

    @cached_property
    def counts(self) -> pd.DataFrame | None:
        """After a scan, its own scores beside the validity indices of its partitions, as in counts.csv."""
        if self.scanner is None:
            return None
        counted = np.ones(self.n_rows, bool) if self.weights is None else self.weights > 0
        picked = sample_where(counted, max(500, min(_SCORED_ROWS, _SCORED_CELLS // self.rows.shape[1])))
        weights, m = None if self.weights is None else self.weights[picked], getattr(self.scanner, "m_", None) or 2.0
        scores = {
            len(partition.centers): [
                getattr(metrics, name)(*partition, m=m, sample_weight=weights) for name in _INDICES
            ]
            for partition in self.scanner.scanned_partitions(self.rows[picked])
        }
        indices = pd.DataFrame(list(scores.values()), list(scores), list(_INDICES), float)
        return self.scanner.count_scores_.join(indices).assign(m=m)
