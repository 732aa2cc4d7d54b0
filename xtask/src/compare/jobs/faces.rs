//! The basic factorization of the Frey faces, beside Stan.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use stickbreak_diagnostics::median;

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

/// The standard that both programs are held to.
fn has_converged(worst: Worst) -> bool {
    worst.ess >= 400.0 && worst.rhat <= 1.01
}

pub(super) fn exact(bench: &Bench, section: &mut Section) -> Result<()> {
    let faces = bench.data("frey.npy")?;
    let mut table =
        Table::new(["Program", "CPU seconds", "Smallest ESS", "Largest R-hat", "Converged", "Our advantage"]);
    let row = |program: String, seconds: String, worst: Worst| {
        let verdict = if has_converged(worst) { "yes" } else { "no" };
        [program, seconds, number(worst.ess), format!("{:.3}", worst.rhat), verdict.into()]
    };
    let is_compared = |name: &str| ["intercept", "concentration"].contains(&name) || name.starts_with("sorted_weight[");
    let (mut ours, mut seconds, mut converged) = (Vec::new(), 0.0, false);
    // The default run stops by other quantities, so longer ones follow until these have converged too.
    for draws in bench.sized(&[None, Some(4000), Some(8000), Some(16_000), Some(32_000)][..], &[Some(50)]) {
        let length = draws.map_or(String::new(), |draws| format!("--draws {draws}"));
        let words = format!("factorize --model basic --max-dimensions {DIMENSIONS} {length}");
        let (process, fitted) = bench.fit(&words, &faces, bench.threads())?;
        ours = fitted.quantities.into_iter().filter(|summary| is_compared(&summary.name)).collect();
        let worst = Worst::of(&ours, &ours)?;
        let label = if draws.is_some() { format!("stickbreak `{length}`") } else { "stickbreak, by default".into() };
        table.row(row(label, number(process.cpu_seconds), worst));
        (seconds, converged) = (process.cpu_seconds, has_converged(worst));
        if converged {
            break;
        }
    }
    for run in stan(bench, section, &faces, "nuts")? {
        let worst = if run.stopped { None } else { Some(Worst::of(&run.summaries()?, &ours)?) };
        let over = if worst.is_some_and(has_converged) { "" } else { "over " };
        let ratio = if converged { format!("{over}{}", times(run.seconds / seconds)) } else { "none shown".into() };
        let stopped = [run.program.clone(), format!("over {}", number(run.seconds)), "".into(), "".into(), "no".into()];
        let cells = worst.map_or(stopped, |worst| row(run.program.clone(), number(run.seconds), worst));
        table.row(cells.into_iter().chain([ratio.clone()]));
        section.headline(format!("Faces by MCMC, CPU time to converge: {}", run.program), ratio);
    }
    section.tables.push(table);
    Ok(())
}
