//! Filling the gaps in rows.

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use rand::RngExt;
use stickbreak_autodiff::kernels::{inline, vectorized};
use stickbreak_samplers::{ChainRng, chain_rng};

use crate::error::Error;
use crate::family::outliers::Contamination;
use crate::fit::predictor::Predictor;
use crate::linalg::{Rows, add_product, product, row_major};
use crate::numeric::mean;
use crate::parallel::split;
use crate::predict::family::RowBlock;
use crate::predict::latent::FOLLOWED_DRAWS;
use crate::predict::{CheckedRows, Query, ROWS_AT_ONCE};

/// Predictive draws of each gap: so many posterior draws, and so many draws of the noise for each.
const POSTERIOR_DRAWS: usize = 250;
const NOISE_DRAWS: usize = 2;
const DRAWS: usize = POSTERIOR_DRAWS * NOISE_DRAWS;
/// The cells whose draws are held at one time.
const CELLS_AT_ONCE: usize = 8192;
const MOST_DRAWN_GAPS: usize = 1 << 21;

/// Rows with their gaps filled. At an observed cell, all three hold its value.
#[derive(Debug, Clone, PartialEq)]
pub struct Imputation {
    /// The posterior means.
    pub mean: Array2<f64>,
    /// The lower ends of the predictive intervals; NaN where a column had under two values to learn from.
    pub lower: Array2<f64>,
    /// Their upper ends.
    pub upper: Array2<f64>,
}

/// Predictive draws of the gaps in some rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Gaps {
    /// The row and column of each gap, row by row.
    pub cells: Vec<(usize, usize)>,
    /// Gaps x draws. A column is a joint draw of all the gaps.
    pub draws: Array2<f64>,
}

fn gaps_in(values: ArrayView2<'_, f64>, rows: impl Iterator<Item = usize>) -> Vec<(usize, usize)> {
    let cells = rows.flat_map(|row| (0..values.ncols()).map(move |column| (row, column)));
    cells.filter(|&cell| values[cell].is_nan()).collect()
}

impl Predictor {
    fn rows_with_draws(&self) -> usize {
        (CELLS_AT_ONCE / self.columns()).clamp(1, ROWS_AT_ONCE)
    }

    /// Gaps x draws, for the gaps of a block in the model's columns.
    fn draw_block(&self, block: &RowBlock, cells: &[(usize, usize)], rng: &mut ChainRng) -> Array2<f64> {
        let mut draws = Vec::with_capacity(DRAWS * cells.len());
        self.condition(block, POSTERIOR_DRAWS, rng, |model, unknowns, rng| {
            let (centres, law) = (self.centres(model, &unknowns.draw, &block.known), self.predicted_cell(model, true));
            for _ in 0..NOISE_DRAWS {
                draws.extend(
                    cells.iter().map(|&cell| {
                        law.draw(cell.1, centres[cell], block.exposure(cell) * unknowns.scale(cell.0), rng)
                    }),
                );
            }
        });
        let mut draws = row_major(Array2::from_shape_vec((DRAWS, cells.len()), draws).expect("one draw per gap").t());
        if let Some(map) = self.family.map() {
            let laws = self.laws();
            map.obey_dependences(&block.codes(&laws), cells, &mut draws);
            for (gap, &(_, column)) in cells.iter().enumerate() {
                let shares = self.mean_shares(column);
                draws
                    .line_mut(gap)
                    .iter_mut()
                    .for_each(|draw| *draw = laws[column].decode(*draw, shares, rng.random()));
            }
        }
        draws
    }

    /// The posterior mean of a real column's shares of stand-ins.
    fn mean_shares(&self, column: usize) -> Contamination {
        let mut ends = [0.0; 2];
        for outliers in self.spread(FOLLOWED_DRAWS).filter_map(|model| model.outliers.as_ref()) {
            ends = [0, 1].map(|end| ends[end] + outliers.end_shares[column][end] / FOLLOWED_DRAWS as f64);
        }
        Contamination { stray: 0.0, ends }
    }

    /// The same for the gaps of the chosen rows as they were given, in their units.
    fn draw_given(&self, rows: &CheckedRows<'_>, chosen: &[usize], block: &RowBlock, rng: &mut ChainRng) -> Gaps {
        let modelled = gaps_in(block.values.view(), 0..chosen.len());
        let draws = self.draw_block(block, &modelled, rng);
        let cells = gaps_in(rows.values, chosen.iter().copied());
        let Some(map) = self.family.map() else { return Gaps { cells, draws } };
        let mut restored = Array2::zeros((cells.len(), DRAWS));
        for (index, &(row, column)) in cells.iter().enumerate() {
            let (column, row) = (map.columns[column], chosen.partition_point(|&earlier| earlier < row));
            let target = restored.line_mut(index);
            match column.source.map(|source| (source, modelled.binary_search(&(row, source)))) {
                Some((_, Ok(gap))) => target.copy_from_slice(draws.line(gap)),
                Some((source, Err(_))) => target.fill(block.values[[row, source]]),
                None => {}
            }
            target.iter_mut().for_each(|value| *value = column.centre + column.unit * *value);
        }
        Gaps { cells, draws: restored }
    }

