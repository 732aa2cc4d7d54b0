//! A Parquet file or a folder of them, as the parts of an Arrow table.

mod file;
mod splice;
mod unify;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use percent_encoding::percent_decode_str;
use rayon::prelude::*;

use self::file::{Footer, ParquetFile};
use super::arrow::{Columns, Part, Parts};
use super::stamp::Stamp;
use crate::error::{AtArrow, Error, Place, Result};
use crate::table::LabelType;
use crate::texts::Texts;
use crate::words;
use crate::write::{self, Format, Output, Sink};

pub(super) struct ParquetFiles {
    root: PathBuf,
    files: Vec<(PathBuf, Stamp)>,
    rows: Vec<usize>,
    /// Only the first file's is kept, since a folder may have thousands.
    first: Footer,
    /// The keys in the folders' names, and then the stored columns.
    schema: SchemaRef,
    folder_keys: usize,
    /// For each stored column, whether every file encodes it as the same Parquet type.
    is_uniform: Vec<bool>,
}

/// One file, with where each of the table's columns is in it.
struct OpenFile {
    file: ParquetFile,
    rows: usize,
    schema: SchemaRef,
    supplies: Vec<Supply>,
}

#[derive(Clone)]
enum Supply {
    Stored(usize),
    Constant(String),
}

impl ParquetFiles {
    /// `paths` is not empty. `root` is the file itself, or the folder.
    pub(super) fn open(root: &Path, paths: Vec<PathBuf>) -> Result<Self> {
        let files = paths.into_iter().map(|path| Stamp::of(&path).map(|stamp| (path, stamp)));
        let files = files.collect::<Result<Vec<_>>>()?;
        let first = Footer::read(&files[0].0)?;
        let mut fields = first.schema().fields().to_vec();
        let (mut rows, mut is_uniform) = (vec![first.rows], vec![true; fields.len()]);
        for batch in files[1..].chunks(64) {
            let footers: Vec<_> = batch.par_iter().map(|(path, _)| Footer::read(path)).collect();
            for ((path, _), footer) in batch.iter().zip(footers) {
                let footer = footer?;
                rows.push(footer.rows);
                for (root, place) in places(&first, &footer, path, &files[0].0)?.into_iter().enumerate() {
                    is_uniform[root] &= first.parquet_type(root) == footer.parquet_type(place);
                    let (known, own) = (&fields[root], footer.schema().field(place));
                    if known.as_ref() != own {
                        let data_type = unify::common_type(known.data_type(), own.data_type()).ok_or_else(|| {
                            let (name, own, known) = (own.name(), own.data_type(), known.data_type());
                            Error::file(path, format!("its column {name:?} is {own}, but earlier files have {known}"))
                        })?;
                        let is_nullable = known.is_nullable() || own.is_nullable();
                        fields[root] =
                            Arc::new(known.as_ref().clone().with_data_type(data_type).with_nullable(is_nullable));
                    }
                }
            }
        }
        let mut keys = partition_keys(root, &files[0].0);
        keys.retain(|(key, _)| fields.iter().all(|field| field.name() != key));
        let key_field = |(key, _): &(String, String)| {
            let values: Vec<_> = files.iter().map(|(path, _)| key_value(root, path, key)).collect();
            let is_whole = LabelType::of(values.iter().map(String::as_str)) == LabelType::Integer;
            Arc::new(Field::new(key, if is_whole { DataType::Int64 } else { DataType::Utf8 }, true))
        };
        let fields: Vec<_> = keys.iter().map(key_field).chain(fields).collect();
        let schema = Arc::new(Schema::new_with_metadata(fields, first.schema().metadata().clone()));
        Ok(Self { root: root.to_owned(), files, rows, first, schema, folder_keys: keys.len(), is_uniform })
    }

    fn open_file(&self, part: usize) -> Result<OpenFile> {
        let (path, stamp) = &self.files[part];
        stamp.check(path)?;
        let footer = if part == 0 { self.first.clone() } else { Footer::read(path)? };
        let keys = self.schema.fields()[..self.folder_keys].iter();
        let constants = keys.map(|key| Supply::Constant(key_value(&self.root, path, key.name())));
        let stored = places(&self.first, &footer, path, &self.files[0].0)?.into_iter().map(Supply::Stored);
        let (schema, supplies) = (self.schema.clone(), constants.chain(stored).collect());
        Ok(OpenFile { file: ParquetFile::open(path, footer)?, rows: self.rows[part], schema, supplies })
    }
}

