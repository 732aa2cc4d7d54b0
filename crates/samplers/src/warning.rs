//! Reasons to doubt a finished run.

/// A reason to doubt a fit. Its message says what to do about it.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// Some kept trajectories diverged.
    #[error(
        "{count} of {total} draws ended in a divergence, so part of the posterior may be missing; raise the target \
         acceptance towards 0.99, or write hierarchical effects as a scale times standard normals"
    )]
    Divergences {
        /// The divergent draws.
        count: usize,
        /// All draws.
        total: usize,
    },
    /// Some kept trajectories were cut short.
    #[error(
        "{count} of {total} draws reached the maximum tree depth of {depth}, which slows mixing but adds no bias; \
         raise the maximum depth, or reparameterise to weaken the dependence between parameters"
    )]
    DepthSaturated {
        /// The draws that were cut short.
        count: usize,
        /// All draws.
        total: usize,
        /// The maximum depth.
        depth: u32,
    },
    /// Fresh momenta move a chain only slowly between energy levels.
    #[error(
        "chain {} has an E-BFMI of {ebfmi:.2}, so it may not reach the tails; reparameterise funnels and heavy tails, \
         or tighten the priors on scales",
        chain + 1
    )]
    LowEbfmi {
        /// The chain, counted from 0.
        chain: usize,
        /// Its estimated Bayesian fraction of missing information.
        ebfmi: f64,
    },
    /// A chain came to rest where there is next to no mass, and was moved during warm-up.
    #[error(
        "chain {} found a minor mode, {gap:.0} lower in log density, and was moved to the other chains during warm-up; \
         where there is one such mode there may be more, so check that other seeds agree",
        chain + 1
    )]
    MinorMode {
        /// The chain, counted from 0.
        chain: usize,
        /// How far its mean log density was below the others'.
        gap: f64,
    },
    /// Some quantities have too high an R-hat, or too few effective draws.
    #[error(
        "{count} of {total} quantities, first `{first}`, have R-hat above 1.01 or bulk ESS below {ess}; take more draws"
    )]
    Unconverged {
        /// The quantities that fail.
        count: usize,
        /// All quantities.
        total: usize,
        /// The name of the first that fails.
        first: String,
        /// The effective draws that each needs.
        ess: f64,
    },
    /// The chains stay in different places, where each has either mixed or stopped.
    #[error(
        "the chains stay apart on `{name}`, with an R-hat of {rhat:.2}, and more draws are unlikely to help; the \
         posterior may have several modes, so compare the chains, and order or constrain parameters that can swap"
    )]
    ChainsDisagree {
        /// The quantity on which they differ most.
        name: String,
        /// Its R-hat.
        rhat: f64,
    },
    /// A quantity is infinite or NaN in some draw.
    #[error("`{name}` is not finite in some draws, so it has no summary; check the expression that is recorded")]
    NotFinite {
        /// The first such quantity.
        name: String,
    },
    /// ADVI ran out of steps.
    #[error("the optimiser had not converged after {steps} steps; allow more steps, or give it a better start")]
    OptimizerNotConverged {
        /// The steps taken.
        steps: usize,
    },
    /// A Gaussian cannot respect a boundary that the density keeps by returning negative infinity.
    #[error(
        "{count} of {total} draws from the approximation have no finite log density; transform bounded parameters to \
         the whole line, or use an exact sampler"
    )]
    OutsideSupport {
        /// The draws outside the support.
        count: usize,
        /// All draws.
        total: usize,
    },
    /// The variational approximation differs much from the posterior.
    #[error(
        "the approximation's Pareto k-hat is {khat:.2}, so its intervals are not to be trusted and are probably too \
         narrow; use an exact sampler where uncertainty matters"
    )]
    PoorApproximation {
        /// The tail index of the importance ratios.
        khat: f64,
    },
}
