//! A fit's page and figures.

use std::fs;
use std::path::Path;

use anyhow::Result;
use stickbreak_io::{FitDraft, SavedFit};
use stickbreak_report::{Context, Labels, Report};

/// Adds `report.html` and `figures/` to a fit's folder.
pub(crate) fn write(draft: &FitDraft<'_>, saved: &SavedFit, arguments: &[String]) -> Result<()> {
    let (sample, description) = (draft.scores(), saved.description());
    let columns = sample.iter().flat_map(|sample| &sample.labels);
    let labels: Vec<_> = columns.map(|(name, cells)| Labels { name, cells: cells.iter().collect() }).collect();
    let context = Context {
        source: &description.path.file_name().map_or(description.path.as_path(), Path::new).to_string_lossy(),
        columns: &saved.features().names().collect::<Vec<_>>(),
        scores: sample.map(|sample| sample.scores.view()),
        labels: &labels,
        first_image: sample.map_or(&[], |sample| &sample.first_row),
        command: &format!("stickbreak {}", shlex::try_join(arguments.iter().map(String::as_str))?),
        input_notes: &description.to_string(),
    };
    let (report, figures) = (Report::new(saved.fit(), &context), draft.path().join("figures"));
    fs::write(draft.path().join("report.html"), report.html())?;
    fs::create_dir(&figures)?;
    for figure in report.figures() {
        fs::write(figures.join(format!("{}.svg", figure.name())), figure.svg())?;
    }
    Ok(())
}
