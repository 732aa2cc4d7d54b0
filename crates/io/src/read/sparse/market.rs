//! Matrix Market files, whose entries are lines of text and go through the text reader's chunks, in parallel.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use rayon::prelude::*;

use super::SparseMatrix;
use crate::error::{AtPath, Error, Result};
use crate::limits::MAX_LINE_BYTES;
use crate::read::options::{Dialect, ReadOptions};
use crate::read::text::{Chunk, Chunks, Text};

pub(crate) const BANNER: &[u8] = b"%%MatrixMarket";

struct Header {
    shape: [usize; 2],
    entries: usize,
    /// Otherwise it lists every cell, column by column.
    has_positions: bool,
    has_values: bool,
    /// What an entry below the diagonal is multiplied by to give the one above, if that is left out.
    mirror: Option<f64>,
    body_start: usize,
}

pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<SparseMatrix> {
    let text = Text::file(path, &Dialect::default())?;
    let header = Header::read(&text)?;
    let [rows, columns] = header.shape;
    let mut matrix =
        SparseMatrix::new(path, header.shape, header.entries.saturating_mul(1 + header.mirror.iter().len()))?;
    let first_row = |column| header.mirror.map_or(0, |sign| column + usize::from(sign < 0.0));
    let mut cells = (0..columns).flat_map(|column| (first_row(column)..rows).map(move |row| [row, column]));
    let (mut chunks, mut count) = (Chunks::new(&text, b' ', header.body_start)?, 0);
    loop {
        options.check_interrupt()?;
        let round = chunks.by_ref().take(32).collect::<Result<Vec<_>>>()?;
        if round.is_empty() || count > header.entries {
            break;
        }
        for entries in round.par_iter().map(|chunk| header.entries_in(chunk)).collect::<Vec<_>>() {
            let entries = entries.map_err(|offset| {
                text.place(offset)
                    .error(format!("this is not an entry of a matrix of {rows} x {columns}, counted from 1"))
            })?;
            count += entries.len();
            for (position, value) in entries {
                let Some([row, column]) = position.or_else(|| cells.next()) else { break };
                matrix.push(row, column, value);
                header
                    .mirror
                    .filter(|_| row != column)
                    .into_iter()
                    .for_each(|sign| matrix.push(column, row, sign * value));
            }
        }
    }
    match count.cmp(&header.entries) {
        std::cmp::Ordering::Equal => Ok(matrix),
        std::cmp::Ordering::Less => {
            Err(Error::file(path, format!("it is cut short, with {count} of its {} entries", header.entries)))
        }
        std::cmp::Ordering::Greater => {
            Err(Error::file(path, format!("it has more than the {} entries that it states", header.entries)))
        }
    }
}

impl Header {
    fn read(text: &Text) -> Result<Self> {
        let path = &text.path;
        let mut lines = BufReader::new(text.decoded()?.take(MAX_LINE_BYTES as u64));
        let mut body_start = 0;
        let mut next_line = || {
            let mut line = Vec::new();
            body_start += lines.read_until(b'\n', &mut line).at(path)?;
            Ok::<_, Error>(String::from_utf8_lossy(&line).to_lowercase())
        };
        let banner = next_line()?;
        let ["%%matrixmarket", "matrix", layout @ ("coordinate" | "array"), kind, symmetry] =
            banner.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(Error::file(path, "not a Matrix Market file, which starts with \"%%MatrixMarket matrix\""));
        };
        if kind == "complex" {
            return Err(Error::file(path, "it holds complex numbers, which cannot be fitted"));
        }
        let mut sizes = next_line()?;
        while !sizes.is_empty() && (sizes.starts_with('%') || sizes.trim().is_empty()) {
            sizes = next_line()?;
        }
        let mirror = (symmetry != "general").then_some(if symmetry == "skew-symmetric" { -1.0 } else { 1.0 });
        let sizes = sizes.split_whitespace().map(|size| size.parse::<u32>().map(|size| size as usize));
        let (shape, entries) = match (sizes.collect::<Result<Vec<_>, _>>().as_deref(), layout, mirror) {
            (Ok(&[rows, columns, entries]), "coordinate", _) => ([rows, columns], entries),
            (Ok(&[rows, columns]), "array", None) => ([rows, columns], rows.saturating_mul(columns)),
            (Ok(&[rows, columns]), "array", Some(sign)) => {
                ([rows, columns], rows.saturating_mul(if sign < 0.0 { rows.saturating_sub(1) } else { rows + 1 }) / 2)
            }
            _ => return Err(text.place(body_start - 1).error("the matrix's sizes should be here, each under 2^32")),
        };
        Ok(Self {
            shape,
            entries,
            has_positions: layout == "coordinate",
            has_values: kind != "pattern",
            mirror,
            body_start,
        })
    }

    /// The entries, or the offset of a line that is not one.
    #[expect(clippy::type_complexity, reason = "a position, if lines have them, and a value")]
    fn entries_in(&self, chunk: &Chunk) -> Result<Vec<(Option<[usize; 2]>, f64)>, usize> {
        let (mut entries, mut offset) = (Vec::new(), chunk.start);
        for line in chunk.bytes.split(|&byte| byte == b'\n') {
            if !matches!(line.trim_ascii_start(), [] | [b'%', ..]) {
                entries.push(self.entry(line).ok_or(offset)?);
            }
            offset += line.len() + 1;
        }
        Ok(entries)
    }

    fn entry(&self, line: &[u8]) -> Option<(Option<[usize; 2]>, f64)> {
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let mut number = || fast_float2::parse::<f64, _>(words.next()?).ok();
        let mut index = |count: usize| {
            let index = number()?;
            (index == f64::from(index as u32) && (1..=count).contains(&(index as usize))).then(|| index as usize - 1)
        };
        let position = if self.has_positions { Some([index(self.shape[0])?, index(self.shape[1])?]) } else { None };
        let value = if self.has_values { number()? } else { 1.0 };
        words.next().is_none().then_some((position, value))
    }
}
