//! R-hat and ESS of chains that have been split in half (Vehtari et al. 2021).

use crate::autocovariance::Autocovariance;

/// The fewest draws per chain that leave each half a variance.
pub(crate) const MIN_DRAWS: usize = 4;

/// Drops the middle draw of odd chains, which leaves half-chains of `draws / 2` end to end.
pub(crate) fn split(values: &[f64], draws: usize) -> Vec<f64> {
    let half = draws / 2;
    values.chunks_exact(draws).flat_map(|chain| [&chain[..half], &chain[draws - half..]]).collect::<Vec<_>>().concat()
}

/// The mean, summed in independent lanes for speed.
pub(crate) fn mean(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let sums = chunks.iter().fold([0.0; 8], |sums, chunk| std::array::from_fn(|lane| sums[lane] + chunk[lane]));
    sums.iter().chain(rest).sum::<f64>() / values.len() as f64
}

/// Half-chains, each centred on its own mean.
pub(crate) struct SplitChains {
    centred: Vec<f64>,
    length: usize,
    /// The mean of the half-chains' variances.
    within: f64,
    /// The estimate of the variance that also counts the differences between half-chains.
    pooled: f64,
}

impl SplitChains {
    /// `values` holds at least two half-chains of `length` draws end to end.
    pub(crate) fn new(mut values: Vec<f64>, length: usize) -> Self {
        let centre = |chain: &mut [f64]| {
            let mean = mean(chain);
            chain.iter_mut().for_each(|value| *value -= mean);
            mean
        };
        let means: Vec<f64> = values.chunks_exact_mut(length).map(centre).collect();
        let grand_mean = mean(&means);
        let between = means.iter().map(|mean| (mean - grand_mean).powi(2)).sum::<f64>() / (means.len() - 1) as f64;
        let variance = Autocovariance::new(&values, length).at(0);
        let within = variance * length as f64 / (length - 1) as f64;
        Self { centred: values, length, within, pooled: variance + between }
    }

    pub(crate) fn rhat(&self) -> f64 {
        (self.pooled / self.within).sqrt()
    }

    /// Sums autocorrelations by Geyer's initial monotone sequence.
    pub(crate) fn ess(&self) -> f64 {
        let total = self.centred.len() as f64;
        if self.pooled == 0.0 {
            // A tail indicator of a discrete quantity can be constant, and is then known as well as it can be.
            return total;
        }
        let mut autocovariance = Autocovariance::new(&self.centred, self.length);
        let mut correlation = |lag| 1.0 - (self.within - autocovariance.at(lag)) / self.pooled;
        let (mut even, mut odd) = (1.0, correlation(1));
        let (mut sum, mut smallest_pair, mut lag) = (0.0, f64::INFINITY, 2);
        while lag + 2 < self.length && even + odd > 0.0 {
            smallest_pair = smallest_pair.min(even + odd);
            sum += smallest_pair;
            (even, odd) = (correlation(lag), correlation(lag + 1));
            lag += 2;
        }
        let last = if even + odd >= 0.0 { even } else { even.max(0.0) };
        total / (2.0 * sum - 1.0 + last).max(1.0 / total.log10())
    }
}
