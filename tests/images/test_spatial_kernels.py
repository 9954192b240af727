"""The neighbour term and the gain, against their formulas."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softmeans.engine.spatial.gain import Gain
from softmeans.engine.spatial.neighbors import SWEEPS, NeighborTerm
from softmeans.solve.iterate import Loop
from softmeans.solve.spatial import penalties
from softmeans.solve.spatial.penalties import Tile, fit_centers
from softmeans.solve.spatial.windows import Windows, neighbor_weights

quickly = settings(max_examples=25, deadline=None, derandomize=True, database=None)
shapes = st.lists(st.integers(1, 19), min_size=2, max_size=3).map(tuple)


def textbook_memberships(values, inside, centers, m, betas, weights):
    """Pham (2001), on whole arrays."""
    squares = ((values[..., None, :] - centers) ** 2).sum(axis=-1)
    u = np.zeros(squares.shape)
    for _ in range(SWEEPS + 1):
        padded = np.pad(u**m, [(1, 1)] * inside.ndim + [(0, 0)])
        around = sum(w * (np.roll(padded, 1, axis) + np.roll(padded, -1, axis)) for axis, w in enumerate(weights))
        closeness = (squares + around[(slice(1, -1),) * inside.ndim] @ betas.T) ** (-1 / (m - 1))
        u = closeness / closeness.sum(axis=-1, keepdims=True) * inside[..., None]
    return u


def random_case(shape, n_channels, c, seed):
    rng = np.random.default_rng(seed)
    term = NeighborTerm(rng.uniform(0, 0.5, (c, c)) * (1 - np.eye(c)), rng.uniform(0, 1, len(shape)))
    return rng.normal(size=(*shape, n_channels)), rng.random(shape) < 0.8, rng.normal(size=(c, n_channels)), term


@quickly
@given(shapes, st.integers(1, 3), st.integers(2, 5), st.sampled_from([1.5, 2.0, 3.0]), st.integers(0, 99))
def test_memberships_match_the_textbook(shape, n_channels, c, m, seed):
    values, inside, centers, term = random_case(shape, n_channels, c, seed)
    expected = textbook_memberships(values, inside, centers, m, term.penalties, term.weights)
    np.testing.assert_allclose(term.memberships(values[inside], inside, centers, m), expected[inside], atol=1e-4)


@pytest.mark.parametrize("shape", [(40, 21), (40, 5, 9)])
def test_a_slab_with_its_margin_has_the_bits_of_the_whole(shape):
    values, inside, centers, term = random_case(shape, 2, 3, 0)
    whole = np.zeros((*shape, 3), np.float32)
    whole[inside] = term.memberships(values[inside], inside, centers, 2.0)
    wide = slice(15 - SWEEPS, 20 + SWEEPS)
    slab = term.memberships(values[wide][inside[wide]], inside[wide], centers, 2.0, slice(SWEEPS, SWEEPS + 5))
    np.testing.assert_array_equal(slab, whole[15:20][inside[15:20]])


@pytest.mark.parametrize(("unit", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_units_do_not_matter_and_gross_pixels_stay_finite(unit, offset):
    values, inside, centers, term = random_case((9, 9), 1, 3, 0)
    values[4, 4], inside[4, 4] = 1e40, True
    expected = term.memberships(values[inside], inside, centers, 2.0)
    scaled = NeighborTerm(term.penalties * unit**2, term.weights)
    found = scaled.memberships(values[inside] * unit + offset, inside, centers * unit + offset, 2.0)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)


def test_centres_are_weighted_means_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(penalties, "_LEAST_GAP_KEPT", 0)
    cases = [random_case((12, 11, 7), 2, 3, seed) for seed in range(5)]
    _, _, start, term = cases[0]
    tiles = [Tile(values[inside], inside, None) for values, inside, _, _ in cases]
    one, many = (fit_centers(term, tiles, start, np.ones(3, bool), 2.0, Loop(1, 0, False), n) for n in (1, 4))
    np.testing.assert_array_equal(one, many)
    u = np.concatenate([textbook_memberships(v, i, start, 2, term.penalties, term.weights)[i] for v, i, _, _ in cases])
    rows = np.concatenate([tile.rows for tile in tiles])
    np.testing.assert_allclose(one, (u**2).T @ rows / (u**2).sum(axis=0)[:, None], atol=1e-5)


@quickly
@given(shapes, st.integers(1, 3), st.integers(0, 99))
def test_the_gain_is_its_polynomial(shape, n_channels, seed):
    rng, ndim = np.random.default_rng(seed), len(shape)
    inside, corner = rng.random(shape) < 0.7, rng.integers(5, size=ndim)
    coefficients = rng.normal(size=(*[4] * ndim, n_channels))
    gain = Gain(coefficients, rng.uniform(5, 9, ndim), rng.uniform(8, 20, ndim), np.outer([-1, 2.0], [1] * n_channels))
    places = (np.argwhere(inside) + corner - gain.middle) / gain.half_width
    expected = sum(np.outer((places**p).prod(axis=1), coefficients[p]) for p in product(range(4), repeat=ndim))
    np.testing.assert_allclose(gain.at(inside, corner), expected.clip(-1, 2), atol=1e-5)
    turned = np.zeros((*shape[::-1], n_channels))
    turned[inside.T] = gain.with_axes_reversed().at(inside.T, corner[::-1])
    np.testing.assert_allclose(np.moveaxis(turned.T, 0, -1)[inside], expected.clip(-1, 2), atol=1e-5)


@pytest.mark.parametrize("shape", [(120, 120), (25, 25, 25)])
def test_the_noise_is_measured_through_edges_and_slopes(shape):
    rng, (first, *_, last) = np.random.default_rng(0), np.indices(shape)
    covariance = np.array([[4.0, 3.0], [3.0, 9.0]])
    values = rng.multivariate_normal([0, 0], covariance, shape) + (90 * (first > 9) + 5 * last)[..., None]
    windows = Windows.draw(values, rng.random(shape) < 0.95, np.ones(len(shape), bool))
    np.testing.assert_allclose(windows.noise(lambda rows: rows), covariance, rtol=0.15)


def test_a_neighbour_counts_by_its_distance():
    np.testing.assert_allclose(neighbor_weights((9, 9, 9), (1, 1, 5)), [1, 1, 0.04])
    np.testing.assert_allclose(neighbor_weights((9, 9, 1), (2, 2, 1)), [1, 1, 0])
