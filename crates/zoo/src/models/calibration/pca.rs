//! Bayesian PCA run forwards from its prior, to calibrate its samplers.

use crate::models::calibration::case::scattered;
use ndarray::{Array1, Array2, ArrayView1, Axis};
use stickbreak_diagnostics::{Calibrated, Calibration};
use stickbreak_model::distributions::{Gamma, HalfCauchy, Normal};
use stickbreak_samplers::ChainRng;

use crate::data::reals::RealData;
use crate::error::Error;
use crate::linalg::{gram, inverse_root, product, scale_columns, scale_rows};
use crate::models::calibration;
use crate::models::calibration::ForwardModel;
use crate::models::calibration::case::{ALL, CalibrationCase, EXACT, GIBBS};
use crate::models::calibration::design::Design;
use crate::models::calibration::quantities::Quantities;
use crate::models::calibration::stick::Stick;
use crate::models::pca::{BayesianPca, Pca, PcaOptions};
use crate::numeric::{LN_2PI, normal, normals};
use crate::run;
use crate::run::draws::FullDraw;
use crate::settings::{Settings, Variant};

pub(crate) fn cases() -> Vec<CalibrationCase> {
    let (basic, adaptive, table) = (BayesianPca::basic, BayesianPca::new, Design::table);
    let cases = [
        ("basic-tall", basic(), 2, table(12, 4), ALL),
        ("basic-wide-gaps", basic(), 2, table(4, 6).gaps(scattered), EXACT),
        // Reduced to its scatter matrix, with the scores integrated out of a Hamiltonian move.
        ("adaptive-tall", adaptive(), 3, table(16, 4), ALL),
        // The same once its gaps are drawn.
        ("adaptive-tall-gaps", adaptive(), 2, table(14, 4).gaps(scattered), EXACT),
        // Too many gaps to draw, so reduced complete rows stand beside rows that each have their own precision.
        ("adaptive-sparse-column", adaptive(), 2, table(24, 3).gaps(|row, column| column == 0 && row % 3 > 0), GIBBS),
        ("adaptive-wide", adaptive(), 3, table(4, 8), EXACT),
    ];
    Vec::from(cases.map(|(name, model, components, design, methods)| {
        CalibrationCase::new(format!("pca-{name}"), model.dimensions(components), components, design, methods)
    }))
}

pub(crate) fn calibrate(model: &BayesianPca, design: &Design, calibration: &Calibration) -> Result<Calibrated, Error> {
    let components = model.options.dimensions.or(model.settings.max_dimensions).unwrap_or(0);
    design.validate(components)?;
    if design.exposures().is_some() {
        return Err(Error::Setting("an exposure is for counts, and pca takes none".into()));
    }
    let options = PcaOptions { standardise: false, ..model.options.clone() };
    let story = ForwardPca { settings: &model.settings, options, design, components };
    calibration::calibrate(&story, &model.settings, calibration)
}

struct ForwardPca<'a> {
    settings: &'a Settings,
    options: PcaOptions,
    design: &'a Design,
    components: usize,
}

/// The scores are not among them, since a sampler may integrate them out.
struct Parameters {
    stick: Option<Stick>,
    /// With their weights, as components x columns.
    loadings: Array2<f64>,
    means: Array1<f64>,
    variances: Array1<f64>,
    /// The Gamma shape that pools the noise. Without it all columns have the same.
    pooling: Option<f64>,
}

impl Parameters {
    /// The log density of the values that a row has, and the mean of its signal given them.
    fn condition(&self, covariance: &Array2<f64>, row: ArrayView1<'_, f64>) -> (f64, Array1<f64>) {
        let present: Vec<usize> = (0..row.len()).filter(|&column| !row[column].is_nan()).collect();
        let across = covariance.select(Axis(0), &present);
        let root = inverse_root(Array2::from_shape_fn((present.len(), present.len()), |(first, second)| {
            across[[first, present[second]]] + if first == second { self.variances[present[first]] } else { 0.0 }
        }));
        let whitened = (&row - &self.means).select(Axis(0), &present).dot(&root);
        let log_density = root.diag().ln().sum() - 0.5 * (whitened.dot(&whitened) + present.len() as f64 * LN_2PI);
        (log_density, root.dot(&whitened).dot(&across) + &self.means)
    }
}

