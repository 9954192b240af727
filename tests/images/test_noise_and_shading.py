"""Noisy and shaded images, with default settings."""

import nibabel as nib
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_sample_image

from softmeans import load, segment
from softmeans.solve.spatial import penalties
from softmeans.workflows.image import maps

LEVELS = np.array([0, 60, 110, 160])


def blobs(shape, seed):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 6 if len(shape) == 2 else 3)
    return 1 + np.digitize(field, np.quantile(field, [0.3, 0.65]))


def gain_of(shape, strength):
    first, *_, last = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    gain = 1 + strength * (0.3 * first + 0.2 * last - 0.25 * (first**2 + last**2))
    return gain / gain.mean()


def picture(truth, noise, shading=0.0, seed=0):
    values = LEVELS[truth] * gain_of(truth.shape, shading)
    return (values + np.random.default_rng(seed).normal(0, noise, truth.shape)).astype(np.float32)


def accuracy(result, truth):
    return (result.labels == truth).mean()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(128, 128), (36, 32, 30)])
def test_noise_and_shading_are_both_undone(shape, seed):
    truth = blobs(shape, seed)
    values = picture(truth, 14, 0.5, seed)
    result = segment(values, 3)
    assert accuracy(segment(values, 3, spatial="off", shading="off"), truth) < 0.9
    assert accuracy(result, truth) > 0.96
    assert np.abs(result.gain - gain_of(shape, 0.5)).mean() < 0.012
    np.testing.assert_allclose(result.corrected * result.gain, values, rtol=1e-5)
    assert "--shading off" in result.summary()
    assert "--spatial" in result.summary()


def test_each_channel_has_its_own_gain():
    truth = blobs((128, 128), 0)
    gains = np.dstack([gain_of(truth.shape, 0.5), gain_of(truth.shape, -0.4).T])
    values = np.dstack([LEVELS[truth], 40 * LEVELS[4 - truth]]) * gains
    result = segment(values + np.random.default_rng(0).normal(0, [10, 400], values.shape), 3, channel_axis=-1)
    assert np.abs(result.gain - gains).mean() < 0.012
    assert accuracy(result, 4 - truth) > 0.99


def test_a_clean_image_is_fitted_plainly():
    result = segment(picture(blobs((96, 96), 0), 3), 3)
    assert result.neighbors is result.gain is result.corrected is None


@pytest.mark.parametrize("noise", [5, 25])
@pytest.mark.parametrize("layout", ["bands", "rings"])
def test_large_regions_are_not_taken_for_shading(layout, noise):
    y, x = np.mgrid[-1:1:128j, -1:1:128j]
    truth = 1 + np.digitize(x, [-0.3, 0.3]) if layout == "bands" else 3 - np.digitize(np.hypot(x, y), [0.5, 0.8])
    values = picture(truth, noise)
    assert segment(values, 3).gain is None
    assert accuracy(segment(values, 3, shading="on"), truth) > 0.96


@pytest.mark.parametrize(("start", "noise"), [(50, 0), (50, 10), (0, 1)])
def test_a_ramp_is_not_flattened(start, noise):
    values = start + np.indices((100, 100))[1] + np.random.default_rng(0).normal(0, noise, (100, 100))
    assert segment(values, 3).gain is None


@pytest.mark.parametrize("count", [2, 3, "auto"])
@pytest.mark.parametrize(("shape", "width", "noise"), [((40, 40, 40), 5, 0), ((160, 160), 16, 8)])
def test_a_smooth_picture_without_classes_gets_no_gain(shape, width, noise, count):
    rng = np.random.default_rng(0)
    field = gaussian_filter(rng.normal(size=shape), width)
    result = segment(values := 120 + 25 * field / field.std() + rng.normal(0, noise, shape), count)
    assert result.gain is result.predict(values).gain is None


@pytest.mark.parametrize("noise", [0, 12])
def test_fine_texture_is_not_taken_for_noise(noise):
    truth = np.random.default_rng(1).integers(1, 4, (64, 64))
    assert segment(picture(truth, noise), 3).neighbors is None


