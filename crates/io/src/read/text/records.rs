//! The records and cells of a piece of text.

use std::io::{Chain, Read};
use std::ops::Range;

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::table;

/// Reads records one at a time, skipping blank lines.
pub(super) struct Records<'a> {
    bytes: &'a [u8],
    reader: Reader<Chain<&'a [u8], &'a [u8]>>,
    record: ByteRecord,
    delimiter: u8,
}

impl<'a> Records<'a> {
    pub(super) fn new(bytes: &'a [u8], delimiter: u8) -> Self {
        // The parser drops a byte-order mark at its start, so a row would depend on where its piece of text began.
        let text = b"\n".chain(bytes);
        let reader = ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text);
        Self { bytes, reader, record: ByteRecord::new(), delimiter }
    }

    /// Moves to the next record, and says whether there was one.
    pub(super) fn advance(&mut self) -> bool {
        // Flexible records from memory cannot fail.
        while self.reader.read_byte_record(&mut self.record).unwrap_or(false) {
            // 0x1A is the end-of-file mark of old Windows programs.
            let is_blank = || self.record.as_slice().iter().all(|&byte| byte.is_ascii_whitespace() || byte == 0x1a);
            if (self.record.len() > 1 && self.delimiter != b' ') || !is_blank() {
                return true;
            }
        }
        false
    }

    /// The record's cells. Where spaces are the delimiter, a run of them is one.
    pub(super) fn cells(&self) -> impl Iterator<Item = &[u8]> {
        let keeps_empty = self.delimiter != b' ';
        self.record.iter().filter(move |cell| keeps_empty || !cell.is_empty())
    }

    /// Whether a cell has a line end in it.
    pub(super) fn spans_lines(&self) -> bool {
        memchr::memchr2(b'\n', b'\r', self.record.as_slice()).is_some()
    }

    /// The offset of the record's first byte.
    pub(super) fn start(&self) -> usize {
        let after_previous = self.record.position().map_or(0, |position| position.byte().saturating_sub(1) as usize);
        after_previous + self.bytes[after_previous..].iter().take_while(|byte| b"\r\n".contains(byte)).count()
    }
}

/// Where each cell of the record at `start` is, with its quotes, and where the record ends.
pub(super) fn spans(bytes: &[u8], start: usize, delimiter: u8) -> (Vec<Range<usize>>, usize) {
    let (mut spans, mut at) = (Vec::new(), start);
    loop {
        let first = at;
        // A doubled quote closes the cell and at once opens it again.
        while bytes.get(at) == Some(&b'"') {
            at = memchr::memchr(b'"', &bytes[at + 1..]).map_or(bytes.len(), |length| at + length + 2);
        }
        at += bytes[at..].iter().take_while(|byte| ![delimiter, b'\r', b'\n'].contains(byte)).count();
        if delimiter != b' ' || !matches!(&bytes[first..at], b"" | b"\"\"") {
            spans.push(first..at);
        }
        if bytes.get(at) != Some(&delimiter) {
            return (spans, at);
        }
        at += 1;
    }
}

/// A name or a label without the padding around it, and without the apostrophe that guards a formula.
pub(super) fn clean(cell: &str) -> &str {
    let trimmed = cell.trim();
    // Quotes after padding, as in `a, "b"`, are not the parser's to remove.
    let padded_quotes =
        trimmed.strip_prefix('"').filter(|_| cell.starts_with(' ')).and_then(|rest| rest.strip_suffix('"'));
    let text = padded_quotes.unwrap_or(trimmed);
    text.strip_prefix('\'').filter(|rest| table::is_formula(rest)).unwrap_or(text)
}
