//! Ratings and yes/no answers: a latent normal value, cut at thresholds.
//!
//! A cell's code is the place of its level. A value that stands in for a gap has the code −∞.

use serde::{Deserialize, Serialize};
use stickbreak_autodiff::kernels::vectorized;

use crate::family::latent::{CellDensity, ColumnCells, LatentFamily, Treatment};
use crate::family::normal_tails::{log_interval, normal_cdf, normal_quantile, truncated_normals};
use crate::family::outliers::{Contamination, KindCounts};
use crate::row_rng::RowStreams;

/// A column's noise has at least this share of the variance that its levels hide. A column that is mostly at one end
/// could otherwise be fitted exactly, and would then pass for a precise one.
const LEAST_NOISE: f64 = 0.25;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Graded {
    /// In rising order.
    pub(crate) levels: Vec<f64>,
    /// The share of the column below each cut.
    pub(crate) shares: Vec<f64>,
    /// The latent values between the levels.
    pub(crate) cuts: Vec<f64>,
    /// Values that lie off the scale, such as 99 for "don't know".
    pub(crate) stand_ins: Vec<f64>,
}

impl Graded {
    /// From the values of each level, in order.
    pub(crate) fn new(runs: &[&[f64]], stand_ins: Vec<f64>) -> Self {
        let total = runs.iter().map(|run| run.len() as f64).sum::<f64>();
        let below = runs[..runs.len() - 1].iter().scan(0, |below, run| {
            *below += run.len();
            Some(*below as f64 / total)
        });
        let shares: Vec<f64> = below.collect();
        let cuts = shares.iter().map(|&share| normal_quantile(share)).collect();
        Self { levels: runs.iter().map(|run| run[0]).collect(), shares, cuts, stand_ins }
    }

    /// Puts the cuts where they give each level its share, among rows whose weights have this Gamma shape.
    pub(crate) fn place_cuts(&mut self, row_shape: f64) {
        // Student's quantile from the normal one, after Wallace (1959).
        let freedom = (2.0 * row_shape).clamp(3.0, 1e6);
        let stretch = (freedom - 1.5) / (freedom - 1.0).powi(2);
        let student = |z: f64| z.signum() * (freedom * (stretch * z * z).exp_m1()).sqrt();
        self.cuts = self.shares.iter().map(|&share| student(normal_quantile(share))).collect();
    }
}

impl LatentFamily for Graded {
    fn treatment(&self) -> Treatment {
        Treatment::Ordinal
    }

    fn unit(&self) -> f64 {
        1.0
    }

    /// A value that the fit never saw counts as the nearest level.
    fn encode(&self, value: f64) -> f64 {
        if self.stand_ins.contains(&value) {
            return f64::NEG_INFINITY;
        }
        self.levels.windows(2).filter(|pair| 2.0 * value > pair[0] + pair[1]).count() as f64
    }

    /// The whole line for a stand-in.
    #[inline(always)]
    fn interval(&self, code: f64) -> [f64; 2] {
        let level = if code >= 0.0 { code as u32 as usize } else { self.levels.len() };
        let lower = self.cuts.get(level.wrapping_sub(1)).copied().unwrap_or(f64::NEG_INFINITY);
        [lower, self.cuts.get(level).copied().unwrap_or(f64::INFINITY)]
    }

    fn pivot(&self) -> Option<f64> {
        (self.cuts.len() == 1).then(|| self.cuts[0])
    }

    /// With one cut the scale is free, and a limit would mean nothing.
    fn least_noise(&self) -> f64 {
        if self.cuts.len() > 1 { LEAST_NOISE * (1.0 - self.information(0.0, 1.0)) } else { 0.0 }
    }

    fn first_latent(&self, code: f64) -> f64 {
        match self.interval(code) {
            [f64::NEG_INFINITY, f64::INFINITY] => 0.0,
            [f64::NEG_INFINITY, upper] => upper.min(0.0) - 0.4,
            [lower, f64::INFINITY] => lower.max(0.0) + 0.4,
            [lower, upper] => 0.5 * (lower + upper),
        }
    }