impl ForwardModel for ForwardPca<'_> {
    type Parameters = Parameters;

    fn simulate(&self, rng: &mut ChainRng) -> (Parameters, Array2<f64>) {
        let (priors, Design { rows, columns, .. }) = (self.settings.priors, *self.design);
        let loadings = normals((self.components, columns), rng);
        let parameters = if self.settings.variant == Variant::Adaptive {
            let stick = Stick::simulate(self.components, self.settings, rng);
            let shape = Normal::new(priors.pooling_mean, priors.pooling_sd).sample(rng).exp();
            let level = Normal::new(0.0, priors.noise_level_sd).sample(rng).exp();
            Parameters {
                loadings: scale_rows(loadings, stick.pieces()),
                stick: Some(stick),
                means: Array1::from_shape_simple_fn(columns, || Normal::new(0.0, priors.intercept_sd).sample(rng)),
                variances: Array1::from_shape_simple_fn(columns, || {
                    Gamma::new(shape, shape * level).sample(rng).recip()
                }),
                pooling: Some(shape),
            }
        } else {
            let variances = Array1::from_elem(columns, HalfCauchy::new(priors.noise_scale).sample(rng).powi(2));
            Parameters { stick: None, loadings, means: Array1::zeros(columns), variances, pooling: None }
        };
        let signal =
            product(normals((rows, self.components), rng).view(), parameters.loadings.view()) + &parameters.means;
        let data =
            self.design.fill(|row, column| signal[[row, column]] + parameters.variances[column].sqrt() * normal(rng));
        (parameters, data)
    }

    fn fit(&self, data: &Array2<f64>, settings: &Settings) -> Result<Vec<FullDraw>, Error> {
        let mut table = RealData::new(data.ncols())?;
        table.push(data.view())?;
        run::draws::draws(&Pca::new(&table, settings, &self.options)?, settings, self.components)
    }

    fn read(&self, draw: &FullDraw) -> Parameters {
        let model = &draw.snapshot.model;
        Parameters {
            stick: Stick::read(draw),
            loadings: model.design.clone(),
            means: model.offset.clone().into(),
            variances: model.noise.clone().into(),
            pooling: draw.scalar("noise_pooling"),
        }
    }

    fn quantities(&self, parameters: &Parameters, data: &Array2<f64>) -> Quantities {
        let Parameters { stick, loadings, means, variances, pooling } = parameters;
        let ((rows, columns), covariance) = (data.dim(), gram(loadings.t()));
        let (log_densities, fitted): (Vec<f64>, Vec<Array1<f64>>) =
            data.rows().into_iter().map(|row| parameters.condition(&covariance, row)).unzip();
        let counts = data.fold_axis(Axis(0), 0.0, |count, value| count + f64::from(u8::from(!value.is_nan())));
        let signal = scale_columns(loadings.clone(), &(counts / variances).sqrt().to_vec());

        let mut quantities = Quantities::default();
        quantities.add("log_likelihood", log_densities.iter().sum::<f64>());
        quantities.add("fitted[1,1]", fitted[0][0]);
        quantities.add(format!("fitted[{rows},{columns}]"), fitted[rows - 1][columns - 1]);
        quantities.add(format!("covariance[1,{columns}]"), covariance[[0, columns - 1]]);
        quantities.add("mean_log_noise", 0.5 * variances.ln().sum() / columns as f64);
        quantities.add("noise_sd[1]", pooling.map(|_| variances[0].sqrt()));
        quantities.add("noise_pooling", *pooling);
        quantities.add("mean[1]", pooling.map(|_| means[0]));
        quantities.add_singular_values(loadings.view(), self.components);
        quantities.add_dimension(signal.view(), (rows, columns));
        stick.iter().for_each(|stick| stick.add_to(&mut quantities, self.settings.method));
        quantities
    }
}
