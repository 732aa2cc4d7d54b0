"""Can the count be trusted? It should be 0 without structure, have honest probabilities, and ignore the truncation."""

import numpy as np
from command import BUNDLED, COUNTS, Fit, Options, main


def shuffles(options: Options) -> None:
    """Each column is shuffled by itself. The cells are cut to a random 300 x 100 first."""
    rng = options.rng
    for name in options.chosen([*BUNDLED, "bfi", *COUNTS]):
        whole, found = options.table(name), []
        for _ in range(options.repeats):
            table = rng.permutation(rng.permutation(whole)[:300], axis=1)[:, :100] if name == "cells" else whole
            fit = Fit(options.binary, rng.permuted(table, axis=0), counts=name in COUNTS)
            found.append(fit.dimension["estimate"])
        print(f"{name}: 0 in {found.count(0)} of {len(found)} shuffles, and at most {max(found)}", flush=True)


def sets(options: Options) -> None:
    """Two to six strengths lie between half and three times the detection line, in normal noise of mixed units."""
    rng, hits, sizes = options.rng, [], []
    for _ in range(options.repeats):
        rows, columns, rank = (int(rng.integers(*bounds)) for bounds in [(150, 600), (20, 60), (2, 7)])
        ratios = np.exp(rng.uniform(np.log(0.5), np.log(3), rank))
        left, right = (np.linalg.qr(rng.normal(size=(size, rank)))[0] for size in (rows, columns))
        signal = left * ratios * 1.3 * (rows * columns) ** 0.25 @ right.T
        table = (signal + rng.normal(size=signal.shape)) * 3 ** rng.uniform(-0.5, 0.5, columns)
        chances = np.array(Fit(options.binary, table).dimension["probabilities"])
        likeliest = np.argsort(-chances)
        stated = likeliest[: np.searchsorted(chances[likeliest].cumsum(), 0.9) + 1]
        hits.append((ratios > 1).sum() in stated)
        sizes.append(len(stated))
    print(f"The 90% set holds the count in {sum(hits)} of {len(hits)} fits, and has {np.mean(sizes):.1f} members")


def truncation(options: Options) -> None:
    for name in options.chosen(["digits", "cells"]):
        table = options.table(name)
        fit = Fit(options.binary, table, counts=name in COUNTS)
        cut = fit.summary["run"]["max_dimensions"]
        cap = int(np.ceil(1.25 * cut))
        wider = Fit(options.binary, table, "--max-dimensions", str(cap), counts=name in COUNTS)
        cap = wider.summary["run"]["max_dimensions"]
        print(f"{name}: {fit.dimension['estimate']} when cut at {cut}, {wider.dimension['estimate']} at {cap}")


if __name__ == "__main__":
    main(__doc__, [shuffles, sets, truncation])
