//! Columns of answers in words, such as "Agree", which are features once they have an order.

use std::collections::HashMap;

use super::frame::Field;
use super::number::NumberFormat;
use crate::words;

/// The most answers on a scale, as from 0 to 10.
const MOST_ANSWERS: usize = 11;
const FEWEST_COLUMNS: usize = 3;

/// The words that recur in a column's first cells, if they are few and make up most of it.
pub(super) fn vocabulary<'a>(cells: impl Iterator<Item = &'a str>, format: &NumberFormat) -> Vec<String> {
    let mut tally = HashMap::<&str, usize>::new();
    for cell in cells.filter(|cell| !format.is_missing(cell)) {
        *tally.entry(cell.trim()).or_default() += 1;
        // Some room is left for lines of further headings.
        if tally.len() > MOST_ANSWERS + 3 {
            return Vec::new();
        }
    }
    let total: usize = tally.values().sum();
    tally.retain(|_, count| *count > 1);
    let is_scale = (2..=MOST_ANSWERS).contains(&tally.len()) && 4 * tally.values().sum::<usize>() >= 3 * total;
    let mut recurring: Vec<_> = tally.into_keys().filter(|_| is_scale).map(str::to_owned).collect();
    recurring.sort();
    recurring
}

/// Text columns that share their words with enough others to be a questionnaire's.
pub(super) struct Unordered {
    pub(super) columns: usize,
    pub(super) message: String,
}

pub(super) fn unordered<'a>(labels: impl Iterator<Item = &'a Field>) -> Option<Unordered> {
    let mut scales: Vec<(Vec<&String>, Vec<&String>)> = Vec::new();
    for field in labels.filter(|field| !field.vocabulary.is_empty()) {
        let shares_most = |known: &[&String]| {
            let shared = field.vocabulary.iter().filter(|word| known.contains(word)).count();
            2 * shared > field.vocabulary.len().min(known.len())
        };
        let found = scales.iter().position(|(known, _)| shares_most(known)).unwrap_or_else(|| {
            scales.push(Default::default());
            scales.len() - 1
        });
        let (known, names) = &mut scales[found];
        let new: Vec<_> = field.vocabulary.iter().filter(|word| !known.contains(word)).collect();
        known.extend(new);
        names.push(&field.name);
    }
    scales.retain(|(_, names)| names.len() >= FEWEST_COLUMNS);
    let names: Vec<_> = scales.iter().flat_map(|(_, names)| names).collect();
    let answers: Vec<_> = scales.iter().map(|(known, _)| words::all(known)).collect();
    let message = format!(
        "{} look like answers: {}. To fit them, list the answers from lowest to highest, once for each scale, as in \
         --order \"Never,Sometimes,Often\". They are {}",
        words::count(names.len(), "text column"),
        words::list(&names),
        answers.join("; and "),
    );
    (!names.is_empty()).then_some(Unordered { columns: names.len(), message })
}
