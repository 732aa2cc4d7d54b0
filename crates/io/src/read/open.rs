//! Telling one kind of input from another.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::array::Array;
use super::arrow::{ArrowFrame, Batches};
use super::data::{Data, Held};
use super::frame::Frame;
use super::lent::Lent;
use super::npy::Npy;
use super::options::{Expected, LongColumns, ReadOptions};
use super::source::Source;
use super::sparse::{self, Sparse, SparseMatrix};
use super::text::{Text, TextFrame};
use super::transposed::Transposed;
use super::wide::Wide;
use super::{input, long};
use crate::error::{AtPath, Error, Result};
use crate::{limits, words, write};

const PARQUET: [&str; 3] = ["parquet", "pq", "parq"];
const IMAGES: [&str; 10] = ["png", "jpg", "jpeg", "tif", "tiff", "bmp", "pgm", "ppm", "pbm", "pnm"];
const WORKBOOKS: [&str; 5] = ["xlsx", "xlsm", "xlsb", "xls", "ods"];
/// Files that people may expect to work, and that would only give a puzzling error as text.
const UNSUPPORTED: [&str; 13] =
    ["zip", "zst", "bz2", "xz", "tar", "tgz", "json", "feather", "arrow", "rds", "sav", "dta", "mat"];

/// The result of a reader that is behind a cargo feature, or else an error that names the feature.
macro_rules! with_feature {
    ($feature:literal, $path:expr, $result:expr) => {{
        #[cfg(feature = $feature)]
        let result = $result;
        #[cfg(not(feature = $feature))]
        let result = Err(Error::file($path, concat!("reading it needs the `", $feature, "` feature of stickbreak-io")));
        result
    }};
}

