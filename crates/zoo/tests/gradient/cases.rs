//! Small problems that between them use every part of every density.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use rand_distr::{Distribution, Poisson, StandardNormal};
use stickbreak_samplers::{ChainRng, chain_rng};
use stickbreak_zoo::{
    BayesianPca, CountData, CountNoise, Definition, Error, Factorization, Fit, Priors, RealData, RealNoise, Settings,
    StackSums, Treatment,
};

/// A model with its data.
#[derive(Clone)]
pub(crate) enum Case {
    Counts(Factorization, Box<CountData>),
    Reals(BayesianPca, Box<RealData>),
}

impl Case {
    pub(crate) fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(match &mut self {
            Self::Counts(model, _) => &mut model.settings,
            Self::Reals(model, _) => &mut model.settings,
        });
        self
    }

    pub(crate) fn fit(&self) -> Result<Fit, Error> {
        match self {
            Self::Counts(model, data) => model.fit_data(data),
            Self::Reals(model, data) => model.fit_data(data),
        }
    }

    pub(crate) fn definition(&self) -> Definition {
        match self {
            Self::Counts(model, data) => model.definition(data),
            Self::Reals(model, data) => model.definition(data),
        }
        .unwrap()
    }
}

/// None is at its default, and all are narrow enough to matter.
const PRIORS: Priors = Priors {
    intercept_sd: 0.7,
    scale_shape: 3.0,
    scale_rate: 4.0,
    effect_scale: 0.5,
    dispersion_scale: 0.4,
    pooling_mean: 1.5,
    pooling_sd: 1.0,
    noise_level_sd: 0.8,
    noise_scale: 0.3,
};

fn normals(shape: (usize, usize), rng: &mut ChainRng) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || StandardNormal.sample(rng))
}

/// A signal of this rank plus noise of sd 0.7, with a share of gaps.
pub(crate) fn table((rows, columns): (usize, usize), rank: usize, missing: f64) -> Array2<f64> {
    let rng = &mut chain_rng(7, rows);
    let (scores, loadings) = (normals((rows, rank), rng), normals((rank, columns), rng));
    let values = scores.dot(&loadings) + normals((rows, columns), rng) * 0.7;
    values.mapv(|value| if rng.random_bool(missing) { f64::NAN } else { value })
}

fn counts(shape: (usize, usize), missing: f64) -> Array2<f64> {
    let rng = &mut chain_rng(8, 0);
    let draw = |value: f64| Poisson::new((1.0 + 0.5 * value).exp()).map_or(f64::NAN, |poisson| poisson.sample(rng));
    table(shape, 1, missing).mapv(draw)
}

pub(crate) fn reals(model: BayesianPca, table: &Array2<f64>) -> Case {
    let mut data = RealData::new(table.ncols()).unwrap();
    data.push(table.view()).unwrap();
    Case::Reals(model, Box::new(data))
}

fn count_table(model: Factorization, exposure: Option<Array2<f64>>) -> Case {
    let data = CountData::table(counts((6, 5), 0.15).view(), exposure.as_ref().map(|exposure| exposure.view()));
    Case::Counts(model.priors(PRIORS), Box::new(data.unwrap()))
}

pub(crate) fn basic_counts_with_gaps() -> Case {
    count_table(Factorization::basic().max_dimensions(3), None)
}

pub(crate) fn negative_binomial_table_with_effects_and_exposure() -> Case {
    let exposure = Array1::linspace(0.5, 2.0, 6).insert_axis(Axis(1));
    count_table(Factorization::new().max_dimensions(2), Some(exposure))
}

pub(crate) fn poisson_table_of_one_component() -> Case {
    count_table(Factorization::new().noise(CountNoise::Poisson).max_dimensions(1), None)
}

pub(crate) fn negative_binomial_stack_with_exposure() -> Case {
    let mut sums = StackSums::new(3, 4).unwrap();
    sums.push(counts((4, 12), 0.1).view(), Some(Array1::from(vec![1.0, 2.0, 1.0, 0.7]).view())).unwrap();
    Case::Counts(Factorization::new().max_dimensions(2).priors(PRIORS), Box::new(sums.finish()))
}

pub(crate) fn basic_pca_tall() -> Case {
    reals(BayesianPca::basic().dimensions(3).priors(PRIORS), &table((14, 5), 2, 0.0))
}

pub(crate) fn basic_pca_of_full_rank() -> Case {
    reals(BayesianPca::basic().dimensions(2).priors(PRIORS), &table((12, 2), 1, 0.0))
}

pub(crate) fn basic_pca_wide_with_gaps() -> Case {
    reals(BayesianPca::basic().dimensions(2).priors(PRIORS), &table((7, 9), 2, 0.15))
}

fn adaptive_pca(table: &Array2<f64>) -> Case {
    reals(BayesianPca::new().noise(RealNoise::Gaussian).max_dimensions(2).priors(PRIORS), table)
}

/// A column with a floor, a graded one, a positive one and a plain one.
pub(crate) fn robust_pca_of_mixed_columns_with_gaps() -> Case {
    let mut values = table((24, 4), 1, 0.08);
    let changes: [fn(f64) -> f64; 3] = [|value| value.max(-0.4), |value| value.round().clamp(-1.0, 1.0), f64::exp];
    for (column, change) in changes.into_iter().enumerate() {
        values.column_mut(column).mapv_inplace(|value| if value.is_nan() { value } else { change(value) });
    }
    reals(BayesianPca::new().treat(2, Treatment::Log).max_dimensions(1).priors(PRIORS), &values)
}

pub(crate) fn adaptive_pca_tall_in_unequal_units() -> Case {
    adaptive_pca(&(table((20, 5), 1, 0.0) * Array1::linspace(1.0, 3.0, 5)))
}

pub(crate) fn adaptive_pca_tall_with_gaps() -> Case {
    adaptive_pca(&table((30, 4), 1, 0.12))
}

pub(crate) fn adaptive_pca_wide_with_gaps() -> Case {
    adaptive_pca(&table((8, 9), 1, 0.1))
}

pub(crate) fn adaptive_pca_with_a_lost_direction() -> Case {
    let values = table((24, 6), 1, 0.0);
    adaptive_pca(&(&values - &values.mean_axis(Axis(1)).unwrap().insert_axis(Axis(1))))
}
