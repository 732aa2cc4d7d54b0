//! A fit's page and figures.

use std::path::Path;
use std::{fs, io};

use stickbreak_io::{SavedFit, ScoreSample};
use stickbreak_report::{Context, Labels, Misfits, Report, StrayCell, SurprisingRow};

pub(crate) const PAGE: &str = "report.html";

/// Adds the page and `figures/` to a fit's folder.
pub fn write(folder: &Path, saved: &SavedFit, sample: Option<&ScoreSample>, command: &str) -> io::Result<()> {
    let description = saved.description();
    let columns = sample.iter().flat_map(|sample| &sample.labels);
    let labels: Vec<_> = columns.map(|(name, cells)| Labels { name, cells: cells.iter().collect() }).collect();
    let names = sample.map(|ScoreSample { misfits, .. }| {
        let rows = misfits.surprising_rows.few.iter().map(|(_, row)| row.to_string());
        [rows.collect::<Vec<_>>(), misfits.strays.few.iter().map(|(_, (row, _))| row.to_string()).collect()]
    });
    let misfits = sample.zip(names.as_ref());
    let context = Context {
        source: &description.path.file_name().map_or(description.path.as_path(), Path::new).to_string_lossy(),
        columns: &saved.features().names().collect::<Vec<_>>(),
        scores: sample.map(|sample| sample.scores.view()),
        labels: &labels,
        first_image: sample.map_or(&[], |sample| &sample.first_row),
        misfits: misfits.map(|(sample, [rows, cells])| worst(sample, rows, cells)).unwrap_or_default(),
        command,
        input_notes: &description.to_string(),
    };
    let (report, figures) = (Report::new(saved.fit(), &context), folder.join("figures"));
    fs::write(folder.join(PAGE), report.html())?;
    fs::create_dir(&figures)?;
    for figure in report.figures() {
        fs::write(figures.join(format!("{}.svg", figure.name())), figure.svg())?;
    }
    Ok(())
}

/// `rows` and `cells` name the sample's worst rows, and the rows of its worst cells.
fn worst<'a>(sample: &ScoreSample, rows: &'a [String], cells: &'a [String]) -> Misfits<'a> {
    let (surprising, strays) = (&sample.misfits.surprising_rows, &sample.misfits.strays);
    let rows = surprising.few.iter().zip(rows).map(|((surprise, row), name)| SurprisingRow {
        number: row.row_number - 1,
        name,
        surprise: *surprise,
    });
    let cells = strays.few.iter().zip(cells).map(|((_, (_, stray)), row)| StrayCell {
        row,
        column: stray.column,
        value: stray.value,
        expected: stray.expected,
    });
    Misfits {
        surprises: sample.surprises.clone(),
        worst_rows: rows.collect(),
        strays: cells.collect(),
        stray_count: strays.count,
    }
}
