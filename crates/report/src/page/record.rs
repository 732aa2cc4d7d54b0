//! What it takes to repeat a run.

use stickbreak_zoo::{DataShape, Fit, Method, Variant};

use super::remarks;
use crate::Context;
use crate::number::{counted, rounded, whole};
use crate::text::{Escaped, clipped, put};

const LONGEST_COMMAND: usize = 50_000;

/// The size of the data, such as `500 rows × 2 columns`.
pub(super) fn shape(fit: &Fit) -> String {
    let DataShape { images, rows, columns, missing } = fit.shape();
    let size = match images {
        Some(images) => format!("{} of {rows} × {columns}", counted(images, "image")),
        None => format!("{} × {}", counted(rows, "row"), counted(columns, "column")),
    };
    if missing == 0 { size } else { format!("{size}, {}", counted(missing, "missing cell")) }
}

fn facts(fit: &Fit) -> Vec<(&'static str, String)> {
    let (run, draws) = (fit.run(), fit.draws());
    let variant = match run.variant {
        Variant::Adaptive => "adaptive",
        Variant::Basic => "basic",
    };
    let method = match run.method {
        Method::Auto | Method::Gibbs => "Gibbs sampling",
        Method::Nuts => "NUTS",
        Method::Advi => "ADVI",
    };
    let model = format!("{}, {variant}, with {}", fit.question().command(), counted(run.truncation, "component"));
    let mut facts = vec![("Model", model), ("Method", method.into())];
    if let Some(approximation) = &run.approximation {
        let error = approximation.elbo_mcse;
        let elbo = |elbo| ("ELBO", format!("{} ± {}", rounded(elbo, error / 10.0), rounded(error, error / 10.0)));
        facts.extend(approximation.elbo.map(elbo));
        facts.push(("Pareto k", rounded(approximation.pareto_k, 0.01)));
        facts.push(("Draws", whole(draws.chains() * draws.draws_per_chain())));
    } else {
        let (chains, kept) = (counted(draws.chains(), "chain"), whole(draws.draws_per_chain()));
        facts.push(("Draws", format!("{chains} of {kept}, after {}", counted(run.warmup, "warm-up step"))));
    }
    facts.push(("Seed", run.seed.to_string()));
    facts.push(("Version", concat!("stickbreak ", env!("CARGO_PKG_VERSION")).into()));
    facts
}

pub(super) fn render(fit: &Fit, context: &Context<'_>) -> String {
    let mut html = String::from(r#"<div class="wide">"#);
    let command = clipped(context.command, LONGEST_COMMAND);
    if !command.is_empty() {
        // Left to itself, a browser breaks an option after its hyphens.
        let word = |word| format!("<span>{}</span>", Escaped(word));
        let words: Vec<_> = command.split(' ').map(word).collect();
        put!(html, "<pre>{}</pre>\n", words.join(" "));
    }
    html.push_str("<dl>");
    facts(fit).iter().for_each(|(name, value)| put!(html, "<dt>{name}</dt><dd>{value}</dd>"));
    if !context.input_notes.is_empty() {
        html.push_str("<dt>Input</dt><dd>");
        remarks(&mut html, &context.input_notes.lines().map(str::trim).collect::<Vec<_>>());
        html.push_str("</dd>");
    }
    html + "</dl></div>\n"
}
