//! `reproduce`: the published models on their own examples, against figures that were obtained elsewhere.

mod figure;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use stickbreak_io::{FileModel, FittedFile, ReadOptions};
use stickbreak_zoo::{BayesianPca, DataShape, Factorization, Fit, Method};

use crate::workspace::root;
use figure::Figure;

/// The posterior of the faces, from 4 chains of 40,000 sweeps of a separately written Gibbs sampler.
const FACES_POSTERIOR: &str = include_str!("frey-basic.csv");
const FACES_SHAPE: DataShape = DataShape { images: Some(1965), rows: 28, columns: 20, missing: 0 };
/// About 250 under the best bound that mean-field ADVI is known to reach on the faces.
const LEAST_ELBO: f64 = -6_830_500.0;
const ELBO_SEEDS: u64 = 5;

/// Fit the published models to their examples, and fail if a figure is off.
#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// Brendan Frey's 1965 faces of 28 x 20 grey levels, as a stack in any format that stickbreak reads
    faces: Option<PathBuf>,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u32,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let seed = u64::from(arguments.seed);
    println!("{}", Figure::HEADER);
    let mut off = show("book", || book(seed))?;
    for (title, method) in [("tiny stack, Gibbs", Method::Gibbs), ("tiny stack, NUTS", Method::Nuts)] {
        off += show(title, || tiny(method, seed))?;
    }
    if let Some(faces) = &arguments.faces {
        for seed in seed..seed + ELBO_SEEDS {
            off += show(&format!("faces, ADVI, seed {seed}"), || approximate_faces(faces, seed))?;
        }
        off += show("faces, exact", || exact_faces(faces, seed))?;
    } else {
        eprintln!("The faces were left out: give their path to check them too.");
    }
    ensure!(off == 0, "{off} of these figures did not reproduce");
    Ok(())
}

/// Prints the figures of one fit, and counts those that are off.
fn show(title: &str, figures: impl FnOnce() -> Result<Vec<Figure>>) -> Result<usize> {
    let started = Instant::now();
    let figures = figures()?;
    let title = format!("{title} ({:.2} s)", started.elapsed().as_secs_f64());
    for (index, figure) in figures.iter().enumerate() {
        println!("| {} | {figure} |", if index == 0 { &title } else { "" });
    }
    Ok(figures.iter().filter(|figure| !figure.holds).count())
}

/// One of the small data sets, or reference posteriors, that the zoo is tested against.
pub(crate) fn example_file(name: &str) -> PathBuf {
    root().join("crates/zoo/tests/gradient/reference").join(name)
}

fn fit(model: &impl FileModel, path: &Path) -> Result<Fit> {
    Ok(FittedFile::new(model, path, &ReadOptions::default(), |_| {})?.saved().fit().clone())
}

/// Fits one of the examples that come with the project, and compares it with its reference posterior.
fn example(model: &impl FileModel, data: &str, posterior: &str) -> Result<(Fit, Vec<Figure>)> {
    let fit = fit(model, &example_file(data))?;
    let figures = Figure::agreement(&fit, &std::fs::read_to_string(example_file(posterior))?)?;
    Ok((fit, figures))
}

fn book(seed: u64) -> Result<Vec<Figure>> {
    let (fit, mut figures) = example(&BayesianPca::basic().dimensions(1).seed(seed), "book.csv", "book-basic.csv")?;
    let varying = fit.quantities().iter().filter(|quantity| quantity.sd != 0.0);
    figures.push(Figure::largest("R-hat", varying.map(|quantity| (quantity.name.as_str(), quantity.rhat)), 1.01));
    Ok(figures)
}

fn tiny(method: Method, seed: u64) -> Result<Vec<Figure>> {
    let model = Factorization::basic().max_dimensions(4).method(method).seed(seed);
    Ok(example(&model, "tiny.npy", "tiny-basic.csv")?.1)
}

fn faces(path: &Path, method: Method, seed: u64) -> Result<Fit> {
    let fit = fit(&Factorization::basic().max_dimensions(30).method(method).seed(seed), path)?;
    ensure!(fit.shape() == FACES_SHAPE, "{} is not 1965 whole images of 28 x 20", path.display());
    Ok(fit)
}

fn approximate_faces(path: &Path, seed: u64) -> Result<Vec<Figure>> {
    let fit = faces(path, Method::Advi, seed)?;
    let elbo = fit.run().approximation.as_ref().and_then(|approximation| approximation.elbo);
    Ok(vec![Figure::equal("converged", fit.converged(), true), Figure::at_least("ELBO", elbo, LEAST_ELBO)])
}

fn exact_faces(path: &Path, seed: u64) -> Result<Vec<Figure>> {
    let fit = faces(path, Method::Auto, seed)?;
    let mut figures = Figure::agreement(&fit, FACES_POSTERIOR)?;
    let [.., for_99] = fit.dimension().for_share;
    figures.push(Figure::equal("detectable dimensions", fit.dimension().estimate, 18));
    figures.push(Figure::equal("dimensions for 99%", for_99, 6));
    Ok(figures)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_book_reproduces_and_a_moved_mean_or_sd_does_not() {
        assert!(book(1).unwrap().iter().all(|figure| figure.holds));
        let fit = fit(&BayesianPca::basic().dimensions(1), &example_file("book.csv")).unwrap();
        let verdicts = |row: &str| {
            let figures = Figure::agreement(&fit, &format!("quantity,mean,sd,mcse_mean\n{row}"));
            figures.map(|figures| figures.iter().map(|figure| figure.holds).collect::<Vec<_>>())
        };
        assert_eq!(verdicts("noise_sd,0.835,0.0262,0").unwrap(), [true, false, true]);
        assert_eq!(verdicts("noise_sd,0.8225,0.035,0").unwrap(), [true, true, false]);
        assert_eq!(verdicts("noise_sd,NaN,0.0262,0").unwrap(), [true, false, true]);
        assert!(verdicts("unheard_of,1,1,0").is_err());
    }
}
