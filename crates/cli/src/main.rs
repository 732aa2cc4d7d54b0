//! The `stickbreak` program.

use std::env;
use std::process::ExitCode;

use stickbreak_cli::Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> ExitCode {
    stickbreak_cli::run(env::args_os().collect()).into()
}
