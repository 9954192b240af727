"""Gross pixels, codes, fill and air."""

import nibabel as nib
import numpy as np
import pytest
import rasterio
from scipy.ndimage import gaussian_filter, label

from softmeans import load, segment


@pytest.mark.parametrize("count", [1, 25, 150])
@pytest.mark.parametrize("fault", ["times 1000", "code", "scattered"])
def test_gross_voxels_move_no_centre_and_keep_a_label(head, fault, count):
    rng, inside = np.random.default_rng(count), head.truth > 0
    values, bad = head.values.astype(np.float32), np.zeros(inside.shape, bool)
    bad.flat[rng.choice(np.flatnonzero(inside), count, replace=False)] = True
    values[bad] = {"times 1000": values[bad] * 1000, "code": -9999, "scattered": rng.uniform(2e3, 2e4, count)}[fault]
    result = segment(values, 3, mask=inside)
    np.testing.assert_allclose(result.model.centers[:, 0], [50, 120, 190], atol=0.3)
    np.testing.assert_array_equal(result.outliers, bad)
    np.testing.assert_array_equal(result.labels[~bad], head.truth[~bad])
    assert result.labels[bad].all()
    assert np.abs(segment(values, 3, mask=inside, outliers="keep").model.centers).max() > 1000


def test_a_fire_inflates_no_scale_and_stays_on_the_map(tmp_path, save_raster, scene):
    values, fire = scene.values.astype(np.float32), np.zeros(scene.truth.shape, bool)
    fire[30:33, 40:43] = True
    clean = segment(save_raster("clean.tif", values, nodata=0), 4)
    values[fire, 5] = np.linspace(3e5, 9e5, 9)
    result = segment(path := save_raster("a.tif", values, nodata=0), 4)
    np.testing.assert_allclose(result.model.scaling.unit, clean.model.scaling.unit, rtol=0.01)
    np.testing.assert_array_equal(result.labels[~fire], clean.labels[~fire])
    with rasterio.open(result.save(tmp_path / "out", plots=False) / "outliers.tif") as file:
        np.testing.assert_array_equal(file.read(1), fire)
    predicted = clean.predict(path)
    np.testing.assert_array_equal(predicted.outliers, fire)
    assert predicted.labels[fire].all()


def test_a_lesion_gets_a_class_when_one_is_spare(head):
    values = head.values.astype(np.float32)
    values[14:17, 16:19, 11:14] += 1500
    result = segment(values, 4, mask=head.truth)
    np.testing.assert_array_equal(result.labels == 4, values > 1000)
    assert not result.outliers.any()


@pytest.mark.parametrize(("code", "declared"), [(-9999, None), (-3.4028235e38, None), (77, 77), (77, ["77", "-1"])])
def test_codes_are_left_out_and_saved(tmp_path, scene, code, declared):
    values, cloud = scene.values[20:].astype(np.float32), np.zeros((40, 80), bool)
    cloud[5:25, 10:50] = True
    values[cloud, 2] = code
    result = segment(values, 4, channel_axis=-1, missing=declared)
    np.testing.assert_array_equal(result.labels == 0, cloud)
    assert ("missing-value code. To override" in result.summary()) == (declared is None)
    np.testing.assert_array_equal(
        load(result.save(tmp_path / "out", plots=False)).predict(values).labels, result.labels
    )


@pytest.mark.parametrize(("level", "bands"), [(0, slice(None)), (65535, slice(None)), (0, 3)])
def test_undeclared_fill_is_left_out_but_not_a_lake_like_it(save_raster, scene, level, bands):
    values = np.where(scene.truth[..., None] > 0, scene.values, level).astype(np.uint16)
    values[30:33, 40:43] = level
    result = segment(path := save_raster("a.tif", values[..., bands]), 4)
    np.testing.assert_array_equal(result.labels == 0, scene.truth == 0)
    np.testing.assert_array_equal(result.predict(path).labels, result.labels)
    assert segment(path, 4, outliers="keep").labels.all()


@pytest.mark.parametrize("limits", [(0, None), (None, 0)])
def test_dry_land_and_saturation_are_values(save_raster, limits):
    ramp = np.indices((60, 80))[1] - 40 + np.random.default_rng(0).normal(0, 1, (60, 80))
    assert segment(save_raster("a.tif", ramp.clip(*limits).astype("f4")), 3).labels.all()


