//! Predicting held-out ratings of a table in long form, beside SMURFF's Bayesian matrix factorization.

use anyhow::{Result, ensure};
use ndarray::s;
use serde_json::json;
use stickbreak_benches::tables;
use stickbreak_io::Content;

use crate::compare::bench::{Bench, read_table, write_table};
use crate::compare::peer::Peer;
use crate::compare::section::{Section, Table, number, times};

pub(super) fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let (shape, given) = bench.sized(((6000, 4000), 1_000_000), ((60, 40), 1000));
    let ratings = tables::ratings(shape, given + given / 10);
    let request = json!({"ratings": bench.save_array("ratings", &ratings)?, "given": given, "shape": shape});
    let runs = Peer::new(bench, "ratings.py")?.run(bench, section, request)?;

    let (input, out, mut holed) = (bench.scratch("ratings.parquet"), bench.scratch("filled.parquet"), ratings.clone());
    holed.slice_mut(s![given.., 2]).fill(f64::NAN);
    write_table(&input, Content::Real, &holed)?;
    let (fitting, _) = bench.fit("pca --row c0 --col c1 --value c2", &input, bench.threads())?;
    let filling = bench.command("impute", &[&bench.scratch("fit"), &input], &out, bench.threads())?;
    let (filled, held_out) = (read_table(&out)?, s![given..ratings.nrows(), ..]);
    let errors = &filled.slice(held_out) - &ratings.slice(held_out);
    ensure!(errors.slice(s![.., ..2]).iter().all(|error| *error == 0.0), "the filled lines are in another order");
    let (error, seconds) =
        (errors.column(2).pow2().mean().unwrap_or(f64::NAN).sqrt(), fitting.seconds + filling.seconds);

    let mut table = Table::new(["Program", "RMSE", "Seconds", "Our advantage"]);
    table.row(["stickbreak: `pca`".into(), String::new(), number(fitting.seconds)]);
    table.row(["stickbreak: `pca` and `impute`".into(), format!("{error:.4}"), number(seconds)]);
    for run in runs {
        let (theirs, advantage) = (run.figure("rmse")?, times(run.seconds / seconds));
        let subject = format!("A million ratings, time: {}, at an RMSE of {theirs:.4} to our {error:.4}", run.program);
        section.headline(subject, advantage.clone());
        table.row([run.program, format!("{theirs:.4}"), number(run.seconds), advantage]);
    }
    section.tables.push(table);
    Ok(())
}
