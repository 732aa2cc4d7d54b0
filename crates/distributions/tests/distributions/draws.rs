//! Draws against densities: the share of draws below each point must be the density's mass below it.

use stickbreak_distributions::*;

use crate::rng;

const DRAWS: usize = 20_000;
/// The Kolmogorov distance that a right sampler exceeds once in 10,000 runs.
const LIMIT: f64 = 0.0158;

/// `masses` are points, in order, each with the mass since the point before.
#[track_caller]
fn assert_follows(mut draws: Vec<f64>, masses: impl Iterator<Item = (f64, f64)>) {
    draws.sort_by(f64::total_cmp);
    let mut below = 0.0;
    for (point, mass) in masses {
        below += mass;
        let share = draws.partition_point(|&draw| draw <= point) as f64 / draws.len() as f64;
        assert!((share - below).abs() < LIMIT, "{share} of the draws are below {point}, but {below} of the mass");
    }
    assert!((below - 1.0).abs() < 2e-3, "the total mass is {below}");
}

/// Cells that are fine near 0 and wide in the tails.
fn cells(ln_pdf: impl Fn(f64) -> f64) -> impl Iterator<Item = (f64, f64)> {
    let edge = |step: i32| 1e-6 * (f64::from(step) / 2000.0).sinh();
    (-60_000..60_000).map(move |step| {
        let (left, right) = (edge(step), edge(step + 1));
        (right, ln_pdf(0.5 * (left + right)).exp() * (right - left))
    })
}

fn sample(mut draw: impl FnMut(&mut rand::rngs::ChaCha8Rng) -> f64) -> Vec<f64> {
    let mut rng = rng();
    (0..DRAWS).map(|_| draw(&mut rng)).collect()
}

#[track_caller]
fn continuous<F: Family>(distribution: Univariate<F, impl PlainArguments>) {
    assert_follows(sample(|rng| distribution.sample(rng)), cells(|x| distribution.ln_pdf(x)));
}

#[track_caller]
fn discrete<F: Family>(distribution: Univariate<F, impl PlainArguments>) {
    let masses = (0..2000).map(f64::from).map(|count| (count, distribution.ln_pdf(count).exp()));
    assert_follows(sample(|rng| distribution.sample(rng)), masses);
}

#[test]
fn continuous_families() {
    continuous(Normal::new(1.0, 2.0));
    continuous(HalfNormal::new(2.0));
    continuous(LogNormal::new(0.5, 0.7));
    continuous(StudentT::new(1.5, 1.0, 2.0));
    continuous(Cauchy::new(-1.0, 2.0));
    continuous(HalfCauchy::new(5.0));
    continuous(Laplace::new(1.0, 2.0));
    continuous(Exponential::new(3.0));
    continuous(Gamma::new(0.5, 3.0));
    continuous(Gamma::new(25.0, 4.0));
    continuous(InverseGamma::new(2.0, 3.0));
    continuous(Beta::new(0.6, 2.0));
    continuous(Uniform::new(-1.0, 3.0));
}

#[test]
fn discrete_families() {
    discrete(Bernoulli::new(0.3));
    discrete(BernoulliLogit::new(1.0));
    discrete(Binomial::new(12.0, 0.8));
    discrete(BinomialLogit::new(900.0, -1.0));
    discrete(Poisson::new(2.5));
    discrete(PoissonLog::new(6.0));
    discrete(NegativeBinomial::new(4.0, 0.3));
    discrete(NegativeBinomialLog::new(3.0, 20.0));
}

#[test]
fn mixtures_and_restrictions() {
    let (left, right) = (Normal::new(-2.0, 0.5), Gamma::new(3.0, 1.0));
    let mixture = Mixture::new([0.3, 0.7], (left, right));
    let density = |x| (0.3 * left.ln_pdf(x).exp() + 0.7 * right.ln_pdf(x).exp()).ln();
    crate::assert_close(mixture.evaluate([-1.0, 1.0]).unwrap(), density(-1.0) + density(1.0), 1e-13);
    assert_follows(sample(|rng| mixture.simulate(rng).unwrap()[0]), cells(density));

    let positive = Cauchy::new(0.0, 2.0).positive();
    assert_follows(sample(|rng| positive.simulate(rng).unwrap()[0]), cells(|x| HalfCauchy::new(2.0).ln_pdf(x)));

    // The smaller of two uniform draws, by rejection and by sorting.
    let smaller = || cells(|x| Beta::new(1.0, 2.0).ln_pdf(x));
    assert_follows(sample(|rng| Uniform::new([0.0; 2], 1.0).ordered().simulate(rng).unwrap()[0]), smaller());
    let tape = stickbreak_autodiff::Tape::new();
    assert_follows(sample(|rng| Uniform::new(0.0, 1.0).ordered().draw(&tape, 2.into(), rng).unwrap()[0]), smaller());
}

