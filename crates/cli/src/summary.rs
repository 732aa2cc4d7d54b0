//! A fit on one screen: the answer, what the dimensions are, and whether to trust it.

use std::fmt;
use std::path::Path;

use stickbreak_io::{SavedFit, Timing};
use stickbreak_zoo::{Fit, Method, RotatedFactors};

use crate::report;

const MOST_LINES: usize = 10;
/// A factor is named by up to this many columns, as far as they fit in this many characters.
const MOST_NAMES: usize = 6;
const ROOM_FOR_NAMES: usize = 64;
/// A column helps to name a factor if its loading is at least this share of the largest.
const LEADING_SHARE: f64 = 0.5;

pub(crate) struct Readable<'a> {
    pub(crate) saved: &'a SavedFit,
    pub(crate) timing: Timing,
    pub(crate) out: &'a Path,
}

impl fmt::Display for Readable<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fit = self.saved.fit();
        fit.answer().iter().try_for_each(|sentence| writeln!(formatter, "{sentence}"))?;
        match fit.factors() {
            // Pixels have no names worth reading.
            Some(factors) if fit.shape().images.is_none() => self.factors(factors, formatter)?,
            _ => dimensions(fit, formatter)?,
        }
        writeln!(formatter)?;
        verdict(fit, formatter)?;
        writeln!(formatter, "Saved in {} after {:.2} s.", self.out.display(), self.timing.total())?;
        write!(formatter, "The report is {}", self.out.join(report::PAGE).display())
    }
}

impl Readable<'_> {
    fn factors(&self, factors: &RotatedFactors, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "\nFactor  Of total variance  Leading columns (a minus runs against the factor)")?;
        for (factor, &share) in factors.variance_shares.iter().enumerate().take(MOST_LINES) {
            writeln!(formatter, "{:>6}  {:>17}  {}", factor + 1, percent(Some(share)), self.names(factors, factor))?;
        }
        rest(factors.count(), "factors.parquet", formatter)
    }

    fn names(&self, factors: &RotatedFactors, factor: usize) -> String {
        let (loadings, columns) = (factors.loadings.mean.column(factor), factors.leading_columns(factor));
        let mut names = String::new();
        for &column in columns.iter().take(MOST_NAMES) {
            // A name may hold anything, and a terminal obeys control characters.
            let name = self.saved.features().name(column).replace(char::is_control, " ");
            let is_full = !names.is_empty() && names.chars().count() + name.chars().count() > ROOM_FOR_NAMES;
            if is_full || loadings[column].abs() < LEADING_SHARE * loadings[columns[0]].abs() {
                break;
            }
            names.push_str(if names.is_empty() { "" } else { ", " });
            names.push_str(if loadings[column] < 0.0 { "-" } else { "" });
            names.extend(name.chars().take(ROOM_FOR_NAMES));
        }
        names
    }
}

fn dimensions(fit: &Fit, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    let count = fit.loadings().ncols();
    if count > 0 {
        writeln!(formatter, "\nDimension  Of total variance  Of the signal")?;
    }
    for dimension in 0..count.min(MOST_LINES) {
        let shares =
            [fit.components().variance_shares.get(dimension).copied(), fit.dimension().signal_share(dimension)];
        let [of_total, of_signal] = shares.map(percent);
        writeln!(formatter, "{:>9}  {of_total:>17}  {of_signal:>13}", dimension + 1)?;
    }
    rest(count, "loadings.parquet", formatter)
}

fn rest(count: usize, file: &str, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    if count > MOST_LINES { writeln!(formatter, "{file} has all {count}.") } else { Ok(()) }
}

fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}

fn verdict(fit: &Fit, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    let (run, draws) = (fit.run(), fit.draws());
    let verdict = match (run.partial, run.converged) {
        (true, _) => "Interrupted, so this fit is partial",
        (false, true) => "Converged",
        (false, false) if fit.is_finished() => "Settled",
        (false, false) if run.settled => "Settled, but NOT converged",
        (false, false) => "NOT converged",
    };
    if let Some(approximation) = &run.approximation {
        let elbo = approximation.elbo.map(|elbo| format!("ELBO {elbo:.1}, ")).unwrap_or_default();
        writeln!(formatter, "{verdict}: ADVI, {elbo}Pareto k {:.2}, seed {}.", approximation.pareto_k, run.seed)?;
    } else {
        let method = if run.method == Method::Nuts { "NUTS" } else { "Gibbs" };
        writeln!(
            formatter,
            "{verdict}: {method}, {} x {} draws, seed {}.",
            draws.chains(),
            draws.draws_per_chain(),
            run.seed
        )?;
    }
    if run.approximation.is_none() && fit.dimension().imposed.is_none() {
        let (mean, error) = (fit.dimension().mean(), fit.dimension().mean_mcse);
        writeln!(formatter, "The detectable count has mean {mean:.2}, with a Monte Carlo error of {error:.2}.")?;
    }
    if fit.is_finished() && !run.converged {
        writeln!(
            formatter,
            "The answer has stopped moving. For exact intervals on every dimension, give --until converged."
        )?;
    }
    match fit.warnings().len() {
        0 if fit.check().is_some() => writeln!(formatter, "Data simulated from the fit resemble yours."),
        0 => Ok(()),
        1 => writeln!(formatter, "Take the answer with care: there is a warning."),
        count => writeln!(formatter, "Take the answer with care: there are {count} warnings."),
    }
}
