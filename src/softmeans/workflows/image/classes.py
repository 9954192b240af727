"""Fits the classes to an image's pixels."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, cast

import numpy as np
from scipy.spatial.distance import cdist

from softmeans.io.image import Image
from softmeans.solve.gross import gross_limit
from softmeans.solve.seeding import TooFewRows
from softmeans.workflows.blocks import sample_positions
from softmeans.workflows.fitting import Fit, fit_estimator
from softmeans.workflows.image.content import Content, count_far_groups
from softmeans.workflows.image.kinds import is_color_photo
from softmeans.workflows.image.objects import Objects, Span, with_objects
from softmeans.workflows.options import FitOptions
from softmeans.workflows.scaling import Scaling

_JUDGED_VALUES = 200_000
_LOW_M = 1.2
_LEAST_HELD = 0.8  # of the objects, by classes of their own


@dataclass(eq=False, kw_only=True)
class PixelFit(Fit):
    content: Content
    favored: list[Objects] | None = None  # if these were fitted in place of all pixels beyond the regions' span

    @property
    def has_low_m(self) -> bool:
        """At m = 2, a photo's common colours or a background would hold much of the rare classes' membership."""
        is_uneven = is_color_photo(self.content.image) or bool(self.favored and self.content.is_background)
        return is_uneven and self.options.method == "fcm" and self.options.m == "auto"

    @property
    def scaling(self) -> Scaling:
        return self.content.scaling


def fit_classes(
    estimator: Any, image: Image, rows: np.ndarray, weights: np.ndarray | None, options: FitOptions
) -> PixelFit:
    """Fit these pixels of the image, and again where the image shows what its single pixels do not."""
    asked, scaling = estimator.n_clusters, _fit_scaling(rows, weights, options)
    content = Content(image, scaling, int(asked) if isinstance(asked, Integral) else None)
    try:
        fit = _fit_pixels(estimator, content, rows, weights, options)
    except TooFewRows as error:
        n_values = len(np.unique(rows, axis=0))
        remedy = "Check" if n_values == 1 else "Lower -c, and check"
        raise ValueError(
            f"{image.name} has only {n_values} distinct value{'s' * (n_values > 1)} to segment, too few for the "
            f"classes. {remedy} that the image and its mask are not swapped."
        ) from error
    scanned = copy(estimator)
    if asked == "auto" and (count := content.better_count(scanned)):
        with suppress(TooFewRows):  # a failed fit leaves the last one whole
            fit = _fit_pixels(estimator.set_params(n_clusters=count), content, rows, weights, options)
    span = content.regions.span if options.outliers == "auto" else None
    if span and (kinds := _kinds_to_favor(estimator, content)) is not None:
        estimator.set_params(n_clusters=estimator.n_clusters_)
        rows, weights = with_objects(rows, weights, span, kinds, content.is_background)
        with suppress(TooFewRows):
            fit = _fit_pixels(estimator, content, rows, weights, options, kinds)
    estimator.set_params(n_clusters=asked)
    return fit if fit.scanner else replace(fit, earlier=scanned)


def fit_like(
    first: PixelFit, estimator: Any, rows: np.ndarray, weights: np.ndarray, favored: list[Objects] | None
) -> PixelFit:
    """Fit the pixels of many images. An open count is the first image's, unless they show more separate groups."""
    content = Content(first.content.image, _fit_scaling(rows, weights, first.options), first.content.count)
    fit = _fit_pixels(estimator, content, rows, weights, first.options, favored)
    scanned, count = copy(estimator), first.estimator.n_clusters_
    shows_more = getattr(scanned, "structure_", None) == "separate" and scanned.n_clusters_ > count and not favored
    if estimator.n_clusters != "auto" or scanned.n_clusters_ == count or shows_more:
        return fit
    fit = _fit_pixels(estimator.set_params(n_clusters=count), content, rows, weights, first.options, favored)
    estimator.set_params(n_clusters="auto")
    return replace(fit, earlier=scanned)


