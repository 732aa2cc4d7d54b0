//! A stack of count images, reduced as it arrives.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, Zip};

use crate::data::counts::{CountData, MOST_STORED_CELLS, check_counts};
use crate::data::covariates::Covariates;
use crate::data::histogram::Tally;
use crate::data::layer::Layer;
use crate::data::shape::{DataShape, images_to_check};
use crate::data::sparse_counts::StoredCounts;
use crate::error::Error;
use crate::linalg::Rows;
use crate::numeric::EvenSample;

/// The images that share one exposure.
#[derive(Debug, Clone)]
struct Group {
    images: f64,
    sums: Vec<f64>,
    gaps: Vec<f64>,
}

/// A stack that is reduced as its images arrive, so that it is never held in memory.
#[derive(Debug, Clone)]
pub struct StackSums {
    height: usize,
    width: usize,
    images: usize,
    with_exposure: bool,
    /// By the bits of the exposure: the negative binomial can only pool images that have the same mean.
    groups: BTreeMap<u64, Group>,
    tally: Tally,
    sample: EvenSample<(Vec<f64>, f64)>,
}

impl StackSums {
    /// A stack with no images yet.
    pub fn new(height: usize, width: usize) -> Result<Self, Error> {
        Error::limit("the number of pixels in an image", height.saturating_mul(width), MOST_STORED_CELLS)?;
        let sample = EvenSample::new(images_to_check(height * width));
        Ok(Self {
            height,
            width,
            images: 0,
            with_exposure: false,
            groups: BTreeMap::new(),
            tally: Tally::default(),
            sample,
        })
    }

    /// Adds images, one to a row, with NaN in their gaps. Each image's `exposure` multiplies its means; memory and
    /// time grow with the number of different exposures.
    pub fn push(&mut self, images: ArrayView2<'_, f64>, exposure: Option<ArrayView1<'_, f64>>) -> Result<(), Error> {
        let pixels = self.height * self.width;
        if images.ncols() != pixels || exposure.is_some_and(|exposure| exposure.len() != images.nrows()) {
            return Err(Error::Shape(format!("each image must have {pixels} pixels, and one exposure if any has")));
        }
        check_counts(images, exposure.map(|exposure| exposure.insert_axis(Axis(1))), self.images)?;
        self.with_exposure |= exposure.is_some();
        for (index, image) in images.rows().into_iter().enumerate() {
            Error::limit("the pixels times the different exposures", self.groups.len() * pixels, MOST_STORED_CELLS)?;
            let exposure = exposure.map_or(1.0, |exposure| exposure[index]);
            let empty = || Group { images: 0.0, sums: vec![0.0; pixels], gaps: vec![0.0; pixels] };
            let group = self.groups.entry(exposure.to_bits()).or_insert_with(empty);
            Zip::from(&mut group.sums).and(&mut group.gaps).and(image).for_each(|sum, gaps, &value| {
                *sum += if value.is_nan() { 0.0 } else { value };
                *gaps += if value.is_nan() { 1.0 } else { 0.0 };
            });
            image.for_each(|&value| self.tally.add(value));
            self.sample.offer(|| (image.to_vec(), exposure));
            group.images += 1.0;
            self.images += 1;
        }
        Ok(())
    }

    /// The data of all the images so far.
    pub fn finish(self) -> CountData {
        let (rows, columns) = (self.height, self.width);
        let missing = self.groups.values().flat_map(|group| &group.gaps).sum::<f64>() as usize;
        let layer = |(exposure, Group { images, sums, gaps })| {
            let [sums, gaps] =
                [sums, gaps].map(|values| Array2::from_shape_vec((rows, columns), values).expect("one per pixel"));
            Layer::new(
                sums,
                (images - gaps).view(),
                Array2::from_elem((1, columns), f64::from_bits(exposure).ln()).view(),
            )
        };
        let chosen = &self.sample.items;
        let mut sample = Array2::zeros((chosen.len(), rows * columns));
        chosen.iter().enumerate().for_each(|(index, (image, _))| sample.line_mut(index).copy_from_slice(image));
        CountData {
            shape: DataShape { images: Some(self.images), rows, columns, missing },
            counts: StoredCounts::Dense(self.groups.into_iter().map(layer).collect()),
            covariates: Covariates::new(),
            histogram: Some(self.tally.finish()),
            with_exposure: self.with_exposure,
            sample,
            sample_exposure: self
                .with_exposure
                .then(|| Array2::from_shape_fn((chosen.len(), 1), |(index, _)| chosen[index].1)),
        }
    }
}
