//! The program as a user runs it.

mod applying;
mod cases;
mod fitting;
mod options;
mod runs;
mod support;
