//! A fit's page and figures.

use std::path::Path;
use std::{fs, io};

use stickbreak_io::{SavedFit, ScoreSample};
use stickbreak_report::{Context, Labels, Report};

pub(crate) const PAGE: &str = "report.html";

/// Adds the page and `figures/` to a fit's folder.
pub(crate) fn write(folder: &Path, saved: &SavedFit, sample: Option<&ScoreSample>, command: &str) -> io::Result<()> {
    let description = saved.description();
    let columns = sample.iter().flat_map(|sample| &sample.labels);
    let labels: Vec<_> = columns.map(|(name, cells)| Labels { name, cells: cells.iter().collect() }).collect();
    let context = Context {
        source: &description.path.file_name().map_or(description.path.as_path(), Path::new).to_string_lossy(),
        columns: &saved.features().names().collect::<Vec<_>>(),
        scores: sample.map(|sample| sample.scores.view()),
        labels: &labels,
        first_image: sample.map_or(&[], |sample| &sample.first_row),
        misfits: Default::default(),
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
