//! Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).

/// The fewest ratios to which a tail is fitted.
const MIN_TAIL: usize = 5;

/// Log ratios this close differ only by rounding, as when a proposal is exact.
const EQUAL: f64 = 1e-8;

/// Smoothed importance weights, and how far they can be trusted.
#[derive(Debug, Clone, PartialEq)]
pub struct Psis {
    /// The logarithms of weights that sum to 1, in the order of the ratios.
    pub log_weights: Vec<f64>,
    /// The shape of the ratios' tail. It is infinite where no tail can be fitted, because the ratios are too few or
    /// not numbers, and negative infinity where the largest of them are all equal.
    pub khat: f64,
}

impl Psis {
    /// Smooths the log ratios of target to proposal, of independent draws.
    pub fn new(log_ratios: &[f64]) -> Self {
        Self::with_efficiency(log_ratios, 1.0)
    }

    /// The same for correlated draws, whose ESS is `efficiency` times their number.
    pub(crate) fn with_efficiency(log_ratios: &[f64], efficiency: f64) -> Self {
        let largest = log_ratios.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mut log_weights: Vec<f64> = log_ratios.iter().map(|ratio| ratio - largest).collect();
        let count = log_ratios.len() as f64;
        let tail_length = (count / 5.0).min(3.0 * (count / efficiency).sqrt()).ceil() as usize;
        let khat = if tail_length < MIN_TAIL || log_weights.iter().any(|weight| weight.is_nan()) {
            f64::INFINITY
        } else {
            smooth_tail(&mut log_weights, tail_length)
        };
        let log_total = log_sum_exp(log_weights.iter().copied());
        log_weights.iter_mut().for_each(|weight| *weight -= log_total);
        Self { log_weights, khat }
    }

    /// Whether k-hat is low enough for estimates from this many draws: at most 0.7, and less below 2200 draws.
    pub fn is_reliable(&self) -> bool {
        self.khat <= khat_limit(self.log_weights.len())
    }
}

pub(crate) fn khat_limit(draws: usize) -> f64 {
    (1.0 - 1.0 / (draws as f64).log10()).min(0.7)
}

pub(crate) fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + values.map(|value| (value - largest).exp()).sum::<f64>().ln()
}

/// Replaces the largest log weights, of which the first is 0, by quantiles of their fitted tail. Returns its shape.
fn smooth_tail(log_weights: &mut [f64], tail_length: usize) -> f64 {
    let mut order: Vec<usize> = (0..log_weights.len()).collect();
    let ascending = |a: &usize, b: &usize| log_weights[*a].total_cmp(&log_weights[*b]);
    let (_, &mut below, tail) = order.select_nth_unstable_by(log_weights.len() - tail_length - 1, ascending);
    tail.sort_unstable_by(ascending);
    if log_weights[below] > -EQUAL {
        return f64::NEG_INFINITY;
    }
    let threshold = log_weights[below].exp().max(f64::MIN_POSITIVE);
    let tail = &tail[tail.partition_point(|&index| log_weights[index].exp() <= threshold)..];
    if tail.len() < MIN_TAIL {
        return f64::INFINITY;
    }
    let excesses: Vec<f64> = tail.iter().map(|&index| log_weights[index].exp() - threshold).collect();
    let (shape, scale) = fit_pareto(&excesses);
    if !shape.is_finite() {
        return f64::INFINITY;
    }
    for (rank, &index) in tail.iter().enumerate() {
        let log_survival = (-(rank as f64 + 0.5) / tail.len() as f64).ln_1p();
        let quantile = if shape == 0.0 { -log_survival } else { (-shape * log_survival).exp_m1() / shape };
        log_weights[index] = (threshold + scale * quantile).ln().min(0.0);
    }
    shape
}

/// Zhang and Stephens's (2009) shape and scale of a generalised Pareto distribution, from ascending positive values.
/// The shape is shrunk towards 1/2.
fn fit_pareto(excesses: &[f64]) -> (f64, f64) {
    let count = excesses.len() as f64;
    let (quartile, largest) = (excesses[(count / 4.0 + 0.5) as usize - 1], excesses[excesses.len() - 1]);
    let shape_at = |rate: f64| excesses.iter().map(|excess| (-rate * excess).ln_1p()).sum::<f64>() / count;
    let points = 30 + count.sqrt() as usize;
    let grid_point = |index: usize| {
        let rate = largest.recip() + (1.0 - (points as f64 / (index as f64 + 0.5)).sqrt()) / (3.0 * quartile);
        let shape = shape_at(rate);
        (rate, count * ((-rate / shape).ln() - shape - 1.0))
    };
    let profile: Vec<(f64, f64)> = (0..points).map(grid_point).collect();
    let log_total = log_sum_exp(profile.iter().map(|point| point.1));
    let rate: f64 = profile.iter().map(|(rate, log_likelihood)| rate * (log_likelihood - log_total).exp()).sum();
    let shape = shape_at(rate);
    ((count * shape + 5.0) / (count + 10.0), -shape / rate)
}