enum Opened {
    Frame(Box<dyn Frame>),
    Source(Box<dyn Source>),
    /// With what kind of file it was.
    Sparse(SparseMatrix, &'static str),
}

pub(super) fn source(data: Data, options: &ReadOptions, expected: Option<Expected<'_>>) -> Result<Box<dyn Source>> {
    let path = data.path.as_path();
    let opened = match data.held {
        None => open(path, options)?,
        Some(Held::Array(values)) => Opened::Source(Box::new(Array::new(path, values)?)),
        Some(Held::Lent(array)) => Opened::Source(Box::new(Lent::new(path, array)?)),
        Some(Held::Sparse(matrix)) => Opened::Sparse(*matrix, "a sparse matrix in memory"),
        Some(Held::Batches(batches)) => {
            Opened::Frame(Box::new(ArrowFrame::open(path, Box::new(Batches::new(path, batches)?), options)?))
        }
    };
    let source = match opened {
        Opened::Sparse(matrix, format) => Box::new(Sparse::new(path, format, matrix, options)?),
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
        // A long or a sparse table is transposed by exchanging its keys.
        None if options.transpose && source.rearranged().is_none() && source.sparse().is_none() => {
            Box::new(Transposed::new(source, options)?)
        }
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
        _ => Err(Error::file(path, "a Parquet or text table is needed here")),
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
    File::open(path).and_then(|file| file.take(16).read_to_end(&mut magic)).at(path)?;
    let inner = write::extension(path);
    let is_workbook = magic.starts_with(b"\xd0\xcf\x11\xe0") || magic.starts_with(b"PK\x03\x04");
    let is_hdf5 = magic.starts_with(b"\x89HDF") || has_extension(path, &["h5", "h5ad", "hdf5"]);
    for (is_given, applies, problem) in [
        (options.sheet.is_some(), is_workbook, "--sheet is for a workbook"),
        (options.layer.is_some(), is_hdf5, "--layer is for an .h5ad file"),
    ] {
        if is_given && !applies {
            return Err(Error::file(path, problem));
        }
    }
    if has_extension(path, &["npy"]) || magic.starts_with(b"\x93NUMPY") {
        Ok(Opened::Source(Box::new(Npy::open(path)?)))
    } else if has_extension(path, &PARQUET) || magic.starts_with(b"PAR1\x15") {
        open_parquet(path, vec![path.to_owned()], options)
    } else if has_extension(path, &IMAGES) {
        open_images(path, vec![path.to_owned()], 0)
    } else if has_extension(path, &["npz"]) {
        with_feature!("npz", path, Ok(Opened::Sparse(sparse::npz::read(path)?, "an .npz file")))
    } else if is_hdf5 {
        with_feature!(
            "hdf5",
            path,
            sparse::hdf5::read(path, options).map(|(matrix, kind)| Opened::Sparse(matrix, kind))
        )
    } else if inner == "mtx" || magic.starts_with(sparse::market::BANNER) {
        Ok(Opened::Sparse(sparse::market::read(path, options)?, "a Matrix Market file"))
    } else if UNSUPPORTED.contains(&inner.as_str()) {
        Err(Error::file(path, "this kind of file is not read. Unpack it, or save it as Parquet, CSV or TSV"))
    } else if is_workbook || (has_extension(path, &WORKBOOKS) && inner != "xls") {
        // Many programs save text under the name `.xls`.
        with_feature!("workbooks", path, open_text(super::workbook::open(path, options)?, options))
    } else if ["npy", "h5ad", "h5"]
        .iter()
        .chain(&PARQUET)
        .chain(&WORKBOOKS)
        .any(|own| has_extension(path, &["gz"]) && *own == inner)
    {
        Err(Error::file(path, "only text is read from gzip. Unpack it first"))
    } else {
        open_text(Text::file(path, &options.dialect)?, options)
    }
}

fn open_text(text: Text, options: &ReadOptions) -> Result<Opened> {
    Ok(Opened::Frame(Box::new(TextFrame::open(text, options)?)))
}

fn open_folder(path: &Path, options: &ReadOptions) -> Result<Opened> {
    let files = list_files(path)?;
    let matrices: Vec<_> = files.iter().filter(|file| sparse::tenx::prefix(file).is_some()).collect();
    if !matrices.is_empty() {
        return Ok(Opened::Sparse(sparse::tenx::read(path, &matrices, options)?, "a 10x folder"));
    }
    let total = files.len();
    let (tables, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| has_extension(file, &PARQUET));
    let images: Vec<_> = others.into_iter().filter(|file| has_extension(file, &IMAGES)).collect();
    if images.len() > tables.len() {
        let skipped = total - images.len();
        open_images(path, images, skipped)
    } else if tables.is_empty() {
        Err(Error::file(
            path,
            "the folder has no Parquet files, no 10x matrix.mtx, and no PNG, JPEG, TIFF, BMP or PNM images",
        ))
    } else if let Some(format) = logged_format(path, &tables) {
        let advice = "Export its current rows to plain Parquet, or read it in Python and pass the table";
        Err(Error::file(path, format!("it is part of {format} table, whose files include deleted rows. {advice}")))
    } else {
        open_parquet(path, tables, options)
    }
}

/// The format of a table that keeps a log of which files count, if these files belong to one.
fn logged_format(folder: &Path, files: &[PathBuf]) -> Option<&'static str> {
    let whole = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
    // The folder may be one partition of such a table, or its `data`, or may have such a table in it.
    let is_inner =
        |part: &&Path| part.file_name().is_some_and(|name| name == "data" || name.to_string_lossy().contains('='));
    let above = whole.ancestors().take_while(is_inner).filter_map(Path::parent);
    let within = files.iter().flat_map(|file| file.ancestors().skip(1).take_while(|part| part.starts_with(folder)));
    above.chain(within).collect::<BTreeSet<_>>().into_iter().find_map(|root| {
        let mut metadata = fs::read_dir(root.join("metadata")).into_iter().flatten().flatten();
        if root.join("_delta_log").is_dir() {
            Some("a Delta Lake")
        } else if root.join(".hoodie").is_dir() {
            Some("a Hudi")
        } else {
            metadata.any(|entry| entry.file_name().to_string_lossy().contains(".metadata.json")).then_some("an Iceberg")
        }
    })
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

#[cfg_attr(not(feature = "parquet"), expect(unused_variables, reason = "there is only the error"))]
fn open_parquet(path: &Path, files: Vec<PathBuf>, options: &ReadOptions) -> Result<Opened> {
    with_feature!("parquet", path, {
        let parts = Box::new(super::parquet::ParquetFiles::open(path, files)?);
        Ok(Opened::Frame(Box::new(ArrowFrame::open(path, parts, options)?)))
    })
}

#[cfg_attr(not(feature = "images"), expect(unused_variables, reason = "there is only the error"))]
fn open_images(path: &Path, files: Vec<PathBuf>, skipped: usize) -> Result<Opened> {
    with_feature!("images", path, Ok(Opened::Source(Box::new(super::images::Images::open(path, files, skipped)?))))
}
