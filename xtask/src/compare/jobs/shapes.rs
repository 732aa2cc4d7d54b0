//! Every command and its library call, on tables of very different shapes, with no rival.

use std::fs;
use std::path::Path;

use anyhow::Result;
use stickbreak_io::{FileModel, FittedFile, ReadOptions, SavedFit};
use stickbreak_zoo::{BayesianPca, Control, Estimator, Factorization};

use super::inputs::{Kind, make_input};
use crate::compare::bench::{Bench, Stages, timed};
use crate::compare::section::{Section, Table, number, times};

/// Held fixed, so that the work of a sweep depends on the shape alone.
const MAX_DIMENSIONS: usize = 10;
const SIDE: usize = 128;
const THREAD_SWEEPS: usize = 20;

const SHAPES: [(Kind, usize, usize); 6] = [
    (Kind::Complete, 50, 10),
    (Kind::Complete, 100_000, 50),
    (Kind::Complete, 100, 20_000),
    (Kind::Gaps(30), 2000, 500),
    (Kind::SparseCounts, 5000, 2000),
    (Kind::Images(SIDE), 500, SIDE * SIDE),
];

struct Tables {
    fits: Table,
    uses: Table,
}

pub(super) fn run(bench: &Bench, section: &mut Section) -> Result<()> {
    let stages = ["Reading", "Fitting", "Summarising", "Writing"];
    let totals = ["Command", "Library", "Peak MB"];
    let mut tables = Tables {
        fits: Table::new(["Input", "Fit"].into_iter().chain(stages).chain(totals)),
        uses: Table::new(["Input", "Fit", "`impute`", "`project`", "`simulate`", "`export`"]),
    };
    for (kind, rows, columns) in SHAPES {
        let rows = bench.sized(if bench.arguments.tenfold { 10 * rows } else { rows }, 20);
        let (input, name) = make_input(bench, kind, (rows, columns))?;
        eprintln!("  {name}");
        if kind != Kind::SparseCounts {
            time_model(bench, &mut tables, BayesianPca::new(), "pca", &input, &name)?;
        }
        if matches!(kind, Kind::SparseCounts | Kind::Images(_)) {
            time_model(bench, &mut tables, Factorization::new(), "factorize", &input, &name)?;
        }
    }
    if bench.arguments.tenfold {
        section.name.push_str("-tenfold");
    }
    section.tables = vec![tables.fits, tables.uses];
    section.notes.push(format!("Each of four chains made {} sweeps.", bench.arguments.sweeps / 2 * 2));
    Ok(())
}

/// What the other threads add: to four chains, and where there is no other chain for them to take.
pub(super) fn threads(bench: &Bench, section: &mut Section) -> Result<()> {
    let half = bench.sized(THREAD_SWEEPS / 2, 4);
    let runs = [
        format!("--warmup {half} --draws {half}"),
        format!("--warmup {} --draws {0} --chains 1", 2 * half),
        format!("--method advi --budget {} --draws 8", 4 * half),
    ];
    let mut table = Table::new(["Input", "Fit", "Four chains", "One chain", "ADVI"]);
    // The first two are over in a moment, whatever the threads, and the images are one more wide table.
    for &(kind, rows, columns) in &SHAPES[2..5] {
        let (input, name) = make_input(bench, kind, (bench.sized(rows, 20), columns))?;
        let command = if kind == Kind::SparseCounts { "factorize" } else { "pca" };
        let mut row = vec![name, format!("`{command}`")];
        for options in &runs {
            let words = format!("{command} --max-dimensions {MAX_DIMENSIONS} {options}");
            let [alone, together] = [1, bench.threads()].map(|threads| bench.fit(&words, &input, threads));
            row.push(times(alone?.0.seconds / together?.0.seconds));
        }
        table.row(row);
    }
    section.tables.push(table);
    Ok(())
}

fn time_model<Options: Default>(
    bench: &Bench,
    tables: &mut Tables,
    model: Estimator<Options>,
    command: &str,
    input: &Path,
    name: &str,
) -> Result<()>
where
    Estimator<Options>: FileModel,
{
    let half = bench.arguments.sweeps as usize / 2;
    let words = format!("{command} --max-dimensions {MAX_DIMENSIONS} --warmup {half} --draws {half}");
    let model = model.max_dimensions(MAX_DIMENSIONS).warmup(half).draws(half);
    let folder = bench.scratch("fit");

    let (_, library) = timed(|| FittedFile::new(&model, input, &ReadOptions::default(), |_| ())?.save(&folder, true))?;
    let (process, fitted) = bench.fit(&words, input, bench.threads())?;
    let Stages { reading, fitting, summarising, writing } = fitted.timing;
    let seconds = [reading, fitting, summarising, writing, process.seconds, library].map(|time| format!("{time:.3}"));
    let labels = [name.to_owned(), format!("`{command}`")];
    tables.fits.row(labels.clone().into_iter().chain(seconds).chain([number(process.megabytes)]));
    tables.uses.row(labels.into_iter().chain(time_uses(bench, &folder, input)?));
    Ok(())
}

/// The seconds of each command that starts from a saved fit, and in brackets those of its library call.
fn time_uses(bench: &Bench, folder: &Path, input: &Path) -> Result<[String; 4]> {
    let (table, store, options) = (bench.scratch("out.parquet"), bench.scratch("out.zarr"), ReadOptions::default());
    let both = |command: &str, paths: &[&Path], out: &Path, call: &dyn Fn(SavedFit) -> stickbreak_io::Result<()>| {
        let process = bench.command(command, paths, out, bench.threads())?;
        let remove = || if out.is_dir() { fs::remove_dir_all(out) } else { fs::remove_file(out) };
        remove()?;
        let ((), library) = timed(|| call(SavedFit::load(folder)?))?;
        remove()?;
        anyhow::Ok(format!("{:.3} ({library:.3})", process.seconds))
    };
    let impute = |saved: SavedFit| saved.open(input, &options)?.impute(&table, None).map(drop);
    let project = |saved: SavedFit| saved.open(input, &options)?.project(&table).map(drop);
    let simulate = |saved: SavedFit| saved.simulate(&table, saved.description().rows, 1, &Control::default());
    let projects = SavedFit::load(folder)?.check_projects().is_ok();
    Ok([
        both("impute", &[folder, input], &table, &impute)?,
        if projects { both("project", &[folder, input], &table, &project)? } else { String::new() },
        both("simulate", &[folder], &table, &simulate)?,
        both("export", &[folder], &store, &|saved| saved.export(&store, false))?,
    ])
}
