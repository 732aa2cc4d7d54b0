//! The answer, and whether to trust it.

use stickbreak_zoo::Fit;

use super::record::shape;
use super::remarks;
use crate::figures::{headline, milestones};
use crate::number::{counted, percent};
use crate::text::{Escaped, put};

/// The class that colours the verdict, its heading, and its reason.
fn verdict(fit: &Fit) -> (&'static str, &'static str, String) {
    let (run, is_approximate) = (fit.run(), fit.run().approximation.is_some());
    let chains = match fit.draws().chains() {
        1 => "The chain has settled".into(),
        chains => format!("The {} agree", counted(chains, "chain")),
    };
    if run.partial {
        ("bad", "Do not rely on this answer", "The run was interrupted, and these are the draws that it had.".into())
    } else if !run.converged {
        let cause = if is_approximate { "The optimiser" } else { "The run" };
        ("bad", "Do not rely on this answer yet", format!("{cause} did not converge, so the results may change."))
    } else if is_approximate {
        let reason = "The optimiser converged, but variational inference is not exact: its intervals tend to be too \
                      narrow, and its probabilities too sure.";
        ("doubt", "This answer is approximate", reason.into())
    } else if !fit.warnings().is_empty() {
        let warnings = if fit.warnings().len() == 1 { "is a warning" } else { "are warnings" };
        ("doubt", "Take this answer with care", format!("{chains}, but there {warnings}."))
    } else if fit.check().is_some() {
        ("good", "This answer passed its checks", format!("{chains}, and data simulated from the fit resemble yours."))
    } else {
        ("good", "The run converged", format!("{chains}. The fit was not checked against simulated data."))
    }
}

fn headline_numbers(html: &mut String, fit: &Fit) {
    let dimension = fit.dimension();
    let probability = percent(dimension.probabilities[dimension.estimate]);
    let event = match dimension.estimate {
        most if most == fit.run().truncation => format!("{most}, the most that this fit allows"),
        estimate => format!("exactly {estimate}"),
    };
    put!(*html, r#"<div class="numbers"><p><b>{}</b> probability of {event}</p>"#, Escaped(&probability));
    for (count, share) in milestones(fit) {
        let verb = if count == 1 { "carries" } else { "carry" };
        put!(*html, "<p><b>{count}</b> {verb} {} of the signal</p>", percent(share));
    }
    html.push_str("</div>\n");
}

pub(super) fn write(html: &mut String, fit: &Fit, source: &str) {
    let answer = fit.answer();
    let (headline, meaning) = (headline(&answer), &answer[answer.len() - 1]);
    put!(*html, r#"<header><p class="source"><b>{}</b> <span>{}</span></p>"#, Escaped(source), shape(fit));
    put!(*html, "\n<h1>{}</h1>\n<p class=\"meaning\">{}</p>\n", Escaped(headline), Escaped(meaning));
    headline_numbers(html, fit);
    let (class, heading, reason) = verdict(fit);
    put!(*html, r#"<div class="verdict {class}"><p><b>{heading}.</b> {reason}</p>"#);
    remarks(html, fit.warnings());
    html.push_str("</div>\n");
    remarks(html, fit.notes());
    html.push_str("</header>\n");
}
