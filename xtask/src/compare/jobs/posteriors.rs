//! Users' own models: our NUTS beside CmdStan and nutpie, on ten posteriors of posteriordb and ten simulated ones.

use std::collections::BTreeSet;
use std::path;

use anyhow::Result;
use serde_json::{Value, json};
use stickbreak_benches::posteriordb::ENTRIES;
use stickbreak_benches::posteriordb::simulated::SIMULATED;
use stickbreak_diagnostics::median;

use super::NotGiven;
use crate::compare::bench::Bench;
use crate::compare::peer::{Peer, Run};
use crate::compare::section::{Section, Table, number, times};
use crate::posteriordb::{Accuracy, Errors, Problem, geometric_mean};

const RIVALS: [&str; 4] = ["CmdStan diagonal", "CmdStan dense", "nutpie diagonal", "nutpie low-rank"];
const SEEDS: u64 = 5;
/// A rival's run is stopped after this many CPU seconds a thread, and it takes no more seeds once it has spent `ENOUGH`.
const LIMIT: f64 = 15.0;
const ENOUGH: f64 = 2.0;
/// What effective draws are divided by.
const COSTS: [&str; 2] = ["CPU second", "1000 gradients"];

/// One program on one posterior.
struct Efficiency {
    /// The median ESS for each of [`COSTS`].
    rates: [f64; 2],
    errors: Errors,
}

impl Efficiency {
    fn ours(problem: &Problem, seeds: u64) -> Result<Self> {
        let ours = problem.measure(1..seeds + 1)?;
        Ok(Self { rates: [ours.ess_per_second, ours.ess_per_1000_gradients], errors: ours.errors })
    }

    /// `None` if no run finished.
    fn of_rival(problem: &Problem, rival: &str, runs: &[Run]) -> Result<Option<Self>> {
        let (mut accuracies, mut rates) = (Vec::new(), [Vec::new(), Vec::new()]);
        for run in runs.iter().filter(|run| run.case == problem.name && run.program == rival && !run.stopped) {
            let accuracy = Accuracy::of(&problem.reference, &run.named_draws()?)?;
            rates[0].push(accuracy.ess / run.seconds);
            rates[1].push(1000.0 * accuracy.ess / run.figure("gradients")?);
            accuracies.push(accuracy);
        }
        Ok((!accuracies.is_empty()).then(|| Self { rates: rates.map(median), errors: Errors::of(&accuracies) }))
    }
}

fn request(problem: &Problem) -> Value {
    let variables: BTreeSet<_> = problem.reference.iter().filter_map(|row| row.parameter.split('[').next()).collect();
    json!({
        "name": problem.name, "data": problem.data, "variables": variables,
        "target_acceptance": problem.target_acceptance,
        "simulated": SIMULATED.iter().any(|simulated| simulated.entry.name == problem.name),
    })
}

pub(super) fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let folder = bench.arguments.posteriordb.as_ref().ok_or_else(|| NotGiven("it needs --posteriordb".into()))?;
    let (folder, seeds) = (path::absolute(folder)?, bench.sized(SEEDS, 1));
    let simulated = SIMULATED.iter().map(|simulated| {
        Problem::simulate(simulated, bench.scratch(&format!("{}.json", simulated.entry.name)), bench.sized(5000, 50))
    });
    let problems = ENTRIES.iter().map(|entry| Problem::load(entry, &folder)).chain(simulated);
    let problems = problems.collect::<Result<Vec<_>>>()?;
    let job = json!({
        "posteriors": problems.iter().map(request).collect::<Vec<_>>(), "seeds": seeds, "limit": LIMIT,
        "enough": ENOUGH, "reuse": bench.arguments.reuse_rivals,
    });
    let runs =
        Peer::new(bench, "posteriordb.py")?.with_cmdstan(bench)?.with_parallel_chains().run(bench, section, job)?;

    let mut rows = Vec::new();
    for problem in &problems {
        let rivals = RIVALS.iter().map(|rival| Efficiency::of_rival(problem, rival, &runs));
        let ours = Efficiency::ours(problem, seeds).map(Some);
        rows.push((problem.name, [ours].into_iter().chain(rivals).collect::<Result<Vec<_>>>()?));
    }
    (0..COSTS.len()).for_each(|cost| tabulate(section, &rows, cost));
    let ratios: Vec<f64> = rows.iter().filter_map(|(_, row)| advantage_over_hybrid(row)).collect();
    section.notes.push(format!(
        "If the rival that needs the fewest gradients also took them as fast as the fastest, our advantage a second \
         would have a geometric mean of {}, and be {} at worst.",
        times(geometric_mean(&ratios)),
        times(ratios.iter().copied().fold(f64::INFINITY, f64::min)),
    ));
    Ok(())
}

/// Numba is slow on recursions, so this stands in for nutpie on a Stan program, which is not measured.
fn advantage_over_hybrid(row: &[Option<Efficiency>]) -> Option<f64> {
    let best = |figure: fn(&Efficiency) -> f64| row[1..].iter().flatten().map(figure).reduce(f64::max);
    Some(row[0].as_ref()?.rates[0] / (best(|rival| rival.rates[1])? * best(|rival| rival.rates[0] / rival.rates[1])?))
}

/// Each row holds our efficiency, and then the rivals'.
fn tabulate(section: &mut Section, rows: &[(&str, Vec<Option<Efficiency>>)], cost: usize) {
    let all = Errors::pooled(rows.iter().flat_map(|(_, row)| row.iter().flatten().map(|program| &program.errors)));
    let cell = |program: &Option<Efficiency>| match program {
        Some(own) => format!("{}{}", number(own.rates[cost]), if own.errors.pass_among(&all) { "" } else { "†" }),
        None => "stopped".to_owned(),
    };
    let title = format!("ESS per {}", COSTS[cost]);
    let mut table = Table::new([title.as_str(), "stickbreak"].into_iter().chain(RIVALS).chain(["Our advantage"]));
    let mut ratios = Vec::new();
    for (name, row) in rows {
        let best =
            |programs: &[Option<Efficiency>]| programs.iter().flatten().map(|own| own.rates[cost]).reduce(f64::max);
        let ratio = best(&row[..1]).zip(best(&row[1..])).map(|(ours, theirs)| ours / theirs);
        table.row([name.to_string()].into_iter().chain(row.iter().map(cell)).chain(ratio.map(times)));
        ratios.extend(ratio);
    }
    section.tables.push(table);
    let subject = format!("{} posteriors, {title}: the best of CmdStan and nutpie on each", ratios.len());
    section.headline(format!("{subject}, geometric mean"), times(geometric_mean(&ratios)));
    section.headline(format!("{subject}, at worst"), times(ratios.into_iter().fold(f64::INFINITY, f64::min)));
}
