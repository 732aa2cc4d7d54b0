//! The rotated factors, as the tables that a paper would print.

use stickbreak_zoo::{Fit, RotatedFactors, Rotation};

use super::{CLOSE_BLOCK, open_block};
use crate::Context;
use crate::figures::{REACH, fits_a_table};
use crate::number::{percent, rounded};
use crate::text::{Escaped, clipped, put};

/// Loadings at least this large are in bold.
const SALIENT: f64 = 0.3;
const LONGEST_NAME: usize = 60;
const MOST_CORRELATED: usize = 12;

fn decimal(value: f64) -> String {
    rounded(value, 0.01)
}

fn header(html: &mut String, first: &str, count: usize, last: &str) {
    put!(*html, r#"<div class="scroll"><table class="factors"><thead><tr><th>{first}</th>"#);
    (1..=count).for_each(|factor| put!(*html, "<th>F{factor}</th>"));
    put!(*html, "{last}</tr></thead>\n");
}

/// One column's line, under the factor that it loads on most.
fn item(html: &mut String, factors: &RotatedFactors, name: &str, column: usize, home: usize) {
    let loadings = factors.loadings.mean.row(column);
    let mark = if loadings[home] < 0.0 { r#" <abbr title="Reversed">R</abbr>"# } else { "" };
    put!(*html, "<tr><th>{}{mark}</th>", Escaped(&clipped(name, LONGEST_NAME)));
    for &loading in loadings {
        let class = if loading.abs() >= SALIENT { "salient" } else { "slight" };
        put!(*html, r#"<td class="{class}">{}</td>"#, decimal(loading));
    }
    let reach = decimal(REACH * factors.loadings.sd[(column, home)]);
    put!(*html, "<td><small>±{reach}</small></td><td>{}</td></tr>\n", decimal(factors.communalities[column]));
}

fn loadings(html: &mut String, factors: &RotatedFactors, context: &Context<'_>) {
    let rotation = match (factors.count(), factors.rotation) {
        (1, _) => "",
        (_, Rotation::Oblimin) => " after oblimin rotation",
        (_, Rotation::Varimax) => " after varimax rotation",
    };
    let caption = format!(
        "Standardised loadings{rotation}, in bold from {SALIENT}. Each column stands under the factor that it loads on \
         most, and ± gives that loading's 90% interval. R marks a column that runs against its factor. The communality, h², \
         is the share of a column's variance that the factors explain."
    );
    open_block(html, true, "Factors", &caption);
    header(html, "Column", factors.count(), "<th>90%</th><th>h²</th>");
    for (factor, &share) in factors.variance_shares.iter().enumerate() {
        put!(
            *html,
            r#"<tbody><tr class="group"><th colspan="{}"><b>Factor {}</b> {} of the total variance</th></tr>"#,
            factors.count() + 3,
            factor + 1,
            Escaped(&percent(share))
        );
        let members =
            factors.leading_columns(factor).into_iter().filter(|&column| factors.home(column) == Some(factor));
        members.for_each(|column| item(html, factors, &context.column_name(column), column, factor));
        html.push_str("</tbody>");
    }
    put!(*html, "</table></div>{CLOSE_BLOCK}");
}

fn correlations(html: &mut String, factors: &RotatedFactors) {
    let caption = "Posterior means, with half the width of each 90% interval.";
    open_block(html, true, "Correlations between the factors", caption);
    header(html, "Factor", factors.count() - 1, "");
    html.push_str("<tbody>");
    for row in 1..factors.count() {
        put!(*html, "<tr><th>F{}</th>", row + 1);
        for column in 0..row {
            let (mean, sd) = (factors.correlations.mean[(row, column)], factors.correlations.sd[(row, column)]);
            put!(*html, "<td>{} <small>±{}</small></td>", decimal(mean), decimal(REACH * sd));
        }
        put!(*html, "{}</tr>\n", "<td></td>".repeat(factors.count() - 1 - row));
    }
    put!(*html, "</tbody></table></div>{CLOSE_BLOCK}");
}

/// Nothing if the loadings are too many for a table, and so have a figure.
pub(super) fn tables(fit: &Fit, context: &Context<'_>) -> String {
    let mut html = String::new();
    if let Some(factors) = fit.factors().filter(|factors| fit.shape().images.is_none() && fits_a_table(factors)) {
        loadings(&mut html, factors, context);
        if factors.rotation == Rotation::Oblimin && (2..=MOST_CORRELATED).contains(&factors.count()) {
            correlations(&mut html, factors);
        }
    }
    html
}
