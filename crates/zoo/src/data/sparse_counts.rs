//! A table of counts stored as its cells that are not zero.

use std::sync::Arc;

use ndarray::Array2;
use rayon::prelude::*;

use crate::data::histogram::Histogram;
use crate::data::layer::{Layer, lines_per_run};
use crate::error::Error;
use crate::linalg::{Real, Rows};

/// The counts of the stored cells. Most tables have none that needs more than 16 bits.
#[derive(Debug, Clone)]
enum Packed {
    Short(Vec<u16>),
    Long(Vec<u32>),
}

impl Packed {
    fn new(counts: Vec<u32>) -> Self {
        match counts.iter().max().is_none_or(|&most| most <= u16::MAX.into()) {
            true => Self::Short(counts.iter().map(|&count| count as u16).collect()),
            false => Self::Long(counts),
        }
    }

    #[inline(always)]
    fn get(&self, cell: usize) -> u32 {
        match self {
            Self::Short(counts) => counts[cell].into(),
            Self::Long(counts) => counts[cell],
        }
    }
}

/// The rows of such a table, or its columns.
#[derive(Debug, Clone)]
pub(crate) struct SparseCounts {
    pub(crate) width: usize,
    pub(crate) starts: Vec<usize>,
    pub(crate) places: Vec<u32>,
    counts: Packed,
    /// A cell's log exposure is its line's plus its place's.
    pub(crate) log_exposures: [Vec<f64>; 2],
}

impl SparseCounts {
    pub(crate) fn new(width: usize, starts: Vec<usize>, places: Vec<u32>, counts: Vec<u32>) -> Result<Self, Error> {
        let is_sound = starts.first() == Some(&0)
            && starts.is_sorted()
            && [places.len(), counts.len()] == [starts[starts.len() - 1]; 2];
        if !is_sound {
            return Err(Error::Shape("the row starts must rise from 0 to the number of indices and of counts".into()));
        }
        let mut last_rows = vec![usize::MAX; width];
        for (row, own) in starts.windows(2).enumerate() {
            for &column in &places[own[0]..own[1]] {
                let problem = match last_rows.get_mut(column as usize).map(|last| std::mem::replace(last, row)) {
                    None => "is outside the table",
                    Some(last) if last == row => "is given twice",
                    _ => continue,
                };
                return Err(Error::Shape(format!("row {}, column {} {problem}", row + 1, u64::from(column) + 1)));
            }
        }
        let log_exposures = [vec![0.0; starts.len() - 1], vec![0.0; width]];
        Ok(Self { width, log_exposures, starts, places, counts: Packed::new(counts) })
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The counts of all the stored cells.
    pub(crate) fn counts(&self) -> impl ExactSizeIterator<Item = f64> {
        (0..self.places.len()).map(|cell| self.counts.get(cell).into())
    }

    /// The place and the count of each of a line's stored cells.
    #[inline(always)]
    pub(crate) fn line(&self, line: usize) -> impl ExactSizeIterator<Item = (usize, u32)> {
        let own = self.starts[line]..self.starts[line + 1];
        self.places[own.clone()].iter().zip(own).map(|(&place, cell)| (place as usize, self.counts.get(cell)))
    }

    pub(crate) fn transposed(&self) -> Self {
        let mut starts = vec![0; self.width + 1];
        self.places.iter().for_each(|&place| starts[place as usize + 1] += 1);
        (0..self.width).for_each(|place| starts[place + 1] += starts[place]);
        let (mut next, [mut places, mut counts]) = (starts.clone(), [(); 2].map(|()| vec![0; self.places.len()]));
        for line in 0..self.len() {
            for (place, count) in self.line(line) {
                (places[next[place]], counts[next[place]]) = (line as u32, count);
                next[place] += 1;
            }
        }
        let [own, across] = self.log_exposures.clone();
        Self { width: self.len(), starts, places, counts: Packed::new(counts), log_exposures: [across, own] }
    }

    fn subset(&self, lines: &[usize]) -> Self {
        let (mut starts, mut cells) = (vec![0], (Vec::new(), Vec::new()));
        for &line in lines {
            cells.extend(self.line(line).map(|(place, count)| (place as u32, count)));
            starts.push(cells.0.len());
        }
        let [own, across] = &self.log_exposures;
        let log_exposures = [lines.iter().map(|&line| own[line]).collect(), across.clone()];
        Self { width: self.width, starts, places: cells.0, counts: Packed::new(cells.1), log_exposures }
    }

    /// Some of the lines, in full.
    pub(crate) fn expand<T: Real>(&self, lines: &[usize]) -> Layer<T> {
        let (shape, [own, across]) = ((lines.len(), self.width), &self.log_exposures);
        let mut sums = Array2::zeros(shape);
        for (index, &line) in lines.iter().enumerate() {
            let cells = sums.line_mut(index);
            self.line(line).for_each(|(place, count)| cells[place] = T::of(count.into()));
        }
        let run = (lines.len().min(lines_per_run(self.width)), self.width);
        let mut log_exposure =
            Array2::zeros(if lines.iter().all(|&line| own[line] == own[lines[0]]) { run } else { shape });
        for (cells, &line) in log_exposure.flat_mut().chunks_exact_mut(self.width).zip(lines) {
            cells.iter_mut().zip(across).for_each(|(cell, across)| *cell = T::of(own[line] + across));
        }
        Layer { sums, counts: Array2::ones(run), log_exposure }
    }
}

/// Counts line by line along one side, in layers that share their means.
#[derive(Debug, Clone)]
pub(crate) enum StoredCounts<T = f64> {
    Dense(Arc<[Layer<T>]>),
    Sparse(Arc<SparseCounts>),
}

impl<T: Real> StoredCounts<T> {
    /// Some of the lines.
    pub(crate) fn select(&self, lines: &[usize]) -> Vec<Layer<T>> {
        match self {
            Self::Dense(layers) => layers.iter().map(|layer| layer.select(lines)).collect(),
            Self::Sparse(sparse) => vec![sparse.expand(lines)],
        }
    }
}

impl StoredCounts {
    pub(crate) fn transposed(&self) -> Self {
        match self {
            Self::Dense(layers) => Self::Dense(layers.iter().map(Layer::transposed).collect()),
            Self::Sparse(sparse) => Self::Sparse(Arc::new(sparse.transposed())),
        }
    }

