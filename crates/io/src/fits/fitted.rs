//! Fitting a file, and writing the fit's folder.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{io, panic, thread};

use super::models::FileModel;
use super::saved::{FIT_FOLDER, SavedFit};
use super::scores::{self, ScoreSample};
use super::summary::{Summary, Timing};
use super::tables;
use crate::error::{AtPath, Error, Result};
use crate::read::{Data, Description, Input, ReadOptions};
use crate::write::{self, OutputFolder};

/// A fit with its input still open, which scoring the rows needs.
pub struct FittedFile {
    saved: SavedFit,
    input: Input,
    timing: Timing,
}

/// What saving a fit came to.
#[derive(Debug)]
pub struct Written {
    /// Where the fit is: as asked, or beside it if a partial fit gave way to an earlier one.
    pub folder: PathBuf,
    /// Where the time went.
    pub timing: Timing,
}

impl FittedFile {
    /// Reads a file or data in memory, tells `on_read` how it was read, and fits `model` to it.
    pub fn new<M: FileModel>(
        model: &M,
        data: impl Into<Data>,
        options: &ReadOptions,
        on_read: impl FnOnce(&Description),
    ) -> Result<Self> {
        let started = Instant::now();
        let options = ReadOptions { values: M::VALUES, ..options.clone() };
        let (input, data, description) = Input::open(data, &options)?.gather_with(M::gather)?;
        on_read(&description);
        let reading = started.elapsed().as_secs_f64();
        let fit = model.fit_gathered(&data, &input)?;
        let summarising = fit.run().summarising_seconds;
        let fitting = started.elapsed().as_secs_f64() - reading - summarising;
        let saved = SavedFit { fit, features: input.features().clone(), description, options };
        Ok(Self { saved, input, timing: Timing { reading, fitting, summarising, writing: 0.0 } })
    }

    /// The input that was fitted, which can be read again for its labels.
    pub fn input(&self) -> &Input {
        &self.input
    }

    /// The fit, as loading its folder would give it.
    pub fn saved(&self) -> &SavedFit {
        &self.saved
    }

    /// Writes the fit's folder, whole or not at all. An earlier fit there is replaced only if `replace`, and
    /// never by a partial one.
    pub fn save(&self, out: &Path, replace: bool) -> Result<Written> {
        self.save_with(out, replace, |_, _| Ok(()))
    }

    /// The same, with more files that `add` writes to the folder that it is given. It also gets some rows' scores,
    /// unless scoring was interrupted or the input has changed. The fit is then saved without them, as partial, and a
    /// change is an error even so.
    pub fn save_with(
        &self,
        out: &Path,
        replace: bool,
        add: impl FnOnce(&Path, Option<&ScoreSample>) -> io::Result<()>,
    ) -> Result<Written> {
        let started = Instant::now();
        OutputFolder::check_spares(out, FIT_FOLDER, &self.input.outline().path)?;
        let mut has_changed = false;
        let mut folder = OutputFolder::create(out, FIT_FOLDER, replace)?;
        let (saved, path) = (&self.saved, folder.path());
        let sample = saved.write_beside(path, out, || {
            let scores = match scores::write_scores(path, saved, &self.input) {
                Err(Error::Interrupted) => None,
                Err(Error::Changed { .. }) => {
                    has_changed = true;
                    None
                }
                scores => Some(scores?),
            };
            add(path, scores.as_ref()).at(out)?;
            Ok(scores)
        })?;
        let timing = Timing { writing: started.elapsed().as_secs_f64(), ..self.timing };
        let summary = Summary::new(saved, timing, sample.as_ref(), folder.files()?);
        let beside = (saved.fit.run().partial || sample.is_none()).then(|| folder.give_way("partial")).flatten();
        folder.commit(&summary)?;
        let folder = beside.unwrap_or_else(|| out.to_owned());
        if has_changed {
            let problem = format!(
                "it changed during the fit, so the fit is saved in {} without scores. `stickbreak project` gives them",
                folder.display()
            );
            return Err(Error::file(&saved.description.path, problem));
        }
        Ok(Written { folder, timing })
    }
}

impl SavedFit {
    /// Writes the files that need no data to `path`, which will become `out`, while `work` runs.
    pub(super) fn write_beside<T>(&self, path: &Path, out: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let others: [&(dyn Fn() -> Result<()> + Sync); 5] = [
            &|| self.write_state(path),
            &|| write::write_draws(&path.join("draws.parquet"), self.fit.draws()),
            &|| tables::write_loadings(&path.join("loadings.parquet"), self),
            &|| tables::write_factors(&path.join("factors.parquet"), self),
            &|| tables::write_patterns(&path.join("patterns.parquet"), &self.fit),
        ];
        // These mostly wait for the disk, so they get threads of their own and leave the pool's to the scores.
        thread::scope(|scope| {
            let writers = others.map(|write| thread::Builder::new().spawn_scoped(scope, write));
            let result = work()?;
            for writer in writers {
                writer.at(out)?.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?;
            }
            Ok(result)
        })
    }
}