    pub(crate) fn draw_gaps(&self, query: Query<'_>) -> Result<Gaps, Error> {
        let rows = &self.check_rows(query)?;
        Error::limit(
            "the number of gaps to draw",
            rows.values.iter().filter(|value| value.is_nan()).count(),
            MOST_DRAWN_GAPS,
        )?;
        Ok(self.map_gaps(rows, DRAWS, |chosen, block, rng| self.draw_given(rows, chosen, &block, rng)))
    }

    pub(crate) fn impute_draws(&self, query: Query<'_>, count: usize, seed: u64) -> Result<Gaps, Error> {
        if !(1..=POSTERIOR_DRAWS).contains(&count) {
            return Err(Error::Setting(format!("there can be 1 to {POSTERIOR_DRAWS} imputations, not {count}")));
        }
        let rows = &self.check_rows(query)?;
        let kept: Vec<usize> = (0..count).map(|index| (2 * index + 1) * DRAWS / (2 * count)).collect();
        Ok(self.map_gaps(rows, count, |chosen, block, _| {
            let Gaps { cells, draws } = self.draw_given(rows, chosen, &block, &mut chain_rng(seed, chosen[0]));
            Gaps { cells, draws: draws.select(Axis(1), &kept) }
        }))
    }

    /// Joins the `count` draws that `draw` gives of the gaps of each block.
    fn map_gaps(
        &self,
        rows: &CheckedRows<'_>,
        count: usize,
        draw: impl Fn(&[usize], RowBlock, &mut ChainRng) -> Gaps + Sync,
    ) -> Gaps {
        let (partial, _) = rows.partition();
        let blocks = self.in_blocks(rows, &partial, self.rows_with_draws(), draw);
        let draws: Vec<ArrayView2<'_, f64>> = blocks.iter().map(|(_, gaps)| gaps.draws.view()).collect();
        Gaps {
            cells: blocks.iter().flat_map(|(_, gaps)| gaps.cells.iter().copied()).collect(),
            draws: concatenate(Axis(0), &draws).unwrap_or_else(|_| Array2::zeros((0, count))),
        }
    }

    /// A block of real values with each gap's posterior mean, from the mean and the variance of its latent value.
    fn fill_reals(&self, block: &RowBlock, rng: &mut ChainRng) -> Array2<f64> {
        /// The columns whose sums over the draws stay in the cache together.
        const COLUMNS_AT_ONCE: usize = 48;
        let (laws, mut draws, (rows, columns)) = (self.laws(), Vec::new(), block.values.dim());
        self.condition(block, self.draws_for_means(), rng, |model, unknowns, _| {
            let scales: Vec<f64> = (0..rows).map(|row| unknowns.scale(row).powi(2)).collect();
            let (typical, deviations) = (unknowns.typical().clone(), &unknowns.draw - unknowns.typical());
            draws.push((model, model.offsets(), [typical, deviations], scales));
        });
        let (mut filled, share) = (block.values.clone(), (draws.len() as f64).recip());
        for own in split(0..columns, columns.div_ceil(COLUMNS_AT_ONCE)) {
            let [mut sums, mut squares] = [(); 2].map(|()| Array2::zeros((own.len(), rows)));
            for (model, offsets, unknowns, scales) in &draws {
                let design = row_major(model.design.slice(s![.., own.clone()]));
                let [mut means, deviations] = unknowns.each_ref().map(|unknowns| product(design.t(), unknowns.view()));
                add_product(&mut means, 1.0, offsets.slice(s![.., own.clone()]).t(), block.known.view());
                vectorized(
                    #[inline(always)]
                    || {
                        inline::axpy(1.0, means.flat(), sums.flat_mut());
                        inline::add_product(means.flat(), means.flat(), squares.flat_mut());
                        inline::add_product(deviations.flat(), deviations.flat(), squares.flat_mut());
                        for (place, column) in own.clone().enumerate() {
                            inline::axpy(model.noise[column], scales, squares.line_mut(place));
                        }
                    },
                );
            }
            for (place, column) in own.enumerate() {
                let shares = self.mean_shares(column);
                for row in (0..rows).filter(|&row| block.values[[row, column]].is_nan()) {
                    let [mean, square] = [&sums, &squares].map(|all| share * all[[place, row]]);
                    filled[[row, column]] =
                        laws[column].expected(mean, (square - mean * mean).max(1e-300).sqrt(), shares);
                }
            }
        }
        filled
    }

