//! Drawing the gaps of a tall table with the rows' unknowns integrated out, so that it can be reduced like a
//! complete one.

use ndarray::{Array2, ArrayView1};
use stickbreak_samplers::ChainRng;

use crate::data::prepared::PreparedTable;
use crate::data::scatter::{Complete, Scatter, is_tall};
use crate::linalg::{BatchedCholesky, Metric, Rows, product, squared_norm};
use crate::numeric::{LN_2PI, normals};
use crate::parallel::get_or_build;

/// A column that is mostly gaps would move too slowly if its gaps were treated as data.
const MOST_MISSING_SHARE: f64 = 0.6;
const ROWS_AT_ONCE: usize = 256;

/// The partial rows of a table, in groups that have equally many gaps.
pub(crate) struct Refill {
    groups: Vec<Group>,
    complete: Scatter,
}

struct Group {
    /// Rows x columns, with 0 in the gaps.
    values: Array2<f64>,
    /// Rows x gaps.
    gaps: Array2<usize>,
}

impl Refill {
    /// Whether this is cheaper than giving each row and column its own precision matrix.
    pub(crate) fn is_worthwhile(table: &PreparedTable, components: usize) -> bool {
        let (partial, width) = (&table.partial, table.columns());
        let gap_count = |row: usize| width - partial.columns.get(row).len();
        let (size, columns) = (components as f64, width as f64);
        let saving = |gaps: f64| {
            let own = size.powi(3) / 6.0 + gaps.min(columns - gaps) * size * size + 4.0 * columns * size;
            2.0 * own - (gaps.powi(3) / 6.0 + 1.5 * columns * columns)
        };
        let spared = table.complete.count as f64 * columns * size;
        partial.len() > 0
            && is_tall(table.rows(), width)
            && table.counts.iter().all(|count| *count >= (1.0 - MOST_MISSING_SHARE) * table.rows() as f64)
            && (0..partial.len()).map(|row| saving(gap_count(row) as f64)).sum::<f64>() + spared > 0.0
    }

    /// The one that all chains of this table share.
    pub(crate) fn of(table: &PreparedTable) -> &Self {
        get_or_build(&table.refill, || Self::new(table))
    }

    fn new(table: &PreparedTable) -> Self {
        let (partial, width) = (&table.partial, table.columns());
        let gap_count = |row: usize| width - partial.columns.get(row).len();
        let (mut order, dense): (Vec<usize>, _) = ((0..partial.len()).collect(), partial.to_dense(0.0));
        order.sort_by_key(|&row| gap_count(row));
        let group = |rows: &[usize]| {
            let gaps =
                rows.iter().flat_map(|&row| partial.columns.absent(row, width)).map(|column| column as usize).collect();
            let gaps = Array2::from_shape_vec((rows.len(), gap_count(rows[0])), gaps).expect("equally many gaps");
            Group {
                values: Array2::from_shape_fn((rows.len(), width), |(row, column)| dense[[rows[row], column]]),
                gaps,
            }
        };
        let alike = order.chunk_by(|&first, &second| gap_count(first) == gap_count(second));
        let groups = alike.flat_map(|rows| rows.chunks(ROWS_AT_ONCE)).map(group).collect();
        Self { groups, complete: table.complete.clone().into_scatter() }
    }

    /// The table with its gaps drawn from rows of this mean and precision, and the log density of that draw.
    pub(crate) fn draw(&self, mean: &[f64], precision: &Array2<f64>, rng: &mut ChainRng) -> (Complete, f64) {
        let (mean, mut log_density) = (ArrayView1::from(mean), 0.0);
        let pull = precision.dot(&mean);
        let (mut count, mut sums, mut products) =
            (0, ndarray::Array1::zeros(mean.len()), Array2::zeros(precision.dim()));
        for Group { values, gaps } in &self.groups {
            let (rows, size) = gaps.dim();
            let gaps = gaps.as_slice().expect("made row-major");
            let metric = Metric::PerLine(BatchedCholesky::new(
                size,
                rows,
                #[inline(always)]
                |row, square| {
                    let gaps = &gaps[row * size..][..size];
                    for (index, &gap) in gaps.iter().enumerate() {
                        let entries = precision.line(gap);
                        square
                            .row_mut(index)
                            .iter_mut()
                            .zip(&gaps[..=index])
                            .for_each(|(slot, &other)| *slot = entries[other]);
                    }
                },
            ));
            let push = product(values.view(), precision.view());
            let gradient = Array2::from_shape_fn((size, rows), |(index, row)| {
                let gap = gaps[row * size + index];
                pull[gap] - push[[row, gap]]
            });
            let noise = normals((size, rows), rng);
            log_density -=
                0.5 * (squared_norm(noise.flat()) + noise.len() as f64 * LN_2PI) + metric.log_determinant(rows);
            let drawn = metric.colour(metric.whiten(gradient) + noise);
            let mut filled = values.clone();
            drawn.indexed_iter().for_each(|((index, row), &value)| filled[[row, gaps[row * size + index]]] = value);
            filled -= &mean;
            filled.rows().into_iter().for_each(|row| sums += &row);
            products += &crate::linalg::gram(filled.t());
            count += rows;
        }
        let shift = sums.insert_axis(ndarray::Axis(0)) / count as f64;
        crate::linalg::add_product(&mut products, -(count as f64), shift.t(), shift.view());
        let filled = Scatter { count, mean: &mean + &shift.row(0), matrix: products };
        (filled.merge(&self.complete).to_rows(), log_density)
    }
}
