//! Passes over the cells of counts, a block of lines at a time, in whichever precision the counts allow.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use crate::data::sparse_counts::StoredCounts;
use crate::data::sparse_rows::Lists;
use crate::family::counts::{CountFamily, CountNoises, with_law};
use crate::gibbs::counts::tiles::Shared;
use crate::gibbs::plane::Plane;
use crate::linalg::Real;
use crate::parallel::{CELLS_IN_CACHE, split};
use crate::signal::factors::Side;

/// Single precision is used while its rounding error in the whole log likelihood is estimated at under this. The error
/// changes with the last bits of the unknowns, so it favours no region; it only blurs a few Metropolis decisions.
const MOST_ROUNDING_ERROR: f64 = 0.25;

/// Consecutive runs of lines whose cells fit the cache together, yet make a matrix product worth its set-up.
pub(crate) fn blocks(lines: Range<usize>, width: usize) -> impl Iterator<Item = Range<usize>> {
    /// The lines that a product wants, and those that it gets when so many would be over [`MOST_CELLS`].
    const LINES: [usize; 2] = [64, 16];
    const MOST_CELLS: usize = 1 << 22;
    let fewest = (MOST_CELLS / width.max(1)).clamp(LINES[1], LINES[0]);
    let count = lines.len().div_ceil((CELLS_IN_CACHE / width.max(1)).max(fewest));
    split(lines, count)
}

/// The counts line by line along one side, with their family.
pub(crate) struct CountLines {
    side: Side,
    family: CountFamily,
    store: Precision,
}

enum Precision {
    Single(StoredCounts<f32>),
    Double(StoredCounts),
}

/// The lines of one side as regressions: each one's linear predictors are `offsets`ᵀ times its known values plus
/// `design`ᵀ times its unknowns.
#[derive(Clone, Copy)]
pub(crate) struct LineModel<'a> {
    pub(crate) design: &'a Array2<f64>,
    pub(crate) offsets: &'a Array2<f64>,
    /// Known vectors x lines.
    pub(crate) known: &'a Array2<f64>,
    pub(crate) noises: &'a CountNoises,
    /// For each line, the cells to take for gaps.
    pub(crate) strays: Option<&'a Lists>,
}

impl CountLines {
    pub(crate) fn new(counts: &StoredCounts, side: Side, family: CountFamily) -> Self {
        // A term is the difference of two products of about y·ln y, and 1 + √√y is within a factor of 2 of that ln y.
        let size = counts.total(|value| (value * (1.0 + value.sqrt().sqrt())).powi(2)).sqrt();
        let is_single = size * f32::EPSILON.wide() < MOST_ROUNDING_ERROR;
        Self {
            side,
            family,
            store: if is_single { Precision::Single(counts.to_single()) } else { Precision::Double(counts.clone()) },
        }
    }

    pub(crate) fn under<'a>(&'a self, model: LineModel<'a>) -> Box<dyn Passes + 'a> {
        with_law!(self.family, Law => match &self.store {
            Precision::Single(counts) => Box::new(Shared::<_, Law>::new(counts, self.side, model)),
            Precision::Double(counts) => Box::new(Shared::<_, Law>::new(counts, self.side, model)),
        })
    }
}

/// A function of a cell.
#[derive(Clone, Copy)]
pub(crate) enum CellValue {
    Term,
    Score,
    Curvature,
    Information,
    /// The count itself; −1 in a gap.
    Count,
    /// The logarithm of the count over its mean, each with a pseudocount, cut off at this size.
    LogRatio(f64),
}

/// Added to a count and to its mean, so that zeros have a logarithm.
pub(crate) const PSEUDOCOUNT: f64 = 0.5;

/// Counts under one model, which threads share.
pub(crate) trait Passes: Sync {
    fn pass(&self) -> Box<dyn Pass + '_>;
}

/// Work on the lines in focus. Unknowns are components x those lines. Log likelihoods lack their normalising terms.
pub(crate) trait Pass {
    /// Chooses the lines, in rising order.
    fn focus(&mut self, lines: &[usize]);

    /// Sets the lines' unknowns, for the calls that take none.
    fn set(&mut self, unknowns: ArrayView2<'_, f64>);

    /// The gradient of the log likelihood. Each line's own is added to `densities`.
    fn gradient(&mut self, unknowns: ArrayView2<'_, f64>, densities: Option<&mut [f64]>) -> Array2<f64>;

    /// Each line's log likelihood under each of some noises.
    fn terms(&mut self, noises: &[CountNoises]) -> Vec<Vec<f64>>;

    /// Works out some functions of each cell. The calls that follow name one by its place among them.
    fn evaluate(&mut self, functions: &[CellValue]);

    /// The product of a function's values with vectors over a line's cells, as vectors x lines.
    fn along(&self, function: usize, vectors: &Array2<f64>) -> Array2<f64>;

    /// Their product with vectors over the lines, as vectors x cells.
    fn across(&self, function: usize, vectors: &Array2<f64>) -> Array2<f64>;

    /// Those of one line.
    fn read(&self, function: usize, line: usize, values: &mut Vec<f64>);

    /// Copies them to the short lines of a plane, from `first` on.
    fn store(&self, function: usize, plane: &mut Plane, first: usize);
}

#[cfg(test)]
mod tests {
    use stickbreak_model::distributions::random::negative_binomial;
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::data::layer::Layer;
    use crate::linalg::product;
    use crate::numeric::normals;

    #[test]
    fn single_precision_gives_the_likelihood_ratios_of_double_on_large_counts() {
        let rng = &mut chain_rng(1, 0);
        let (design, unknowns) = (normals((2, 120), rng) * 0.2, normals((2, 1500), rng));
        let means = (product(unknowns.t(), design.view()) + 6.0).exp();
        let counts = StoredCounts::Dense(
            [Layer::of_table(means.mapv(|mean| negative_binomial(mean, 50.0, rng)).view(), None)].into(),
        );
        let single = CountLines::new(&counts, Side::Rows, CountFamily::NegativeBinomial);
        assert!(matches!(single.store, Precision::Single(_)));
        let double = CountLines { store: Precision::Double(counts), ..single };

        let noise = |step: u8| CountNoises::new(vec![(0.02 + 1e-5 * f32::from(step)).into()], None);
        let noises: Vec<CountNoises> = (0..20).map(noise).collect();
        let (offsets, known) = (&Array2::from_elem((1, 120), 6.0), &Array2::ones((1, 1500)));
        let [single, double] = [single, double].map(|lines| {
            let passes = lines.under(LineModel { design: &design, offsets, known, noises: &noises[0], strays: None });
            let mut pass = passes.pass();
            pass.focus(&(0..1500).collect::<Vec<_>>());
            pass.set(unknowns.view());
            pass.terms(&noises).iter().map(|terms| terms.iter().sum()).collect::<Vec<f64>>()
        });
        for (own, exact) in single.iter().zip(&double) {
            assert!(((own - single[0]) - (exact - double[0])).abs() < MOST_ROUNDING_ERROR, "{own} and {exact}");
        }
    }
}
