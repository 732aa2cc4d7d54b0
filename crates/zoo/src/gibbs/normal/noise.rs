//! The noise variances of the columns, and their priors.

use std::sync::Arc;

use stickbreak_autodiff::kernels;
use stickbreak_samplers::ChainRng;

use crate::numeric::{gamma, mean, slice};
use crate::settings::Priors;

/// The prior on the exponent is normal, about the value at which noise is pooled in the data's own units.
pub(crate) const EXPONENT_MEAN: f64 = 1.0;
pub(crate) const EXPONENT_SD: f64 = 0.5;

/// The prior has a factor exp(−floor / σ²) for each standardised column, with this floor. A column that the others
/// nearly determine would otherwise let its noise sink without end, and no chain would find the bottom.
pub(crate) const VARIANCE_FLOOR: f64 = 3e-4;

/// A column's least variance is out of reach if its log likelihood there is this far under its peak.
const OUT_OF_REACH: f64 = 40.0;

/// What the columns say of their pooling.
struct Evidence {
    /// The sum of squares and the number of values of each column whose precision is integrated out; 0 for the others.
    squares: Vec<f64>,
    counts: Vec<f64>,
    /// The others, which are near their least variance, with their log variances.
    held: Vec<(usize, f64)>,
}

/// The hierarchy that pools the columns' noise: the precisions of σ_d·sd_d^λ are Gamma(a, a·s).
///
/// At λ = 1 it is noise in the data's units that is alike, and at λ = 0 its share of each column. With λ held at 1,
/// one nearly constant column would make a so small that any column's noise could collapse.
#[derive(Debug, Clone)]
pub(crate) struct Pooling {
    /// ln a.
    pub(crate) log_shape: f64,
    /// ln s, less λ times the mean log variance of the columns.
    pub(crate) log_level: f64,
    /// λ.
    pub(crate) exponent: f64,
    /// The log variance of each column, less their mean.
    pub(crate) log_variances: Arc<[f64]>,
    /// [`VARIANCE_FLOOR`], or 0 for columns that are not standardised.
    pub(crate) floor: f64,
}

impl Pooling {
    pub(crate) fn new(units: &[f64], log_shape: f64, log_level: f64, floor: f64) -> Self {
        let logs: Vec<f64> = units.iter().map(|unit| 2.0 * unit.ln()).collect();
        let centre = mean(&logs);
        Self {
            log_shape,
            log_level,
            exponent: 0.0,
            floor,
            log_variances: logs.iter().map(|log| log - centre).collect(),
        }
    }

    /// The Gamma rate of each column's precision, on the model's scale.
    pub(crate) fn rates(&self) -> impl Iterator<Item = f64> + use<> {
        let level = self.log_shape + self.log_level;
        let mut rates: Vec<f64> = self.log_variances.iter().map(|log| level - self.exponent * log).collect();
        kernels::exp_in_place(&mut rates);
        rates.into_iter()
    }

    /// The log posterior with the precisions integrated out, which lets s and λ move when a is large. It leaves out
    /// terms in a alone.
    fn log_marginal(&self, Evidence { squares, counts, held }: &Evidence, priors: &Priors) -> f64 {
        let mut logs: Vec<f64> = self.rates().zip(squares).map(|(rate, square)| 0.5 * square / rate).collect();
        kernels::ln_1p_in_place(&mut logs);
        let log_rates = kernels::sum(counts) * (self.log_shape + self.log_level)
            - self.exponent * kernels::dot(counts, &self.log_variances);
        let data = self.log_shape.exp() * kernels::sum(&logs) + 0.5 * (kernels::dot(&logs, counts) + log_rates);
        let mut ratios: Vec<f64> = held
            .iter()
            .map(|&(column, log)| self.log_shape + self.log_level - self.exponent * self.log_variances[column] - log)
            .collect();
        let log_ratios = kernels::sum(&ratios);
        kernels::exp_in_place(&mut ratios);
        let standardised = [
            (self.log_shape - priors.pooling_mean) / priors.pooling_sd,
            self.log_level / priors.noise_level_sd,
            (self.exponent - EXPONENT_MEAN) / EXPONENT_SD,
        ];
        self.log_shape.exp() * log_ratios
            - kernels::sum(&ratios)
            - data
            - 0.5 * kernels::dot(&standardised, &standardised)
    }

