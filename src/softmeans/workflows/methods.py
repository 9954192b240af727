"""The one table of methods: each one's estimator, and what it can do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import softmeans
from softmeans.workflows.options import FitOptions


@dataclass(frozen=True)
class Method:
    estimator: str  # a name in `softmeans`, so that listing the methods imports none of them
    title: str  # for a report
    fixed: dict[str, Any] = field(default_factory=dict)  # the parameters that make the estimator this method
    defaults: dict[str, Any] = field(default_factory=dict)  # other parameters, which `--set` may change
    unused: tuple[str, ...] = ()  # the estimator's parameters that belong to other methods
    peak_density: str | None = None  # it starts from density peaks of this kind
    on_dask: bool = False
    on_gpu: bool = False
    takes_gaps: bool = True
    most_pixels: int | None = None  # for a method that compares every pair of rows


_WEIGHTED, _ANNEALED, _ELLIPTICAL = "WeightedMeanCMeans", "AnnealedCMeans", "EllipticalCMeans"
METHODS = {
    "auto": Method("SoftMeans", "soft clustering, with the shape of the clusters chosen from the data", on_dask=True),
    "fcm": Method("FuzzyCMeans", "fuzzy c-means (Bezdek 1981)", on_dask=True, on_gpu=True),
    "elliptical": Method(_ELLIPTICAL, "a Gaussian mixture", {"rule": "mixture"}, unused=("m",), on_dask=True),
    "free": Method("SoftMeans", "soft cuts of the graph of near neighbours", {"shape": "free"}, on_dask=True),
    "gustafson-kessel": Method(
        _ELLIPTICAL,
        "the method of Gustafson and Kessel (1979)",
        {"rule": "gustafson-kessel"},
        unused=("temperature",),
        on_dask=True,
    ),
    "gath-geva": Method(_ELLIPTICAL, "the method of Gath and Geva (1989)", {"rule": "gath-geva"}, on_dask=True),
    "noise": Method(
        "FuzzyCMeans", "fuzzy c-means with a noise cluster (Davé 1991)", defaults={"noise": "auto"}, on_dask=True
    ),
    "possibilistic": Method("PossibilisticCMeans", "possibilistic fuzzy c-means (Pal et al. 2005)", on_dask=True),
    "tsallis": Method(
        _ANNEALED, "annealing with Tsallis entropy (Yasuda 2017)", {"entropy": "tsallis"}, on_dask=True, on_gpu=True
    ),
    "shannon": Method(
        _ANNEALED,
        "annealing with Shannon entropy (Yasuda 2017)",
        {"entropy": "shannon"},
        unused=("q", "vary"),
        on_dask=True,
        on_gpu=True,
    ),
    "fuzzy-entropy": Method(
        _ANNEALED,
        "annealing with fuzzy entropy (Yasuda 2017)",
        {"entropy": "fuzzy"},
        unused=("q", "vary"),
        on_dask=True,
    ),
    "fwcm": Method(_WEIGHTED, "fuzzy weighted c-means", {"anchor": "sample"}, takes_gaps=False, most_pixels=2_000),
    "nw-fcm": Method(_WEIGHTED, "new weighted fuzzy c-means", {"anchor": "center"}, takes_gaps=False),
    "fdp-fcm": Method(
        "FuzzyCMeans", "fuzzy c-means from density peaks", peak_density="gaussian", takes_gaps=False, most_pixels=20_000
    ),
    "kdpc-fcm": Method(
        "FuzzyCMeans",
        "fuzzy c-means from k-NN density peaks",
        peak_density="knn",
        takes_gaps=False,
        most_pixels=100_000,
    ),
    "anndp-wfcm": Method(
        "EntropyWeightedCMeans",
        "entropy-weighted fuzzy c-means from density peaks",
        takes_gaps=False,
        most_pixels=100_000,
    ),
}
# These parameters have options of their own; `--set` gives all the others.
OWN_OPTIONS = {"n_clusters": "-c", "m": "-m", "random_state": "--seed", "outliers": "--outliers"}
_SOFTNESS = {"q": 1.5, "t_low": 0.5, "temperature": 2}  # what stands in for m, with a value to suggest


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise ValueError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]


def fits_ellipses(name: str) -> bool:
    return find_method(name).estimator == _ELLIPTICAL


def blank_estimator(name: str, **parameters: Any) -> Any:
    method = find_method(name)
    return getattr(softmeans, method.estimator)(**method.fixed | method.defaults | parameters)


def make_estimator(options: FitOptions) -> Any:
    """An unfitted estimator for the options. A parameter that the method lacks is refused."""
    estimator = blank_estimator(
        options.method, n_clusters=options.n_clusters, random_state=options.seed, outliers=options.outliers
    )
    if density := METHODS[options.method].peak_density:
        estimator.init = softmeans.DensityPeaks(density=density, random_state=options.seed)
    settings = dict(options.settings or {}) | ({} if options.m == "auto" else {"m": options.m})
    if settings:
        _check_settings(options, estimator.get_params().keys())
    return estimator.set_params(**settings)


def _check_settings(options: FitOptions, parameters: Iterable[str]) -> None:
    name, method = options.method, METHODS[options.method]
    known, reserved = {*parameters} - {*method.unused}, {*method.fixed, *OWN_OPTIONS}
    if method.peak_density:
        reserved |= {"init", "init__density", "init__n_clusters"}
    if options.m != "auto" and "m" not in known:
        examples = (f"set its softness, as in --set {key}={value}" for key, value in _SOFTNESS.items() if key in known)
        raise ValueError(f"The method {name} has no m. Leave out -m, or {next(examples, 'use --method fcm')}.")
    for key in options.settings or ():
        if key in OWN_OPTIONS and key in known:
            raise ValueError(f"Give {key} with {OWN_OPTIONS[key]}, not with --set.")
        if key not in known - reserved:
            free = ", ".join(sorted(known - reserved - {"callback"}))
            raise ValueError(f"The method {name} has no parameter {key!r} to set. It has {free}.")
