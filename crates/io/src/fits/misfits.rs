//! The rows and the cells that a fit discounted, or accounts for worst.

use ndarray::Array2;
use serde::Serialize;
use stickbreak_zoo::{Misfit, Stray};

use crate::error::Result;
use crate::table::{Column, Content, Features, Index, LabelType};
use crate::texts::Texts;
use crate::words;
use crate::write::{Output, TableWriter};

/// How many rows, and how many cells, are kept by name.
const MOST_NAMED: usize = 10;
/// A row with this many times the typical noise sd has under a ninth of the typical weight.
const DISCOUNTED_NOISE: f64 = 3.0;

/// A row of the input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RowName {
    /// Counting from 1.
    pub row_number: usize,
    /// Its first label, if it has one.
    pub label: Option<String>,
}

impl std::fmt::Display for RowName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.row_number)?;
        self.label.iter().try_for_each(|label| write!(formatter, " ({label})"))
    }
}

/// The worst few of a stream of things, worst first, and how many there were.
#[derive(Clone, Debug)]
pub struct Worst<T> {
    /// Each with how bad it is.
    pub few: Vec<(f64, T)>,
    /// The length of the stream.
    pub count: usize,
}

impl<T> Default for Worst<T> {
    fn default() -> Self {
        Self { few: Vec::new(), count: 0 }
    }
}

impl<T> Worst<T> {
    fn offer(&mut self, badness: f64, make: impl FnOnce() -> T) {
        self.count += 1;
        let place = self.few.partition_point(|(other, _)| *other >= badness);
        if place < MOST_NAMED && badness.is_finite() {
            self.few.insert(place, (badness, make()));
            self.few.truncate(MOST_NAMED);
        }
    }
}

/// What scoring the fitted rows showed of how well they fit.
#[derive(Clone, Debug, Default)]
pub struct Misfits {
    /// By their surprise.
    pub surprising_rows: Worst<RowName>,
    /// Those that were given little weight, by their noise over that of a typical row.
    pub noisy_rows: Worst<RowName>,
    /// By their probability, and then by their row's surprise.
    pub strays: Worst<(RowName, Stray)>,
    /// How many strays each column has.
    pub strays_by_column: Vec<usize>,
}

impl Misfits {
    /// What was discounted, as sentences.
    pub fn notes(&self, features: &Features) -> Vec<String> {
        let (Self { noisy_rows, strays, strays_by_column: counts, .. }, mut notes) = (self, Vec::new());
        if noisy_rows.count > 0 {
            let name = |(_, row): &(f64, RowName)| match &row.label {
                Some(label) => format!("{} ({})", row.row_number, words::quote(label)),
                None => row.row_number.to_string(),
            };
            notes.push(format!(
                "Discounted {}, with over {DISCOUNTED_NOISE} times the typical noise: {}{}.",
                words::count(noisy_rows.count, "row"),
                noisy_rows.few.iter().map(name).collect::<Vec<_>>().join(", "),
                if noisy_rows.count > noisy_rows.few.len() { " and others" } else { "" }
            ));
        }
        if strays.count > 0 {
            let mut columns: Vec<usize> = (0..counts.len()).filter(|&column| counts[column] > 0).collect();
            columns.sort_by_key(|&column| std::cmp::Reverse(counts[column]));
            notes.push(format!(
                "Discounted {}, listed in strays.parquet, in {}.",
                words::count(strays.count, "stray cell"),
                words::list(columns.into_iter().map(|column| features.name(column)))
            ));
        }
        notes
    }
}

/// Writes one line per stray cell, and keeps the worst of everything.
pub(super) struct MisfitWriter<'a> {
    writer: TableWriter,
    features: &'a Features,
    /// Whether the model weighs each row by its noise.
    weighs_rows: bool,
    misfits: Misfits,
}

impl<'a> MisfitWriter<'a> {
    pub(super) fn create(
        out: Output,
        mut columns: Vec<Column>,
        features: &'a Features,
        weighs_rows: bool,
    ) -> Result<Self> {
        columns.iter_mut().for_each(|label| label.index = Index::No);
        columns.push(Column::new("row_number", Content::Integer));
        columns.push(Column::new("column", Content::Label(LabelType::Text)));
        columns.extend(["value", "expected", "probability"].map(|name| Column::new(name, Content::Real)));
        let misfits = Misfits { strays_by_column: vec![0; features.len()], ..Misfits::default() };
        Ok(Self { writer: TableWriter::create(out, columns)?, features, weighs_rows, misfits })
    }

    /// `first` rows came before this block.
    pub(super) fn write(&mut self, first: usize, labels: &[Texts], misfit: &Misfit) -> Result<()> {
        let name = |row: usize| RowName {
            row_number: first + row + 1,
            label: labels.iter().map(|cells| cells.get(row)).find(|cell| !cell.is_empty()).map(String::from),
        };
        let (Misfits { surprising_rows, noisy_rows, strays, strays_by_column }, cells) =
            (&mut self.misfits, &misfit.strays);
        for (row, (&surprise, &noise)) in misfit.surprise.iter().zip(&misfit.noise_scales).enumerate() {
            surprising_rows.offer(surprise, || name(row));
            if self.weighs_rows && noise > DISCOUNTED_NOISE {
                noisy_rows.offer(noise, || name(row));
            }
        }
        for stray in cells {
            strays_by_column[stray.column] += 1;
            // Most strays are all but certain, so the surprise settles their order.
            let badness = stray.probability - 0.01 / (1.0 + misfit.surprise[stray.row].max(0.0));
            strays.offer(badness, || (name(stray.row), Stray { row: first + stray.row, ..*stray }));
        }
        let mut labels: Vec<Texts> = labels.iter().map(|own| own.select(cells.iter().map(|stray| stray.row))).collect();
        labels.push(cells.iter().map(|stray| self.features.name(stray.column)).collect());
        let line = |stray: &Stray| [(first + stray.row + 1) as f64, stray.value, stray.expected, stray.probability];
        self.writer.write(&labels, Array2::from(cells.iter().map(line).collect::<Vec<_>>()).view())
    }

    pub(super) fn finish(self) -> Result<Misfits> {
        self.writer.finish().map(|()| self.misfits)
    }
}
