//! Project tasks: calibration, reproduction of published figures, comparisons and checks.

mod posteriordb;
mod sbc;

use clap::Parser;

/// Tasks for developing stickbreak.
#[derive(Debug, Parser)]
enum Task {
    Posteriordb(posteriordb::Arguments),
    Sbc(sbc::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Posteriordb(arguments) => posteriordb::run(&arguments),
        Task::Sbc(arguments) => sbc::run(&arguments),
    }
}
