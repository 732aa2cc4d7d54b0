"""Do the major dimensions, the factors, the scores and the surprise say what an analyst needs?"""

import numpy as np
from command import Fit, Options, main
from scipy.optimize import linear_sum_assignment
from sklearn.covariance import MinCovDet
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

FACTORS = r"^factor_\d+$"


def traits(options: Options) -> None:
    """bfi has five traits, with five consecutive items for each."""
    table = options.table("bfi")
    for people in [350, 700, 1400, len(table)]:
        subsets = [
            options.rng.permutation(table)[:people] for _ in range(options.repeats if people < len(table) else 1)
        ]
        found = [Fit(options.binary, subset).dimension["major"]["estimate"] for subset in subsets]
        print(f"{people} people: {found} major dimensions", flush=True)
    homes = np.abs(Fit(options.binary, table, "--dimensions", "5").read("factors", FACTORS)).argmax(axis=1)
    tally = np.array([np.bincount(items, minlength=5) for items in homes.reshape(5, 5)])
    print(f"{tally[linear_sum_assignment(tally, maximize=True)].sum()} of 25 items fall on their own trait")


def loadings(options: Options) -> None:
    """Five-point answers to six items for each of two to four factors, which correlate at 0.3."""
    rng, hits = options.rng, []
    for _ in range(options.repeats):
        factors, people = int(rng.integers(2, 5)), int(rng.choice([300, 1000]))
        sizes = rng.uniform(0.5, 0.8, (6 * factors, 1)) * rng.choice([-1, 1], (6 * factors, 1), p=[0.3, 0.7])
        truth = np.tile(np.eye(factors), (6, 1)) * sizes
        covariance = truth @ (0.7 * np.eye(factors) + 0.3) @ truth.T + np.diag(1 - sizes[:, 0] ** 2)
        latent = rng.multivariate_normal(np.zeros(len(truth)), covariance, people) + rng.normal(0, 0.4, len(truth))
        fit = Fit(options.binary, np.digitize(latent, [-1.2, -0.4, 0.4, 1.2]) + 1.0)
        means, sds = fit.read("factors", FACTORS), fit.read("factors", r"^factor_\d+_sd$")
        agreement = truth.T @ means
        own, found = linear_sum_assignment(np.abs(agreement), maximize=True)
        errors = means[:, found] * np.sign(agreement[own, found]) - truth[:, own]
        hits.extend((np.abs(errors) < 1.645 * sds[:, found]).ravel())
        # A factor that the fit missed has no intervals.
        hits.extend([False] * (truth.size - errors.size))
    print(f"90% intervals cover {np.mean(hits):.1%} of {len(hits)} loadings")


def neighbours(options: Options) -> None:
    """How often each of a cell's 15 nearest neighbours is of its own line."""
    counts, lines = options.table("cells"), options.frame("cells")["cell_line"].to_numpy()
    depths = counts.sum(axis=1, keepdims=True)
    spaces = {"stickbreak": Fit(options.binary, counts, counts=True).read("scores", r"^score_\d+$")}
    for name, total in [("the median depth", np.median(depths)), ("10,000", 1e4)]:
        spaces[f"50 components, normalised to {name}"] = PCA(50, random_state=0).fit_transform(
            np.log1p(counts / depths * total)
        )
    for name, points in spaces.items():
        nearest = NearestNeighbors(n_neighbors=15).fit(points).kneighbors(return_distance=False)
        print(f"{name}: {np.mean(lines[nearest] == lines[:, None]):.2%}")


def surprise(options: Options) -> None:
    """In 2% of the rows, one to three cells move by three to six of their column's sd."""
    rng = options.rng
    for name in options.chosen(["wines", "cancer"]):
        areas: dict[str, list[float]] = {}
        for _ in range(options.repeats):
            table = options.table(name).copy()
            sds, is_corrupt = table.std(axis=0), rng.permutation(len(table)) < 0.02 * len(table)
            for row in np.flatnonzero(is_corrupt):
                cells = rng.choice(len(sds), rng.integers(1, 4), replace=False)
                table[row, cells] += rng.uniform(3, 6, len(cells)) * rng.choice([-1, 1], len(cells)) * sds[cells]
            standard = (table - table.mean(axis=0)) / table.std(axis=0)
            scores = {
                "surprise": Fit(options.binary, table).read("scores", "^surprise$")[:, 0],
                "IsolationForest": -IsolationForest(random_state=0).fit(standard).score_samples(standard),
                "LocalOutlierFactor": -LocalOutlierFactor().fit(standard).negative_outlier_factor_,
                "MinCovDet": MinCovDet(random_state=0).fit(standard).dist_,
            }
            for method, own in scores.items():
                areas.setdefault(method, []).append(roc_auc_score(is_corrupt, own))
        print(f"{name}, mean AUC:", ", ".join(f"{method} {np.mean(own):.4f}" for method, own in areas.items()))


if __name__ == "__main__":
    main(__doc__, [traits, loadings, neighbours, surprise])
