"""Makes figures, divides them into panels, and saves them.

Margins are given in inches, because a layout engine would double the time that a figure takes.
"""

from collections.abc import Callable
from io import BytesIO
from math import ceil
from typing import Any, cast

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from softmeans.plot import text

DPI = 120
TITLE_HEIGHT = 0.3  # inches above each panel


class _ResizableFigure(Figure):
    """A figure that we made, and not the caller, so `sized_axes` may resize it."""


def resizable(ax: Axes) -> bool:
    return isinstance(ax.figure, _ResizableFigure) and not ax.has_data()


def sized_axes(
    ax: Axes | None, width: float, height: float, *, left: float = 0.9, bottom: float = 0.6, right: float = 0.25
) -> Axes:
    """The axes to draw on: the caller's as they are, or new ones of this size with these margins, in inches."""
    if ax is None:
        # Only a figure that pyplot knows appears in a notebook or on `plt.show()`.
        from matplotlib import pyplot

        ax = pyplot.figure(FigureClass=_ResizableFigure).add_subplot()
    if resizable(ax):
        full_width, full_height = left + width + right, bottom + height + 0.45
        figure = cast(Figure, ax.figure)
        figure.set_layout_engine("none")
        figure.set_size_inches(full_width, full_height)
        figure.subplots_adjust(
            left / full_width, bottom / full_height, 1 - right / full_width, (bottom + height) / full_height
        )
    return ax


def inches(ax: Axes) -> tuple[float, float]:
    """The width and height of the axes, which decide how many labels fit."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def grid_columns(count: int) -> int:
    """How many of these panels stand side by side."""
    return count if count <= 3 else ceil(count**0.5)


def subplots(ax: Axes, count: int, columns: int, gap: float = 0.12, **shared: Any) -> list[Axes]:
    """Panels that take the place of `ax`, `gap` inches apart, each with room for a title."""
    rows, (width, height) = -(-count // columns), inches(ax)
    box = ax.get_position()
    place = ax.get_subplotspec() or ax.figure.add_gridspec(left=box.x0, bottom=box.y0, right=box.x1, top=box.y1)[0]
    wspace, hspace = gap / max(width / columns - gap, gap), TITLE_HEIGHT / max(height / rows - TITLE_HEIGHT, 0.1)
    # An empty first row makes room for the top panels' titles.
    grid = place.subgridspec(2, 1, height_ratios=[TITLE_HEIGHT, max(height - TITLE_HEIGHT, 0.1)], hspace=0)
    panels = list(
        grid[1].subgridspec(rows, columns, wspace=wspace, hspace=hspace).subplots(squeeze=False, **shared).flat
    )
    for unused in panels[count:]:
        unused.remove()
    ax.set_axis_off()
    return panels[:count]


def title_panel(panel: Axes, title: str, color: Any = None) -> None:
    """A cluster's colour goes along the panel's top edge."""
    panel.set_title(title, y=1, pad=5, **text.literal(title))
    panel.tick_params(labelsize=text.SIZE - 1)
    if color is not None:
        panel.spines["top"].set(color=color, linewidth=3, capstyle="butt", zorder=3)


def add_colorbar(ax: Axes, mappable: ScalarMappable, label: str, ticks: Any) -> None:
    """To the right of the axes, where it takes 0.9 inches."""
    width, height = inches(ax)
    length = min(1.0, 2.4 / height)
    bar = ax.figure.colorbar(mappable, ax.inset_axes((1 + 0.15 / width, (1 - length) / 2, 0.15 / width, length)))
    bar.set_ticks(ticks, labels=[f"{tick:g}".replace("-", "−") for tick in ticks], fontsize=text.SIZE)
    bar.set_label(label, **text.literal(label))


def set_titles(ax: Axes, title: str, x_name: str = "", y_name: str = "") -> Axes:
    """Title the axes and name their directions, in the style that all figures share."""
    # A given height spares Matplotlib measuring every tick label to place the title.
    ax.set_title(title, y=1, **text.literal(title, size=text.SIZE + 2))
    ax.set_xlabel(x_name, **text.literal(x_name))
    ax.set_ylabel(y_name, **text.literal(y_name))
    ax.tick_params(labelsize=text.SIZE)
    return ax


def draw_off_screen(draw: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Figure:
    """The figure that `draw(*args, ax=..., **kwargs)` makes, without pyplot."""
    figure = _ResizableFigure(dpi=DPI)
    FigureCanvasAgg(figure)
    draw(*args, ax=figure.add_subplot(), **kwargs)
    return figure


def encode(figure: Figure, kind: str) -> bytes:
    """A figure from `draw_off_screen` as a "png", "svg" or "pdf" file. In the last two, text stays editable."""
    file = BytesIO()
    if kind == "png":
        cast(FigureCanvasAgg, figure.canvas).print_png(file, pil_kwargs={"compress_level": 1})
    else:
        # Without a date or a random salt, the same figure gives the same bytes.
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "softmeans", "pdf.fonttype": 42}):
            figure.savefig(file, format=kind, dpi=300, metadata={"Date" if kind == "svg" else "CreationDate": None})
    return file.getvalue()