/// Where each of the first file's columns is in another file, whose columns may be in another order.
fn places(first: &Footer, other: &Footer, path: &Path, first_path: &Path) -> Result<Vec<usize>> {
    fn names(footer: &Footer) -> impl Iterator<Item = &String> {
        footer.schema().fields().iter().map(|field| field.name())
    }
    if names(first).eq(names(other)) {
        return Ok((0..first.schema().fields().len()).collect());
    }
    let differs = |problem: String| Error::file(path, format!("{problem}, unlike {}", first_path.display()));
    let mut own: HashMap<_, _> = names(other).zip(0..).collect();
    let place = |name| own.remove(name).ok_or_else(|| differs(format!("it has no column {name:?}")));
    let places = names(first).map(place).collect::<Result<_>>()?;
    own.into_keys().min().map_or(Ok(places), |extra| Err(differs(format!("it has a column {extra:?}"))))
}

impl Parts for ParquetFiles {
    fn format(&self) -> String {
        match self.root == self.files[0].0 {
            true => "a Parquet file".to_owned(),
            false => format!("a folder of {}", words::count(self.files.len(), "Parquet file")),
        }
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn rows(&self) -> &[usize] {
        &self.rows
    }

    fn open(&self, part: usize) -> Result<Arc<dyn Part>> {
        Ok(Arc::new(self.open_file(part)?))
    }

    fn place(&self, part: usize, row: usize) -> Place {
        Place::new(&self.files[part].0, format!("row {}", row + 1))
    }

    fn is_key(&self, root: usize) -> bool {
        let keys = || partition_keys(&self.root, &self.files[0].0);
        self.root != self.files[0].0 && keys().iter().any(|(key, _)| key == self.schema.field(root).name())
    }

    fn check_unchanged(&self) -> Result<()> {
        self.files.iter().try_for_each(|(path, stamp)| stamp.check(path))
    }

    fn sink(&self, out: &Output, schema: SchemaRef, changed: &[usize]) -> Result<Box<dyn Sink + '_>> {
        match out.format()? {
            Format::Parquet => Ok(Box::new(splice::Splicer::create(self, out.path(), &schema, changed)?)),
            _ => write::sink(out, schema),
        }
    }
}

impl Part for OpenFile {
    fn read(&self, roots: &[usize], step: usize) -> Result<Columns> {
        let wanted =
            roots.iter().map(|&root| (self.supplies[root].clone(), self.schema.field(root).data_type().clone()));
        let wanted: Vec<_> = wanted.collect();
        let mut stored: Vec<_> = wanted
            .iter()
            .filter_map(|(supply, _)| if let Supply::Stored(place) = supply { Some(*place) } else { None })
            .collect();
        stored.sort_unstable();
        let mut batches = self.file.batches(&stored, step)?;
        let (path, total) = (self.file.path.clone(), self.rows);
        let piece = move |first: usize| {
            let rows = step.min(total - first);
            let arrays = if stored.is_empty() { Vec::new() } else { batches(rows)? };
            let column = |(supply, data_type): &(Supply, DataType)| -> Result<ArrayRef, _> {
                match supply {
                    Supply::Constant(value) => {
                        Texts::from_iter(std::iter::repeat_n(value, rows)).to_array(data_type, rows)
                    }
                    Supply::Stored(place) => match &arrays[stored.partition_point(|own| own < place)] {
                        array if array.data_type() == data_type => Ok(array.clone()),
                        array => {
                            cast_with_options(array, data_type, &CastOptions { safe: false, ..Default::default() })
                        }
                    },
                }
            };
            wanted.iter().map(column).collect::<Result<_, _>>().in_table(&path)
        };
        Ok(Box::new((0..total).step_by(step).map(piece)))
    }

    fn may_count_rows(&self, root: usize) -> bool {
        matches!(self.supplies[root], Supply::Stored(place) if self.file.footer.may_count_rows(place))
    }
}

/// The `key=value` folders between `root` and `file`. A null value is empty.
fn partition_keys(root: &Path, file: &Path) -> Vec<(String, String)> {
    let folders = file.parent().and_then(|folder| folder.strip_prefix(root).ok()).into_iter().flatten();
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (folders.filter_map(|folder| folder.to_str()?.split_once('=')))
        .map(|(key, value)| {
            (decode(key), if value == "__HIVE_DEFAULT_PARTITION__" { String::new() } else { decode(value) })
        })
        .collect()
}

fn key_value(root: &Path, file: &Path, key: &str) -> String {
    partition_keys(root, file).into_iter().find(|(own, _)| own == key).map(|(_, value)| value).unwrap_or_default()
}
