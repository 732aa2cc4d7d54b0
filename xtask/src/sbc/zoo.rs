//! The zoo's cases: tiny, and shaped so that between them they take every path of the Gibbs kernel.

use stickbreak_diagnostics::{Calibrated, Calibration};
use stickbreak_zoo::{BayesianPca, CountNoise, Design, Error, Estimator, Factorization, Priors};

use super::case::{Case, Method};

const ALL: &[Method] = &[Method::Gibbs, Method::Nuts, Method::Advi];
const EXACT: &[Method] = &[Method::Gibbs, Method::Nuts];
const GIBBS: &[Method] = &[Method::Gibbs];

/// Narrow enough for finite data, and wide enough to give dimensions both far under and far over the threshold.
pub(super) const PRIORS: Priors = Priors {
    intercept_sd: 1.0,
    scale_shape: 2.0,
    scale_rate: 2.0,
    effect_scale: 0.5,
    dispersion_scale: 0.5,
    pooling_mean: 2.0,
    pooling_sd: 1.0,
    noise_level_sd: 1.0,
    noise_scale: 1.0,
};

/// A fifth of the cells, in every row and column.
fn scattered(row: usize, column: usize) -> bool {
    (row + 2 * column).is_multiple_of(5)
}

/// Raises counts from about 1 to where a table can show its dimensions.
fn depths(row: usize) -> f64 {
    [3.0, 10.0][row % 2]
}

pub(super) fn cases() -> Vec<Case> {
    let (basic, adaptive) = (Factorization::basic, Factorization::new);
    let mut shared = adaptive();
    shared.options.shared_preconditioner = true;
    let (poisson, table) = (adaptive().noise(CountNoise::Poisson), Design::table);
    let counts = [
        ("basic-stack", basic(), 3, Design::stack(6, 4, 4), ALL),
        // More components than the table has rows or columns.
        ("basic-table-gaps", basic(), 5, table(4, 3).gaps(scattered), EXACT),
        ("adaptive-stack-gaps", adaptive(), 3, Design::stack(5, 4, 3).gaps(scattered).exposure(depths), EXACT),
        ("adaptive-table-tall", adaptive(), 3, table(8, 4).exposure(depths), ALL),
        ("adaptive-table-wide-poisson-gaps", poisson, 2, table(4, 6).gaps(scattered).exposure(depths), EXACT),
        ("adaptive-table-shared-preconditioner", shared, 2, table(6, 4).gaps(scattered).exposure(depths), GIBBS),
    ];
    let real = [
        ("basic-tall", BayesianPca::basic(), 2, table(12, 4), ALL),
        ("basic-wide-gaps", BayesianPca::basic(), 2, table(4, 6).gaps(scattered), EXACT),
        // Reduced to its scatter matrix, with the scores integrated out of a Hamiltonian move.
        ("adaptive-tall", BayesianPca::new(), 3, table(16, 4), ALL),
        // The same once its gaps are drawn.
        ("adaptive-tall-gaps", BayesianPca::new(), 2, table(14, 4).gaps(scattered), EXACT),
        // Too many gaps to draw, so reduced complete rows stand beside rows that each have their own precision.
        (
            "adaptive-sparse-column",
            BayesianPca::new(),
            2,
            table(24, 3).gaps(|row, column| column == 0 && row % 3 > 0),
            GIBBS,
        ),
        ("adaptive-wide", BayesianPca::new(), 3, table(4, 8), EXACT),
    ];
    let counts = counts.into_iter().flat_map(|(name, model, components, design, methods)| {
        let (name, model) = (format!("factorize-{name}"), model.max_dimensions(components));
        methods.iter().map(move |&method| case(&name, method, &model, components, design, Factorization::calibrate))
    });
    let real = real.into_iter().flat_map(|(name, model, components, design, methods)| {
        let (name, model) = (format!("pca-{name}"), model.dimensions(components));
        methods.iter().map(move |&method| case(&name, method, &model, components, design, BayesianPca::calibrate))
    });
    counts.chain(real).collect()
}

/// Any model of the zoo, with the warm-up that it would choose for itself.
pub(super) fn case<Options: Clone + Default + 'static>(
    name: &str,
    method: Method,
    model: &Estimator<Options>,
    components: usize,
    design: Design,
    calibrate: fn(&Estimator<Options>, &Design, &Calibration) -> Result<Calibrated, Error>,
) -> Case {
    let (own, chains, thinning) = match method {
        Method::Gibbs => (stickbreak_zoo::Method::Gibbs, 2, 12),
        Method::Nuts => (stickbreak_zoo::Method::Nuts, 1, 8),
        Method::Advi => (stickbreak_zoo::Method::Advi, 1, 1),
    };
    let model = model.clone().priors(PRIORS).method(own).chains(chains);
    let run = move |longer: usize, calibration: &Calibration| {
        Ok(calibrate(&model.clone().thinning(longer * thinning), &design, calibration)?)
    };
    Case { is_narrowed: true, ..Case::new(name, method, format!("{design}, K = {components}"), run) }
}
