//! The `stickbreak` command: it parses, calls the libraries, and prints. It is a library so that the Python package
//! can carry it too.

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

use std::ffi::OsString;

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser};

use crate::args::{Arguments, Command};
use crate::console::Console;
use crate::interrupt::Interrupt;
pub use crate::memory::Allocator;
pub use crate::report::write as write_report;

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
    /// The arguments as they were typed.
    typed: Vec<String>,
}

/// Runs the command on these words, of which the first is the program's name, and returns its exit status.
///
/// It takes over Ctrl-C and rayon's global pool, and bad usage ends the process, so call it once and do nothing else.
pub fn run(words: Vec<OsString>) -> u8 {
    let typed = words.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let arguments = Arguments::parse_from(words);
    let console = Console { quiet: arguments.quiet, json: arguments.json };
    let status = dispatch(arguments, typed, console).unwrap_or_else(|error| {
        console.error(&error);
        let is_interrupt = matches!(error.downcast_ref(), Some(stickbreak_io::Error::Interrupted));
        if is_interrupt { Status::Interrupted } else { Status::Failed }
    });
    status as u8
}

fn dispatch(arguments: Arguments, typed: Vec<String>, console: Console) -> Result<Status> {
    // Left to start itself, the pool would panic if the system refused a thread. Zero is one per core.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.map_or(0, usize::from));
    pool.build_global()
        .map_err(|reason| anyhow!("the threads could not start: {reason}. Try fewer, with --threads"))?;
    let context = &Context { console, interrupt: Interrupt::listen()?, force: arguments.force, typed };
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
