//! A text file as UTF-8, cut between records so that threads can parse the pieces.

use std::io::{self, Read};
use std::path::Path;

use super::source::Text;
use crate::error::{AtPath, Error, Result};
use crate::limits::MAX_LINE_BYTES;

const CHUNK_BYTES: usize = 128 << 10;

/// Appends up to `count` bytes, and says whether the text has ended.
pub(super) fn read_more(path: &Path, text: &mut impl Read, bytes: &mut Vec<u8>, count: usize) -> Result<bool> {
    if bytes.len() > MAX_LINE_BYTES {
        let problem = format!("a line is over the limit of {} MB. Is a quote left open?", MAX_LINE_BYTES >> 20);
        return Err(Error::too_large(path, problem));
    }
    bytes.reserve(count);
    Ok(text.take(count as u64).read_to_end(bytes).at(path)? < count)
}

/// Whole records.
#[derive(Default)]
pub(crate) struct Chunk {
    /// The offset of the first byte in the decoded text.
    pub(crate) start: usize,
    pub(crate) bytes: Vec<u8>,
    /// Whether the file ended inside a quoted cell.
    pub(super) has_open_quote: bool,
}

pub(crate) struct Chunks<'a> {
    path: &'a Path,
    text: Box<dyn Read + Send>,
    delimiter: u8,
    start: usize,
    unfinished: Vec<u8>,
}

impl<'a> Chunks<'a> {
    pub(crate) fn new(source: &'a Text, delimiter: u8, start: usize) -> Result<Self> {
        let (path, mut text) = (&source.path, Box::new(source.decoded()?));
        io::copy(&mut text.by_ref().take(start as u64), &mut io::sink()).at(path)?;
        Ok(Self { path, text, delimiter, start, unfinished: Vec::new() })
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        let (start, mut bytes) = (self.start, std::mem::take(&mut self.unfinished));
        loop {
            let count = CHUNK_BYTES.max(bytes.len());
            let has_ended = read_more(self.path, &mut self.text, &mut bytes, count)?;
            let (end, has_open_quote) = last_record_end(&bytes, self.delimiter);
            if has_ended {
                return Ok((!bytes.is_empty()).then_some(Chunk { start, bytes, has_open_quote }));
            }
            if end > 0 {
                (self.start, self.unfinished) = (start + end, bytes.split_off(end));
                return Ok(Some(Chunk { start, bytes, has_open_quote: false }));
            }
        }
    }
}

impl Iterator for Chunks<'_> {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// Where the last whole record ends, and whether the bytes end inside quotes.
///
/// As in the `csv` crate, a quote opens a cell only at its start, so `5" disk` is plain text.
fn last_record_end(bytes: &[u8], delimiter: u8) -> (usize, bool) {
    // A final CR may be half of a CRLF, which must stay together.
    let searched = bytes.len() - usize::from(bytes.ends_with(b"\r"));
    let break_in = |start: usize, end: usize| {
        memchr::memrchr2(b'\n', b'\r', bytes.get(start..end.min(searched))?).map(|found| start + found + 1)
    };
    let (mut end, mut outside_from, mut is_quoted) = (0, 0, false);
    for quote in memchr::memchr_iter(b'"', bytes) {
        if is_quoted {
            (is_quoted, outside_from) = (false, quote + 1);
        } else if quote == outside_from || [delimiter, b'\n', b'\r'].contains(&bytes[quote - 1]) {
            end = break_in(outside_from, quote).unwrap_or(end);
            is_quoted = true;
        }
    }
    if is_quoted { (end, true) } else { (break_in(outside_from, bytes.len()).unwrap_or(end), false) }
}

/// The number of line ends, whether LF, CRLF or CR.
pub(super) fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n")).count()
}
