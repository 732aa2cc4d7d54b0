//! Fitting a file, and writing the fit's folder.

use std::path::Path;
use std::time::Instant;

use super::models::FileModel;
use super::saved::{FIT_FOLDER, SavedFit};
use super::summary::{Summary, Timing};
use super::tables::{self, ScoreSample};
use crate::error::{Error, Result};
use crate::read::{Description, Input, ReadOptions};
use crate::write::{self, OutputFolder};

/// A fit with its input still open, which scoring the rows needs.
pub struct FittedFile {
    saved: SavedFit,
    input: Input,
    timing: Timing,
}

/// A fit's folder, complete but for `summary.json` and not yet in place. More files may be added to it.
pub struct FitDraft<'a> {
    fitted: &'a FittedFile,
    folder: OutputFolder,
    scores: Option<ScoreSample>,
    started: Instant,
}

impl FittedFile {
    /// Reads a file, tells `on_read` how it was read, and fits `model` to it.
    pub fn new<M: FileModel>(
        model: &M,
        path: &Path,
        options: &ReadOptions,
        on_read: impl FnOnce(&Description),
    ) -> Result<Self> {
        let started = Instant::now();
        let options = ReadOptions { values: M::VALUES, ..options.clone() };
        let input = Input::open(path, &options)?;
        let (data, description) = M::gather(&input)?;
        on_read(&description);
        let reading = started.elapsed().as_secs_f64();
        let fit = model.fit_gathered(&data).map_err(Error::model(path))?;
        let summarising = fit.run().summarising_seconds;
        let fitting = started.elapsed().as_secs_f64() - reading - summarising;
        let saved = SavedFit { fit, features: input.features().clone(), description, options };
        Ok(Self { saved, input, timing: Timing { reading, fitting, summarising, writing: 0.0 } })
    }

    /// The fit, as loading its folder would give it.
    pub fn saved(&self) -> &SavedFit {
        &self.saved
    }

    /// Writes the fit's folder, whole or not at all. An earlier fit there is replaced only if `replace`.
    pub fn save(&self, out: &Path, replace: bool) -> Result<Timing> {
        self.draft(out, replace)?.commit()
    }

    /// Writes the folder's files under a hidden name. After an interrupt, the scores are left out.
    pub fn draft(&self, out: &Path, replace: bool) -> Result<FitDraft<'_>> {
        let started = Instant::now();
        let folder = OutputFolder::create(out, FIT_FOLDER, replace)?;
        let (saved, path) = (&self.saved, folder.path());
        let (scores, (state, (draws, components))) = rayon::join(
            || tables::write_scores(&path.join("scores.parquet"), saved, &self.input),
            || {
                let draws = || write::write_draws(&path.join("draws.parquet"), saved.fit.draws());
                rayon::join(|| saved.write_state(path), || rayon::join(draws, || tables::write_components(path, saved)))
            },
        );
        state.and(draws).and(components)?;
        let scores = match scores {
            Err(Error::Interrupted) => None,
            scores => Some(scores?),
        };
        Ok(FitDraft { fitted: self, folder, scores, started })
    }
}

impl FitDraft<'_> {
    /// Where the folder's files are for now.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Some of the rows' scores and labels, for a plot. `None` if scoring was interrupted.
    pub fn scores(&self) -> Option<&ScoreSample> {
        self.scores.as_ref()
    }

    /// Writes `summary.json` and puts the folder in place.
    pub fn commit(self) -> Result<Timing> {
        let timing = Timing { writing: self.started.elapsed().as_secs_f64(), ..self.fitted.timing };
        let summary = Summary::new(&self.fitted.saved, timing, self.scores.is_some(), self.folder.files()?);
        self.folder.commit(&summary)?;
        Ok(timing)
    }
}
