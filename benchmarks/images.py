"""Segmentation's accuracy on brains, its time beside scikit-fuzzy and KMeans, and its peak memory.

    python benchmarks/images.py [accuracy thin photos speed memory] [--seeds N]

The brains come from the MNI152 2009a template and its tissue maps (Fonov et al. 2011), which nilearn bundles. Install
nilearn, or give the folder of those three files as --data.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import nibabel
import numpy as np
import rasterio
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image
from timing import print_header, print_machine, print_row, seconds

import softmeans

PLAIN = {"spatial": "off", "shading": "off"}
TISSUES = np.array([45, 110, 150], np.float32)  # CSF, grey matter and white matter in a T1 image
SLAB = np.s_[..., 74:90]
options = argparse.Namespace(data=None, seeds=3)


@cache
def template():
    """The T1 image, each tissue's probability, and the brain's mask, in their bounding box."""
    folder = options.data or Path(find_spec("nilearn").origin).parent / "datasets" / "data"
    paths = (folder / f"mni_icbm152_{kind}_tal_nlin_sym_09a_converted.nii.gz" for kind in ("t1", "gm", "wm"))
    t1, grey, white = (np.ascontiguousarray(nibabel.load(path).get_fdata(dtype="f4")) for path in paths)
    box = ndimage.find_objects((t1 > 0).view(np.uint8))[0]
    grey, white = grey[box] / grey.max(), white[box] / white.max()
    return t1[box], np.stack([(1 - grey - white).clip(0), grey, white]), t1[box] > 0


@cache
def ideal_brain():
    """An image with one level for each tissue, mixed where a voxel holds several, and its labels."""
    _, odds, mask = template()
    # The tissue is chosen at eight points within each voxel, by linear interpolation.
    counts = np.zeros(odds.shape, np.float32)
    for sides in product(([0.25, 0.75, 0], [0, 0.75, 0.25]), repeat=3):
        near = odds
        for axis, weights in enumerate(sides, 1):
            near = ndimage.correlate1d(near, weights, axis)
        counts += np.moveaxis(np.eye(3, dtype=np.float32)[near.argmax(axis=0)], -1, 0)
    return np.tensordot(TISSUES, counts / 8, 1), mask * (1 + (counts + odds / 100).argmax(axis=0))


def shaded(image, mask, percent, rng):
    """Times a smooth random field that spans `percent` of its middle within the mask. It is no polynomial."""
    axes = np.ix_(*(np.linspace(0, 1, n, dtype=np.float32) * (n / max(mask.shape)) for n in mask.shape))
    field = sum(
        np.cos(sum(k * x for k, x in zip(rng.normal(0, 2, 3), axes, strict=True)) + phase) for phase in range(3)
    )
    field = (field - field[mask].min()) / np.ptp(field[mask]) - 0.5
    return (image * (1 + percent / 100 * field)).astype(np.float32)


def phantom(noise, shading, seed, part=np.s_[...]):
    """Rician noise is in percent of white matter's level."""
    (image, truth), rng = (each[part] for each in ideal_brain()), np.random.default_rng(seed)
    real, imaginary = noise / 100 * TISSUES[-1] * rng.standard_normal((2, *truth.shape), np.float32)
    return np.hypot(shaded(image, truth > 0, shading, rng) + real, imaginary) * (truth > 0), truth


def dice(image, truth, **choices):
    labels = softmeans.segment(image, 3, mask=truth > 0, **choices).labels
    overlaps = np.bincount((4 * truth + labels).ravel(), minlength=16).reshape(4, 4)
    return float(np.mean((2 * overlaps.diagonal() / (overlaps.sum(axis=0) + overlaps.sum(axis=1)))[1:]))


def accuracy():
    def print_dice(name, cases):
        scores = [[dice(*case, **choices) for choices in (PLAIN, {}, {"shading": "on"})] for case in cases]
        print_row(name, *(f"{least:.3f}" for least in np.min(scores, axis=0)))

    print_header(f"mean Dice, the lowest of {options.seeds} seeds", "plain", "default", "--shading on")
    for noise, shading in product((0, 3, 5, 9), (0, 20, 40)):
        cases = (phantom(noise, shading, seed, SLAB) for seed in range(options.seeds))
        print_dice(f"16 slices, {noise}% noise, {shading}% shading", cases)
    print_dice("whole phantom, 9% noise, 40% shading", (phantom(9, 40, seed) for seed in range(options.seeds)))
    t1, odds, mask = template()
    truth = mask * (1 + odds.argmax(axis=0))
    print_dice("MNI T1", [(t1, truth)])
    rngs = map(np.random.default_rng, range(options.seeds))
    print_dice("MNI T1, 40% shading", ((shaded(t1, mask, 40, rng), truth) for rng in rngs))

    print_header("the same brain × 0.8 through predict", "largest change in a volume")
    for name, image in ("MNI T1", t1), ("phantom, 9% noise, 40% shading", phantom(9, 40, 0)[0]):
        fit = softmeans.segment(image, 3, mask=mask)
        print_row(name, f"{abs(fit.predict(0.8 * image, mask).sizes['n'] / fit.sizes['n'] - 1).max():.2%}")


