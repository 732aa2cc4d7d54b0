//! Drawing which counts are strays, and how common strays and dropouts are.

use stickbreak_autodiff::special::ln_gamma_difference;
use stickbreak_samplers::ChainRng;

use crate::data::histogram::Histogram;
use crate::data::sparse_rows::Lists;
use crate::family::dropouts::RARITY_PRIORS;
use crate::family::negative_binomial::log_normaliser;
use crate::family::outliers::{Contamination, KindCounts, Outliers};
use crate::family::stray_counts::StrayCounts;
use crate::gibbs::counts::pass::{CellValue, Pass};
use crate::numeric::{dirichlet, slice};
use crate::row_rng::RowRng;
use crate::signal::factors::{Side, Sides};

/// A share that is too high falls quickly. One that is too low rises slowly, while spare components do its work.
const FIRST_STRAY_SHARE: f64 = 0.05;
const FIRST_DROPOUT_SHARE: f64 = 0.01;

#[derive(Clone)]
pub(crate) struct CountOutliers {
    pub(crate) shares: Outliers,
    /// The logarithm of b, where each column's share is Beta(1, b): for dropouts, and for strays.
    pub(crate) log_rarities: [f64; 2],
    /// Each line's strays and dropouts.
    pub(crate) left_out: Sides<Lists>,
    /// Their values in each column.
    values: Vec<Histogram>,
    /// Each column's [`kept_information`], as warm-up found it.
    pub(crate) kept: Vec<f64>,
}

/// The row and the count of each of one column's strays and dropouts.
pub(crate) struct DrawnColumn(Vec<(u32, f64)>);

/// Calls `visit` with each of the `lines` lines that a pass is set to, and some functions of its cells.
pub(crate) fn for_each_line<const N: usize>(
    pass: &mut dyn Pass,
    lines: usize,
    functions: [CellValue; N],
    mut visit: impl FnMut(usize, &mut [Vec<f64>; N]),
) {
    let mut values = [const { Vec::new() }; N];
    pass.evaluate(&functions);
    for line in 0..lines {
        values.iter_mut().enumerate().for_each(|(function, own)| pass.read(function, line, own));
        visit(line, &mut values);
    }
}

/// The share of a column's information that is left when it is not known which cells are strays or dropouts
/// (Louis 1982).
pub(crate) fn kept_information(doubts: &[f64], scores: &[f64], informations: &[f64]) -> f64 {
    const LEAST: f64 = 0.2;
    let (mut lost, mut whole) = (0.0, f64::MIN_POSITIVE);
    for ((doubt, score), information) in doubts.iter().zip(scores).zip(informations) {
        // The doubt of the wildest cells is rounded, and their scores are huge.
        lost += if *doubt < 0.9999 { doubt * (1.0 - doubt) * score * score } else { 0.0 };
        whole += (1.0 - doubt) * information;
    }
    (1.0 - lost / whole).max(LEAST)
}

impl DrawnColumn {
    /// From the column's counts, with −1 in gaps, and their doubts.
    pub(crate) fn new(counts: &[f64], doubts: &[f64], rng: &mut RowRng) -> Self {
        const AT_ONCE: usize = 16;
        // One uniform draw serves until a cell is chosen, since few are.
        let (mut drawn, mut level, mut survival) = (Vec::new(), rng.uniform(), 1.0);
        for (first, (counts, doubts)) in (0..).step_by(AT_ONCE).zip(counts.chunks(AT_ONCE).zip(doubts.chunks(AT_ONCE)))
        {
            let mut shares = [1.0; 4];
            for doubts in doubts.as_chunks::<4>().0 {
                shares = std::array::from_fn(|lane| shares[lane] * (1.0 - doubts[lane]));
            }
            let after = survival * (shares[0] * shares[2] * (shares[1] * shares[3]));
            if doubts.len() == AT_ONCE && after >= level {
                survival = after;
                continue;
            }
            for ((row, &count), doubt) in (first..).zip(counts).zip(doubts) {
                survival *= 1.0 - doubt;
                if survival < level {
                    (level, survival) = (rng.uniform(), 1.0);
                    drawn.extend((count >= 0.0).then_some((row, count)));
                }
            }
        }
        Self(drawn)
    }
}

