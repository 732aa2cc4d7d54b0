//! The step that one block of rows takes by itself: it redraws its gaps, its other latent cells and its weights.
//!
//! The rows' unknowns are integrated out throughout, so a column with little noise moves as freely as any other.

use std::sync::OnceLock;

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, s};
use stickbreak_autodiff::kernels::axpy;

use crate::data::sparse_rows::{Lists, Shorter};
use crate::family::latent::{ColumnCells, ColumnLaw};
use crate::family::outliers::{Contamination, KindCounts, Outliers};
use crate::gibbs::normal::rows::RowPosterior;
use crate::linalg::{Metric, Rows, add_product, combine, gram, product, row_major, scale_rows, transposed};
use crate::numeric::gamma;
use crate::parallel::CELLS_IN_CACHE;
use crate::row_rng::RowStreams;

/// The columns whose conditional means one matrix product serves.
const PANEL: usize = 16;
/// If under one in this many of a column's cells change, as strays do, each is followed by itself.
const FEW_CHANGES: usize = 16;

/// How many rows of this width make a block.
pub(crate) fn rows_per_block(columns: usize) -> usize {
    (CELLS_IN_CACHE / columns.max(1)).clamp(32, 256).next_multiple_of(8)
}

/// The weight of a row that has this many values and this squared Mahalanobis distance.
pub(crate) fn draw_weight(shape: f64, count: f64, square: f64, rng: &mut impl rand::Rng) -> f64 {
    (gamma(shape + 0.5 * count, rng) / (shape + 0.5 * square)).max(1e-100)
}

/// Some rows as the families see them.
#[derive(Clone)]
pub(crate) struct CodedRows {
    /// Columns x rows, with NaN in the gaps.
    pub(crate) codes: Array2<f64>,
    /// Known vectors x rows.
    pub(crate) known: Array2<f64>,
    /// What each cell inherits from the one above it.
    pub(crate) carried: Option<Array2<f64>>,
    /// The number of values in each row.
    pub(crate) counts: Vec<f64>,
    /// The rows that have gaps, from the fewest to the most.
    pub(super) gap_rows: Vec<usize>,
    /// The cells of those rows.
    pub(super) lists: Shorter,
    /// The column of each gap, and the place of its row among those.
    pub(super) gaps: Vec<[u32; 2]>,
}

/// One draw of what a block leaves unknown.
#[derive(Clone)]
pub(crate) struct LatentRows {
    /// Columns x rows.
    pub(crate) values: Array2<f64>,
    /// What divides each row's covariance.
    pub(crate) weights: Vec<f64>,
}

impl CodedRows {
    /// From codes as columns x rows.
    pub(crate) fn new(codes: Array2<f64>, known: Array2<f64>) -> Self {
        let (columns, rows) = codes.dim();
        let mut counts = vec![0.0; rows];
        for line in codes.flat().chunks_exact(rows.max(1)) {
            counts.iter_mut().zip(line).for_each(|(count, code)| *count += if code.is_nan() { 0.0 } else { 1.0 });
        }
        let mut gap_rows: Vec<usize> = (0..rows).filter(|&row| counts[row] < columns as f64).collect();
        gap_rows.sort_by_key(|&row| columns - counts[row] as usize);
        let (mut absent, mut gaps) = (Lists::new(), Vec::new());
        for (place, &row) in gap_rows.iter().enumerate() {
            let first = gaps.len();
            let cells = codes.flat()[row..].iter().step_by(rows).zip(0..);
            gaps.extend(cells.filter(|(code, _)| code.is_nan()).map(|(_, column)| [column, place as u32]));
            absent.push(gaps[first..].iter().map(|gap| gap[0]));
        }
        let mut lists = absent.shorter(columns);
        lists.complements.iter_mut().for_each(|is_complement| *is_complement = !*is_complement);
        Self { codes, known, carried: None, counts, gap_rows, lists, gaps }
    }

    /// From rows x columns in the data's units.
    pub(crate) fn encode(values: ArrayView2<'_, f64>, laws: &[ColumnLaw], known: Array2<f64>) -> Self {
        let mut codes = transposed(values, |value| value);
        laws.iter().enumerate().for_each(|(column, law)| law.encode_all(codes.line_mut(column)));
        Self::new(codes, known)
    }

