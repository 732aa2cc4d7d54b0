//! Numeric columns that only place the rows: row numbers, an axis, or dates.

/// How many of a table's numeric columns, from the left, may be an axis or dates.
pub(super) const LEADING_COLUMNS: usize = 3;

/// What the first rows of such a column look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sequence {
    /// They count up from 0 or 1.
    RowNumbers,
    /// Such as wavelengths or years.
    EvenSteps,
    /// `yyyymm`, `yyyymmdd`, a spreadsheet's day numbers, or Unix times.
    Dates,
}

impl Sequence {
    pub(super) fn of(values: &[f64], is_leading: bool) -> Option<Self> {
        const FEWEST_ROWS: usize = 8;
        // A line of totals leaves such a column empty, or has a word there.
        let values = &values[..values.len() - values.iter().rev().take(3).take_while(|value| value.is_nan()).count()];
        match values.len() {
            _ if counts_up(values) => Some(Self::RowNumbers),
            rows if rows < FEWEST_ROWS || !is_leading => None,
            _ if are_dates(values) || are_counted_times(values) => Some(Self::Dates),
            _ => has_even_steps(values).then_some(Self::EvenSteps),
        }
    }
}

/// Whether these values count up from 0 or 1. Three such could be chance.
pub(super) fn counts_up(values: &[f64]) -> bool {
    values.len() > 3 && (values[0] == 0.0 || values[0] == 1.0) && is_consecutive(values)
}

pub(super) fn is_consecutive(values: &[f64]) -> bool {
    values.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
}

/// Whether the values rise or fall by one amount, but for rounding.
pub(super) fn has_even_steps(values: &[f64]) -> bool {
    let [first, .., last] = values else { return false };
    let step = (last - first) / (values.len() - 1) as f64;
    values.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < 0.03 * step.abs())
}

fn are_dates(values: &[f64]) -> bool {
    let is_month = |date: u32| (1800..=2200).contains(&(date / 100)) && (1..=12).contains(&(date % 100));
    let is_day = |date: u32| is_month(date / 100) && (1..=31).contains(&(date % 100));
    let all = |is_date: &dyn Fn(u32) -> bool| values.iter().all(|&value| value.fract() == 0.0 && is_date(value as u32));
    // Round amounts such as 200001 could pass once, but not several different ones.
    (all(&is_month) || all(&is_day)) && values.iter().any(|&value| value != values[0])
}

/// Whether the values run in order through a spreadsheet's days or the seconds or milliseconds of Unix time.
fn are_counted_times(values: &[f64]) -> bool {
    let (first, last) = (values[0], values[values.len() - 1]);
    let steps = || values.windows(2).map(|pair| (pair[1] - pair[0]) * (last - first).signum());
    let runs_within = |least: f64, most: f64| {
        first != last
            && (least..most).contains(&first)
            && (least..most).contains(&last)
            && steps().all(|step| step >= 0.0)
    };
    // Sorted incomes are of the same size as days, but do not step by working days, months or quarters.
    let is_calendar =
        [0.0..=5.0, 28.0..=33.0, 88.0..=94.0].iter().any(|usual| steps().all(|step| usual.contains(&step)));
    (runs_within(18_000.0, 60_000.0) && is_calendar) || runs_within(1e9, 2.1e9) || runs_within(1e12, 2.1e12)
}
