//! Summaries as aligned text.

use std::fmt;

use crate::{Status, Summary};

/// Prints summaries as a table with one quantity a line.
#[derive(Debug, Clone, Copy)]
pub struct Table<'a>(pub &'a [Summary]);

impl fmt::Display for Table<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["", "mean", "sd", "5%", "50%", "95%", "mcse", "R-hat", "ESS bulk", "ESS tail", ""];
        write_aligned(formatter, header, self.0.iter().map(row))
    }
}

fn row(summary: &Summary) -> [String; 11] {
    // Two digits of the sd are all that a reader can use, and the estimates are shown to the same place.
    let resolution = if summary.sd > 0.0 { summary.sd / 10.0 } else { summary.mean.abs() / 1000.0 };
    let estimate = |value| to_resolution(value, resolution);
    let note = match summary.status {
        Status::Varying => "",
        Status::Constant => "constant",
        Status::StuckChain => "stuck chain",
        Status::NotFinite => "not finite",
    };
    [
        summary.name.clone(),
        estimate(summary.mean),
        estimate(summary.sd),
        estimate(summary.q05),
        estimate(summary.q50),
        estimate(summary.q95),
        to_resolution(summary.mcse_mean, summary.mcse_mean / 10.0),
        to_resolution(summary.rhat, 0.001),
        to_resolution(summary.ess_bulk, 1.0),
        to_resolution(summary.ess_tail, 1.0),
        note.to_owned(),
    ]
}

/// Shows `value` down to the leading digit of `resolution`, with an exponent where plain digits would be too many.
fn to_resolution(value: f64, resolution: f64) -> String {
    if value.is_nan() {
        return "-".to_owned();
    }
    if value == 0.0 || value.is_infinite() {
        return value.to_string();
    }
    let place = resolution.log10().floor();
    if place >= -6.0 && value.abs() < 1e9 {
        format!("{value:.*}", (-place).max(0.0) as usize)
    } else {
        format!("{value:.*e}", (value.abs().log10().floor() - place).clamp(0.0, 15.0) as usize)
    }
}

/// Writes the first column flush left and the others flush right.
pub(crate) fn write_aligned<const COLUMNS: usize>(
    formatter: &mut fmt::Formatter<'_>,
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> fmt::Result {
    let rows: Vec<_> = std::iter::once(header.map(str::to_owned)).chain(rows).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in &rows {
        let mut line = format!("{:<1$}", row[0], widths[0]);
        line.extend(row.iter().zip(widths).skip(1).map(|(cell, width)| format!("  {cell:>width$}")));
        writeln!(formatter, "{}", line.trim_end())?;
    }
    Ok(())
}
