"""What an image's model.json holds."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softmeans.io.image import ChannelAxis
from softmeans.workflows.model import Model
from softmeans.workflows.scaling import Scaling


@dataclass(eq=False, kw_only=True)
class ImageModel(Model):
    kind = "image"
    scaling: Scaling
    channels: list[str]
    channel_axis: ChannelAxis  # as the fit was given it
    white: float | None  # if it was fitted on a photo
    smooth: int
    # Format 1 had none of the rest, so these defaults predict as it did.
    smooth_by_spacing: bool = False
    spatial: str = "off"
    shading: str = "off"
    reference: dict[str, np.ndarray] | None = None  # if the units are not fixed: what new images are matched to
    codes: list[float] = field(default_factory=list)  # values that mean missing
    finds_fill: bool = False
    finds_air: bool = False
    means: np.ndarray | None = None  # of each class's pixels in the fit, scaled
    reach: float | None = None  # 99% of them lay within this distance of their class

    @property
    def centers(self) -> np.ndarray:
        """Classes × channels, in the image's units."""
        return self.scaling.invert(self.estimator.cluster_centers_)

    @property
    def is_signed(self) -> bool:
        """Whether it was fitted on signed values, such as CT's, which have no air. Format 1 did not look."""
        return self.smooth_by_spacing and not self.finds_air

    def outliers(self, rows: np.ndarray, n_threads: int) -> np.ndarray:
        """Which of pixels × channels are gross."""
        return self._on_threads(n_threads).flag_outliers(np.nan_to_num(self.scaling.apply(rows)))

    def _on_threads(self, n_threads: int) -> Any:
        estimator = copy(self.estimator)
        estimator.n_jobs = n_threads
        return estimator

    def classify(self, rows: np.ndarray, n_threads: int) -> np.ndarray:
        """The memberships of pixels × channels, before any smoothing; NaN for a pixel that has no class."""
        scaled, estimator = self.scaling.apply(rows), self._on_threads(n_threads)
        if self.scaling.kind != "rows":
            return estimator.predict_proba(scaled)
        # Some methods refuse the NaN that a flat spectrum becomes.
        return np.where(np.isnan(scaled[:, :1]), np.nan, estimator.predict_proba(np.nan_to_num(scaled)))
