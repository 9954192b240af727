"""Many images, one after another. A bad file is noted and passed over."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd

from softmeans.engine.threads import thread_count
from softmeans.io.image import Source, is_path, list_sources
from softmeans.workflows.fitting import Fit
from softmeans.workflows.image.classes import PixelFit, fit_like
from softmeans.workflows.image.content import Content
from softmeans.workflows.image.fitting import ImageOptions, check_options, fit_image, most_rows
from softmeans.workflows.image.model import ImageModel
from softmeans.workflows.image.objects import Objects, with_objects
from softmeans.workflows.image.pixels import training_rows
from softmeans.workflows.image.predicting import PredictOptions, predict_image, prepare, read_for
from softmeans.workflows.image.result import Segmentation
from softmeans.workflows.image.shading import corrected
from softmeans.workflows.model import numbered_names
from softmeans.workflows.options import Progress

_BAD_INPUT = ValueError, OSError, MemoryError
_POOLED_VALUES = 2_000_000
_Done = TypeVar("_Done")


class Item(NamedTuple):
    name: str  # as it was given
    folder: str  # for its results; no two items share one
    source: Source
    mask: Source


@dataclass(eq=False)
class ImageBatch:
    """Images are segmented as they are asked for, so that only one is in memory at a time."""

    items: list[Item]
    segment: Callable[[Item, Progress], Segmentation]
    model: ImageModel | None = None  # if they share one
    fit: Fit | None = None  # if it was fitted on them
    errors: dict[str, str] = field(default_factory=dict)  # by folder
    _sizes: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def sources(self) -> list[Path]:
        """The files that are read."""
        parts = (part for item in self.items for part in (*list_sources(item.source), item.mask))
        files = [Path(part).expanduser() for part in parts if is_path(part)]
        return [*files, self.model.path] if self.model and self.model.path else files

    def results(self, progress: Progress) -> Iterator[tuple[Item, Segmentation, Progress]]:
        """Each good image's result, with the `progress` that names it."""
        for item, result, named in _each(self.items, self.segment, progress, self.errors):
            self._sizes[item.folder] = result.centers if self.model is None else result.sizes
            yield item, result, named
            del result

    @property
    def is_done(self) -> bool:
        return all(item.folder in self._sizes or item.folder in self.errors for item in self.items)

    def sizes(self) -> pd.DataFrame:
        """Once done: a row for each class of each file, and one with the `error` for each bad file."""
        frames = []
        for item in self.items:
            error = self.errors.get(item.folder)
            frame = pd.DataFrame({"error": [error]}) if error else self._sizes[item.folder].reset_index()
            frames.append(frame.set_axis(pd.Index([item.name] * len(frame), name="file")))
        table = pd.concat(frames).astype({"cluster": "Int64", "n": "Int64"})
        return table[sorted(table, key=lambda name: name == "error")]


def fit_each(sources: Source, options: ImageOptions) -> ImageBatch:
    check_options(options)

    def segment(item: Item, progress: Progress) -> Segmentation:
        return fit_image(item.source, replace(options, mask=item.mask, progress=progress))

    return ImageBatch(_items(sources, options.mask), segment)


def predict_each(model: ImageModel, sources: Source, options: PredictOptions, fit: Fit | None = None) -> ImageBatch:
    def segment(item: Item, progress: Progress) -> Segmentation:
        return predict_image(model, item.source, replace(options, mask=item.mask, progress=progress))

    return ImageBatch(_items(sources, options.mask), segment, model, fit)


