//! Bayesian PCA run forwards from its prior, to calibrate its samplers.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::RngExt;
use stickbreak_diagnostics::{Calibrated, Calibration};
use stickbreak_model::distributions::{Beta, Gamma, HalfCauchy, Normal};
use stickbreak_samplers::ChainRng;

use crate::data::covariates::Covariates;
use crate::data::prepared::PreparedTable;
use crate::data::reals::RealData;
use crate::error::Error;
use crate::family::continuous::{Continuous, Pile, STRAY_SCALE};
use crate::family::graded::Graded;
use crate::family::latent::ColumnLaw;
use crate::family::outliers::{Contamination, Outliers, ROW_SHAPE_PRIOR, STAND_IN_PRIOR, STRAY_PRIOR};
use crate::gibbs::normal::noise::VARIANCE_FLOOR;
use crate::gibbs::normal::quantities::fix_free_scales;
use crate::gibbs::normal::table::NoiseModel;
use crate::linalg::{gram, inverse_root, product, scale_columns, scale_rows};
use crate::models::calibration;
use crate::models::calibration::ForwardModel;
use crate::models::calibration::case::{ALL, CalibrationCase, EXACT, GIBBS, scattered};
use crate::models::calibration::design::Design;
use crate::models::calibration::quantities::Quantities;
use crate::models::calibration::stick::Stick;
use crate::models::pca::joined::Pca;
use crate::models::pca::{BayesianPca, RealNoise};
use crate::numeric::{LN_2PI, normal, normals};
use crate::run;
use crate::run::draws::FullDraw;
use crate::settings::{Settings, Variant};
use crate::signal::row_model::RowModel;

/// A floor, a ceiling, both, and a log scale.
fn bounded(column: usize) -> ColumnLaw {
    let pile = |limit: f64| Some(Pile { value: limit, limit, distant_share: 0.0, is_stand_in: false });
    let piles = [[pile(-0.5), None], [None, pile(0.7)], [pile(-1.0), pile(1.5)], [None; 2]][column % 4];
    ColumnLaw::Continuous(Continuous { is_log: column % 4 == 3, piles, ..Continuous::plain([0.0, 1.0]) })
}

/// Yes or no, three levels, and a real value.
fn mixed(column: usize) -> ColumnLaw {
    let Some(cuts) = [vec![0.2], vec![-0.6, 0.5]].into_iter().nth(column % 3) else {
        return ColumnLaw::Continuous(Continuous::plain([0.0, 1.0]));
    };
    let levels = (0..=cuts.len()).map(|level| level as f64).collect();
    ColumnLaw::Graded(Graded { levels, shares: Vec::new(), cuts, stand_ins: Vec::new() })
}

pub(crate) fn cases() -> Vec<CalibrationCase> {
    let (basic, robust, table) = (BayesianPca::basic, BayesianPca::new, Design::table);
    let normal = || robust().noise(RealNoise::Gaussian);
    let mostly_gaps =
        |row: usize, column: usize| column != row % 4 && (row, column) != (0, 1) && (row % 2, column) != (1, 0);
    let cases = [
        ("basic-tall", basic(), 2, table(12, 4), ALL),
        ("basic-wide-gaps", basic(), 2, table(4, 6).gaps(scattered), EXACT),
        // Reduced to its scatter matrix, with the scores integrated out of a Hamiltonian move.
        ("normal-tall", normal(), 3, table(16, 4), ALL),
        ("normal-tall-gaps-covariates", normal(), 2, table(14, 4).gaps(scattered).covariates(), EXACT),
        ("normal-wide", normal(), 3, table(4, 8), GIBBS),
        // From here on rows have weights, and cells may be strays.
        ("robust-tall-gaps", robust(), 2, table(14, 4).gaps(scattered), EXACT),
        ("robust-wide", robust(), 2, table(4, 8), GIBBS),
        ("robust-covariates", robust(), 2, table(14, 4).covariates(), GIBBS),
        ("robust-censored-log", robust(), 2, table(10, 4).laws(bounded), EXACT),
        ("robust-graded-gaps", robust(), 2, table(10, 4).laws(mixed).gaps(scattered), EXACT),
        // Too many gaps to draw, so each row and each column has its own precision matrix.
        ("robust-sparse-graded", robust(), 2, table(16, 4).laws(mixed).gaps(mostly_gaps), GIBBS),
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
    let (covariates, terms) = design.covariates_and_terms()?;
    let laws = (0..design.columns).map(design.law).collect();
    let noise = model.noise_model(&RealData::new(design.columns)?.with_covariates(covariates.clone()))?;
    calibration::calibrate(
        &ForwardPca { model, design, components, covariates, terms, laws, noise },
        &model.settings,
        calibration,
    )
}

struct ForwardPca<'a> {
    model: &'a BayesianPca,
    design: &'a Design,
    components: usize,
    covariates: Covariates,
    terms: Array2<f64>,
    laws: Vec<ColumnLaw>,
    noise: NoiseModel,
}

