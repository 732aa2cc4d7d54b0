//! Named draws from several chains.

use ndarray::{Array3, ArrayView2, ArrayView3, Axis, s};
use rayon::prelude::*;

use crate::summary::Summarizer;
use crate::{Error, Summary};

/// Quantities gathered together, so that each cache line of the draws is read once.
const BLOCK: usize = 8;

/// Named quantities, stored as chains x draws x quantities.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Draws {
    names: Vec<String>,
    values: Array3<f64>,
}

impl Draws {
    /// Names the last axis of `values`, which is chains x draws x quantities.
    pub fn new(names: Vec<String>, values: Array3<f64>) -> Result<Self, Error> {
        let quantities = values.len_of(Axis(2));
        if names.len() != quantities {
            return Err(Error::NameCount { names: names.len(), quantities });
        }
        Ok(Self { names, values })
    }

    /// The quantities' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// All values, as chains x draws x quantities.
    pub fn values(&self) -> ArrayView3<'_, f64> {
        self.values.view()
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.values.len_of(Axis(0))
    }

    /// The number of draws in each chain.
    pub fn draws_per_chain(&self) -> usize {
        self.values.len_of(Axis(1))
    }

    /// The chains x draws of the quantity with this name.
    pub fn get(&self, name: &str) -> Option<ArrayView2<'_, f64>> {
        let index = self.names.iter().position(|candidate| candidate == name)?;
        Some(self.values.index_axis(Axis(2), index))
    }

    /// Gives up the names and the values.
    pub fn into_parts(self) -> (Vec<String>, Array3<f64>) {
        (self.names, self.values)
    }

    /// Summarises every quantity, in parallel on the current rayon pool.
    pub fn summarize(&self) -> Vec<Summary> {
        let (chains, draws, _) = self.values.dim();
        let summarizer = Summarizer::new(chains, draws);
        let summarize_block = |(block, names): (usize, &[String])| {
            let mut columns = vec![vec![0.0; chains * draws]; names.len()];
            let block = self.values.slice(s![.., .., block * BLOCK..block * BLOCK + names.len()]);
            for (index, row) in block.rows().into_iter().enumerate() {
                columns.iter_mut().zip(row).for_each(|(column, &value)| column[index] = value);
            }
            let summarizer = &summarizer;
            names.iter().zip(columns).map(|(name, column)| summarizer.summarize(name, column)).collect::<Vec<_>>()
        };
        self.names.par_chunks(BLOCK).enumerate().flat_map_iter(summarize_block).collect()
    }
}
