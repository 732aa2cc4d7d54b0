//! The answer, and whether to trust it.

use stickbreak_zoo::Fit;

use super::record::shape;
use super::remarks;
use crate::figures::{headline, milestones};
use crate::number::{counted, percent, rounded};
use crate::text::{Escaped, put};

/// The class that colours the verdict, its heading, and its reason.
fn verdict(fit: &Fit) -> (&'static str, &'static str, String) {
    let (run, is_approximate) = (fit.run(), fit.run().approximation.is_some());
    let chains = match fit.draws().chains() {
        1 => "the chain is steady".into(),
        chains => format!("the {} agree", counted(chains, "chain")),
    };
    let chains = match run.converged {
        true => format!("The run converged: {chains}"),
        false => format!("The run settled: {chains} on the answer, though not yet on every detail"),
    };
    if run.partial {
        ("bad", "Do not rely on this answer", "The run was interrupted, and these are the draws that it had.".into())
    } else if !fit.is_finished() {
        let cause = if is_approximate { "The optimiser" } else { "The run" };
        ("bad", "Do not rely on this answer yet", format!("{cause} did not converge, so the results may change."))
    } else if is_approximate {
        let reason = "The optimiser converged, but variational inference is not exact: its intervals tend to be too \
                      narrow, and its probabilities too sure.";
        ("doubt", "This answer is approximate", reason.into())
    } else if !fit.warnings().is_empty() {
        let warnings = if fit.warnings().len() == 1 { "is a warning" } else { "are warnings" };
        ("doubt", "Take this answer with care", format!("{chains}. But there {warnings}."))
    } else if fit.check().is_some() {
        ("good", "This answer passed its checks", format!("{chains}. Data simulated from the fit resemble yours."))
    } else {
        ("good", "The run finished", format!("{chains}. The fit was not checked against simulated data."))
    }
}

/// Up to five numbers, each with what it measures.
fn headline_numbers(fit: &Fit) -> Vec<(String, String)> {
    let (dimension, has_minor) = (fit.dimension(), fit.advice().is_some());
    let (detectable, major) = (dimension.estimate, dimension.major.estimate);
    let mut numbers = Vec::new();
    if has_minor {
        numbers.push((percent(dimension.major.probabilities[major]), format!("probability of exactly {major} major")));
    }
    if dimension.imposed.is_none() {
        let event = match detectable {
            most if most == fit.run().truncation => format!("{most}, the most that this fit allows"),
            _ if has_minor => format!("exactly {detectable} detectable"),
            _ => format!("exactly {detectable}"),
        };
        numbers.push((percent(dimension.probabilities[detectable]), format!("probability of {event}")));
    }
    let shares = &fit.components().variance_shares;
    let explained = |count: usize, which: String| {
        (percent(shares.iter().take(count).sum()), format!("of the total variance is in {which}"))
    };
    if has_minor && !shares.is_empty() {
        numbers.extend([
            explained(major, format!("the {major} major")),
            explained(detectable, format!("all {detectable}")),
        ]);
    } else if !shares.is_empty() {
        numbers.push(explained(shares.len(), counted(shares.len(), "dimension")));
    }
    let needed = |(count, share): (usize, f64)| {
        let verb = if count == 1 { "carries" } else { "carry" };
        (count.to_string(), format!("{verb} {} of the signal, noise aside", percent(share)))
    };
    numbers.extend(milestones(fit).into_iter().filter(|_| detectable > 1).map(needed));
    numbers.truncate(5);
    numbers
}

pub(super) fn write(html: &mut String, fit: &Fit, source: &str) {
    let answer = fit.answer();
    let (headline, rest) = headline(&answer);
    let meaning = [rest, &fit.advice().unwrap_or_default(), &answer[answer.len() - 1]].join(" ");
    put!(*html, r#"<header><p class="source"><b>{}</b> <span>{}</span></p>"#, Escaped(source), shape(fit));
    put!(*html, "\n<h1>{}</h1>\n<p class=\"meaning\">{}</p>\n", Escaped(headline), Escaped(meaning.trim()));
    html.push_str(r#"<div class="numbers">"#);
    headline_numbers(fit).iter().for_each(|(number, what)| put!(*html, "<p><b>{}</b> {what}</p>", Escaped(number)));
    html.push_str("</div>\n");
    let (class, heading, reason) = verdict(fit);
    put!(*html, r#"<div class="verdict {class}"><p><b>{heading}.</b> {reason}"#);
    if fit.run().approximation.is_none() && fit.dimension().imposed.is_none() {
        let [mean, error] = [fit.dimension().mean(), fit.dimension().mean_mcse].map(|number| rounded(number, 0.01));
        put!(*html, " The detectable count has mean {mean}, with a Monte Carlo error of {error}.");
    }
    html.push_str("</p>");
    remarks(html, fit.warnings());
    html.push_str("</div>\n");
    remarks(html, fit.notes());
    html.push_str("</header>\n");
}
