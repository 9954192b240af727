"""A segmentation in words."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from softmeans.io.image import MOST_BANDS, ZERO
from softmeans.io.table import shorten, some_of
from softmeans.report.summary import (
    Column,
    Decision,
    Summary,
    add_findings,
    describe_features,
    describe_method,
    warn_of_tiny,
)
from softmeans.workflows.image.background import AIR, CODED, FILL, air_limits, parse_codes
from softmeans.workflows.image.fitting import ImageOptions
from softmeans.workflows.image.kinds import is_mri, is_photograph
from softmeans.workflows.image.maps import CLEAR, smoothing_radii
from softmeans.workflows.image.result import Segmentation

_MOST_CHANNELS = 6


def summarize(result: Segmentation) -> Summary:
    image, model, fit = result.image, result.model, result.fit
    grid = image.grid
    pixels = "pixels" if len(grid.shape) == 2 else "voxels"
    lengths = ""
    if grid.unit and grid.spacing and np.ndim(grid.pixel_size) == 0:
        lengths = f" of {' × '.join(map(as_number, grid.spacing))} {grid.unit}"
    facts = {
        "Grid": f"{grid.size_text} {pixels}{lengths}",
        "Mask": _mask(result),
        "Channels": describe_features(image.channels, model.scaling.kind, "pixel"),
        "Method": describe_method(model, fit),
        "Fitted": _fitted(result, pixels),
        "Shading": _shading(result),
        "Noise": _noise(result, pixels),
        "Smoothed": _smoothing(result, pixels),
    }
    decisions = [*_pixel_decisions(result, pixels), *_class_decisions(result)]
    summary = Summary(image.name, facts, _classes(result, pixels), decisions=decisions)
    summary.verdict = f"{result.clear_share:.0%} of the {pixels} have a membership of at least {CLEAR} in their class."
    summary.notes += _notes(result, pixels)
    add_findings(summary, fit, model.channels)
    summary.warnings += _air_warnings(result) + _size_warnings(result)
    return summary


def _mask(result: Segmentation) -> str:
    left_out = dict(result.image.left_out)
    used = int(result.sizes["n"].sum())
    left_out["the same in every channel"] = result.labels.size - sum(left_out.values()) - used
    causes = ", ".join(f"{count:,} {cause}" for cause, count in left_out.items() if count)
    return f"{used:,} used" + (f"; left out: {causes}" if causes else ", which is all")


def _fitted(result: Segmentation, pixels: str) -> str:
    if result.fit is None:
        return ""
    if result.fit.favored is not None:
        return f"on {result.fit.n_rows:,} weighted values"
    if result.fit.weights is not None:
        return f"on {result.fit.n_rows:,} distinct values, each weighted by its count"
    is_all = result.fit.n_rows == result.sizes["n"].sum()
    return f"on {'all' if is_all else 'a random sample of'} {result.fit.n_rows:,} {pixels}"


def _shading(result: Segmentation) -> str:
    shading = result.shading
    if shading is None:
        return ""
    found = "none found"
    if shading.is_smooth:
        found = f"a smooth gain from {shading.low.min():.2f} to {shading.high.max():.2f} was removed"
    if result.fit is None and result.model.reference and shading.gain:
        found += f"; intensities are {', '.join(f'{each:.3g}' for each in shading.scale)} times the model's"
    return found


def _noise(result: Segmentation, pixels: str) -> str:
    if (neighbors := result.neighbors) is None:
        return "" if result.model.spatial == "off" else "none that the neighbour term would help with"
    closest = f"the closest classes are {neighbors.contrast:.1f} deviations apart; " * (neighbors.contrast < np.inf)
    return f"{closest}{pixels} lean toward their neighbours' class"


def _smoothing(result: Segmentation, pixels: str) -> str:
    radii = " × ".join(map(str, smoothing_radii(result.model, result.image)))
    return f"within {radii} {pixels}, inside the mask" if result.model.smooth else ""


def _pixel_decisions(result: Segmentation, pixels: str) -> Iterator[Decision]:
    """Which pixels were left out or set aside."""
    left_out, fit = result.image.left_out, result.fit
    if ZERO in left_out:
        yield Decision("Voxels that are exactly zero were taken for background.", "--mask FILE")
    if AIR in left_out:
        yield Decision(
            "The noise around the subject was left out as air. A head still holds skull and scalp, so tissue volumes "
            "need a brain mask.",
            "--mask FILE",
        )
    if FILL in left_out:
        yield Decision("A region at the edge, with one value in every band, was left out as fill.", "--outliers keep")
    if fit is None:
        return
    found = [f"{code:g}" for code in result.model.codes if code not in parse_codes(fit.options.missing)]
    if found and CODED in left_out:
        yield Decision(f"{some_of(found)} was taken for a missing-value code.", "--outliers keep")
    if count := np.count_nonzero(result.outliers):
        text = f"Gross {pixels} ({count:,}) moved no centre. They have labels, and an outlier map."
        yield Decision(text, "--outliers keep")


def _class_decisions(result: Segmentation) -> Iterator[Decision]:
    image, model, fit, neighbors = result.image, result.model, result.fit, result.neighbors
    if fit and result.estimator.n_clusters == "auto":
        text = "The number of classes was chosen from the image."
        yield Decision(text + " Some are slices of a continuous range." * fit.content.is_sliced, "-c N")
    if fit and fit.favored:
        yield Decision("Sparse objects stand out, so they were given the weight to hold a class.", "--outliers keep")
    if fit and fit.has_low_m:
        yield Decision(f"A low m keeps the rare {'classes' if fit.favored else 'colours'} distinct.", "-m 2")
    if is_photograph(image):
        yield Decision("A photo's membership maps are large, and are written only if asked for.", "--memberships")
    if result.shading and result.shading.gain and model.shading == "auto":
        text = "Shading was removed." if result.shading.is_smooth else "Intensities were matched to the model's."
        yield Decision(text, "--shading off")
    if neighbors and neighbors.spares_thin:
        yield Decision("Neighbours were used against noise, gently, to keep spots and lines.", "--spatial on, or off")
    elif neighbors and (cast(ImageOptions, fit.options) if fit else model).spatial == "auto":
        yield Decision("Neighbours were used against noise.", "--spatial off")


def _classes(result: Segmentation, pixels: str) -> list[Column]:
    sizes, model = result.sizes, result.model
    numbers, counts = [str(k) for k in sizes.index], sizes["n"]
    columns = [Column("class", numbers)]
    if model.cluster_names != numbers:
        columns.append(Column("name", [shorten(name, 20) for name in model.cluster_names]))
    columns.append(Column(pixels, [f"{count:,}" for count in counts]))
    columns.append(Column("share", [f"{share:.1%}" for share in counts / max(1, counts.sum())]))
    columns += [Column(unit, [*map(as_number, sizes[unit])]) for unit in sizes.columns.drop(["name", "n", "soft_n"])]
    for at, channel in enumerate(model.channels[:_MOST_CHANNELS]):
        columns.append(Column(shorten(channel, 12), [*map(as_number, model.centers[:, at])], spare=at + 1))
        if result.fit is None:
            means = [*map(as_number, result.comparison.means[:, at])]
            columns.append(Column("mean here", means, spare=at + 1))
    return columns


def as_number(value: float) -> str:
    if np.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def _notes(result: Segmentation, pixels: str) -> list[str]:
    image, model = result.image, result.model
    notes = []
    if result.fit and image.n_sources > 1:
        notes.append(
            f"The {image.n_sources} inputs were taken for channels of one image. If they are separate images, give "
            "--each to fit every one alone, or --pool to fit one model to all."
        )
    if image.is_overlap:
        notes.append("The files cover different extents, so their overlap was used.")
    if result.fit is None and (count := np.count_nonzero(result.outliers)):
        notes.append(
            f"Some {pixels} ({count:,}) lie far beyond all that was fitted. They have labels, and an outlier map."
        )
    shape = image.grid.shape
    is_bare = image.grid.format == "tiff" and image.grid.spacing is None  # an array, or pages of no stated size
    is_guess = result.fit and is_bare and model.channel_axis == "auto" and len(model.channels) == 1
    if is_guess and len(shape) == 3 and 1 < min(shape[-1], shape[0]) <= MOST_BANDS:
        axis = -1 if shape[-1] <= shape[0] else 0
        notes.append(f"This was taken for a volume. If it holds {shape[axis]} channels, give --channel-axis {axis}.")
    if len(model.channels) > 1 and list(image.channels) != model.channels:
        notes.append(f"Channels were matched by position. The model's are {some_of(model.channels)}, in that order.")
    return notes


def _air_warnings(result: Segmentation) -> list[str]:
    """For air that was not left out: in an array, whose background may be wanted, or behind a border of zeros."""
    image, levels = result.image, result.model.centers.mean(axis=1)
    if image.left_out.keys() & {AIR, "outside the mask"} or len(levels) < 2 or not is_mri(image):
        return []
    if result.fit and result.fit.favored:
        return []
    is_large = result.sizes["n"].iloc[0] > 0.3 * result.sizes["n"].sum()
    is_dark = levels[0] < 0.2 * levels[1] and result.model.scaling.kind != "rows"
    if not (air_limits(image) if image.in_memory else is_large and is_dark):
        return []
    return ["The darkest class looks like air around the subject. To measure tissues, give a --mask."]


def _size_warnings(result: Segmentation) -> list[str]:
    counts = result.sizes["n"].to_numpy()
    if result.fit is None and result.comparison.is_far:
        return [
            "This image lies far from the training data: compare each centre with its mean here. Check that it is "
            "in the same units as the one fitted, or segment it anew."
        ]
    if result.fit is None or result.fit.favored or counts.sum() < 100 * len(counts):
        return []
    return warn_of_tiny(counts, "Hot pixels or a nodata value do that: leave them out with --mask or --missing.")
