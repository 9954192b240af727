"""What `cluster_table`, `segment` and `load` return: a workflow's plain value, which can also report and predict."""

import os
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from softmeans.io.folder import choose_folder, writing_results
from softmeans.io.table import ReadOptions
from softmeans.report.figures import FORMATS, Picture, check_format, draw_figures
from softmeans.report.html import Report, as_fragment, as_page
from softmeans.report.methods import describe_methods, explain_columns
from softmeans.report.summary import Summary
from softmeans.report.table.rows import list_rows
from softmeans.report.text import as_text
from softmeans.workflows.model import read_model
from softmeans.workflows.options import Progress, quiet
from softmeans.workflows.table.model import TableModel
from softmeans.workflows.table.predicting import predict_table


class _Wrapper:
    """Has every attribute of the plain value that it holds."""

    def __init__(self, plain: Any) -> None:
        self._plain = plain

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_plain"), name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *dir(self._plain)]


class Model(_Wrapper):
    """The clusters of a fit, ready for new data."""

    @property
    def estimator(self) -> Any:
        """The fitted estimator, which counts clusters from 0. To give a table's one raw rows, use `pipeline`."""
        from softmeans.api.pipeline import guarded_estimator

        return guarded_estimator(self._plain) if self.kind == "table" else self._plain.estimator

    @property
    def pipeline(self) -> Any:
        """For a table, a fitted scikit-learn `Pipeline` that prepares raw rows and assigns them."""
        from softmeans.api.pipeline import make_pipeline

        return make_pipeline(self._plain)

    def predict(self, source: Any, *args: Any, progress: Progress = quiet, **options: Any) -> Any:
        """Assign new rows or pixels to these clusters.

        A table's columns are matched by name, and it takes the reading options of `cluster_table`, such as `sep`.
        An image takes `mask`, `channel_axis` and `missing`, and `spatial` and `shading` to override the model's.
        A list of images gives a `Batch`, unless they are the model's channels.
        """
        if self.kind == "table":
            if isinstance(source, str | os.PathLike) and (path := Path(source).expanduser()).is_dir():
                from softmeans.workflows.table.folder.predicting import predict_folder

                return Result(predict_folder(self._plain, path, ReadOptions(*args, **options), progress))
            return Result(predict_table(self._plain, source, ReadOptions(*args, **options), progress))
        from softmeans.workflows.image import batch, predicting

        asked = predicting.PredictOptions(*args, **options, progress=progress)
        if batch.are_separate_images(self._plain, source, asked):
            return as_batch(batch.predict_each(self._plain, source, asked), progress)
        return Result(predicting.predict_image(self._plain, source, asked))


class Result(_Wrapper):
    """A table's or an image's clusters, numbered from 1.

    It has `labels`, `memberships`, `centers` and `estimator`; a table's has `assignments`, and an image's `sizes`.
    """

    def __init__(self, plain: Any) -> None:
        super().__init__(plain)
        self.model = Model(plain.model)
        self.files: list[Path] = []  # from the last `save`
        self.command = ""  # the shell's line or the Python call that made it, for the report

    @property
    def estimator(self) -> Any:
        return self.model.estimator

    @property
    def pipeline(self) -> Any:
        return self.model.pipeline

    @property
    def warnings(self) -> list[str]:
        return self._summarize().warnings

    def summary(self) -> str:
        """The result on one screen."""
        return as_text(self._summarize())

    def predict(self, source: Any, *args: Any, **options: Any) -> Any:
        """Assign new rows or pixels to these clusters. The options are those of `Model.predict`."""
        return self.model.predict(source, *args, **options)

    def save(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        force: bool = False,
        plots: bool = True,
        figures: str = "png",
        memberships: bool | None = None,
        progress: Progress = quiet,
    ) -> Path:
        """Write the result's files, by default to a new `<name>_softmeans`, and return the folder.

        A folder that holds results needs `force`. `figures` is "png", "svg" or "pdf"; `plots=False` skips them.
        `memberships` says whether to write an image's membership maps; by default, all but a photo's are written.
        """
        check_format(figures)
        out = None if folder is None else Path(folder).expanduser()
        folder = choose_folder(next(iter(self.sources), Path(self.model.kind)), out, force)
        with writing_results(folder, force, filter(None, (*self.sources, self.model.path))) as staging:
            choices = {"memberships": memberships} if self.model.kind == "image" else {}
            drawn = self._report("files").write_files(self._plain, staging, plots, progress, **choices)
            pictures = draw_figures(drawn, staging, figures, progress)
            page = as_page(self._as_report(pictures))
            (staging / "report.html").write_text(page, encoding="utf-8")
            names = sorted((path.name for path in staging.iterdir()), key=lambda name: (name[-3:] in FORMATS, name))
        self.files = [folder / name for name in names]
        return folder

    def plot(self, name: str, **options: Any) -> Any:
        """Draw one of the figures that `save` writes, such as "map" or "preview", and return its Matplotlib axes.

        The options go to the figure's function in `softmeans.plot`: `ax=` for any, or `core=0.8` for "profiles".
        """
        figures = self._report("figures").list_figures(self._plain)
        if name not in figures:
            raise ValueError(f"This result has no figure {name!r}. Choose from {', '.join(figures)}.")
        return figures[name](**options)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_fragment(self._as_report(self._pictures))

    @cached_property
    def _pictures(self) -> list[Picture]:
        return draw_figures(self._report("figures").list_figures(self._plain))

    def _as_report(self, pictures: list[Picture]) -> Report:
        summary, model, fit = self._summarize(), self._plain.model, getattr(self._plain, "fit", None)
        return Report(
            summary,
            pictures,
            listings=list_rows(self._plain) if model.kind == "table" else [],
            column_meanings=explain_columns(summary, model),
            methods=describe_methods(summary, model, fit),
            command=self.command,
        )

    def _summarize(self) -> Summary:
        summary: Summary = self._report("summary").summarize(self._plain)
        summary.files = self.files
        if (n_held := self.model.n_held_rows) and getattr(self._plain, "fit", None):
            held = f"The model holds {n_held:,} rows of the input, which it needs to predict."
            summary.notes.append(f"{held} Share model.json as you would share them.")
        return summary

    def _report(self, part: str) -> Any:
        """A module of `report/table` or `report/image`, which offer the same functions."""
        return import_module(f"softmeans.report.{self.model.kind}.{part}")


def as_batch(plain: Any, progress: Progress) -> Any:
    from softmeans.api.batches import Batch

    return Batch(plain, plain.model and Model(plain.model), Result, progress)


def load(path: str | os.PathLike[str]) -> Model:
    """The model in a model.json, or in the folder that holds one, ready to `predict`."""
    from softmeans.workflows.image.model import ImageModel

    return Model(read_model(Path(path).expanduser(), [TableModel, ImageModel]))
