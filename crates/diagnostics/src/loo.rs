//! Leave-one-out cross-validation from one fit (Vehtari, Gelman and Gabry 2017).

use std::fmt;

use ndarray::{ArrayView2, ArrayView3, Axis};
use rayon::prelude::*;

use crate::error::require_count;
use crate::mixing::{flatten, split_ess};
use crate::psis::{khat_limit, log_sum_exp};
use crate::split::{MIN_DRAWS, mean};
use crate::{Error, Psis};

/// How well a model predicts each observation from the others.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Loo {
    /// The expected log predictive density, summed over the observations. Higher is better.
    pub elpd: f64,
    /// Its standard error.
    pub se: f64,
    /// The effective number of parameters: how much better the model fits what it has seen.
    pub p_loo: f64,
    /// Each observation's term of `elpd`.
    pub pointwise: Vec<f64>,
    /// Each observation's Pareto k-hat.
    pub khat: Vec<f64>,
    /// The k-hat above which a term is unreliable, given the number of draws.
    pub khat_limit: f64,
}

impl Loo {
    /// From the pointwise log likelihood of Markov chains, as chains x draws x observations.
    pub fn new(log_likelihood: ArrayView3<'_, f64>) -> Result<Self, Error> {
        Self::estimate(log_likelihood, true)
    }

    /// From the pointwise log likelihood of independent draws, as draws x observations.
    pub fn of_independent(log_likelihood: ArrayView2<'_, f64>) -> Result<Self, Error> {
        Self::estimate(log_likelihood.insert_axis(Axis(0)), false)
    }

    fn estimate(log_likelihood: ArrayView3<'_, f64>, correlated: bool) -> Result<Self, Error> {
        let (chains, draws, observations) = log_likelihood.dim();
        require_count("chains", chains, 1)?;
        require_count("draws", draws, MIN_DRAWS)?;
        require_count("observations", observations, 1)?;
        let term = |observation| Term::new(log_likelihood.index_axis(Axis(2), observation), correlated);
        let terms: Vec<Option<Term>> = (0..observations).into_par_iter().map(term).collect();
        let checked =
            terms.into_iter().enumerate().map(|(observation, term)| term.ok_or(Error::LogLikelihood { observation }));
        let terms: Vec<Term> = checked.collect::<Result<_, _>>()?;
        let pointwise: Vec<f64> = terms.iter().map(|term| term.held_out).collect();
        Ok(Self {
            elpd: pointwise.iter().sum(),
            se: standard_error_of_sum(&pointwise),
            p_loo: terms.iter().map(|term| term.in_sample - term.held_out).sum(),
            pointwise,
            khat: terms.iter().map(|term| term.khat).collect(),
            khat_limit: khat_limit(chains * draws),
        })
    }

    /// The observations, counted from 0, that sway the fit too much for their terms to be trusted.
    pub fn unreliable(&self) -> Vec<usize> {
        (0..self.khat.len()).filter(|&observation| self.khat[observation] > self.khat_limit).collect()
    }
}

impl fmt::Display for Loo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "elpd {:.1} (se {:.1}), effective parameters {:.1}", self.elpd, self.se, self.p_loo)?;
        match self.unreliable().len() {
            0 => Ok(()),
            count => write!(
                formatter,
                "; k-hat is above {:.2} for {count} of {} observations, so refit without each or use heavier tails",
                self.khat_limit,
                self.khat.len()
            ),
        }
    }
}

/// One observation's log predictive densities.
struct Term {
    held_out: f64,
    in_sample: f64,
    khat: f64,
}

impl Term {
    fn new(log_likelihood: ArrayView2<'_, f64>, correlated: bool) -> Option<Self> {
        let values = flatten(log_likelihood);
        if !values.iter().all(|value| value.is_finite()) {
            return None;
        }
        let count = values.len() as f64;
        let in_sample = log_sum_exp(values.iter().copied()) - count.ln();
        let efficiency = if correlated {
            let likelihoods: Vec<f64> = values.iter().map(|value| (value - in_sample).exp()).collect();
            split_ess(&likelihoods, log_likelihood.ncols()) / count
        } else {
            1.0
        };
        let psis = Psis::with_efficiency(&values.iter().map(|value| -value).collect::<Vec<_>>(), efficiency);
        let held_out = log_sum_exp(values.iter().zip(&psis.log_weights).map(|(value, weight)| value + weight));
        Some(Self { held_out, in_sample, khat: psis.khat })
    }
}

/// With the variance's divisor n, as in the paper and in ArviZ.
pub(crate) fn standard_error_of_sum(terms: &[f64]) -> f64 {
    let mean = mean(terms);
    terms.iter().map(|term| (term - mean).powi(2)).sum::<f64>().sqrt()
}