def fit_pooled(sources: Source, options: ImageOptions) -> ImageBatch:
    """One model for all. The first good image settles the defaults and, where they are not fixed, the units."""
    estimator, names = check_options(options)
    batch = fit_each(sources, options)
    first = next(batch.results(options.progress))[1]
    model, image, first_fit = first.model, first.image, cast(PixelFit, first.fit)
    options = replace(options, scale=model.scaling.kind)
    reading = PredictOptions(options.mask, channel_axis=options.channel_axis)
    most = max(200, min(most_rows(image, options), _POOLED_VALUES // len(image.channels)) // len(batch.items))
    favored: list[Objects] = []
    del first

    def pixels(item: Item, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        progress("Sampling")
        flat = corrected(*prepare(model, item.source, replace(reading, mask=item.mask)), thread_count(estimator.n_jobs))
        rows, weights = training_rows(flat, most, options.seed)
        if len(rows) < 2:
            raise ValueError(f"{flat.name} has only one value, so it adds nothing to the model.")
        weights = np.full(len(rows), np.count_nonzero(flat.inside) / len(rows)) if weights is None else weights
        content = Content(flat, model.scaling, first_fit.content.count)
        is_sparse = options.outliers == "auto" and content.is_background and content.objects
        if not content.regions.span or (first_fit.favored is None and not is_sparse):
            return rows, weights
        favored.extend(kinds := content.objects[: 1 if first_fit.favored is None else len(first_fit.favored)])
        return with_objects(rows, weights, content.regions.span, kinds, content.is_background)

    parts = [part for _, part, _ in _each(batch.items, pixels, options.progress, {})]
    rows, weights = map(np.concatenate, zip(*parts, strict=True))
    fit = fit_like(first_fit, estimator, rows, weights, favored or None)
    scaling = fit.scaling
    pooled = replace(model, estimator=estimator, scaling=scaling, means=None)
    pooled.cluster_names = names or numbered_names(estimator.n_clusters_)
    distances = np.linalg.norm(fit.rows - estimator.cluster_centers_[estimator.labels_], axis=1)
    pooled.reach = float(np.quantile(distances, 0.99, weights=fit.weights, method="inverted_cdf"))
    return predict_each(pooled, sources, reading, fit)


def are_separate_images(model: ImageModel, sources: Source, options: PredictOptions) -> bool:
    """Whether a list holds several images to predict, and not the channels of one."""
    parts = list_sources(sources)
    if not 1 < len(parts) <= len(model.channels):
        return len(parts) > 1
    for part in parts:
        try:
            return len(read_for(model, part, replace(options, mask=None)).channels) == len(model.channels)
        except _BAD_INPUT:
            continue
    return False


def _each(
    items: Sequence[Item], work: Callable[[Item, Progress], _Done], progress: Progress, errors: dict[str, str]
) -> Iterator[tuple[Item, _Done, Progress]]:
    errors.clear()
    for number, item in enumerate(items, 1):

        def named(step: str, lead: str = f"{number} of {len(items)}, {item.name}") -> None:
            progress(f"{lead}: {step}")

        try:
            done = work(item, named)
        except _BAD_INPUT as error:
            errors[item.folder] = str(error) or "There is not enough memory for it."
            if isinstance(error, OSError) and error.filename:
                errors[item.folder] = f"{error.filename}: {error.strerror}."
            continue
        yield item, done, named
        del done
    if len(errors) == len(items):
        raise ValueError(f"None of the {len(items)} images could be segmented. The first: {errors[items[0].folder]}")


def _items(sources: Source, mask: Source) -> list[Item]:
    parts = list(sources) if isinstance(sources, list | tuple) else [sources]
    masks = list_sources(mask)
    if not parts:
        raise ValueError("The list of images is empty. Give a path or an array for each.")
    if len(masks) not in (1, len(parts)):
        raise ValueError(f"There are {len(masks)} masks for {len(parts)} images. Give one for all, or one for each.")
    firsts = [list_sources(part)[0] for part in parts]
    names = [str(first) if is_path(first) else f"array_{at}" for at, first in enumerate(firsts, 1)]
    rows: Any = zip(names, _folders(names), parts, masks * (len(parts) // len(masks)), strict=True)
    return [Item(*row) for row in rows]


def _folders(names: list[str]) -> list[str]:
    """The files' stems. Where those repeat, as in a folder for each subject, the folders that tell them apart."""
    paths = [Path(os.path.abspath(name.removesuffix(".gz"))) for name in names]  # noqa: PTH100
    stems = [path.stem for path in paths]
    if len(set(stems)) < len(stems):
        shared = len(set.intersection(*(set(path.parents) for path in paths)))
        stems = ["_".join([*path.parent.parts[max(shared, 1) :], path.stem]) for path in paths]
    # A dot could hide a folder, or give it the name of one of the batch's own files.
    stems = [stem.replace(".", "_") or "image" for stem in stems]
    is_repeated = max(Counter(map(str.casefold, stems)).values()) > 1
    return [f"{at}_{stem}" for at, stem in enumerate(stems, 1)] if is_repeated else stems
