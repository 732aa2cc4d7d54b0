//! Which columns of a wide table are features, which are labels, and which are left out.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::frame::{Field, Holds, Schema};
use super::options::{CovariateKind, Expected, ReadOptions};
use super::sequence::Sequence;
use crate::error::{Error, Result};
use crate::table::{Features, Index};
use crate::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Feature,
    Label,
    LeftOut,
}

/// Whether a numeric column of this name is taken for a label.
pub(super) fn is_label_name(name: &str) -> bool {
    ["id", "label", "target", "Unnamed: 0"].iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// The role of each field, and a note on each choice that was a guess.
pub(super) fn assign(
    path: &Path,
    schema: &Schema,
    options: &ReadOptions,
    expected: Option<Expected<'_>>,
) -> Result<(Vec<Role>, Vec<String>)> {
    let mut chosen = resolve(path, schema, "--columns", &options.columns)?;
    let mut labels = resolve(path, schema, "--labels", &options.labels)?;
    labels.extend(resolve(path, schema, "--exposure", options.exposure.as_slice())?);
    let covariates: Vec<String> = options.covariates.iter().map(|given| CovariateKind::split(given).0.into()).collect();
    labels.extend(resolve(path, schema, "--covariates", &covariates)?);
    let excluded = resolve(path, schema, "--exclude", &options.exclude)?;
    if let Some(expected) = expected.filter(|_| chosen.is_empty()) {
        chosen = expected_features(schema, expected.features);
        let earlier = expected.labels.iter().filter_map(|name| schema.find(name));
        labels.extend(earlier.filter(|field| {
            !chosen.is_empty() && !chosen.contains(field) && schema.fields[*field].holds == Holds::Numbers
        }));
    }
    let has_list = schema
        .fields
        .iter()
        .enumerate()
        .any(|(position, field)| matches!(field.holds, Holds::Lists(_)) && !excluded.contains(&position));

    // Where nearly every column rises evenly, that is what the data do.
    let is_measure =
        |field: &&Field| field.holds == Holds::Numbers && field.index == Index::No && field.sequence.is_none();
    let has_measures = schema.fields.iter().filter(is_measure).nth(1).is_some();

    let mut guessed = Vec::new();
    let mut unreadable = Vec::new();
    let mut unchosen = Vec::new();
    let mut roles = Vec::new();
    for (position, field) in schema.fields.iter().enumerate() {
        let is_list = matches!(field.holds, Holds::Lists(_));
        let is_label = labels.contains(&position);
        roles.push(if excluded.contains(&position) {
            Role::LeftOut
        } else if (field.holds == Holds::Nothing && (is_label || chosen.contains(&position))) || (is_list && is_label) {
            return Err(Error::file(path, format!("the type of column {:?} does not allow that use", field.name)));
        } else if is_label {
            Role::Label
        } else if chosen.contains(&position) {
            Role::Feature
        } else if field.holds == Holds::Nothing {
            unreadable.push(&field.name);
            Role::LeftOut
        } else if field.holds == Holds::Text || field.index != Index::No {
            Role::Label
        } else if let Some(reason) = reason_for_label(field, has_list, has_measures) {
            guessed.push((reason, &field.name));
            Role::Label
        } else if chosen.is_empty() {
            Role::Feature
        } else {
            unchosen.push(&field.name);
            Role::LeftOut
        });
    }

    guessed.sort_by_key(|&(reason, _)| reason);
    let mut notes: Vec<_> = (guessed.chunk_by(|left, right| left.0 == right.0))
        .map(|same| {
            let names = words::list(same.iter().map(|&(_, name)| name));
            format!("Numeric, but taken as a label {}: {names}. --columns overrides this.", same[0].0)
        })
        .collect();
    if !unreadable.is_empty() {
        notes.push(format!("Left out, holding neither numbers nor text: {}.", words::list(unreadable)));
    }
    if options.columns.is_empty() && !unchosen.is_empty() {
        notes.push(format!("Not used, since the fit never saw them: {}.", words::list(unchosen)));
    }
    Ok((roles, notes))
}

/// The fields that have the names of these features. Stand-in names only match other stand-ins, and only in full.
fn expected_features(schema: &Schema, features: &Features) -> HashSet<usize> {
    let names: HashSet<_> = features.names().collect();
    let is_expected = |field: &Field| field.as_feature().feature_names().iter().any(|name| names.contains(name));
    let found: HashSet<_> = (0..schema.fields.len()).filter(|&field| is_expected(&schema.fields[field])).collect();
    // A column of row numbers that the earlier file lacked would shift every stand-in by one.
    let has_extra = schema.fields.len() > names.len();
    let could_be_feature = |field: &Field| field.holds == Holds::Numbers && !(has_extra && field.sequence.is_some());
    let is_complete = found.len() == names.len() && found.iter().all(|&field| could_be_feature(&schema.fields[field]));
    let is_named = !matches!(features, Features::Unnamed(_));
    if (is_named && schema.has_header) || (!is_named && is_complete) { found } else { HashSet::new() }
}

fn reason_for_label(field: &Field, has_list: bool, has_measures: bool) -> Option<&'static str> {
    match field.holds {
        Holds::Numbers if is_label_name(&field.name) => Some("for its name"),
        Holds::Numbers if field.sequence == Some(Sequence::RowNumbers) => Some("since it counts the rows"),
        Holds::Numbers if field.sequence == Some(Sequence::Dates) => Some("since it holds dates"),
        Holds::Numbers if field.sequence == Some(Sequence::EvenSteps) && has_measures => {
            Some("since it changes in even steps, as an axis does")
        }
        Holds::Numbers if has_list => Some("since a list column holds the features"),
        _ => None,
    }
}

/// The fields that an option names, one by one or as runs `first:last`.
pub(super) fn resolve(path: &Path, schema: &Schema, option: &str, names: &[String]) -> Result<HashSet<usize>> {
    if names.is_empty() {
        return Ok(HashSet::new());
    }
    let positions: HashMap<_, _> = schema.fields.iter().map(|field| field.name.as_str()).zip(0..).collect();
    let mut fields = HashSet::new();
    for name in names {
        let (first, last) = match name.split_once(':') {
            Some(run) if !positions.contains_key(name.as_str()) => run,
            _ => (name.as_str(), name.as_str()),
        };
        let find = |name| positions.get(name).map_or_else(|| schema.require(path, option, name), |&field| Ok(field));
        let (first, last) = (find(first)?, find(last)?);
        fields.extend(first.min(last)..=first.max(last));
    }
    Ok(fields)
}
