//! From scores back to the values that they stand for.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::data::covariates::known_vectors;
use crate::family::outliers::Contamination;
use crate::fit::predictor::Predictor;
use crate::linalg::{Rows, column_squares, product};
use crate::signal::row_model::RowModel;

impl Predictor {
    /// The posterior mean of something that each draw says about the model's columns.
    fn averaged(&self, of_draw: impl Fn(&RowModel) -> Array1<f64>) -> Array1<f64> {
        let zeros = Array1::zeros(self.models[0].offset.len());
        self.models.iter().fold(zeros, |sum, model| sum + of_draw(model)) / self.models.len() as f64
    }

    /// The linear predictor of a row that has scores of 0, average covariates and no effect of its own.
    fn typical_row(&self) -> Array1<f64> {
        let terms = &self.context.terms;
        let terms = (terms.sum_axis(Axis(1)) / terms.ncols().max(1) as f64).insert_axis(Axis(1));
        let known = known_vectors(terms.view(), true);
        self.averaged(|model| {
            let mut unknowns = Array2::zeros((model.design.nrows(), 1));
            let mut leading = unknowns.slice_mut(s![..model.centre.len(), 0]);
            leading.assign(&Array1::from(model.centre.clone()));
            if !model.centre_slopes.is_empty() {
                leading += &product(model.centre_slopes.t(), terms.view()).column(0);
            }
            model.linear(&unknowns, &known).remove_axis(Axis(0))
        })
    }

    /// The expected values of such rows with these whitened scores. `loadings` are the data's columns x dimensions.
    pub(crate) fn reconstruct(&self, whitened: ArrayView2<'_, f64>, loadings: ArrayView2<'_, f64>) -> Array2<f64> {
        let Some(map) = self.family.map() else {
            let (mut cells, law) =
                (product(whitened, loadings.t()) + self.typical_row(), self.predicted_cell(&self.models[0], false));
            cells.indexed_iter_mut().for_each(|((_, column), cell)| {
                *cell = law.mean_with_strays(column, law.moments(column, cell.exp(), 1.0)[0], law.stray_chance(column))
            });
            return cells;
        };
        let (originals, units, laws) = (map.originals(), map.units(), self.laws());
        let axes = Array2::from_shape_fn((loadings.ncols(), originals.len()), |(dimension, source)| {
            loadings[[originals[source], dimension]] / units[originals[source]]
        });
        // A latent value varies by its noise, and by whatever signal the scores leave out.
        let noise = self.averaged(|model| model.noise.clone().into());
        let left_out =
            self.averaged(|model| column_squares(&model.design).into()) - Array1::from(column_squares(&axes));
        let sds = (noise + left_out.mapv(|variance| variance.max(0.0))).sqrt();
        let mut cells = product(whitened, axes.view()) + self.typical_row();
        for row in 0..cells.nrows() {
            for ((cell, law), sd) in cells.line_mut(row).iter_mut().zip(laws.iter()).zip(&sds) {
                *cell = law.expected(*cell, *sd, Contamination::default());
            }
        }
        map.restore(&cells)
    }
}
