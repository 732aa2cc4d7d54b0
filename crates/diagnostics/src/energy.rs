//! The energy diagnostic of Hamiltonian Monte Carlo.

use ndarray::ArrayView1;

/// The estimated Bayesian fraction of missing information of one chain's energies (Betancourt 2016): the mean squared
/// change in energy over its variance. Below 0.3, the chain may be missing the tails. It is NaN for fewer than two.
pub fn ebfmi(energies: ArrayView1<'_, f64>) -> f64 {
    let mean = energies.mean().unwrap_or(f64::NAN);
    let changes: f64 = energies.iter().zip(energies.iter().skip(1)).map(|(from, to)| (to - from).powi(2)).sum();
    changes / energies.iter().map(|energy| (energy - mean).powi(2)).sum::<f64>()
}
