//! How the zoo's models take their data from an input.

use stickbreak_zoo::{CountData, Estimator, Fit, Member, RealData, StackSums};

use super::exposure::Exposure;
use crate::error::{Error, Result};
use crate::limits;
use crate::read::{Carry, Description, Input, Values};

/// A model that can be fitted to a file, as any model of the zoo can whose data are [`FileData`]. With this, saving,
/// imputing, projecting and simulating all work.
pub trait FileModel {
    /// What it is fitted to.
    type Data: FileData;

    /// Fits what was gathered.
    fn fit_gathered(&self, data: &Self::Data) -> Result<Fit, stickbreak_zoo::Error>;
}

impl<Options: Member<Data: FileData>> FileModel for Estimator<Options> {
    type Data = Options::Data;

    fn fit_gathered(&self, data: &Self::Data) -> Result<Fit, stickbreak_zoo::Error> {
        self.fit_data(data)
    }
}

/// Data that can be gathered from a file.
pub trait FileData: Sized {
    /// What the cells must be.
    const VALUES: Values;

    /// Reads the input, streaming it where it can be reduced.
    fn gather(input: &Input) -> Result<(Self, Description)>;
}

impl FileData for RealData {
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
}

impl FileData for CountData {
    const VALUES: Values = Values::Counts;

    fn gather(input: &Input) -> Result<(CountData, Description)> {
        let refused = Error::model(&input.outline().path);
        let carry = if input.options().exposure.is_some() { Carry::Labels } else { Carry::Nothing };
        let mut exposure = Exposure::new(input)?;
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
}
