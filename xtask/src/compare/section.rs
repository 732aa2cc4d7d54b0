//! A job's result: its tables, its headline ratios, and what they were measured on.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Section {
    /// The name of its file, and of its place in the page.
    pub(super) name: String,
    hardware: String,
    pub(super) versions: Vec<String>,
    pub(super) tables: Vec<Table>,
    pub(super) notes: Vec<String>,
    pub(super) headlines: Vec<Headline>,
}

/// How many times better we are than a rival: under 1, we lose.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Headline {
    pub(super) subject: String,
    pub(super) ratio: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Section {
    pub(super) fn new(name: &str, hardware: String) -> Self {
        let versions = vec![format!("stickbreak {}", env!("CARGO_PKG_VERSION"))];
        Self { name: name.into(), hardware, versions, tables: Vec::new(), notes: Vec::new(), headlines: Vec::new() }
    }

    pub(super) fn headline(&mut self, subject: impl Into<String>, ratio: String) {
        self.headlines.push(Headline { subject: subject.into(), ratio });
    }
}

impl Table {
    pub(super) fn new<Cell: ToString>(header: impl IntoIterator<Item = Cell>) -> Self {
        Self { header: header.into_iter().map(|cell| cell.to_string()).collect(), rows: Vec::new() }
    }

    /// Cells that are left off the end stay empty.
    pub(super) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let mut row: Vec<String> = cells.into_iter().collect();
        row.resize(self.header.len(), String::new());
        self.rows.push(row);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "| {} |\n{}|", self.header.join(" | "), "|---".repeat(self.header.len()))?;
        self.rows.iter().try_for_each(|row| writeln!(formatter, "| {} |", row.join(" | ")))
    }
}

impl fmt::Display for Section {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.tables.iter().try_for_each(|table| writeln!(formatter, "{table}"))?;
        self.notes.iter().try_for_each(|note| writeln!(formatter, "{note}"))?;
        writeln!(formatter, "Measured on {}, with {}.", self.hardware, self.versions.join(", "))
    }
}

/// Three significant digits, or all of a whole number with its thousands marked.
pub(super) fn number(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    if value.abs() < 999.5 {
        return format!("{value:.*}", (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize);
    }
    let mut digits = format!("{:.0}", value.abs());
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|place| digits.insert(place, ','));
    if value < 0.0 { format!("−{digits}") } else { digits }
}

/// A ratio in our favour, or in bold if it is against us.
pub(super) fn times(ratio: f64) -> String {
    if ratio < 1.0 { format!("**{}x**", number(ratio)) } else { format!("{}x", number(ratio)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_and_losses_stand_out() {
        let written = [0.0, 0.01234, 1.0, 27.26, 107.4, 999.7, 46_000.2, 123_456.0, -6_830_299.4].map(number);
        assert_eq!(written, ["0", "0.0123", "1.00", "27.3", "107", "1,000", "46,000", "123,456", "−6,830,299"]);
        assert_eq!([0.5, 2.0].map(times), ["**0.500x**", "2.00x"]);
    }
}
