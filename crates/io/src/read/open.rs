//! Telling one kind of input from another.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::frame::Frame;
use super::npy::Npy;
use super::options::{Expected, LongColumns, ReadOptions};
use super::source::Source;
use super::text::TextFrame;
use super::transposed::Transposed;
use super::wide::Wide;
use super::{input, long};
use crate::error::{AtPath, Error, Result};
use crate::{limits, words};

const PARQUET: [&str; 3] = ["parquet", "pq", "parq"];
const IMAGES: [&str; 10] = ["png", "jpg", "jpeg", "tif", "tiff", "bmp", "pgm", "ppm", "pbm", "pnm"];
/// Files that people may expect to work, and that would only give a puzzling error as text.
const UNSUPPORTED: [&str; 14] =
    ["xlsx", "xls", "ods", "npz", "gz", "zip", "zst", "json", "h5", "h5ad", "feather", "arrow", "rds", "mtx"];

enum Opened {
    Frame(Box<dyn Frame>),
    Source(Box<dyn Source>),
}

pub(super) fn source(path: &Path, options: &ReadOptions, expected: Option<Expected<'_>>) -> Result<Box<dyn Source>> {
    let source = match open(path, options)? {
        Opened::Frame(frame) => match long::Keys::find(path, frame.schema(), options, expected)? {
            Some(keys) => long::open(path, frame, keys, options)?,
            None => Box::new(Wide::new(path, frame, options, expected.filter(|_| !options.transpose))?),
        },
        Opened::Source(source) => {
            let names_columns =
                [&options.columns, &options.exclude, &options.labels].iter().any(|names| !names.is_empty());
            if names_columns || options.long != LongColumns::default() {
                return Err(Error::file(path, "it has no named columns, so options that name columns do not apply"));
            }
            source
        }
    };
    if source.outline().rows == Some(0) || source.outline().features.is_empty() {
        return Err(input::no_rows(path));
    }
    if options.histogram.is_some() && source.reduced().is_none() {
        return Err(Error::file(path, "--histogram is for a reduced stack, with the columns row, col, sum and count"));
    }
    let source = match source.outline().image_shape {
        Some(_) if options.transpose => {
            return Err(Error::file(path, "--transpose is for a table, and this is a stack"));
        }
        // A long table is transposed by exchanging its keys.
        None if options.transpose && source.rearranged().is_none() => Box::new(Transposed::new(source, options)?),
        _ => source,
    };
    if let Some(shape) = options.shape {
        check_shape(path, shape, source.as_ref())?;
    }
    Ok(source)
}

/// Opens a file or folder that must have named columns.
pub(super) fn frame(path: &Path, options: &ReadOptions) -> Result<Box<dyn Frame>> {
    match open(path, options)? {
        Opened::Frame(frame) => Ok(frame),
        Opened::Source(_) => Err(Error::file(path, "a Parquet or text table is needed here")),
    }
}

fn check_shape(path: &Path, shape @ [height, width]: [usize; 2], source: &dyn Source) -> Result<()> {
    limits::check_pixels(path, shape)?;
    let outline = source.outline();
    let found = match outline.image_shape {
        Some(own) if own != shape => format!("its images are {} x {}", own[0], own[1]),
        None if outline.features.len() != height * width => {
            format!(
                "it has {}. Choose the pixels with --columns or --exclude",
                words::count(outline.features.len(), "numeric column")
            )
        }
        _ => return Ok(()),
    };
    Err(Error::file(path, format!("--shape {height}x{width} needs {} pixels, but {found}", height * width)))
}

fn open(path: &Path, options: &ReadOptions) -> Result<Opened> {
    let metadata = fs::metadata(path).at(path)?;
    if metadata.is_dir() {
        return open_folder(path, options);
    }
    if !metadata.is_file() {
        return Err(Error::file(
            path,
            "the input is read more than once, so it must be a file or a folder, not a pipe",
        ));
    }
    let mut magic = Vec::new();
    File::open(path).and_then(|file| file.take(6).read_to_end(&mut magic)).at(path)?;
    if has_extension(path, &["npy"]) || magic == b"\x93NUMPY" {
        Ok(Opened::Source(Box::new(Npy::open(path)?)))
    } else if has_extension(path, &PARQUET) || magic.starts_with(b"PAR1\x15") {
        open_parquet(path, vec![path.to_owned()], options)
    } else if has_extension(path, &IMAGES) {
        open_images(path, vec![path.to_owned()], 0)
    } else if has_extension(path, &UNSUPPORTED) || magic.starts_with(b"PK\x03\x04") {
        Err(Error::file(path, "this kind of file is not read. Save it as Parquet, CSV, TSV or .npy, uncompressed"))
    } else {
        Ok(Opened::Frame(Box::new(TextFrame::open(path, options)?)))
    }
}

fn open_folder(path: &Path, options: &ReadOptions) -> Result<Opened> {
    let files = list_files(path)?;
    let total = files.len();
    let (tables, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| has_extension(file, &PARQUET));
    let images: Vec<_> = others.into_iter().filter(|file| has_extension(file, &IMAGES)).collect();
    if images.len() > tables.len() {
        let skipped = total - images.len();
        open_images(path, images, skipped)
    } else if tables.is_empty() {
        Err(Error::file(path, "the folder has no Parquet files and no PNG, JPEG, TIFF, BMP or PNM images"))
    } else {
        open_parquet(path, tables, options)
    }
}

/// The files under a folder in natural order (`2.png` before `10.png`), without hidden files and writers' leftovers.
fn list_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_data = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        // Cameras name photographs `_DSC0001.JPG`, and a partition key may start with an underscore too.
        let is_leftover = name.starts_with('_') && !name.contains('=') && !has_extension(entry.path(), &IMAGES);
        entry.depth() == 0 || !(name.starts_with('.') || is_leftover)
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by(|left, right| {
        let (left, right) = (left.file_name(), right.file_name());
        natord::compare(&left.to_string_lossy(), &right.to_string_lossy()).then_with(|| left.cmp(right))
    });
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_data) {
        let entry = entry.map_err(|error| Error::file(folder, error))?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

#[cfg(feature = "parquet")]
fn open_parquet(path: &Path, files: Vec<PathBuf>, options: &ReadOptions) -> Result<Opened> {
    Ok(Opened::Frame(Box::new(super::parquet::ParquetFrame::open(path, files, options)?)))
}

#[cfg(not(feature = "parquet"))]
fn open_parquet(path: &Path, _: Vec<PathBuf>, _: &ReadOptions) -> Result<Opened> {
    Err(Error::file(path, "reading Parquet needs the `parquet` feature of stickbreak-io"))
}

#[cfg(feature = "images")]
fn open_images(path: &Path, files: Vec<PathBuf>, skipped: usize) -> Result<Opened> {
    Ok(Opened::Source(Box::new(super::images::Images::open(path, files, skipped)?)))
}

#[cfg(not(feature = "images"))]
fn open_images(path: &Path, _: Vec<PathBuf>, _: usize) -> Result<Opened> {
    Err(Error::file(path, "reading images needs the `images` feature of stickbreak-io"))
}
