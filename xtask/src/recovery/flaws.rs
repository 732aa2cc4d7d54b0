//! Tables of known dimension with the flaws of real ones, and questionnaires of known factors.

use ndarray::{Array1, Array2, ArrayViewMut1, Axis};
use rand::RngExt;
use rand::seq::IndexedRandom;
use stickbreak_model::distributions::random::normal;
use stickbreak_model::samplers::ChainRng;

use super::families::{Data, Make, count, information, pattern, scales};
use super::signal::normals;

pub(super) const FLAWS: &[(&str, Make)] = &[
    ("flawed-typos", |rng| {
        reals(1.0, rng, |parts, rng| {
            let mut table = parts.in_units(rng);
            (0..rng.random_range(1..6))
                .for_each(|_| table[[rng.random_range(0..parts.rows()), rng.random_range(0..25)]] *= 100.0);
            table
        })
    }),
    ("flawed-wild-cells", |rng| {
        reals(1.0, rng, |parts, rng| {
            parts.noise.mapv_inplace(|noise| if rng.random_bool(0.01) { 20.0 * normal(rng) } else { noise });
            parts.in_units(rng)
        })
    }),
    ("flawed-wild-rows", |rng| {
        reals(1.0, rng, |parts, rng| {
            (0..rng.random_range(2..9))
                .for_each(|row| parts.noise.row_mut(20 * row).mapv_inplace(|noise| 15.0 * noise));
            parts.in_units(rng)
        })
    }),
    ("flawed-stray-row", |rng| {
        reals(1.0, rng, |parts, rng| {
            let mut table = parts.in_units(rng);
            let row = if rng.random() { table.sum_axis(Axis(0)) } else { &table.row(0) * 1000.0 };
            table.push_row(row.view()).expect("it is as wide as the table");
            table
        })
    }),
    ("flawed-stand-ins", |rng| {
        reals(1.1, rng, |parts, rng| {
            let (share, stand_in) = (rng.random_range(0.02..0.1), if rng.random() { -999.0 } else { 0.0 });
            (parts.in_units(rng) + 10.0).mapv(|value| if rng.random_bool(share) { stand_in } else { value })
        })
    }),
    ("flawed-drifting", |rng| {
        reals(2.0, rng, |parts, rng| {
            let share: f64 = rng.random_range(0.5..0.9);
            parts.noise.accumulate_axis_inplace(Axis(0), |last, own| {
                *own = share * last + (1.0 - share * share).sqrt() * *own
            });
            parts.in_units(rng)
        })
    }),
    ("flawed-noisy-rows-gaps", |rng| {
        reals(1.2, rng, |parts, rng| {
            parts.noise *= &(normals((parts.rows(), 1), rng) * 0.5).exp();
            with_gaps(parts.in_units(rng), 0.15, rng)
        })
    }),
    ("flawed-intensities", |rng| {
        reals(1.0, rng, |parts, rng| (parts.latent() * 0.3 + normals((1, parts.noise.ncols()), rng) * 2.0 + 8.0).exp())
    }),
    ("flawed-floored", |rng| {
        reals(1.3, rng, |parts, rng| {
            each_column(parts.in_units(rng), |_, column| floor(column, rng.random_range(0.1..0.4)))
        })
    }),
    ("flawed-likert", |rng| {
        reals(1.3, rng, |parts, rng| each_column(parts.latent(), |_, column| grade(column, 5, rng)))
    }),
    ("flawed-binary", |rng| {
        reals(2.0, rng, |parts, rng| each_column(parts.latent(), |_, column| grade(column, 2, rng)))
    }),
    ("flawed-mixed", |rng| {
        reals(1.6, rng, |parts, rng| {
            let table = each_column(parts.latent(), |index, mut column| match index % 4 {
                0 => grade(column, 2, rng),
                1 => grade(column, 5, rng),
                2 => column.mapv_inplace(|value| (0.4 * value).exp()),
                _ => {}
            });
            with_gaps(table, 0.1, rng)
        })
    }),
    ("flawed-column-dispersion", |rng| counts(1.2, 1.0, rng, |count, _, _| count)),
    ("flawed-wild-counts", |rng| {
        counts(0.0, 1.0, rng, |count, _, rng| if rng.random_bool(0.003) { 30.0 * (count + 1.0) } else { count })
    }),
    ("flawed-dropouts", |rng| {
        counts(0.0, 1.3, rng, |count, place, rng| if rng.random_bool(0.3 * place) { 0.0 } else { count })
    }),
    (QUESTIONNAIRE, questionnaire),
];

/// The family whose truth is its number of major dimensions.
pub(super) const QUESTIONNAIRE: &str = "questionnaire";

/// A signal, and noise of sd 1.
struct Parts {
    signal: Array2<f64>,
    noise: Array2<f64>,
}

impl Parts {
    fn rows(&self) -> usize {
        self.noise.nrows()
    }

    fn latent(&self) -> Array2<f64> {
        &self.signal + &self.noise
    }

    /// With a mean and a unit for each column.
    fn in_units(&self, rng: &mut ChainRng) -> Array2<f64> {
        let columns = self.noise.ncols();
        (self.latent() + normals((1, columns), rng) * 3.0 + 10.0) * scales(columns, 3.0, rng)
    }
}

