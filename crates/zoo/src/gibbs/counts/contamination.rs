//! Drawing which counts are strays, and how common strays and dropouts are.

use stickbreak_autodiff::special::ln_gamma_difference;
use stickbreak_samplers::ChainRng;

use crate::data::histogram::Histogram;
use crate::data::sparse_rows::Lists;
use crate::family::dropouts::{DROPOUT_PRIOR, doubt_cells, log_stray_chance};
use crate::family::negative_binomial::log_normaliser;
use crate::family::outliers::{Contamination, KindCounts, Outliers, draw_stray_share};
use crate::gibbs::counts::pass::{CellValue, Pass};
use crate::numeric::{dirichlet, slice};
use crate::row_rng::RowRng;
use crate::signal::factors::{Side, Sides};

const FIRST_STRAY_SHARE: f64 = 1e-3;
const FIRST_DROPOUT_SHARE: f64 = 0.01;

#[derive(Clone)]
pub(crate) struct CountOutliers {
    pub(crate) shares: Outliers,
    /// The logarithm of b, where each column's share of dropouts is Beta(1, b).
    pub(crate) log_rarity: f64,
    /// Each line's strays and dropouts.
    pub(crate) left_out: Sides<Lists>,
    /// Their values in each column.
    values: Vec<Histogram>,
}

/// The row and the count of each of one column's strays and dropouts.
pub(crate) struct DrawnColumn(Vec<(u32, f64)>);

/// Calls `visit` with each of the `lines` lines that a pass has predicted, its counts, and their terms. A gap is −1.
pub(crate) fn for_each_line(pass: &mut dyn Pass, lines: usize, mut visit: impl FnMut(usize, &mut [f64], &mut [f64])) {
    pass.evaluate(CellValue::Count);
    let mut counts = vec![Vec::new(); lines];
    counts.iter_mut().enumerate().for_each(|(line, counts)| pass.read(line, counts));
    pass.evaluate(CellValue::Term);
    let mut terms = Vec::new();
    for (line, counts) in counts.iter_mut().enumerate() {
        pass.read(line, &mut terms);
        visit(line, counts, &mut terms);
    }
}

impl DrawnColumn {
    /// From the column's counts and their terms.
    pub(crate) fn new(
        counts: &[f64],
        terms: &mut [f64],
        dispersion: f64,
        shares: Contamination,
        rng: &mut RowRng,
    ) -> Self {
        doubt_cells(counts, terms, dispersion, shares);
        // One uniform draw serves until a cell is chosen, since few are.
        let (mut drawn, mut level, mut survival) = (Vec::new(), rng.uniform(), 1.0);
        for ((row, &count), doubt) in (0..).zip(counts).zip(&*terms).filter(|((_, count), _)| **count >= 0.0) {
            survival *= 1.0 - doubt;
            if survival < level {
                (level, survival) = (rng.uniform(), 1.0);
                drawn.push((row, count));
            }
        }
        Self(drawn)
    }
}

impl CountOutliers {
    pub(crate) fn new([rows, columns]: [usize; 2]) -> Self {
        let end_shares = vec![[FIRST_DROPOUT_SHARE, 0.0]; columns];
        Self {
            shares: Outliers { row_shape: None, stray_share: FIRST_STRAY_SHARE, end_shares },
            log_rarity: DROPOUT_PRIOR[0],
            left_out: Sides([rows, columns].map(|lines| Lists::new().transposed(lines))),
            values: vec![Histogram::default(); columns],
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
        self.shares.stray_share = draw_stray_share(&kinds, rng);
        // With the columns' shares integrated out, so that it can move when they are all near 0.
        let log_density = |log: f64| {
            let rarity = log.exp();
            let of_column = |own: &KindCounts| match rarity + own.ordinary + own.strays {
                kept if own.ends[0] == 0.0 => log - kept.ln(),
                kept => log - ln_gamma_difference(kept, own.ends[0] + 1.0),
            };
            kinds.iter().map(of_column).sum::<f64>() - 0.5 * ((log - DROPOUT_PRIOR[0]) / DROPOUT_PRIOR[1]).powi(2)
        };
        self.log_rarity = slice(self.log_rarity, 1.0, log_density, rng);
        for (shares, own) in self.shares.end_shares.iter_mut().zip(kinds) {
            shares[0] = dirichlet([1.0 + own.ends[0], self.log_rarity.exp() + own.ordinary + own.strays], rng)[0]
                .min(1.0 - 1e-12);
        }
    }

    /// The terms of a column's log likelihood that hold its dispersion and not its means.
    pub(crate) fn log_normaliser(&self, column: usize, histogram: &Histogram, dispersion: f64) -> f64 {
        log_normaliser(histogram, dispersion) - log_normaliser(&self.values[column], dispersion)
    }

    /// Those that hold neither.
    pub(crate) fn log_constant(&self, histograms: &[Histogram]) -> f64 {
        let stray = self.shares.stray_share;
        let of_column = |((kinds, left_out), [dropout, _]): ((KindCounts, &Histogram), &[f64; 2])| {
            let strays = left_out.values.iter().zip(&left_out.times).filter(|(value, _)| **value > 0.0);
            kinds.ends[0] * dropout.ln()
                + (kinds.ordinary + kinds.strays) * (-dropout).ln_1p()
                + kinds.ordinary * (-stray).ln_1p()
                + strays.map(|(value, times)| times * (log_stray_chance(*value) + stray.ln())).sum::<f64>()
        };
        self.kinds(histograms).into_iter().zip(&self.values).zip(&self.shares.end_shares).map(of_column).sum()
    }
}
