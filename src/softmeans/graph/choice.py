"""The shape of a fit's clusters, and with it their count."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.rows import Rows
from softmeans.graph.contest import FEWEST_NODES, Candidate, Contest
from softmeans.graph.count import rescan
from softmeans.graph.sample import GraphSample
from softmeans.solve.count import Counts, CountScan, scan_counts
from softmeans.solve.iterate import Loop
from softmeans.solve.needles import needle_labels
from softmeans.solve.outliers import find_far_rows
from softmeans.solve.posing import pose
from softmeans.solve.problem import Problem

_REASONS = {
    "round": "no other shape fits clearly better",
    "elliptical": "ellipses fit the rows clearly better than circles",
    "free": "circles and ellipses would cut through dense regions",
}
SHAPES = tuple(_REASONS)
_ASKED = "it was asked for"
_OTHER_UNITS = 10  # the widest column over the median one
_MOST_GAUSSIANS = 8  # whose count BIC checks


class Choice(NamedTuple):
    problem: Problem  # at the chosen count
    chosen: Candidate
    reason: str
    compared: tuple[Candidate, ...] = ()
    sample: GraphSample | None = None


def choose_shape(rows: Rows, shape: str, counts: int | Counts, seed: int, loop: Loop, set_aside: bool) -> Choice:
    """`shape` is one of `SHAPES`, or "auto". The other arguments are those of `pose`."""
    choice = _choose(pose(rows, counts, seed, loop, set_aside), shape, counts)
    if isinstance(counts, int) and choice.problem.sets_aside and choice.chosen.shape != "round":
        # Whether a far group gets a centre was judged by round clusters, which need many centres for one curve.
        far = find_far_rows(Problem(rows, 1, "search", seed, loop).sample)
        if far and len(far.groups) > len(choice.problem.rare_centers):
            left_open = _choose(pose(rows, "auto", seed, loop, set_aside), shape, "auto")
            if left_open.problem.n_clusters == counts:
                return left_open._replace(problem=left_open.problem.changed(scan=None))
    return choice


def after_losing_ellipses(choice: Choice, predict: Callable[[np.ndarray], np.ndarray]) -> Choice:
    """A mixture may leave clusters empty. An open count then falls; if most are lost, the ellipses sliced one cloud."""
    problem, sample = choice.problem, cast(GraphSample, choice.sample)
    labels = np.unique(predict(sample.X), return_inverse=True)[1]
    count = int(labels.max()) + 1
    if problem.scan and count > 1 and count in problem.scan.centers:
        fewer = replace(_recounted(Contest(problem, sample), count), known_start=labels[sample.graph.first_rows])
        return Choice(fewer.problem, fewer.winner, _REASONS[fewer.winner.shape], fewer.compared, sample)
    if 2 * count <= problem.n_clusters:
        return choice._replace(chosen=choice.compared[0], reason="ellipses would lose most of the clusters")
    return choice


def with_count_of_ellipses(problem: Problem, counts: int | Counts) -> Problem:
    """A posed problem, counted again for ellipses. Its scan counted round clusters, which slice a stretched one."""
    return _choose(problem, "elliptical", counts, may_be_one=False).problem if _is_open(counts) else problem


def _is_open(counts: int | Counts) -> bool:
    return counts == "auto" or isinstance(counts, range)


def _choose(problem: Problem, shape: str, counts: int | Counts, may_be_one: bool = True) -> Choice:
    is_open = _is_open(counts)
    may_be_one &= counts == "auto" or (isinstance(counts, range) and 1 in counts)
    if shape == "round" or (shape == "elliptical" and not is_open):
        problem = _one_without_structure(problem) if may_be_one else problem
        return Choice(problem, Candidate(shape, problem.n_clusters), _ASKED)
    sample = GraphSample(problem)
    # Gaps are filled from the clusters that the scan found, so filled rows cannot show that there are any.
    is_open &= not (sample.is_filled and problem.scan is not None and problem.scan.structure == "none")
    if problem.scan and is_open and sample.graph.n_nodes >= 2 * FEWEST_NODES and not sample.is_line:
        scan = rescan(problem.scan, problem, sample, trusted=shape == "free")
        problem = problem.changed(n_clusters=scan.chosen, scan=scan)
    contest = Contest(_one_without_structure(problem) if may_be_one else problem, sample)
    if shape == "free":
        if sample.graph.n_nodes < contest.problem.n_clusters:
            raise ValueError(f"A free shape finds only {sample.graph.n_nodes} distinct rows. Ask for fewer clusters.")
        return Choice(contest.problem, contest.free, _ASKED, (contest.free,), sample)
    if is_open:
        contest = _by_z_scores(_by_needles(_by_gaussians(contest)))
    problem, count = contest.problem, contest.problem.n_clusters
    if not contest.is_possible:
        reason = "there is one cluster" if count == 1 else "the distinct rows are too few to show another"
        return Choice(
            problem, Candidate("round" if shape == "auto" else shape, count), reason if shape == "auto" else _ASKED
        )
    if shape == "elliptical":
        return Choice(problem, contest.elliptical, _ASKED, (contest.elliptical,))
    return Choice(problem, contest.winner, _REASONS[contest.winner.shape], contest.compared, sample)


def _one_without_structure(problem: Problem) -> Problem:
    if (scan := problem.scan) and scan.structure == "none":
        return problem.changed(n_clusters=1, scan=replace(scan, chosen=1))
    return problem


def _recounted(contest: Contest, count: int, **changes: Any) -> Contest:
    scan = cast(CountScan, contest.problem.scan)
    others = tuple(other for other in scan.others if other != count)
    scan = replace(scan, chosen=count, best=count, others=others, **changes)
    return Contest(contest.problem.changed(n_clusters=count, scan=scan), contest.sample)


def _by_gaussians(contest: Contest) -> Contest:
    """Lower the count by BIC where Gaussians describe the rows fully. The scans slice those that cross."""
    scan = contest.problem.scan
    if not (scan and scan.chosen == scan.best <= _MOST_GAUSSIANS and contest.is_possible):
        return contest
    while (count := contest.problem.n_clusters - 1) > 1 and count in scan.centers and contest.needs_gaussians:
        if (fewer := _recounted(contest, count)).elliptical.score <= contest.elliptical.score:
            break
        contest = fewer
    return contest


def _by_needles(contest: Contest) -> Contest:
    """Take the count of ellipses that valleys part in their own metric. The scans join such clusters, or slice them."""
    problem, sample, scan = contest.problem, contest.sample, contest.problem.scan
    if not scan or sample.rows.units.cosine:
        return contest
    if contest.is_possible and (contest.winner.shape == "free" or contest.round.is_gaussian):
        return contest
    nodes = sample.rows.take(sample.graph.first_rows)
    labels = needle_labels(nodes, sample.graph.weights, problem.rng("needles"), sample.rows.n_threads)
    count = int(labels.max()) + 1
    # Slicing needles at least doubles their count. A little fewer only means that some clusters overlap.
    if count not in scan.centers or scan.best / 2 <= count <= scan.best:
        return contest
    needles = replace(_recounted(contest, count, structure="separate"), known_start=labels)
    if not needles.is_possible or (count < scan.best and needles.elliptical.score < contest.elliptical.score):
        return contest
    return needles if needles.winner.shape == "elliptical" else contest


def _by_z_scores(contest: Contest) -> Contest:
    """Look again where no clusters showed and the columns' units differ, since one may have drowned the others."""
    problem, sample, scan = contest.problem, contest.sample, contest.problem.scan
    if not scan or scan.structure != "none" or sample.rows.units.cosine:
        return contest
    nodes, weights = sample.X[sample.graph.first_rows], sample.graph.weights
    deviations = (nodes / (np.abs(nodes).max() or 1.0)).std(axis=0)
    if not (varied := deviations > 0).any() or deviations.max() < _OTHER_UNITS * np.median(deviations[varied]):
        return contest
    rows = ArrayRows.for_fit(nodes[:, varied] / deviations[varied], weights, sample.rows.n_threads)
    scaled = scan_counts(Problem(rows, 1, "search", problem.seed, problem.loop), "auto")
    if scaled.structure == "none" or scaled.chosen not in scan.centers:
        return contest
    recounted = _recounted(contest, scaled.chosen, structure="overlapping")
    ellipses = replace(recounted, known_start=rows.labels(scaled.centers[scaled.chosen]))
    return ellipses if ellipses.is_possible and ellipses.winner.shape == "elliptical" else contest