#[test]
fn truncations_near_and_far_and_grades() {
    for lower in [0.5, 6.0] {
        let draws = Normal::new(vec![0.0; DRAWS], 1.0).truncated(lower, f64::INFINITY).simulate(&mut rng()).unwrap();
        let density = |excess| Normal::standard().ln_pdf(lower + excess) - special::normal_ln_cdf(-lower);
        let excesses = draws.iter().map(|draw| draw - lower).collect();
        assert_follows(excesses, cells(|excess| if excess > 0.0 { density(excess) } else { f64::NEG_INFINITY }));
    }
    fn follows_its_masses<D: Distribution>(values: std::ops::Range<u8>, of_length: impl Fn(usize) -> D) {
        let masses = values.map(|value| (f64::from(value), of_length(1).evaluate([value]).unwrap().exp()));
        assert_follows(of_length(DRAWS).simulate(&mut rng()).unwrap(), masses);
    }
    follows_its_masses(9..13, |length| Poisson::new(vec![2.0; length]).truncated(9, 12));
    follows_its_masses(1..5, |length| Poisson::new(vec![2.0; length]).censored(1, 4));
    follows_its_masses(0..4, |length| OrderedLogistic::new(vec![0.4; length], [-1.0, 0.5, 0.9]));
    follows_its_masses(0..4, |length| OrderedProbit::new(vec![0.4; length], [-1.0, 0.5, 0.9]));
}

#[test]
fn multivariate_families_have_their_known_margins() {
    let beta = |a: f64, b: f64| cells(move |x| Beta::new(a, b).ln_pdf(x));
    assert_follows(sample(|rng| Dirichlet::new([2.0, 0.7, 3.0]).simulate(rng).unwrap()[1]), beta(0.7, 5.0));
    assert_follows(sample(|rng| StickBreaking::new(3.0, 4).simulate(rng).unwrap()[0].exp()), beta(1.0, 3.0));

    let correlation = |factor: Vec<f64>| (0..4).map(|column| factor[8 + column] * factor[12 + column]).sum::<f64>();
    let shifted = sample(|rng| 0.5 + 0.5 * correlation(LkjCholesky::new(4, 1.5).simulate(rng).unwrap()));
    assert_follows(shifted, beta(2.5, 2.5));

    let normal = MultivariateNormal::new([1.0, 2.0], [[2.0, 1.5], [1.5, 5.0]]);
    let difference = sample(|rng| normal.simulate(rng).map(|x| x[1] - x[0]).unwrap());
    assert_follows(difference, cells(|x| Normal::new(1.0, 2.0).ln_pdf(x)));

    let labels = sample(|rng| Categorical::from_logits([0.2f64.ln(), 0.0, 0.8f64.ln()]).simulate(rng).unwrap()[0]);
    assert_follows(labels, [(0.0, 0.1), (1.0, 0.5), (2.0, 0.4)].into_iter());
}

#[test]
fn draws_survive_extreme_arguments() {
    // For a tiny shape, −shape · ln(draw) is exponential.
    assert_follows(sample(|rng| -1e-9 * random::ln_gamma(1e-9, rng)), cells(|x| Exponential::new(1.0).ln_pdf(x)));
    let standard = || cells(|x| Normal::standard().ln_pdf(x));
    for mean in [1e11f64, 1e25] {
        assert_follows(sample(|rng| (random::poisson(mean, rng) - mean) / mean.sqrt()), standard());
        assert_follows(sample(|rng| (random::binomial(2.0 * mean, 0.5, rng) - mean) / (0.5 * mean).sqrt()), standard());
    }
    let scaled = sample(|rng| random::negative_binomial(1e30, 2.0, rng) / 1e30);
    assert_follows(scaled, cells(|x| Gamma::new(2.0, 2.0).ln_pdf(x)));
    assert!(Normal::new(0.0, -1.0).sample(&mut rng()).is_nan());
}
