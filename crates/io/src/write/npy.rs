//! A table's numbers as a NumPy array of 64-bit floats.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;

use ndarray::ArrayView2;

use super::file::OutputFile;
use super::table::Encoder;
use crate::error::{AtPath, Result};
use crate::texts::Texts;

/// The header comes first but states the number of rows, so it has a fixed length and is written last.
const HEADER_BYTES: usize = 128;

pub(super) struct NpyEncoder {
    file: OutputFile,
    handle: File,
    rows: usize,
    row_shape: Vec<usize>,
}

impl NpyEncoder {
    pub(super) fn create(path: &Path, row_shape: Vec<usize>) -> Result<Self> {
        let (file, mut handle) = OutputFile::create(path)?;
        handle.write_all(&[0; HEADER_BYTES]).at(path)?;
        Ok(Self { file, handle, rows: 0, row_shape })
    }
}

impl Encoder for NpyEncoder {
    fn write(&mut self, _: &[Texts], values: ArrayView2<'_, f64>) -> Result<()> {
        self.rows += values.nrows();
        let cells: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
        self.handle.write_all(cells.as_flattened()).at(self.file.path())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let sides: String = self.row_shape.iter().map(|side| format!(", {side}")).collect();
        let text = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({}{sides})}}", self.rows);
        let length = HEADER_BYTES - 10;
        let padded = format!("{text:0$}\n", length - 1);
        let header = [b"\x93NUMPY\x01\x00", &(length as u16).to_le_bytes()[..], padded.as_bytes()].concat();
        self.handle.rewind().and_then(|()| self.handle.write_all(&header)).at(self.file.path())?;
        self.file.commit(self.handle)
    }
}
