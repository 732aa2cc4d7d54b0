//! The likelihood of complete rows with their unknowns integrated out, and its gradient.

use ndarray::Array2;

use crate::linalg::{Metric, Rows, add_product, column_squares, gram, product, scale_columns, squared_norm};
use crate::numeric::{LN_2PI, sum_of_logs};

/// The log likelihood of rows that are N(0, designᵀ·design + diag(variances)), with its derivatives.
pub(crate) struct Marginal {
    pub(crate) value: f64,
    pub(crate) by_design: Array2<f64>,
    pub(crate) by_log_variance: Vec<f64>,
    /// What the unknowns' means leave of each stored row, in units of noise.
    pub(crate) residuals: Array2<f64>,
}

impl Marginal {
    /// `centred` holds `count` rows, or fewer with the same inner products between columns.
    pub(crate) fn new(centred: &Array2<f64>, count: usize, design: Array2<f64>, variances: &[f64]) -> Self {
        let rows = count as f64;
        let inverse_sds: Vec<f64> = variances.iter().map(|variance| variance.sqrt().recip()).collect();
        let (design, mut residuals) =
            (scale_columns(design, &inverse_sds), scale_columns(centred.clone(), &inverse_sds));
        let metric = Metric::shared(gram(design.view()));
        let whitened = metric.whiten(design.clone());
        let leverages = column_squares(&whitened);
        let regression = metric.colour(whitened);
        let means = product(regression.view(), residuals.t());
        add_product(&mut residuals, -1.0, means.t(), design.view());

        let squares = column_squares(&residuals);
        let constant = sum_of_logs(inverse_sds.clone()) - 0.5 * variances.len() as f64 * LN_2PI;
        let value = rows * constant + metric.log_determinant(count)
            - 0.5 * (squares.iter().sum::<f64>() + squared_norm(means.flat()));
        let mut by_design = regression * -rows;
        add_product(&mut by_design, 1.0, means.view(), residuals.view());
        let by_log_variance =
            squares.iter().zip(leverages).map(|(square, leverage)| 0.5 * (square - rows * (1.0 - leverage))).collect();
        Self { value, by_design: scale_columns(by_design, &inverse_sds), by_log_variance, residuals }
    }
}
