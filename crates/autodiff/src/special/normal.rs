//! The standard normal distribution function and its inverse.

use std::f64::consts::FRAC_1_SQRT_2;

use super::LN_SQRT_TAU;

/// The standard normal distribution function.
pub fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

/// The logarithm of [`normal_cdf`], accurate in both tails.
pub fn normal_ln_cdf(x: f64) -> f64 {
    if x > 0.0 {
        (-normal_cdf(-x)).ln_1p()
    } else if x > -30.0 {
        normal_cdf(x).ln()
    } else {
        // erfc underflows soon; Laplace's continued fraction for the Mills ratio has long converged.
        let hazard = (1..=8).rev().fold(-x, |tail, depth| -x + f64::from(depth) / tail);
        ln_density(x) - hazard.ln()
    }
}

fn ln_density(x: f64) -> f64 {
    -0.5 * x * x - LN_SQRT_TAU
}

/// The log probability that a standard normal variate lies between two limits, which may be infinite.
///
/// It is accurate however narrow the interval is, and however far out. An empty interval gives negative infinity.
pub fn normal_ln_interval(lower: f64, upper: f64) -> f64 {
    /// Below this width, in units over which the density changes, a series beats a difference.
    const NARROW: f64 = 0.02;

    if lower >= upper {
        return f64::NEG_INFINITY;
    }
    // By symmetry, work on the left, where the distribution function keeps its digits.
    let (lower, upper) = if lower + upper > 0.0 { (-upper, -lower) } else { (lower, upper) };
    let (width, middle) = (upper - lower, 0.5 * (lower + upper));
    if width * middle.abs().max(1.0) < NARROW {
        let (w2, m2) = (width * width, middle * middle);
        let curvature = w2 * ((m2 - 1.0) / 24.0 + w2 * (m2 * (m2 - 6.0) + 3.0) / 1920.0);
        ln_density(middle) + (width * (1.0 + curvature)).ln()
    } else if upper > 0.0 {
        (-normal_cdf(lower) - normal_cdf(-upper)).ln_1p()
    } else if upper > -30.0 {
        (normal_cdf(upper) - normal_cdf(lower)).ln()
    } else {
        let (outer, inner) = (normal_ln_cdf(lower), normal_ln_cdf(upper));
        if inner == f64::NEG_INFINITY { inner } else { inner + (-(outer - inner).exp()).ln_1p() }
    }
}

/// [`normal_ln_interval`], and its derivatives with respect to the lower and the upper limit.
pub fn normal_ln_interval_and_slopes(lower: f64, upper: f64) -> (f64, f64, f64) {
    let value = normal_ln_interval(lower, upper);
    if value == f64::NEG_INFINITY {
        return (value, 0.0, 0.0);
    }
    (value, -(ln_density(lower) - value).exp(), (ln_density(upper) - value).exp())
}

/// The inverse of [`normal_cdf`], to about 16 digits (Wichura 1988, algorithm AS 241). NaN outside 0 to 1.
pub fn normal_quantile(probability: f64) -> f64 {
    let centred = probability - 0.5;
    if centred.abs() <= 0.425 {
        return centred * rational(&CENTRE, 0.180_625 - centred * centred);
    }
    let depth = (-(if centred < 0.0 { probability } else { 1.0 - probability }).ln()).sqrt();
    let size = if depth <= 5.0 {
        rational(&SHOULDER, depth - 1.6)
    } else if depth == f64::INFINITY {
        depth
    } else {
        rational(&TAIL, depth - 5.0)
    };
    size.copysign(centred)
}

/// The coefficients of a numerator and a denominator, side by side, from the constant term up.
type Rational = [[f64; 2]; 8];

fn rational(coefficients: &Rational, x: f64) -> f64 {
    let [above, below] = coefficients.iter().rfold([0.0; 2], |[above, below], [a, b]| [above * x + a, below * x + b]);
    above / below
}

const CENTRE: Rational = [
    [3.3871328727963665, 1.0],
    [133.14166789178438, 42.31333070160091],
    [1971.5909503065513, 687.1870074920579],
    [13731.69376550946, 5394.196021424751],
    [45921.95393154987, 21213.794301586597],
    [67265.7709270087, 39307.89580009271],
    [33430.57558358813, 28729.085735721943],
    [2509.0809287301227, 5226.495278852854],
];

const SHOULDER: Rational = [
    [1.4234371107496835, 1.0],
    [4.630337846156546, 2.053191626637759],
    [5.769497221460691, 1.6763848301838038],
    [3.6478483247632045, 0.6897673349851],
    [1.2704582524523684, 0.14810397642748008],
    [0.2417807251774506, 0.015198666563616457],
    [0.022723844989269184, 0.0005475938084995345],
    [0.0007745450142783414, 1.0507500716444169e-09],
];

const TAIL: Rational = [
    [6.657904643501103, 1.0],
    [5.463784911164114, 0.599832206555888],
    [1.7848265399172913, 0.1369298809227358],
    [0.29656057182850487, 0.014875361290850615],
    [0.026532189526576124, 0.0007868691311456133],
    [0.0012426609473880784, 1.8463183175100548e-05],
    [2.7115555687434876e-05, 1.421511758316446e-07],
    [2.0103343992922881e-07, 2.0442631033899397e-15],
];
