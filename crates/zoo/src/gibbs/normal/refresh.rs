//! The pass over the rows that redraws a chain's latent cells and weights, and what they have in common.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::RngExt;
use stickbreak_autodiff::kernels::{dot, ln_1p_in_place};
use stickbreak_autodiff::special::ln_gamma_difference;
use stickbreak_samplers::ChainRng;

use crate::family::latent::ColumnLaw;
use crate::family::outliers::{Contamination, KindCounts, Outliers, ROW_SHAPE_PRIOR, STAND_IN_PRIOR, draw_stray_share};
use crate::gibbs::normal::Gaussian;
use crate::gibbs::normal::block::{CodedRows, RowLaw, draw_weight};
use crate::gibbs::normal::latents::{Latents, for_each_sparse_column, map_blocks};
use crate::gibbs::normal::noise::Noise;
use crate::gibbs::normal::table::{Layout, SparseCodes};
use crate::linalg::{column_squares, row_major};
use crate::numeric::{dirichlet, mean, slice};
use crate::row_rng::RowStreams;
use crate::signal::factors::{Factors, Side};
use crate::signal::stick::{WeightPrior, Weighting, log_length};

/// Rows with their weights integrated out, under which each is Student's.
struct StudentRows {
    squares: Vec<f64>,
    counts: Vec<f64>,
    /// Each number of values that a row has, and how many rows have it.
    sizes: Vec<(f64, f64)>,
}

impl StudentRows {
    fn new(squares: Vec<f64>, counts: Vec<f64>) -> Self {
        let mut sizes = BTreeMap::<usize, f64>::new();
        counts
            .chunk_by(|one, next| one == next)
            .for_each(|run| *sizes.entry(run[0] as usize).or_default() += run.len() as f64);
        Self { squares, counts, sizes: sizes.into_iter().map(|(size, rows)| (size as f64, rows)).collect() }
    }

    /// Their log density, less the constant of normal rows, when every sd is multiplied by e^`log_widening`.
    fn log_density(&self, shape: f64, log_widening: f64) -> f64 {
        let factor = 0.5 * (-2.0 * log_widening).exp() / shape;
        let mut logs: Vec<f64> = self.squares.iter().map(|square| factor * square).collect();
        ln_1p_in_place(&mut logs);
        let of_size = |&(size, rows): &(f64, f64)| {
            rows * (ln_gamma_difference(shape, 0.5 * size) - size * (0.5 * shape.ln() + log_widening))
        };
        self.sizes.iter().map(of_size).sum::<f64>() - shape * logs.iter().sum::<f64>() - 0.5 * dot(&logs, &self.counts)
    }

    fn draw_shape(&self, shape: f64, rng: &mut ChainRng) -> f64 {
        let [centre, sd] = ROW_SHAPE_PRIOR;
        slice(shape.ln(), 1.0, |log| self.log_density(log.exp(), 0.0) - 0.5 * ((log - centre) / sd).powi(2), rng).exp()
    }

    /// Widens the signal and the noise together, and returns the logarithm of the factor. Given the weights, a wide
    /// table pins that scale far more tightly than the posterior does.
    fn draw_widening(
        &self,
        shape: f64,
        factors: &mut Factors,
        prior: &WeightPrior,
        noise: &mut Noise,
        rng: &mut ChainRng,
    ) -> f64 {
        let (Weighting::ScaledStick { shape: stick_shape, rate }, Some(pooling)) =
            (prior.weighting, &mut noise.pooling)
        else {
            return 0.0;
        };
        // The width along a lost direction is fixed.
        if factors.free.end < factors.len() {
            return 0.0;
        }
        let (length, level_sd) =
            (log_length(&factors.log_weights[factors.free.clone()]).exp(), noise.priors.noise_level_sd);
        let floored = pooling.floor * noise.variances.iter().map(|variance| variance.recip()).sum::<f64>();
        let tightest = noise.least.iter().zip(&noise.variances).map(|(least, own)| least / own).fold(0.0, f64::max);
        let log_density = |log: f64| {
            if 2.0 * log < tightest.ln() {
                return f64::NEG_INFINITY;
            }
            self.log_density(shape, log) - floored * (-2.0 * log).exp() + stick_shape * log
                - rate * length * log.exp()
                - 0.5 * ((pooling.log_level + 2.0 * log) / level_sd).powi(2)
        };
        let precision = self.squares.len() as f64 * shape.min(0.5 * mean(&self.counts));
        let log = slice(0.0, 1.5 / precision.sqrt(), log_density, rng);
        factors.log_weights[factors.free.clone()].iter_mut().for_each(|weight| *weight += log);
        noise.variances.iter_mut().for_each(|variance| *variance *= (2.0 * log).exp());
        pooling.log_level += 2.0 * log;
        log
    }
}

fn draw_shares(outliers: &mut Outliers, laws: &[ColumnLaw], counts: &[KindCounts], rng: &mut ChainRng) {
    outliers.stray_share = draw_stray_share(counts, rng);
    for ((shares, law), counts) in outliers.end_shares.iter_mut().zip(laws).zip(counts) {
        let is_open = law.open_ends();
        if is_open != [false; 2] {
            let [low, high] = [0, 1].map(|end| if is_open[end] { STAND_IN_PRIOR[0] + counts.ends[end] } else { 0.0 });
            let [low, high, _] = dirichlet([low, high, STAND_IN_PRIOR[1] + counts.ordinary + counts.strays], rng);
            *shares = [low, high];
        }
    }
}