    pub(crate) fn len(&self) -> usize {
        self.counts.len()
    }

    /// The number of a row's gaps.
    pub(super) fn lacking(&self, row: usize) -> usize {
        self.codes.nrows() - self.counts[row] as usize
    }

    /// The column and the row of each gap. Those of a row are together.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = [usize; 2]> {
        self.gaps.iter().map(|&[column, place]| [column as usize, self.gap_rows[place as usize]])
    }

    /// Latent values to start from. If `is_robust`, none is far out.
    pub(crate) fn start(&self, laws: &[ColumnLaw], is_robust: bool) -> LatentRows {
        let mut values = self.codes.clone();
        for (column, law) in laws.iter().enumerate().filter(|_| is_robust) {
            law.start_all(values.line_mut(column));
        }
        self.gaps().for_each(|gap| values[gap] = 0.0);
        LatentRows { values, weights: vec![1.0; self.len()] }
    }

    /// Lets each row inherit a share of the latent values of the one before. `known` is as the rows have it without.
    pub(crate) fn carry_over(
        &mut self,
        share: f64,
        [latents, known]: [ArrayView2<'_, f64>; 2],
        before: Option<[ArrayView1<'_, f64>; 2]>,
    ) {
        let shifted = |lines: ArrayView2<'_, f64>, which: usize| {
            let mut shifted = Array2::zeros(lines.dim());
            shifted.slice_mut(s![.., 1..]).assign(&lines.slice(s![.., ..-1]));
            before.iter().for_each(|before| shifted.column_mut(0).assign(&before[which]));
            shifted * share
        };
        self.known = row_major(known) - shifted(known, 1);
        self.carried = (share != 0.0).then(|| shifted(latents, 0));
    }

    /// Writes the known vectors and then the columns, as lines in which every row has the same law.
    pub(crate) fn write_weighted(&self, latents: &LatentRows, mut lines: ArrayViewMut2<'_, f64>) {
        let (roots, known) =
            (latents.weights.iter().map(|weight| weight.sqrt()).collect::<Vec<_>>(), self.known.nrows());
        for (index, line) in lines.rows_mut().into_iter().enumerate() {
            let line = line.into_slice().expect("lines are contiguous");
            line.copy_from_slice(if index < known {
                self.known.line(index)
            } else {
                latents.values.line(index - known)
            });
            if let Some(carried) = self.carried.as_ref().filter(|_| index >= known) {
                axpy(-1.0, carried.line(index - known), line);
            }
            line.iter_mut().zip(&roots).for_each(|(value, root)| *value *= root);
        }
    }
}

/// The law of a latent row under one draw of the parameters.
pub(crate) struct RowLaw {
    pub(crate) posterior: RowPosterior,
    pub(crate) outliers: Option<Outliers>,
    pub(super) metric: Metric<'static>,
    /// V, as columns x unknowns. In units of noise, the precision matrix of a row is I − V·Vᵀ.
    pub(super) explained: Array2<f64>,
    /// V·Vᵀ, once some gaps have needed it, and its diagonal blocks.
    pub(super) overlaps: OnceLock<Array2<f64>>,
    panels: Vec<Array2<f64>>,
}

impl RowLaw {
    pub(crate) fn new(posterior: RowPosterior, outliers: Option<Outliers>) -> Self {
        let metric = Metric::shared(posterior.information.clone());
        let explained = transposed(metric.whiten(posterior.design.clone()).view(), |value| value);
        let panels = explained.axis_chunks_iter(Axis(0), PANEL).map(gram).collect();
        Self { posterior, outliers, metric, explained, overlaps: OnceLock::new(), panels }
    }

    pub(crate) fn row_shape(&self) -> Option<f64> {
        self.outliers.as_ref().and_then(|outliers| outliers.row_shape)
    }

    /// What is known of each cell's mean before its row's unknowns, as columns x rows.
    pub(super) fn baseline(&self, rows: &CodedRows) -> Array2<f64> {
        let baseline = product(self.posterior.offsets.t(), rows.known.view());
        rows.carried.iter().fold(baseline, |baseline, carried| baseline + carried)
    }

