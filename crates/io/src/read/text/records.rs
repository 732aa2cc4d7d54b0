//! The records and cells of a piece of text.

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::table;

/// Reads records one at a time, skipping blank lines.
pub(super) struct Records<'a> {
    bytes: &'a [u8],
    reader: Reader<&'a [u8]>,
    record: ByteRecord,
    delimiter: u8,
}

impl<'a> Records<'a> {
    pub(super) fn new(bytes: &'a [u8], delimiter: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(bytes);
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

    /// The offset of the record's first byte.
    pub(super) fn start(&self) -> usize {
        let after_previous = self.record.position().map_or(0, |position| position.byte() as usize);
        after_previous + self.bytes[after_previous..].iter().take_while(|byte| b"\r\n".contains(byte)).count()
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
