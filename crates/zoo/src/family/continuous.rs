//! Continuous values, as they are or as logarithms, perhaps with a floor or a ceiling.
//!
//! A cell's code is its standardised value, or an infinity for a pile at that end. A cell may be a stray, drawn from a
//! broad Cauchy law. A cell in a pile may be censored there, or be a stand-in that was put there whatever its value.

use std::f64::consts::{FRAC_1_PI, PI};

use serde::{Deserialize, Serialize};
use stickbreak_autodiff::kernels::{inline, vectorized};
use stickbreak_autodiff::special::LN_SQRT_TAU;

use crate::family::latent::{CellDensity, ColumnCells, LatentFamily, Treatment};
use crate::family::normal_tails::{log_interval, normal_cdf, normal_density, normal_quantile};
use crate::family::outliers::{Contamination, KindCounts};
use crate::linalg::Real;
use crate::numeric::{log_add, normal};
use crate::row_rng::{RowRng, RowStreams};

/// The scale of the strays' law, in standardised units.
pub(crate) const STRAY_SCALE: f64 = 4.0;
const AT_ONCE: usize = 128;
const SIGNS: [f64; 2] = [-1.0, 1.0];

/// A value at one end of a column that many cells have.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Pile {
    pub(crate) value: f64,
    /// The latent value beyond which a cell is recorded as it.
    pub(crate) limit: f64,
    /// Its share of the column, if it lies far from the other values. Otherwise 0.
    pub(crate) distant_share: f64,
    /// Whether every such cell is taken for a gap.
    pub(crate) is_stand_in: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Continuous {
    pub(crate) is_log: bool,
    pub(crate) centre: f64,
    pub(crate) unit: f64,
    pub(crate) piles: [Option<Pile>; 2],
    /// The least and the greatest value that is ever predicted.
    pub(crate) bounds: [Option<f64>; 2],
}

fn stray_density(code: f64) -> f64 {
    FRAC_1_PI * STRAY_SCALE / (code * code + STRAY_SCALE * STRAY_SCALE)
}

/// The chance that a stray lies beyond the limit of one end.
fn stray_tail(end: usize, limit: f64) -> f64 {
    0.5 - SIGNS[end] * (limit / STRAY_SCALE).atan() / PI
}

impl Continuous {
    /// Values as they are, with no pile and no bound.
    pub(crate) fn plain([centre, unit]: [f64; 2]) -> Self {
        Self { is_log: false, centre, unit, piles: [None; 2], bounds: [None; 2] }
    }

    pub(crate) fn latent(&self, value: f64) -> f64 {
        (if self.is_log { value.max(f64::MIN_POSITIVE).ln() } else { value } - self.centre) / self.unit
    }

    fn value(&self, latent: f64) -> f64 {
        let scaled = self.centre + self.unit * latent;
        if self.is_log { scaled.exp() } else { scaled }
    }

    /// Takes for gaps each pile that lies far out and that censoring does not explain. Returns their share.
    pub(crate) fn settle_stand_ins(&mut self, end_shares: &mut [f64; 2]) -> f64 {
        let mut total = 0.0;
        for (pile, share) in self.piles.iter_mut().zip(end_shares) {
            let Some(pile) = pile.as_mut().filter(|pile| pile.distant_share > 0.0) else { continue };
            if pile.is_stand_in || *share > 0.5 * pile.distant_share {
                (pile.is_stand_in, *share, total) = (true, 0.0, total + pile.distant_share);
            }
        }
        total
    }

    /// The end and the pile that an infinite code stands for.
    #[inline(always)]
    fn pile(&self, code: f64) -> Option<(usize, Pile)> {
        if code.is_infinite() {
            self.piles[usize::from(code > 0.0)].map(|pile| (usize::from(code > 0.0), pile))
        } else {
            None
        }
    }

    /// For each end, the latent limit of predictions and the value beyond it.
    fn limits(&self) -> [Option<(f64, f64)>; 2] {
        [0, 1].map(|end| {
            let pile = self.piles[end].filter(|pile| !pile.is_stand_in).map(|pile| (pile.limit, pile.value));
            pile.or(self.bounds[end].map(|bound| (self.latent(bound), bound)))
        })
    }

    #[inline(always)]
    fn redraw_in_pile(
        &self,
        (end, pile): (usize, Pile),
        [mean, sd]: [f64; 2],
        stray_tails: [f64; 2],
        shares: Contamination,
        rng: &mut RowRng,
        counts: &mut KindCounts,
    ) -> f64 {
        let (depth, kept) = (SIGNS[end] * (mean - pile.limit) / sd, 1.0 - shares.ends[0] - shares.ends[1]);
        let (tail, stray) = (normal_cdf(depth), kept * shares.stray * stray_tails[end]);
        let choice = rng.uniform() * (shares.ends[end] + stray + kept * (1.0 - shares.stray) * tail);
        if pile.is_stand_in || choice < shares.ends[end] {
            counts.ends[end] += 1.0;
        } else if choice < shares.ends[end] + stray {
            counts.strays += 1.0;
        } else {
            counts.ordinary += 1.0;
            return mean - SIGNS[end] * sd * normal_quantile(rng.uniform() * tail).min(depth);
        }
        mean + sd * normal(rng)
    }
}

