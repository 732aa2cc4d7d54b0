//! The predictive check speaks when the noise model is wrong, and only then.

use ndarray::{Array1, Array2, Axis, s};
use rand::RngExt;
use rand_distr::StudentT;
use stickbreak_zoo::{BayesianPca, Factorization, Fit, RealNoise};

use crate::data::*;

/// The statistics that are flagged, each checked to be among the fit's warnings.
fn flagged(fit: &Fit) -> Vec<&str> {
    let statistics = fit.check().unwrap().statistics.iter();
    let flagged = statistics.filter(|statistic| {
        statistic.warning.as_ref().inspect(|warning| assert!(fit.warnings().contains(warning))).is_some()
    });
    flagged.map(|statistic| statistic.name.as_str()).collect()
}

fn with_noise(noise: Array2<f64>) -> Array2<f64> {
    noise * NOISE_SD + REALS.means.slice(s![..FITTED_ROWS, ..])
}

fn basic_pca(table: &Array2<f64>) -> Fit {
    BayesianPca::basic().dimensions(3).fit(table.view()).unwrap()
}

fn normal_pca(table: &Array2<f64>) -> Fit {
    BayesianPca::new().noise(RealNoise::Gaussian).fit(table.view()).unwrap()
}

#[test]
fn clean_data_pass() {
    for fit in [&*REALS_FIT, &*COUNTS_FIT, &basic_pca(&reals())] {
        assert_eq!(flagged(fit), [""; 0]);
        let check = fit.check().unwrap();
        let apart: f64 = check.observed.iter().zip(&check.simulated).map(|(ours, theirs)| (ours - theirs).abs()).sum();
        assert_between(apart, 0.0, 0.1);
    }
}

#[test]
fn heavy_tails_are_flagged_under_normal_noise() {
    let (rng, student) = (&mut rng(40), StudentT::new(3.0).unwrap());
    let table = with_noise(Array2::from_shape_simple_fn((FITTED_ROWS, 20), || rng.sample(student)));
    for fit in [basic_pca(&table), normal_pca(&table)] {
        assert!(flagged(&fit).contains(&"residual kurtosis"), "{:?}", fit.check());
    }
}

#[test]
fn noisy_columns_are_flagged_under_the_basic_model_alone() {
    let table = with_noise(normals((FITTED_ROWS, 20), &mut rng(41)) * Array1::linspace(0.5, 2.0, 20));
    assert!(flagged(&basic_pca(&table)).contains(&"spread of noise across columns"));
    assert_eq!(flagged(&pca(&table, 3)), [""; 0]);
}

#[test]
fn noisy_rows_are_flagged_under_normal_noise_alone() {
    let sds = Array1::linspace(0.5, 2.0, FITTED_ROWS).insert_axis(Axis(1));
    let table = with_noise(normals((FITTED_ROWS, 20), &mut rng(42)) * sds);
    assert!(flagged(&normal_pca(&table)).contains(&"spread of noise across rows"));
    assert_eq!(flagged(&pca(&table, 3)), [""; 0]);
}

#[test]
fn overdispersion_is_flagged_under_the_basic_model_alone() {
    let scene = (Truth::reals((8, 6), 1, &mut rng(43)).means * 0.5 + 3.0).exp().into_shape_with_order(48).unwrap();
    let fit = |model: Factorization, dispersion| {
        let images = draw_counts(scene.broadcast((60, 48)).unwrap(), dispersion, &mut rng(44));
        model.fit_stack(images.to_shape((60, 8, 6)).unwrap().view()).unwrap()
    };
    assert!(flagged(&fit(Factorization::basic().draws(100), 0.1)).contains(&"residual variance"));
    assert_eq!(flagged(&fit(Factorization::basic().draws(100), 0.0)), [""; 0]);
    assert_eq!(flagged(&finding(1, fit(Factorization::new(), 0.1))), [""; 0]);
}