def thin():
    print_header("one pixel thick, at 3σ", "plain recall", "default recall", "plain errors", "default errors")
    for shape, kind in product([(256, 256), (64, 64, 64)], ["spots", "lines"]):
        scores = []
        for rng in map(np.random.default_rng, range(options.seeds)):
            first, second, *rest = np.indices(shape)
            host = first < shape[0] // 2
            lines = (first % 16 == 8) & (second % 16 == 8) if rest else (first + second) % 64 == 0
            marked = host & (rng.random(shape) < 0.01 if kind == "spots" else lines)
            image = 100 + 10 * (3 * (marked | ~host) + rng.normal(size=shape))
            found = [softmeans.segment(image, 2, **choices).labels == 2 for choices in (PLAIN, {})]
            scores.append([each[marked].mean() for each in found] + [(each != marked | ~host).mean() for each in found])
        print_row(f"{kind}, {len(shape)}-D", *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def photos():
    print_header("mean squared error in 16 colours", "softmeans", "KMeans")
    for name in "china.jpg", "flower.jpg":
        image = load_sample_image(name)
        result, kmeans = softmeans.segment(image, 16), KMeans(16, random_state=0).fit(image.reshape(-1, 3) * 1.0)
        ours = np.square(result.model.centers[result.labels - 1] - image).mean()
        print_row(name, f"{ours:.1f}", f"{kmeans.inertia_ / image.size:.1f}")


def large_photo():
    """scikit-learn's china.jpg at 2 megapixels, with sensor noise, so that it has a real photo's many colours."""
    large = ndimage.zoom(load_sample_image("china.jpg"), (2.706, 2.706, 1), order=1)
    return (large + np.random.default_rng(0).normal(0, 2, large.shape)).round().clip(0, 255).astype(np.uint8)


def speed():
    from skfuzzy import cmeans

    print_header("arrays in, memberships out", "softmeans s", "KMeans s", "ratio", "scikit-fuzzy s", "ratio")
    t1, _, brain = template()
    # scikit-fuzzy takes minutes to converge on the photo. Where it is stopped sooner, the ratio is a lower bound.
    for name, image, mask, c, most in [
        ("clean brain", t1, brain, 3, 1000),
        ("noisy, shaded brain", phantom(9, 40, 0)[0], brain, 3, 1000),
        ("photo", large_photo(), None, 8, 5),
    ]:
        rows = (image.reshape(-1, 3) if mask is None else image[mask][:, None]).astype(float)
        ours = seconds(lambda: softmeans.segment(image, c, mask=mask).memberships)  # noqa: B023
        kmeans = seconds(lambda: KMeans(c, random_state=0).fit(rows), 2)  # noqa: B023
        start = time.perf_counter()
        iterations = cmeans(rows.T, c, 2, error=0.005, maxiter=most, seed=0)[5]
        peer, stopped = time.perf_counter() - start, iterations >= most
        print_row(
            f"{name}, {len(rows) / 1e6:.1f}M pixels, c = {c}",
            *(ours, kmeans, f"{kmeans / ours:.1f}×"),
            f"{peer:.3g} ({iterations} iterations{', unconverged' * stopped})",
            f"{'over ' * stopped}{peer / ours:.0f}×",
        )


def write_scene(path, side, dtype, noise):
    rng = np.random.default_rng(0)
    top = 255 if dtype == "uint8" else 10_000
    spectra = rng.uniform(0.2, 0.8, (6, 5)) * top
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6), "nodata": 0}
    with (
        rasterio.Env(GDAL_CACHEMAX=1 << 24),
        rasterio.open(path, "w", "GTiff", side, side, 6, dtype=dtype, **place) as file,
    ):
        for start in range(0, side, 100):
            rows, columns = np.ogrid[start : start + 100, :side]
            bands = spectra[:, (rows // 130 + columns // 170) % 5]
            bands = (bands + noise * top * rng.standard_normal(bands.shape, np.float32)).clip(1, top)
            file.write((bands * (rows + columns > side / 5)).astype(dtype), window=((start, start + 100), (0, side)))


# A child starts with its parent's peak, so a small process stands between this one and the command.
REPORT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(*arguments):
    """Seconds and peak resident megabytes of the whole command, imports included."""
    start = time.perf_counter()
    command = [sys.executable, "-c", REPORT_PEAK, sys.executable, "-m", "softmeans", *map(str, arguments)]
    peak = int(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])
    return time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def memory():
    print_header("noisy scene, file to file, c = 5", "input MB", "seconds", "peak MB", "beyond the smallest ÷ input")
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "scene.tif"), ("--out", Path(folder, "out"), "--force")
        for side, dtype in (500, "uint16"), (5000, "uint16"), (5000, "uint8"):
            write_scene(path, side, dtype, 0.12)
            if side < 1000:
                run_command("segment", path, "-c", 5, *out)  # compiles
            elapsed, peak = run_command("segment", path, "-c", 5, *out)
            size = side**2 * 6 * np.dtype(dtype).itemsize / 1e6
            if side < 1000:
                libraries = peak
            print_row(f"{side:,} × {side:,} × 6, {dtype}", size, elapsed, round(peak), (peak - libraries) / size)

    print_header("noisy, shaded brain, memberships included", "peak bytes a brain voxel")
    image, truth = phantom(9, 40, 0)
    softmeans.segment(image[SLAB], 3, mask=(mask := truth > 0)[SLAB])  # loads the kernels
    tracemalloc.start()
    softmeans.segment(image, 3, mask=mask)
    print_row(f"{mask.sum() / 1e6:.1f}M voxels", round(tracemalloc.get_traced_memory()[1] / mask.sum()))
    tracemalloc.stop()


# A child's peak memory counts from its parent's, so that part runs while this process is still small.
PARTS = {part.__name__: part for part in (memory, accuracy, thin, photos, speed)}


def main(parts=PARTS):
    print_machine()
    for name in parts:
        PARTS[name]()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--data", type=Path, metavar="DIR")
    parser.add_argument("--seeds", type=int, default=options.seeds, metavar="N")
    main(parser.parse_args(namespace=options).parts or PARTS)
