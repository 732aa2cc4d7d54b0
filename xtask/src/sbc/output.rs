//! A run as a Markdown table, as JSON and as plots.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use stickbreak_diagnostics::{Band, Calibrated};
use stickbreak_report::{EcdfPanel, ecdf_differences};

use super::verdict::{Outcome, Run};
use super::zoo::PRIORS;

const HEADER: &str =
    "| Case | Size | Method | Quantities | Worst | p-value | Largest gap | Failed | Redrawn | Verdict |
|---|---|---|--:|---|--:|--:|--:|--:|---|";

fn p_value(p: f64) -> String {
    if p < 1e-3 { format!("{p:.0e}") } else { format!("{p:.3}") }
}

fn row(run: &Run, outcome: &Outcome) -> String {
    let Outcome { case, result, .. } = outcome;
    let cells = [
        case.name.clone(),
        case.size.clone(),
        case.method.to_string(),
        result.quantities.len().to_string(),
        result.worst().map(|worst| format!("`{}`", worst.name)).unwrap_or_default(),
        result.worst().map(|worst| p_value(worst.uniformity.p_value)).unwrap_or_default(),
        format!("{:.3}", result.largest_gap()),
        result.failures.len().to_string(),
        result.redraws.to_string(),
        run.verdict(outcome).word().into(),
    ];
    format!("| {} |", cells.join(" | "))
}

fn narrowed_priors() -> String {
    format!(
        "The zoo's priors are narrowed, for simulation and fit alike: intercept and column means N(0, {}), scale \
         Gamma({}, {}),\neffect sds HalfNormal({}), root of the dispersion HalfNormal({}), log noise pooling N({}, {}), \
         log noise level N(0, {}),\nbasic PCA's noise HalfCauchy({}). K is fixed, and columns are neither standardised \
         nor set aside.",
        PRIORS.intercept_sd,
        PRIORS.scale_shape,
        PRIORS.scale_rate,
        PRIORS.effect_scale,
        PRIORS.dispersion_scale,
        PRIORS.pooling_mean,
        PRIORS.pooling_sd,
        PRIORS.noise_level_sd,
        PRIORS.noise_scale,
    )
}

fn is_narrowed(run: &Run) -> bool {
    run.outcomes.iter().any(|outcome| outcome.case.is_narrowed)
}

/// Why a case may have gone wrong: its first failed fit, and how well its worst quantity was thinned.
fn remarks(run: &Run) -> impl Iterator<Item = String> {
    let failures = run.outcomes.iter().filter_map(|Outcome { case, result, .. }| {
        let first = result.failures.first()?;
        Some(format!("{}: simulation {} failed: {}.", case.title(), first.simulation + 1, first.reason))
    });
    failures.chain(run.wrong().filter_map(|Outcome { case, result, .. }| {
        let worst = result.worst()?;
        let (title, name) = (case.title(), &worst.name);
        Some(format!("{title}: the ranked draws of `{name}` have autocorrelation {:.2}.", worst.autocorrelation))
    }))
}

pub(super) fn markdown(run: &Run) -> String {
    let rows: Vec<String> = run.outcomes.iter().map(|outcome| row(run, outcome)).collect();
    let Calibrated { simulations, draws, .. } = run.outcomes[0].result;
    let mut paragraphs = vec![
        format!("{HEADER}\n{}", rows.join("\n")),
        format!(
            "Seed {}; {simulations} simulations a case, each ranked among {draws} draws; {:.0} s. A p-value of {:.1e} or \
             less fails, which is\na false-alarm rate of {}% over all {} judged quantities.",
            run.seed,
            run.outcomes.iter().map(|outcome| outcome.seconds).sum::<f64>(),
            run.level(),
            100.0 * Calibrated::FALSE_ALARM_RATE,
            run.tests(),
        ),
    ];
    paragraphs.extend(is_narrowed(run).then(narrowed_priors));
    paragraphs.extend(remarks(run));
    paragraphs.join("\n\n")
}

pub(super) fn json(run: &Run) -> Result<String> {
    let case = |outcome: &Outcome| {
        let Outcome { case, result, seconds } = outcome;
        json!({
            "name": case.name,
            "method": case.method,
            "size": case.size,
            "verdict": run.verdict(outcome).word().to_lowercase(),
            "largest_gap": result.largest_gap(),
            "seconds": seconds,
            "points": result.test.points(),
            "band": result.test.band(run.level()),
            "calibration": result,
        })
    };
    Ok(serde_json::to_string(&json!({
        "passed": run.wrong().next().is_none(),
        "seed": run.seed,
        "false_alarm_rate": Calibrated::FALSE_ALARM_RATE,
        "level": run.level(),
        "priors": is_narrowed(run).then_some(PRIORS),
        "cases": run.outcomes.iter().map(case).collect::<Vec<_>>(),
    }))?)
}

fn plot(Outcome { case, result, .. }: &Outcome, level: f64) -> String {
    // Every ECDF runs from (0, 0) to (1, 1).
    let closed = |inner: &[f64]| [&[0.0], inner, &[1.0]].concat();
    let (x, Band { lower, upper }) = (closed(&result.test.points()), result.test.band(level));
    let difference = |ecdf: &[f64]| closed(ecdf).iter().zip(&x).map(|(height, x)| height - x).collect::<Vec<_>>();
    let (lower, upper) = (difference(&lower), difference(&upper));
    let curves: Vec<Vec<f64>> =
        result.quantities.iter().map(|quantity| difference(&quantity.uniformity.ecdf)).collect();
    let titled = result.quantities.iter().map(|quantity| quantity.name.as_str()).zip(&curves);
    let panels: Vec<EcdfPanel> = titled
        .map(|(title, difference)| EcdfPanel { title, x: &x, difference, lower: &lower, upper: &upper })
        .collect();
    ecdf_differences(&case.title(), &panels).svg()
}

pub(super) fn save(run: &Run, table: &str, json: &str, folder: &Path) -> Result<()> {
    let write = |name: &str, text: &str| {
        let path = folder.join(name);
        fs::write(&path, format!("{}\n", text.trim_end())).with_context(|| format!("cannot write {}", path.display()))
    };
    write("table.md", table)?;
    write("sbc.json", json)?;
    run.outcomes.iter().try_for_each(|outcome| {
        let name = format!("{}-{}.svg", outcome.case.name, outcome.case.method).to_lowercase();
        write(&name, &plot(outcome, run.level()))
    })
}
