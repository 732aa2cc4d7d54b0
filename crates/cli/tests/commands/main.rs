//! The program as a user runs it.

mod applying;
mod fitting;
mod runs;
mod support;
