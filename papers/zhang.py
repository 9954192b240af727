"""Rerun Zhang, Xie, Zhang and Xu, "A weighted fuzzy clustering algorithm combining adaptive nearest neighbors and
density peaks". Prints Markdown tables and draws the paper's figures 3 and 4.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import Labelled, collapses, panels, parse_options, print_table, read_sets
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, normalized_mutual_info_score
from sklearn.preprocessing import minmax_scale

from softmeans import DensityPeaks, EntropyWeightedCMeans, FuzzyCMeans, WeightedMeanCMeans
from softmeans.metrics import clustering_accuracy

PLANE_SETS = ("Aggregation", "Flame", "4k2_far", "D31", "G2_2_30", "Jain", "R15")
REAL_SETS = ("Iris", "Wine", "Seeds", "SPECT", "Haberman", "Bupa", "Leuk72_3k")
DENSITIES = {
    "adaptive": {},
    "adaptive, floor of 1": {"n_neighbors": 1},
    "adaptive-radius": {"density": "adaptive-radius"},
    "knn": {"density": "knn"},
    "gaussian": {"density": "gaussian"},
    "cutoff": {"density": "cutoff"},
}
SCORES = {
    "accuracy": clustering_accuracy,
    "ARI": adjusted_rand_score,
    "AMI": adjusted_mutual_info_score,
    "NMI": normalized_mutual_info_score,
}
METHODS = ("FCM", "FWCM", "NW-FCM", "FDP-FCM", "KDPC-FCM", "ANNDP-WFCM")
M, TOLERANCE, MAX_ITER = 2, 1e-5, 1000


def read_scaled(folder: Path, names: tuple[str, ...]) -> dict[str, Labelled]:
    return {name: Labelled(minmax_scale(X), labels) for name, (X, labels) in read_sets(folder, names).items()}


def peak_rows(data: Labelled, **settings) -> np.ndarray:
    return DensityPeaks(data.n_classes, outliers="keep", **settings).fit(data.X).peak_indices_


def clusters_with_a_peak(name: str, data: Labelled) -> dict:
    hit = {density: len(set(data.labels[peak_rows(data, **settings)])) for density, settings in DENSITIES.items()}
    alone = DensityPeaks(density="adaptive-radius").fit(data.X).density_ == 0
    return {"set": name, "clusters": data.n_classes, **hit, "rows with none in the radius": f"{alone.mean():.0%}"}


def draw_peaks(sets: dict[str, Labelled], path: Path) -> None:
    figure, axes = panels(-(-len(sets) // 4), 4, 2.3, 2.4, subplot_kw={"xticks": [], "yticks": []})
    for ax, (name, data) in zip(axes, sets.items(), strict=False):
        ax.scatter(*data.X.T, c=data.labels % 10, cmap="tab10", vmin=0, vmax=9, s=4, linewidths=0, antialiased=False)
        ax.plot(*data.X[peak_rows(data)].T, "*", color="black", markeredgecolor="white", markersize=12)
        ax.set_title(name)
    for ax in axes[len(sets) :]:
        ax.remove()
    figure.savefig(path)


def centers_of_random_memberships(X: np.ndarray, n_clusters: int, seed: int) -> np.ndarray:
    """The paper's random start (its equations 2 and 3), as the centres that the estimators take."""
    memberships = np.random.default_rng(seed).random((len(X), n_clusters))
    weights = (memberships / memberships.sum(axis=1, keepdims=True)) ** M
    return weights.T @ X / weights.sum(axis=0)[:, None]


def textbook_fcm(X: np.ndarray, start: np.ndarray) -> FuzzyCMeans:
    """FCM that stops, as the weighted-mean methods do, once no membership changes by more than the tolerance."""

    def memberships(centers):
        closeness = np.maximum(cdist(X, centers, "sqeuclidean"), 1e-100) ** (-1 / (M - 1))
        return closeness / closeness.sum(axis=1, keepdims=True)

    def settled(state):
        nonlocal last
        before, last = last, memberships(state.centers)
        return np.abs(last - before).max() <= TOLERANCE

    last = memberships(start)
    model = FuzzyCMeans(len(start), m=M, init=start, accelerate=False, tol=0, max_iter=MAX_ITER, callback=settled)
    # A fit that a callback ends is not checked for collapse, so this one only counts the iterations.
    with warnings.catch_warnings(action="ignore"):
        return model.set_params(max_iter=model.fit(X).n_iter_, callback=None)


