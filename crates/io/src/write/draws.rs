//! Draws as a table that R's posterior, pandas and polars read: `.chain`, `.iteration` and one column per quantity.

use std::path::Path;

use ndarray::{Array2, s};
use stickbreak_diagnostics::Draws;

use super::table::TableWriter;
use crate::error::{Error, Result};
use crate::read;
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

/// Reads what [`write_draws`] wrote.
pub fn read_draws(path: &Path) -> Result<Draws> {
    let (mut names, rows) = read::all_numbers(path)?;
    let not_draws =
        || Error::file(path, "not a table of draws, with .chain and .iteration first and chains of one length");
    if !names.iter().take(POSITION.len()).eq(POSITION) {
        return Err(not_draws());
    }
    let names = names.split_off(POSITION.len());
    let length = rows.column(0).iter().take_while(|&&chain| chain == 1.0).count().max(1);
    let is_in_order = rows.column(0).iter().enumerate().all(|(row, &chain)| chain == (row / length + 1) as f64);
    let values = rows.slice(s![.., POSITION.len()..]);
    let values = values.to_shape((rows.nrows() / length, length, names.len())).ok().filter(|_| is_in_order);
    Draws::new(names, values.ok_or_else(not_draws)?.into_owned()).map_err(|_| not_draws())
}
