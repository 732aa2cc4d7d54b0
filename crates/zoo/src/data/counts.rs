//! Counts, reduced to what the likelihood needs: each cell's sum and number of observations, and a histogram.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayView3, Axis, Zip};

use crate::data::histogram::{Histogram, Tally};
use crate::data::layer::Layer;
use crate::data::shape::{DataShape, images_to_check, rows_to_check};
use crate::error::Error;
use crate::linalg::{Rows, row_major};
use crate::numeric::EvenSample;

const LARGEST_COUNT: f64 = (1u64 << 53) as f64;
/// The most cells of a table or of one image, and of the images that differ in exposure together.
const MOST_CELLS: usize = 200_000_000;

#[inline(always)]
fn is_count_or_gap(value: f64) -> bool {
    // Adding 2⁵² rounds anything smaller to a whole number, and anything larger is whole already.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    value.is_nan()
        | ((0.0..=LARGEST_COUNT).contains(&value) & ((value >= ROUNDER) | ((value + ROUNDER) - ROUNDER == value)))
}

/// Checks that rows hold counts or gaps, and that their exposures fit them and are positive.
pub(crate) fn check_counts(
    rows: ArrayView2<'_, f64>,
    exposure: Option<ArrayView2<'_, f64>>,
    first_row: usize,
) -> Result<(), Error> {
    if !rows.fold(true, |all, &value| all & is_count_or_gap(value))
        && let Some(((row, column), &value)) = rows.indexed_iter().find(|(_, value)| !is_count_or_gap(**value))
    {
        return Err(Error::NotACount { row: first_row + row, column, value });
    }
    let Some(exposure) = exposure else { return Ok(()) };
    if exposure.broadcast(rows.dim()).is_none() {
        return Err(Error::Shape(format!(
            "an exposure of shape {:?} does not fit counts of shape {:?}",
            exposure.dim(),
            rows.dim()
        )));
    }
    match exposure.indexed_iter().find(|(_, value)| !(value.is_finite() && **value > 0.0)) {
        Some(((row, _), value)) => {
            Err(Error::Setting(format!("row {} has exposure {value}, which is not positive", first_row + row + 1)))
        }
        None => Ok(()),
    }
}

/// Counts for a [`Factorization`](crate::Factorization): one table, or a stack of images.
#[derive(Debug, Clone)]
pub struct CountData {
    pub(crate) shape: DataShape,
    pub(crate) layers: Arc<[Layer]>,
    pub(crate) histogram: Option<Histogram>,
    pub(crate) with_exposure: bool,
    /// Some rows or images as they were given, and their exposures.
    pub(crate) sample: Array2<f64>,
    pub(crate) sample_exposure: Option<Array2<f64>>,
}

impl CountData {
    /// A table with NaN in its gaps. A zero is data. Its `exposure` multiplies each mean: give one for each cell, each
    /// row (n x 1) or each column (1 x d).
    pub fn table(counts: ArrayView2<'_, f64>, exposure: Option<ArrayView2<'_, f64>>) -> Result<Self, Error> {
        Error::limit("the number of cells", counts.len(), MOST_CELLS)?;
        check_counts(counts, exposure, 0)?;
        let (rows, columns) = counts.dim();
        let mut tally = Tally::default();
        counts.iter().for_each(|&value| tally.add(value));
        let exposure = exposure.as_ref().and_then(|exposure| exposure.broadcast(counts.dim()));
        let chosen: Vec<usize> = (0..rows).step_by(rows.div_ceil(rows_to_check(columns)).max(1)).collect();
        Ok(Self {
            shape: DataShape {
                images: None,
                rows,
                columns,
                missing: counts.iter().filter(|value| value.is_nan()).count(),
            },
            layers: [Layer::of_table(counts, exposure)].into(),
            histogram: Some(tally.finish()),
            with_exposure: exposure.is_some(),
            sample: counts.select(Axis(0), &chosen),
            sample_exposure: exposure.map(|exposure| exposure.select(Axis(0), &chosen)),
        })
    }

    /// A stack of images x rows x columns, with NaN in its gaps.
    pub fn stack(images: ArrayView3<'_, f64>) -> Result<Self, Error> {
        let (_, height, width) = images.dim();
        let mut sums = StackSums::new(height, width)?;
        for image in images.outer_iter() {
            sums.push(row_major(image).into_flat().insert_axis(Axis(0)).view(), None)?;
        }
        Ok(sums.finish())
    }

    /// A stack that is already reduced to each pixel's sum and number of values.
    ///
    /// The `histogram` pairs each value with how often it occurs. Without it only the basic model can be fitted, and
    /// its log likelihood lacks a constant.
    pub fn reduced(
        sums: ArrayView2<'_, f64>,
        counts: ArrayView2<'_, f64>,
        histogram: Option<&[(u64, u64)]>,
    ) -> Result<Self, Error> {
        Error::limit("the number of cells", sums.len(), MOST_CELLS)?;
        if sums.dim() != counts.dim() {
            return Err(Error::Shape(format!(
                "the sums have shape {:?}, and the counts {:?}",
                sums.dim(),
                counts.dim()
            )));
        }
        check_counts(sums, None, 0).and_then(|()| check_counts(counts, None, 0))?;
        let [sums, counts] =
            [sums, counts].map(|values| row_major(values).mapv_into(|value| if value.is_nan() { 0.0 } else { value }));
        if let Some(((row, column), _)) = sums.indexed_iter().find(|(cell, sum)| **sum > 0.0 && counts[*cell] == 0.0) {
            return Err(Error::Shape(format!("row {}, column {} has a sum but no observations", row + 1, column + 1)));
        }
        let histogram = histogram.map(|pairs| Histogram::new(pairs.iter().copied()));
        let (totals, differs) = ([counts.sum(), sums.sum()], |(a, b): (f64, f64)| (a - b).abs() > 1e-12 * a);
        if let Some(own) =
            histogram.as_ref().map(Histogram::totals).filter(|own| totals.into_iter().zip(*own).any(differs))
        {
            return Err(Error::Shape(format!(
                "the histogram has {} values that sum to {}, but the cells have {} that sum to {}",
                own[0], own[1], totals[0], totals[1]
            )));
        }
        let ((rows, columns), images) = (sums.dim(), counts.fold(0.0, |most: f64, count| most.max(*count)));
        let missing = (images * counts.len() as f64 - totals[0]) as usize;
        Ok(Self {
            shape: DataShape { images: Some(images as usize), rows, columns, missing },
            layers: [Layer::new(sums, counts.view(), Array2::zeros((1, columns)).view())].into(),
            histogram,
            with_exposure: false,
            sample: Array2::zeros((0, rows * columns)),
            sample_exposure: None,
        })
    }

    /// Each cell's sum and number of observations.
    pub(crate) fn cell_totals(&self) -> (Array2<f64>, Array2<f64>) {
        let zeros = Array2::zeros((self.shape.rows, self.shape.columns));
        self.layers
            .iter()
            .fold((zeros.clone(), zeros), |(sums, counts), layer| (sums + &layer.sums, counts + layer.counts()))
    }
}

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
        Error::limit("the number of pixels in an image", height.saturating_mul(width), MOST_CELLS)?;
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
            Error::limit("the pixels times the different exposures", self.groups.len() * pixels, MOST_CELLS)?;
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
            layers: self.groups.into_iter().map(layer).collect(),
            histogram: Some(self.tally.finish()),
            with_exposure: self.with_exposure,
            sample,
            sample_exposure: self
                .with_exposure
                .then(|| Array2::from_shape_fn((chosen.len(), 1), |(index, _)| chosen[index].1)),
        }
    }
}
