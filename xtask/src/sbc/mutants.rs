//! Samplers with one deliberate fault each, beside the sound ones that they were made from.

use ndarray::{Array3, ArrayView1, Axis};
use rand::seq::SliceRandom;
use stickbreak_model::prelude::*;
use stickbreak_model::samplers::{FnDensity, LogDensity, chain_rng};
use stickbreak_model::{Error, Values};
use stickbreak_zoo::{BayesianPca, CalibrationCase, Design, Factorization};

use super::case::{Case, Method};
use super::user_models::{self, Regression};
use super::{DRAWS, zoo};

const SHRINKAGE: f64 = 0.8;
/// A random stream that no chain uses.
const SPARE_STREAM: usize = 1000;

/// One simulated regression, and the sampler that would fit it well.
struct Problem<'a> {
    posterior: &'a Posterior<'a>,
    data: &'a Values,
    nuts: Nuts,
    seed: u64,
}

type Positions = Result<Array3<f64>, Error>;

impl Problem<'_> {
    fn sound(&self) -> Positions {
        Ok(self.nuts.run(|| self.posterior.density())?.positions)
    }

    fn returns_prior(&self) -> Positions {
        let (mut positions, mut rng) = (Array3::zeros((1, DRAWS, self.posterior.dim())), chain_rng(self.seed, 0));
        for mut position in positions.rows_mut() {
            let parameters = self.posterior.simulate(&mut rng)?.parameters;
            position.assign(&ArrayView1::from(&self.posterior.unconstrain(&parameters)?));
        }
        Ok(positions)
    }

    /// The log Jacobian of `sigma` is its own unconstrained coordinate.
    fn dropped_jacobian(&self) -> Positions {
        let without_jacobian = || {
            let mut density = self.posterior.density();
            FnDensity::new(density.dim(), move |position: &[f64], gradient: &mut [f64]| {
                let value = density.value_and_gradient(position, gradient);
                gradient[Regression::LOG_SIGMA] -= 1.0;
                value - position[Regression::LOG_SIGMA]
            })
        };
        Ok(self.nuts.run(without_jacobian)?.positions)
    }

    fn dropped_observation(&self) -> Positions {
        let y = self.data.get("y").ok_or_else(|| Error::UnknownName("y".into()))?;
        let fewer = Regression { x: Regression::design().x[1..].to_vec(), y: y[1..].to_vec() };
        Ok(self.nuts.sample(&fewer)?.run().positions.clone())
    }

    fn shrunk_draws(&self) -> Positions {
        let mut positions = self.sound()?;
        for mut coordinate in positions.axis_iter_mut(Axis(2)) {
            let mean = coordinate.sum() / coordinate.len() as f64;
            coordinate.mapv_inplace(|value| mean + SHRINKAGE * (value - mean));
        }
        Ok(positions)
    }

    fn shuffled_coordinates(&self) -> Positions {
        let (mut positions, mut rng) = (self.sound()?, chain_rng(self.seed, SPARE_STREAM));
        for mut coordinate in positions.lanes_mut(Axis(1)) {
            let mut values = coordinate.to_vec();
            values.shuffle(&mut rng);
            coordinate.assign(&ArrayView1::from(&values));
        }
        Ok(positions)
    }
}

fn regression(fault: &str, fit: fn(&Problem) -> Positions) -> Case {
    let calibrate = move |longer, calibration: &Calibration| {
        let fit = |posterior: &Posterior, data: &Values, seed| {
            fit(&Problem { posterior, data, nuts: user_models::nuts(longer).seed(seed), seed })
        };
        Ok(Posterior::new(&Regression::design())?.calibrate(calibration, fit)?)
    };
    Case { calibrate: Box::new(calibrate), ..user_models::regression(Method::Nuts) }.mutant(fault)
}

fn counts(model: &Factorization) -> Case {
    const COMPONENTS: usize = 2;
    let model = model.clone().max_dimensions(COMPONENTS);
    let has_strays = model.settings.variant == stickbreak_zoo::Variant::Adaptive;
    let mut case =
        CalibrationCase::new("factorize", model, COMPONENTS, Design::table(5, 4), &[stickbreak_zoo::Method::Gibbs]);
    case.spacing = if has_strays { CalibrationCase::STRAY_SPACING } else { 1 };
    zoo::under_each_method(case).remove(0)
}

fn reals(design: Design) -> Case {
    let case =
        CalibrationCase::new("pca", BayesianPca::new().dimensions(2), 2, design, &[stickbreak_zoo::Method::Gibbs]);
    zoo::under_each_method(case).remove(0)
}

pub(super) fn cases() -> Vec<Case> {
    let mut free_lengths = Factorization::new();
    free_lengths.options.length_acceptance = Some(|log_ratio, _| log_ratio > -5.0);
    let mut uncorrected = Factorization::basic();
    // Proposals that overflow are still refused, so that the fault has to show in the ranks and not as a crash.
    uncorrected.options.acceptance = |log_ratio, _| log_ratio.is_finite();
    vec![
        user_models::regression(Method::Nuts),
        regression("returns-prior", |problem| problem.returns_prior()),
        regression("dropped-jacobian", |problem| problem.dropped_jacobian()),
        regression("dropped-observation", |problem| problem.dropped_observation()),
        regression("shrunk-draws", |problem| problem.shrunk_draws()),
        regression("shuffled-coordinates", |problem| problem.shuffled_coordinates()),
        counts(&Factorization::basic()),
        counts(&uncorrected).mutant("no-metropolis-correction"),
        counts(&Factorization::new()),
        counts(&free_lengths).mutant("lengths-ignore-the-stick"),
        reals(Design::table(20, 4)),
        reals(Design::table(20, 4).ignoring_outliers()).mutant("outliers-ignored"),
    ]
}