    fn update(&mut self, evidence: &Evidence, typical_count: f64, priors: &Priors, rng: &mut ChainRng) {
        let (marginal, counts) = (|pooling: Self| pooling.log_marginal(evidence, priors), &evidence.counts);
        let normaliser = |shape: f64| {
            let runs = counts.chunk_by(|first, second| first == second);
            runs.map(|run| run.len() as f64 * libm::lgamma(shape + 0.5 * run[0])).sum::<f64>()
                - (counts.len() + evidence.held.len()) as f64 * libm::lgamma(shape)
        };
        let of_shape = |log_shape: f64| marginal(Self { log_shape, ..self.clone() }) + normaliser(log_shape.exp());
        self.log_shape = slice(self.log_shape, 1.5, of_shape, rng);
        // The variance of one column's log noise variance about the line that s and λ draw.
        let scatter = 1.0 / self.log_shape.exp() + 2.0 / typical_count;
        let width = 4.0 * (scatter / counts.len() as f64).sqrt();
        self.log_level = slice(self.log_level, width, |log_level| marginal(Self { log_level, ..self.clone() }), rng);
        let width =
            4.0 / (kernels::dot(&self.log_variances, &self.log_variances) / scatter + EXPONENT_SD.powi(-2)).sqrt();
        self.exponent = slice(self.exponent, width, |exponent| marginal(Self { exponent, ..self.clone() }), rng);
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Noise {
    pub(crate) variances: Vec<f64>,
    /// What each variance is held above.
    pub(crate) least: Arc<[f64]>,
    /// Without it, all columns share one sd under a half-Cauchy prior.
    pub(crate) pooling: Option<Pooling>,
    pub(crate) priors: Priors,
}

/// Moves a variance under an inverse Gamma law that is cut off below `least`.
fn redraw_variance(variance: f64, least: f64, [shape, rate]: [f64; 2], rng: &mut ChainRng) -> f64 {
    let uncut = rate / gamma(shape, rng);
    if uncut > least || least == 0.0 {
        return uncut;
    }
    let log_density = |log_excess: f64| {
        let variance = least + log_excess.exp();
        log_excess - (shape + 1.0) * variance.ln() - rate / variance
    };
    least + slice((variance - least).max(f64::MIN_POSITIVE).ln(), 2.0, log_density, rng).exp()
}

impl Noise {
    /// What each variance has above its least.
    pub(crate) fn excesses(&self) -> impl Iterator<Item = f64> {
        self.variances.iter().zip(&*self.least).map(|(variance, least)| (variance - least).max(f64::EPSILON * least))
    }

    pub(crate) fn precisions(&self) -> Vec<f64> {
        self.variances.iter().map(|variance| variance.recip()).collect()
    }

    /// Draws the noise given each column's sum of squared residuals and number of values.
    pub(crate) fn update(&mut self, squares: &[f64], counts: &[f64], rng: &mut ChainRng) {
        if let Some(pooling) = &mut self.pooling {
            let squares: &[f64] = &squares.iter().map(|square| square + 2.0 * pooling.floor).collect::<Vec<_>>();
            let mut evidence = Evidence { squares: squares.to_vec(), counts: counts.to_vec(), held: Vec::new() };
            for (column, least) in self.least.iter().enumerate().filter(|(_, least)| **least > 0.0) {
                let ratio = (squares[column] / (counts[column] * least)).max(1.0);
                if 0.5 * counts[column] * (ratio - 1.0 - ratio.ln()) < OUT_OF_REACH {
                    (evidence.squares[column], evidence.counts[column]) = (0.0, 0.0);
                    evidence.held.push((column, self.variances[column].ln()));
                }
            }
            pooling.update(&evidence, mean(counts), &self.priors, rng);
            for (column, (variance, rate)) in self.variances.iter_mut().zip(pooling.rates()).enumerate() {
                let law = [pooling.log_shape.exp() + 0.5 * counts[column], rate + 0.5 * squares[column]];
                *variance = redraw_variance(*variance, self.least[column], law, rng);
            }
        } else {
            // A half-Cauchy sd is a mixture of inverse Gamma variances (Wand et al. 2011).
            let mixing = gamma(1.0, rng) / (self.variances[0].recip() + self.priors.noise_scale.powi(-2));
            self.variances.fill((mixing + 0.5 * kernels::sum(squares)) / gamma(0.5 + 0.5 * kernels::sum(counts), rng));
        }
    }
}
