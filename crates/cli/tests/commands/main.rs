//! The program as a user runs it.

mod applying;
mod cases;
mod fitting;
mod runs;
mod support;
