//! NumPy arrays: a 2-D table or a 3-D stack, of any numeric type, in either order.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use half::f16;
use ndarray::{Array, ShapeBuilder};
use ndarray_npy::npy::header::Header;

use super::frame::Visit;
use super::source::{self, Carry, Outline, Source};
use crate::error::{AtPath, Error, Result};
use crate::limits;
use crate::table::{Block, Features};

/// Far more than the header of any plain array, and a bound on the parser's work for anything else.
const MAX_HEADER_BYTES: u64 = 10_000;

/// Appends the numbers in some little-endian bytes.
type Decode = fn(&[u8], &mut Vec<f64>);

/// How an array is stored.
pub(super) struct Layout {
    pub(super) shape: Vec<usize>,
    pub(super) data_start: u64,
    pub(super) element_size: usize,
    pub(super) is_column_major: bool,
    is_big_endian: bool,
    decode: Decode,
}

impl Layout {
    pub(super) fn read(path: &Path, file: impl Read) -> Result<Self> {
        let mut start = Vec::new();
        file.take(MAX_HEADER_BYTES).read_to_end(&mut start).at(path)?;
        let (header, data_start) = parse_header(path, &start)?;
        let code = header.type_descriptor.as_string().map_or("", String::as_str);
        let (element_size, decode) = decoder(code.trim_start_matches(['<', '>', '|', '='])).ok_or_else(|| {
            Error::file(
                path,
                format!("its type, {}, is not numeric. Save it with `astype(float)`", header.type_descriptor),
            )
        })?;
        let (is_column_major, is_big_endian) = (header.layout.is_fortran(), code.starts_with('>'));
        Ok(Self { shape: header.shape, data_start, element_size, is_column_major, is_big_endian, decode })
    }

    pub(super) fn numbers(&self, bytes: &mut [u8]) -> Vec<f64> {
        if self.is_big_endian {
            bytes.chunks_mut(self.element_size).for_each(<[u8]>::reverse);
        }
        let mut cells = Vec::new();
        (self.decode)(bytes, &mut cells);
        cells
    }
}

pub(super) struct Npy {
    outline: Outline,
    layout: Layout,
}

impl Npy {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        let length = file.metadata().at(path)?.len();
        let layout = Layout::read(path, file)?;
        let features = match layout.shape[..] {
            [_, columns] => limits::check_columns(path, columns).map(|()| Features::numbered(columns))?,
            [_, height, width] => {
                limits::check_pixels(path, [height, width]).map(|()| Features::Pixels([height, width]))?
            }
            ref shape => {
                let needed = "a table (rows, columns) or a stack (images, height, width) is needed";
                return Err(Error::file(path, format!("its shape is {shape:?}, and {needed}")));
            }
        };
        let rows = layout.shape[0];
        if (rows as u64).saturating_mul((features.len() * layout.element_size) as u64) > length - layout.data_start {
            return Err(Error::file(path, format!("it is cut short: too small for its shape, {:?}", layout.shape)));
        }
        Ok(Self { outline: Outline::new(path, "a NumPy array".to_owned(), features, Some(rows)), layout })
    }

    /// Fills `bytes` with the elements from `first` on.
    fn read(&self, file: &mut File, first: usize, bytes: &mut [u8]) -> Result<()> {
        let start = SeekFrom::Start(self.layout.data_start + (first * self.layout.element_size) as u64);
        file.seek(start).and_then(|_| file.read_exact(bytes)).at(&self.outline.path)
    }
}

impl Source for Npy {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&self, carry: Carry, visit: Visit<'_>) -> Result<()> {
        let path = &self.outline.path;
        let (total, width) = (self.layout.shape[0], self.outline.features.len());
        let mut file = File::open(path).at(path)?;
        let step = match (self.outline.rows_per_block(), carry) {
            // A block takes one read per column, and each should be worth its call.
            (rows, _) if self.layout.is_column_major => 8 * rows,
            // Decoding is only a copy, so a pass that just sums its blocks gains most from ones that stay in cache.
            (rows, Carry::Nothing) => rows.div_ceil(16),
            (rows, _) => rows,
        };
        let mut bytes = Vec::new();
        for first in (0..total).step_by(step) {
            let rows = step.min(total - first);
            bytes.resize(rows * width * self.layout.element_size, 0);
            if self.layout.is_column_major {
                for (column, run) in bytes.chunks_mut(rows * self.layout.element_size).enumerate() {
                    self.read(&mut file, column * total + first, run)?;
                }
            } else {
                self.read(&mut file, first * width, &mut bytes)?;
            }
            let mut cells = self.layout.numbers(&mut bytes);
            if self.layout.is_column_major {
                let shape = (rows, self.layout.shape[1], width / self.layout.shape[1]).f();
                let stored = Array::from_shape_vec(shape, cells).map_err(|error| Error::file(path, error))?;
                cells = stored.as_standard_layout().into_owned().into_raw_vec_and_offset().0;
            }
            visit(Block { values: source::matrix(path, rows, width, cells)?, labels: Vec::new() })?;
        }
        Ok(())
    }
}

/// The header, and where the data start.
fn parse_header(path: &Path, start: &[u8]) -> Result<(Header, u64)> {
    // The parser's time doubles with each level of nesting, and a plain array's header has only two brackets.
    let text = start.iter().skip(10).take_while(|&&byte| byte != b'\n');
    if start.starts_with(b"\x93NUMPY") && text.filter(|byte| b"([{".contains(byte)).count() > 8 {
        return Err(Error::file(path, "it holds records, not plain numbers. Save it as Parquet or CSV"));
    }
    let mut rest = start;
    let header = Header::from_reader(&mut rest)
        .map_err(|error| Error::file(path, format!("not a readable .npy file: {error}")))?;
    Ok((header, (start.len() - rest.len()) as u64))
}

fn decoder(code: &str) -> Option<(usize, Decode)> {
    macro_rules! elements {
        ($element:ty) => {
            elements!($element, |element| element as f64)
        };
        ($element:ty, $widen:expr) => {
            (size_of::<$element>(), |bytes, cells| {
                cells.extend(bytes.as_chunks().0.iter().map(|&element| <$element>::from_le_bytes(element)).map($widen));
            })
        };
    }
    Some(match code {
        "b1" | "u1" => elements!(u8),
        "u2" => elements!(u16),
        "u4" => elements!(u32),
        "u8" => elements!(u64),
        "i1" => elements!(i8),
        "i2" => elements!(i16),
        "i4" => elements!(i32),
        "i8" => elements!(i64),
        "f2" => elements!(f16, f64::from),
        "f4" => elements!(f32),
        "f8" => elements!(f64, f64::from),
        _ => return None,
    })
}
