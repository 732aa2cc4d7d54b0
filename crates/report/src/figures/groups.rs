//! Rows sorted into groups by a column of labels.

use std::collections::BTreeMap;

use crate::Labels;
use crate::draw::Pen;
use crate::draw::palette::{BLUE, GREY, SERIES};

/// Each colour is used twice, in round dots and in square ones.
const MOST_GROUPS: usize = 2 * SERIES.len();
/// A column whose commonest labels cover less of the rows names them, and does not group them.
const LEAST_COVERED: f64 = 0.25;

pub(super) struct Group<'a> {
    /// `None` for the rows that are in no named group.
    pub(super) name: Option<&'a str>,
    pub(super) rows: Vec<usize>,
    colour: &'static str,
    is_square: bool,
}

impl Group<'_> {
    pub(super) fn all(rows: &[usize]) -> Self {
        Self { name: None, rows: rows.to_vec(), colour: BLUE, is_square: false }
    }

    pub(super) fn pen(&self, size: f64) -> Pen {
        let pen = Pen::line(self.colour, size);
        if self.is_square { pen.squared() } else { pen }
    }
}

/// The largest groups of `rows` in the order of their names, then the rest. `None` if the labels do not group them.
pub(super) fn groups<'a>(labels: &Labels<'a>, rows: &[usize]) -> Option<Vec<Group<'a>>> {
    let mut by_name = BTreeMap::<&str, Vec<usize>>::new();
    for &row in rows {
        by_name.entry(labels.cells.get(row)?).or_default().push(row);
    }
    let mut rest = by_name.remove("").unwrap_or_default();
    let mut named: Vec<_> = by_name.into_iter().collect();
    if named.len() < 2 || 2 * named.len() > rows.len() {
        return None;
    }
    named.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
    let unlabelled = rest.len();
    rest.extend(named.drain(MOST_GROUPS.min(named.len())..).flat_map(|(_, rows)| rows));
    if ((rows.len() - rest.len()) as f64) < LEAST_COVERED * (rows.len() - unlabelled) as f64 {
        return None;
    }
    let number = |name: &str| name.parse().unwrap_or(f64::INFINITY);
    named.sort_by(|(first, _), (second, _)| number(first).total_cmp(&number(second)).then(first.cmp(second)));
    let group = |(index, (name, rows))| Group {
        name: Some(name),
        rows,
        colour: SERIES[index % SERIES.len()],
        is_square: index >= SERIES.len(),
    };
    let rest = (!rest.is_empty()).then_some(Group { name: None, rows: rest, colour: GREY, is_square: false });
    Some(named.into_iter().enumerate().map(group).chain(rest).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(cells: &[&'static str]) -> Option<Vec<Option<&'static str>>> {
        let groups = groups(&Labels { name: "", cells: cells.to_vec() }, &Vec::from_iter(0..cells.len()))?;
        Some(groups.iter().map(|group| group.name).collect())
    }

    #[test]
    fn numbers_sort_by_value_and_the_unlabelled_come_last() {
        assert_eq!(names(&["10", "", "9", "10", "9", "9"]), Some(vec![Some("9"), Some("10"), None]));
    }

    #[test]
    fn identifiers_and_constants_are_not_groups() {
        assert_eq!((names(&["a", "b", "c", "d"]), names(&["a"; 4])), (None, None));
    }
}
