"""Estimates a smooth gain: each pixel is its class's level, times a cubic of its place.

The cubic is fitted to the means of small windows, weighted by how uniform they are, each within one class. On single,
noisy pixels with fuzzy memberships, it would drift until it explained the classes themselves.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.laws import Power
from softmeans.engine.spatial.gain import DEGREE, Gain
from softmeans.solve.crisp import gaps_between
from softmeans.solve.iterate import Loop, Step
from softmeans.solve.spatial.windows import Windows, denoised

_LOOP = Loop(max_iter=60, tol=2e-4, accelerate=True)
_FIRST_LOOP = Loop(max_iter=60, tol=1.5e-3, accelerate=True)  # enough to judge whether a gain helps
_ROUGH_LOOP = Loop(max_iter=8, tol=2e-3, accelerate=True)
_SHAKE = 0.15
_THIN = 0.4  # an axis this much shorter than the longest gets only a slope
_UNIFORM_SHARE = 0.3  # of the windows, which all get the full weight
_FAIRLY_UNIFORM = 0.1  # a variance, over the squared distance between classes
_LEAST_GAIN = 0.1
_RIDGE = 1e-4
_NEAR_TIE = 1.15
_SAME_SCALE = 2e-3
_SINGLE_CLASS_GAP = 5.0  # times its pixels' median distance
# What a gain must do to be taken for shading. Anatomy alone, as in the MNI template, explains about 15%.
_LEAST_WINDOWS = 1_000
_LEAST_DEVIATION = 0.02
_LEAST_EXPLAINED = 0.25
# A gain that flattens a ramp or a large region leaves little variance, or classes that are less distinct.
_LEAST_VARIANCE_KEPT = 0.1
_MOST_BLURRING = 1.15
_DISTINCT = 1.0  # c slices of a normal spread leave a median squared distance of about 1.5 / (c + 1)² of its variance
_PATCHES = 12  # along the longest axis
_LEAST_DETAIL = 0.15  # of the variance, within those patches

Reference = dict[str, np.ndarray]  # a corrected image's brightness, centers, levels and gap, to match others to


class Shading(NamedTuple):
    gain: Gain | None  # None where the image is best left as it is
    low: np.ndarray  # for each channel, the gain's 1st percentile over its mean
    high: np.ndarray  # and its 99th
    scale: np.ndarray  # its mean
    reference: Reference
    is_chance: bool  # whether the gain may be just the broadest part of a smooth picture, which any cubic would fit

    @property
    def is_smooth(self) -> bool:
        """Whether the gain varies from place to place."""
        return bool((self.high - self.low > 1e-9).any())


class _State(NamedTuple):
    """Centres and levels are classes × channels, where the gain is 1."""

    centers: np.ndarray  # fuzzy c-means' for the corrected pixels; they decide a window's class
    levels: np.ndarray  # the gain is fitted to these
    coefficients: np.ndarray  # terms × channels


def estimate_shading(
    windows: Windows,
    spacing: tuple[float, ...] | None,
    unit: np.ndarray,
    centers: np.ndarray,
    always: bool,
    reference: Reference | None = None,
) -> Shading:
    """A smooth gain, `always` or where it helps. Its mean is 1, or else it matches the image to a `reference`.

    `centers` are a plain fit's, in the image's units. Channels count in proportion to `1 / unit`.
    """
    scale = np.ones(len(unit))
    if reference is None:
        start = _State(centers / unit, centers / unit, scale[None])
        gap = _usual_gap(centers / unit, windows.middles / unit)
    else:
        start = _State(reference["centers"] / unit, reference["levels"] / unit, np.ones((1, len(unit))))
        gap = float(np.square(reference["gap"] / unit).mean())
        scale = _rough_scale(windows, spacing, unit, start, gap, reference)
    problem = _Problem(windows, spacing, unit * scale, start, gap, holds_classes=reference is not None)
    state = problem.solve(start._replace(coefficients=np.eye(problem.n_terms, 1) * start.coefficients), _FIRST_LOOP)
    if not always and not problem.helps(state, constant := problem.solve(start)):
        state = constant
    else:
        state = problem.shaken(problem.solve(state))
    gains = problem.gains(state) * scale
    scale = gains.mean(axis=0)
    low, high = np.quantile(gains / scale, [0.01, 0.99], axis=0)
    own = {
        "brightness": _brightness(windows.middles / np.maximum(gains, _LEAST_GAIN * scale)),
        "centers": state.centers * unit,
        "levels": state.levels * unit,
        "gap": gap**0.5 * unit,
    }
    is_needed = len(state.coefficients) > 1 or (np.abs(scale - 1) > _SAME_SCALE).any()
    is_chance = not always and len(state.coefficients) > 1 and not problem.leaves_content(state)
    return Shading(problem.as_gain(state, gains) if is_needed else None, low, high, scale, own, is_chance)


class _Problem:
    def __init__(
        self,
        windows: Windows,
        spacing: tuple[float, ...] | None,
        unit: np.ndarray,
        start: _State,
        gap: float,
        holds_classes: bool,
    ) -> None:
        self._start, self._gap, self._holds_classes = start, gap, holds_classes
        self._pixels = windows.middles / unit
        self._means, roughness = windows.moments(lambda rows: rows / unit)
        distances = _squared_distances(start.centers[:, None], self._pixels).min(axis=0)
        self._usual = distances <= max(9 * self._gap, float(np.median(distances)))
        self._rows = ArrayRows.for_fit(self._pixels[self._usual], n_jobs=1)
        smoothest = float(np.quantile(roughness, _UNIFORM_SHARE))
        measured = float(windows.noise(lambda rows: rows / unit).trace())
        is_fine = smoothest > 1.5 * measured + _FAIRLY_UNIFORM * self._gap
        noise = (measured if is_fine else smoothest) + 1e-12 * self._gap
        self._denoised = denoised(self._pixels, self._means, roughness, noise)
        if is_fine:  # nearly every window spans several classes, so its mean is no class's level
            self._means = self._denoised
        floor = max(smoothest, _FAIRLY_UNIFORM * self._gap)
        # A window that the mask cuts short may be uniform by chance.
        self._weights = (floor / np.maximum(roughness, floor) * windows.fullness) ** 2

        low, high = windows.places.min(axis=0), windows.places.max(axis=0)
        self._middle, self._half_width = (low + high) / 2, np.maximum(high - low, 1) / 2
        lengths = (high - low) * np.array(spacing or 1.0)
        counts = np.ceil(_PATCHES * lengths / (lengths.max() or 1)).astype(int).clip(1)
        self._patches = np.ravel_multi_index(((windows.places - low) * counts // (high - low + 1)).T, counts)
        most = np.minimum(np.where(lengths > _THIN * lengths.max(), DEGREE, 1), high - low)
        self._powers = np.array([each for each in product(*map(range, most + 1)) if sum(each) <= DEGREE])
        places = (windows.places - self._middle) / self._half_width
        tables = [np.vander(along, DEGREE + 1, increasing=True).T for along in places.T]
        self._terms = np.prod([table[powers] for table, powers in zip(tables, self._powers.T, strict=True)], axis=0)
        self._single_terms, self.n_terms = self._terms.astype(np.float32), len(self._terms)

    def solve(self, start: _State, loop: Loop = _LOOP) -> _State:
        """The gain that fits best, with as many terms as `start` has."""
        terms, length = self._terms[: len(start.coefficients)], self._gap**0.5

        def step(state: _State) -> Step:
            centers, levels, coefficients = state
            gains = self.gains(state)
            labels, weights, cost = self._assign(state, gains)
            if not self._holds_classes:
                rows = ArrayRows(self._corrected(self._denoised, gains), self._rows.units)
                centers = rows.sweep(centers, Power(2.0))[0]
                levels = self._class_means(levels, gains, labels, weights)
            coefficients = self._regress(coefficients, gains, levels[labels], weights)
            mean = 1.0 if self._holds_classes else np.einsum("t,tc->c", terms.mean(axis=1), coefficients)
            moved = _State(centers * mean, levels * mean, coefficients / mean)
            shift = np.abs(moved.centers - state.centers).max() / length
            return Step(moved, cost, max(np.abs(self.gains(moved) - gains).mean(), shift / 10))

        state = loop.run(step, start, self._rows, sizes=(length, length, 1.0)).state
        if self._holds_classes:
            return state
        # With the levels of the final classes, matching this image to itself gives a scale of exactly 1.
        gains = self.gains(state)
        return state._replace(levels=self._class_means(state.levels, gains, *self._assign(state, gains)[:2]))

    def shaken(self, state: _State) -> _State:
        """The best of the fits that start from this one with a slope added. A region may sit in the wrong class."""
        cost = self._assign(state, self.gains(state))[2]
        for term, slope in product(np.flatnonzero(self._powers.sum(axis=1) == 1), (-_SHAKE, _SHAKE)):
            coefficients = state.coefficients.copy()
            coefficients[term] += slope
            tried = self.solve(state._replace(coefficients=coefficients), _ROUGH_LOOP)
            if self._assign(tried, self.gains(tried))[2] < 0.99 * cost:
                state = self.solve(tried)
                cost = self._assign(state, self.gains(state))[2]
        return state

    def gains(self, state: _State) -> np.ndarray:
        """Windows × channels."""
        return np.einsum("tn,tc->nc", self._terms[: len(state.coefficients)], state.coefficients)

    def misfit(self, scale: np.ndarray) -> float:
        """The cost of the starting classes under a constant gain."""
        return self._assign(self._start, np.broadcast_to(scale, self._means.shape))[2]

    def helps(self, smooth: _State, constant: _State) -> bool:
        """Whether a smooth gain is shading, and not the image's own content."""
        gains, scale = self.gains(smooth), self.gains(constant)
        if len(gains) < _LEAST_WINDOWS or not (gains.std(axis=0) >= _LEAST_DEVIATION * gains.mean(axis=0)).any():
            return False
        if self._assign(smooth, gains)[2] > (1 - _LEAST_EXPLAINED) * self._assign(constant, scale)[2]:
            return False
        if len(smooth.centers) == 1:  # a background is meant to become flat
            return True
        (within, whole), (new_within, new_whole) = self._scatter(scale), self._scatter(gains)
        return new_whole > _LEAST_VARIANCE_KEPT * whole and new_within * whole < _MOST_BLURRING * within * new_whole

    def leaves_content(self, state: _State) -> bool:
        """Whether fine detail or distinct classes remain once the gain is removed."""
        means = self._corrected(self._means, self.gains(state))
        whole = means.var(axis=0).sum()
        distances = _squared_distances(state.levels[:, None], means)
        count = 1 / np.square(np.bincount(distances.argmin(axis=0)) / len(means)).sum()  # a rare class hardly counts
        if np.median(distances.min(axis=0)) * (count + 1) ** 2 < _DISTINCT * whole:
            return True
        _, patches, sizes = np.unique(self._patches[self._usual], return_inverse=True, return_counts=True)
        detail = sum(np.square(each - (np.bincount(patches, each) / sizes)[patches]).sum() for each in means.T)
        return bool(detail > _LEAST_DETAIL * whole * (len(means) - len(sizes)))

    def as_gain(self, state: _State, gains: np.ndarray) -> Gain:
        """The state's polynomial, scaled to give `gains` at the windows."""
        low, mean, high = gains.min(axis=0), gains.mean(axis=0), gains.max(axis=0)
        coefficients = np.zeros((*[DEGREE + 1] * len(self._middle), len(mean)))
        factor = mean / self.gains(state).mean(axis=0)
        coefficients[tuple(self._powers[: len(state.coefficients)].T)] = state.coefficients * factor
        limits = np.maximum([low - (high - low) / 4, high + (high - low) / 4], _LEAST_GAIN * mean)
        return Gain(coefficients, self._middle, self._half_width, limits)

    def _assign(self, state: _State, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Each window's class and weight, and the cost. A window far from any class, as in a lesion, has no weight."""
        distances = _squared_distances(state.centers[:, None] * gains, self._means)
        labels = distances.argmin(axis=0)
        residuals = np.minimum(_squared_distances(state.levels[labels] * gains, self._means), self._gap)
        weights = self._weights * (distances.min(axis=0) < self._gap)
        return labels, weights, float(np.einsum("n,n->", self._weights, residuals))

    def _corrected(self, pixels: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """The sampled pixels over their gain, but for gross ones."""
        return (pixels / np.maximum(gains, _LEAST_GAIN))[self._usual]

    def _class_means(self, old: np.ndarray, gains: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        moment, mass = (
            np.column_stack([np.bincount(labels, weights * column, len(old)) for column in (gains * other).T])
            for other in (self._means, gains)
        )
        return np.divide(moment, mass, out=old.copy(), where=mass > 0)

    def _regress(self, old: np.ndarray, gains: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Least squares for each channel. A ridge toward the mean gain holds it where no window has a say.

        It solves for the change from the `old` coefficients and their `gains`, so single precision is enough.
        """
        terms, new = self._single_terms[: len(old)], old.copy()
        excess = old - np.eye(len(old), 1) * gains.mean(axis=0)
        for channel, (level, mean, gain) in enumerate(zip(levels.T, self._means.T, gains.T, strict=True)):
            size = float(np.einsum("n,n,n->", weights, level, level)) or 1.0
            weighted = terms * (weights * level * level / size).astype(np.float32)
            normal = np.einsum("sn,tn->st", weighted, terms) + _RIDGE * np.eye(len(old))
            slopes = np.einsum("tn,n->t", self._terms[: len(old)], weights * level * (mean - gain * level)) / size
            new[:, channel] += np.linalg.solve(normal, slopes - _RIDGE * excess[:, channel])
        return new

    def _scatter(self, gains: np.ndarray) -> tuple[float, float]:
        """The corrected pixels' variance within the classes of a plain fit, and in all."""
        rows = ArrayRows.for_fit(self._corrected(self._pixels, gains), n_jobs=1)
        centers = _LOOP.converge(rows, self._start.centers, Power(2.0)).centers
        return float(rows.partition(centers).cost.sum()) / rows.n_rows, float(rows.X.var(axis=0).sum())


def _rough_scale(
    windows: Windows,
    spacing: tuple[float, ...] | None,
    unit: np.ndarray,
    start: _State,
    gap: float,
    reference: Reference,
) -> np.ndarray:
    """Each channel's factor from the reference to this image, roughly.

    The ratio of brightness misleads where the classes have other shares, as in a crop. So it competes with no change
    at all, which wins a near tie, and with matching the brightest class or the darkest.
    """
    low, high = np.quantile(windows.middles, [0.02, 0.98], axis=0)
    centers = reference["centers"]
    pairs = [(_brightness(windows.middles), reference["brightness"]), (high, centers.max(0)), (low, centers.min(0))]
    ratios = [np.divide(new, old, out=np.ones(len(unit)), where=new * old > 0) for new, old in pairs]
    scales = [np.ones(len(unit)), *ratios]
    problems = [_Problem(windows, spacing, unit * scale, start, gap, holds_classes=True) for scale in scales]
    ends = [
        scale * each.solve(start, _FIRST_LOOP).coefficients[0] for scale, each in zip(scales, problems, strict=True)
    ]
    costs = np.array([problems[1].misfit(end / scales[1]) for end in ends])
    best = int(np.argmax(costs <= _NEAR_TIE * costs.min()))
    # From the ratio of brightness, the result is the same in any units.
    return scales[1] if np.allclose(ends[best], ends[1], rtol=0.03) else ends[best]


def _usual_gap(centers: np.ndarray, pixels: np.ndarray) -> float:
    """The usual squared distance between neighbouring classes. For a single class, one that it does not reach."""
    if len(centers) == 1:
        return _SINGLE_CLASS_GAP**2 * float(np.median(_squared_distances(pixels, centers))) or 1.0
    return float(np.median(gaps_between(centers).min(axis=1) ** 2)) or 1.0


def _brightness(pixels: np.ndarray) -> np.ndarray:
    """Each channel's mean, which a few gross pixels cannot move."""
    return np.clip(pixels, *np.quantile(pixels, [0.05, 0.95], axis=0)).mean(axis=0)


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    differences = points - others
    return np.einsum("...c,...c->...", differences, differences)