def six_methods(data: Labelled, power: float, n_seeds: int) -> dict[str, list]:
    """Each method's runs, ready to fit: one for each seed if it starts at random. `power` is the memberships'."""
    X, c = data.X, data.n_classes
    starts = [centers_of_random_memberships(X, c, seed) for seed in range(n_seeds)]
    weighted = {"m": M, "membership_power": power, "tol": TOLERANCE, "max_iter": MAX_ITER}
    return {
        "FCM": [textbook_fcm(X, start) for start in starts],
        "FWCM": [WeightedMeanCMeans(c, anchor="sample", init=start, **weighted) for start in starts],
        "NW-FCM": [WeightedMeanCMeans(c, init=start, **weighted) for start in starts],
        "FDP-FCM": [textbook_fcm(X, X[peak_rows(data, density="gaussian")])],
        "KDPC-FCM": [textbook_fcm(X, X[peak_rows(data, density="knn")])],
        "ANNDP-WFCM": [EntropyWeightedCMeans(c, outliers="keep", **weighted)],
    }


def compare(sets: dict[str, Labelled], power: float, n_seeds: int) -> pd.DataFrame:
    """The mean of each score, and the share of runs that collapsed, by set and method."""
    runs = [
        {"set": name, "method": method, "collapsed": collapses(model, data.X), "iterations": model.n_iter_}
        | {score: measure(data.labels, model.labels_) for score, measure in SCORES.items()}
        for name, data in sets.items()
        for method, models in six_methods(data, power, n_seeds).items()
        for model in models
    ]
    return pd.DataFrame(runs).groupby(["set", "method"], sort=False).mean()


def score_table(sets: dict[str, Labelled], results: pd.DataFrame, score: str) -> list[dict]:
    def cell(result):
        return f"{result[score]:z.{0 if score == 'iterations' else 3}f}" + (" †" if result["collapsed"] else "")

    rows = [{"method": method} | {name: cell(results.loc[name, method]) for name in sets} for method in METHODS]
    if score == "accuracy":
        rates = {name: f"{np.bincount(labels).max() / len(labels):.3f}" for name, (_, labels) in sets.items()}
        rows.append({"method": "always the largest class"} | rates)
    return rows


def draw_scores(sets: dict[str, Labelled], results: pd.DataFrame, path: Path) -> None:
    figure, axes = panels(2, 3, 3.4, 3.0)
    for ax, score in zip(axes, (*SCORES, "iterations"), strict=False):
        for method, marker, offset in zip(METHODS, "osv^D*", np.linspace(-0.3, 0.3, len(METHODS)), strict=True):
            values = results.xs(method, level="method")[score]
            ax.plot(np.arange(len(sets)) + offset, values, marker, markersize=8 if marker == "*" else 4, label=method)
        ax.set_xticks(range(len(sets)), sets, rotation=40, ha="right", fontsize=9)
        ax.set(title=score, yscale="log" if score == "iterations" else "linear")
    rates, at = [np.bincount(labels).max() / len(labels) for _, labels in sets.values()], np.arange(len(sets))
    axes[0].hlines(rates, at - 0.4, at + 0.4, color="black", label="always the largest class")
    axes[-1].legend(*axes[0].get_legend_handles_labels(), loc="center")
    axes[-1].set_axis_off()
    figure.savefig(path)


def main() -> None:
    options = parse_options(__doc__, needs_data=True)
    if plane := read_scaled(options.data, PLANE_SETS):
        print_table("True clusters that hold a peak", [clusters_with_a_peak(*item) for item in plane.items()])
        draw_peaks(plane, options.out / "zhang-3.png")
    if real := read_scaled(options.data, REAL_SETS):
        for power in (1, M):
            results = compare(real, power, options.seeds)
            for score in (*SCORES, "iterations"):
                print_table(f"{score}, membership power {power} († collapsed)", score_table(real, results, score))
            draw_scores(real, results, options.out / f"zhang-4-power-{power}.png")


if __name__ == "__main__":
    main()
