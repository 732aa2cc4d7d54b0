//! `.npz` archives: a sparse matrix that scipy saved, or one plain table that NumPy did.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

use super::SparseMatrix;
use super::arrays::Arrays;
use crate::error::{AtPath, Error, Result};
use crate::limits::Inflating;
use crate::read::npy::Layout;
use crate::words;

struct Archive<'a> {
    path: &'a Path,
    length: u64,
    zip: ZipArchive<BufReader<File>>,
}

pub(crate) fn read(path: &Path) -> Result<SparseMatrix> {
    let file = File::open(path).at(path)?;
    let length = file.metadata().at(path)?.len();
    let zip = ZipArchive::new(BufReader::new(file)).map_err(|reason| unreadable(path, reason))?;
    let names: Vec<_> = zip.file_names().flatten().map(|name| name.trim_end_matches(".npy").to_owned()).collect();
    let has = |name: &str| names.iter().any(|own| own == name);
    let mut archive = Archive { path, length, zip };
    if let [only] = &names[..] {
        let axis = usize::from(archive.layout(only)?.is_column_major);
        return archive.dense(only, axis);
    }
    if !(has("format") && has("shape") && has("data")) {
        let advice = "Save one with numpy.save, or a sparse matrix with scipy.sparse.save_npz";
        return Err(Error::file(path, format!("it holds several arrays: {}. {advice}", words::list(&names))));
    }
    let shape = archive.stated_shape("shape")?;
    match archive.format()?.as_str() {
        "csr" => archive.compressed("", shape, 0),
        "csc" => archive.compressed("", shape, 1),
        "coo" => {
            let mut matrix = archive.values("data", shape)?;
            (matrix.rows, matrix.columns) = match has("coords") {
                true => archive
                    .indices("coords")
                    .map(|mut rows| (rows.split_off(rows.len() / 2), rows))
                    .map(|(columns, rows)| (rows, columns))?,
                false => (archive.indices("row")?, archive.indices("col")?),
            };
            Ok(matrix)
        }
        other => Err(Error::file(path, format!("its format is {other:?}. Save it again after `.tocsr()`"))),
    }
}

impl Archive<'_> {
    fn open(&mut self, name: &str) -> Result<impl Read> {
        let entry = self.zip.by_name(&format!("{name}.npy")).map_err(|reason| unreadable(self.path, reason))?;
        Ok(Inflating::new(entry, self.length))
    }

    fn layout(&mut self, name: &str) -> Result<Layout> {
        Layout::read(self.path, self.open(name)?)
    }

    /// The array `format` is a short string, which follows the header's one line.
    fn format(&mut self) -> Result<String> {
        let (path, mut bytes) = (self.path, Vec::new());
        self.open("format")?.take(1000).read_to_end(&mut bytes).at(path)?;
        let text = bytes.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        Ok(text.iter().filter(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect())
    }
}

impl Arrays for Archive<'_> {
    fn path(&self) -> &Path {
        self.path
    }

    fn shape(&mut self, name: &str) -> Result<Vec<usize>> {
        Ok(self.layout(name)?.shape)
    }

    fn read(&mut self, name: &str, visit: &mut dyn FnMut(&[f64])) -> Result<()> {
        const STEP: usize = 1 << 16;
        let (path, layout, length) = (self.path, self.layout(name)?, self.length(name)?);
        let (mut entry, mut bytes) = (self.open(name)?, vec![0; layout.data_start as usize]);
        entry.read_exact(&mut bytes).at(path)?;
        for first in (0..length).step_by(STEP) {
            bytes.resize(STEP.min(length - first) * layout.element_size, 0);
            entry.read_exact(&mut bytes).at(path)?;
            visit(&layout.numbers(&mut bytes));
        }
        // The checksum is compared only at the entry's end.
        entry.read(&mut [0]).map(drop).at(path)
    }
}

fn unreadable(path: &Path, reason: zip::result::ZipError) -> Error {
    Error::file(path, format!("not a readable .npz file: {reason}"))
}
