"""The figures show the right numbers, whole, for any shape of data."""

import io
import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PathCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from matplotlib.text import Text
from PIL import Image
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from softmeans import plot
from softmeans.plot.canvas import draw_off_screen, encode
from softmeans.plot.limits import axis_range
from softmeans.plot.maps import principal_axes
from softmeans.plot.palette import cluster_colors

pytestmark = pytest.mark.filterwarnings("error")


def fitted(n, d, c):
    rng = np.random.default_rng(0)
    centers = rng.uniform(-10, 10, (c, d))
    X = centers[np.arange(n) % c] + rng.normal(size=(n, d))
    U = 1 / np.square(X[:, None] - centers).sum(axis=2)
    return X, U / U.sum(axis=1, keepdims=True), centers


def drawn(figure, *args, **kwargs):
    """The axes and the pixels of a figure as a workflow writes it."""
    made = draw_off_screen(figure, *args, **kwargs)
    return made.axes[0], np.asarray(Image.open(io.BytesIO(encode(made, "png"))).convert("RGB"))


def table_figures(X, U, centers, feature_names=None, cluster_names=None):
    names = {"feature_names": feature_names, "cluster_names": cluster_names}
    yield drawn(plot.cluster_map, X, U, centers, **names)
    yield drawn(plot.centers, centers, X, **names)
    yield drawn(plot.profiles, X, U, centers, **names)
    yield drawn(plot.memberships, U, cluster_names=cluster_names)


def texts(ax):
    return [text.get_text() for text in ax.figure.findobj(Text) if text.get_text()]


def only(ax, kind):
    (artist,) = [child for child in ax.get_children() if isinstance(child, kind)]
    return artist


def panels(ax):
    return [panel for panel in ax.figure.axes if panel is not ax]


def heat(ax):
    (cells,) = [mesh for mesh in ax.findobj(QuadMesh) if mesh.colorbar]
    return cells.get_array()


def numbered(ax):
    """Where each text points to."""
    return {text.get_text(): tuple(getattr(text, "xy", text.get_position())) for text in ax.texts}


def assert_nothing_is_cut_off(pixels):
    assert pixels.min() < 100
    assert min(edge.min() for edge in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])) == 255


@pytest.mark.parametrize(("n", "d", "c"), [(50, 1, 3), (50, 2, 3), (50, 200, 3), (900, 17, 30), (20, 3, 1), (1, 3, 1)])
def test_every_shape_fits_its_figure_with_long_names_and_gaps(n, d, c):
    X, U, centers = fitted(n, d, c)
    X[3:4, 0] = X[5:6] = U[5:6] = np.nan
    names = [f"Mean Expression of the marker {j} at BASELINE, in arbitrary units" for j in range(d)]
    for _, pixels in table_figures(X, U, centers, names, [f"kind of tissue {i}" for i in range(c)]):
        assert_nothing_is_cut_off(pixels)


@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e9), (0, 5)])
@pytest.mark.parametrize("d", [1, 3])
def test_any_units_fit(scale, offset, d):
    X, U, centers = fitted(30, d, 2)
    for _, pixels in table_figures(X * scale + offset, U, centers * scale + offset):
        assert_nothing_is_cut_off(pixels)


def test_names_stay_text():
    X, U, centers = fitted(30, 2, 2)
    frame = pd.DataFrame(X, columns=[r"$\oops{$", "Длина\x1b\n花瓣"])
    for ax, _ in table_figures(frame, U, centers, cluster_names=["_$x^$", "β"]):
        assert any("_$x^$" in text for text in texts(ax))
    labels = [label.get_text() for label in drawn(plot.centers, centers, frame)[0].get_yticklabels()]
    assert labels[0] == r"$\oops{$"
    assert labels[1] in ("Длина 花瓣", "#2 Длина")


def test_shortened_names_keep_what_tells_them_apart():
    names = [f"a_start_that_all_these_long_names_share_{j}_and_an_end_that_they_share_as_well" for j in (17, 18, 25)]
    ax, _ = drawn(plot.centers, np.eye(3), feature_names=names)
    for number, label in zip(("17", "18", "25"), ax.get_yticklabels(), strict=True):
        assert number in label.get_text()
        assert len(label.get_text()) < 50