    fn redraw(
        &self,
        cells: ColumnCells<'_>,
        _: Contamination,
        streams: &mut RowStreams,
        latents: &mut [f64],
    ) -> KindCounts {
        const AT_ONCE: usize = 128;
        let codes = (0..=self.levels.len()).map(|place| place as f64 - 1.0);
        let intervals: Vec<[f32; 2]> = codes.map(|code| self.interval(code).map(|bound| bound as f32)).collect();
        vectorized(
            #[inline(always)]
            || {
                for (first, latents) in (0..).step_by(AT_ONCE).zip(latents.chunks_mut(AT_ONCE)) {
                    let (own, count) = (first..first + latents.len(), latents.len());
                    let [codes, means, sds] = [cells.codes, cells.means, cells.sds].map(|all| &all[own.clone()]);
                    let [mut lower, mut upper, mut draws] = [[0_f32; AT_ONCE]; 3];
                    for ((lower, upper), &code) in lower.iter_mut().zip(&mut upper).zip(codes) {
                        // The first serves gaps and stand-ins.
                        [*lower, *upper] = intervals[((code + 1.0) as u32 as usize).min(intervals.len() - 1)];
                    }
                    for (draw, rng) in draws.iter_mut().zip(&mut streams.rngs[own]) {
                        *draw = rng.single_uniform();
                    }
                    for cell in 0..count {
                        let (mean, inverse) = (means[cell] as f32, (sds[cell] as f32).recip());
                        (lower[cell], upper[cell]) = ((lower[cell] - mean) * inverse, (upper[cell] - mean) * inverse);
                    }
                    truncated_normals(&lower, &upper, &mut draws, count);
                    for (cell, latent) in latents.iter_mut().enumerate() {
                        *latent = if codes[cell].is_nan() {
                            *latent
                        } else {
                            f64::from(draws[cell]).mul_add(sds[cell], means[cell])
                        };
                    }
                }
            },
        );
        KindCounts::default()
    }

    fn density(&self, code: f64, mean: f64, sd: f64, _: Contamination) -> CellDensity {
        let [lower, upper] = self.interval(code).map(|bound| (bound - mean) / sd);
        let [value, by_mean, by_log_sd] = log_interval(lower, upper);
        CellDensity { value, by_mean: by_mean / sd, by_log_sd, doubt: f64::from(code < 0.0), ..CellDensity::default() }
    }

    fn log_jacobian(&self, _: f64) -> f64 {
        0.0
    }

    fn information(&self, mean: f64, sd: f64) -> f64 {
        let of_level = |level: usize| {
            let [lower, upper] = self.interval(level as f64).map(|bound| (bound - mean) / sd);
            let [value, slope, _] = log_interval(lower, upper);
            if value > -100.0 { value.exp() * slope * slope } else { 0.0 }
        };
        (0..self.levels.len()).map(of_level).sum()
    }

    fn decode(&self, latent: f64, _: Contamination, _: f64) -> f64 {
        self.levels[self.cuts.partition_point(|cut| *cut < latent)]
    }

    fn expected(&self, mean: f64, sd: f64, _: Contamination) -> f64 {
        let (inverse, last) = (sd.recip(), self.cuts.len());
        let rise = vectorized(
            #[inline(always)]
            || {
                let mut rise = 0.0;
                for (first, cuts) in (0..).step_by(8).zip(self.cuts.chunks(8)) {
                    let mut chances = [0.0; 8];
                    chances[..cuts.len()].copy_from_slice(cuts);
                    for chance in &mut chances {
                        *chance = normal_cdf((mean - *chance) * inverse);
                    }
                    for (chance, pair) in chances.iter().zip(self.levels[first..].windows(2)) {
                        rise += chance * (pair[1] - pair[0]);
                    }
                }
                rise
            },
        );
        (self.levels[0] + rise).min(self.levels[last])
    }

    fn is_sound(&self) -> bool {
        self.levels.len() == self.cuts.len() + 1
    }
}
