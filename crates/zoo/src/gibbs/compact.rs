//! The moves that leave the signal unchanged see the vectors only through their inner products, so they can run on
//! short vectors that have the same ones.

use ndarray::{Array2, s};

use crate::linalg::{cholesky, gram, invert_upper, product, row_major};
use crate::signal::factors::{Factors, Side};

/// In components² x stored lines, the work under which a side is moved as it is.
const LEAST_WORK: usize = 100_000;
/// Vectors are too nearly dependent to be recovered if one has less than this share outside the span of the others.
const LEAST_OWN_SHARE: f64 = 1e-5;

/// A side's own vectors, while short ones stand in for them.
struct SetAside {
    vectors: Array2<f64>,
    /// Its transpose turns them into an orthonormal basis, in which the short ones are their coordinates.
    inverse: Array2<f64>,
}

fn shorten(vectors: &mut Array2<f64>) -> Option<SetAside> {
    let (count, lines) = vectors.dim();
    if 2 * lines < 3 * count || count * count * lines < LEAST_WORK {
        return None;
    }
    let products = gram(vectors.view());
    let upper = cholesky(products.clone())?;
    let is_sound = upper.diag().iter().zip(products.diag()).all(|(own, all)| own * own > LEAST_OWN_SHARE * all);
    is_sound
        .then(|| SetAside { inverse: invert_upper(&upper), vectors: std::mem::replace(vectors, row_major(upper.t())) })
}

/// Runs moves that replace the unknown vectors by linear combinations of their side's.
pub(crate) fn with_short_vectors(factors: &mut Factors, moves: impl FnOnce(&mut Factors)) {
    let set_aside = Side::BOTH.map(|side| shorten(&mut factors.vectors[side]));
    moves(factors);
    for (side, own) in Side::BOTH.into_iter().zip(set_aside) {
        let Some(SetAside { mut vectors, inverse }) = own else { continue };
        let combinations = product(factors.part(side, factors.latent(side)), inverse.t());
        let moved = product(combinations.view(), vectors.view());
        vectors.slice_mut(s![factors.latent(side), ..]).assign(&moved);
        factors.vectors[side] = vectors;
    }
}

#[cfg(test)]
mod tests {
    use stickbreak_samplers::chain_rng;

    use super::*;
    use crate::gibbs::shears;
    use crate::numeric::normals;
    use crate::signal::factors::Sides;

    #[test]
    fn moves_on_short_vectors_give_what_they_give_on_the_long_ones() {
        let (rng, lines) = (&mut chain_rng(1, 0), Sides([3000, 1200]));
        let vectors = Sides(lines.0.map(|lines| normals((12, lines), rng)));
        let log_weights = (0..12).map(|component| -0.2 * f64::from(component)).collect();
        let start = Factors { vectors, lines, log_weights, free: 1..11, concentration: 1.0 };
        let (mut plain, mut shortened) = (start.clone(), start.clone());
        shears::update(&mut plain, &mut chain_rng(2, 0));
        with_short_vectors(&mut shortened, |factors| {
            assert_eq!(factors.vectors.0.each_ref().map(Array2::ncols), [12, 12]);
            shears::update(factors, &mut chain_rng(2, 0));
        });
        for side in Side::BOTH {
            assert!((&plain.vectors[side] - &start.vectors[side]).iter().any(|change| change.abs() > 0.01));
            assert!((&plain.vectors[side] - &shortened.vectors[side]).iter().all(|error| error.abs() < 1e-9));
        }
    }
}
