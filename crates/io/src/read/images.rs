//! A folder of images, as a stack of grey levels.

use std::path::{Path, PathBuf};

use image::{DynamicImage, ImageDecoder, ImageReader};
use rayon::prelude::*;

use super::frame::Visit;
use super::source::{self, Carry, Outline, Source};
use crate::error::{AtPath, Error, Place, Result};
use crate::table::{Block, Features, Texts};
use crate::{limits, words};

pub(super) struct Images {
    outline: Outline,
    files: Vec<PathBuf>,
    first: Format,
}

/// What all images of a stack must share.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Format {
    shape: [usize; 2],
    bits: u16,
}

impl Format {
    fn of(decoder: &impl ImageDecoder) -> Self {
        let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
        Self {
            shape: [height as usize, width as usize],
            bits: colour.bits_per_pixel() / u16::from(colour.channel_count()),
        }
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} x {} with {}-bit levels", self.shape[0], self.shape[1], self.bits)
    }
}

impl Images {
    /// `files` is not empty. `skipped` counts the folder's other files.
    pub(super) fn open(path: &Path, files: Vec<PathBuf>, skipped: usize) -> Result<Self> {
        let (first, has_colour) =
            decoder(&files[0]).map(|image| (Format::of(&image), image.color_type().has_color()))?;
        limits::check_pixels(&files[0], first.shape)?;
        let format = if files[0] == path { "an image" } else { "a folder of images" };
        let mut outline = Outline::new(path, format.to_owned(), Features::Pixels(first.shape), Some(files.len()));
        if files[0] != path && files.iter().any(|file| file.parent() != Some(path)) {
            outline.labels.push("folder".to_owned());
        }
        outline.labels.push("file".to_owned());
        outline.notes.extend(has_colour.then(|| "Colours are turned into grey levels.".to_owned()));
        outline
            .notes
            .extend((skipped > 0).then(|| format!("Skipped {} of other kinds.", words::count(skipped, "file"))));
        Ok(Self { outline, files, first })
    }

    fn decode(&self, file: &Path, pixels: &mut [f64]) -> Result<()> {
        let decoder = decoder(file)?;
        let format = Format::of(&decoder);
        if format != self.first {
            let first = self.files[0].display();
            return Err(Error::file(
                file,
                format!("it is {format}, but {first} is {}. A stack's images must match", self.first),
            ));
        }
        fn widen<T: Into<f64>>(levels: Vec<T>, pixels: &mut [f64]) {
            pixels.iter_mut().zip(levels).for_each(|(pixel, level)| *pixel = level.into());
        }
        let image = DynamicImage::from_decoder(decoder).map_err(|error| unreadable(file, &error))?;
        match format.bits {
            8 => widen(image.into_luma8().into_raw(), pixels),
            16 => widen(image.into_luma16().into_raw(), pixels),
            _ => widen(image.to_luma32f().into_raw(), pixels),
        }
        Ok(())
    }

    fn labels(&self, files: &[PathBuf]) -> Vec<Texts> {
        let names = files.iter().map(|file| file.file_name().unwrap_or_default().to_string_lossy()).collect();
        if self.outline.labels.len() == 1 {
            return vec![names];
        }
        let folders = files.iter().map(|file| {
            let folder = file.parent().and_then(|folder| folder.strip_prefix(&self.outline.path).ok());
            folder.map(Path::to_string_lossy).unwrap_or_default()
        });
        vec![folders.collect(), names]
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
        self.files.chunks(step).try_for_each(|files| {
            let mut cells = vec![0.0; files.len() * width];
            let images = cells.par_chunks_mut(width).zip(files);
            if let Some(error) = images.find_map_first(|(pixels, file)| self.decode(file, pixels).err()) {
                return Err(error);
            }
            let labels = if carry == Carry::Nothing { Vec::new() } else { self.labels(files) };
            visit(Block { values: source::matrix(&self.outline.path, files.len(), width, cells)?, labels })
        })
    }

    fn locate(&self, image: usize, pixel: usize) -> Place {
        let width = self.first.shape[1];
        Place::new(&self.files[image], format!("row {}, column {}", pixel / width + 1, pixel % width + 1))
    }
}

fn decoder(file: &Path) -> Result<impl ImageDecoder> {
    let reader = ImageReader::open(file).and_then(ImageReader::with_guessed_format).at(file)?;
    reader.into_decoder().map_err(|error| unreadable(file, &error))
}

fn unreadable(file: &Path, error: &image::ImageError) -> Error {
    Error::file(file, format!("not a readable image: {error}"))
}