@pytest.mark.parametrize("contrast", [3, 4])
@pytest.mark.parametrize("kind", ["spots", "lines"])
@pytest.mark.parametrize("shape", [(160, 160), (40, 40, 30)])
def test_thin_structures_survive(shape, kind, contrast):
    rng, (first, second, *rest) = np.random.default_rng(0), np.indices(shape)
    host = first < shape[0] // 2
    lines = (first % 8 == 4) & (second % 8 == 4) if rest else (first + second) % 30 == 0
    thin = host & (rng.random(shape) < 0.02 if kind == "spots" else lines)
    values = 100 + 10 * (contrast * (thin | ~host) + rng.normal(size=shape))
    plain, default = (segment(values, 2, spatial=choice).labels == 2 for choice in ("off", "auto"))
    assert default[thin].mean() > plain[thin].mean() - 0.05
    assert default[host & ~thin].mean() < plain[host & ~thin].mean()


@pytest.mark.parametrize("contrast", [4, 5])
def test_even_very_rare_spots_survive(contrast):
    rng, host = np.random.default_rng(0), np.indices((64, 64, 64))[0] < 48
    spots = host & (rng.random(host.shape) < 3e-4)
    values = 100 + 10 * (contrast * (spots | ~host) + rng.normal(size=host.shape))
    assert (segment(values, 2).labels[spots] == 2).mean() > 0.9


@pytest.mark.parametrize("shape", [(256, 256), (64, 64, 64)])
def test_uneven_noise_is_not_taken_for_spots(shape):
    truth = 1 + (np.indices(shape)[0] > 0.6 * shape[0])
    noise = np.random.default_rng(0).normal(0, 15, shape) / gain_of(shape, 0.4)
    assert accuracy(segment(LEVELS[truth] + noise, 2), truth) > 0.995


def test_ct_and_scenes_get_no_gain_and_keep_their_units(tmp_path, save_raster):
    truth = blobs((32, 32, 32), 0)
    ct = np.pad(picture(truth, 5, 0.5), 4, constant_values=-1000)
    fit = segment(ct, 3, mask=ct > -500)
    assert fit.gain is fit.predict(ct * 0.8, ct > -500).gain is None
    mri = np.pad(picture(truth, 0, 0.5), 4) + np.random.default_rng(0).normal(0, 12, ct.shape)
    assert segment(mri, 3, mask=ct > -500).gain is not None  # noise around zero is no sign of CT
    scene = segment(save_raster("a.tif", picture(blobs((96, 96), 0), 14, 0.5)), 3)
    assert scene.gain is None
    assert scene.neighbors


@pytest.mark.parametrize("shading", [0, 0.5])
def test_predict_measures_an_mris_gain_anew(tmp_path, shading):
    truth = blobs((36, 32, 30), 0)
    nib.Nifti1Image(values := picture(truth, 9, shading), np.eye(4)).to_filename(tmp_path / "t1.nii")
    fit = segment(tmp_path / "t1.nii", 3)
    model = load(folder := fit.save(tmp_path / "out", plots=bool(shading)))
    for factor in 1, 0.8, 1000:
        again = model.predict(values * factor)
        np.testing.assert_allclose(again.sizes["n"], fit.sizes["n"], rtol=0.005)
        assert not again.warnings
    other = blobs(truth.shape, 1)
    assert accuracy(model.predict(0.6 * picture(other, 9, -0.4, 1)), other) > 0.98
    assert model.predict(values * 0.6, shading="off").warnings
    if shading:
        np.testing.assert_array_equal(nib.load(folder / "gain.nii").dataobj, fit.gain)
        np.testing.assert_array_equal(nib.load(folder / "corrected.nii").dataobj, fit.corrected)
        assert (folder / "shading.png").exists()


@pytest.mark.parametrize("smooth", [0, 1])
def test_slabs_strips_and_threads_change_no_bit(monkeypatch, smooth):
    truth = blobs((70, 80, 12), 0)
    values, mask = picture(truth, 14, 0.5), blobs(truth.shape, 1) > 1
    options = {"mask": mask, "smooth": smooth, "shading": "on", "spatial": "on"}
    whole = segment(values, 3, **options, settings={"n_jobs": 1})
    turned = segment(np.asfortranarray(values), 3, **options)
    monkeypatch.setattr(maps, "_SLAB_VALUES", 1)
    monkeypatch.setattr(maps, "_MOST_PLANE_VALUES", 1)
    cut = segment(values, 3, **options, settings={"n_jobs": 3})
    np.testing.assert_array_equal(cut.memberships, whole.memberships)
    np.testing.assert_array_equal(cut.sizes["n"], whole.sizes["n"])
    np.testing.assert_allclose(turned.memberships, whole.memberships, atol=1e-3)


