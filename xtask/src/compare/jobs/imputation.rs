//! Filling cells that were hidden at random, beside vbpca-py and scikit-learn.

use std::fs;

use anyhow::{Result, ensure};
use ndarray::Array2;
use serde_json::json;
use stickbreak_benches::tables;
use stickbreak_io::Content;

use super::optional_data;
use crate::compare::bench::{Bench, read_table, write_table};
use crate::compare::peer::Peer;
use crate::compare::section::{Section, Table, number, times};
use crate::workspace;

const HIDDEN_SHARE: f64 = 0.2;
/// Posterior means settle long before the noise and the dimension do.
const RUNS: [(&str, &str); 2] = [("default", "pca"), ("short", "pca --warmup 30 --draws 30")];

pub(super) fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let digits = ("Digits", workspace::root().join("crates/cli/data/digits.parquet"));
    let others = [("Metabolites", "metabolites.csv"), ("Breast cancer", "cancer.npy")]
        .map(|(name, file)| optional_data(bench, section, file).map(|path| (name, path)));
    let (mut cases, mut requests) = (Vec::new(), Vec::new());
    for (name, path) in [digits].into_iter().chain(others.into_iter().flatten()) {
        let whole = read_table(&path)?;
        let gappy = tables::with_gaps(whole.clone(), HIDDEN_SHARE);
        requests.push(json!({"name": name, "table": bench.save_array(name, &gappy)?}));
        cases.push((name, whole, gappy));
    }
    let runs = Peer::new(bench, "imputation.py")?.run(bench, section, json!({"cases": requests}))?;

    let mut table =
        Table::new(["Table", "Program", "RMSE", "Seconds", "Our advantage in time (and RMSE): default", "short"]);
    for (name, whole, gappy) in cases {
        let (input, out) = (bench.scratch("gaps.parquet"), bench.scratch("filled.parquet"));
        write_table(&input, Content::Real, &gappy)?;
        let mut ours = Vec::new();
        for (label, words) in RUNS {
            let words = bench.sized(words, "pca --max-dimensions 5 --warmup 10 --draws 10");
            let (fitting, fitted) = bench.fit(words, &input, bench.threads())?;
            let filling = bench.command("impute", &[&bench.scratch("fit"), &input], &out, bench.threads())?;
            let (error, seconds) = (rmse(&whole, &gappy, &read_table(&out)?)?, fitting.seconds + filling.seconds);
            fs::remove_file(&out)?;
            let heading =
                if ours.is_empty() { format!("{name}, {} x {}", whole.nrows(), whole.ncols()) } else { String::new() };
            let verdict = if fitted.settled { "" } else { ", not settled" };
            table.row([heading, format!("stickbreak, {label}{verdict}"), number(error), number(seconds)]);
            ours.push((label, error, seconds));
        }
        for run in runs.iter().filter(|run| run.case == name) {
            let theirs = rmse(&whole, &gappy, &run.values()?.into_shape_with_order(whole.dim())?)?;
            let mut row = vec![String::new(), run.program.clone(), number(theirs), number(run.seconds)];
            for (label, error, seconds) in &ours {
                let advantage = format!("{} ({})", times(run.seconds / seconds), times(theirs / error));
                section.headline(
                    format!("{name} imputed by a {label} run, time (and RMSE): {}", run.program),
                    advantage.clone(),
                );
                row.push(advantage);
            }
            table.row(row);
        }
    }
    section.tables.push(table);
    Ok(())
}

/// Over the hidden cells.
fn rmse(whole: &Array2<f64>, gappy: &Array2<f64>, filled: &Array2<f64>) -> Result<f64> {
    ensure!(filled.dim() == whole.dim(), "the filled table has another shape");
    let hidden = whole.iter().zip(filled).zip(gappy).filter(|(_, cell)| cell.is_nan());
    let squares: Vec<f64> = hidden.map(|((truth, guess), _)| (truth - guess).powi(2)).collect();
    Ok((squares.iter().sum::<f64>() / squares.len() as f64).sqrt())
}
