//! The page and the figures of real fits.

mod contents;
mod safety;
mod support;
