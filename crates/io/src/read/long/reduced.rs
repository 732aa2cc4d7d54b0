//! A stack that a database has already reduced to each cell's sum and count.

use std::path::Path;

use ndarray::Array2;

use super::LongFile;
use super::grid::Extent;
use crate::error::{Error, Result};
use crate::read::check::is_count;
use crate::read::frame::Visit;
use crate::read::open;
use crate::read::options::{Dialect, ReadOptions, Values};
use crate::read::source::{Carry, Outline, Source};
use crate::table::Features;

/// All that the likelihood of a stack of counts needs.
#[derive(Clone, Debug, PartialEq)]
pub struct ReducedStack {
    /// For each pixel, the sum of its counts over the images.
    pub sums: Array2<f64>,
    /// For each pixel, the number of images in which it was observed.
    pub observations: Array2<f64>,
    /// Each value in the stack, in order, with the number of times that it occurs.
    pub histogram: Option<Vec<(u64, u64)>>,
}

impl ReducedStack {
    pub(crate) fn images(&self) -> usize {
        self.observations.fold(0.0, |most, &count| count.max(most)) as usize
    }

    pub(crate) fn missing(&self) -> usize {
        (self.images() as f64 * self.observations.len() as f64 - self.observations.sum()) as usize
    }
}

pub(super) struct Reduced {
    stack: ReducedStack,
    outline: Outline,
}

impl Reduced {
    pub(super) fn read(file: &LongFile) -> Result<Self> {
        if file.options.values != Values::Counts {
            return Err(no_images(&file.path));
        }
        let count_field = file.keys.count.unwrap_or_default();
        let fields = [file.keys.row, file.keys.column, count_field];
        let mut extent = Extent::default();
        file.scan(&fields, &[], &mut |first_line, _, block| extent.include(file, first_line, block))?;
        let grid = extent.grid(file)?;

        let (mut sums, mut observations) = (Array2::zeros(grid.shape), Array2::zeros(grid.shape));
        let mut lines = Array2::from_elem(grid.shape, None);
        file.scan(&fields, &[], &mut |first_line, values, block| {
            for (line, (&sum, numbers)) in (first_line..).zip(values.iter().zip(block.values.rows())) {
                let pixel = grid.pixel(numbers[1], numbers[2]).ok_or_else(|| Error::changed(&file.path))?;
                let (cell, count) = ([pixel / grid.shape[1], pixel % grid.shape[1]], numbers[3]);
                if let Some(earlier) = lines[cell].replace(line) {
                    return Err(file.repeated(line, Some(earlier)));
                }
                // SQL sums no values to null.
                if !is_count(count) || (count > 0.0 && sum.is_nan()) || (count == 0.0 && sum > 0.0) {
                    return Err(file.error(line, count_field, format!("{count} values cannot have the sum {sum}")));
                }
                (sums[cell], observations[cell]) = (sum.max(0.0), count);
            }
            Ok(())
        })?;

        let totals = [observations.sum(), sums.sum()];
        let histogram =
            file.options.histogram.as_ref().map(|path| read_histogram(path, &file.options, totals)).transpose()?;
        let stack = ReducedStack { sums, observations, histogram };
        let form = if stack.histogram.is_some() { "of sums, with a histogram" } else { "of sums, with no histogram" };
        let outline = file.outline(form, Features::Pixels(grid.shape), stack.images(), None);
        Ok(Self { stack, outline })
    }
}

/// Reads the columns `value` and `count`, which must agree with the stack's number of values and their sum.
fn read_histogram(path: &Path, options: &ReadOptions, totals: [f64; 2]) -> Result<Vec<(u64, u64)>> {
    let dialect = Dialect { encoding: options.dialect.encoding.clone(), ..Dialect::default() };
    let frame = open::frame(path, &ReadOptions { dialect, ..ReadOptions::default() })?;
    let field = |name| frame.schema().require(path, "--histogram", name);
    let (mut histogram, mut line) = (Vec::new(), 0);
    frame.scan(&[field("value")?, field("count")?], &[], &mut |block| {
        for numbers in block.values.rows() {
            // GROUP BY also counts the nulls, which are the missing cells.
            if !numbers[0].is_nan() {
                if numbers.len() != 2 || !numbers.iter().all(|&number| is_count(number)) {
                    return Err(frame.locate(line).error("a value and its count must be whole numbers from 0"));
                }
                histogram.push((numbers[0] as u64, numbers[1] as u64));
            }
            line += 1;
        }
        Ok(())
    })?;
    histogram.sort_unstable();
    let own = histogram
        .iter()
        .fold([0.0; 2], |[number, sum], &(value, count)| [number + count as f64, sum + value as f64 * count as f64]);
    if own.iter().zip(totals).any(|(own, total)| (own - total).abs() > 1e-12 * total) {
        let problem = format!(
            "it has {} values that sum to {}, but the stack has {} that sum to {}",
            own[0], own[1], totals[0], totals[1]
        );
        return Err(Error::file(path, problem));
    }
    Ok(histogram)
}

fn no_images(path: &Path) -> Error {
    Error::file(path, "it holds each cell's sum and count, not the images, so only `stickbreak factorize` can use it")
}

impl Source for Reduced {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, _: Carry, _: Visit<'_>) -> Result<()> {
        Err(no_images(&self.outline.path))
    }

    fn reduced(&self) -> Option<&ReducedStack> {
        Some(&self.stack)
    }
}