/// Draws ln b and then the columns' shares, which are Beta(1, b), given how many cells of each are of a kind and are not.
fn draw_pooled(log_rarity: &mut f64, [centre, sd]: [f64; 2], tallies: &[[f64; 2]], rng: &mut ChainRng) -> Vec<f64> {
    // With the shares integrated out, so that it can move when they are all near 0.
    let log_density = |log: f64| {
        let rarity = log.exp();
        let of_column = |&[hits, others]: &[f64; 2]| match hits {
            0.0 => log - (rarity + others).ln(),
            _ => log - ln_gamma_difference(rarity + others, hits + 1.0),
        };
        tallies.iter().map(of_column).sum::<f64>() - 0.5 * ((log - centre) / sd).powi(2)
    };
    *log_rarity = slice(*log_rarity, 1.0, log_density, rng);
    let share = |[hits, others]: &[f64; 2]| dirichlet([1.0 + hits, log_rarity.exp() + others], rng)[0].min(1.0 - 1e-12);
    tallies.iter().map(share).collect()
}

impl CountOutliers {
    pub(crate) fn new([rows, columns]: [usize; 2], stray_laws: Vec<StrayCounts>) -> Self {
        let [dropouts, strays] = [FIRST_DROPOUT_SHARE, FIRST_STRAY_SHARE].map(|share| vec![share; columns]);
        Self {
            shares: Outliers::of_counts([&dropouts, &strays], stray_laws),
            log_rarities: [FIRST_DROPOUT_SHARE, FIRST_STRAY_SHARE].map(|share| -share.ln()),
            left_out: Sides([rows, columns].map(|lines| Lists::new().transposed(lines))),
            values: vec![Histogram::default(); columns],
            kept: vec![1.0; columns],
        }
    }

    /// Takes what was drawn of every column.
    pub(crate) fn set(&mut self, drawn: &[DrawnColumn]) {
        let mut by_column = Lists::new();
        drawn.iter().for_each(|column| by_column.push(column.0.iter().map(|cell| cell.0)));
        self.left_out = Sides([by_column.transposed(self.left_out[Side::Rows].len()), by_column]);
        self.values = drawn.iter().map(|column| Histogram::of(column.0.iter().map(|cell| cell.1))).collect();
    }

    /// The kinds of each column's cells, given the histogram of them all.
    fn kinds(&self, histograms: &[Histogram]) -> Vec<KindCounts> {
        let kinds = |(left_out, all): (&Histogram, &Histogram)| {
            let (count, dropouts) = (left_out.totals()[0], left_out.zeros());
            KindCounts { ordinary: all.totals()[0] - count, strays: count - dropouts, ends: [dropouts, 0.0] }
        };
        self.values.iter().zip(histograms).map(kinds).collect()
    }

    /// Draws the shares of strays and of dropouts.
    pub(crate) fn draw_shares(&mut self, histograms: &[Histogram], rng: &mut ChainRng) {
        let kinds = self.kinds(histograms);
        let tallies: [Vec<[f64; 2]>; 2] = [
            kinds.iter().map(|own| [own.ends[0], own.ordinary + own.strays]).collect(),
            kinds.iter().map(|own| [own.strays, own.ordinary]).collect(),
        ];
        let [dropouts, strays] =
            [0, 1].map(|kind| draw_pooled(&mut self.log_rarities[kind], RARITY_PRIORS[kind], &tallies[kind], rng));
        self.shares = Outliers::of_counts([&dropouts, &strays], std::mem::take(&mut self.shares.stray_laws));
    }

    /// The terms of a column's log likelihood that hold its dispersion and not its means.
    pub(crate) fn log_normaliser(&self, column: usize, histogram: &Histogram, dispersion: f64) -> f64 {
        log_normaliser(histogram, dispersion) - log_normaliser(&self.values[column], dispersion)
    }

    /// Those that hold neither.
    pub(crate) fn log_constant(&self, histograms: &[Histogram]) -> f64 {
        let of_column = |(column, kinds): (usize, KindCounts)| {
            let Contamination { stray, ends: [dropout, _] } = Contamination::of(Some(&self.shares), column);
            let (left_out, law) = (&self.values[column], self.shares.stray_law(column));
            let strays = left_out.values.iter().zip(&left_out.times).filter(|(value, _)| **value > 0.0);
            kinds.ends[0] * dropout.ln()
                + (kinds.ordinary + kinds.strays) * (-dropout).ln_1p()
                + kinds.ordinary * (-stray).ln_1p()
                + strays.map(|(value, times)| times * (stray * law.chance(*value)).ln()).sum::<f64>()
        };
        self.kinds(histograms).into_iter().enumerate().map(of_column).sum()
    }
}
