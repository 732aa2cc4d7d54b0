//! One seed gives one result on any number of threads.

use ndarray::{Array2, s};
use stickbreak_zoo::{BayesianPca, Error, Factorization, Fit};

use crate::data::*;

/// The bits of all that a fit of `table` draws or predicts, on this many threads.
fn bits(threads: usize, table: &Array2<f64>, fit: impl Fn() -> Result<Fit, Error> + Sync) -> Vec<u64> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
        let fit = fit().unwrap();
        let predictions = [
            fit.loadings().to_owned(),
            fit.impute(table).unwrap(),
            fit.draw_gaps(table.slice(s![..10, ..])).unwrap().draws,
            fit.project(table).unwrap().sd,
            fit.simulate(20, 1).unwrap(),
        ];
        fit.draws().values().iter().chain(predictions.iter().flatten()).map(|value| value.to_bits()).collect()
    })
}

#[test]
fn pca_is_the_same_on_one_and_four_threads() {
    let wide = Truth::reals((20, 100), 2, &mut rng(50)).values;
    for table in [reals(), with_gaps(REALS.values.slice(s![..300, ..]), 0.2, &mut rng(51)), wide] {
        let run = |threads, seed| bits(threads, &table, || BayesianPca::new().seed(seed).fit(table.view()));
        let alone = run(1, 1);
        assert!(alone == run(4, 1) && alone != run(4, 2), "{:?}", table.dim());
    }
}

/// With one chain, the other threads work inside it.
#[test]
fn factorization_is_the_same_on_one_and_four_threads() {
    let table = with_gaps(COUNTS.values.view(), 0.1, &mut rng(52));
    for chains in [1, 4] {
        let model = Factorization::new().chains(chains).warmup(10).draws(10);
        let run = |threads| bits(threads, &table, || model.fit(table.view()));
        assert!(run(1) == run(4), "{chains} chains");
    }
}
