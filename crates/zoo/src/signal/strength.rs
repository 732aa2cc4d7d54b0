//! The strengths of the dimensions that lines share. What one row or one column carries alone is its own noise.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::linalg::{
    Eigen, Rows, add_product, column_squares, eigen, gram, orthonormal, product, row_major, scale_columns, scale_rows,
    singular_values, squared_norm,
};
use crate::signal::factors::{Side, Sides, reduce};

/// A dimension is one line's alone if, without that line, it falls under this share of the detection threshold.
const LEAST_SHARED: f64 = 0.5;

/// Or if its square falls under this much for each line. Chance gives a line 2: one fitted to noise, and one drawn.
const CHANCE_PER_LINE: f64 = 3.0;

/// What lines share of a signal in units of noise, which is the rows' vectors transposed times the columns'.
pub(crate) struct SharedSignal {
    /// Its singular values.
    pub(crate) strengths: Vec<f64>,
    /// The lines that each carry a dimension alone.
    pub(crate) lone_lines: Vec<(Side, usize)>,
    /// What multiplies the columns' vectors to take those dimensions out, if there are any.
    filter: Option<Array2<f64>>,
}

/// The lines that each carry one of some principal axes alone, and those directions among the axes. `given` is each
/// line's leverage on what has already been taken off the signal.
///
/// Without line j, one fewer squared singular value is above λ exactly when Σₖ axesₖⱼ² / (sₖ² − λ) exceeds 1 − givenⱼ.
fn lone_directions(axes: ArrayView2<'_, f64>, squares: &[f64], given: &[f64], least: f64) -> (Vec<usize>, Array2<f64>) {
    let factors: Array1<f64> = squares.iter().map(|square| (square - least).powf(-0.5)).collect();
    let inflation: Vec<f64> = given.iter().map(|leverage| (1.0 - leverage).max(1e-9).powf(-0.5)).collect();
    let mut reach = scale_rows(row_major(axes), factors.iter().copied());
    if !given.is_empty() {
        reach = scale_columns(reach, &inflation);
    }
    let (mut lines, mut directions) = (Vec::new(), Array2::zeros((0, squares.len())));
    while lines.len() < squares.len() {
        let holders = column_squares(&reach).into_iter().enumerate().filter(|(_, hold)| *hold > 1.0);
        let Some((line, _)) = holders.max_by(|first, second| first.1.total_cmp(&second.1)) else { break };
        let direction: Array1<f64> = reach.column(line).to_owned() * &factors;
        // Several lines may seem to hold one dimension, so each is judged with the earlier ones' taken out.
        let taken = (direction.clone() * &factors).insert_axis(Axis(0));
        let along = product(taken.view(), reach.view());
        add_product(&mut reach, -squared_norm(taken.flat()).recip(), taken.t(), along.view());
        directions.push_row((&direction / direction.dot(&direction).sqrt()).view()).expect("one entry for each axis");
        lines.push(line);
    }
    (lines, directions)
}

/// A short matrix with the singular values and right singular vectors of `left`ᵀ·`right`.
pub(crate) fn reduced(left: &Array2<f64>, right: &Array2<f64>) -> Array2<f64> {
    product(reduce(left.view()).view(), right.view())
}

impl SharedSignal {
    /// Looks for lone lines on some sides, each given with its lines' leverages on any effects.
    pub(crate) fn new(mut signal: Sides<Array2<f64>>, sides: &[(Side, Vec<f64>)], threshold: f64) -> Self {
        let count = signal.0.iter().flat_map(Array2::shape).copied().min().unwrap_or(0);
        let (mut strengths, mut lone_lines, mut filter) = (None, Vec::new(), None::<Array2<f64>>);
        for (side, given) in sides {
            let (own, short) = (&signal[*side], reduce(signal[side.other()].view()));
            let Eigen { values, vectors } = eigen(gram(product(short.view(), own.view()).view()).view());
            strengths = Some(values[..count].iter().map(|square| square.sqrt()).collect());
            let least = (LEAST_SHARED * threshold).powi(2).max(CHANCE_PER_LINE * own.ncols() as f64);
            let squares =
                &values[..values.partition_point(|&square| square > (threshold * threshold).max(2.0 * least))];
            let turn = product(vectors.slice(s![..squares.len(), ..]), short.view());
            let axes = product(turn.view(), own.view());
            let (lines, directions) = lone_directions(axes.view(), squares, given, least);
            if lines.is_empty() {
                continue;
            }
            let directions = orthonormal(directions.view());
            let inverses: Vec<f64> = squares.iter().map(|square| square.recip()).collect();
            let readers = product(scale_columns(directions.clone(), &inverses).view(), axes.view());
            let mut keep = Array2::eye(own.nrows());
            add_product(
                &mut keep,
                -1.0,
                product(own.view(), readers.t()).view(),
                product(directions.view(), turn.view()).view(),
            );
            let keep = if *side == Side::Rows { row_major(keep.t()) } else { keep };
            signal[Side::Columns] = product(keep.view(), signal[Side::Columns].view());
            filter = Some(filter.map_or_else(|| keep.clone(), |earlier| product(keep.view(), earlier.view())));
            lone_lines.extend(lines.into_iter().map(|line| (*side, line)));
            strengths = None;
        }
        let afresh = || singular_values(reduced(&signal[Side::Rows], &signal[Side::Columns]).view());
        Self { strengths: strengths.unwrap_or_else(afresh), lone_lines, filter }
    }

    /// The columns' vectors, on any scale, without what one line carries alone.
    pub(crate) fn keep(&self, columns: Array2<f64>) -> Array2<f64> {
        self.filter.as_ref().map_or_else(|| columns.clone(), |filter| product(filter.view(), columns.view()))
    }
}

#[cfg(test)]
mod tests {
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::numeric::normals;

    #[test]
    fn what_one_row_or_one_column_carries_is_taken_out_and_the_rest_is_kept() {
        let rng = &mut chain_rng(1, 0);
        let mut signal = Sides([normals((4, 300), rng), normals((4, 40), rng)]);
        let shared = Sides(signal.0.each_ref().map(|vectors| row_major(vectors.slice(s![..2, ..]))));
        for (side, component) in [(Side::Rows, 2), (Side::Columns, 3)] {
            signal.scale_line(side, component);
        }
        let [expected, all] = [shared, signal.clone()].map(|signal| SharedSignal::new(signal, &[], 14.0).strengths);
        let found = SharedSignal::new(signal, &Side::BOTH.map(|side| (side, Vec::new())), 14.0);
        assert_eq!(found.lone_lines, [(Side::Rows, 5), (Side::Columns, 5)]);
        let found = found.strengths;
        assert!(all[3] > 14.0 && found[2] < 7.0, "{all:?} became {found:?}");
        assert!(expected.iter().zip(&found).all(|(expected, found)| (found / expected - 1.0).abs() < 0.15));
    }

    impl Sides<Array2<f64>> {
        /// Leaves a component large on one line, and next to nothing on the others.
        fn scale_line(&mut self, side: Side, component: usize) {
            let vector = self[side].line_mut(component);
            vector.iter_mut().for_each(|value| *value *= 0.01);
            vector[5] = 10.0;
        }
    }
}
