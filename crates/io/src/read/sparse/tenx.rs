//! The output of 10x Genomics' Cell Ranger: a matrix with a row for each feature, and lists of features and barcodes.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::{SparseMatrix, market};
use crate::error::{AtPath, Error, Result};
use crate::read::options::{Dialect, ReadOptions};
use crate::read::text::Text;
use crate::table::{Column, Content, LabelType};
use crate::texts::Texts;
use crate::words;

const GENES: &str = "Gene Expression";

/// The part of the file's name before `matrix.mtx`, as in `GSM1_matrix.mtx.gz`, if it is such a file.
pub(crate) fn prefix(file: &Path) -> Option<&str> {
    let name = file.file_name()?.to_str()?;
    name.strip_suffix(".gz").unwrap_or(name).strip_suffix("matrix.mtx")
}

/// `matrices` are the files under the folder that have a [`prefix`].
pub(crate) fn read(folder: &Path, matrices: &[&PathBuf], options: &ReadOptions) -> Result<SparseMatrix> {
    let path = matrices[0];
    // The same matrix may be there both compressed and not.
    if matrices.iter().any(|other| (other.parent(), prefix(other)) != (path.parent(), prefix(path))) {
        let names = words::list(matrices.iter().map(|own| own.strip_prefix(folder).unwrap_or(own).to_string_lossy()));
        return Err(Error::file(folder, format!("it has several matrices: {names}. Give a folder with one")));
    }
    let list = |kinds: &[&str]| {
        let stems = kinds.iter().map(|kind| format!("{}{kind}.tsv", prefix(path).unwrap_or_default()));
        let mut files = stems.flat_map(|stem| [format!("{stem}.gz"), stem]).map(|name| path.with_file_name(name));
        let file = (files.find(|file| file.exists()))
            .ok_or_else(|| Error::file(path, format!("a 10x folder needs {}.tsv beside this matrix", kinds[0])))?;
        let mut lines = String::new();
        Text::file(&file, &Dialect::default())?.decoded()?.read_to_string(&mut lines).at(&file)?;
        Ok::<_, Error>(lines)
    };
    let (features, barcodes) = (list(&["features", "genes"])?, list(&["barcodes"])?);
    let cells = |lines: &str, column: usize| -> Vec<String> {
        let lines = lines.lines().filter(|line| !line.is_empty());
        lines.map(|line| line.split('\t').take(column + 1).last().unwrap_or_default().to_owned()).collect()
    };
    let kinds = features.lines().filter_map(|line| line.split('\t').nth(2)).map(str::to_owned).collect();
    let matrix = market::read(path, options)?.transposed();
    by_cell(folder, matrix, cells(&features, 1), kinds, cells(&barcodes, 0))
}

/// Names a matrix that has a row for each cell. Antibodies and the like are on another scale than genes, and go.
pub(super) fn by_cell(
    path: &Path,
    matrix: SparseMatrix,
    names: Vec<String>,
    kinds: Vec<String>,
    barcodes: Vec<String>,
) -> Result<SparseMatrix> {
    let mut matrix = matrix.named(names);
    matrix.labels.push((Column::new("barcode", Content::Label(LabelType::Text)), Texts::from_iter(barcodes)));
    matrix.check(path)?;
    let is_gene: Vec<_> = kinds.iter().map(|kind| kind == GENES).collect();
    let others = is_gene.iter().filter(|&&is_gene| !is_gene).count();
    if is_gene.len() == matrix.shape[1] && (1..is_gene.len()).contains(&others) {
        matrix.retain_columns(&is_gene);
        matrix.notes.push(format!("Left out {} of other types than {GENES:?}.", words::count(others, "feature")));
    }
    Ok(matrix)
}
