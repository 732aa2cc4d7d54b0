//! What a row's values say of its gaps and its unknowns.
//!
//! Each row with gaps needs a Cholesky factor: of the precision matrix of its gaps, or of that of its unknowns. Both
//! give the same law, so a row takes the smaller.

use std::ops::Range;

use ndarray::Array2;

use crate::gibbs::normal::block::{CodedRows, LatentRows, RowLaw, draw_weight};
use crate::linalg::{BatchedCholesky, Metric, Rows, add_product, column_squares, gather_columns, gram, product};
use crate::numeric::normal;
use crate::row_rng::RowStreams;

/// The gaps' precision matrices are parts of the row's, which is held if it is at most this many times the loadings' size.
const MOST_COLUMNS_PER_UNKNOWN: usize = 8;
/// Their relative rounding error can grow as the square of the ratio of signal to noise. At this it is under 1e-3.
const MOST_INFORMATION: f64 = 2e6;

/// What the cells that are not gaps say of some rows, if their weights were 1.
pub(crate) struct Conditioned {
    /// Each row's squared Mahalanobis distance.
    pub(crate) squares: Vec<f64>,
    /// The rest of the rows' normal log density.
    pub(crate) log_constant: f64,
    /// For each gap: its mean, and a draw about that.
    gaps: Vec<[f64; 2]>,
    /// The means of the unknowns and draws about them, as unknowns x rows, if they were asked for.
    pub(crate) unknowns: Option<[Array2<f64>; 2]>,
}

impl Conditioned {
    /// Draws the rows' weights, if they have a shape, and then their gaps. Every sd is first multiplied by `widening`.
    pub(crate) fn complete(
        &self,
        rows: &CodedRows,
        latents: &mut LatentRows,
        shape: Option<f64>,
        widening: f64,
        streams: &mut RowStreams,
    ) {
        if let Some(shape) = shape {
            for (row, (weight, rng)) in latents.weights.iter_mut().zip(&mut streams.rngs).enumerate() {
                *weight = draw_weight(shape, rows.counts[row], self.squares[row] / (widening * widening), rng);
            }
        }
        let spreads: Vec<f64> = latents.weights.iter().map(|weight| widening / weight.sqrt()).collect();
        for (gap, [mean, deviation]) in rows.gaps().zip(&self.gaps) {
            latents.values[gap] = mean + spreads[gap[1]] * deviation;
        }
    }
}

/// Standard normal draws as `size` x rows, from the streams of some rows, each of which needs `needed` of them.
fn deviates(size: usize, rows: &[usize], needed: impl Fn(usize) -> usize, streams: &mut RowStreams) -> Array2<f64> {
    let mut deviates = Array2::zeros((size, rows.len()));
    for (place, &row) in rows.iter().enumerate() {
        let own = deviates.flat_mut().iter_mut().skip(place).step_by(rows.len());
        own.take(needed(row)).for_each(|value| *value = normal(&mut streams.rngs[row]));
    }
    deviates
}

