"""A scanpy analysis of cells of known lines: how well do clusters on `X_stickbreak` recover the lines?

python benches/python/cell_lines.py cells.parquet      # counts, and a column `cell_line`
"""

import sys

import anndata
import pandas as pd
import scanpy
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import stickbreak

table = pd.read_parquet(sys.argv[1]).rename(index=str)
counts = table.select_dtypes("number")
adata = anndata.AnnData(sparse.csr_matrix(counts), table[["cell_line"]], pd.DataFrame(index=counts.columns))

stickbreak.tl.factorize(adata)
print(adata.uns["stickbreak"]["answer"], flush=True)
scanpy.pp.neighbors(adata, use_rep="X_stickbreak")
for resolution in [0.05, 0.1, 0.3, 1.0]:
    scanpy.tl.leiden(adata, resolution=resolution, flavor="igraph", n_iterations=2)
    found = pd.crosstab(adata.obs["leiden"], adata.obs["cell_line"])
    agreement = adjusted_rand_score(adata.obs["cell_line"], adata.obs["leiden"])
    purity = found.max(axis=1).sum() / adata.n_obs
    print(f"resolution {resolution}: {len(found)} clusters, adjusted Rand index {agreement:.3f}, purity {purity:.3f}")
