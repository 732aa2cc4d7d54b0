//! How the time and the memory of a default fit grow with its input.

use std::path::PathBuf;

use anyhow::Result;
use stickbreak_benches::tables;
use stickbreak_io::Content;

use crate::compare::bench::{Bench, write_table};
use crate::compare::section::{Section, Table, number};

const RANK: usize = 5;
const IMAGE: (usize, usize) = (28, 20);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Complete,
    Gaps,
    Images,
}

/// Each kind of input, with its shape and with one ten times as large.
const CASES: [(Kind, [(usize, usize); 2]); 5] = [
    (Kind::Gaps, [(700, 70), (700, 700)]),
    (Kind::Gaps, [(700, 70), (7000, 70)]),
    (Kind::Gaps, [(7000, 70), (70_000, 70)]),
    (Kind::Complete, [(500_000, 100), (5_000_000, 100)]),
    (Kind::Images, [(20_000, IMAGE.0 * IMAGE.1), (200_000, IMAGE.0 * IMAGE.1)]),
];

fn make_input(bench: &Bench, kind: Kind, shape: (usize, usize)) -> Result<PathBuf> {
    if kind == Kind::Images {
        return bench.save_array("input", &tables::images(shape.0, IMAGE, RANK).mapv(|count| count as u8));
    }
    let (path, table) = (bench.scratch("input.parquet"), tables::real(shape, RANK));
    write_table(&path, Content::Real, &if kind == Kind::Gaps { tables::with_gaps(table, 0.2) } else { table })?;
    Ok(path)
}

pub(super) fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let mut table = Table::new(["Input", "Dimensions", "Seconds", "Growth", "Peak MB", "The baseline's seconds"]);
    for (kind, shapes) in CASES {
        let mut smaller = None;
        for (rows, columns) in shapes {
            let input = make_input(bench, kind, (bench.sized(rows, 50), columns))?;
            let (command, name) = match kind {
                Kind::Complete => ("pca", format!("{rows} x {columns}")),
                Kind::Gaps => ("pca", format!("{rows} x {columns}, 20% gaps")),
                Kind::Images => ("factorize", format!("{rows} images of {} x {}", IMAGE.0, IMAGE.1)),
            };
            let (ours, fitted) = bench.fit(command, &input, bench.threads())?;
            let growth = smaller.replace(ours.seconds).map(|smaller| format!("{:.1}x", ours.seconds / smaller));
            let mut row = vec![name, fitted.dimension.estimate.to_string(), number(ours.seconds)];
            row.extend([growth.unwrap_or_default(), number(ours.megabytes)]);
            if let Some(baseline) = bench.arguments.baseline.as_ref().filter(|_| kind != Kind::Gaps) {
                row.push(number(
                    Bench::new(bench.arguments, baseline)?.fit(command, &input, bench.threads())?.0.seconds,
                ));
            }
            table.row(row);
        }
    }
    section.tables.push(table);
    Ok(())
}
