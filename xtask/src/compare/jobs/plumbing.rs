//! The work around a fit: summarising draws beside ArviZ, and reading tables beside pyarrow.

use std::convert::Infallible;
use std::hint::black_box;

use anyhow::{Result, ensure};
use serde_json::json;
use stickbreak_benches::tables;
use stickbreak_diagnostics::{Draws, Summary};
use stickbreak_io::{Carry, Input, ReadOptions};

use crate::compare::bench::{Bench, read_table, timed};
use crate::compare::peer::Peer;
use crate::compare::section::{Section, Table, number, times};

const REPEATS: usize = 3;

pub(super) fn summaries(bench: &Bench, section: &mut Section) -> Result<()> {
    let count = bench.sized(10_000, 50);
    let values = tables::autocorrelated_draws(count);
    let job = json!({"draws": bench.save_array("draws", &values)?});
    let draws = Draws::new((1..=count).map(|index| format!("x[{index}]")).collect(), values)?;
    let (ours, seconds) = timed(|| Ok::<_, Infallible>(draws.summarize()))?;
    let mean = |figure: fn(&Summary) -> f64| ours.iter().map(figure).sum::<f64>() / count as f64;

    let mut table = Table::new(["Program", "Seconds", "Mean bulk ESS", "Mean R-hat", "Our advantage"]);
    let cells = |seconds: f64, ess: f64, rhat: f64| [number(seconds), format!("{ess:.1}"), format!("{rhat:.5}")];
    table.row(["stickbreak".into()].into_iter().chain(cells(seconds, mean(|own| own.ess_bulk), mean(|own| own.rhat))));
    for python in [bench.arguments.rivals.arviz()?, bench.arguments.rivals.python()?] {
        for run in Peer::with_own_python(bench, "summaries.py", python).run(bench, section, job.clone())? {
            let ratio = times(run.seconds / seconds);
            section.headline(
                format!("Summarising {} quantities, time: {}", number(count as f64), run.program),
                ratio.clone(),
            );
            let figures = cells(run.seconds, run.figure("ess_bulk")?, run.figure("r_hat")?);
            table.row([run.program].into_iter().chain(figures).chain([ratio]));
        }
    }
    section.tables.push(table);
    Ok(())
}

pub(super) fn reading(bench: &Bench, section: &mut Section) -> Result<()> {
    let rows = |usual: usize| bench.sized(usual, 20);
    let cases = [
        ("reals", tables::real((rows(100_000), 50), 5)),
        ("reals", tables::real((rows(100), 20_000), 5)),
        ("counts", tables::counts((rows(5000), 2000), 5, tables::SPARSE)),
    ];
    let mut requests = Vec::new();
    for (index, (_, values)) in cases.iter().enumerate() {
        requests.push(json!({"table": bench.save_array(&index.to_string(), values)?}));
    }
    let runs = Peer::new(bench, "reading.py")?.run(bench, section, json!({"cases": requests, "repeats": REPEATS}))?;

    let mut table =
        Table::new(["Table", "Format", "pyarrow, s", "Streamed, s", "Our advantage", "Collected, s", "Our advantage"]);
    for (extension, format) in [("parquet", "Parquet"), ("csv", "CSV")] {
        let mut worst = f64::INFINITY;
        for (index, (content, values)) in cases.iter().enumerate() {
            let file = format!("{index}.{extension}");
            let path = bench.scratch(&file);
            ensure!(read_table(&path)? == *values, "{file} was not read as it was written");
            let streamed = fastest(|| {
                let input = Input::open(&path, &ReadOptions::default())?;
                Ok(input.for_each_block(Carry::Labels, |block| {
                    black_box(block);
                    Ok(())
                })?)
            })?;
            let collected = fastest(|| read_table(&path))?;
            for theirs in runs.iter().filter(|run| run.case == file).map(|run| run.seconds) {
                let labels =
                    [format!("{} x {} {content}", values.nrows(), values.ncols()), format.into(), number(theirs)];
                let ours = [streamed, collected].map(|seconds| [number(seconds), times(theirs / seconds)]);
                table.row(labels.into_iter().chain(ours.concat()));
                worst = worst.min(theirs / streamed);
            }
        }
        section.headline(format!("Streaming {format}, time: pyarrow, at worst"), times(worst));
    }
    section.tables.push(table);
    Ok(())
}

fn fastest<T>(work: impl Fn() -> Result<T>) -> Result<f64> {
    (0..REPEATS).try_fold(f64::INFINITY, |best, _| Ok(best.min(timed(&work)?.1)))
}
