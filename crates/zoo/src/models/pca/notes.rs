//! What the run says of how it took a table, and of what it discounted.

use std::collections::{BTreeMap, HashSet};

use stickbreak_diagnostics::median;

use crate::data::reals::RealData;
use crate::data::shape::list;
use crate::family::latent::{ColumnLaw, Treatment};
use crate::gibbs::State;
use crate::gibbs::normal::Gaussian;
use crate::gibbs::normal::table::CodedTable;

/// A row is named when its noise is this many times a typical row's, or this share of its cells are strays.
const NOISY_ROW: f64 = 3.0;
const STRAY_ROW: f64 = 0.5;
/// A value is named when this many cells that hold it are discounted.
const FEWEST_REPEATS: usize = 3;
const MOST_VALUES: usize = 3;

fn treatment_notes(data: &RealData, table: &CodedTable) -> Vec<String> {
    let is_censored = |law: &ColumnLaw| matches!(law, ColumnLaw::Continuous(own) if own.piles.iter().flatten().any(|pile| !pile.is_stand_in));
    type Kind<'a> = (&'a str, &'a dyn Fn(&ColumnLaw) -> bool);
    let kinds: [Kind; 3] = [
        ("Taken as graded, on a latent scale", &|law| law.treatment() == Treatment::Ordinal),
        ("Taken on a log scale", &|law| law.treatment() == Treatment::Log),
        ("Taken to have a floor or a ceiling", &is_censored),
    ];
    let originals = table.map.originals();
    let note = |(how, applies): Kind| {
        let columns: Vec<usize> =
            table.laws.iter().zip(&originals).filter(|(law, _)| applies(law)).map(|(_, column)| *column).collect();
        let named = if columns.len() == data.columns() { "every column".into() } else { data.name(&columns) };
        (!columns.is_empty()).then(|| format!("{how}: {named}."))
    };
    kinds.into_iter().filter_map(note).collect()
}

/// `numbers` are the places of the table's rows among the data's.
pub(crate) fn describe_noise(
    data: &RealData,
    State { likelihood, .. }: &State<Gaussian>,
    numbers: &[usize],
) -> Vec<String> {
    let (table, mut notes) = (&*likelihood.table, treatment_notes(data, &likelihood.table));
    if likelihood.outliers.is_none() {
        if data.is_reduced() && !data.is_summary {
            notes.push("The table was too long to hold, so its noise was taken to be normal. Fit it in passes to allow for outliers.".into());
        }
        return notes;
    }
    if table.carry_over != 0.0 {
        notes.push(format!(
            "The rows are in order: {:.2} of each one's noise carries over to the next.",
            table.carry_over
        ));
    }

    // The columns in which each value was discounted, once for each cell; and the strays of each row.
    let (mut values, mut strays) = (BTreeMap::<u64, Vec<usize>>::new(), vec![0.0; table.rows]);
    let (originals, stand_ins): (_, Vec<Vec<f64>>) =
        (table.map.originals(), table.laws.iter().map(ColumnLaw::stand_ins).collect());
    let mut discounted = HashSet::new();
    likelihood.for_each_stray(|row, column| {
        discounted.insert((numbers[row], originals[column]));
        strays[row] += (table.codes.columns.get(row).len() as f64).recip();
    });
    for (row, number) in data.sample.numbers.iter().enumerate() {
        for (column, value) in data.sample.cells.row(row) {
            let is_stand_in = table.map.columns[column].source.is_some_and(|source| stand_ins[source].contains(&value));
            if is_stand_in || !discounted.is_empty() && discounted.contains(&(*number, column)) && value.abs() > 0.0 {
                values.entry(value.to_bits()).or_default().push(column);
            }
        }
    }
    let all: usize = values.values().map(Vec::len).sum();
    // Rounded values coincide by chance, so a stand-in must also be much of what was discounted.
    let mut repeated: Vec<_> =
        values.into_iter().filter(|(_, cells)| cells.len() >= FEWEST_REPEATS && 10 * cells.len() >= all).collect();
    repeated.sort_by_key(|(_, cells)| std::cmp::Reverse(cells.len()));
    for (value, mut columns) in repeated.into_iter().take(MOST_VALUES) {
        let (value, cells) = (f64::from_bits(value), columns.len());
        columns.sort_unstable();
        columns.dedup();
        notes.push(format!(
            "The value {value} does not fit in {cells} cells of {}, and was discounted. If it stands for a gap, give --missing={value} to have it filled.",
            data.name(&columns)
        ));
    }

    let weights = likelihood.latents.weights();
    let typical = median(weights.clone());
    let is_wild = |&row: &usize| weights[row] * NOISY_ROW * NOISY_ROW < typical || strays[row] > STRAY_ROW;
    let rows: Vec<String> = (0..table.rows).filter(is_wild).map(|row| (numbers[row] + 1).to_string()).collect();
    if !rows.is_empty() && !data.is_long() {
        notes.push(format!(
            "Given little weight, for being far noisier than the rest: {}.",
            list("row", rows.into_iter())
        ));
    }
    notes
}