    /// Latent values less their baseline, in units of noise.
    pub(super) fn standardised(&self, baseline: Array2<f64>, values: &Array2<f64>) -> Array2<f64> {
        scale_rows(
            combine(baseline, values, |baseline, value| value - baseline),
            self.posterior.inverse_sds.iter().copied(),
        )
    }

    /// What the signal cannot explain of some latent rows, with nothing carried over, in units of noise.
    pub(crate) fn residuals(&self, known: ArrayView2<'_, f64>, values: &Array2<f64>) -> Array2<f64> {
        let mut residuals = self.standardised(product(self.posterior.offsets.t(), known), values);
        let whitened = product(self.explained.t(), residuals.view());
        add_product(&mut residuals, -1.0, self.explained.view(), whitened.view());
        residuals
    }

    /// Goes through the columns, and gives `redraw` each one's cells, with their laws given the rest of their rows,
    /// and its latent values to change.
    pub(crate) fn for_each_column(
        &self,
        rows: &CodedRows,
        latents: &mut LatentRows,
        mut redraw: impl FnMut(usize, ColumnCells<'_>, &mut [f64]),
    ) {
        let (standard, count) = (self.standardised(self.baseline(rows), &latents.values), rows.len());
        let mut whitened = product(self.explained.t(), standard.view());
        let scales: Vec<f64> = latents.weights.iter().map(|weight| weight.sqrt().recip()).collect();
        let [mut means, mut sds] = [(); 2].map(|()| vec![0.0; count]);
        for (first, panel) in (0..).step_by(PANEL).zip(&self.panels) {
            let (own, size) = (s![first..first + panel.nrows(), ..], panel.nrows());
            // The precision matrix times each row, which each change of a cell updates.
            let mut pulls = row_major(standard.slice(own));
            add_product(&mut pulls, -1.0, self.explained.slice(own), whitened.view());
            let (mut changes, mut is_changed) = (Array2::zeros((size, count)), false);
            for place in 0..size {
                let (column, precision) = (first + place, (1.0 - panel[[place, place]]).max(1e-12));
                let (inverse_sd, values) = (self.posterior.inverse_sds[column], latents.values.line_mut(column));
                let change = changes.line_mut(place);
                change.copy_from_slice(values);
                means.copy_from_slice(values);
                axpy(-(precision * inverse_sd).recip(), pulls.line(place), &mut means);
                let sd = (precision.sqrt() * inverse_sd).recip();
                sds.iter_mut().zip(&scales).for_each(|(own, scale)| *own = sd * scale);
                redraw(column, ColumnCells { codes: rows.codes.line(column), means: &means, sds: &sds }, values);

                change.iter_mut().zip(&*values).for_each(|(change, value)| *change = (value - *change) * inverse_sd);
                let changed = change.iter().filter(|change| **change != 0.0).count();
                if changed * FEW_CHANGES > count {
                    is_changed = true;
                    (place + 1..size).for_each(|later| axpy(-panel[[place, later]], change, pulls.line_mut(later)));
                } else if changed > 0 {
                    for (row, change) in change.iter_mut().enumerate().filter(|(_, change)| **change != 0.0) {
                        let change = std::mem::take(change);
                        pulls.column_mut(row).scaled_add(-change, &panel.row(place));
                        whitened.column_mut(row).scaled_add(change, &self.explained.row(column));
                    }
                }
            }
            if is_changed {
                add_product(&mut whitened, 1.0, self.explained.slice(own).t(), changes.view());
            }
        }
    }

    /// Redraws every latent cell that is not a gap, and returns each column's kinds of cell.
    pub(crate) fn redraw(
        &self,
        laws: &[ColumnLaw],
        rows: &CodedRows,
        latents: &mut LatentRows,
        streams: &mut RowStreams,
    ) -> Vec<KindCounts> {
        let mut counts = Vec::with_capacity(laws.len());
        self.for_each_column(rows, latents, |column, cells, values| {
            counts.push(laws[column].redraw(cells, Contamination::of(self.outliers.as_ref(), column), streams, values));
        });
        counts
    }
}