@pytest.mark.parametrize(("noise", "shading"), [(0, 0), (17, 0), (12, 0.5)])
def test_the_count_is_found_through_noise_and_shading(noise, shading):
    result = segment(picture(blobs((128, 128), 0), noise, shading))
    assert len(result.sizes) == 3
    assert "c = 3 (chosen" in result.summary()
    assert result.fit.counts is not None


def test_an_image_without_groups_still_gets_a_useful_count(rgb):
    noise = np.random.default_rng(0).normal(size=(80, 80))
    assert len(segment(noise).sizes) == 2
    assert len(segment(gaussian_filter(noise, 3)).sizes) == 3
    for name in "flower.jpg", "china.jpg":
        assert len(segment(load_sample_image(name)[::6, ::6]).sizes) == 8
    assert len(segment(rgb[0, :3][blobs((40, 40), 0) - 1]).sizes) == 3


@pytest.mark.parametrize("seed", range(3))
def test_tissues_that_blend_are_still_counted(seed):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=(40, 40, 24)), 2.5)
    tissues = LEVELS[1 + np.digitize(field, np.quantile(field, [0.1, 0.6]))]
    assert len(segment(values := gaussian_filter(tissues * 1.0, 1.5)).sizes) == 3
    assert len(segment(np.pad(values, 4)).sizes) == 4


@pytest.mark.parametrize("seed", range(2))
def test_a_gain_makes_no_objects_of_blended_tissues(seed):
    rng = np.random.default_rng(seed)
    field = gaussian_filter(rng.normal(size=(128, 128)), 6)
    truth = 1 + np.digitize(field, np.quantile(field, [0.15, 0.6]))
    values = gaussian_filter(LEVELS[truth] * 1.0, 3) * gain_of(truth.shape, 0.4) + rng.normal(0, 15, truth.shape)
    assert accuracy(segment(values, 3), truth) > 0.8


def test_mixed_pixels_are_no_class_but_thin_lines_are():
    down, across, along = np.indices((24, 64, 64))
    radius, noise = np.hypot(across - 32, along - 32), np.random.default_rng(0).normal(0, 10, down.shape)
    ct = np.array([45.0, -200, -1000])[np.digitize(radius, [18, 26])]
    assert len(segment(gaussian_filter(ct, 0.5) + noise).sizes) == 3
    assert len(segment(np.where(along % 16 == 8, -600, ct) + noise).sizes) == 4
    mask = gaussian_filter(255 * (blobs((128, 128), 0) > 1), 0.7)
    assert len(segment(mask).sizes) == 2


@pytest.mark.parametrize("seed", range(3))
def test_a_class_that_the_sampled_tiles_miss_keeps_its_centre(monkeypatch, seed):
    monkeypatch.setattr(penalties, "_MOST_TILE_VALUES", 8_000)
    monkeypatch.setattr(penalties, "_LEAST_TILES", 2)
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((200, 200))
    truth = (rows // 70 + columns // 110 * 3) % 5
    spectra = 4.5 * np.eye(5) / 2**0.5 + np.arange(5)[:, None] / 5
    result = segment(spectra[truth] + rng.normal(size=(200, 200, 5)), 5, channel_axis=-1, shading="off")
    assert accuracy(result, truth + 1) > 0.99


@pytest.mark.parametrize("factor", [1, 0.7])
@pytest.mark.parametrize("cuts", [(0.03, 0.1), (0.9, 0.97), (0.05, 0.95)])
def test_predict_is_not_misled_by_other_class_shares(cuts, factor):
    fit = segment(picture(blobs((36, 32, 30), 0), 7), 3)
    field = gaussian_filter(np.random.default_rng(1).normal(size=(36, 32, 30)), 3)
    truth = 1 + np.digitize(field, np.quantile(field, cuts))
    assert accuracy(fit.predict(factor * picture(truth, 7)), truth) > 0.99
