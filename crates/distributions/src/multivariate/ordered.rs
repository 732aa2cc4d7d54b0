//! Grades: a latent value is compared with increasing cutpoints, and the grade is the number that it exceeds.

use rand::Rng;
use stickbreak_autodiff::{Domain, Operand, Shape, Tape, Var};

use super::categorical::require_labels;
use crate::choose::choose;
use crate::error::check;
use crate::restricted::widened;
use crate::{Constraint, Distribution, Error, random};

/// Ordered categories, numbered from 0, whose latent value has logistic noise.
#[derive(Clone, Copy, Debug)]
pub struct OrderedLogistic;

impl OrderedLogistic {
    /// The log odds of a category above `k` are `location − cutpoints[k]`. See [`Graded`] for the shapes.
    #[expect(clippy::new_ret_no_self, reason = "every family is named and made in this way")]
    pub fn new<L: Operand, C: Operand>(location: L, cutpoints: C) -> Graded<L, C> {
        Graded { location, cutpoints, noise: Noise::Logistic }
    }
}

/// Ordered categories, numbered from 0, whose latent value has standard normal noise.
#[derive(Clone, Copy, Debug)]
pub struct OrderedProbit;

impl OrderedProbit {
    /// The probability of a category above `k` is `Φ(location − cutpoints[k])`. See [`Graded`] for the shapes.
    #[expect(clippy::new_ret_no_self, reason = "every family is named and made in this way")]
    pub fn new<L: Operand, C: Operand>(location: L, cutpoints: C) -> Graded<L, C> {
        Graded { location, cutpoints, noise: Noise::Normal }
    }
}

#[derive(Clone, Copy, Debug)]
enum Noise {
    Logistic,
    Normal,
}

/// An [`OrderedLogistic`] or an [`OrderedProbit`] with its arguments.
///
/// The cutpoints are an increasing vector, one shorter than the number of categories. A matrix of them has a row for
/// each element of a vector of data, or for each column of a matrix of data.
#[derive(Clone, Copy, Debug)]
pub struct Graded<L, C> {
    location: L,
    cutpoints: C,
    noise: Noise,
}

impl<L: Operand, C: Operand> Graded<L, C> {
    fn name(&self) -> &'static str {
        match self.noise {
            Noise::Logistic => "OrderedLogistic",
            Noise::Normal => "OrderedProbit",
        }
    }

    fn location<'t>(&self, tape: &'t Tape) -> Var<'t> {
        let location = self.location.to_var(tape);
        location.require(self.name(), "the location", Domain::Real);
        location
    }

    /// The lower and the upper edge of each category, for each row of cutpoints in turn. NaN if they are out of order.
    fn edges<'t>(&self, tape: &'t Tape) -> [Var<'t>; 2] {
        let cutpoints = self.cutpoints.to_var(tape);
        cutpoints.require(self.name(), "each cutpoint", Domain::Real);
        let (rows, columns) = cutpoints.shape().rows_and_columns();
        let padded =
            tape.concatenate([cutpoints.reshape(rows * columns), tape.var([f64::NEG_INFINITY, f64::INFINITY])]);
        let edge = |row: usize, edge: usize| match edge {
            0 => rows * columns,
            _ if edge > columns => rows * columns + 1,
            _ => row * columns + edge - 1,
        };
        let [lower, upper] = [0, 1].map(|side| {
            let places = (0..rows).flat_map(|row| (0..=columns).map(move |category| edge(row, category + side)));
            padded.gather(&places.collect::<Vec<_>>())
        });
        let widths = upper - lower;
        widths.require_that(self.name(), "each step between cutpoints", "positive", |widths| {
            widths.iter().find(|&&width| width < 0.0).map(|&width| (None, width))
        });
        let disorder = (-widths).heaviside().sum();
        [lower, upper].map(|edges| choose(disorder, f64::NAN, edges))
    }

    /// The rows of cutpoints, and the number of categories.
    fn sizes(&self, tape: &Tape) -> (usize, usize) {
        let (rows, columns) = self.cutpoints.to_var(tape).shape().rows_and_columns();
        (rows.max(1), columns + 1)
    }
}

impl<L: Operand, C: Operand> Distribution for Graded<L, C> {
    fn shape(&self, tape: &Tape) -> Shape {
        widened(self.cutpoints.to_var(tape).shape().one_per_row(), [self.location.to_var(tape)])
    }

    fn support<'t>(&self, _: &'t Tape) -> Option<Constraint<'t>> {
        None
    }

    fn pointwise<'t>(&self, x: Var<'t>) -> Var<'t> {
        let tape = x.tape();
        let (rows, categories) = self.sizes(tape);
        require_labels(x, self.name(), categories);
        let x = x.broadcast_to(widened(self.shape(tape), [x]));
        if rows > 1 && rows != x.shape().rows_and_columns().1 {
            return x.mismatch(self.name(), self.cutpoints.to_var(tape));
        }
        let place = |(index, &label): (usize, &f64)| index % rows * categories + (label as usize).min(categories - 1);
        let places: Vec<usize> = x.with_values(|labels| labels.iter().enumerate().map(place).collect());
        let each = |by_category: Var<'t>| by_category.gather(&places).reshape(x.shape());

        let ([lower, upper], location) = (self.edges(tape), self.location(tape));
        match self.noise {
            // The difference of two logistic functions, as a product that loses no digits.
            Noise::Logistic => {
                (each(upper) - location).ln_logistic()
                    + (location - each(lower)).ln_logistic()
                    + each((lower - upper).ln_1m_exp())
            }
            Noise::Normal => (each(lower) - location).normal_ln_interval(each(upper) - location),
        }
    }

    fn draw(&self, tape: &Tape, shape: Shape, rng: &mut dyn Rng) -> Result<Vec<f64>, Error> {
        let (rows, categories) = self.sizes(tape);
        let (upper, locations) = (self.edges(tape)[1].to_vec(), self.location(tape).broadcast_to(shape).to_vec());
        check(tape)?;
        let grade = |(location, edges): (f64, &[f64])| {
            let noise = match self.noise {
                Noise::Logistic => (random::exponential(rng) / random::exponential(rng)).ln(),
                Noise::Normal => random::normal(rng),
            };
            edges.partition_point(|&edge| edge < location + noise) as f64
        };
        Ok(locations.into_iter().zip(upper.chunks(categories).take(rows).cycle()).map(grade).collect())
    }
}
