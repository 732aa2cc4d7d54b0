//! Scouting counts. A large table is first scouted on a sample of its rows, where finding the truncation costs little.

use std::sync::Arc;

use crate::error::Error;
use crate::family::counts::CountFamily;
use crate::gibbs::State;
use crate::gibbs::counts::Counts;
use crate::gibbs::counts::problem::CountProblem;
use crate::gibbs::counts::start::{extend_to, start_counts};
use crate::row_rng::scramble;
use crate::run::check_size;
use crate::run::scout::{Scout, scout_rng};
use crate::run::truncation::{Truncation, with_spare};
use crate::settings::Settings;
use crate::signal::stick::WeightPrior;

/// Counts start at a mode, with too little noise, and leave it too slowly for a short window to show.
const LEAST_WORK: usize = 120_000_000;
/// A sample is one row in 6 to 8, and at least this many, of a table that has at least this many cells.
const STRIDES: [usize; 2] = [6, 8];
const FEWEST_ROWS: usize = 900;
const FEWEST_CELLS: usize = 1 << 20;

fn sample_of(problem: &CountProblem) -> Option<CountProblem> {
    let rows = problem.counts.shape()[1];
    let stride = (rows / FEWEST_ROWS).min(STRIDES[1]);
    if problem.family != CountFamily::Contaminated || stride < STRIDES[0] || problem.size() < FEWEST_CELLS {
        return None;
    }
    let chosen: Vec<usize> = (0..rows).filter(|&row| scramble(row as u64).is_multiple_of(stride as u64)).collect();
    let sample = problem.of_rows(&chosen);
    // It may have missed every row that has values.
    sample.margins.intercept.is_finite().then_some(sample)
}

/// A warm state, with as many components as the counts need.
pub(crate) fn scout(
    problem: &Arc<CountProblem>,
    prior: WeightPrior,
    truncation: Truncation,
    settings: &Settings,
) -> Result<State<Counts>, Error> {
    let (sample, rng) = (sample_of(problem), &mut scout_rng());
    let (threshold, lines) = (problem.threshold, problem.counts.shape()[1..].iter().sum());
    let own = Scout { truncation, threshold, least_work: LEAST_WORK, is_warm: sample.is_some(), settings };
    let mut state = if let Some(sample) = sample {
        let part = scout(&Arc::new(sample), prior, truncation, settings)?;
        // More rows reveal more dimensions.
        let components = match truncation {
            Truncation::Grow(most) => with_spare(part.factors.free.len()).min(most),
            fixed => fixed.most(),
        };
        check_size(lines, settings.chains, components)?;
        extend_to(&part, problem, components, rng)
    } else {
        check_size(lines, settings.chains, own.first_components())?;
        start_counts(problem, prior, own.first_components(), rng)
    };
    own.run(&mut state, rng)?;
    Ok(state)
}
