//! The kinds of data that users bring, made with a known dimension.

use std::ops::RangeInclusive;

use ndarray::{Array1, Array2, Array3, Axis};
use rand::RngExt;
use rand_distr::{Gamma, Poisson, StudentT};
use stickbreak_model::samplers::ChainRng;
use stickbreak_zoo::{BayesianPca, Error, Factorization, Fit};

use super::signal::{directions, normals, orthonormal, signal, strengths};

pub(super) enum Data {
    Reals(Array2<f64>),
    Counts(Array2<f64>),
    Stack(Array3<f64>),
}

impl Data {
    pub(super) fn shape(&self) -> &[usize] {
        match self {
            Self::Reals(table) | Self::Counts(table) => table.shape(),
            Self::Stack(images) => images.shape(),
        }
    }

    /// With every setting at its default.
    pub(super) fn fit(&self) -> Result<Fit, Error> {
        match self {
            Self::Reals(table) => BayesianPca::new().fit(table.view()),
            Self::Counts(table) => Factorization::new().fit(table.view()),
            Self::Stack(images) => Factorization::new().fit_stack(images.view()),
        }
    }
}

/// Makes data, and gives their dimension.
pub(super) type Make = fn(&mut ChainRng) -> (Data, usize);

pub(super) const FAMILIES: &[(&str, Make)] = &[
    ("pca-tall", |rng| TALL.make(rng)),
    ("pca-wide", |rng| Reals { rows: 30..=80, columns: 200..=500, ..TALL }.make(rng)),
    ("pca-small", |rng| Reals { rows: 30..=60, columns: 12..=20, ranks: 1..=3, ..TALL }.make(rng)),
    ("pca-pure-noise", |rng| Reals { ranks: 0..=0, ..UNEVEN }.make(rng)),
    ("pca-dominant", |rng| Reals { ranks: 2..=6, top: 150.0, ..TALL }.make(rng)),
    ("pca-unequal-noise", |rng| Reals { column_noise_ratio: 10.0, ..TALL }.make(rng)),
    ("pca-mixed-units", |rng| Reals { twist: Some(Twist::MixedUnits), ..TALL }.make(rng)),
    ("pca-missing", |rng| Reals { twist: Some(Twist::ScatteredGaps), ..UNEVEN }.make(rng)),
    ("pca-heavy-tails", |rng| Reals { twist: Some(Twist::HeavyTails), ..UNEVEN }.make(rng)),
    ("pca-redundant", |rng| Reals { twist: Some(Twist::RedundantColumns), ..UNEVEN }.make(rng)),
    ("pca-sparse-loadings", |rng| Reals { ranks: 1..=4, twist: Some(Twist::SparseLoadings), ..UNEVEN }.make(rng)),
    ("pca-tied-strengths", |rng| Reals { ranks: 2..=8, twist: Some(Twist::TiedStrengths), ..UNEVEN }.make(rng)),
    ("pca-noisy-rows", |rng| Reals { twist: Some(Twist::NoisyRows), ..UNEVEN }.make(rng)),
    ("pca-block-gaps", |rng| Reals { twist: Some(Twist::BlockGaps), ..UNEVEN }.make(rng)),
    ("stack-poisson", |rng| stack(0.0, rng)),
    ("stack-overdispersed", |rng| stack(0.125, rng)),
    ("table-poisson", |rng| table(20.0, 8.0, 0.0, rng)),
    ("table-overdispersed", |rng| table(20.0, 5.0, 0.2, rng)),
    ("table-sparse", |rng| table(0.7, 4.0, 0.0, rng)),
];

/// A recipe for tables of real values.
struct Reals {
    rows: RangeInclusive<usize>,
    columns: RangeInclusive<usize>,
    ranks: RangeInclusive<usize>,
    /// The greatest strength.
    top: f64,
    /// How many times as noisy as another a column can be.
    column_noise_ratio: f64,
    twist: Option<Twist>,
}

#[derive(Clone, Copy)]
enum Twist {
    /// Units from 1e-4 to 1e4, and means that dwarf the spread.
    MixedUnits,
    /// 30% of the cells are missing.
    ScatteredGaps,
    /// Each third of the rows lacks its own quarter of the columns.
    BlockGaps,
    /// The noise is Student's t with 5 degrees of freedom.
    HeavyTails,
    /// A row can be 3 times as noisy as another.
    NoisyRows,
    /// One column is repeated and one is constant.
    RedundantColumns,
    /// Each dimension lives in 6 columns of its own.
    SparseLoadings,
    /// All dimensions are equally strong.
    TiedStrengths,
}

const TALL: Reals =
    Reals { rows: 150..=600, columns: 25..=60, ranks: 1..=8, top: 12.0, column_noise_ratio: 1.0, twist: None };
const UNEVEN: Reals = Reals { column_noise_ratio: 3.0, ..TALL };

/// Factors about 1, even on the log scale, of which one is at most `ratio` times another.
pub(super) fn scales(count: usize, ratio: f64, rng: &mut ChainRng) -> Array1<f64> {
    Array1::from_shape_simple_fn(count, || ratio.powf(rng.random_range(-0.5..0.5)))
}

