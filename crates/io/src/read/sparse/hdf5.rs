//! HDF5 files: AnnData's `.h5ad`, and Cell Ranger's `.h5`.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray, UInt32Array};
use arrow_select::{nullif::nullif, take::take};
use hdf5_reader::{Dataset, Datatype, H5Type, Hdf5File, SliceInfo, SliceInfoElem};

use super::arrays::Arrays;
use super::{SparseMatrix, tenx};
use crate::error::{self, AtArrow, Error, Result};
use crate::read::options::ReadOptions;
use crate::read::stamp::Stamp;
use crate::table::Index;
use crate::texts::Texts;
use crate::{limits, words};

struct Hdf5<'a> {
    path: &'a Path,
    length: u64,
    file: Hdf5File,
}

/// The matrix, and what kind of file it was.
pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<(SparseMatrix, &'static str)> {
    let mut file = Hdf5 { path, length: Stamp::of(path)?.length, file: decode(path, || Hdf5File::open(path))? };
    if file.is_group("obs") && file.is_group("var") {
        Ok((file.annotated(options.layer.as_deref())?, "an AnnData file"))
    } else if file.is_group("matrix/features") {
        let [features, cells] = file.stated_shape("matrix/shape")?;
        let matrix = file.compressed("matrix/", [cells, features], 0)?;
        let (names, kinds) = (file.strings("matrix/features/name")?, file.strings("matrix/features/feature_type")?);
        Ok((tenx::by_cell(path, matrix, names, kinds, file.strings("matrix/barcodes")?)?, "a 10x file"))
    } else {
        let advice = "Write it again with a current anndata or Cell Ranger, or save the table as Parquet or .npy";
        Err(Error::file(path, format!("it is HDF5, but not laid out as AnnData or 10x files are. {advice}")))
    }
}

impl Hdf5<'_> {
    fn is_group(&self, name: &str) -> bool {
        decode(self.path, || self.file.group(name)).is_ok()
    }

    fn dataset(&self, name: &str) -> Result<Dataset> {
        let dataset = decode(self.path, || self.file.dataset(name))?;
        let bytes = decode(self.path, || dataset.raw_byte_len())?;
        limits::check_inflated(self.path, bytes as u64, self.length).map(|()| dataset)
    }

    fn strings(&self, name: &str) -> Result<Vec<String>> {
        let dataset = self.dataset(name)?;
        decode(self.path, || dataset.read_strings())
    }

    fn attribute(&self, group: &str, name: &str) -> Result<Vec<String>> {
        decode(self.path, || self.file.group(group)?.attribute(name)?.read_strings())
    }

    fn annotated(&mut self, layer: Option<&str>) -> Result<SparseMatrix> {
        let members = decode(self.path, || self.file.group("layers")?.member_names()).unwrap_or_default();
        let mut layers = [members.0, members.1].concat();
        layers.extend(self.is_group("raw/var").then(|| "raw".to_owned()));
        let others = if layers.is_empty() { "none".to_owned() } else { words::list(&layers) };
        let (name, variables) = match layer {
            None | Some("X") => ("X".to_owned(), "var"),
            Some(layer) if self.is_group(&format!("layers/{layer}")) || layer != "raw" => {
                (format!("layers/{layer}"), "var")
            }
            Some(_) => ("raw/X".to_owned(), "raw/var"),
        };
        let matrix = if self.is_group(&name) {
            let shape = decode(self.path, || self.file.group(&name)?.attribute("shape")?.read_1d::<i64>())?;
            let [rows, columns] = shape[..] else {
                return Err(Error::file(self.path, format!("{name} is not a matrix")));
            };
            let axis = usize::from(self.attribute(&name, "encoding-type")? == ["csc_matrix"]);
            self.compressed(&format!("{name}/"), [rows as usize, columns as usize], axis)?
        } else if decode(self.path, || self.file.dataset(&name)).is_ok() {
            self.dense(&name, 0)?
        } else {
            return Err(Error::file(self.path, format!("it has no {name}. Its layers, for --layer, are: {others}")));
        };

        let names = Texts::from_array(&self.index(variables)?.1).in_table(self.path)?;
        let mut labels = vec![self.index("obs")?];
        let mut unread = Vec::new();
        for label in self.attribute("obs", "column-order").unwrap_or_default() {
            match self.column("obs", &label) {
                Ok(cells) => labels.push((label, cells)),
                Err(_) => unread.push(label),
            }
        }
        let labels = RecordBatch::try_from_iter(labels).in_table(self.path)?;
        let mut matrix = matrix.named(names.iter().map(str::to_owned).collect()).labelled(&labels)?;
        let index = &mut matrix.labels[0].0;
        index.index = if index.name == "_index" { Index::Unnamed } else { Index::Named };
        index.name = index.name.replace("_index", "index");
        matrix.notes.extend(
            (!unread.is_empty()).then(|| format!("Left out, being of unknown types: {}.", words::list(unread))),
        );
        matrix
            .notes
            .extend((layer.is_none() && !layers.is_empty()).then(|| format!("Read X. --layer reads {others}.")));
        Ok(matrix)
    }

    fn index(&mut self, frame: &str) -> Result<(String, ArrayRef)> {
        let name = self.attribute(frame, "_index")?.concat();
        self.column(frame, &name).map(|cells| (name, cells))
    }

    /// One column of a data frame: plain, categorical, or with a mask of its nulls.
    fn column(&mut self, frame: &str, name: &str) -> Result<ArrayRef> {
        let own = format!("{frame}/{name}");
        let (codes, categories) = match self.is_group(&own) {
            true => (format!("{own}/codes"), format!("{own}/categories")),
            // As anndata wrote them before version 0.8.
            false => (own.clone(), format!("{frame}/__categories/{name}")),
        };
        let Ok(categories) = self.masked(&categories) else { return self.masked(&own) };
        let codes = self.indices(&codes)?.into_iter().map(|code| ((code as usize) < categories.len()).then_some(code));
        take(&categories, &UInt32Array::from_iter(codes), None).in_table(self.path)
    }

    fn masked(&mut self, name: &str) -> Result<ArrayRef> {
        if !self.is_group(name) {
            return self.plain(name);
        }
        let mask: BooleanArray =
            self.indices(&format!("{name}/mask"))?.into_iter().map(|flag| Some(flag > 0)).collect();
        nullif(&self.plain(&format!("{name}/values"))?, &mask).in_table(self.path)
    }

    fn plain(&mut self, name: &str) -> Result<ArrayRef> {
        let dataset = self.dataset(name)?;
        let mut numbers = Vec::new();
        match dataset.dtype() {
            Datatype::String { .. } | Datatype::VarLen { .. } => {
                return Ok(Arc::new(StringArray::from(self.strings(name)?)));
            }
            // Identifiers may need all their digits.
            Datatype::FixedPoint { size: 8, signed: true, .. } => {
                return Ok(Arc::new(Int64Array::from_iter_values(decode(self.path, || dataset.read_array::<i64>())?)));
            }
            _ => self.read(name, &mut |piece| numbers.extend_from_slice(piece))?,
        }
        Ok(match dataset.dtype() {
            Datatype::Enum { .. } => {
                Arc::new(BooleanArray::from_iter(numbers.into_iter().map(|flag| Some(flag != 0.0))))
            }
            Datatype::FixedPoint { .. } => {
                Arc::new(Int64Array::from_iter_values(numbers.into_iter().map(|whole| whole as i64)))
            }
            _ => Arc::new(Float64Array::from(numbers)),
        })
    }
}

