//! How each of the zoo's models takes its data from an input.

use stickbreak_zoo::{BayesianPca, CountData, Factorization, Fit, RealData, StackSums};

use super::exposure::Exposure;
use crate::error::{Error, Result};
use crate::limits;
use crate::read::{Carry, Description, Input, Values};

/// A model that can be fitted to a file. With this, saving, imputing, projecting and simulating all work.
pub trait FileModel {
    /// The data, reduced as far as the model allows.
    type Data;

    /// What the cells must be.
    const VALUES: Values;

    /// Reads the input, streaming it where the model allows.
    fn gather(input: &Input) -> Result<(Self::Data, Description)>;

    /// Fits what was gathered.
    fn fit_gathered(&self, data: &Self::Data) -> Result<Fit, stickbreak_zoo::Error>;
}

impl FileModel for BayesianPca {
    type Data = RealData;

    const VALUES: Values = Values::Real;

    fn gather(input: &Input) -> Result<(RealData, Description)> {
        let path = &input.outline().path;
        let refused = Error::model(path);
        if input.options().exposure.is_some() {
            return Err(Error::file(path, "an exposure is for counts, and so for `stickbreak factorize`"));
        }
        let (data, description) = if let Some((triplets, description)) = input.triplets() {
            let (rows, columns) = triplets.shape();
            (RealData::from_cells(rows, columns, triplets.observed().collect()).map_err(refused)?, description)
        } else {
            // A tall table is reduced to a square, and a wide one is held whole.
            let width = input.features().len();
            limits::check_cells(path, input.outline().rows.unwrap_or(0).min(width), width)?;
            let empty = match input.image_shape() {
                Some([height, width]) => RealData::images(height, width),
                None => RealData::new(width),
            };
            let mut data = empty.map_err(&refused)?;
            let description =
                input.for_each_block(Carry::Nothing, |block| data.push(block.values.view()).map_err(&refused))?;
            (data, description)
        };
        Ok((data.named(input.features().names().collect()), description))
    }

    fn fit_gathered(&self, data: &RealData) -> Result<Fit, stickbreak_zoo::Error> {
        self.fit_data(data)
    }
}

impl FileModel for Factorization {
    type Data = CountData;

    const VALUES: Values = Values::Counts;

    fn gather(input: &Input) -> Result<(CountData, Description)> {
        let refused = Error::model(&input.outline().path);
        let carry = if input.options().exposure.is_some() { Carry::Labels } else { Carry::Nothing };
        let mut exposure = Exposure::new(input, carry)?;
        if let Some((stack, description)) = input.reduced() {
            let data = CountData::reduced(stack.sums.view(), stack.observations.view(), stack.histogram.as_deref());
            return Ok((data.map_err(refused)?, description));
        }
        let Some([height, width]) = input.image_shape() else {
            let table = input.collect()?;
            let data = CountData::table(
                table.values.view(),
                exposure.of(&table.labels)?.as_ref().map(|exposure| exposure.view()),
            );
            return Ok((data.map_err(refused)?, table.description));
        };
        let mut sums = StackSums::new(height, width).map_err(&refused)?;
        let description = input.for_each_block(carry, |block| {
            let exposures = exposure.of(&block.labels)?;
            sums.push(block.values.view(), exposures.as_ref().map(|exposures| exposures.column(0))).map_err(&refused)
        })?;
        Ok((sums.finish(), description))
    }

    fn fit_gathered(&self, data: &CountData) -> Result<Fit, stickbreak_zoo::Error> {
        self.fit_data(data)
    }
}
