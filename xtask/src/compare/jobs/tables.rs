//! Default fits of real and of large tables, beside another build and the rivals that take counts.

use anyhow::Result;
use serde_json::json;

use super::optional_data;
use crate::compare::bench::{Bench, read_table};
use crate::compare::peer::Peer;
use crate::compare::section::{Section, Table, number, times};
use crate::workspace;

#[derive(Clone, Copy, PartialEq)]
enum Beside {
    Baseline,
    Rivals,
    Nothing,
}

/// Each table's name, its file, its command, and what else fits it.
const CASES: [(&str, &str, &str, Beside); 7] = [
    ("Digits, 1797 x 64", "digits.parquet", "pca", Beside::Baseline),
    ("Breast cancer, 569 x 30", "cancer.npy", "pca", Beside::Baseline),
    ("Oaks, 116 x 114", "oaks.csv", "factorize", Beside::Baseline),
    ("Faces, 1965 x 560", "frey.npy", "pca", Beside::Baseline),
    ("Cells, 3918 x 500", "cells.parquet", "factorize", Beside::Rivals),
    ("Sparse counts of rank 20, 20000 x 2000", "large.mtx", "factorize", Beside::Rivals),
    ("The same, 200000 x 2000", "larger.mtx", "factorize", Beside::Nothing),
];

pub(super) fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let mut table = Table::new(["Table", "Program", "Dimensions", "Seconds", "Peak MB", "Our advantage"]);
    for (name, file, command, beside) in CASES {
        let bundled = Some(workspace::root().join("crates/cli/data").join(file)).filter(|path| path.exists());
        let Some(path) = bundled.or_else(|| optional_data(bench, section, file)) else { continue };
        let words = format!("{command} {}", bench.sized("", "--max-dimensions 5 --warmup 4 --draws 4"));
        let (ours, fitted) = bench.fit(&words, &path, bench.threads())?;
        let rank = fitted.dimension.estimate;
        table.row([name.into(), "stickbreak".into(), rank.to_string(), number(ours.seconds), number(ours.megabytes)]);

        let mut others = Vec::new();
        if let Some(baseline) = bench.arguments.baseline.as_ref().filter(|_| beside == Beside::Baseline) {
            let (theirs, fitted) = Bench::new(bench.arguments, baseline)?.fit(&words, &path, bench.threads())?;
            others.push(("The baseline".to_owned(), fitted.dimension.estimate as f64, theirs.seconds));
        } else if beside == Beside::Rivals {
            let counts = if file.ends_with(".mtx") { path } else { bench.save_array("counts", &read_table(&path)?)? };
            let peer = Peer::with_own_python(bench, "counts.py", bench.arguments.rivals.torch()?);
            for run in peer.run(bench, section, json!({"cases": [{"name": name, "table": counts, "rank": rank}]}))? {
                others.push((run.program.clone(), run.figure("rank")?, run.seconds));
            }
        }
        for (program, rank, seconds) in others {
            let advantage = times(seconds / ours.seconds);
            section.headline(format!("{name}, time of a default fit: {program}"), advantage.clone());
            table.row([String::new(), program, rank.to_string(), number(seconds), String::new(), advantage]);
        }
    }
    section.versions.sort();
    section.versions.dedup();
    section.tables.push(table);
    Ok(())
}
