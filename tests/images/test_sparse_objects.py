"""Spots, cells and stars on a background, with default settings."""

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt, gaussian_filter, label, maximum_filter

from softmeans import load, segment

SHAPE = 160, 160


def discs(count, radius, seed, shape=SHAPE):
    marks = np.ones(shape, bool)
    marks[*np.random.default_rng(seed).integers(5, np.array(shape) - 5, (count, len(shape))).T] = False
    return distance_transform_edt(marks) <= radius


def micrograph(signal, shading=0.0, seed=0):
    """Photon counts. The signal is in deviations of the background's noise."""
    *_, down, across = np.meshgrid(*(np.linspace(-1, 1, n) for n in signal.shape), indexing="ij")
    gain = 1 + shading * (0.3 * across - 0.3 * (down**2 + across**2))
    return np.random.default_rng(seed).poisson((400 + 20 * signal) * gain).astype(np.uint16)


def assert_found(result, objects):
    np.testing.assert_array_equal(result.labels == 2, objects)
    assert not result.outliers.any()
    assert result.sizes["soft_n"][2] == pytest.approx(objects.sum(), rel=0.05)


@pytest.mark.parametrize("count", [2, "auto"])
@pytest.mark.parametrize("shading", [0, 0.6])
@pytest.mark.parametrize(("shape", "n", "radius"), [(SHAPE, 10, 0), (SHAPE, 3, 3), ((20, 40, 40), 4, 1)])
def test_sparse_objects_get_a_class(shape, n, radius, shading, count):
    objects = discs(n, radius, n, shape)
    result = segment(micrograph(14 * objects, shading, n), count)
    assert_found(result, objects)
    assert len(result.sizes) == 2
    assert "Sparse objects" in result.summary()


@pytest.mark.parametrize("seed", range(2))
def test_cells_that_hardly_rise_above_the_noise_get_a_class(seed):
    cells = discs(5, 5, seed)
    found = segment(micrograph(3.0 * cells, 0.4, seed), 2).labels == 2
    assert 2 * (found & cells).sum() / (found.sum() + cells.sum()) > 0.9


def test_bright_stars_do_not_hide_faint_ones():
    stars, peaks = discs(40, 0, 0), np.zeros(SHAPE)
    peaks[stars] = 15 / np.linspace(0.01, 1, stars.sum())
    result = segment(micrograph(gaussian_filter(2 * np.pi * peaks, 1), 0.3), 2)
    assert (result.labels[stars] == 2).all()
    assert (result.labels[~maximum_filter(stars, 9)] == 1).all()
    assert not result.outliers.any()


@pytest.mark.parametrize("seed", range(3))
def test_crowded_cells_of_unequal_brightness_are_one_class(seed):
    cells, n = label(discs(25, 7, seed))
    levels = np.append(0, 30 * np.random.default_rng(seed).uniform(0.7, 1.3, n))
    np.testing.assert_array_equal(segment(micrograph(levels[cells])).labels, 1 + (cells > 0))


def test_a_background_that_was_subtracted_and_clipped_gets_no_gain():
    objects = discs(6, 3, 0)
    values = micrograph(20 * objects, 0.2)
    result = segment(values.clip(level := int(np.quantile(values, 0.7))) - level)
    np.testing.assert_array_equal(result.labels, 1 + objects)
    assert result.gain is None


def test_each_stain_gets_a_class():
    first, second = discs(4, 8, 1), discs(3, 1, 2)
    result = segment([micrograph(12 * first, seed=1), micrograph(150 * second, seed=2)])
    np.testing.assert_array_equal(result.labels, 1 + first + 2 * second)


def test_a_bright_cell_comes_before_its_wider_halo():
    cell, halo = discs(1, 10, 0), discs(1, 17, 0)
    np.testing.assert_array_equal(segment(micrograph(np.where(cell, 40, -8 * halo)), 2).labels, 1 + cell)


@pytest.mark.parametrize("count", [5, "auto"])
@pytest.mark.parametrize("seed", range(2))
def test_clouds_take_one_class_from_a_scene(seed, count):
    rng, covers = np.random.default_rng(seed), np.indices(SHAPE)[0] // 40
    bands = np.array([[600, 900, 700], [900, 1200, 1100], [1500, 1300, 2200], [2500, 2600, 2800]])[covers]
    cloud = gaussian_filter(1.0 * discs(5, 5, seed), 1)[..., None]
    values = bands + cloud * (12_000 - bands) + rng.normal(0, 50, bands.shape)
    result, is_clear = segment(values, count, channel_axis=-1), cloud[..., 0] < 0.01
    assert (result.labels == 1 + covers)[is_clear].mean() > 0.99
    assert (result.labels[cloud[..., 0] > 0.8] == 5).all()


def test_spots_within_cells_get_a_spare_class():
    cells = discs(8, 22, 0)
    spots = cells & discs(20, 1, 1)
    np.testing.assert_array_equal(segment(micrograph(12 * cells + 16 * spots), 3).labels, 1 + cells + spots)


def test_a_volume_of_objects_is_predicted_as_it_was_fitted():
    values = micrograph(gaussian_filter(60.0 * discs(6, 2, 0, (24, 40, 40)), 0.8))
    result = segment(values, 4)
    np.testing.assert_array_equal(result.predict(values).labels, result.labels)


def test_saved_and_pooled_models_find_the_objects_of_other_images(tmp_path):
    objects = [discs(6, 2, seed) for seed in range(2)]
    images = [micrograph(14 * each, shading) for each, shading in zip(objects, (0.6, 0.4), strict=True)]
    model = load(segment(images[0], 2).save(tmp_path / "out", plots=False))
    assert_found(model.predict(images[1]), objects[1])
    assert (model.predict(micrograph(np.zeros(SHAPE), 0.6)).labels == 1).all()
    for result, each in zip(segment(images, pool=True), objects, strict=True):
        assert_found(result, each)
