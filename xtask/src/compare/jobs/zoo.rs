//! The zoo's fits beside nutpie on the same posteriors, in effective draws per second.

use anyhow::Result;
use ndarray::{Array2, s};
use serde_json::json;
use stickbreak_benches::tables;
use stickbreak_diagnostics::Summary;
use stickbreak_zoo::{BayesianPca, CountNoise, Estimator, FactorizationOptions, Fit, PcaOptions, RealNoise, Until};

use super::optional_data;
use crate::compare::bench::{Bench, read_table};
use crate::compare::peer::{Peer, Worst};
use crate::compare::section::{Section, Table, number, times};
use crate::workspace;

const BOOK: &str = "crates/zoo/tests/gradient/reference/book.csv";
/// A run of under a second is made this often with one seed, by us and by the rival, and the median time counts.
const REPEATS: usize = 9;

struct Case {
    name: String,
    /// Its key in `zoo.py`.
    model: &'static str,
    table: Array2<f64>,
    fit: Fit,
    /// Those that the smallest ESS is taken over.
    quantities: Vec<String>,
    /// The rival's draws per chain, and its limit in seconds.
    draws: usize,
    limit: f64,
}

/// The run of median time.
fn typical(fit: impl Fn() -> Result<Fit, stickbreak_zoo::Error>) -> Result<Fit> {
    let mut fits = vec![fit()?];
    while fits[0].run().sampling_seconds < 1.0 && fits.len() < REPEATS {
        fits.push(fit()?);
    }
    fits.sort_by(|first, second| first.run().sampling_seconds.total_cmp(&second.run().sampling_seconds));
    Ok(fits.swap_remove(fits.len() / 2))
}

fn quantities(scalars: &[&str], vector: &str, length: usize) -> Vec<String> {
    scalars.iter().map(ToString::to_string).chain((1..=length).map(|index| format!("{vector}[{index}]"))).collect()
}

fn adaptive_fit<Options: Default>(bench: &Bench) -> Estimator<Options> {
    bench.sized(Estimator::new().until(Until::Converged), Estimator::new().warmup(20).draws(30))
}

pub(super) fn basic_pca(bench: &Bench, section: &mut Section) -> Result<()> {
    let mut cases = Vec::new();
    let book = read_table(&workspace::root().join(BOOK))?;
    for (name, table, components) in [("500 x 2", book, 1), ("1000 x 50", tables::real((1000, 50), 5), 5)] {
        let fit = typical(|| BayesianPca::basic().dimensions(components).draws(1000).fit(table.view()))?;
        let (name, quantities) = (format!("Basic PCA, {name}"), quantities(&["noise_sd"], "variance", components));
        cases.push(Case { name, model: "basic pca", table, fit, quantities, draws: 1000, limit: 30.0 });
    }
    compare(bench, section, &cases)
}

/// Under plain noise, since NUTS cannot draw the strays of the default models.
pub(super) fn adaptive(bench: &Bench, section: &mut Section) -> Result<()> {
    let wine = bench.scratch("wine.npy");
    Peer::new(bench, "wine.py")?.call(bench, &wine)?;
    let table = read_table(&wine)?;
    let model = adaptive_fit::<PcaOptions>(bench).noise(RealNoise::Gaussian);
    let fit = typical(|| model.fit(table.view()))?;
    // Our singular values leave out what one line carries alone, so the rival's would be other quantities.
    let compared = quantities(&["mean_log_noise"], "noise_sd", table.ncols());
    let name = "Adaptive PCA, wines, 178 x 13".into();
    let mut cases =
        vec![Case { name, model: "adaptive pca", table, fit, quantities: compared, draws: 1000, limit: 60.0 }];

    if let Some(cells) = optional_data(bench, section, "cells.parquet") {
        let table = read_table(&cells)?.slice(s![..;50, ..;20]).to_owned();
        let model = adaptive_fit::<FactorizationOptions>(bench).noise(CountNoise::Poisson);
        let fit = typical(|| model.fit(table.view()))?;
        let quantities = ["intercept", "row_effect_sd", "column_effect_sd"].map(String::from).into();
        let name = format!("Adaptive factorization, cells, {} x {}", table.nrows(), table.ncols());
        cases.push(Case { name, model: "adaptive factorization", table, fit, quantities, draws: 1000, limit: 30.0 });
    }
    compare(bench, section, &cases)
}

fn compare(bench: &Bench, section: &mut Section, cases: &[Case]) -> Result<()> {
    let mut requests = Vec::new();
    for (index, Case { name, model, table, fit, draws, limit, .. }) in cases.iter().enumerate() {
        let (table, components) = (bench.save_array(&format!("table-{index}"), table)?, fit.run().truncation);
        requests.push(json!({
            "name": name, "model": model, "table": table, "components": components, "draws": draws, "limit": limit,
        }));
    }
    let runs = Peer::new(bench, "zoo.py")?.with_parallel_chains().run(
        bench,
        section,
        json!({"cases": requests, "repeats": REPEATS}),
    )?;

    let header = ["Seconds", "Smallest ESS", "Largest R-hat", "ESS/s", "Largest z", "Our advantage"];
    let mut table = Table::new(["Fit", "Program"].into_iter().chain(header));
    for case in cases {
        let is_compared = |summary: &&Summary| case.quantities.contains(&summary.name);
        let ours: Vec<Summary> = case.fit.quantities().iter().filter(is_compared).cloned().collect();
        let cells = |seconds: f64, worst: Worst| {
            [number(seconds), number(worst.ess), format!("{:.3}", worst.rhat), number(worst.ess / seconds)]
        };
        let (seconds, worst) = (case.fit.run().sampling_seconds, Worst::of(&ours, &ours)?);
        let name = format!("{}, K = {}", case.name, case.fit.run().truncation);
        let label = if case.fit.converged() { "stickbreak" } else { "stickbreak, **not converged**" };
        table.row([name, label.into()].into_iter().chain(cells(seconds, worst)));

        let (our_rate, mut best) = (worst.ess / seconds, None::<f64>);
        for run in runs.iter().filter(|run| run.case == case.name) {
            let labels = [String::new(), run.program.clone()].into_iter();
            if run.stopped {
                table.row(labels.chain([format!("over {}", run.seconds)]));
                continue;
            }
            let worst = Worst::of(&run.summaries()?, &ours)?;
            let rate = worst.ess / run.seconds;
            table.row(
                labels.chain(cells(run.seconds, worst)).chain([format!("{:.1}", worst.z), times(our_rate / rate)]),
            );
            best = Some(best.map_or(rate, |best| best.max(rate)));
        }
        let ratio = best.map_or("no rival finished".into(), |best| times(our_rate / best));
        section.headline(format!("{}, ESS per second: nutpie at its best", case.name), ratio);
    }
    section.tables.push(table);
    Ok(())
}
