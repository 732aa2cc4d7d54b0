//! The basic factorization of the Frey faces, beside Stan.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use stickbreak_diagnostics::{Summary, median};

use crate::compare::bench::Bench;
use crate::compare::peer::{Peer, Run, Worst};
use crate::compare::section::{Section, Table, number, times};

const DIMENSIONS: usize = 30;

fn stan(bench: &Bench, section: &mut Section, faces: &Path, method: &str) -> Result<Vec<Run>> {
    let job = json!({"faces": faces, "dimensions": DIMENSIONS, "method": method});
    Peer::new(bench, "faces.py")?.with_cmdstan(bench)?.run(bench, section, job)
}

pub(super) fn advi(bench: &Bench, section: &mut Section) -> Result<()> {
    let faces = bench.data("frey.npy")?;
    let mut table = Table::new(["Program", "Seconds", "ELBO", "Peak MB", "Our advantage"]);
    let mut seconds = Vec::new();
    for seed in 1..=bench.sized(5, 1) {
        let words = format!("factorize --model basic --method advi --max-dimensions {DIMENSIONS} --seed {seed}");
        let (process, fitted) = bench.fit(&words, &faces, bench.threads())?;
        let figures = [process.seconds, fitted.elbo.context("our fit has no ELBO")?, process.megabytes];
        table.row([format!("stickbreak, seed {seed}")].into_iter().chain(figures.map(number)));
        seconds.push(process.seconds);
    }
    let ours = median(seconds);
    for run in stan(bench, section, &faces, "advi")? {
        let ratio = times(run.seconds / ours);
        table.row([
            run.program.clone(),
            number(run.seconds),
            number(run.figure("elbo")?),
            String::new(),
            ratio.clone(),
        ]);
        section.headline(format!("Faces by ADVI, time: {}", run.program), ratio);
    }
    section.tables.push(table);
    Ok(())
}

pub(super) fn exact(bench: &Bench, section: &mut Section) -> Result<()> {
    let faces = bench.data("frey.npy")?;
    let words = format!("factorize --model basic --max-dimensions {DIMENSIONS} {}", bench.sized("", "--draws 50"));
    let (process, fitted) = bench.fit(&words, &faces, bench.threads())?;
    let is_compared = |name: &str| ["intercept", "concentration"].contains(&name) || name.starts_with("sorted_weight[");
    let ours: Vec<Summary> = fitted.quantities.into_iter().filter(|summary| is_compared(&summary.name)).collect();

    let mut table = Table::new(["Program", "Seconds", "Smallest ESS", "Largest R-hat", "Our advantage"]);
    let diagnostics = |worst: Worst| [number(worst.ess), format!("{:.3}", worst.rhat)];
    let [ess, rhat] = diagnostics(Worst::of(&ours, &ours)?);
    let label = if fitted.converged { "stickbreak, until converged" } else { "stickbreak, **not converged**" };
    table.row([label.into(), number(process.seconds), ess, rhat]);
    for run in stan(bench, section, &faces, "nuts")? {
        let over = if run.stopped { "over " } else { "" };
        let ratio = format!("{over}{}", times(run.seconds / process.seconds));
        let [ess, rhat] =
            if run.stopped { Default::default() } else { diagnostics(Worst::of(&run.summaries()?, &ours)?) };
        table.row([run.program.clone(), format!("{over}{}", number(run.seconds)), ess, rhat, ratio.clone()]);
        section.headline(format!("Faces by MCMC, time: {}", run.program), ratio);
    }
    section.tables.push(table);
    Ok(())
}