@pytest.mark.parametrize("noise", [4, 12])
def test_air_is_no_tissue(tmp_path, head, noise):
    truth = np.pad(head.truth, 3)
    real, imaginary = np.random.default_rng(0).normal(0, noise, (2, *truth.shape))
    values = np.hypot(np.array([0, 60, 120, 190])[truth] + real, imaginary).astype(np.float32)
    nib.Nifti1Image(values, np.eye(4)).to_filename(path := tmp_path / "head.nii")
    result = segment(path, 3)
    np.testing.assert_allclose(result.sizes["n"], np.bincount(truth.ravel())[1:], rtol=0.06)
    assert "as air" in result.summary()
    np.testing.assert_array_equal(result.predict(path).labels > 0, result.labels > 0)
    assert segment(path, 3, mask=np.ones(truth.shape)).labels.all()
    assert "--mask" in segment(values, 3).warnings[0]
    nib.Nifti1Image(np.pad(values, 2), np.eye(4)).to_filename(path)
    assert "--mask" in segment(path, 3).warnings[0]


def test_zero_is_water_in_ct_but_background_around_a_signed_map(tmp_path, head):
    ct = np.where(head.truth > 0, head.values.astype(np.int16) - 120, -1000)
    nib.Nifti1Image(ct, np.eye(4)).to_filename(path := tmp_path / "ct.nii")
    result = segment(path, 4)
    np.testing.assert_array_equal(result.labels, head.truth + 1)
    assert load(result.save(tmp_path / "out", plots=False)).predict(path).labels.all()
    nib.Nifti1Image((ct + 0.5) * (head.truth > 0), np.eye(4)).to_filename(path)
    np.testing.assert_array_equal(segment(path, 3).labels, head.truth)


def test_a_dark_tissue_at_the_edge_is_no_air(tmp_path, head):
    values = np.array([50, 50, 120, 190])[head.truth] + np.random.default_rng(0).normal(0, 9, head.truth.shape)
    nib.Nifti1Image(values, np.eye(4)).to_filename(tmp_path / "a.nii")
    assert segment(tmp_path / "a.nii", 3).labels.all()


@pytest.mark.parametrize("noise", [0, 20])
def test_with_the_count_open_a_lesion_gets_a_class_and_stray_voxels_none(head, noise):
    rng, truth = np.random.default_rng(0), head.truth.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    values = np.array([0, 50, 120, 190])[truth] + rng.normal(0, 3 + noise, truth.shape)
    values[28:33, 34:39, 22:27] += 1500
    values[20, 30, 20:26] = rng.uniform(1e4, 1e5, 6)
    result = segment(values, mask=truth)
    np.testing.assert_array_equal(result.outliers, values > 5000)
    np.testing.assert_array_equal(result.labels == 4, values > 1000)
    assert len(result.sizes) == 4


def patches(shape, share, seed=0):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3)
    return field > np.quantile(field, 1 - share)


@pytest.mark.parametrize("is_compact", [False, True])
def test_bright_voxels_take_no_class_from_tissues_that_blend(is_compact):
    rng = np.random.default_rng(0)
    values = 150 + 400 * gaussian_filter(rng.normal(size=(40, 40, 20)), 1.5)
    clean, bad = segment(values, 3), rng.random(values.shape) < 8e-4 * (not is_compact)
    bad[9:12, 9:12, 9:12] = is_compact
    result = segment(np.where(bad, rng.normal(1500, 20, bad.shape), values), 3)
    np.testing.assert_allclose(result.model.centers, clean.model.centers, atol=1)
    np.testing.assert_array_equal(result.outliers, bad)


def test_sparse_cells_of_unequal_brightness_are_a_class():
    rng, cells = np.random.default_rng(0), patches((200, 200), 0.015)
    levels = np.append(100, 1500 * rng.uniform(0.7, 1.5, 99))[label(cells)[0]]
    np.testing.assert_array_equal(segment(rng.poisson(levels).astype(float), 2).labels == 2, cells)


@pytest.mark.parametrize(("level", "n_bands"), [(255, 3), (0, 1)])
def test_patches_of_one_value_are_no_fill(save_raster, level, n_bands):
    values = np.random.default_rng(0).normal(90, 5, (100, 100, n_bands)).astype(np.uint8)
    values[patches((100, 100), 0.5 if level else 0.25)] = level
    assert segment(save_raster("a.tif", values), 2).labels.all()


def test_pores_are_no_air(tmp_path):
    values = np.where(patches((32, 32, 32), 0.3), 120, 20) + np.random.default_rng(0).normal(0, 8, (32, 32, 32))
    nib.Nifti1Image(values, np.eye(4)).to_filename(tmp_path / "a.nii")
    assert segment(tmp_path / "a.nii", 2).labels.all()
