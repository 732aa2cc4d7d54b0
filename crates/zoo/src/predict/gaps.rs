//! Filling the gaps in rows.

use ndarray::{Array2, ArrayView2, Axis, concatenate};
use stickbreak_samplers::ChainRng;

use crate::error::Error;
use crate::fit::predictor::Predictor;
use crate::linalg::{Rows, row_major};
use crate::numeric::mean;
use crate::predict::family::RowBlock;
use crate::predict::{DRAWS_FOR_MEANS, NewRows, ROWS_AT_ONCE};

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

    /// Gaps x draws, for the gaps of a block on the model's scale.
    fn draw_block(&self, block: &RowBlock, cells: &[(usize, usize)], rng: &mut ChainRng) -> Array2<f64> {
        let mut draws = Vec::with_capacity(DRAWS * cells.len());
        self.family.condition(block, self.spread(POSTERIOR_DRAWS), rng, |model, unknowns, rng| {
            let expected = self.family.expected(model, &unknowns.draw, block.exposure.as_ref());
            for _ in 0..NOISE_DRAWS {
                draws.extend(cells.iter().map(|&cell| self.family.draw_cell(model, cell.1, expected[cell], rng)));
            }
        });
        let mut draws = row_major(Array2::from_shape_vec((DRAWS, cells.len()), draws).expect("one draw per gap").t());
        if let Some(map) = self.family.map() {
            map.obey_dependences(&block.values, cells, &mut draws);
        }
        draws
    }

    /// The same for the gaps of the chosen rows as they were given, in their units.
    fn draw_given(&self, rows: NewRows<'_>, chosen: &[usize], block: &RowBlock, rng: &mut ChainRng) -> Gaps {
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

    pub(crate) fn draw_gaps(&self, rows: NewRows<'_>) -> Result<Gaps, Error> {
        self.check_rows(rows)?;
        Error::limit(
            "the number of gaps to draw",
            rows.values.iter().filter(|value| value.is_nan()).count(),
            MOST_DRAWN_GAPS,
        )?;
        let (partial, _) = rows.partition();
        let blocks = self.in_blocks(rows, &partial, self.rows_with_draws(), |chosen, block, rng| {
            self.draw_given(rows, chosen, &block, rng)
        });
        let draws: Vec<ArrayView2<'_, f64>> = blocks.iter().map(|(_, gaps)| gaps.draws.view()).collect();
        Ok(Gaps {
            cells: blocks.iter().flat_map(|(_, gaps)| gaps.cells.iter().copied()).collect(),
            draws: concatenate(Axis(0), &draws).unwrap_or_else(|_| Array2::zeros((0, DRAWS))),
        })
    }

    /// The posterior mean of every cell of a block, on the model's scale.
    fn mean_block(&self, block: &RowBlock, rng: &mut ChainRng) -> Array2<f64> {
        let mut means = Array2::zeros(block.values.dim());
        if self.has_dependences() {
            let cells = gaps_in(block.values.view(), 0..block.values.nrows());
            let draws = self.draw_block(block, &cells, rng);
            cells.into_iter().enumerate().for_each(|(gap, cell)| means[cell] = mean(draws.line(gap)));
        } else if self.models[0].design.is_empty() {
            // The images of a stack have no unknowns of their own.
            for model in &self.models {
                means.scaled_add(
                    1.0 / self.models.len() as f64,
                    &self.family.expected(model, &Array2::zeros((0, 1)), None),
                );
            }
            block.exposure.iter().for_each(|exposure| means *= exposure);
        } else {
            self.family.condition(block, self.spread(DRAWS_FOR_MEANS), rng, |model, unknowns, _| {
                let expected = self.family.expected(model, unknowns.typical(), block.exposure.as_ref());
                means.scaled_add(1.0 / DRAWS_FOR_MEANS as f64, &expected);
            });
        }
        fill_gaps(block.values.clone(), &means)
    }

    fn has_dependences(&self) -> bool {
        self.family.map().is_some_and(|map| !map.constraints.is_empty())
    }

    pub(crate) fn impute(&self, rows: NewRows<'_>) -> Result<Array2<f64>, Error> {
        self.check_rows(rows)?;
        let (partial, _) = rows.partition();
        let size = if self.has_dependences() { self.rows_with_draws() } else { ROWS_AT_ONCE };
        let mut filled = row_major(rows.values);
        for (chosen, means) in
            self.in_blocks(rows, &partial, size, |_, block, rng| self.family.restore(self.mean_block(&block, rng)))
        {
            for (index, &row) in chosen.iter().enumerate() {
                let cells = filled.line_mut(row).iter_mut().zip(means.line(index));
                cells.filter(|(cell, _)| cell.is_nan()).for_each(|(cell, mean)| *cell = *mean);
            }
        }
        Ok(filled)
    }

    pub(crate) fn impute_with_intervals(&self, rows: NewRows<'_>, level: f64) -> Result<Imputation, Error> {
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::Setting(format!(
                "an interval's level must be between 0 and 1, such as 0.9, not {level}"
            )));
        }
        let mean = self.impute(rows)?;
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

fn fill_gaps(mut values: Array2<f64>, fillers: &Array2<f64>) -> Array2<f64> {
    values.zip_mut_with(fillers, |value, filler| *value = if value.is_nan() { *filler } else { *value });
    values
}
