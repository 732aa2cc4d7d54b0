//! A fit on one screen: the answer, the main quantities, and how the run went.

use std::fmt;
use std::path::Path;

use stickbreak_io::Timing;
use stickbreak_report::main_quantities;
use stickbreak_zoo::{Fit, Method};

use crate::report;

const MOST_DIMENSIONS_SHOWN: usize = 10;

pub(crate) struct Readable<'a> {
    pub(crate) fit: &'a Fit,
    pub(crate) timing: Timing,
    pub(crate) out: &'a Path,
}

impl fmt::Display for Readable<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fit.answer().iter().try_for_each(|sentence| writeln!(formatter, "{sentence}"))?;
        writeln!(formatter)?;
        self.quantities(formatter)?;
        writeln!(formatter)?;
        self.verdict(formatter)?;
        let Timing { reading, fitting, summarising, writing } = self.timing;
        let parts =
            format!("reading {reading:.2}, fitting {fitting:.2}, summarising {summarising:.2}, writing {writing:.2}");
        writeln!(formatter, "Saved in {} after {:.2} s ({parts}).", self.out.display(), self.timing.total())?;
        write!(formatter, "The report is {}", self.out.join(report::PAGE).display())
    }
}

impl Readable<'_> {
    fn quantities(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fit = self.fit;
        let is_sampled = fit.run().method != Method::Advi;
        let mut line = |name: &str, numbers: [&str; 4], [rhat, ess]: [&str; 2]| {
            write!(formatter, "{name:<20}")?;
            numbers.iter().try_for_each(|number| write!(formatter, " {number:>10}"))?;
            if is_sampled { writeln!(formatter, " {rhat:>6} {ess:>6}") } else { writeln!(formatter) }
        };
        line("", ["mean", "sd", "5%", "95%"], ["R-hat", "ESS"])?;
        main_quantities(fit, MOST_DIMENSIONS_SHOWN).try_for_each(|quantity| {
            let numbers = [quantity.mean, quantity.sd, quantity.q05, quantity.q95].map(significant);
            let mixing = [format!("{:.3}", quantity.rhat), format!("{:.0}", quantity.ess_bulk)];
            line(&quantity.name, numbers.each_ref().map(String::as_str), mixing.each_ref().map(String::as_str))
        })
    }

    fn verdict(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (run, draws) = (self.fit.run(), self.fit.draws());
        let verdict = match (run.partial, run.converged) {
            (true, _) => "Interrupted, so this fit is partial",
            (false, true) => "Converged",
            (false, false) => "NOT converged",
        };
        if let Some(approximation) = &run.approximation {
            let elbo = approximation.elbo.map(|elbo| format!("ELBO {elbo:.1}, ")).unwrap_or_default();
            return writeln!(
                formatter,
                "{verdict}: ADVI, {elbo}Pareto k {:.2}, seed {}.",
                approximation.pareto_k, run.seed
            );
        }
        let method = if run.method == Method::Nuts { "NUTS" } else { "Gibbs" };
        writeln!(
            formatter,
            "{verdict}: {method}, {} x {} draws, seed {}.",
            draws.chains(),
            draws.draws_per_chain(),
            run.seed
        )
    }
}

/// At least four significant digits, in at most ten characters.
fn significant(number: f64) -> String {
    let exponent = number.abs().log10().floor();
    if (-3.0..9.0).contains(&exponent) {
        format!("{number:.*}", (3.0 - exponent).max(0.0) as usize)
    } else if exponent.is_finite() {
        format!("{number:.3e}")
    } else {
        number.to_string()
    }
}