impl LatentFamily for Continuous {
    fn treatment(&self) -> Treatment {
        if self.is_log { Treatment::Log } else { Treatment::Real }
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn encode(&self, value: f64) -> f64 {
        match self.piles.iter().position(|pile| pile.is_some_and(|pile| pile.value == value)) {
            Some(end) => SIGNS[end] * f64::INFINITY,
            None => self.latent(value).clamp(-1e150, 1e150),
        }
    }

    fn interval(&self, code: f64) -> [f64; 2] {
        match self.pile(code) {
            Some((_, pile)) if pile.is_stand_in => [f64::NEG_INFINITY, f64::INFINITY],
            Some((_, pile)) => [code.min(pile.limit), code.max(pile.limit)],
            None => [code; 2],
        }
    }

    fn first_latent(&self, code: f64) -> f64 {
        match self.pile(code) {
            Some((end, pile)) if pile.distant_share == 0.0 => pile.limit + 0.5 * SIGNS[end],
            Some(_) => 0.0,
            None => code.clamp(-STRAY_SCALE, STRAY_SCALE),
        }
    }

    fn redraw(
        &self,
        cells: ColumnCells<'_>,
        shares: Contamination,
        streams: &mut RowStreams,
        latents: &mut [f64],
    ) -> KindCounts {
        let (ColumnCells { codes, means, sds }, count) = (cells, latents.len());
        let (codes, means, sds, levels) =
            (&codes[..count], &means[..count], &sds[..count], &mut streams.levels[..count]);
        let stray_tails = [0, 1].map(|end| self.piles[end].map_or(0.0, |pile| stray_tail(end, pile.limit)));
        let prior_odds = (shares.stray / (1.0 - shares.stray) * LN_SQRT_TAU.exp() * FRAC_1_PI * STRAY_SCALE) as f32;
        vectorized(
            #[inline(always)]
            || {
                let (mut exact, mut others) = (0.0, 0.0);
                for first in (0..count).step_by(AT_ONCE) {
                    let own = first..count.min(first + AT_ONCE);
                    let (codes, means, sds) = (&codes[own.clone()], &means[own.clone()], &sds[own.clone()]);
                    let (levels, latents, length) = (&mut levels[own.clone()], &mut latents[own], codes.len());
                    // The odds need few digits, and single precision halves their cost.
                    let [mut odds, mut widths, mut sizes] = [[0_f32; AT_ONCE]; 3];
                    for at in 0..length {
                        (odds[at], widths[at], sizes[at]) =
                            ((codes[at] - means[at]) as f32, sds[at] as f32, codes[at] as f32);
                    }
                    for at in 0..length.next_multiple_of(16) {
                        let (surprise, square) = (odds[at] / widths[at], sizes[at] * sizes[at]);
                        let exponent = if surprise.abs() < 11.0 { 0.5 * surprise * surprise } else { 60.5 };
                        let spread = (STRAY_SCALE * STRAY_SCALE) as f32 + if square < 1e10 { square } else { 1e10 };
                        odds[at] = prior_odds * widths[at] * exponent.vector_exp() / spread;
                    }
                    let [mut are_exact, mut are_other] = [[0.0; AT_ONCE]; 2];
                    for at in 0..length {
                        let (code, is_exact) = (codes[at], codes[at].abs() < f64::INFINITY);
                        let level = levels[at] * (1.0 + if is_exact { f64::from(odds[at]) } else { 0.0 });
                        (levels[at], latents[at]) = (level, if is_exact { code } else { latents[at] });
                        are_exact[at] = if is_exact { 1.0 } else { 0.0 };
                        are_other[at] = if (level >= 1.0) | (code.abs() == f64::INFINITY) { 1.0 } else { 0.0 };
                    }
                    (exact, others) = (exact + inline::sum(&are_exact), others + inline::sum(&are_other));
                }
                let mut counts = KindCounts { ordinary: exact, ..KindCounts::default() };
                for cell in 0..if others > 0.0 { count } else { 0 } {
                    let rng = &mut streams.rngs[cell];
                    if levels[cell] >= 1.0 {
                        (counts.ordinary, counts.strays) = (counts.ordinary - 1.0, counts.strays + 1.0);
                        (levels[cell], latents[cell]) = (rng.uniform(), means[cell] + sds[cell] * normal(rng));
                    } else if let Some(pile) = self.pile(codes[cell]) {
                        latents[cell] =
                            self.redraw_in_pile(pile, [means[cell], sds[cell]], stray_tails, shares, rng, &mut counts);
                    }
                }
                counts
            },
        )
    }

    fn density(&self, code: f64, mean: f64, sd: f64, shares: Contamination) -> CellDensity {
        let kept = 1.0 - shares.ends[0] - shares.ends[1];
        let ([ordinary, by_mean, by_log_sd], stray, end) = match self.pile(code) {
            Some((_, pile)) if pile.is_stand_in => return CellDensity { doubt: 1.0, ..CellDensity::default() },
            Some((end, pile)) => {
                let [value, by_depth, by_log_sd] =
                    log_interval(f64::NEG_INFINITY, SIGNS[end] * (mean - pile.limit) / sd);
                ([value, -SIGNS[end] * by_depth / sd, by_log_sd], stray_tail(end, pile.limit), Some(end))
            }
            None => {
                let surprise = (code - mean) / sd;
                let value = -0.5 * surprise * surprise - sd.ln() - LN_SQRT_TAU;
                ([value, surprise / sd, surprise * surprise - 1.0], stray_density(code), None)
            }
        };
        let stand_in = end.map_or(0.0, |end| shares.ends[end]);
        let signal = ordinary + (kept * (1.0 - shares.stray)).ln();
        let value = log_add(signal, (stand_in + kept * shares.stray * stray).ln());
        let (trust, inverse) = ((signal - value).exp(), (-value).min(700.0).exp());
        let by_kept = (trust + kept * shares.stray * stray * inverse) / kept;
        let by_contamination = Contamination {
            stray: kept * stray * inverse - trust / (1.0 - shares.stray),
            ends: [0, 1].map(|own| if end == Some(own) { inverse - by_kept } else { -by_kept }),
        };
        let [by_mean, by_log_sd] = [by_mean, by_log_sd].map(|slope| if trust > 0.0 { trust * slope } else { 0.0 });
        CellDensity { value, by_mean, by_log_sd, by_contamination, doubt: 1.0 - trust }
    }

    fn log_jacobian(&self, code: f64) -> f64 {
        match (code.is_finite(), self.is_log) {
            (false, _) => 0.0,
            (true, false) => -self.unit.ln(),
            (true, true) => -self.unit.ln() - self.centre - self.unit * code,
        }
    }

    fn information(&self, mean: f64, sd: f64) -> f64 {
        let loss = |end: usize| {
            let Some(pile) = self.piles[end].filter(|pile| !pile.is_stand_in) else { return 0.0 };
            let depth = (SIGNS[end] * (mean - pile.limit) / sd).clamp(-30.0, 30.0);
            let (tail, density) = (normal_cdf(depth), normal_density(depth));
            tail - depth * density - density * density / tail
        };
        (1.0 - loss(0) - loss(1)).max(0.0)
    }

    fn decode(&self, latent: f64, shares: Contamination, uniform: f64) -> f64 {
        let is_put = [uniform < shares.ends[0], 1.0 - uniform < shares.ends[1]];
        let limits = self.limits();
        let put = (0..2).find_map(|end| limits[end].filter(|_| is_put[end]));
        let beyond = || (0..2).find_map(|end| limits[end].filter(|(limit, _)| SIGNS[end] * (latent - limit) > 0.0));
        put.or_else(beyond).map_or_else(|| self.value(latent), |(_, value)| value)
    }

    #[inline(always)]
    fn expected(&self, mean: f64, sd: f64, shares: Contamination) -> f64 {
        let limits = self.limits();
        let [lower, upper] =
            [0, 1].map(|end| limits[end].map_or(SIGNS[end] * f64::INFINITY, |(limit, _)| (limit - mean) / sd));
        let [low, high] = limits.map(|limit| limit.map_or(0.0, |(_, value)| value));
        let within = if lower < -8.0 && upper > 8.0 && !self.is_log {
            self.value(mean)
        } else {
            let body = if self.is_log {
                let spread = self.unit * sd;
                let log_mass = log_interval(lower - spread, upper - spread)[0];
                (self.centre + self.unit * mean + 0.5 * spread * spread + log_mass).exp()
            } else {
                let mass = 1.0 - normal_cdf(lower) - normal_cdf(-upper);
                self.value(mean) * mass + self.unit * sd * (normal_density(lower) - normal_density(upper))
            };
            body + low * normal_cdf(lower) + high * normal_cdf(-upper)
        };
        let mixed = within + shares.ends[0] * (low - within) + shares.ends[1] * (high - within);
        let above = limits[0].map_or(mixed, |_| mixed.max(low));
        limits[1].map_or(above, |_| above.min(high))
    }

    fn is_sound(&self) -> bool {
        self.unit > 0.0
    }
}
