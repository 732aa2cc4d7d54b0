//! `recovery`: how often a default fit finds a known dimension.

mod families;
mod flaws;
mod signal;
mod tally;

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use stickbreak_model::samplers::chain_rng;

use families::{Data, FAMILIES};
use flaws::{FLAWS, QUESTIONNAIRE};
use tally::{Answer, Tally, Trial};

/// Fit simulated data of known dimension with default settings, and count the right answers.
///
/// It fails if a fit ends in an error, or a family's share of right answers is under the floor.
#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// The seed of the data
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The data sets in each family
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// Only the families whose names contain one of these, such as pca, stack, table, flawed or questionnaire
    #[arg(long, value_delimiter = ',')]
    families: Vec<String>,
    /// The least share of right answers in each family, in percent
    #[arg(long, default_value_t = 70, value_parser = clap::value_parser!(u8).range(..=100))]
    floor: u8,
    /// Print JSON, with every fit, instead of the table
    #[arg(long)]
    json: bool,
}

fn trial(family: &str, (data, dimension): (Data, usize)) -> Trial {
    let started = Instant::now();
    let answer = data.fit().map_err(|error| error.to_string()).map(|fit| {
        let (all, major) = (fit.dimension(), &fit.dimension().major);
        let (estimate, probabilities) = if family == QUESTIONNAIRE {
            (major.estimate, &major.probabilities)
        } else {
            (all.estimate, &all.probabilities)
        };
        Answer {
            estimate,
            probability_of_truth: probabilities.get(dimension).copied().unwrap_or(0.0),
            settled: fit.run().settled,
            steps: fit.run().steps,
            warnings: fit.warnings().to_vec(),
        }
    });
    Trial { shape: data.shape().to_vec(), dimension, seconds: started.elapsed().as_secs_f64(), answer }
}

pub(crate) fn run(&Arguments { seed, repeats, ref families, floor, json }: &Arguments) -> Result<()> {
    let names: Vec<&str> = FAMILIES.iter().chain(FLAWS).map(|family| family.0).collect();
    for part in families {
        ensure!(names.iter().any(|name| name.contains(part)), "`{part}` is in none of {}", names.join(", "));
    }
    let show = |line: &dyn std::fmt::Display| if json { eprintln!("{line}") } else { println!("{line}") };
    show(&Tally::HEADER);
    let mut tallies = Vec::new();
    for (index, &(name, make)) in FAMILIES.iter().chain(FLAWS).enumerate() {
        if families.is_empty() || families.iter().any(|part| name.contains(part)) {
            // Each data set has its own stream, so that it is the same whatever else is run.
            let data =
                (0..repeats).map(|repeat| make(&mut chain_rng(seed, (index << u16::BITS) + usize::from(repeat))));
            let tally = Tally::new(name, data.map(|made| trial(name, made)).collect());
            show(&tally);
            tallies.push(tally);
        }
    }
    show(&Tally::new("all", tallies.iter().flat_map(|tally| tally.trials.clone()).collect()));
    show(&format_args!("\nSeed {seed}. Every family must be right at least {floor}% of the time."));
    tallies.iter().flat_map(Tally::faults).for_each(|fault| show(&fault));

    let failing: Vec<&str> = tallies.iter().filter(|tally| !tally.passes(floor)).map(|tally| tally.family).collect();
    if json {
        println!("{:#}", json!({"passed": failing.is_empty(), "seed": seed, "floor": floor, "families": tallies}));
    }
    ensure!(failing.is_empty(), "under the floor, or with a failed fit: {}", failing.join(", "));
    Ok(())
}
