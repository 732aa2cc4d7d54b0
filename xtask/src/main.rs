//! Project tasks: calibration, reproduction of published figures, comparisons and checks.

mod ci;
mod compare;
mod interop;
mod package;
mod posteriordb;
mod recovery;
mod reproduce;
mod sbc;
mod workspace;

use clap::Parser;

/// The command's own, so that library calls are timed as it makes them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tasks for developing stickbreak.
#[derive(Debug, Parser)]
enum Task {
    Ci(ci::Arguments),
    Compare(compare::Arguments),
    Interop(interop::Arguments),
    Package(package::Arguments),
    Posteriordb(posteriordb::Arguments),
    Recovery(recovery::Arguments),
    Reproduce(reproduce::Arguments),
    Sbc(sbc::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Ci(arguments) => ci::run(&arguments),
        Task::Compare(arguments) => compare::run(&arguments),
        Task::Interop(arguments) => interop::run(&arguments),
        Task::Package(arguments) => package::run(&arguments),
        Task::Posteriordb(arguments) => posteriordb::run(&arguments),
        Task::Recovery(arguments) => recovery::run(&arguments),
        Task::Reproduce(arguments) => reproduce::run(&arguments),
        Task::Sbc(arguments) => sbc::run(&arguments),
    }
}
