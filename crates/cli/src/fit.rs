//! `factorize` and `pca`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use stickbreak_io::{FIT_FOLDER, FileModel, FittedFile, OutputFolder, ReadOptions, Written};
use stickbreak_zoo::Estimator;

use crate::args::FitArgs;
use crate::progress::Meter;
use crate::summary::Readable;
use crate::{Context, Status, console, report};

/// Where a fit's data come from and its results go.
pub(crate) struct Job<'a> {
    pub(crate) input: &'a Path,
    pub(crate) options: ReadOptions,
    pub(crate) out: &'a Path,
    pub(crate) replace: bool,
    /// The arguments that repeat the run.
    pub(crate) arguments: Vec<String>,
}

pub(crate) fn command<Options>(
    model: Estimator<Options>,
    arguments: &FitArgs,
    options: ReadOptions,
    context: &Context,
) -> Result<Status>
where
    Estimator<Options>: FileModel,
{
    let out = &arguments.out;
    let typed = context.typed.clone();
    let job = Job { input: &arguments.input.path, options, out, replace: context.force, arguments: typed };
    let (status, folder) = run(model, job, context)?;
    if context.console.json {
        console::print(saved_summary(&folder)?.trim_end())?;
    }
    Ok(status)
}

/// Fits and saves, and prints the readable summary unless JSON was asked for. Also returns the fit's folder.
pub(crate) fn run<Options>(mut model: Estimator<Options>, job: Job<'_>, context: &Context) -> Result<(Status, PathBuf)>
where
    Estimator<Options>: FileModel,
{
    let Context { console, interrupt, .. } = context;
    OutputFolder::check(job.out, FIT_FOLDER, job.replace)?;
    OutputFolder::check_spares(job.out, FIT_FOLDER, job.input)?;
    let meter = Meter::start(*console, "Reading");
    model.settings.control = meter.watch(interrupt.control());
    model.settings.on_answer = meter.listener(*console);
    let fitted = FittedFile::new(&model, job.input, &interrupt.watch(job.options), |description| {
        interrupt.wait_for_draws();
        meter.suspend(|| console.note(description));
        meter.step("Fitting");
    })?;
    meter.step("Writing");
    let mut discounted = Vec::new();
    let command = format!("stickbreak {}", shlex::try_join(job.arguments.iter().map(String::as_str))?);
    let Written { folder, timing } = fitted.save_with(job.out, job.replace, |folder, scores| {
        if scores.is_none() && interrupt.is_raised() {
            meter.suspend(|| {
                console.warning("interrupted, so the rows' scores are not saved. `stickbreak project` gives them")
            });
        }
        discounted.extend(scores.into_iter().flat_map(|scores| scores.misfits.notes(fitted.saved().features())));
        report::write(folder, fitted.saved(), scores, &command)
    })?;
    drop(meter);

    let fit = fitted.saved().fit();
    fit.notes().iter().chain(&discounted).for_each(|note| console.note(note));
    if !console.json {
        console::print(Readable { saved: fitted.saved(), timing, out: &folder })?;
    }
    fit.warnings().iter().for_each(|warning| console.warning(warning));
    if folder != job.out {
        console.warning(format_args!("the earlier fit stays in {}, since this one is partial", job.out.display()));
    }
    let status = match (interrupt.is_raised(), fit.is_finished()) {
        (true, _) => Status::Interrupted,
        (false, true) => Status::Done,
        (false, false) => Status::NotConverged,
    };
    Ok((status, folder))
}

pub(crate) fn saved_summary(out: &Path) -> std::io::Result<String> {
    fs::read_to_string(out.join(FIT_FOLDER.marker))
}