impl Gaussian {
    pub(crate) fn row_law(&self, factors: &Factors) -> RowLaw {
        RowLaw::new(self.posterior(factors), self.outliers.clone())
    }

    /// Redraws the latent cells and the weights, which leaves the rows' unknowns stale. With a `prior`, the outliers'
    /// parameters move too.
    pub(crate) fn refresh(&mut self, factors: &mut Factors, prior: Option<&WeightPrior>, rng: &mut ChainRng) {
        let table = self.table.clone();
        let counts = match &table.layout {
            _ if matches!(self.latents, Latents::None) => return,
            Layout::Blocks(blocks) => self.refresh_blocks(blocks, factors, prior, rng),
            Layout::Sparse(sparse) => self.refresh_cells(sparse, factors, prior.is_some(), rng),
            Layout::Summed => return,
        };
        if let Some(outliers) = self.outliers.as_mut().filter(|_| prior.is_some()) {
            draw_shares(outliers, &table.laws, &counts, rng);
        }
        self.working = Arc::new(self.latents.working_rows(&table));
    }

    fn refresh_blocks(
        &mut self,
        blocks: &[CodedRows],
        factors: &mut Factors,
        prior: Option<&WeightPrior>,
        rng: &mut ChainRng,
    ) -> Vec<KindCounts> {
        let (law, table, seed) = (self.row_law(factors), &*self.table, rng.random());
        let Latents::Blocks(latents) = &mut self.latents else { return Vec::new() };
        let size = blocks[0].len();
        let stepped =
            map_blocks(table, blocks.iter().zip(&mut *latents).enumerate().collect(), |(index, (block, latents))| {
                let mut rngs = RowStreams::consecutive(seed, index * size..index * size + block.len());
                let counts = law.outliers.as_ref().map(|_| law.redraw(&table.laws, block, latents, &mut rngs));
                (law.condition(block, latents, &mut rngs, false), counts.unwrap_or_default(), rngs)
            });
        let mut counts = vec![KindCounts::default(); table.columns()];
        stepped.iter().for_each(|(_, own, _)| counts.iter_mut().zip(own).for_each(|(all, own)| *all += *own));
        let squares: Vec<f64> = stepped.iter().flat_map(|(own, ..)| &own.squares).copied().collect();
        let mut log_likelihood: f64 = stepped.iter().map(|(own, ..)| own.log_constant).sum();

        let (mut shape, mut log_widening) = (law.row_shape(), 0.0);
        if let Some(shape) = &mut shape {
            let rows = StudentRows::new(squares, blocks.iter().flat_map(|block| &block.counts).copied().collect());
            if let Some(prior) = prior {
                *shape = rows.draw_shape(*shape, rng);
                log_widening = rows.draw_widening(*shape, factors, prior, &mut self.noise, rng);
            }
            log_likelihood += rows.log_density(*shape, log_widening);
        } else {
            log_likelihood -= 0.5 * squares.iter().sum::<f64>();
        }
        map_blocks(
            table,
            blocks.iter().zip(latents).zip(stepped).collect(),
            |((block, latents), (own, _, mut rngs))| {
                own.complete(block, latents, shape, log_widening.exp(), &mut rngs);
            },
        );
        self.outliers.iter_mut().for_each(|outliers| outliers.row_shape = shape);
        self.log_latent = Some(log_likelihood);
        counts
    }

    /// Here the rows' unknowns are held, since integrating them out would cost a factorisation for each cell.
    fn refresh_cells(
        &mut self,
        sparse: &SparseCodes,
        factors: &Factors,
        is_learning: bool,
        rng: &mut ChainRng,
    ) -> Vec<KindCounts> {
        let (Latents::Cells(values, weights), Some(outliers)) = (&mut self.latents, &mut self.outliers) else {
            return Vec::new();
        };
        let (table, seed, mut counts) = (&*self.table, rng.random(), Vec::new());
        let unknowns = row_major(factors.part(Side::Rows, factors.latent(Side::Rows)));
        let mut squares = column_squares(&unknowns);
        for_each_sparse_column(sparse, factors, &self.noise.variances, weights, |column, cells, own| {
            let (shares, rngs) =
                (Contamination::of(Some(outliers), column), &mut RowStreams::consecutive(seed, own.clone()));
            counts.push(table.laws[column].redraw(cells, shares, rngs, &mut values[own.clone()]));
            for (((&row, value), mean), sd) in
                sparse.by_column.columns.get(column).iter().zip(&values[own]).zip(cells.means).zip(cells.sds)
            {
                squares[row as usize] += ((value - mean) / sd).powi(2);
            }
        });
        squares.iter_mut().zip(&*weights).for_each(|(square, weight)| *square /= weight);
        let sizes = (0..table.rows).map(|row| (table.codes.columns.get(row).len() + unknowns.nrows()) as f64).collect();
        let rows = StudentRows::new(squares, sizes);
        if let Some(shape) = &mut outliers.row_shape {
            *shape = if is_learning { rows.draw_shape(*shape, rng) } else { *shape };
            for (row, weight) in weights.iter_mut().enumerate() {
                *weight = draw_weight(*shape, rows.counts[row], rows.squares[row], rng);
            }
        }
        counts
    }
}
