//! How the time and the memory of a default fit grow with its input.

use anyhow::Result;

use super::inputs::{Kind, make_input};
use crate::compare::bench::Bench;
use crate::compare::section::{Section, Table, number};

/// Each kind of input, with shapes that grow tenfold.
const SERIES: [(Kind, &[(usize, usize)]); 4] = [
    (Kind::Gaps(20), &[(700, 70), (7000, 70), (70_000, 70)]),
    (Kind::Gaps(20), &[(700, 70), (700, 700)]),
    (Kind::Complete, &[(500_000, 100), (5_000_000, 100)]),
    (Kind::Images(28), &[(20_000, 28 * 20), (200_000, 28 * 20)]),
];

pub(super) fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let mut table = Table::new(["Input", "Dimensions", "Seconds", "Growth", "Peak MB", "The baseline's seconds"]);
    for (kind, shapes) in SERIES {
        let command = if matches!(kind, Kind::Images(_)) { "factorize" } else { "pca" };
        let mut smaller = None;
        for &(rows, columns) in shapes {
            let (input, name) = make_input(bench, kind, (bench.sized(rows, 50), columns))?;
            let (ours, fitted) = bench.fit(command, &input, bench.threads())?;
            let growth = smaller.replace(ours.seconds).map(|smaller| format!("{:.1}x", ours.seconds / smaller));
            let mut row = vec![name, fitted.dimension.estimate.to_string(), number(ours.seconds)];
            row.extend([growth.unwrap_or_default(), number(ours.megabytes)]);
            if let Some(baseline) = bench.arguments.baseline.as_ref().filter(|_| !matches!(kind, Kind::Gaps(_))) {
                let (theirs, _) = Bench::new(bench.arguments, baseline)?.fit(command, &input, bench.threads())?;
                row.push(number(theirs.seconds));
            }
            table.row(row);
        }
    }
    section.tables.push(table);
    Ok(())
}
