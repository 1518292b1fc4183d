"""The distance, density and forest methods beside scikit-learn, SciPy, PyOD and R."""

import shutil

import numpy as np

import farout as fo
from benchmarks.speed.race import Race, SelfTimed, process

PLANTED = 20


def table(count, width=10):
    """Standardised normal columns, with far rows at the top."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(count, width))
    values[:PLANTED] += rng.choice([-4, 4], (PLANTED, width))
    return (values - values.mean(axis=0)) / values.std(axis=0)


def same_top(ours, theirs):
    """Both put the planted rows first, and they rank the rest alike."""
    from scipy.stats import spearmanr

    first = all(set(np.argsort(-s)[:PLANTED]) == set(range(PLANTED)) for s in (ours, theirs))
    return first and spearmanr(ours[:50_000], theirs[:50_000]).statistic > 0.85


def forest():
    from joblib import parallel_config
    from sklearn.ensemble import IsolationForest

    values = table(1_000_000)

    def plain():
        return -IsolationForest(random_state=0).fit(values).score_samples(values)

    def on_all_cores():
        with parallel_config("threading", n_jobs=-1):
            return plain()

    peers = {"scikit-learn": plain, "scikit-learn on all cores": on_all_cores}
    return Race(lambda: fo.find(values, "forest").scores, peers, same_top, target=4)


def ensemble():
    from pyod.models.iforest import IForest

    values = table(1_000_000)
    peers = {"PyOD IForest": lambda: IForest(random_state=0).fit(values).decision_scores_}
    return Race(lambda: fo.find(values, "ensemble").scores, peers, same_top)


def knn():
    from scipy.spatial import cKDTree
    from sklearn.neighbors import NearestNeighbors

    values = table(100_000)
    brute = NearestNeighbors(n_neighbors=10, algorithm="brute", n_jobs=-1)
    peers = {
        "cKDTree": lambda: cKDTree(values).query(values, 11, workers=-1)[0][:, -1],
        "scikit-learn, brute force": lambda: brute.fit(values).kneighbors()[0][:, -1],
    }
    return Race(lambda: fo.find(values, "knn").scores, peers, np.allclose)


def lof():
    from scipy.spatial import cKDTree
    from sklearn.neighbors import LocalOutlierFactor

    values = table(100_000)
    brute = LocalOutlierFactor(algorithm="brute", n_jobs=-1)

    def by_tree():
        distances, index = (a[:, 1:] for a in cKDTree(values).query(values, 21, workers=-1))
        reach = np.maximum(distances, distances[:, -1][index]).mean(axis=1)
        return reach * (1 / reach[index]).mean(axis=1)

    peers = {
        "cKDTree": by_tree,
        "scikit-learn, brute force": lambda: -brute.fit(values).negative_outlier_factor_,
    }
    return Race(lambda: fo.find(values, "lof").scores, peers, np.allclose)


def same_distances(ours, theirs):
    return same_top(ours, theirs) and np.corrcoef(ours, theirs)[0, 1] > 0.999


def mcd_beside_sklearn():
    from sklearn.covariance import MinCovDet

    values = table(100_000)
    peers = {"scikit-learn": lambda: np.sqrt(MinCovDet(random_state=0).fit(values).dist_)}
    return Race(lambda: fo.find(values, "mahalanobis").scores, peers, same_distances, target=20)


def mcd_beside_r():
    values = table(100_000)
    values.T.tofile("values.bin")
    source = """
        x <- matrix(readBin("values.bin", "double", 1e6), ncol = 10); library(robustbase)
        seconds <- system.time(fit <- covMcd(x))[["elapsed"]]
        writeBin(sqrt(fit$mah), "distances.bin"); cat(seconds)
    """

    def robustbase():
        seconds = float(process("Rscript", "-e", source.strip()))
        return SelfTimed(np.fromfile("distances.bin"), seconds)

    peers = {"R robustbase": robustbase}
    return Race(lambda: fo.find(values, "mahalanobis").scores, peers, same_distances)


JOBS = {
    "forest, 1e6 × 10": forest,
    "ensemble, 1e6 × 10": ensemble,
    "knn, 1e5 × 10": knn,
    "lof, 1e5 × 10": lof,
    "mahalanobis, 1e5 × 10": mcd_beside_sklearn,
}
if shutil.which("Rscript"):
    JOBS["mahalanobis beside R, 1e5 × 10"] = mcd_beside_r
