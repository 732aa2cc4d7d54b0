//! Tables that are fitted through sums over their rows.

use ndarray::{Axis, s};
use stickbreak_zoo::{BayesianPca, Error, Fit, RealData, RealNoise, RowSums};

use crate::data::*;

fn assert_same_strengths(fit: &Fit, other: &Fit, tolerance: f64) {
    for name in ["strength[1]", "strength[2]", "strength[3]"] {
        assert_between(
            fit.quantity(name).unwrap().mean / other.quantity(name).unwrap().mean - 1.0,
            -tolerance,
            tolerance,
        );
    }
}

#[test]
fn passes_give_the_fit_of_the_whole_table_however_it_is_divided() {
    let mut table = with_gaps(Truth::reals((6000, 20), 3, &mut rng(90)).values.view(), 0.05, &mut rng(91));
    table.iter_mut().step_by(331).for_each(|value| *value = 500.0);
    let mut sample = RealData::sampled(20).unwrap();
    sample.push(table.slice(s![..;8, ..])).unwrap();
    let (sample, model) = (sample.standing_for(6000), BayesianPca::new().ordered(false));
    let [coarse, fine] = [6000, 700].map(|size| {
        let pass = |step: &stickbreak_zoo::BlockStep| {
            table
                .axis_chunks_iter(Axis(0), size)
                .try_fold(RowSums::default(), |sums, rows| Ok::<_, Error>(sums.merge(step.apply(rows)?)))
        };
        finding(3, model.fit_in_passes(&sample, pass).unwrap())
    });
    assert_eq!(coarse.shape().rows, 6000);
    assert_same_strengths(&coarse, &fine, 0.003);
    assert_same_strengths(&coarse, &pca(&table, 3), 0.02);
    assert!(model.fit_data(&sample).unwrap_err().to_string().contains("fit_in_passes"));
}

#[test]
fn a_covariance_matrix_gives_the_fit_of_its_rows() {
    for rows in [100, 1200] {
        let table = REALS.values.slice(s![..rows, ..]);
        let matrix = covariance(table) * rows as f64 / (rows - 1) as f64;
        let fit =
            finding(3, BayesianPca::new().fit_data(&RealData::from_covariance(matrix.view(), rows).unwrap()).unwrap());
        assert_same_strengths(&fit, &BayesianPca::new().noise(RealNoise::Gaussian).fit(table).unwrap(), 0.01);
    }
    assert!(RealData::from_covariance(ndarray::array![[1.0, 2.0], [2.0, 1.0]].view(), 50).is_err());
}