impl Arrays for Hdf5<'_> {
    fn path(&self) -> &Path {
        self.path
    }

    fn shape(&mut self, name: &str) -> Result<Vec<usize>> {
        Ok(self.dataset(name)?.shape().iter().map(|&side| side as usize).collect())
    }

    fn read(&mut self, name: &str, visit: &mut dyn FnMut(&[f64])) -> Result<()> {
        let (path, dataset) = (self.path, self.dataset(name)?);
        macro_rules! pieces {
            ($element:ty) => {
                in_pieces(path, &dataset, |element: $element| element as f64, visit)
            };
        }
        match *dataset.dtype() {
            Datatype::FloatingPoint { size: 8, .. } => in_pieces(path, &dataset, |element: f64| element, visit),
            Datatype::FloatingPoint { .. } => pieces!(f32),
            Datatype::FixedPoint { size, signed, .. } => match (size, signed) {
                (1, true) => pieces!(i8),
                (2, true) => pieces!(i16),
                (4, true) => pieces!(i32),
                (_, true) => pieces!(i64),
                (1, false) => pieces!(u8),
                (2, false) => pieces!(u16),
                (4, false) => pieces!(u32),
                (_, false) => pieces!(u64),
            },
            // h5py stores booleans as an enumeration of one byte.
            Datatype::Enum { .. } if dataset.raw_element_size().is_ok_and(|size| size == 1) => {
                let flags = decode(path, || dataset.read_raw_bytes())?;
                flags
                    .chunks(1 << 16)
                    .for_each(|flags| visit(&flags.iter().copied().map(f64::from).collect::<Vec<_>>()));
                Ok(())
            }
            _ => Err(Error::file(path, format!("{name} does not hold numbers"))),
        }
    }
}

fn in_pieces<T: H5Type>(
    path: &Path,
    dataset: &Dataset,
    widen: fn(T) -> f64,
    visit: &mut dyn FnMut(&[f64]),
) -> Result<()> {
    let Some((&lines, others)) = dataset.shape().split_first() else { return Ok(()) };
    // Whole chunks, so that each is inflated once.
    let chunk = dataset.chunks().and_then(|sides| sides.first().copied()).unwrap_or(1).max(1);
    let step = ((1 << 21) / others.iter().product::<u64>().max(1)).max(1).next_multiple_of(chunk.into());
    for start in (0..lines).step_by(step as usize) {
        let mut slice = SliceInfo::all(dataset.ndim());
        slice.selections[0] = SliceInfoElem::Slice { start, end: lines.min(start + step), step: 1 };
        visit(&decode(path, || dataset.read_slice::<T>(&slice))?.into_iter().map(widen).collect::<Vec<_>>());
    }
    Ok(())
}

fn decode<T>(path: &Path, step: impl FnOnce() -> Result<T, hdf5_reader::error::Error>) -> Result<T> {
    error::decode(path, "HDF5 file", step)
}