    /// Some of the lines, stored in the same way.
    pub(crate) fn subset(&self, lines: &[usize]) -> Self {
        match self {
            Self::Dense(_) => Self::Dense(self.select(lines).into()),
            Self::Sparse(sparse) => Self::Sparse(Arc::new(sparse.subset(lines))),
        }
    }

    pub(crate) fn to_single(&self) -> StoredCounts<f32> {
        match self {
            Self::Dense(layers) => StoredCounts::Dense(layers.iter().map(Layer::to_single).collect()),
            Self::Sparse(sparse) => StoredCounts::Sparse(sparse.clone()),
        }
    }

    /// The numbers of layers, of lines and of cells in a line.
    pub(crate) fn shape(&self) -> [usize; 3] {
        match self {
            Self::Dense(layers) => {
                layers.first().map_or([0; 3], |first| [layers.len(), first.sums.nrows(), first.sums.ncols()])
            }
            Self::Sparse(sparse) => [1, sparse.len(), sparse.width],
        }
    }

    /// The sum of a function, which is 0 at 0, over the cells' sums.
    pub(crate) fn total(&self, function: impl Fn(f64) -> f64) -> f64 {
        match self {
            Self::Dense(layers) => {
                layers.iter().map(|layer| layer.sums.fold(0.0, |total, &sum| total + function(sum))).sum()
            }
            Self::Sparse(sparse) => sparse.counts().map(function).sum(),
        }
    }

    /// The histogram of one line of a table.
    pub(crate) fn histogram(&self, line: usize) -> Histogram {
        let layer = &self.select(&[line])[0];
        let [sums, counts, _] = layer.run(0..1);
        Histogram::of(sums.iter().zip(counts).filter(|(_, count)| **count > 0.0).map(|(sum, _)| *sum))
    }

    /// For each line: the sum of a function of each cell's line, place and count, which is 0 at 0; the number of its
    /// counts; and the sum of their exposures, each times the weight of its place.
    pub(crate) fn margins(&self, weights: &[f64], value: impl Fn(usize, usize, f64) -> f64 + Sync) -> Vec<[f64; 3]> {
        let lines = (0..self.shape()[1]).into_par_iter().with_min_len(64);
        match self {
            Self::Dense(layers) => {
                let margin = |line: usize| {
                    layers.iter().fold([0.0; 3], |[sum, count, exposure], layer| {
                        let [sums, counts, logs] = layer.run(line..line + 1);
                        let exposures = counts.iter().zip(logs).zip(weights);
                        let own: f64 = exposures
                            .map(|((count, &log), weight)| weight * count * if log == 0.0 { 1.0 } else { log.exp() })
                            .sum();
                        [
                            sum + sums.iter().enumerate().map(|(place, &own)| value(line, place, own)).sum::<f64>(),
                            count + counts.iter().sum::<f64>(),
                            exposure + own,
                        ]
                    })
                };
                lines.map(margin).collect()
            }
            Self::Sparse(sparse) => {
                let [own, across] = &sparse.log_exposures;
                let exposure: f64 = across.iter().zip(weights).map(|(log, weight)| weight * log.exp()).sum();
                let sum = |line: usize| sparse.line(line).map(|(place, count)| value(line, place, count.into())).sum();
                lines.map(|line| [sum(line), sparse.width as f64, exposure * own[line].exp()]).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn counts_on_either_side_of_16_bits_are_kept_by_rows_and_by_columns() {
        for most in [65_535, 65_536, u32::MAX] {
            let sparse = SparseCounts::new(3, vec![0, 2, 3], vec![2, 0, 1], vec![most, 1, 7]).unwrap();
            let table = array![[1.0, 0.0, most.into()], [0.0, 7.0, 0.0]];
            assert_eq!(sparse.subset(&[0, 1]).expand::<f64>(&[0, 1]).sums, table);
            assert_eq!(sparse.transposed().expand::<f64>(&[0, 1, 2]).sums, table.t());
        }
    }
}