impl Reals {
    fn make(&self, rng: &mut ChainRng) -> (Data, usize) {
        let [rows, columns, rank] =
            [&self.rows, &self.columns, &self.ranks].map(|range| rng.random_range(range.clone()));
        let gaps = Array2::from_shape_fn((rows, columns), |(row, column)| match self.twist {
            Some(Twist::ScatteredGaps) => rng.random_bool(0.3),
            Some(Twist::BlockGaps) => 3 * row / rows == 4 * column / columns,
            _ => false,
        });
        // Strengths are those of the cells that are left.
        let observed = gaps.iter().filter(|gap| !**gap).count() as f64 / gaps.len() as f64;
        let mut table = self.signal((rows, columns), rank, rng) / observed.sqrt() + self.noise((rows, columns), rng);
        table = table * scales(columns, self.column_noise_ratio, rng) + normals((1, columns), rng) * 3.0;
        table.zip_mut_with(&gaps, |value, &gap| *value = if gap { f64::NAN } else { *value });
        match self.twist {
            Some(Twist::MixedUnits) => table = (table + 1e4) * scales(columns, 1e8, rng),
            Some(Twist::RedundantColumns) => {
                table = table.select(Axis(1), &(0..columns).chain([0, 0]).collect::<Vec<_>>());
                table.column_mut(columns + 1).fill(0.1);
            }
            _ => {}
        }
        (Data::Reals(table), rank)
    }

    fn signal(&self, (rows, columns): (usize, usize), rank: usize, rng: &mut ChainRng) -> Array2<f64> {
        let (mut strengths, mut loadings) = (strengths(rank, self.top, rng), directions(rank, columns, true, rng));
        match self.twist {
            Some(Twist::TiedStrengths) => strengths = Array1::from_elem(rank, strengths[0]),
            Some(Twist::SparseLoadings) => {
                let loading = |cell: (usize, usize)| match cell.1 / 6 == cell.0 {
                    true => rng.random_range(0.5..1.5_f64).copysign(loadings[cell]),
                    false => 0.0,
                };
                loadings = orthonormal(Array2::from_shape_fn((rank, columns), loading));
            }
            _ => {}
        }
        signal(&directions(rank, rows, true, rng), &strengths, &loadings)
    }

    /// Of variance 1 over all.
    fn noise(&self, shape: (usize, usize), rng: &mut ChainRng) -> Array2<f64> {
        match self.twist {
            Some(Twist::HeavyTails) => {
                let student = StudentT::new(5.0).expect("the degrees of freedom are positive");
                Array2::from_shape_simple_fn(shape, || rng.sample::<f64, _>(student) * 0.6_f64.sqrt())
            }
            Some(Twist::NoisyRows) => {
                let sds = scales(shape.0, 3.0, rng);
                let typical = (sds.dot(&sds) / shape.0 as f64).sqrt();
                normals(shape, rng) * sds.insert_axis(Axis(1)) / typical
            }
            _ => normals(shape, rng),
        }
    }
}

/// A count of variance mean + dispersion · mean².
pub(super) fn count(mean: f64, dispersion: f64, rng: &mut ChainRng) -> f64 {
    let rate = match dispersion > 0.0 {
        true => rng.sample(Gamma::new(dispersion.recip(), dispersion * mean).expect("the mean is positive")),
        false => mean,
    };
    rng.sample(Poisson::new(rate).expect("the rate is positive"))
}

/// What one count says of its log mean.
pub(super) fn information(mean: f64, dispersion: f64) -> f64 {
    mean / (1.0 + dispersion * mean)
}

pub(super) fn pattern(
    (rows, columns): (usize, usize),
    rank: usize,
    top: f64,
    centred: bool,
    rng: &mut ChainRng,
) -> Array2<f64> {
    signal(&directions(rank, rows, centred, rng), &strengths(rank, top, rng), &directions(rank, columns, centred, rng))
}

/// Repeated images of one scene, whose log mean is a level plus a pattern.
fn stack(dispersion: f64, rng: &mut ChainRng) -> (Data, usize) {
    let [images, rows, columns, rank] =
        [20..200, 20..41, 20..41, 0..8].map(|range| rng.random_range::<usize, _>(range));
    let level = rng.random_range(5.0..100.0);
    let precision = images as f64 * information(level, dispersion);
    let means = (pattern((rows, columns), rank, 12.0, false, rng) / precision.sqrt()).exp() * level;
    let pixel = |(_, row, column)| count(means[[row, column]], dispersion, rng);
    (Data::Stack(Array3::from_shape_fn((images, rows, columns), pixel)), rank)
}

/// One table, whose log mean also has row and column effects. Those are not dimensions.
fn table(level: f64, top: f64, dispersion: f64, rng: &mut ChainRng) -> (Data, usize) {
    let [rows, columns, rank] = [150..400, 50..100, 0..7].map(|range| rng.random_range::<usize, _>(range));
    let base = ((normals((rows, 1), rng) + normals((1, columns), rng)) * 0.6).exp() * level;
    let precision = base.iter().map(|&mean| information(mean, dispersion)).sum::<f64>() / base.len() as f64;
    let means = (pattern((rows, columns), rank, top, true, rng) / precision.sqrt()).exp() * base;
    (Data::Counts(means.mapv(|mean| count(mean, dispersion, rng))), rank)
}