fn simulate_outliers(laws: &[ColumnLaw], rng: &mut ChainRng) -> Outliers {
    let shares = |law: &ColumnLaw| {
        let [low, high] =
            law.open_ends().map(|is_open| if is_open { Gamma::new(STAND_IN_PRIOR[0], 1.0).sample(rng) } else { 0.0 });
        let total = low + high + Gamma::new(STAND_IN_PRIOR[1], 1.0).sample(rng);
        [low / total, high / total]
    };
    Outliers {
        end_shares: laws.iter().map(shares).collect(),
        row_shape: Some(Normal::new(ROW_SHAPE_PRIOR[0], ROW_SHAPE_PRIOR[1]).sample(rng).exp()),
        stray_share: Beta::new(STRAY_PRIOR[0], STRAY_PRIOR[1]).sample(rng),
        ..Outliers::default()
    }
}

/// The cell that a latent value gives.
fn simulate_cell(law: &ColumnLaw, latent: f64, shares: Contamination, rng: &mut ChainRng) -> f64 {
    let law = match law {
        ColumnLaw::Graded(law) => return law.cuts.iter().filter(|&&cut| latent > cut).count() as f64,
        ColumnLaw::Continuous(law) => law,
    };
    let stray = STRAY_SCALE * normal(rng) / normal(rng);
    let (value, place) = (if rng.random_bool(shares.stray) { stray } else { latent }, rng.random::<f64>());
    match law.piles {
        [Some(floor), _] if place < shares.ends[0] => floor.value,
        [_, Some(ceiling)] if 1.0 - place < shares.ends[1] => ceiling.value,
        [Some(floor), _] if value < floor.limit => floor.value,
        [_, Some(ceiling)] if value > ceiling.limit => ceiling.value,
        _ if law.is_log => value.clamp(-340.0, 340.0).exp(),
        _ => value,
    }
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
    /// Terms x columns.
    covariates: Array2<f64>,
    outliers: Option<Outliers>,
}

/// The log density of the values that a row has, and the mean of its signal given them.
fn condition(model: &RowModel, covariance: &Array2<f64>, row: ArrayView1<'_, f64>) -> (f64, Array1<f64>) {
    let present: Vec<usize> = (0..row.len()).filter(|&column| !row[column].is_nan()).collect();
    let across = covariance.select(Axis(0), &present);
    let root = inverse_root(Array2::from_shape_fn((present.len(), present.len()), |(first, second)| {
        across[[first, present[second]]] + if first == second { model.noise[present[first]] } else { 0.0 }
    }));
    let whitened = (&row - &ArrayView1::from(&model.offset)).select(Axis(0), &present).dot(&root);
    let log_density = root.diag().ln().sum() - 0.5 * (whitened.dot(&whitened) + present.len() as f64 * LN_2PI);
    (log_density, root.dot(&whitened).dot(&across) + ArrayView1::from(&model.offset))
}

