//! Negative binomial counts among which are dropouts and strays.
//!
//! With its column's chance π a cell is a dropout, and is 0. Otherwise, with its column's chance ε, it is a stray: a
//! positive count from a broad law that ignores the mean. A fit draws both, and then takes them for gaps. For
//! new rows, dropouts are summed out of each cell's term.

use std::sync::LazyLock;

use rand::RngExt;
use stickbreak_autodiff::kernels::{ln_in_place, vectorized};
use stickbreak_samplers::ChainRng;

use crate::family::counts::{CountCell, CountLaw};
use crate::family::negative_binomial::{NegativeBinomial, log_risings};
use crate::family::outliers::{Contamination, Outliers};
use crate::linalg::Real;

/// The columns' π are Beta(1, b), and so are their ε. For each, the mean and the sd of the normal prior on ln b.
pub(crate) const RARITY_PRIORS: [[f64; 2]; 2] = [[4.0, 2.0], [5.0, 2.0]];
/// Counts under this have their terms in a table.
const TABULATED: usize = 4096;

pub(crate) struct WithDropouts;

/// The odds that a cell follows the negative binomial, against its being a dropout.
pub(crate) fn keep_odds(Contamination { stray, ends: [dropout, _] }: Contamination) -> f64 {
    (1.0 - dropout) * (1.0 - stray) / dropout.max(1e-20)
}

/// The odds that a zero is not a dropout.
#[inline(always)]
fn odds_of_zero<T: Real>(cell: CountCell<T>) -> T {
    cell.keep_odds * NegativeBinomial::term(cell).vector_exp()
}

/// The chance that a cell is not a dropout.
#[inline(always)]
fn trust<T: Real>(cell: CountCell<T>) -> T {
    let odds = odds_of_zero(cell);
    if cell.sum == T::zero() { odds / (T::one() + odds) } else { T::one() }
}

impl CountLaw for WithDropouts {
    #[inline(always)]
    fn term<T: Real>(cell: CountCell<T>) -> T {
        let (of_zero, other) = (cell.count * odds_of_zero(cell).vector_ln_1p(), NegativeBinomial::term(cell));
        if cell.sum == T::zero() { of_zero } else { other }
    }

    #[inline(always)]
    fn score<T: Real>(cell: CountCell<T>) -> T {
        let odds = odds_of_zero(cell);
        let (kept, all) = if cell.sum == T::zero() { (odds, T::one() + odds) } else { (T::one(), T::one()) };
        kept * (cell.sum - cell.count * cell.mean) / (all * cell.dispersion.mul_add(cell.mean, T::one()))
    }

    #[inline(always)]
    fn curvature<T: Real>(cell: CountCell<T>) -> T {
        trust(cell) * NegativeBinomial::curvature(cell)
    }

    #[inline(always)]
    fn information<T: Real>(cell: CountCell<T>) -> T {
        cell.keep_odds / (T::one() + cell.keep_odds) * NegativeBinomial::information(cell)
    }

    fn moments(mean: f64, exposure: f64, dispersion: f64, dropout: f64) -> [f64; 2] {
        let [mean, variance] = NegativeBinomial::moments(mean, exposure, dispersion, 0.0);
        [mean, variance + dropout * mean * mean].map(|moment| (1.0 - dropout) * moment)
    }

    fn draw(mean: f64, exposure: f64, dispersion: f64, dropout: f64, rng: &mut ChainRng) -> f64 {
        if rng.random::<f64>() < dropout { 0.0 } else { NegativeBinomial::draw(mean, exposure, dispersion, 0.0, rng) }
    }

    /// Given that the cell is not a stray.
    fn log_chance(term: f64, cell: CountCell<f64>) -> f64 {
        let log_odds =
            if cell.sum == 0.0 { term } else { NegativeBinomial::log_chance(term, cell) + cell.keep_odds.ln() };
        log_odds - cell.keep_odds.ln_1p()
    }
}

static LOG_FACTORIALS: LazyLock<Vec<f64>> =
    LazyLock::new(|| (0..TABULATED).map(|value| libm::lgamma(value as f64 + 1.0)).collect());

/// Turns the negative binomial terms of one column's cells into the chance that each is a stray or, if it is 0, a dropout.
/// No value may be NaN.
pub(crate) fn doubt_cells(values: &[f64], terms: &mut [f64], dispersion: f64, outliers: &Outliers, column: usize) {
    let (shares, law) = (Contamination::of(Some(outliers), column), outliers.stray_law(column));
    let largest = vectorized(
        #[inline(always)]
        // Whole numbers keep their order as bits, and their greatest is found in vector lanes.
        || f32::from_bits(values.iter().map(|&value| (value as f32).to_bits() as i32).fold(0, i32::max) as u32),
    );
    let tabulated = (largest as usize + 1).min(TABULATED).min(values.len().max(16));
    let mut counts: Vec<f64> = (0..tabulated).map(|value| value as f64).collect();
    if largest as usize >= tabulated {
        counts.extend(values.iter().filter(|value| **value >= tabulated as f64));
    }
    // The log odds of a stray, for a count whose term is 0.
    let prior = shares.stray / (1.0 - shares.stray);
    let [mut odds, mut risings] = [counts.clone(), counts.clone()];
    vectorized(
        #[inline(always)]
        || {
            for odds in &mut odds {
                *odds = prior * law.chance(*odds);
            }
        },
    );
    ln_in_place(&mut odds);
    log_risings(&mut risings, dispersion);
    for ((odds, rising), &count) in odds.iter_mut().zip(risings).zip(&counts) {
        *odds += LOG_FACTORIALS.get(count as usize).copied().unwrap_or_else(|| libm::lgamma(count + 1.0)) - rising;
    }
    odds[0] = -keep_odds(shares).ln();
    let (table, mut beyond) = (&odds[..tabulated], odds[tabulated..].iter());
    for (term, &value) in terms.iter_mut().zip(values) {
        *term -= table.get(value as u32 as usize).or_else(|| beyond.next()).unwrap_or(&0.0);
    }
    vectorized(
        #[inline(always)]
        || {
            for term in terms {
                *term = (1.0 + (term.clamp(-60.0, 60.0) as f32).vector_exp()).recip().wide();
            }
        },
    );
}
