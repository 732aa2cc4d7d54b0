//! Running NUTS and ADVI on a model's [`Density`], and turning their positions into the records of any fit.

pub(crate) mod advi;
pub(crate) mod nuts;
pub(crate) mod recorder;

use rayon::prelude::*;
use stickbreak_samplers::{Warning, chain_rng};

use crate::density::Definition;
use crate::error::Error;
use crate::gibbs::State;
use crate::run::{Model, check_size};
use crate::settings::Settings;

/// The first of the random streams for starts, and of those for records, apart from the samplers' own.
const START_STREAM: usize = 2 << 20;
pub(crate) const RECORD_STREAM: usize = 3 << 20;

pub(crate) fn starts<M: Model>(
    model: &M,
    settings: &Settings,
    components: usize,
    count: usize,
) -> Result<Vec<State<M::Likelihood>>, Error> {
    let start = |chain| model.start(components, &mut chain_rng(settings.seed, START_STREAM + chain));
    (0..count).into_par_iter().map(start).collect()
}

/// The density at the truncation that a fit would start with.
pub(crate) fn definition(model: impl Model, settings: &Settings) -> Result<Definition, Error> {
    let components = model.description().components;
    check_size(model.description().lines, 1, components)?;
    let start = starts(&model, settings, components, 1)?.remove(0);
    Definition::new(model.density(&start), &start)
}

/// A sampler's warning, with advice for someone who did not write the model.
pub(crate) fn advice(warning: &Warning) -> String {
    match *warning {
        Warning::Divergences { count, total } => format!(
            "{count} of {total} NUTS transitions diverged, so part of the posterior may be missing. \
             Compare with --method gibbs, which cannot diverge."
        ),
        Warning::DepthSaturated { count, total, depth } => format!(
            "{count} of {total} NUTS transitions reached the maximum tree depth of {depth}, which slows mixing but \
             adds no bias. --method gibbs is much faster on such a posterior."
        ),
        Warning::LowEbfmi { chain, ebfmi } => format!(
            "Chain {} has an E-BFMI of {ebfmi:.2}, so it may not reach the tails. Compare with --method gibbs.",
            chain + 1
        ),
        Warning::OptimizerNotConverged { steps } => format!(
            "The optimiser had not converged after {steps} steps. Treat the results as provisional, or use \
             --method gibbs."
        ),
        Warning::PoorApproximation { khat } => format!(
            "The approximation's Pareto k-hat is {khat:.2}, above 0.7: its intervals and the dimension's probabilities \
             are not to be trusted. Use --method gibbs where uncertainty matters."
        ),
        Warning::OutsideSupport { count, total } => format!(
            "{count} of {total} draws from the approximation overflow the model's arithmetic. Use --method gibbs."
        ),
        _ => warning.to_string(),
    }
}