impl ForwardModel for ForwardPca<'_> {
    type Parameters = Parameters;

    fn simulate(&self, rng: &mut ChainRng) -> (Parameters, Array2<f64>) {
        let (priors, Design { rows, columns, .. }) = (self.model.settings.priors, *self.design);
        let loadings = normals((self.components, columns), rng);
        let parameters = if self.model.settings.variant == Variant::Adaptive {
            let stick = Stick::simulate(self.components, &self.model.settings, rng);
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
                covariates: normals((self.terms.nrows(), columns), rng) * priors.intercept_sd,
                outliers: (self.noise == NoiseModel::Robust).then(|| simulate_outliers(&self.laws, rng)),
            }
        } else {
            let variances = Array1::from_elem(columns, HalfCauchy::new(priors.noise_scale).sample(rng).powi(2));
            Parameters {
                stick: None,
                loadings,
                means: Array1::zeros(columns),
                variances,
                pooling: None,
                covariates: Array2::zeros((0, columns)),
                outliers: None,
            }
        };
        // The prior's floor on the noise, by rejection. Only robust noise takes the columns for standardised.
        if self.noise == NoiseModel::Robust
            && !self.design.ignores_outliers
            && !rng.random_bool((-VARIANCE_FLOOR * parameters.variances.recip().sum()).exp())
        {
            return self.simulate(rng);
        }
        if self.laws.iter().zip(&parameters.variances).any(|(law, variance)| *variance < law.least_noise()) {
            return self.simulate(rng);
        }
        let noise = scale_columns(normals((rows, columns), rng), &parameters.variances.sqrt().to_vec());
        let departures = product(normals((rows, self.components), rng).view(), parameters.loadings.view()) + noise;
        let shape = parameters.outliers.as_ref().and_then(|outliers| outliers.row_shape);
        let scales: Vec<f64> =
            (0..rows).map(|_| shape.map_or(1.0, |shape| Gamma::new(shape, shape).sample(rng).powf(-0.5))).collect();
        let latents = scale_rows(departures, scales) + self.terms.t().dot(&parameters.covariates) + &parameters.means;
        let data = self.design.fill(|row, column| {
            simulate_cell(
                &self.laws[column],
                latents[[row, column]],
                Contamination::of(parameters.outliers.as_ref(), column),
                rng,
            )
        });
        (Parameters { outliers: parameters.outliers.filter(|_| !self.design.ignores_outliers), ..parameters }, data)
    }

    fn fit(&self, data: &Array2<f64>, settings: &Settings) -> Result<Vec<FullDraw>, Error> {
        let mut table = RealData::new(data.ncols())?.with_covariates(self.covariates.clone());
        table.push(data.view())?;
        let noise = if self.design.ignores_outliers { NoiseModel::Normal } else { self.noise };
        let model = Pca::with_laws(&table, self.model, PreparedTable::new(&table, false)?, self.laws.clone(), noise)?;
        run::draws::draws(&model.joined()?, settings, self.components)
    }

    fn read(&self, draw: &FullDraw) -> Parameters {
        let model = &draw.snapshot.model;
        Parameters {
            stick: Stick::read(draw),
            loadings: model.design.clone(),
            means: model.offset.clone().into(),
            variances: model.noise.clone().into(),
            pooling: draw.scalar("noise_pooling"),
            covariates: model.covariates.clone(),
            outliers: model.outliers.clone(),
        }
    }

    fn quantities(&self, parameters: &Parameters, data: &Array2<f64>) -> Quantities {
        let (design, covariates) = (parameters.loadings.clone(), parameters.covariates.clone());
        let mut model = RowModel {
            design,
            covariates,
            offset: parameters.means.to_vec(),
            noise: parameters.variances.to_vec(),
            ..RowModel::default()
        };
        fix_free_scales(&mut model, &self.laws);
        let Parameters { stick, pooling, outliers, .. } = parameters;
        let (loadings, covariates, means, variances) =
            (&model.design, &model.covariates, &model.offset, &Array1::from(model.noise.clone()));
        // Any function of the parameters and the data may be ranked, so a cell's rough latent value will do.
        let rough = |((_, column), &value): ((usize, usize), &f64)| match outliers {
            Some(_) if !value.is_nan() => self.laws[column].first_latent(self.laws[column].encode(value)),
            _ => value,
        };
        let data =
            &(Array2::from_shape_fn(data.dim(), |cell| rough((cell, &data[cell]))) - self.terms.t().dot(covariates));
        let ((rows, columns), covariance) = (data.dim(), gram(loadings.t()));
        let (log_densities, fitted): (Vec<f64>, Vec<Array1<f64>>) =
            data.rows().into_iter().map(|row| condition(&model, &covariance, row)).unzip();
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
        quantities.add("covariate[1,1]", covariates.first().copied());
        quantities.add("row_pooling", outliers.as_ref().and_then(|outliers| outliers.row_shape));
        quantities.add("stray_share", outliers.as_ref().map(|outliers| outliers.stray_share));
        quantities.add(
            "stand_in_share[1]",
            outliers.as_ref().filter(|_| self.laws[0].open_ends()[0]).map(|outliers| outliers.end_shares[0][0]),
        );
        quantities.add_singular_values(loadings.view(), self.components);
        quantities.add_dimension(signal.view(), (rows, columns));
        stick.iter().for_each(|stick| stick.add_to(&mut quantities, self.model.settings.method));
        quantities
    }
}
