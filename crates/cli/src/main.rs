//! The `stickbreak` command: it parses, calls the libraries, and prints.

mod apply;
mod args;
mod console;
mod demo;
mod fit;
mod interrupt;
mod memory;
mod progress;
mod report;
mod summary;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser};

use crate::args::{Arguments, Command};
use crate::console::Console;
use crate::interrupt::Interrupt;

/// How a command ended. Bad usage, 2, is clap's to report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done = 0,
    Failed = 1,
    NotConverged = 3,
    Interrupted = 130,
}

/// What every command works with.
struct Context {
    console: Console,
    interrupt: Interrupt,
    force: bool,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let console = Console { quiet: arguments.quiet, json: arguments.json };
    let status = run(arguments, console).unwrap_or_else(|error| {
        console.error(&error);
        let is_interrupt = matches!(error.downcast_ref(), Some(stickbreak_io::Error::Interrupted));
        if is_interrupt { Status::Interrupted } else { Status::Failed }
    });
    ExitCode::from(status as u8)
}

fn run(arguments: Arguments, console: Console) -> Result<Status> {
    // Left to start itself, the pool would panic if the system refused a thread. Zero is one per core.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.map_or(0, usize::from));
    pool.build_global()
        .map_err(|reason| anyhow!("the threads could not start: {reason}. Try fewer, with --threads"))?;
    let context = &Context { console, interrupt: Interrupt::listen()?, force: arguments.force };
    match arguments.command {
        Command::Demo(demo) => demo::run(&demo, context),
        Command::Factorize(factorize) => {
            fit::command(factorize.model(), &factorize.fit, factorize.read_options(), context)
        }
        Command::Pca(pca) => fit::command(pca.model(), &pca.fit, pca.read_options(), context),
        Command::Impute(impute) => apply::impute(&impute, context),
        Command::Project(project) => apply::project(&project, context),
        Command::Simulate(simulate) => apply::simulate(&simulate, context),
        Command::Export(export) => apply::export(&export, context),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "stickbreak", &mut script);
            console::print(String::from_utf8_lossy(&script).trim_end())?;
            Ok(Status::Done)
        }
    }
}
