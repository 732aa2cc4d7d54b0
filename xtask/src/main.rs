//! Project tasks: calibration, reproduction of published figures, comparisons and checks.

mod ci;
mod posteriordb;
mod sbc;
mod workspace;

use clap::Parser;

/// Tasks for developing stickbreak.
#[derive(Debug, Parser)]
enum Task {
    Ci(ci::Arguments),
    Posteriordb(posteriordb::Arguments),
    Sbc(sbc::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Ci(arguments) => ci::run(&arguments),
        Task::Posteriordb(arguments) => posteriordb::run(&arguments),
        Task::Sbc(arguments) => sbc::run(&arguments),
    }
}
