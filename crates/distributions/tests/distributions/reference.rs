//! Log densities and partial derivatives against `densities.csv`, which was computed with mpmath at 450 digits.
//!
//! Each point is evaluated as a scalar and as a vector, which take different paths.

use stickbreak_autodiff::{Function, Var};
use stickbreak_distributions::*;

/// Allowed relative error of a log density where every input is 0 or between 0.01 and 100 in size, and elsewhere.
const ORDINARY: f64 = 1e-13;
const EXTREME: f64 = 1e-9;

/// A derivative may be a tiny difference of far larger terms, so it has two more allowances. One is the change that
/// rounding each input by this relative amount would cause.
const INPUT_ROUNDING: f64 = 4.0 * f64::EPSILON;
/// The other is this absolute error, divided by the input where that exceeds 1, as a sampler on the log scale sees it.
const DERIVATIVE_FLOOR: f64 = 1e-12;

const COPIES: usize = 19;

fn log_density<'t>(name: &str, [x, a, b, c]: [Var<'t>; 4]) -> Var<'t> {
    match name {
        "normal" => Normal::new(a, b).log_density(x),
        "half_normal" => HalfNormal::new(a).log_density(x),
        "log_normal" => LogNormal::new(a, b).log_density(x),
        "student_t" => StudentT::new(a, b, c).log_density(x),
        "cauchy" => Cauchy::new(a, b).log_density(x),
        "half_cauchy" => HalfCauchy::new(a).log_density(x),
        "exponential" => Exponential::new(a).log_density(x),
        "gamma" => Gamma::new(a, b).log_density(x),
        "inverse_gamma" => InverseGamma::new(a, b).log_density(x),
        "beta" => Beta::new(a, b).log_density(x),
        "uniform" => Uniform::new(a, b).log_density(x),
        "laplace" => Laplace::new(a, b).log_density(x),
        "bernoulli_logit" => BernoulliLogit::new(a).log_density(x),
        "binomial_logit" => BinomialLogit::new(a, b).log_density(x),
        "poisson_log" => PoissonLog::new(a).log_density(x),
        "neg_binomial_2_log" => NegativeBinomialLog::new(a, b).log_density(x),
        _ => panic!("unknown family {name}"),
    }
}

/// The log density and then its partial derivatives, with the first `vectors` inputs repeated as vectors.
fn evaluate(name: &str, point: [f64; 4], vectors: usize) -> [f64; 5] {
    let mut function = Function::new(|x| {
        let input = |index: usize| if index < vectors { x.at(index).broadcast_to(COPIES) } else { x.at(index) };
        log_density(name, [0, 1, 2, 3].map(input)) / if vectors == 0 { 1 } else { COPIES }
    });
    let mut result = [0.0; 5];
    result[0] = function.value_and_gradient(&point, &mut result[1..]).unwrap();
    result
}

#[test]
fn every_row_matches() {
    let (mut rows, mut misses) = (0, Vec::new());
    for line in include_str!("densities.csv").lines().skip(1) {
        let cells: Vec<&str> = line.split(',').collect();
        let number = |column: usize| cells[column].parse::<f64>().ok();
        let (name, point) = (cells[0], [1, 3, 5, 7].map(|column| number(column).unwrap_or(0.0)));
        let is_ordinary = point.iter().all(|&input| input == 0.0 || (0.01..=100.0).contains(&input.abs()));
        let tolerance = if is_ordinary { ORDINARY } else { EXTREME };
        for vectors in [0, 1, 4] {
            let found = evaluate(name, point, vectors);
            for (index, expected) in (0..5).filter_map(|index| Some((index, number(8 + index)?))) {
                let slack = match index {
                    0 if is_ordinary => ORDINARY,
                    0 => 0.0,
                    _ => sensitivity(name, point, index) + DERIVATIVE_FLOOR / point[index - 1].abs().max(1.0),
                };
                let error = (found[index] - expected).abs();
                if !(found[index] == expected || error <= tolerance * expected.abs() + slack) {
                    misses.push(format!("{name} {point:?} [{index}]: {:e}, not {expected:e}", found[index]));
                }
            }
        }
        rows += 1;
    }
    assert_eq!(rows, 251);
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

/// How much [`INPUT_ROUNDING`] moves a result.
fn sensitivity(name: &str, point: [f64; 4], index: usize) -> f64 {
    // A step far above rounding level, scaled back, so that the code's own noise cannot excuse it.
    const MAGNIFIED: f64 = 1e4;
    let change = |input: usize| {
        let mut moved = point;
        moved[input] *= 1.0 - MAGNIFIED * INPUT_ROUNDING;
        let (moved, unmoved) = (evaluate(name, moved, 0), evaluate(name, point, 0));
        if moved[0].is_finite() { (moved[index] - unmoved[index]).abs() / MAGNIFIED } else { 0.0 }
    };
    (0..4).map(change).sum()
}

#[test]
fn plain_numbers_and_other_links_agree() {
    let (log_odds, probability) = (0.8f64, 1.0 / (1.0 + (-0.8f64).exp()));
    let close = |found, expected| crate::assert_close(found, expected, 1e-13);
    close(NegativeBinomialLog::new(1.2, 2.5).ln_pdf(3.0), -1.915_163_474_870_407_6);
    close(NegativeBinomial::new(1.2f64.exp(), 2.5).ln_pdf(3.0), -1.915_163_474_870_407_6);
    close(Poisson::new(1.2f64.exp()).ln_pdf(3.0), -1.511_876_391_964_602_5);
    close(Bernoulli::new(probability).ln_pdf(0.0), BernoulliLogit::new(log_odds).ln_pdf(0.0));
    close(Binomial::new(9.0, probability).ln_pdf(7.0), BinomialLogit::new(9.0, log_odds).ln_pdf(7.0));
}

#[test]
fn the_edges_of_the_support_are_exact() {
    let certain = [
        Poisson::new(0.0).ln_pdf(0.0),
        NegativeBinomial::new(0.0, 2.0).ln_pdf(0.0),
        Binomial::new(5.0, 1.0).ln_pdf(5.0),
        Binomial::new(5.0, 0.0).ln_pdf(0.0),
        Binomial::new(0.0, 1.0).ln_pdf(0.0),
        Gamma::new(1.0, 1.0).ln_pdf(0.0),
        Beta::new(1.0, 1.0).ln_pdf(1.0),
    ];
    certain.into_iter().for_each(|found| crate::assert_close(found, 0.0, 1e-14));
    let impossible = [
        Poisson::new(0.0).ln_pdf(1.0),
        Poisson::new(1.0).ln_pdf(1.5),
        Binomial::new(5.0, 0.5).ln_pdf(6.0),
        Binomial::new(5.0, 1.0).ln_pdf(4.0),
        Gamma::new(2.0, 1.0).ln_pdf(0.0),
        HalfNormal::new(1.0).ln_pdf(-1e-9),
        Normal::standard().ln_pdf(f64::NAN),
    ];
    assert_eq!(impossible, [f64::NEG_INFINITY; 7]);
    assert!(Normal::new(0.0, 0.0).ln_pdf(0.0).is_nan());
}