def _fit_pixels(
    estimator: Any,
    content: Content,
    rows: np.ndarray,
    weights: np.ndarray | None,
    options: FitOptions,
    favored: list[Objects] | None = None,
) -> PixelFit:
    """Fit the estimator on pixels of this image, or of ones like it, and put its classes in order."""
    image, scaling = content.image, content.scaling
    scaled = scaling.apply(rows)
    if scaling.kind == "rows":
        varied = ~np.isnan(scaled[:, 0])
        if not varied.any():
            raise ValueError(f"--scale rows compares each pixel's channels, but none differ in {image.name}. Omit it.")
        rows, scaled, weights = rows[varied], scaled[varied], None if weights is None else weights[varied]
    if is_color_photo(image):  # a rare colour is no fault
        estimator.set_params(outliers="keep")
    fit = PixelFit(options, estimator, scaled, weights, content=content, favored=favored)
    softness = {"m": _LOW_M} if fit.has_low_m else {}
    try:
        fit_estimator(estimator.set_params(**softness), scaled, weights, options)
    finally:
        estimator.set_params(**dict.fromkeys(softness, "auto"))
    estimator.renumber(np.argsort(_brightness(estimator, scaling, rows, weights), kind="stable"))
    if favored and estimator.fence_:
        _admit(estimator, scaling.apply(np.concatenate([each.pixels for each in favored])))
    return fit


def _admit(estimator: Any, objects: np.ndarray) -> None:
    """Widen the fence, so that these pixels are gross only if they are so among themselves."""
    fence = estimator.fence_
    distances = cdist(objects, fence["anchors"]).min(axis=1)
    radius = max(fence["radius"], min(gross_limit(distances), 2 * float(distances.max())))
    estimator.restore(estimator.fitted_state() | {"fence_": fence | {"radius": radius}})


def _kinds_to_favor(fitted: Any, content: Content) -> list[Objects] | None:
    """The objects that get a class in a second fit; None if the first fit stands.

    An empty list takes the class away from a far group, where the rest of the image has none to spare.
    """
    has_far_class = bool(content.count and count_far_groups(fitted))
    if not (content.objects or has_far_class):
        return None
    if (n_spare := fitted.n_clusters_ - content.n_classes) < 1:
        return [] if has_far_class else None
    kinds = content.objects[:n_spare]
    if content.is_background:
        return kinds or None
    if is_color_photo(content.image):  # its classes are there to reproduce it
        return None
    return None if _is_fair(fitted, content, kinds) else kinds


def _is_fair(fitted: Any, content: Content, kinds: list[Objects]) -> bool:
    """Whether each kind has a class, and the rest of the image has all that it needs."""
    scaling, span = content.scaling, cast(Span, content.regions.span)
    is_beyond = ~span.holds(scaling.invert(fitted.cluster_centers_))

    def has_a_class(objects: Objects) -> bool:
        found = fitted.assign(scaling.apply(objects.pixels))
        return bool(objects.weights @ (is_beyond[found.labels] & ~found.outliers) >= _LEAST_HELD)

    return int(np.count_nonzero(~is_beyond)) >= content.n_classes and all(map(has_a_class, kinds))


def _fit_scaling(rows: np.ndarray, weights: np.ndarray | None, options: FitOptions) -> Scaling:
    """A pixel that is gross in any channel inflates no scale."""
    if options.scale in ("rows", "none") or options.outliers != "auto":
        return Scaling.fit(options.scale, rows, weights)
    picked = sample_positions(len(rows), max(2_000, _JUDGED_VALUES // rows.shape[1]))
    counts = np.ones(len(picked)) if weights is None else weights[picked]
    usual = np.ones(len(rows), bool)
    for column in rows.T:
        values = column[picked].astype(float)
        middle = np.quantile(values, 0.5, weights=counts, method="inverted_cdf")
        limit = gross_limit(np.abs(values - middle), counts)
        usual &= (column >= middle - limit) & (column <= middle + limit)
    if usual.all() or not usual.any():
        return Scaling.fit(options.scale, rows, weights)
    return Scaling.fit(options.scale, rows[usual], None if weights is None else weights[usual])


def _brightness(estimator: Any, scaling: Scaling, rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Each class's mean over its channels, in the image's units."""
    if scaling.kind != "rows":
        return scaling.invert(estimator.cluster_centers_).mean(axis=1)
    # Centres of spectra have lost their level, so it is taken from their pixels.
    bins, length = estimator.labels_, len(estimator.cluster_centers_)
    weights = np.ones(len(rows)) if weights is None else weights
    totals = np.bincount(bins, weights * rows.mean(axis=1), length)
    return totals / np.maximum(np.bincount(bins, weights, length), 1)
