//! Basic PCA in the eigenbasis of the scatter matrix, differentiated by hand.

use ndarray::Array2;
use stickbreak_autodiff::kernels::matrix::{self, Factor, add_matrix_product};
use stickbreak_autodiff::kernels::{inline, vectorized};
use stickbreak_samplers::LogDensity;

const NOISE_SCALE: f64 = 5.0;

/// A position holds the log squares of the diagonal of the loadings W, the rest of W's upper trapezoid, and ln σ.
pub(crate) struct ByHand {
    rows: f64,
    components: usize,
    /// Λ, largest first.
    eigenvalues: Vec<f64>,
    loadings: Vec<f64>,
    /// R = (WWᵀ + σ²I)⁻¹W.
    regression: Vec<f64>,
    slopes: Vec<f64>,
    square: Vec<f64>,
    root: Vec<f64>,
}

impl ByHand {
    pub(crate) fn new(table: &Array2<f64>, components: usize) -> Self {
        let (scatter, columns) = (table.t().dot(table), table.ncols());
        let scatter = faer::Mat::from_fn(columns, columns, |row, column| scatter[[row, column]]);
        let mut eigenvalues = scatter.self_adjoint_eigenvalues(faer::Side::Lower).expect("finite values");
        eigenvalues.reverse();
        let [loadings, regression, slopes] = [(); 3].map(|()| vec![0.0; components * columns]);
        let [square, root] = [(); 2].map(|()| vec![0.0; components * components]);
        Self { rows: table.nrows() as f64, components, eigenvalues, loadings, regression, slopes, square, root }
    }

    #[inline(always)]
    fn evaluate(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        let (size, width, last) = (self.components, self.eigenvalues.len(), position.len() - 1);
        let Self { rows, eigenvalues, loadings, regression, slopes, square, root, .. } = self;
        let right_of_diagonal = |k: usize| {
            let start = size + k * (2 * width - k - 1) / 2;
            start..start + width - k - 1
        };
        let (log_sd, variance) = (position[last], (2.0 * position[last]).exp());
        let mut value = log_sd - (variance / NOISE_SCALE.powi(2)).ln_1p();
        square.fill(0.0);
        for (k, row) in loadings.chunks_exact_mut(width).enumerate() {
            row[k] = (0.5 * position[k]).exp();
            row[k + 1..].copy_from_slice(&position[right_of_diagonal(k)]);
            square[k * (size + 1)] = variance;
            value += 0.5 * (size - k) as f64 * position[k];
        }
        let design = Factor::new(loadings, size, width);
        add_matrix_product(1.0, design, design.transpose(), square);
        matrix::cholesky(square, size, root);
        regression.copy_from_slice(loadings);
        matrix::solve_lower(root, size, regression);
        matrix::solve_lower_transposed(root, size, regression);
        slopes.fill(0.0);
        for (slopes, regression) in slopes.chunks_exact_mut(width).zip(regression.chunks_exact(width)) {
            inline::add_product(regression, eigenvalues, slopes);
        }
        let quadratic = (inline::sum(eigenvalues) - inline::dot(slopes, loadings)) / variance;
        let log_root = root.iter().step_by(size + 1).product::<f64>().ln() + (width - size) as f64 * log_sd;
        value -= *rows * log_root + 0.5 * (quadratic + inline::dot(loadings, loadings));

        square.fill(0.0);
        add_matrix_product(
            1.0,
            Factor::new(slopes, size, width),
            Factor::new(regression, size, width).transpose(),
            square,
        );
        add_matrix_product(-1.0, Factor::new(square, size, size), design, slopes);
        let precision = variance.recip();
        for ((slope, regression), loading) in slopes.iter_mut().zip(&*regression).zip(&*loadings) {
            *slope = precision * *slope - *rows * regression - loading;
        }
        for (k, row) in slopes.chunks_exact(width).enumerate() {
            gradient[k] = 0.5 * (row[k] * loadings[k * (width + 1)] + (size - k) as f64);
            gradient[right_of_diagonal(k)].copy_from_slice(&row[k + 1..]);
        }
        let explained: f64 = square.iter().step_by(size + 1).sum();
        let by_prior = 1.0 - 2.0 * variance / (variance + NOISE_SCALE.powi(2));
        gradient[last] = by_prior + quadratic - explained - *rows * (width as f64 - inline::dot(regression, loadings));
        value
    }
}

impl LogDensity for ByHand {
    fn dim(&self) -> usize {
        self.components * (2 * self.eigenvalues.len() - self.components + 1) / 2 + 1
    }

    fn value_and_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        vectorized(
            #[inline(always)]
            || self.evaluate(position, gradient),
        )
    }
}
