//! A factorization run forwards from its prior, to calibrate its samplers.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use rand::RngExt;
use stickbreak_diagnostics::{Calibrated, Calibration};
use stickbreak_model::distributions::{Beta, HalfNormal, NegativeBinomialLog, Normal, PoissonLog, random};
use stickbreak_samplers::ChainRng;

use crate::data::counts::CountData;
use crate::data::covariates::Covariates;
use crate::data::stack::StackSums;
use crate::error::Error;
use crate::family::counts::{CountFamily, of_column};
use crate::family::dropouts::RARITY_PRIORS;
use crate::family::outliers::{Contamination, Outliers};
use crate::family::stray_counts::StrayCounts;
use crate::gibbs::counts::dispersion::SPREAD_SCALE;
use crate::linalg::{centre_rows, orthonormal, product, row_major, scale_rows};
use crate::models::calibration;
use crate::models::calibration::ForwardModel;
use crate::models::calibration::case::{ALL, CalibrationCase, EXACT, GIBBS, scattered};
use crate::models::calibration::design::Design;
use crate::models::calibration::quantities::Quantities;
use crate::models::calibration::stick::Stick;
use crate::models::factorization::joined::CountModel;
use crate::models::factorization::{CountNoise, Factorization};
use crate::numeric::{normal, normals};
use crate::run;
use crate::run::draws::FullDraw;
use crate::settings::Settings;
use crate::signal::record::Snapshot;

/// Raises counts from about 1 to where a table can show its dimensions.
fn depths(row: usize) -> f64 {
    [3.0, 10.0][row % 2]
}

pub(crate) fn cases() -> Vec<CalibrationCase> {
    let (basic, adaptive) = (Factorization::basic, Factorization::new);
    let mut shared = adaptive();
    shared.options.shared_preconditioner = true;
    let (poisson, table) = (adaptive().noise(CountNoise::Poisson), Design::table);
    let cases = [
        ("basic-stack", basic(), 3, Design::stack(6, 4, 4), ALL),
        // More components than the table has rows or columns.
        ("basic-table-gaps", basic(), 5, table(4, 3).gaps(scattered), EXACT),
        ("adaptive-stack-gaps", adaptive(), 3, Design::stack(5, 4, 3).gaps(scattered).exposure(depths), EXACT),
        ("adaptive-table-tall", adaptive(), 3, table(8, 4).exposure(depths), ALL),
        ("adaptive-table-covariates", adaptive(), 2, table(8, 4).exposure(depths).covariates(), EXACT),
        (
            "adaptive-table-binomial",
            adaptive().noise(CountNoise::Binomial),
            2,
            table(6, 4).gaps(scattered).exposure(depths),
            EXACT,
        ),
        ("adaptive-table-wide-poisson-gaps", poisson, 2, table(4, 6).gaps(scattered).exposure(depths), EXACT),
        ("adaptive-table-shared-preconditioner", shared, 2, table(6, 4).gaps(scattered).exposure(depths), GIBBS),
    ];
    Vec::from(cases.map(|(name, model, components, design, methods)| {
        let model = model.max_dimensions(components);
        let mut case = CalibrationCase::new(format!("factorize-{name}"), model, components, design, methods);
        if matches!(name, "adaptive-table-tall" | "adaptive-table-covariates") {
            case.spacing = CalibrationCase::STRAY_SPACING;
        }
        case
    }))
}

pub(crate) fn calibrate(
    model: &Factorization,
    design: &Design,
    calibration: &Calibration,
) -> Result<Calibrated, Error> {
    let components = model.settings.max_dimensions.unwrap_or(0);
    design.validate(components)?;
    let (covariates, terms) = design.covariates_and_terms()?;
    let story = ForwardCounts {
        covariates,
        terms,
        model,
        design,
        components,
        shape: design.image.unwrap_or((design.rows, design.columns)),
        exposures: design.exposures(),
        with_effects: model.options.has_effects(&model.settings, design.image.is_some()),
    };
    calibration::calibrate(&story, &model.settings, calibration)
}

struct ForwardCounts<'a> {
    model: &'a Factorization,
    design: &'a Design,
    components: usize,
    /// Of the table, or of one image.
    shape: (usize, usize),
    exposures: Option<Array1<f64>>,
    with_effects: bool,
    covariates: Covariates,
    terms: Array2<f64>,
}

