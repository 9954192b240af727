import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from softmeans import DensityPeaks, FuzzyCMeans, metrics

pytestmark = pytest.mark.filterwarnings("error")
X, y = make_blobs(300, centers=[[0, 0], [0, 20], [20, 0], [20, 20]], random_state=0)
SIGNS = {
    metrics.partition_coefficient: 1,
    metrics.modified_partition_coefficient: 1,
    metrics.fuzzy_silhouette: 1,
    metrics.partition_entropy: -1,
    metrics.xie_beni: -1,
    metrics.fukuyama_sugeno: -1,
    metrics.kwon: -1,
}


@pytest.mark.parametrize("index", SIGNS)
def test_a_grid_search_finds_the_count(index):
    search = GridSearchCV(FuzzyCMeans(m=2), {"n_clusters": [2, 4, 7]}, scoring=index, cv=2, error_score="raise")
    assert search.fit(X).best_params_ == {"n_clusters": 4}


@pytest.mark.parametrize(("index", "sign"), SIGNS.items())
def test_a_scorer_is_the_signed_index_of_the_last_step_at_its_own_m(index, sign):
    pipeline, weights = make_pipeline(StandardScaler(), FuzzyCMeans(3, m=1.5)).fit(X), np.arange(300) % 3
    scaled, model = pipeline[0].transform(X), pipeline[1]
    value = index(scaled, model.predict_proba(scaled), centers=model.cluster_centers_, m=1.5, sample_weight=weights)
    assert index(model, scaled, sample_weight=weights) == index(pipeline, X, y, sample_weight=weights) == sign * value
    assert pickle.loads(pickle.dumps(index)) is index  # for a search with n_jobs


def test_an_estimator_without_memberships_is_refused_by_name():
    with pytest.raises(TypeError, match="DensityPeaks has no predict_proba"):
        metrics.xie_beni(DensityPeaks(4).fit(X), X)


def test_memberships_may_leave_a_share_to_noise():
    assert metrics.partition_coefficient([[0.0], [1.0]], [[0.5, 0], [0, 0]], [[0.0], [1.0]]) == 0.125


def test_scoring_a_plain_estimator_does_not_import_pipelines():
    script = (
        "import sys; from softmeans.metrics.scorers import last_step; last_step(object(), None); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "sklearn.pipeline" not in modules
