//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};

#[derive(Clone, Copy)]
pub(crate) struct Console {
    pub(crate) quiet: bool,
    pub(crate) json: bool,
}

impl Console {
    /// Prints whichever form of a result was asked for.
    pub(crate) fn result(self, words: impl Display, json: &serde_json::Value) -> io::Result<()> {
        if self.json { print(format_args!("{json:#}")) } else { print(words) }
    }

    pub(crate) fn note(self, note: impl Display) {
        if !self.quiet {
            to_stderr(note);
        }
    }

    pub(crate) fn warning(self, warning: impl Display) {
        to_stderr(format_args!("warning: {warning}"));
    }

    pub(crate) fn error(self, error: &anyhow::Error) {
        to_stderr(format_args!("error: {error:#}"));
    }
}

/// A reader that stops early, as `head` does, is no failure.
pub(crate) fn print(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub(crate) fn to_stderr(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{text}");
}