    fn count_means(&self, block: &RowBlock, cells: &[(usize, usize)], rng: &mut ChainRng) -> Vec<f64> {
        // The images of a stack have no unknowns of their own, so one row serves all.
        let is_stack = self.models[0].design.is_empty();
        // With dispersions by column a mean can have a long upper tail, and needs every draw. A large fit keeps few.
        let count = match self.models[0].outliers {
            _ if is_stack => self.models.len(),
            Some(_) => self.models.len().max(FOLLOWED_DRAWS),
            None => self.draws_for_means(),
        };
        let mut means = vec![[0.0; 2]; cells.len()];
        let one = Array2::ones((1, 1));
        self.condition(block, count, rng, |model, unknowns, _| {
            let centres = if is_stack {
                self.centres(model, &Array2::zeros((0, 1)), &one)
            } else {
                self.centres(model, &unknowns.draw, &block.known)
            };
            let law = self.predicted_cell(model, true);
            for (&cell, [usual, chance]) in cells.iter().zip(&mut means) {
                let centre = centres[[if is_stack { 0 } else { cell.0 }, cell.1]];
                *usual += law.moments(cell.1, centre, block.exposure(cell))[0] / count as f64;
                *chance += law.stray_chance(cell.1) / count as f64;
            }
        });
        let law = self.predicted_cell(&self.models[0], true);
        cells.iter().zip(means).map(|(cell, [usual, chance])| law.mean_with_strays(cell.1, usual, chance)).collect()
    }

    /// A block with each gap filled by its posterior mean, in the data's columns.
    fn mean_block(&self, block: RowBlock, rng: &mut ChainRng) -> Array2<f64> {
        let map = self.family.map();
        if let Some(map) = map.filter(|_| !self.has_dependences()) {
            return map.restore(&self.fill_reals(&block, rng));
        }
        let cells = gaps_in(block.values.view(), 0..block.values.nrows());
        let means = match map {
            None => self.count_means(&block, &cells, rng),
            Some(_) => self.draw_block(&block, &cells, rng).flat().chunks(DRAWS).map(mean).collect(),
        };
        let mut filled = block.values;
        cells.into_iter().zip(means).for_each(|(cell, mean)| filled[cell] = mean);
        map.map(|map| map.restore(&filled)).unwrap_or(filled)
    }

    fn has_dependences(&self) -> bool {
        self.family.map().is_some_and(|map| !map.constraints.is_empty())
    }

    pub(crate) fn impute(&self, query: Query<'_>) -> Result<Array2<f64>, Error> {
        let rows = &self.check_rows(query)?;
        let (partial, _) = rows.partition();
        let size = if self.has_dependences() { self.rows_with_draws() } else { ROWS_AT_ONCE };
        let mut filled = row_major(rows.values);
        for (chosen, means) in self.in_blocks(rows, &partial, size, |_, block, rng| self.mean_block(block, rng)) {
            for (index, &row) in chosen.iter().enumerate() {
                let cells = filled.line_mut(row).iter_mut().zip(means.line(index));
                cells.filter(|(cell, _)| cell.is_nan()).for_each(|(cell, mean)| *cell = *mean);
            }
        }
        Ok(filled)
    }

    pub(crate) fn impute_with_intervals(&self, query: Query<'_>, level: f64) -> Result<Imputation, Error> {
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::Setting(format!(
                "an interval's level must be between 0 and 1, such as 0.9, not {level}"
            )));
        }
        let (mean, rows) = (self.impute(query)?, &self.check_rows(query)?);
        // Between the r-th smallest and the r-th largest of n draws, a further one falls with chance 1 - 2r / (n + 1).
        let outside = ((0.5 * (1.0 - level) * (DRAWS + 1) as f64).round() as usize).clamp(1, DRAWS / 2) - 1;
        let (partial, _) = rows.partition();
        let blocks = self.in_blocks(rows, &partial, self.rows_with_draws(), |chosen, block, rng| {
            let Gaps { cells, mut draws } = self.draw_given(rows, chosen, &block, rng);
            let ends = |(gap, cell)| {
                (
                    cell,
                    [outside, DRAWS - 1 - outside]
                        .map(|rank| *draws.line_mut(gap).select_nth_unstable_by(rank, f64::total_cmp).1),
                )
            };
            cells.into_iter().enumerate().map(ends).collect::<Vec<((usize, usize), [f64; 2])>>()
        });
        let (mut lower, mut upper) = (mean.clone(), mean.clone());
        for (cell, ends) in blocks.into_iter().flat_map(|(_, ends)| ends) {
            [lower[cell], upper[cell]] = ends;
        }
        Ok(Imputation { mean, lower, upper })
    }
}
