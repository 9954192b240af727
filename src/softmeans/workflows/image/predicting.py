"""Maps the classes of a model on new images."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from softmeans.engine.threads import thread_count
from softmeans.io.image import ChannelAxis, Image, Source, read_image
from softmeans.io.table import some_of
from softmeans.solve.spatial.shading import Shading
from softmeans.workflows.image.background import parse_codes, with_measured_zeros, without_background
from softmeans.workflows.image.fitting import check_choices
from softmeans.workflows.image.model import ImageModel
from softmeans.workflows.image.neighbors import Neighborhood, spatial_for
from softmeans.workflows.image.result import Segmentation
from softmeans.workflows.image.shading import corrected, find_shading, shading_for
from softmeans.workflows.options import Codes, Progress, quiet

_DEPTHS = {1: "0 to 1", 255: "8 bits", 65535: "16 bits"}


@dataclass(frozen=True)
class PredictOptions:
    """`spatial` and `shading` override the model's, and `missing` adds to its codes."""

    mask: Source = None
    _: KW_ONLY
    channel_axis: ChannelAxis = "auto"
    spatial: str | None = None
    shading: str | None = None
    missing: Codes = None
    progress: Progress = quiet


def predict_image(model: ImageModel, source: Source, options: PredictOptions) -> Segmentation:
    """Segment a path, an array or a list of them with these classes. The noise and the gain are measured anew."""
    spatial = model.spatial if options.spatial is None else options.spatial
    check_choices(spatial, options.shading or model.shading, model.method, model.estimator, model.scaling.kind)
    options.progress("Reading")
    image, shading = prepare(model, source, options)
    if options.spatial is not None:
        spatial = spatial_for(image, spatial, model.method, model.estimator)
    flat = corrected(image, shading, thread_count(model.estimator.n_jobs))
    neighborhood = Neighborhood(flat, spatial, model.scaling, model.estimator, shading)
    return Segmentation(model, image, neighborhood, options.progress)


def prepare(model: ImageModel, source: Source, options: PredictOptions) -> tuple[Image, Shading | None]:
    """A new image, with the model's channels and without its background, and its gain."""
    image = _matched(model, read_for(model, source, options))
    image = with_measured_zeros(image) if model.is_signed else image
    codes = [*model.codes, *parse_codes(options.missing)]
    image = without_background(image, codes, model.finds_fill, model.finds_air and options.mask is None)
    choice = model.shading
    if options.shading is not None:
        choice = shading_for(image, options.shading, model.scaling.kind, len(model.cluster_names))
    return image, find_shading(image, choice, model.scaling, model.centers, model.reference)


def read_for(model: ImageModel, source: Source, options: PredictOptions) -> Image:
    axis = _channel_axis_of(model, source) if options.channel_axis == "auto" else options.channel_axis
    return read_image(source, options.mask, axis)


def _channel_axis_of(model: ImageModel, image: Source) -> ChannelAxis:
    """The fit's axis, unless the new image plainly holds the model's channels in another way."""
    n_channels, fitted = len(model.channels), model.channel_axis
    if n_channels == (len(image) if isinstance(image, list | tuple) else 1):
        return None if fitted is None else "auto"
    if isinstance(image, np.ndarray) and image.ndim > 2:
        axes = (fitted, -1, 0) if isinstance(fitted, int) and -image.ndim <= fitted < image.ndim else (-1, 0)
        return next((axis for axis in axes if image.shape[axis] == n_channels), fitted)
    return fitted


def _matched(model: ImageModel, image: Image) -> Image:
    """The image with the model's channels, in the model's order."""
    if len(image.channels) != len(model.channels):
        raise ValueError(
            f"The model has the channels {some_of(model.channels)} ({len(model.channels)}), but {image.name} has "
            f"{some_of(image.channels)} ({len(image.channels)}). Give an image, or files, with the same channels."
        )
    if model.white and image.white and model.white != image.white:
        raise ValueError(
            f"The model was fitted on a photo in {_DEPTHS[int(model.white)]}, but {image.name} is in "
            f"{_DEPTHS[int(image.white)]}. Convert it, or segment it anew."
        )
    if list(image.channels) == model.channels or set(image.channels) != set(model.channels):
        return image
    order = [image.channels.index(name) for name in model.channels]
    return replace(image, values=image.values.take(order, axis=-1), channels=tuple(model.channels))
