"""How far the clusters of a fit are real, in a sentence or two."""

import numpy as np

from softmeans.io.table import some_of
from softmeans.workflows.table.result import TableFit

_UNSTABLE = 0.6  # Hennig's (2007) limit
_FEW_ROWS = 30


def word_verdict(fit: TableFit) -> str:
    if (structure := fit.structure) is None:
        return ""
    count, is_chosen = fit.assigned.n_clusters, fit.options.n_clusters == "auto"
    are_profiles = fit.model.features.scaling.kind == "rows"
    if structure.kind != "none":
        sentences = [f"The data hold {structure.best_count} {structure.kind} clusters."]
        if count != structure.best_count and is_chosen and are_profiles:
            sentences.append(f"Between them the profiles vary smoothly, so these {count} list the distinct shapes.")
        elif count != structure.best_count:
            fate = "divided" if count > structure.best_count else "joined"
            sentences.append(f"With {count}, some are {fate}; compare with -c {structure.best_count}.")
    elif not are_profiles and fit.fit.n_rows < _FEW_ROWS:
        advice = " -c divides them all the same." * (count == 1)
        sentences = [f"No clusters show, but {fit.fit.n_rows} rows are too few to rule them out.{advice}"]
    elif count == 1:
        sentences = ["The data are one cloud, without clusters. -c would cut it into slices, not natural groups."]
    elif are_profiles:
        sentences = [
            f"The profiles form a continuum. These {count} clusters list its shapes; they are not natural groups."
        ]
    else:
        sentences = [f"The data are one cloud, without clusters. These {count} are slices of it, not natural groups."]
    if others := [other for other in structure.other_counts if other not in (count, structure.best_count)]:
        sentences.append(f"Also good: {', '.join(f'-c {other}' for other in others)}.")
    if fit.stability is not None and len(weak := np.flatnonzero(fit.stability < _UNSTABLE) + 1):
        sentences.append(f"Unstable on resampled rows: cluster{'s' * (len(weak) > 1)} {some_of(weak)}.")
    return " ".join(sentences)
