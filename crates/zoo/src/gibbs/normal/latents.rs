//! A chain's draw of the table's latent cells and of its rows' weights.
//!
//! Given those, and with each row multiplied by the root of its weight, the table is plainly normal: the *working* rows.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, s};
use rayon::prelude::*;
use stickbreak_autodiff::kernels::vectorized;

use crate::data::scatter::{Complete, is_tall};
use crate::data::sparse_rows::SparseRows;
use crate::family::latent::ColumnCells;
use crate::gibbs::normal::block::{CodedRows, LatentRows};
use crate::gibbs::normal::table::{CodedTable, Layout, NoiseModel, SparseCodes};
use crate::linalg::{LineMajor, gram, scale_columns};
use crate::parallel::{piece_count, split};
use crate::signal::factors::{Factors, Side};

/// What the updates of the signal see.
pub(crate) enum WorkingRows {
    Dense(Complete),
    /// With the known vectors, and the lists of cells by row and by column.
    Sparse(SparseRows, Array2<f64>, Arc<SparseCodes>),
}

#[derive(Clone)]
pub(crate) enum Latents {
    /// The working rows never change.
    None,
    Blocks(Vec<LatentRows>),
    /// The values in the order of the columns, and the rows' weights.
    Cells(Vec<f64>, Vec<f64>),
}

/// Maps over blocks, on any idle threads if the table is large.
pub(crate) fn map_blocks<A: Send, T: Send>(
    table: &CodedTable,
    blocks: Vec<A>,
    work: impl Fn(A) -> T + Sync + Send,
) -> Vec<T> {
    match piece_count(table.rows, table.rows * table.columns()) {
        1 => blocks.into_iter().map(work).collect(),
        _ => blocks.into_par_iter().map(work).collect(),
    }
}

/// The weighted known vectors and columns of some blocks, as lines over their rows.
pub(crate) fn weighted_lines(blocks: &[CodedRows], latents: &[LatentRows]) -> Array2<f64> {
    let lines = blocks.first().map_or(0, |block| block.known.nrows() + block.codes.nrows());
    let (mut all, mut first) = (Array2::zeros((lines, blocks.iter().map(CodedRows::len).sum())), 0);
    for (block, latents) in blocks.iter().zip(latents) {
        block.write_weighted(latents, all.slice_mut(s![.., first..first + block.len()]));
        first += block.len();
    }
    all
}

impl Latents {
    pub(crate) fn start(table: &CodedTable) -> Self {
        let is_robust = table.noise == NoiseModel::Robust;
        match &table.layout {
            Layout::Blocks(blocks) => {
                Self::Blocks(blocks.iter().map(|block| block.start(&table.laws, is_robust)).collect())
            }
            Layout::Sparse(sparse) => {
                let start = |column: usize| {
                    sparse
                        .by_column
                        .row(column)
                        .map(move |(_, code)| if is_robust { table.laws[column].first_latent(code) } else { code })
                };
                Self::Cells((0..table.columns()).flat_map(start).collect(), vec![1.0; table.rows])
            }
            Layout::Summed => Self::None,
        }
    }

    /// Each row's weight.
    pub(crate) fn weights(&self) -> Vec<f64> {
        match self {
            Self::None => Vec::new(),
            Self::Blocks(blocks) => blocks.iter().flat_map(|block| &block.weights).copied().collect(),
            Self::Cells(_, weights) => weights.clone(),
        }
    }

    pub(crate) fn working_rows(&self, table: &CodedTable) -> WorkingRows {
        let known = table.known.nrows();
        match (self, &table.layout) {
            (Self::Blocks(latents), Layout::Blocks(blocks)) if is_tall(table.rows, known + table.columns()) => {
                let pieces = piece_count(table.rows, table.rows * table.columns()).min(blocks.len());
                let products = |own: Range<usize>| gram(weighted_lines(&blocks[own.clone()], &latents[own]).view());
                let pieces = map_blocks(table, split(0..blocks.len(), pieces).collect(), products);
                let sum = pieces.into_iter().reduce(|sum, piece| sum + piece).unwrap_or_default();
                WorkingRows::Dense(Complete::from_products(&sum, known, table.rows))
            }
            (Self::Blocks(latents), Layout::Blocks(blocks)) => {
                WorkingRows::Dense(Complete::from_lines(weighted_lines(blocks, latents), known))
            }
            (Self::Cells(values, weights), Layout::Sparse(sparse)) => {
                let (roots, mut rows) =
                    (weights.iter().map(|weight| weight.sqrt()).collect::<Vec<_>>(), (*table.codes).clone());
                let owners = (0..table.columns()).flat_map(|column| sparse.by_column.columns.get(column));
                for ((&place, value), &row) in sparse.places.iter().zip(values).zip(owners) {
                    rows.values[place] = value * roots[row as usize];
                }
                WorkingRows::Sparse(rows, scale_columns((*table.known).clone(), &roots), sparse.clone())
            }
            _ => unreachable!("latent cells follow their table's layout"),
        }
    }
}

/// Goes through the columns of a sparse table, with each cell's law given its row's unknowns. Those are weighted, as
/// the working rows are.
pub(crate) fn for_each_sparse_column(
    sparse: &SparseCodes,
    factors: &Factors,
    variances: &[f64],
    weights: &[f64],
    mut visit: impl FnMut(usize, ColumnCells<'_>, Range<usize>),
) {
    let rows = LineMajor::new(factors.vectors[Side::Rows].view());
    let columns = LineMajor::new(factors.weighted(Side::Columns, 0..factors.len()).view());
    let scales: Vec<f64> = weights.iter().map(|weight| weight.sqrt().recip()).collect();
    let (mut means, mut sds, mut first) = (Vec::new(), Vec::new(), 0);
    for (column, variance) in variances.iter().enumerate() {
        let (owners, sd) = (sparse.by_column.columns.get(column), variance.sqrt());
        means.resize(owners.len(), 0.0);
        sds.resize(owners.len(), 0.0);
        vectorized(
            #[inline(always)]
            || {
                for ((mean, own_sd), &row) in means.iter_mut().zip(&mut sds).zip(owners) {
                    let scale = scales[row as usize];
                    (*mean, *own_sd) = (rows.dot(row as usize, &columns, column) * scale, sd * scale);
                }
            },
        );
        let own = first..first + owners.len();
        visit(column, ColumnCells { codes: &sparse.by_column.values[own.clone()], means: &means, sds: &sds }, own);
        first += owners.len();
    }
}