impl RowLaw {
    /// Conditions each row on its latent values, but for its gaps.
    pub(crate) fn condition(
        &self,
        rows: &CodedRows,
        latents: &LatentRows,
        streams: &mut RowStreams,
        with_unknowns: bool,
    ) -> Conditioned {
        let (posterior, baseline) = (&self.posterior, self.baseline(rows));
        let offsets: Vec<f64> = rows.gaps().map(|gap| baseline[gap]).collect();
        let mut standard = self.standardised(baseline, &latents.values);
        rows.gaps().for_each(|gap| standard[gap] = 0.0);
        let ((size, columns), log_constants) = (posterior.design.dim(), posterior.log_constants());
        let is_held =
            columns <= MOST_COLUMNS_PER_UNKNOWN * size && posterior.information.diag().sum() < MOST_INFORMATION;
        let few = rows.gap_rows.partition_point(|&row| is_held && rows.lacking(row) <= size);
        let alike = rows.len() - (rows.gap_rows.len() - few);

        let whitened = match alike {
            0 => Array2::zeros((size, rows.len())),
            _ => product(self.explained.t(), standard.view()),
        };
        let mut own = Conditioned {
            squares: column_squares(&standard),
            log_constant: rows.len() as f64 * log_constants.iter().sum::<f64>() + self.metric.log_determinant(alike),
            gaps: Vec::with_capacity(rows.gaps.len()),
            unknowns: None,
        };
        own.squares.iter_mut().zip(column_squares(&whitened)).for_each(|(square, explained)| *square -= explained);
        if few > 0 {
            self.by_gaps(&mut own, rows, few, &product(self.explained.view(), whitened.view()), streams);
        }
        if with_unknowns {
            let mut steps = [whitened, deviates(size, &(0..rows.len()).collect::<Vec<_>>(), |_| size, streams)];
            for (part, steps) in steps.iter_mut().enumerate().filter(|_| few > 0) {
                let mut gaps = Array2::zeros(standard.dim());
                rows.gaps().zip(&own.gaps).for_each(|(gap, values)| gaps[gap] = values[part]);
                add_product(steps, 1.0, self.explained.t(), gaps.view());
            }
            own.unknowns = Some(steps.map(|steps| self.metric.colour(steps)));
        }
        if few < rows.gap_rows.len() {
            self.by_unknowns(&mut own, rows, few..rows.gap_rows.len(), &standard, streams);
        }
        for ((gap, offset), &[column, _]) in own.gaps.iter_mut().zip(offsets).zip(&rows.gaps) {
            let sd = posterior.inverse_sds[column as usize].recip();
            *gap = [offset + sd * gap[0], sd * gap[1]];
            own.log_constant -= log_constants[column as usize];
        }
        own.squares.iter_mut().for_each(|square| *square = square.max(0.0));
        own
    }

    /// Adds the gaps of the first `count` rows that have any, in units of noise. `pulls` is V·Vᵀ times the rows.
    fn by_gaps(
        &self,
        own: &mut Conditioned,
        rows: &CodedRows,
        count: usize,
        pulls: &Array2<f64>,
        streams: &mut RowStreams,
    ) {
        let overlaps = self.overlaps.get_or_init(|| gram(self.explained.view()));
        let size_for = |row: usize| rows.lacking(row).next_multiple_of(2);
        let mut later = &rows.gaps[..];
        for group in rows.gap_rows[..count].chunk_by(|&first, &second| size_for(first) == size_for(second)) {
            let gaps: Vec<&[[u32; 2]]> = group.iter().filter_map(|&row| later.split_off(..rows.lacking(row))).collect();
            let size = size_for(group[0]);
            let metric = Metric::PerLine(BatchedCholesky::new(
                size,
                group.len(),
                #[inline(always)]
                |place, square| {
                    for (index, &[column, _]) in gaps[place].iter().enumerate() {
                        let (line, overlaps) = (&mut square.row_mut(index)[..=index], overlaps.line(column as usize));
                        line.iter_mut().zip(gaps[place]).for_each(|(entry, gap)| *entry -= overlaps[gap[0] as usize]);
                    }
                },
            ));
            let mut gradients = Array2::zeros((size, group.len()));
            for (place, (&row, gaps)) in group.iter().zip(&gaps).enumerate() {
                (0..gaps.len()).for_each(|index| gradients[[index, place]] = pulls[[gaps[index][0] as usize, row]]);
            }
            let whitened = metric.whiten(gradients);
            group.iter().zip(column_squares(&whitened)).for_each(|(&row, explained)| own.squares[row] -= explained);
            own.log_constant += metric.log_determinant(group.len());
            let steps = [whitened, deviates(size, group, |row| rows.lacking(row), streams)];
            let [means, deviations] = steps.map(|steps| metric.colour(steps));
            for (place, gaps) in gaps.iter().enumerate() {
                own.gaps.extend((0..gaps.len()).map(|index| [means[[index, place]], deviations[[index, place]]]));
            }
        }
    }

