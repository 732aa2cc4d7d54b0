//! The basic models against posteriors and constants that were worked out without MCMC.

use std::f64::consts::{PI, TAU};

use ndarray::{Array1, Array2, Array3, Axis};
use ndarray_npy::ReadNpyExt;
use stickbreak_zoo::{Approximation, BayesianPca, CountData, Factorization, Fit, Method};

fn book() -> Array2<f64> {
    let cells = include_str!("reference/book.csv").lines().skip(1).flat_map(|line| line.split(','));
    Array2::from_shape_vec((500, 2), cells.map(|cell| cell.parse().unwrap()).collect()).unwrap()
}

fn tiny() -> Array3<f64> {
    Array3::<i64>::read_npy(&include_bytes!("reference/tiny.npy")[..]).unwrap().mapv(|count| count as f64)
}

/// Means agree within 4 combined Monte Carlo errors, and sds within 4 of our own and 2% for the reference's.
fn assert_matches(fit: &Fit, reference: &str) {
    for line in reference.lines().skip(1) {
        let fields: Vec<&str> = line.rsplitn(4, ',').collect();
        let [mcse, sd, mean] = [0, 1, 2].map(|field| fields[field].parse::<f64>().unwrap());
        let ours = fit.quantity(fields[3].trim_matches('"')).unwrap();
        assert!((ours.mean - mean).abs() < 4.0 * ours.mcse_mean.hypot(mcse), "{line} against {ours:?}");
        assert!((ours.sd - sd).abs() < 4.0 * ours.mcse_sd + 0.02 * sd, "{line} against {ours:?}");
    }
}

fn approximation(fit: Fit) -> Approximation {
    fit.run().approximation.clone().unwrap()
}

#[test]
fn the_book_matches_quadrature_and_every_quantity_mixes() {
    for seed in 1..=3 {
        let fit = BayesianPca::basic().dimensions(1).seed(seed).fit(book().view()).unwrap();
        assert_eq!(fit.run().method, Method::Nuts);
        assert_matches(&fit, include_str!("reference/book-basic.csv"));
        let mut varying = fit.quantities().iter().filter(|quantity| quantity.sd > 0.0);
        assert!(fit.converged() && varying.all(|quantity| quantity.rhat <= 1.01));
    }
}

#[test]
fn the_tiny_stack_matches_importance_sampling() {
    let fit = Factorization::basic().max_dimensions(4).method(Method::Nuts).fit_stack(tiny().view()).unwrap();
    assert!(fit.converged());
    assert_matches(&fit, include_str!("reference/tiny-basic.csv"));
}

/// By quadrature over the published parameters, around one of the two mirrored modes.
fn log_evidence_of_the_book() -> f64 {
    const POINTS: usize = 41;
    let scatter = book().t().dot(&book());
    let axes = [(1.1, 2.1), (-0.95, -0.25), (0.62, 1.02)].map(|(low, high)| Array1::linspace(low, high, POINTS));
    let joint = Array3::from_shape_fn((POINTS, POINTS, POINTS), |(i, j, k)| {
        let (a, b, sd): (f64, f64, f64) = (axes[0][i], axes[1][j], axes[2][k]);
        let (first, second) = (a * a + sd * sd, b * b + sd * sd);
        let determinant = first * second - (a * b).powi(2);
        let squares = second * scatter[[0, 0]] + first * scatter[[1, 1]] - 2.0 * a * b * scatter[[0, 1]];
        let prior = -TAU.ln() - 0.5 * (a * a + b * b) + (2.0 / (5.0 * PI * (1.0 + sd * sd / 25.0))).ln();
        prior - 500.0 * (TAU * determinant.sqrt()).ln() - 0.5 * squares / determinant
    });
    let (peak, cell) = (joint.fold(f64::MIN, |a, b| a.max(*b)), axes.iter().map(|axis| axis[1] - axis[0]));
    peak + (2.0 * cell.product::<f64>() * (joint - peak).exp().sum()).ln()
}

#[test]
fn the_elbo_of_a_nearly_gaussian_posterior_is_its_log_evidence() {
    let fit = BayesianPca::basic().dimensions(1).method(Method::Advi).fit(book().view()).unwrap();
    let (elbo, evidence) = (approximation(fit).elbo.unwrap(), log_evidence_of_the_book());
    assert!((elbo - evidence).abs() < 0.05, "{elbo} against {evidence}");
}

#[test]
fn without_a_histogram_the_bound_lacks_the_factorials_and_is_not_reported() {
    let (model, images) = (Factorization::basic().max_dimensions(2).method(Method::Advi), tiny());
    let sums = CountData::reduced(images.sum_axis(Axis(0)).view(), Array2::from_elem((3, 4), 2.0).view(), None);
    let [whole, reduced] = [model.fit_stack(images.view()), model.fit_data(&sums.unwrap())].map(Result::unwrap);
    let [whole, reduced] = [whole, reduced].map(approximation);
    let factorials: f64 = images.iter().flat_map(|&count| 1..=count as u32).map(|factor| f64::from(factor).ln()).sum();
    assert!(whole.elbo.is_some() && reduced.elbo.is_none());
    assert!((reduced.elbo_curve[0].1 - whole.elbo_curve[0].1 - factorials).abs() < 1e-3);
}