@pytest.mark.parametrize("shape", [(60, 5), (5, 60), (510, 520)])
def test_the_map_uses_the_principal_components(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.r_[40, 20, np.ones(shape[1] - 2)]
    _, directions, shares = principal_axes(X)
    expected = PCA(2, svd_solver="full").fit(X)
    np.testing.assert_allclose(np.abs(directions @ expected.components_.T), np.eye(2), atol=1e-5)
    np.testing.assert_allclose(shares, expected.explained_variance_ratio_, rtol=1e-5)


def test_the_map_colours_by_cluster_and_fades_by_membership():
    X, U, centers = fitted(60, 2, 3)
    dots = only(drawn(plot.cluster_map, X, U, centers)[0], PathCollection)
    order = U.max(axis=1).argsort()
    np.testing.assert_allclose(dots.get_offsets(), X[order])
    np.testing.assert_allclose(dots.get_facecolors()[:, :3], cluster_colors(3)[U.argmax(axis=1)[order]])
    assert (np.diff(dots.get_facecolors()[:, 3]) > 0).all()


def test_sparse_rows_are_drawn_as_dense_ones_are():
    X, U, centers = fitted(60, 5, 3)
    for (_, dense), (_, thin) in zip(
        table_figures(X, U, centers), table_figures(sparse.coo_array(X), U, centers), strict=True
    ):
        assert (dense != thin).mean() < 1e-3


def test_a_rare_cluster_survives_sampling():
    X = np.random.default_rng(0).normal(size=(200_000, 2))
    X[:5] += 20
    U = np.column_stack([X[:, 0] < 10, X[:, 0] >= 10])
    points = only(drawn(plot.cluster_map, X, U, [[0, 0], [20, 20]])[0], PathCollection).get_offsets()
    assert len(points) < 20_000
    assert (points[:, 0] > 10).sum() == 5


def test_the_heat_map_is_coloured_by_z_score():
    X, _, centers = fitted(90, 4, 3)
    X[0, 0], X[:, 3], centers[:, 3] = np.nan, 0.1, 0.1
    expected = (centers - np.nanmean(X, axis=0))[:, :3] / np.nanstd(X, axis=0)[:3]
    colors = heat(drawn(plot.centers, centers, pd.DataFrame(X).astype("Float64"))[0])
    np.testing.assert_allclose(colors, np.vstack([expected.T, np.zeros(3)]))


def test_a_wide_heat_map_keeps_the_features_that_differ():
    X = np.random.default_rng(0).normal(size=(100, 200))
    X[50:, 177] += 9
    ax, _ = drawn(plot.centers, [X[:50].mean(axis=0), X[50:].mean(axis=0)], X)
    assert "feature 178" in texts(ax)
    assert "40 of 200" in ax.get_title()


def test_profiles_put_the_strongest_rows_on_top():
    X, U, centers = fitted(40, 5, 2)
    ax, _ = drawn(plot.profiles, X, U, centers)
    assert len(panels(ax)) == 2
    for cluster, panel in enumerate(panels(ax)):
        rows = np.flatnonzero(U.argmax(axis=1) == cluster)
        rows = rows[U[rows, cluster].argsort()]
        lines = only(panel, LineCollection)
        np.testing.assert_allclose(lines.get_colors(), matplotlib.colormaps["viridis_r"](U[rows, cluster]))
        np.testing.assert_allclose(np.array(lines.get_segments())[..., 1], X[rows])
        assert panel.get_ylim()[0] < X.min() < X.max() < panel.get_ylim()[1]


def drawn_rows(ax):
    return [np.array(only(panel, LineCollection).get_segments()) for panel in panels(ax)]


def test_profiles_can_show_core_rows_only():
    X, U = np.arange(12.0).reshape(4, 3), np.array([[0.9, 0.1], [0.6, 0.4], [0.4, 0.6], [0.8, 0.2]])
    ax, _ = drawn(plot.profiles, X, U, X[[0, 2]], core=0.8)
    first, second = drawn_rows(ax)
    np.testing.assert_array_equal(first[..., 1], X[[3, 0]])
    assert not second.size
    assert "2 of 3" in panels(ax)[0].get_title()
    assert not any(rows.size for rows in drawn_rows(drawn(plot.profiles, X, U, X[[0, 2]], core=1)[0]))


def test_times_space_and_order_the_profiles():
    X, U, centers = fitted(6, 4, 1)
    ax, pixels = drawn(plot.profiles, X, U, centers, times=[24, 0, 1, 6], time_name="time ($h$)", value_name="log₂ x")
    assert_nothing_is_cut_off(pixels)
    np.testing.assert_array_equal(drawn_rows(ax)[0][0], np.column_stack([[0, 1, 6, 24], X[0, [1, 2, 3, 0]]]))
    assert (panels(ax)[0].get_xlabel(), panels(ax)[0].get_ylabel()) == ("time ($h$)", "log₂ x")


@pytest.mark.parametrize("own_center", [False, True])
@pytest.mark.parametrize("d", [1, 2, 5])
def test_a_far_row_neither_flattens_an_axis_nor_hides_a_centre(d, own_center):
    X, U, centers = fitted(90, d, 3)
    clean = np.ptp(drawn(plot.cluster_map, X, U, centers)[0].get_xlim())
    X[0, 0] = 1e6
    if own_center:
        centers, U = np.vstack([centers, X[0]]), np.column_stack([U, np.zeros(90)])
        U[0] = 0, 0, 0, 1
    ax, _ = drawn(plot.cluster_map, X, U, centers)
    assert np.ptp(ax.get_xlim()) == pytest.approx(clean, rel=0.1)
    assert any("1 beyond" in text for text in texts(ax))
    for number in range(1, len(centers) + 1):
        assert ax.bbox.contains(*ax.transData.transform(numbered(ax)[str(number)]))
    for panel, center in zip(panels(drawn(plot.profiles, X, U, centers)[0]), centers, strict=True):
        low, high = panel.get_ylim()
        assert low < center.min() <= center.max() < high
        assert high - low < 40 or center[0] == 1e6


def test_many_flagged_outliers_do_not_set_the_scale():
    X, U, centers = fitted(200, 3, 2)
    outliers = np.arange(200) < 50
    X[outliers] = np.random.default_rng(0).uniform(-1e4, 1e4, (50, 3))
    assert np.ptp(drawn(plot.cluster_map, X, U, centers, outliers=outliers)[0].get_xlim()) < 100
    assert np.ptp(panels(drawn(plot.profiles, X, U, centers, outliers=outliers)[0])[0].get_ylim()) < 100


def test_clean_data_is_shown_whole():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=rng.integers(20, 2000))
        assert axis_range(values, np.zeros(1)) == (values.min(), values.max())


