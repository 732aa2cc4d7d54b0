//! Draws as a table that R's posterior, pandas and polars read: `.chain`, `.iteration` and one column per quantity.

use std::path::Path;

use ndarray::{Array2, s};
use stickbreak_diagnostics::Draws;

use super::table::TableWriter;
use crate::error::Result;
use crate::table::{Column, Content};

const POSITION: [&str; 2] = [".chain", ".iteration"];

/// Writes one row per draw, with chains and iterations counted from 1.
pub fn write_draws(path: &Path, draws: &Draws) -> Result<()> {
    let position = POSITION.into_iter().map(|name| Column::new(name, Content::Integer));
    let quantities = draws.names().iter().map(|name| Column::new(name, Content::Real));
    let mut writer = TableWriter::create(path, position.chain(quantities).collect())?;
    let mut rows = Array2::zeros((draws.draws_per_chain(), POSITION.len() + draws.names().len()));
    rows.column_mut(1).iter_mut().zip(1..).for_each(|(cell, iteration)| *cell = f64::from(iteration));
    for (values, chain) in draws.values().outer_iter().zip(1..) {
        rows.column_mut(0).fill(f64::from(chain));
        rows.slice_mut(s![.., POSITION.len()..]).assign(&values);
        writer.write(&[], rows.view())?;
    }
    writer.finish()
}