/// `boost` makes up for the information that the flaw destroys.
fn reals(boost: f64, rng: &mut ChainRng, flaw: impl FnOnce(&mut Parts, &mut ChainRng) -> Array2<f64>) -> (Data, usize) {
    let [rows, columns, rank] = [200..700, 25..61, 1..7].map(|range| rng.random_range::<usize, _>(range));
    let signal = pattern((rows, columns), rank, 12.0 / boost, true, rng) * boost;
    (Data::Reals(flaw(&mut Parts { signal, noise: normals((rows, columns), rng) }, rng)), rank)
}

fn with_gaps(table: Array2<f64>, share: f64, rng: &mut ChainRng) -> Array2<f64> {
    table.mapv(|value| if rng.random_bool(share) { f64::NAN } else { value })
}

fn each_column(mut table: Array2<f64>, mut change: impl FnMut(usize, ArrayViewMut1<'_, f64>)) -> Array2<f64> {
    table.columns_mut().into_iter().enumerate().for_each(|(index, column)| change(index, column));
    table
}

fn sorted(column: &ArrayViewMut1<'_, f64>) -> Vec<f64> {
    let mut values = column.to_vec();
    values.sort_by(f64::total_cmp);
    values
}

/// Records this share of a column as its limit of detection.
fn floor(mut column: ArrayViewMut1<'_, f64>, share: f64) {
    let limit = sorted(&column)[(share * column.len() as f64) as usize];
    column.mapv_inplace(|value| value.max(limit));
}

/// Cuts a column into levels that would be equally common, but for a random shift.
fn grade(mut column: ArrayViewMut1<'_, f64>, levels: usize, rng: &mut ChainRng) {
    let (values, shift) = (sorted(&column), 0.6 * column.std(0.0) * normal(rng));
    let cuts: Vec<f64> = (1..levels).map(|level| values[level * values.len() / levels] + shift).collect();
    column.mapv_inplace(|value| cuts.partition_point(|cut| *cut < value) as f64);
}

/// Negative binomial counts, whose dispersions have this log sd. `flaw` is given each count, and how far along the
/// row it is.
fn counts(spread: f64, boost: f64, rng: &mut ChainRng, flaw: fn(f64, f64, &mut ChainRng) -> f64) -> (Data, usize) {
    let [rows, columns, rank] = [300..600, 50..100, 1..6].map(|range| rng.random_range::<usize, _>(range));
    let base = (normals((rows, 1), rng) * 0.5 + normals((1, columns), rng) * 0.8).exp() * 15.0;
    let dispersions = Array1::from_shape_simple_fn(columns, || 0.1 * (spread * normal(rng)).exp());
    let precision =
        |column: usize| base.column(column).mapv(|mean| information(mean, dispersions[column])).sum() / rows as f64;
    let means = (pattern((rows, columns), rank, 5.0, true, rng) * boost
        / Array1::from_shape_fn(columns, precision).sqrt())
    .exp()
        * &base;
    let cell = |(row, column): (usize, usize)| {
        flaw(count(means[[row, column]], dispersions[column], rng), column as f64 / columns as f64, rng)
    };
    (Data::Counts(Array2::from_shape_fn((rows, columns), cell)), rank)
}

/// Correlated major factors, and 50 minor ones in the manner of Tucker, Koopman and Linn (1969).
fn questionnaire(rng: &mut ChainRng) -> (Data, usize) {
    let (factors, each): (usize, usize) = (rng.random_range(1..7), rng.random_range(4..9));
    let mut choose = |options: &[f64]| *options.choose(rng).expect("there are options");
    let [people, levels] =
        [[250.0, 500.0, 1000.0, 3000.0], [2.0, 5.0, 5.0, 7.0]].map(|options| choose(&options) as usize);
    let (correlation, least, minor) = (choose(&[0.0, 0.3, 0.5]), choose(&[0.4, 0.55]), choose(&[0.0, 0.1, 0.2]));
    let scores =
        normals((people, factors), rng) * (1.0 - correlation).sqrt() + normals((people, 1), rng) * correlation.sqrt();
    let minors = normals((people, 50), rng);
    let table = each_column(Array2::zeros((people, (factors * each).max(each + 4))), |item, mut column| {
        let mut loadings = Array1::from_shape_simple_fn(factors, || 0.05 * normal(rng));
        loadings[item % factors] = least + 0.25 * rng.random::<f64>();
        let common = scores.dot(&loadings);
        let unique = (1.0 - common.var(0.0)).max(0.1);
        let small = Array1::from_shape_fn(50, |factor| 0.9_f64.powi(factor as i32) * normal(rng));
        let noise = Array1::from_shape_simple_fn(people, || (unique * (1.0 - minor)).sqrt() * normal(rng));
        let sign = if rng.random_bool(0.3) { -1.0 } else { 1.0 };
        column.assign(&(common * sign + minors.dot(&small) * (minor * unique / small.dot(&small)).sqrt() + noise));
        grade(column, levels, rng);
    });
    (Data::Reals(table), factors)
}