def test_centres_that_coincide_all_show_their_numbers():
    X, U, centers = fitted(60, 2, 6)
    centers[1:5] = centers[0]
    ax, _ = drawn(plot.cluster_map, X, U, centers)
    rings = [text.get_bbox_patch().get_window_extent() for text in ax.texts if text.get_text().isdigit()]
    assert len(rings) == 6
    assert pdist([ring.get_points().mean(axis=0) for ring in rings]).min() > 0.9 * rings[0].width


def test_a_centres_ring_does_not_hide_a_tight_cluster():
    ax, _ = drawn(plot.cluster_map, *fitted(30, 600, 3))
    rows = ax.transData.transform(ax.collections[0].get_offsets())
    rings = [text.get_bbox_patch().get_window_extent() for text in ax.texts if text.get_text().isdigit()]
    assert len(rings) == 3
    assert sum(ring.count_contains(rows) for ring in rings) < 3


@pytest.mark.parametrize("d", [2, 4])
def test_an_ellipse_holds_95_percent_of_its_cluster(d):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(2, d, d))
    centers = np.array([[0.0] * d, [8.0] * d])
    X = np.vstack(centers[:, None] + rng.normal(size=(2, 2000, d)) @ mixing)
    ax, _ = drawn(plot.cluster_map, X, np.eye(2).repeat(2000, axis=0), centers, covariances=mixing.mT @ mixing)
    points = ax.transData.transform(only(ax, PathCollection).get_offsets()).reshape(2, 2000, 2)
    for ellipse, own in zip(ax.findobj(Ellipse), points, strict=True):
        assert ellipse.contains_points(own, radius=0).mean() == pytest.approx(0.95, abs=0.015)