    /// The same for the other rows with gaps, which are at these `places`, from their standardised values.
    fn by_unknowns(
        &self,
        own: &mut Conditioned,
        rows: &CodedRows,
        places: Range<usize>,
        standard: &Array2<f64>,
        streams: &mut RowStreams,
    ) {
        let (design, chosen) = (&self.posterior.design, &rows.gap_rows[places.clone()]);
        let (metric, standard) =
            (self.posterior.metric_of(&rows.lists, places.clone()), gather_columns(standard.view(), chosen));
        let whitened = metric.whiten(product(design.view(), standard.view()));
        for ((&row, whole), explained) in chosen.iter().zip(column_squares(&standard)).zip(column_squares(&whitened)) {
            own.squares[row] = whole - explained;
        }
        own.log_constant += metric.log_determinant(chosen.len());
        let steps = [whitened, deviates(design.nrows(), chosen, |_| design.nrows(), streams)];
        let unknowns = steps.map(|steps| metric.colour(steps));
        let [means, signals] = unknowns.each_ref().map(|unknowns| product(design.t(), unknowns.view()));
        for &[column, place] in &rows.gaps[own.gaps.len()..] {
            let cell = [column as usize, place as usize - places.start];
            own.gaps.push([means[cell], signals[cell] + normal(&mut streams.rngs[chosen[cell[1]]])]);
        }
        for (all, unknowns) in own.unknowns.iter_mut().flatten().zip(&unknowns) {
            chosen.iter().enumerate().for_each(|(place, &row)| all.column_mut(row).assign(&unknowns.column(place)));
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::gibbs::normal::rows::RowPosterior;
    use crate::linalg::inverse_root;
    use crate::numeric::{LN_2PI, normals};

    #[test]
    fn rows_with_few_gaps_and_with_many_get_the_normal_conditionals() {
        const COPIES: usize = 4000;
        let (rng, columns) = (&mut chain_rng(1, 0), 9);
        let (design, offsets) = (normals((3, columns), rng), normals((1, columns), rng));
        let variances = normals((1, columns), rng).exp().into_flat();
        let covariance = design.t().dot(&design) + Array2::from_diag(&variances);
        let law = RowLaw::new(RowPosterior::new(design.clone(), offsets.clone(), &variances.to_vec()), None);
        let values = normals((columns, 1), rng).into_flat();
        let lacks = |row: usize, column: usize| column < [7, 0, 1, 3, 4, 2][row % 6];
        let code = |(column, row)| if lacks(row, column) { f64::NAN } else { values[column] };
        let rows = CodedRows::new(Array2::from_shape_fn((columns, 6 * COPIES), code), Array2::ones((1, 6 * COPIES)));
        let streams = &mut RowStreams::consecutive(1, 0..rows.len());
        let own = law.condition(&rows, &rows.start(&[], false), streams, true);
        let ([means, deviations], mut log_constant) = (own.unknowns.as_ref().unwrap(), 0.0);

        for kind in 0..6 {
            let seen: Vec<usize> = (0..columns).filter(|&column| !lacks(kind, column)).collect();
            let root =
                inverse_root(crate::linalg::row_major(covariance.select(Axis(0), &seen).select(Axis(1), &seen).view()));
            let white = root.t().dot(&(&values - &offsets.row(0)).select(Axis(0), &seen));
            log_constant += COPIES as f64 * (root.diag().ln().sum() - 0.5 * seen.len() as f64 * LN_2PI);
            assert!((own.squares[kind] - white.dot(&white)).abs() < 1e-9);

            let [to_unknowns, to_cells] = [&design, &covariance].map(|all| all.select(Axis(1), &seen).dot(&root));
            assert!((to_unknowns.dot(&white) - means.column(kind)).iter().all(|error| error.abs() < 1e-9));
            let squares: f64 = deviations.line(0)[kind..].iter().step_by(6).map(|draw| draw * draw).sum();
            let variance = 1.0 - to_unknowns.row(0).pow2().sum();
            assert!((squares / COPIES as f64 / variance - 1.0).abs() < 0.1);

            let firsts = rows.gaps().zip(&own.gaps).filter(|([column, row], _)| *column == 0 && row % 6 == kind);
            let (mean, variance) =
                (offsets[[0, 0]] + to_cells.row(0).dot(&white), covariance[[0, 0]] - to_cells.row(0).pow2().sum());
            let firsts: Vec<_> = firsts.collect();
            assert!(firsts.iter().all(|(_, gap)| (gap[0] - mean).abs() < 1e-9));
            let found = firsts.iter().map(|(_, gap)| gap[1] * gap[1]).sum::<f64>() / COPIES as f64;
            assert!(!lacks(kind, 0) || (found / variance - 1.0).abs() < 0.1);
        }
        assert!((own.log_constant / log_constant - 1.0).abs() < 1e-9);
    }
}