struct Parameters {
    stick: Stick,
    intercept: f64,
    /// The sds of the row effects and of the column effects.
    effect_sds: Option<(f64, f64)>,
    /// One for each column, or one for all; none for Poisson counts.
    dispersions: Vec<f64>,
    outliers: Option<Outliers>,
    /// Σₖ wₖ aₖ bₖᵀ, centred both ways if there are effects.
    pattern: Array2<f64>,
    /// Before exposure.
    log_means: Array2<f64>,
}

impl Parameters {
    fn dispersion(&self, column: usize) -> f64 {
        if self.dispersions.is_empty() { 0.0 } else { of_column(&self.dispersions, column) }
    }
}

impl ForwardCounts<'_> {
    /// The cell of the table or the image that a value of the data falls in, and the log of its mean.
    fn locate(&self, parameters: &Parameters, row: usize, column: usize) -> ([usize; 2], f64) {
        let cell = self.design.image.map_or([row, column], |(_, width)| [column / width, column % width]);
        (cell, parameters.log_means[cell] + self.exposures.as_ref().map_or(0.0, |exposures| exposures[row].ln()))
    }
}

impl ForwardModel for ForwardCounts<'_> {
    type Parameters = Parameters;

    fn simulate(&self, rng: &mut ChainRng) -> (Parameters, Array2<f64>) {
        let (settings, (rows, columns)) = (&self.model.settings, self.shape);
        let (priors, stick) = (settings.priors, Stick::simulate(self.components, settings, rng));
        let weighted = scale_rows(normals((self.components, rows), rng), stick.pieces());
        let mut pattern = product(weighted.t(), normals((self.components, columns), rng).view());
        let intercept = Normal::new(0.0, priors.intercept_sd).sample(rng);
        let (mut log_means, effect_sd) = (&pattern + intercept, HalfNormal::new(priors.effect_scale));
        let effect_sds = self.with_effects.then(|| (effect_sd.sample(rng), effect_sd.sample(rng)));
        if let Some((row_sd, column_sd)) = effect_sds {
            log_means = log_means + normals((rows, 1), rng) * row_sd + normals((1, columns), rng) * column_sd;
            pattern = centre_rows(pattern).0;
            pattern = &pattern - pattern.sum_axis(Axis(0)) / rows as f64;
        }
        if !self.terms.is_empty() {
            let sds: Vec<f64> = (0..self.terms.nrows()).map(|_| effect_sd.sample(rng)).collect();
            log_means += &self.terms.t().dot(&scale_rows(normals((sds.len(), columns), rng), sds));
            let basis = orthonormal(self.terms.view());
            pattern = &pattern - &basis.t().dot(&basis.dot(&pattern));
        }
        let centre = HalfNormal::new(priors.dispersion_scale).sample(rng).powi(2);
        let (dispersions, outliers) = match self.model.options.family(settings, self.design.image.is_some()) {
            CountFamily::NegativeBinomial => (vec![centre], None),
            CountFamily::Contaminated => {
                let spread = HalfNormal::new(SPREAD_SCALE).sample(rng);
                let [dropouts, strays] = RARITY_PRIORS.map(|[centre, sd]| {
                    let law = Beta::new(1.0, Normal::new(centre, sd).sample(rng).exp());
                    (0..columns).map(|_| law.sample(rng)).collect::<Vec<f64>>()
                });
                let outliers = Outliers::of_counts([&dropouts, &strays], Vec::new());
                ((0..columns).map(|_| centre * (spread * normal(rng)).exp()).collect(), Some(outliers))
            }
            _ => (Vec::new(), None),
        };
        let parameters = Parameters { stick, intercept, effect_sds, dispersions, outliers, pattern, log_means };
        let count = |row, column| {
            if self.model.options.noise == Some(CountNoise::Binomial) {
                let trials = self.exposures.as_ref().map_or(1.0, |exposures| exposures[row]);
                return random::binomial(trials, (1.0 + (-parameters.log_means[[row, column]]).exp()).recip(), rng);
            }
            let shares = Contamination::of(parameters.outliers.as_ref(), column);
            if rng.random_bool(shares.ends[0]) {
                return 0.0;
            }
            if rng.random_bool(shares.stray) {
                return StrayCounts::default().draw([random::uniform(rng), random::uniform(rng)]);
            }
            random::negative_binomial(
                self.locate(&parameters, row, column).1.exp(),
                parameters.dispersion(column).recip(),
                rng,
            )
        };
        let data = self.design.fill(count);
        (parameters, data)
    }

    fn fit(&self, data: &Array2<f64>, settings: &Settings) -> Result<Vec<FullDraw>, Error> {
        let exposures = self.exposures.as_ref().map(|exposures| exposures.view());
        let counts = match self.design.image {
            Some((height, width)) => {
                let mut sums = StackSums::new(height, width)?;
                sums.push(data.view(), exposures)?;
                sums.finish()
            }
            None => CountData::table(data.view(), exposures.map(|exposures| exposures.insert_axis(Axis(1))))?,
        };
        run::draws::draws(
            &CountModel::new(&counts.with_covariates(self.covariates.clone()), settings, &self.model.options)?,
            settings,
            self.components,
        )
    }

    fn read(&self, draw: &FullDraw) -> Parameters {
        let Snapshot { model, pattern, rows, row_effects, .. } = &draw.snapshot;
        // A table's snapshot leaves out what one line carries alone, which the truth does not.
        let whole = (self.with_effects && self.design.image.is_none())
            .then(|| centre_rows(row_major(model.design.slice(s![..self.components, ..]))).0);
        let pattern = whole.as_ref().unwrap_or(pattern);
        let rows = &rows.as_ref().expect("a factorization keeps its rows").mapv(f64::from);
        let offset = ArrayView1::from(&model.offset);
        let log_means = if self.design.image.is_some() {
            row_major(offset.into_shape_with_order(self.shape).expect("a stack's offset is its image"))
        } else {
            let uncentred =
                rows + &ArrayView1::from(&model.centre).insert_axis(Axis(1)) + model.centre_slopes.t().dot(&self.terms);
            let mut linear = product(uncentred.t(), model.design.view().split_at(Axis(0), self.components).0)
                + offset
                + self.terms.t().dot(&model.covariates);
            linear.rows_mut().into_iter().zip(row_effects).for_each(|(mut row, &effect)| row += effect);
            linear
        };
        Parameters {
            stick: Stick::read(draw).expect("a factorization has a stick"),
            intercept: draw.scalar("intercept").expect("a factorization has an intercept"),
            effect_sds: draw.scalar("row_effect_sd").zip(draw.scalar("column_effect_sd")),
            dispersions: draw.scalar("dispersion").map_or(Vec::new(), |_| model.noise.clone()),
            outliers: model.outliers.clone(),
            pattern: product(rows.t(), pattern.view()),
            log_means,
        }
    }

    fn quantities(&self, parameters: &Parameters, data: &Array2<f64>) -> Quantities {
        let Parameters { stick, intercept, effect_sds, dispersions, outliers, pattern, log_means } = parameters;
        let (mut log_likelihood, mut information) = (0.0, Array2::<f64>::zeros(self.shape));
        for ((row, column), &count) in data.indexed_iter().filter(|(_, count)| !count.is_nan()) {
            let (cell, log_mean) = self.locate(parameters, row, column);
            let own = match parameters.dispersion(column) {
                0.0 => PoissonLog::new(log_mean).ln_pdf(count),
                dispersion => NegativeBinomialLog::new(log_mean, dispersion.recip()).ln_pdf(count),
            };
            // One stray would swamp the rest.
            log_likelihood += if outliers.is_some() { own.max(-15.0) } else { own };
            information[cell] += ((-log_mean).exp() + parameters.dispersion(column)).recip();
        }
        let [by_row, by_column] = [1, 0].map(|axis| information.sum_axis(Axis(axis)).insert_axis(Axis(axis)));
        let signal = pattern * (by_row * by_column / information.sum()).sqrt();

        let (mut quantities, (rows, columns)) = (Quantities::default(), self.shape);
        quantities.add("log_likelihood", log_likelihood);
        quantities.add("log_mean[1,1]", log_means[[0, 0]]);
        quantities.add(format!("log_mean[{rows},{columns}]"), log_means[[rows - 1, columns - 1]]);
        quantities.add("intercept", *intercept);
        quantities.add("dispersion[1]", dispersions.first().copied());
        quantities.add("dispersion_ratio", dispersions.get(1).map(|second| second / dispersions[0]));
        quantities.add("dropout_share[1]", outliers.as_ref().map(|outliers| outliers.end_shares[0][0]));
        quantities.add("stray_share", outliers.as_ref().map(|outliers| outliers.stray_share));
        quantities.add("row_effect_sd", effect_sds.map(|sds| sds.0));
        quantities.add("column_effect_sd", effect_sds.map(|sds| sds.1));
        quantities.add_singular_values(pattern.view(), self.components);
        quantities.add_dimension(signal.view(), self.shape);
        stick.add_to(&mut quantities, self.model.settings.method);
        quantities
    }
}
