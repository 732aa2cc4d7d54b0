//! Users' own models: our NUTS beside CmdStan and nutpie on ten posteriors of posteriordb.

use std::collections::BTreeSet;
use std::path;

use anyhow::Result;
use serde_json::json;
use stickbreak_benches::posteriordb::ENTRIES;
use stickbreak_diagnostics::median;

use super::NotGiven;
use crate::compare::bench::Bench;
use crate::compare::peer::{Peer, Run};
use crate::compare::section::{Section, Table, number, times};
use crate::posteriordb::{Accuracy, MAX_Z, Problem, geometric_mean};

const RIVALS: [&str; 4] = ["CmdStan diagonal", "CmdStan dense", "nutpie diagonal", "nutpie low-rank"];
const SEEDS: u64 = 5;
/// A rival's run is stopped after this many seconds, and it takes no more seeds once it has spent `ENOUGH`.
const LIMIT: f64 = 15.0;
const ENOUGH: f64 = 2.0;

pub(super) fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let folder = bench.arguments.posteriordb.as_ref().ok_or_else(|| NotGiven("it needs --posteriordb".into()))?;
    let (folder, seeds) = (path::absolute(folder)?, bench.sized(SEEDS, 1));
    let problems = ENTRIES.iter().map(|entry| Problem::load(entry, &folder)).collect::<Result<Vec<_>>>()?;
    let request = |problem: &Problem| {
        let variables: BTreeSet<_> =
            problem.reference.iter().filter_map(|row| row.parameter.split('[').next()).collect();
        json!({
            "name": problem.name, "data": problem.data, "variables": variables,
            "target_acceptance": problem.target_acceptance,
        })
    };
    let posteriors: Vec<_> = problems.iter().map(request).collect();
    let job = json!({"posteriors": posteriors, "seeds": seeds, "limit": LIMIT, "enough": ENOUGH});
    let runs =
        Peer::new(bench, "posteriordb.py")?.with_cmdstan(bench)?.with_parallel_chains().run(bench, section, job)?;

    let mut table = Table::new(["Posterior", "stickbreak"].into_iter().chain(RIVALS).chain(["Our advantage"]));
    let mut ratios = Vec::new();
    for problem in &problems {
        let ours = problem.measure(1..seeds + 1)?;
        let mut cells = vec![problem.name.to_owned(), rate_cell(ours.ess_per_second, ours.max_z)];
        let mut best = 0.0_f64;
        for rival in RIVALS {
            let own: Vec<&Run> = runs.iter().filter(|run| run.case == problem.name && run.program == rival).collect();
            let (mut rates, mut z) = (Vec::new(), 0.0_f64);
            for run in own.iter().filter(|run| !run.stopped) {
                let summaries = run.summaries()?;
                let accuracy = Accuracy::of(&problem.reference, |name| summaries.iter().find(|own| own.name == name))?;
                rates.push(accuracy.ess / run.seconds);
                z = z.max(accuracy.z);
            }
            let rate = (!rates.is_empty()).then(|| median(rates));
            cells.push(rate.map_or(format!("over {LIMIT} s"), |rate| rate_cell(rate, z)));
            best = best.max(rate.unwrap_or(0.0));
        }
        let ratio = (best > 0.0).then(|| ours.ess_per_second / best);
        table.row(cells.into_iter().chain(ratio.map(times)));
        ratios.extend(ratio);
    }
    section.tables.push(table);
    let subject = "posteriordb, ESS per second: the best of CmdStan and nutpie on each";
    section.headline(format!("{subject}, geometric mean"), times(geometric_mean(&ratios)));
    section.headline(format!("{subject}, at worst"), times(ratios.into_iter().fold(f64::INFINITY, f64::min)));
    Ok(())
}

/// With a dagger if some run disagreed with the reference.
fn rate_cell(rate: f64, z: f64) -> String {
    format!("{}{}", number(rate), if z > MAX_Z { "†" } else { "" })
}
