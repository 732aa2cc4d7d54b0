//! A table of real values as every chain shares it: its cells' codes, and how its columns are taken.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, s};
use stickbreak_samplers::chain_rng;

use crate::data::columns::Columns;
use crate::data::covariates::known_vectors;
use crate::data::scatter::is_tall;
use crate::data::sparse_rows::{Shorter, SparseRows};
use crate::family::latent::{ColumnLaw, Treatment};
use crate::gibbs::normal::block::{CodedRows, rows_per_block};
use crate::linalg::{Rows, row_major, squared_norm, transposed};
use crate::numeric::{mean, normals};
use crate::signal::record::detection_threshold;

/// Noise of this sd, in units of the data's, keeps the arithmetic sound when the data have none of their own.
const NOISE_FLOOR: f64 = 1e-4;
const BASIC_NOISE_FLOOR: f64 = 1e-6;
/// Drawn gaps hold the loadings back, so they are left out if the table, or a column, has less than this share.
const LEAST_SHARE_OF_TABLE: f64 = 0.4;
const LEAST_SHARE_OF_COLUMN: f64 = 0.12;

/// Which noise a table is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NoiseModel {
    /// One sd for all cells, and no means.
    Basic,
    /// An sd for each column.
    Normal,
    /// The same with [`Outliers`].
    Robust,
}

impl NoiseModel {
    fn floor(self, mean_square: f64) -> f64 {
        mean_square.sqrt() * if self == Self::Basic { BASIC_NOISE_FLOOR } else { NOISE_FLOOR }
    }
}

/// The cells of a table whose gaps are left out.
pub(crate) struct SparseCodes {
    pub(crate) row_lists: Shorter,
    pub(crate) column_lists: Shorter,
    /// Each column's codes.
    pub(crate) by_column: SparseRows,
    /// The place of each of those in the order of the rows.
    pub(crate) places: Vec<usize>,
}

impl SparseCodes {
    pub(crate) fn new(codes: &SparseRows) -> Self {
        let by_column = codes.transposed();
        let mut places = codes.clone();
        places.values.iter_mut().zip(0_u32..).for_each(|(value, place)| *value = place.into());
        let places = places.transposed().values.into_iter().map(|place| place as usize).collect();
        let (row_lists, column_lists) = (codes.shorter_lists(), by_column.shorter_lists());
        Self { row_lists, column_lists, by_column, places }
    }
}

/// Two routes to one posterior, and one for tables too long to hold.
#[derive(Clone)]
pub(crate) enum Layout {
    /// Gaps are drawn, which completes the table.
    Blocks(Vec<CodedRows>),
    /// Gaps are left out.
    Sparse(Arc<SparseCodes>),
    /// The rows were completed and summed elsewhere.
    Summed,
}

#[derive(Clone)]
pub(crate) struct CodedTable {
    pub(crate) map: Columns,
    pub(crate) laws: Vec<ColumnLaw>,
    pub(crate) noise: NoiseModel,
    pub(crate) codes: Arc<SparseRows>,
    /// Known vectors x rows.
    pub(crate) known: Arc<Array2<f64>>,
    pub(crate) layout: Layout,
    pub(crate) rows: usize,
    /// The number of values in each column, and the number of exact ones that would hold as much information.
    pub(crate) counts: Vec<f64>,
    pub(crate) informative: Vec<f64>,
    pub(crate) mean_square: f64,
    /// Whether noise may carry over from a row to the next, and the share of it that does.
    pub(crate) is_ordered: bool,
    pub(crate) carry_over: f64,
    /// The size of a row's signal over that of what is left once that share is taken off.
    pub(crate) signal_ratio: f64,
}

impl CodedTable {
    /// `rows` are in the model's columns and the data's units, and `terms` are their covariates.
    pub(crate) fn new(
        mut map: Columns,
        laws: Vec<ColumnLaw>,
        noise: NoiseModel,
        rows: &SparseRows,
        terms: ArrayView2<'_, f64>,
    ) -> Self {
        map.scales = laws.iter().map(|law| law.unit()).collect();
        let (mut codes, columns) = (rows.map(|column, value| laws[column].encode(value)), rows.width);
        let mean_square = match noise {
            NoiseModel::Robust => 1.0,
            _ => squared_norm(&codes.values) / codes.values.len() as f64,
        };
        let floor = noise.floor(mean_square);
        let (mut counts, jitter) = (vec![0.0; columns], normals((1, codes.values.len()), &mut chain_rng(0, 0)));
        let floors: Vec<f64> =
            laws.iter().map(|law| if law.treatment() == Treatment::Ordinal { 0.0 } else { floor }).collect();
        let cells = (0..rows.len()).flat_map(|row| rows.columns.get(row)).zip(&mut codes.values);
        for ((&column, code), jitter) in cells.zip(jitter.flat()) {
            counts[column as usize] += 1.0;
            *code += floors[column as usize] * jitter;
        }

        let known = known_vectors(terms, noise != NoiseModel::Basic);
        let is_dense = counts.iter().all(|&count| count >= LEAST_SHARE_OF_COLUMN * rows.len() as f64)
            && mean(&counts) >= LEAST_SHARE_OF_TABLE * rows.len() as f64;
        let layout = if is_dense {
            let block = |own: Range<usize>| {
                let lines = transposed(codes.dense(own.clone()).view(), |code| code);
                CodedRows::new(lines, row_major(known.slice(s![.., own])))
            };
            let size = rows_per_block(columns);
            Layout::Blocks(
                (0..rows.len()).step_by(size).map(|first| block(first..rows.len().min(first + size))).collect(),
            )
        } else {
            Layout::Sparse(Arc::new(SparseCodes::new(&codes)))
        };
        Self {
            map,
            laws,
            noise,
            codes: Arc::new(codes),
            known: Arc::new(known),
            layout,
            rows: rows.len(),
            informative: counts.clone(),
            counts,
            mean_square,
            is_ordered: false,
            carry_over: 0.0,
            signal_ratio: 1.0,
        }
    }

    pub(crate) fn columns(&self) -> usize {
        self.map.width()
    }

    /// Each block, with its rows.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (&CodedRows, Range<usize>)> {
        let blocks = if let Layout::Blocks(blocks) = &self.layout { blocks.as_slice() } else { &[] };
        blocks
            .iter()
            .enumerate()
            .map(|(index, block)| (block, index * blocks[0].len()..index * blocks[0].len() + block.len()))
    }

    /// Whether this is the basic model of a tall table that is complete, or has been completed.
    pub(crate) fn has_eigenbasis_form(&self) -> bool {
        self.noise == NoiseModel::Basic && is_tall(self.rows, self.columns()) && !self.has_gaps()
    }

    pub(crate) fn has_gaps(&self) -> bool {
        !matches!(self.layout, Layout::Summed) && self.codes.len_of_cells() < self.codes.len() * self.columns()
    }

    /// The most components that a signal can have.
    pub(crate) fn most_components(&self) -> usize {
        self.map.rank().min(self.rows + 1 - self.known.nrows().max(1))
    }

    pub(crate) fn noise_floor(&self) -> f64 {
        self.noise.floor(self.mean_square)
    }

    pub(crate) fn threshold(&self) -> f64 {
        detection_threshold(self.rows, self.map.rank())
    }
}
