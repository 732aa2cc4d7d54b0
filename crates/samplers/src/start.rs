//! Finding a first point inside the support.

use rand::RngExt;

use crate::error::{require, require_length};
use crate::vector::all_finite;
use crate::{ChainRng, Error, LogDensity};

const ATTEMPTS: usize = 100;

/// A point with a finite log density and gradient.
pub(crate) struct Start {
    pub(crate) position: Vec<f64>,
    pub(crate) gradient: Vec<f64>,
    pub(crate) log_density: f64,
    /// The gradients spent on finding it.
    pub(crate) attempts: usize,
}

/// A uniform draw within 2 of the origin, or after many attempts a nearer or a farther one.
pub(crate) fn scatter(position: &mut [f64], attempt: usize, rng: &mut ChainRng) {
    let radius = if attempt <= ATTEMPTS / 4 { 2.0 } else { [2.0, 0.5, 0.05, 10.0][attempt % 4] };
    position.fill_with(|| rng.random_range(-radius..radius));
}

impl Start {
    /// Checks the `given` point, or else tries random ones.
    pub(crate) fn find(
        density: &mut dyn LogDensity,
        given: Option<&[f64]>,
        chain: usize,
        rng: &mut ChainRng,
    ) -> Result<Self, Error> {
        let dim = density.dim();
        require(dim > 0, "the density's dimension", "at least 1")?;
        given.map_or(Ok(()), |given| require_length("a start", given, dim))?;
        let (mut position, mut gradient) = (vec![0.0; dim], vec![0.0; dim]);
        let limit = if given.is_some() { 1 } else { ATTEMPTS };
        for attempts in 1..=limit {
            match given {
                Some(given) => position.copy_from_slice(given),
                None => scatter(&mut position, attempts, rng),
            }
            let log_density = density.value_and_gradient(&position, &mut gradient);
            if log_density.is_finite() && all_finite(&gradient) && all_finite(&position) {
                return Ok(Self { position, gradient, log_density, attempts });
            }
        }
        Err(Error::NoStart { chain, attempts: limit, position })
    }
}
