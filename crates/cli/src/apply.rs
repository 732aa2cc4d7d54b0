//! The commands that start from a saved fit.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use stickbreak_io::{Description, Intervals, NewInput, Output, SavedFit, TableWriter};

use crate::args::{ApplyArgs, ExportArgs, ImputeArgs, ProjectArgs, SimulateArgs};
use crate::progress::Meter;
use crate::{Context, Status};

pub(crate) fn impute(arguments: &ImputeArgs, context: &Context) -> Result<Status> {
    let ApplyArgs { fit, out, input } = &arguments.apply;
    let intervals = arguments.intervals.as_deref();
    intervals.into_iter().try_for_each(|file| check_output(file, context))?;
    // Text keeps its own form under its own extension, whatever that is.
    if out.extension() == input.path.extension() { check_replace(out, context) } else { check_output(out, context) }?;
    let saved = load(fit, context)?;
    let meter = Meter::start(context.console, "Imputing");
    let rows = saved.open(&input.path, &context.interrupt.watch(input.options()))?;
    let bounds = intervals.map(Output::from);
    let (description, filled) = match arguments.draws {
        Some(count) => rows.impute_draws(out, count.into(), arguments.seed)?,
        None => rows.impute(out, bounds.as_ref().map(|out| Intervals { out, level: arguments.level }))?,
    };
    drop(meter);

    describe(&rows, &description, context);
    let missing = description.missing;
    if filled < missing {
        context
            .console
            .warning(format_args!("{} gaps are in columns that the fit has no values for", missing - filled));
    }
    let also = intervals.map(|path| format!(" and {}", path.display())).unwrap_or_default();
    let times = arguments.draws.map(|count| format!(", in each of {count} copies")).unwrap_or_default();
    let json = json!({
        "command": "impute", "input": description, "filled": filled, "draws": arguments.draws,
        "out": out.to_string_lossy(), "intervals": intervals.map(Path::to_string_lossy),
    });
    context
        .console
        .result(format_args!("Filled {filled} of {missing} gaps{times}. Wrote {}{also}.", out.display()), &json)?;
    Ok(Status::Done)
}

pub(crate) fn project(arguments: &ProjectArgs, context: &Context) -> Result<Status> {
    let ApplyArgs { fit, out, input } = &arguments.apply;
    check_output(out, context)?;
    let saved = load(fit, context)?;
    let saved = if arguments.whiten { saved.whitened() } else { saved };
    saved.check_projects()?;
    let meter = Meter::start(context.console, "Projecting");
    let rows = saved.open(&input.path, &context.interrupt.watch(input.options()))?;
    let description = rows.project(out)?;
    drop(meter);

    describe(&rows, &description, context);
    let (rows, dimensions) = (description.rows, saved.fit().loadings().ncols());
    let json =
        json!({"command": "project", "input": description, "dimensions": dimensions, "out": out.to_string_lossy()});
    context
        .console
        .result(format_args!("Wrote {rows} x {dimensions} scores, with their sds, to {}.", out.display()), &json)?;
    Ok(Status::Done)
}

pub(crate) fn simulate(SimulateArgs { fit, out, rows, seed }: &SimulateArgs, context: &Context) -> Result<Status> {
    check_output(out, context)?;
    let saved = load(fit, context)?;
    let rows = rows.map_or(saved.description().rows, |rows| rows as usize);
    let meter = Meter::start(context.console, "Simulating");
    saved.simulate(out, rows, *seed, &context.interrupt.control())?;
    drop(meter);

    let unit = if saved.description().image_shape.is_some() { "images" } else { "rows" };
    let json = json!({"command": "simulate", unit: rows, "seed": seed, "out": out.to_string_lossy()});
    context.console.result(format_args!("Wrote simulated {unit} to {}: {rows} in all.", out.display()), &json)?;
    Ok(Status::Done)
}

pub(crate) fn export(ExportArgs { fit, out }: &ExportArgs, context: &Context) -> Result<Status> {
    load(fit, context)?.export(out, context.force)?;
    let words = format!("Wrote {0}. In Python: xarray.open_datatree({0:?}, engine=\"zarr\")", out.display());
    context.console.result(words, &json!({"command": "export", "out": out.to_string_lossy()}))?;
    Ok(Status::Done)
}

fn describe(rows: &NewInput<'_>, description: &Description, context: &Context) {
    context.console.note(description);
    rows.warning().into_iter().for_each(|warning| context.console.warning(warning));
}

fn check_output(file: &Path, context: &Context) -> Result<()> {
    TableWriter::check(file)?;
    check_replace(file, context)
}

fn check_replace(file: &Path, context: &Context) -> Result<()> {
    ensure!(context.force || !file.exists(), "{}: it already exists. Give --force to replace it", file.display());
    Ok(())
}

fn load(folder: &Path, context: &Context) -> Result<SavedFit> {
    let saved = SavedFit::load(folder)?;
    if !saved.fit().is_finished() {
        context.console.warning(format_args!("the fit in {} had not converged", folder.display()));
    }
    Ok(saved)
}
