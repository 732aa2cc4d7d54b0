use ndarray::{Array2, Array3, Axis, array};
use stickbreak_diagnostics::{Draws, Error, Status, Summary, Table, ebfmi, ess_squares, mcse_mean, mixing};

use crate::{assert_close, lines};

fn chains(case: &str) -> Array2<f64> {
    let rows = lines(include_str!("reference/chains.csv")).into_iter().filter(|line| line.0 == case);
    let values: Vec<f64> = rows.flat_map(|line| line.1).collect();
    Array2::from_shape_vec((4, values.len() / 4), values).unwrap()
}

#[test]
fn matches_arviz() {
    for (case, expected) in lines(include_str!("reference/summaries.csv")).iter().filter(|line| line.0 != "constant") {
        let chains = chains(case);
        let summary = Summary::new(case, chains.view());
        let Summary { mean, sd, rhat, ess_bulk, ess_tail, mcse_sd, .. } = summary;
        for (found, expected) in
            [mean, sd, rhat, ess_bulk, ess_tail, summary.mcse_mean, mcse_sd].iter().zip(&expected[2..])
        {
            assert_close(*found, *expected, 1e-8);
        }
        assert_eq!(summary.status, Status::Varying);
        let quick = mixing(chains.view());
        assert_eq!((quick.rhat, quick.ess_bulk, mcse_mean(chains.view())), (rhat, ess_bulk, summary.mcse_mean));
    }
}

#[test]
fn units_change_no_convergence_figure() {
    let chains = chains("ar_pos");
    let plain = Summary::new("x", chains.view());
    for (scale, shift) in [(1e-18, 0.0), (1e-200, 0.0), (1e200, 0.0), (1.0, 1e10)] {
        let moved = Summary::new("x", (&chains * scale + shift).view());
        assert_eq!(moved.status, Status::Varying);
        assert_close(moved.rhat, plain.rhat, 1e-5);
        assert_close(moved.ess_bulk, plain.ess_bulk, 1e-5);
        assert_close(moved.mcse_mean / scale, plain.mcse_mean, 1e-5);
        assert_close(moved.mcse_sd / scale, plain.mcse_sd, 1e-5);
    }
}

#[test]
fn constant_stuck_and_infinite_draws_are_named() {
    let constant = Summary::new("x", chains("constant").view());
    assert_eq!((constant.status, constant.mean, constant.sd, constant.mcse_mean), (Status::Constant, 2.5, 0.0, 0.0));
    assert!(constant.rhat.is_nan() && constant.ess_bulk.is_nan());

    let mut chains = chains("iid");
    chains.row_mut(2).fill(0.1);
    let stuck = Summary::new("x", chains.view());
    assert!(stuck.status == Status::StuckChain && stuck.rhat > 1.1);

    chains[[0, 0]] = f64::INFINITY;
    assert_eq!(Summary::new("x", chains.view()).status, Status::NotFinite);
    assert!(mixing(chains.view()).rhat.is_nan() && mcse_mean(chains.view()).is_nan());
}

#[test]
fn short_chains_get_only_the_figures_that_exist() {
    for shape in [(0, 0), (0, 9), (4, 0), (1, 1), (4, 1), (1, 3), (1, 4), (2, 5)] {
        let chains = Array2::from_shape_fn(shape, |(chain, draw)| ((7 * chain + draw) as f64).sin());
        let summary = Summary::new("x", chains.view());
        assert_eq!(summary.mean.is_nan(), chains.is_empty());
        assert_eq!(summary.rhat.is_nan(), chains.is_empty() || shape.1 < 4);
        assert_eq!(mixing(chains.view()).rhat.is_nan(), summary.rhat.is_nan());
    }
}

#[test]
fn many_quantities_are_summarised_like_one() {
    let values =
        Array3::from_shape_fn((3, 41, 19), |(chain, draw, at)| ((chain + draw * draw * (at + 1)) as f64).sin());
    let draws = Draws::new((0..19).map(|at| format!("x[{at}]")).collect(), values.clone()).unwrap();
    let one_by_one = draws.names().iter().zip(values.axis_iter(Axis(2))).map(|(name, x)| Summary::new(name, x));
    assert_eq!(draws.summarize(), one_by_one.collect::<Vec<_>>());
    assert_eq!(draws.get("x[4]").unwrap(), values.index_axis(Axis(2), 4));
    assert_eq!(Draws::new(vec![], values), Err(Error::NameCount { names: 0, quantities: 19 }));
}

#[test]
fn the_table_shows_digits_that_the_sd_supports() {
    let summaries = [
        Summary::new("wide", array![[100.0, 300.0, 500.0]].view()),
        Summary::new("tiny", array![[1e-18, 3e-18, 5e-18]].view()),
        Summary::new("fixed", array![[2.5, 2.5]].view()),
    ];
    let expected = [
        "          mean       sd       5%      50%      95%  mcse  R-hat  ESS bulk  ESS tail",
        "wide       300      200      120      300      480     -      -         -         -",
        "tiny   3.0e-18  2.0e-18  1.2e-18  3.0e-18  4.8e-18     -      -         -         -",
        "fixed    2.500        0    2.500    2.500    2.500     0      -         -         -  constant",
    ];
    assert_eq!(Table(&summaries).to_string().lines().collect::<Vec<_>>(), expected);
}

#[test]
fn ebfmi_is_twice_one_minus_the_autocorrelation() {
    assert_close(ebfmi(array![1.0, 2.0, 4.0, 1.0].view()), 14.0 / 6.0, 1e-15);
    assert_close(ebfmi(chains("iid").row(0)), 2.0, 0.1);
    assert!(ebfmi(chains("ar_pos").row(0)) < 0.3);
}

#[test]
fn the_ess_of_squares_matches_arviz() {
    for (case, expected) in [("ar_neg", 1381.275777), ("wider", 20.395508), ("odd_length", 1285.737765)] {
        assert_close(ess_squares(chains(case).view()), expected, 1e-6);
    }
    assert!(ess_squares(chains("constant").view()).is_nan());
}
