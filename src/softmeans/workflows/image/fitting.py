"""The whole job: read an image, fit its pixels, and map the classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from softmeans.engine.threads import thread_count
from softmeans.io.image import ChannelAxis, Image, Source, read_image
from softmeans.solve.spatial.shading import Shading
from softmeans.workflows.image.background import (
    find_codes,
    parse_codes,
    with_measured_zeros,
    without_background,
    without_codes,
)
from softmeans.workflows.image.classes import PixelFit, fit_classes
from softmeans.workflows.image.kinds import is_mri, is_signed
from softmeans.workflows.image.model import ImageModel
from softmeans.workflows.image.neighbors import Neighborhood, noise_outnumbers_objects, spatial_for, takes_neighbors
from softmeans.workflows.image.pixels import sample_of, training_rows
from softmeans.workflows.image.result import Segmentation
from softmeans.workflows.image.shading import background_shading, corrected, find_shading, shading_for
from softmeans.workflows.methods import METHODS, make_estimator
from softmeans.workflows.model import numbered_names
from softmeans.workflows.options import Count, FitOptions

# A fit holds a scaled copy of its rows. Past this many values, more would cost memory and barely move a centre.
_MOST_VALUES = 8_000_000
_LEAST_ROWS = 100_000
_CORRECTED_ROWS = 200_000  # corrected pixels never repeat, and these fix a centre to a thousandth of its class's width
_CHOICES = ("auto", "on", "off")


@dataclass(frozen=True, kw_only=True)
class ImageOptions(FitOptions):
    """`segment` documents each option."""

    mask: Source
    channel_axis: ChannelAxis
    names: str | Sequence[str] | None
    smooth: int
    spatial: str
    shading: str


def fit_image(source: Source, options: ImageOptions) -> Segmentation:
    estimator, names = check_options(options)
    options.progress("Reading")
    image, codes = read_image(source, options.mask, options.channel_axis), parse_codes(options.missing)
    image = without_codes(with_measured_zeros(image), codes)
    found = find_codes(image, not isinstance(estimator.n_clusters, Integral)) if options.outliers == "auto" else []
    image = without_background(image, found, fill=options.outliers == "auto", air=options.mask is None)
    if options.scale == "auto":
        options = replace(options, scale="none" if image.is_rgb or len(image.channels) == 1 else "columns")

    fit, choice, shading, flat = _fit_without_shading(estimator, image, options)
    scaling, spatial = fit.scaling, spatial_for(image, options.spatial, options.method, estimator)
    if fit.favored:  # the term's own fit would not give them their weight
        is_needed = (
            spatial == "auto" and fit.content.is_background and noise_outnumbers_objects(flat, scaling, estimator)
        )
        spatial = "on" if is_needed else spatial
    neighborhood = Neighborhood(flat, spatial, scaling, estimator, shading)
    if not fit.favored:
        options.progress("Fitting with the neighbours")
        neighborhood.refit()

    model = ImageModel(
        method=options.method,
        estimator=estimator,
        cluster_names=names or numbered_names(estimator.n_clusters_),
        scaling=scaling,
        channels=list(image.channels),
        channel_axis=options.channel_axis,
        white=image.white,
        smooth=int(options.smooth),
        smooth_by_spacing=True,
        spatial=spatial,
        shading=choice,
        reference=shading.reference if shading and (shading.gain or is_mri(image)) else None,
        codes=codes + found,
        finds_fill=options.outliers == "auto",
        finds_air=not is_signed(image),
    )
    result = Segmentation(model, image, neighborhood, options.progress, fit)
    model.means, model.reach = result.comparison.scaled_means, result.comparison.reach
    return result


def check_options(options: ImageOptions) -> tuple[Any, list[str]]:
    """The unfitted estimator and the classes' names, if any. A bad option fails here, before anything is read."""
    if not isinstance(options.smooth, Integral) or options.smooth < 0:
        raise ValueError(f"--smooth takes a radius in whole pixels, such as 1, or 0 for none; got {options.smooth!r}.")
    if options.outliers not in ("auto", "keep"):
        raise ValueError(f"--outliers takes auto or keep; got {options.outliers!r}.")
    parse_codes(options.missing)
    names = [] if options.names is None else _parse_names(options.names, options.n_clusters)
    estimator = make_estimator(replace(options, n_clusters=len(names) or options.n_clusters))
    check_choices(options.spatial, options.shading, options.method, estimator, options.scale)
    return estimator, names


def check_choices(spatial: str, shading: str, method: str, estimator: Any, scale: str) -> None:
    for name, choice in ("spatial", spatial), ("shading", shading):
        if choice not in _CHOICES:
            raise ValueError(f"--{name} takes auto, on or off; got {choice!r}.")
    if spatial == "on" and not takes_neighbors(method, estimator):
        raise ValueError(f"--spatial on needs plain fuzzy c-means, which this {method} is not. Use --smooth 1 instead.")
    if shading == "on" and scale == "rows":
        raise ValueError("--scale rows already ignores each pixel's brightness. Leave out --shading on.")


def most_rows(image: Image, options: ImageOptions) -> int:
    return METHODS[options.method].most_pixels or max(_LEAST_ROWS, _MOST_VALUES // len(image.channels))


def _fit_without_shading(
    estimator: Any, image: Image, options: ImageOptions
) -> tuple[PixelFit, str, Shading | None, Image]:
    """The fit, what `--shading` comes to, the gain, and the corrected image. The gain needs a first fit's classes."""
    n_threads, most = thread_count(estimator.n_jobs), most_rows(image, options)

    def fit_corrected(flat: Image) -> PixelFit:
        return fit_classes(estimator, flat, flat.values[sample_of(flat, min(_CORRECTED_ROWS, most))], None, options)

    options.progress("Counting values")
    fit = fit_classes(estimator, image, *training_rows(image, most, options.seed), options)
    choice = shading_for(image, options.shading, options.scale, estimator.n_clusters_)
    options.progress("Looking for shading")
    if options.outliers == "auto" and (background := background_shading(fit.content, choice, n_threads)):
        flat = corrected(image, background, n_threads)
        return fit_corrected(flat), choice, background, flat
    if choice == "auto" and fit.favored and fit.content.is_background:
        return fit, "off", None, image  # the objects' classes are too rare to measure a gain by
    flat, shading = image, None
    for _ in range(2):  # shading may have hidden the count
        count = estimator.n_clusters_
        found = find_shading(image, choice, fit.scaling, fit.scaling.invert(estimator.cluster_centers_))
        if found and found.is_chance and not shading:
            return fit, "off", None, image  # so that new images get none either
        if not (found and found.gain):
            return fit, choice, shading or found, flat
        shading, flat = found, corrected(image, found, n_threads)
        fit = fit_corrected(flat)
        if estimator.n_clusters_ == count:
            break
    return fit, choice, shading, flat


def _parse_names(names: str | Sequence[str], n_clusters: Count) -> list[str]:
    parsed = [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]
    if not parsed or not all(parsed) or len(set(parsed)) < len(parsed):
        raise ValueError(f"--names takes a different name for each class, such as CSF,GM,WM; got {names!r}.")
    if n_clusters not in ("auto", len(parsed)):
        asked = "a range of counts" if isinstance(n_clusters, range) else n_clusters
        raise ValueError(f"--names gives {len(parsed)} names, but -c asks for {asked}. Give one name for each class.")
    return parsed
