"""What is said of a result, as one value. The text and the HTML are both made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from softmeans.io.table import some_of
from softmeans.report.terms import ShellTerms
from softmeans.workflows.fitting import Fit
from softmeans.workflows.model import Model

_SCALES = {"columns": "z-scored", "rows": "z-scored within each {}", "minmax": "scaled to 0-1", "none": "not scaled"}


class Column(NamedTuple):
    """A column of the table of clusters, with a cell for each cluster."""

    heading: str
    cells: list[str]
    is_text: bool = False  # numbers are set to the right
    spare: int = 0  # where the table is too wide, the columns with the highest of these go first; 0 always stays


class Decision(NamedTuple):
    """Something that a default decided for the user."""

    text: str
    override: str  # the option that overrides it, such as "--outliers keep"


@dataclass
class Summary:
    title: str
    facts: dict[str, str]  # an empty one is not shown
    clusters: list[Column]
    verdict: str = ""
    decisions: list[Decision] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_features(names: Sequence[str], scale: str, row: str) -> str:
    """`row` is the reader's word for one sample."""
    return f"{len(names):,}, {_SCALES[scale].format(row)}: {some_of(names, 12)}"


def describe_method(model: Model, fit: Fit | None) -> str:
    """The method and c; for a fit, its softness too, and whether each was chosen or given."""
    estimator = model.estimator
    shape = f" ({estimator.shape_} clusters)" if model.method == "auto" else ""
    text = f"{model.method}{shape}, c = {estimator.n_clusters_}"
    if fit is None:
        return text
    given, counts = estimator.get_params(deep=False), getattr(fit.scanner, "count_scores_", None)
    text += (
        " (given)"
        if counts is None
        else f" (chosen from {min(*counts.index, estimator.n_clusters_)} to {counts.index.max()})"
    )
    for symbol, attribute, parameter in (("m", "m_", "m"), ("q", "q_", "q"), ("T", "temperature_", "t_low")):
        if (value := getattr(estimator, attribute, None)) is not None and parameter in given | {"m": "auto"}:
            text += f", {symbol} = {value:.4g} ({'chosen' if given.get(parameter, 'auto') == 'auto' else 'given'})"
    return text


def add_findings(summary: Summary, fit: Fit | None, feature_names: Sequence[str]) -> None:
    for finding in fit.estimator.findings_ if fit else ():
        (summary.warnings if finding.category else summary.notes).append(finding.worded(ShellTerms(feature_names)))


def warn_of_tiny(sizes: np.ndarray, advice: str) -> list[str]:
    if not len(tiny := np.flatnonzero((sizes > 0) & (sizes < 3)) + 1):
        return []
    return [f"Cluster{'s' * (len(tiny) > 1)} {some_of(tiny)}: only one or two members. {advice} Otherwise lower -c."]
