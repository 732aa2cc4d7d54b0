//! Data of a known dimension, short fits of them, and a reader of SVG.

use ndarray::Array2;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand_distr::{Distribution, Poisson, StandardNormal};
use roxmltree::Document;
use stickbreak_report::Report;
use stickbreak_zoo::{BayesianPca, CountData, Estimator, Fit, RealData, StackSums, Until};

fn normals(shape: (usize, usize), rng: &mut ChaCha8Rng) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || StandardNormal.sample(rng))
}

/// A table of the given rank, plus noise of sd 0.3.
pub(crate) fn real((rows, columns): (usize, usize), rank: usize) -> Array2<f64> {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    normals((rows, rank), rng).dot(&normals((rank, columns), rng)) + 0.3 * normals((rows, columns), rng)
}

/// 300 people's answers. Odd items measure one trait and even items another, and the first is reversed.
pub(crate) fn questionnaire(items: usize) -> Array2<f64> {
    let rng = &mut ChaCha8Rng::seed_from_u64(4);
    let mut loadings = Array2::from_shape_fn((2, items), |(own, item)| if item % 2 == own { 1.0 } else { 0.0 });
    loadings[[0, 0]] = -1.0;
    normals((300, 2), rng).dot(&loadings) + normals((300, items), rng)
}

fn poisson(log_means: &Array2<f64>, rng: &mut ChaCha8Rng) -> Array2<f64> {
    log_means.mapv(|log_mean| Poisson::new(log_mean.exp()).unwrap().sample(rng))
}

fn log_means((rows, columns): (usize, usize), rng: &mut ChaCha8Rng) -> Array2<f64> {
    4.0 + 0.5 * normals((rows, 2), rng).dot(&normals((2, columns), rng))
}

/// 30 x 12 counts whose log means have a pattern of rank 2.
pub(crate) fn count_table() -> CountData {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    CountData::table(poisson(&log_means((30, 12), rng), rng).view(), None).unwrap()
}

/// 20 images of 8 x 6 counts with such log means.
pub(crate) fn count_stack() -> CountData {
    let rng = &mut ChaCha8Rng::seed_from_u64(3);
    let image = log_means((8, 6), rng).into_shape_with_order((1, 48)).unwrap();
    let mut sums = StackSums::new(8, 6).unwrap();
    sums.push(poisson(&image.broadcast((20, 48)).unwrap().to_owned(), rng).view(), None).unwrap();
    sums.finish()
}

/// Too short to converge.
pub(crate) fn brief<Options: Default>() -> Estimator<Options> {
    Estimator::new().chains(2).warmup(40).draws(20).until(Until::Converged)
}

/// PCA of rows that are images of this height and width.
pub(crate) fn fit_images(model: &BayesianPca, rows: &Array2<f64>, [height, width]: [usize; 2]) -> Fit {
    let mut data = RealData::images(height, width).unwrap();
    data.push(rows.view()).unwrap();
    model.fit_data(&data).unwrap()
}

/// The figures' names, once each has been read as XML with only finite numbers in it.
#[track_caller]
pub(crate) fn sound_figures(report: &Report) -> String {
    for figure in report.figures() {
        let svg = figure.svg();
        let document = Document::parse(&svg).unwrap_or_else(|error| panic!("{}: {error}", figure.name()));
        let attributes = document.descendants().flat_map(|node| node.attributes());
        for attribute in attributes.filter(|attribute| attribute.name() != "href") {
            // A length that is not finite is written as the largest whole number of tenths.
            let is_finite = !["NaN", "inf", "429496729"].iter().any(|word| attribute.value().contains(word));
            assert!(is_finite, "{}: {attribute:?}", figure.name());
        }
    }
    report.figures().map(|figure| figure.name()).collect::<Vec<_>>().join(" ")
}

/// Each piece of text that a reader of the figure would see.
#[track_caller]
pub(crate) fn texts(report: &Report, figure: &str) -> Vec<String> {
    let svg = report.figure(figure).unwrap().svg();
    let document = Document::parse(&svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.filter_map(|node| node.text().map(String::from)).collect()
}

#[track_caller]
pub(crate) fn assert_says(report: &Report, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(report.html().contains(phrase), "{phrase:?} is not on the page"));
}
