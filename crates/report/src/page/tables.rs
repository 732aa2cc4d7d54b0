//! The tables of the predictive check and of the diagnostics.

use stickbreak_diagnostics::{Status, Summary};
use stickbreak_zoo::Fit;

use super::{CLOSE_BLOCK, open_block};
use crate::figures::main_quantities;
use crate::number::{rounded, significant, whole};
use crate::text::{Escaped, put};

const UNFOLDED_DIMENSIONS: usize = 6;
const MOST_FOLDED: usize = 500;
/// Figures on the wrong side of these are marked.
const HIGHEST_RHAT: f64 = 1.01;
const LOWEST_ESS: f64 = 400.0;

/// A cell's text, and whether it is marked.
type Cell = (String, bool);

fn table<'a>(html: &mut String, header: &[&str], rows: impl Iterator<Item = (&'a str, Vec<Cell>)>) {
    html.push_str(r#"<div class="scroll"><table><thead><tr>"#);
    header.iter().for_each(|name| put!(*html, "<th>{name}</th>"));
    html.push_str("</tr></thead><tbody>\n");
    for (name, cells) in rows {
        put!(*html, "<tr><th>{}</th>", Escaped(name));
        for (text, is_marked) in cells {
            if is_marked { put!(*html, "<td><mark>{text}</mark></td>") } else { put!(*html, "<td>{text}</td>") }
        }
        html.push_str("</tr>\n");
    }
    html.push_str("</tbody></table></div>");
}

pub(super) fn check(fit: &Fit) -> String {
    let mut html = String::new();
    if let Some(check) = fit.check() {
        let caption = "Features of the noise in the data and in simulations. Those that cause a warning are marked.";
        open_block(&mut html, false, "Predictive check", caption);
        let rows = check.statistics.iter().map(|statistic| {
            let observed = (significant(statistic.observed), statistic.warning.is_some());
            (statistic.name.as_str(), vec![observed, (significant(statistic.simulated), false)])
        });
        table(&mut html, &["Feature", "Observed", "Simulated"], rows);
        html.push_str(CLOSE_BLOCK);
    }
    html
}

fn estimates(summary: &Summary) -> impl Iterator<Item = Cell> + use<> {
    // Two digits of the sd are all that a reader can use.
    let resolution = if summary.sd > 0.0 { summary.sd / 10.0 } else { summary.mean.abs() / 10.0 };
    [summary.mean, summary.sd, summary.q05, summary.q95]
        .into_iter()
        .map(move |value| (rounded(value, resolution), false))
}

fn mixing(summary: &Summary) -> [Cell; 3] {
    let rhat = match summary.status {
        Status::Constant => ("constant".into(), false),
        Status::StuckChain => ("stuck".into(), true),
        _ => (rounded(summary.rhat, 0.001), summary.rhat > HIGHEST_RHAT),
    };
    [rhat, (rounded(summary.ess_bulk, 1.0), summary.ess_bulk < LOWEST_ESS), (rounded(summary.ess_tail, 1.0), false)]
}

fn summaries(html: &mut String, summaries: &[&Summary], has_chains: bool) {
    let header = ["Quantity", "Mean", "sd", "5%", "95%", "R-hat", "Bulk ESS", "Tail ESS"];
    let row = |summary: &Summary| estimates(summary).chain(has_chains.then(|| mixing(summary)).into_iter().flatten());
    let rows = summaries.iter().map(|summary| (summary.name.as_str(), row(summary).collect()));
    table(html, if has_chains { &header } else { &header[..5] }, rows);
}

pub(super) fn diagnostics(fit: &Fit) -> String {
    let (mut html, has_chains) = (String::new(), fit.run().approximation.is_none());
    let main: Vec<&Summary> = main_quantities(fit, UNFOLDED_DIMENSIONS).collect();
    let caption = if has_chains {
        format!(
            "R-hat above {HIGHEST_RHAT} and bulk effective sample sizes under {LOWEST_ESS} are marked. The verdict \
             rests on the log likelihood, the intercept, the noise and the detectable dimensions; the rest may lag."
        )
    } else {
        "Summaries of draws from the approximation. They are independent, so R-hat does not apply.".into()
    };
    open_block(&mut html, true, "Diagnostics", &caption);
    summaries(&mut html, &main, has_chains);

    let is_main = |summary: &Summary| main.iter().any(|other| std::ptr::eq(*other, summary));
    let mut rest: Vec<&Summary> = fit.quantities().iter().filter(|summary| !is_main(summary)).collect();
    let mut label = format!("{} more", whole(rest.len()));
    if rest.len() > MOST_FOLDED {
        label = format!("{MOST_FOLDED} of {label}{}", if has_chains { ", highest R-hat first" } else { "" });
        if has_chains {
            rest.sort_by(|first, second| second.rhat.max(0.0).total_cmp(&first.rhat.max(0.0)));
        }
        rest.truncate(MOST_FOLDED);
    }
    if !rest.is_empty() {
        put!(html, "<details><summary>{label}</summary>");
        summaries(&mut html, &rest, has_chains);
        html.push_str("</details>");
    }
    html + CLOSE_BLOCK
}