def test_memberships_may_sum_to_less_than_one():
    X, U, centers = fitted(30, 3, 2)
    for _, pixels in table_figures(X, U * np.linspace(0.01, 1, 30)[:, None], centers):
        assert_nothing_is_cut_off(pixels)


def test_svg_and_pdf_keep_their_text():
    figure = draw_off_screen(plot.centers, [[1.25, 7.5], [3.5, 2.0]], feature_names=["a <b> $c$", "mass"])
    svg = encode(figure, "svg")
    words = {node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {"a <b> $c$", "mass", "1.25", "7.50", "z-score"} <= words
    assert encode(figure, "svg") == svg
    pdf = encode(figure, "pdf")
    assert b"/CIDFontType2" in pdf
    assert b"/Type3" not in pdf


def test_memberships_count_core_rows_and_leave_out_skipped_ones():
    U = [[0.9, 0.1, 0], [0.6, 0.4, 0], [0.2, 0.8, 0], [np.nan] * 3]
    ax, _ = drawn(plot.memberships, U, core=0.8)
    assert [text.get_text() for text in ax.texts] == ["1 of 2 core", "1 of 1 core", "0 of 0 core"]
    assert ax.lines[0].get_xdata()[0] == 0.8


@pytest.mark.parametrize("counts", [[3], [2, 3, 4, 5]])
def test_counts_mark_the_chosen_one(counts):
    scores = pd.DataFrame({"n_clusters": counts, "silhouette": 0.5, "xie_beni": np.inf, "my $index$": counts})
    scores["kwon"] = np.nan
    ax, pixels = drawn(plot.counts, scores, 3)
    assert_nothing_is_cut_off(pixels)
    assert {"silhouette ↑", "Xie–Beni ↓", "my $index$"} <= set(texts(ax))
    assert len(panels(ax)) == 3
    for panel in panels(ax):
        assert [line.get_xdata()[0] for line in panel.lines if line.get_label() == "chosen"] == [3]


@pytest.mark.parametrize(("steps", "d", "q"), [(12, 4, 1.5), (1, 2, 1.5), (12, 1, np.nan), (3, 2, [1.5, 2, 4])])
def test_annealing_draws_energy_and_paths(steps, d, q):
    temperature = 8 * 0.8 ** np.arange(steps)
    paths = np.linspace(0, 1, steps)[:, None, None] * fitted(3, d, 3)[2]
    trace = {"temperature": temperature, "q": np.broadcast_to(q, steps), "free_energy": -temperature, "centers": paths}
    ax, pixels = drawn(plot.annealing, SimpleNamespace(trace_=trace))
    below, above = ax.child_axes
    assert_nothing_is_cut_off(pixels)
    assert len(below.lines) == 3
    np.testing.assert_array_equal(above.lines[0].get_ydata(), -temperature)
    np.testing.assert_array_equal(above.lines[0].get_xdata(), range(steps) if np.ndim(q) else temperature)


def test_the_decision_graph_thins_the_crowd_but_keeps_what_stands_out():
    rng = np.random.default_rng(0)
    density, separation = rng.random(100_000), rng.random(100_000)
    separation[:3] = 90, 70, 50
    labels = np.arange(100_000) % 2
    model = SimpleNamespace(density_=density, separation_=separation, labels_=labels, peak_indices_=[0, 1])
    ax, _ = drawn(plot.decision_graph, model)
    dots = only(ax, PathCollection)
    assert len(dots.get_offsets()) < 2000
    assert 50 in dots.get_offsets()[:, 1]
    assert numbered(ax) == {"1": (density[0], 90), "2": (density[1], 70)}


def test_a_volume_shows_three_slices_of_every_map():
    labels = np.indices((30, 36, 24))[0] // 8
    ax, pixels = drawn(plot.segmentation, 10.0 * labels, labels, np.eye(4)[labels][..., 1:])
    assert_nothing_is_cut_off(pixels)
    pictures = {panel.get_title(): [picture.get_array() for picture in panel.images] for panel in panels(ax)}
    assert list(pictures) == ["input", "labels", "1", "2", "3"]
    for slices in pictures.values():
        assert [picture.shape[:2] for picture in slices] == [(36, 24), (30, 24), (30, 36)]
    np.testing.assert_allclose(pictures["labels"][1][29, 0], 255 * cluster_colors(3)[2])
    with pytest.raises(ValueError, match="share a grid"):
        plot.segmentation(labels, labels, labels)


def test_a_callers_axes_are_used_as_they_are():
    X, U, centers = fitted(30, 3, 2)
    figure = Figure(figsize=(12, 3))
    axes = figure.subplots(1, 3)
    places = [ax.get_position().bounds for ax in axes]
    results = (
        plot.cluster_map(X, U, centers, ax=axes[0]),
        plot.centers(centers, ax=axes[1]),
        plot.profiles(X, U, centers, ax=axes[2]),
    )
    FigureCanvasAgg(figure).draw()
    assert list(results) == list(axes)
    assert [ax.get_position().bounds for ax in axes] == places
    assert figure.get_size_inches().tolist() == [12, 3]


def test_only_a_figure_without_axes_goes_to_pyplot():
    script = """
import sys, matplotlib
from softmeans import plot
from softmeans.plot.canvas import draw_off_screen, encode
encode(draw_off_screen(plot.memberships, [[1.0]]), "svg")
assert "matplotlib.pyplot" not in sys.modules
matplotlib.use("agg")
assert plot.memberships([[1.0]]) is sys.modules["matplotlib.pyplot"].gca()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, U, V, ax: plot.cluster_map(X, U.T, V, ax=ax), "Transpose"),
        (lambda X, U, V, ax: plot.memberships(U.T, ax=ax), r"memberships\.T"),
        (lambda X, U, V, ax: plot.memberships(U * np.nan, ax=ax), "No row"),
        (lambda X, U, V, ax: plot.memberships(U, core=70, ax=ax), "between 0 and 1"),
        (lambda X, U, V, ax: plot.profiles(X, U, V, feature_names=["a"], ax=ax), "3 names"),
        (lambda X, U, V, ax: plot.centers(V, X[:, :2], ax=ax), "2 features"),
        (lambda X, U, V, ax: plot.centers(V, np.full(X.shape, "a"), ax=ax), "Only numbers"),
        (lambda X, U, V, ax: plot.profiles(X, U, V, times=[0, 1], ax=ax), "3 numbers"),
        (lambda X, U, V, ax: plot.cluster_map(X, U, V, covariances=V, ax=ax), "clusters × features × features"),
        (lambda X, U, V, ax: plot.counts({}, ax=ax), "count_scores_"),
        (lambda X, U, V, ax: plot.annealing(X, ax=ax), "fitted AnnealedCMeans"),
        (lambda X, U, V, ax: plot.decision_graph(X, ax=ax), "fitted DensityPeaks"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(*fitted(30, 3, 2), Figure().subplots())


def test_codes_and_typos_do_not_wash_out_the_heat_map():
    rng = np.random.default_rng(0)
    centers = 20 + 7 * np.eye(3)
    clean = centers[np.arange(600) % 3] + rng.normal(size=(600, 3))
    dirty = clean.copy()
    dirty[::10, 0], dirty[1, 1] = -999, 20_000
    ax = plot.centers(centers, dirty, ax=Figure().add_subplot())
    cells = next(each for each in ax.collections if isinstance(each, QuadMesh) and each.get_array().shape == (3, 3))
    np.testing.assert_allclose(cells.get_array().T, (centers - clean.mean(axis=0)) / clean.std(axis=0), atol=0.05)


def test_outliers_are_not_counted_as_core_rows():
    X, U, centers = np.arange(30.0).reshape(10, 3), np.eye(2)[np.arange(10) // 5], np.array([[6.0, 7, 8], [21, 22, 23]])
    outliers = np.arange(10) == 9
    bars = plot.memberships(U, outliers=outliers, ax=Figure().add_subplot())
    assert [note.get_text() for note in bars.texts] == ["5 of 5 core", "4 of 5 core"]
    lines = plot.profiles(X, U, centers, core=0.7, outliers=outliers, ax=Figure().add_subplot())
    assert "9 core rows" in lines.get_title()
