//! The intercept and the effects that give the margins of some counts, from which a fit starts.

use ndarray::Array1;
use stickbreak_diagnostics::median;

use crate::data::sparse_counts::StoredCounts;
use crate::gibbs::counts::pass::PSEUDOCOUNT;
use crate::signal::factors::{Side, Sides};

pub(crate) struct Margins {
    pub(crate) intercept: f64,
    pub(crate) effects: Sides<Array1<f64>>,
    /// The share of a pattern that log ratios show. Where counts are sparse, the pseudocount hides most of it.
    pub(crate) visible: f64,
}

/// What each row and each column suggests of its counts. No count weighs over 30 times as much in the margins.
struct Ceilings {
    levels: Sides<Vec<f64>>,
    unit: f64,
}

impl Ceilings {
    const WILD_FACTOR: f64 = 30.0;
    /// A huge count raises its own ceiling, and each round takes a root of that.
    const ROUNDS: usize = 3;

    fn new(counts: &Sides<StoredCounts>) -> Self {
        (1..Self::ROUNDS).fold(Self::under(counts, None), |earlier, _| Self::under(counts, Some(&earlier)))
    }

    fn under(counts: &Sides<StoredCounts>, earlier: Option<&Self>) -> Self {
        let levels = Sides(Side::BOTH.map(|side| {
            let root = |line: usize, place: usize, count: f64| {
                let (row, column) = if side == Side::Rows { (line, place) } else { (place, line) };
                earlier.map_or(count, |earlier| earlier.cap(row, column, count)).sqrt().sqrt()
            };
            let level = |[sum, count, _]: [f64; 3]| (sum / count.max(1.0)).powi(4).max(1.0);
            counts[side].margins(&[], root).into_iter().map(level).collect::<Vec<f64>>()
        }));
        Self { unit: Self::WILD_FACTOR / median(levels[Side::Rows].clone()), levels }
    }

    fn cap(&self, row: usize, column: usize, count: f64) -> f64 {
        count
            .min((self.unit * self.levels[Side::Rows][row] * self.levels[Side::Columns][column]).max(Self::WILD_FACTOR))
    }
}

impl Margins {
    pub(crate) fn new(counts: &Sides<StoredCounts>, with_effects: bool, with_strays: bool) -> Self {
        const TRIED: usize = 64;
        let [_, rows, columns] = counts[Side::Rows].shape();
        let ceilings = with_strays.then(|| Ceilings::new(counts));
        let capped =
            |row: usize, column: usize, count: f64| ceilings.as_ref().map_or(count, |own| own.cap(row, column, count));
        let by_row = counts[Side::Rows].margins(&vec![1.0; columns], capped);
        let [sum, _, exposure] = [0, 1, 2].map(|part| by_row.iter().map(|row| row[part]).sum::<f64>());
        let level = (sum + PSEUDOCOUNT) / exposure;
        let ratio = |&[sum, _, exposure]: &[f64; 3]| {
            if with_effects { (sum + PSEUDOCOUNT) / (level * exposure + PSEUDOCOUNT) } else { 1.0 }
        };
        let of_rows: Vec<f64> = by_row.iter().map(ratio).collect();
        let of_columns: Vec<f64> = counts[Side::Columns]
            .margins(&of_rows, |column, row, count| capped(row, column, count))
            .iter()
            .map(ratio)
            .collect();

        let per_cell = (sum + PSEUDOCOUNT) / (rows * columns) as f64;
        let tried = of_rows.iter().step_by(rows.div_ceil(TRIED));
        let means = tried.flat_map(|row| of_columns.iter().map(move |column| per_cell * row * column));
        let visible = means.clone().map(|mean| mean * mean / (mean + PSEUDOCOUNT)).sum::<f64>() / means.sum::<f64>();
        let logs = [of_rows, of_columns].map(|ratios| Array1::from(ratios).ln());
        let middles = logs.each_ref().map(|logs| logs.mean().unwrap_or(0.0));
        let effects = Sides([0, 1].map(|side| &logs[side] - middles[side]));
        Self { intercept: level.ln() + middles[0] + middles[1], effects, visible }
    }
}
