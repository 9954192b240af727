"""A table's result in words."""

import numpy as np

from softmeans.io.table import shorten, some_of
from softmeans.report.summary import Summary, add_findings, count_of, describe_features, describe_method
from softmeans.report.table.checks import add_checks
from softmeans.report.table.clusters import describe_clusters
from softmeans.report.table.decisions import describe_codes, list_decisions, logged_names
from softmeans.report.table.files import echoes_input
from softmeans.report.table.verdict import word_verdict
from softmeans.workflows.table.categories import read_categories
from softmeans.workflows.table.result import TableFit, TableResult
from softmeans.workflows.table.roles import describe_carried
from softmeans.workflows.table.samples import SKIPPED, Note


def summarize(result: TableResult) -> Summary:
    table, features = result.table, result.model.features
    fitted = set(result.samples.cells.positions)
    facts = {
        "Rows": _rows(result),
        "Features": describe_features(features.measures, features.scaling.kind, "row") if features.measures else "",
        "Categories": some_of(features.columns[features.n_numeric :]),
        "Averaged": f"{features.n_numeric} columns, as replicates of these conditions" if features.conditions else "",
        "Logged": some_of(logged_names(result)),
        "Missing": describe_codes(result),
        "Carried": some_of(name for position, name in enumerate(table.names) if position not in fitted),
        "Weight": "",
        "Method": describe_method(result.model, result.fit if isinstance(result, TableFit) else None),
    }
    title = table.name + ("" if table.header or table.matrix is not None else " (no header)")
    summary = Summary(title, facts, describe_clusters(result), notes=_notes(result))
    if isinstance(result, TableFit):
        _add_fit(summary, result)
    add_checks(summary, result)
    return summary


def _add_fit(summary: Summary, fit: TableFit) -> None:
    table, roles = fit.table, fit.roles
    summary.facts |= {
        "Carried": describe_carried(table, roles),
        "Weight": "" if roles.weight is None else shorten(table.names[roles.weight]),
        "Entropy weights": _entropy_weights(fit),
        "Label": "" if roles.label is None else _compare_with_label(fit, roles.label),
        # What was not asked for is among the decisions.
        "Logged": "" if fit.options.log_word == "auto" else summary.facts["Logged"],
        "Missing": describe_codes(fit, lambda code: code in fit.options.missing_numbers),
    }
    summary.verdict = word_verdict(fit)
    summary.decisions += list_decisions(fit)
    add_findings(summary, fit.fit, fit.model.features.names)


def _notes(result: TableResult) -> list[str]:
    table, notes = result.table, list(result.table.notes)
    typed = zip(table.header or table.names, result.input_names, strict=True)
    if renamed := [f"{old} as {new}" for old, new in typed if old not in ("", new)]:
        notes.append(f"To keep names distinct, the results have {some_of(renamed, 4)}.")
    if not echoes_input(table):
        notes.append("To stay small, assignments.csv numbers the matrix's rows instead of repeating their values.")
    if table.n_rows < result.totals.notes.sum():
        notes.append(
            f"Figures, outlier limits and what is said of unfitted columns come from {table.n_rows:,} random rows."
        )
    return notes


def _rows(result: TableResult) -> str:
    counts, n_with_gaps = result.totals.notes, result.samples.tally.n_with_gaps
    marked = [f"{counts[Note.AMBIGUOUS]:,} ambiguous", count_of(counts[Note.OUTLIER], "outlier")]
    marked += [f"{counts[Note.SET_ASIDE]:,} with a cell set aside"] if counts[Note.SET_ASIDE] else []
    reasons = ", ".join(f"{note.text}: {counts[note]:,}" for note in Note if note >= SKIPPED and counts[note])
    skipped = f"{counts[SKIPPED:].sum():,} skipped" + (f" ({reasons})" if reasons else "")
    gaps = f"; {n_with_gaps:,} used despite missing values" if n_with_gaps else ""
    return f"{counts[:SKIPPED].sum():,} used ({', '.join(marked)}), {skipped}{gaps}"


def _entropy_weights(fit: TableFit) -> str:
    weights = getattr(fit.estimator, "feature_weights_", None)
    if weights is None:
        return ""
    return some_of(f"{shorten(fit.model.features.names[at], 30)} {weights[at]:.3f}" for at in np.argsort(-weights))


def _compare_with_label(fit: TableFit, position: int) -> str:
    from sklearn.metrics import adjusted_rand_score

    classes, labels = read_categories(fit.table, position)[1], fit.assigned.labels
    known = (labels > 0) & (classes >= 0)
    agreement = f"; adjusted Rand index {adjusted_rand_score(classes[known], labels[known]):.2f}" if known.any() else ""
    return f"{shorten(fit.table.names[position])}, not fitted{agreement}"
