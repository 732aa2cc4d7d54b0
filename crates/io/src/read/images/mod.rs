//! A folder of images, or the pages of a TIFF file, as a stack of grey levels.

mod page;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::page::{Format, Page, Pages};
use super::frame::Visit;
use super::source::{self, Carry, Outline, Source};
use crate::error::{Error, Place, Result};
use crate::table::{Block, Column, Content, Features, LabelType};
use crate::texts::Texts;
use crate::{limits, words};

const FOLDER: &str = "folder";
const FILE: &str = "file";
const PAGE: &str = "page";

pub(super) struct Images {
    outline: Outline,
    pages: Vec<Page>,
    first: Format,
}

impl Images {
    /// `files` is not empty. `skipped` counts the folder's other files.
    pub(super) fn open(path: &Path, files: Vec<PathBuf>, skipped: usize) -> Result<Self> {
        let is_folder = files[0] != path;
        let has_subfolders = is_folder && files.iter().any(|file| file.parent() != Some(path));
        let pages: Vec<_> = files.into_par_iter().map(Page::all_of).collect();
        let pages: Vec<_> = pages.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let picture = Pages::default().read(&pages[0])?;
        let has_pages = pages.iter().any(|page| page.is_one_of_many);
        let format = match (is_folder, has_pages) {
            (true, _) => "a folder of images",
            (false, true) => "the pages of a TIFF file",
            (false, false) => "an image",
        };
        let first = picture.format();
        let mut outline = Outline::new(path, format.to_owned(), Features::Pixels(first.shape), Some(pages.len()));
        let labels = [(FOLDER, has_subfolders), (FILE, true), (PAGE, has_pages)];
        outline.labels.extend(labels.into_iter().filter(|&(_, is_needed)| is_needed).map(|(name, _)| name.to_owned()));
        outline.notes.extend(picture.has_colour.then(|| "Colours are turned into grey levels.".to_owned()));
        outline
            .notes
            .extend((skipped > 0).then(|| format!("Skipped {} of other kinds.", words::count(skipped, "file"))));
        Ok(Self { outline, pages, first })
    }

    fn decode<'a>(&self, decoder: &mut Pages<'a>, page: &'a Page, pixels: &mut [f64]) -> Result<()> {
        let picture = decoder.read(page)?;
        if picture.format() != self.first {
            let subject = if page.is_one_of_many { format!("page {}", page.number + 1) } else { "it".to_owned() };
            let (own, first) = (picture.format(), &self.pages[0]);
            let problem = format!("{subject} is {own}, but {first} is {}. A stack's images must match", self.first);
            return Err(Error::file(&page.file, problem));
        }
        pixels.copy_from_slice(picture.levels.as_standard_layout().as_slice().unwrap_or_default());
        Ok(())
    }

    fn label(&self, name: &str, Page { file, number, .. }: &Page) -> String {
        let part = match name {
            PAGE => return (number + 1).to_string(),
            FILE => file.file_name().map(Path::new),
            _ => file.parent().and_then(|folder| folder.strip_prefix(&self.outline.path).ok()),
        };
        part.map(Path::to_string_lossy).unwrap_or_default().into_owned()
    }
}

impl Source for Images {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        let width = self.outline.features.len();
        // Enough images to share among threads even when each is large.
        let step = self.outline.rows_per_block().max((limits::MAX_PIXELS / width).min(16));
        self.pages.chunks(step).try_for_each(|pages| {
            let mut cells = vec![0.0; pages.len() * width];
            let images = cells.par_chunks_mut(width).zip(pages);
            let results = images.map_init(Pages::default, |decoder, (pixels, page)| self.decode(decoder, page, pixels));
            results.find_map_first(Result::err).map_or(Ok(()), Err)?;
            let names = self.outline.labels.iter().filter(|_| carry == Carry::Labels);
            let labels: Vec<Texts> =
                names.map(|name| pages.iter().map(|page| self.label(name, page)).collect()).collect();
            visit(Block { values: source::matrix(&self.outline.path, pages.len(), width, cells)?, labels })
        })
    }

    fn label_columns(&self) -> Result<Vec<Column>> {
        let label_type = |name| if name == PAGE { LabelType::Integer } else { LabelType::Text };
        Ok(self.outline.labels.iter().map(|name| Column::new(name, Content::Label(label_type(name)))).collect())
    }

    fn locate(&self, image: usize, pixel: usize) -> Place {
        let (width, Page { file, number, is_one_of_many }) = (self.first.shape[1], &self.pages[image]);
        let page = if *is_one_of_many { format!("page {}, ", number + 1) } else { String::new() };
        Place::new(file, format!("{page}row {}, column {}", pixel / width + 1, pixel % width + 1))
    }
}
