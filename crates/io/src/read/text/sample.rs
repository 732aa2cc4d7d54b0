//! The first lines of a text table, and the delimiter and decimal mark that they show.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::chunks;
use super::records::Records;
use super::source::{Origin, Text};
use crate::error::Result;
use crate::limits::MAX_LINE_BYTES;
use crate::read::number::{self, NumberFormat};
use crate::read::options::{Decimal, ReadOptions};
use crate::words;

const SAMPLE_BYTES: usize = 128 << 10;
/// A wide table's sample grows until it has this many lines.
const FEWEST_LINES: usize = 12;
const MOST_LINES: usize = 1000;
/// In order of preference.
const DELIMITERS: [u8; 5] = *b"\t;,| ";

pub(super) struct Sample<'a> {
    pub(super) source: &'a Text,
    pub(super) delimiter: u8,
    pub(super) line_end: &'static str,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    /// The offset of its first byte in the decoded file.
    pub(super) start: usize,
    pub(super) cells: Vec<String>,
}

impl<'a> Sample<'a> {
    pub(super) fn read(source: &'a Text, options: &ReadOptions) -> Result<Self> {
        let (path, mut file) = (&source.path, source.decoded()?);
        let mut bytes = Vec::new();
        let mut has_ended = chunks::read_more(path, &mut file, &mut bytes, SAMPLE_BYTES)?;
        while !has_ended
            && chunks::count_lines(&bytes) < if bytes.len() > MAX_LINE_BYTES / 8 { 2 } else { FEWEST_LINES }
        {
            let count = bytes.len();
            has_ended = chunks::read_more(path, &mut file, &mut bytes, count)?;
        }
        if !has_ended {
            bytes.truncate(memchr::memrchr2(b'\n', b'\r', &bytes).unwrap_or(0));
        }
        if source.first_non_text(&bytes).is_some() {
            return Err(source.not_text(&bytes, 0));
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let delimiter = match source.origin {
            Origin::Sheet(_) => b',',
            Origin::File(_) => options.dialect.delimiter.unwrap_or_else(|| likeliest_delimiter(&text, options)),
        };
        let mut records = Records::new(text.as_bytes(), delimiter);
        let mut lines = Vec::new();
        while lines.len() < MOST_LINES && records.advance() {
            let cells = records.cells().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
            lines.push(Line { start: records.start(), cells });
        }
        let before_last = &text[..lines.last().map_or(0, |last| last.start)];
        let line_end = ["\r\n", "\r"].into_iter().find(|end| before_last.ends_with(end)).unwrap_or("\n");
        Ok(Self { source, delimiter, line_end, lines })
    }

    /// The decimal mark, if numbers show it beyond doubt by having thousands too, and no number says otherwise.
    pub(super) fn mark_beside_grouping(&self, options: &ReadOptions) -> Option<Decimal> {
        let cells = || self.lines.iter().flat_map(|line| &line.cells).map(|cell| cell.trim());
        let has_two_marks = |cell: &&str| cell.bytes().filter(|byte| b",.".contains(byte)).nth(1).is_some();
        let shown = cells().filter(has_two_marks).find_map(number::mark_beside_grouping)?;
        let (other, mark) = if shown == Decimal::Point { (Decimal::Comma, ',') } else { (Decimal::Point, '.') };
        let other = NumberFormat::new(options, other);
        let disagrees = |cell: &str| {
            cell.contains(mark) && !number::is_grouped(cell, mark) && other.parse(cell.as_bytes()).is_some()
        };
        (!cells().any(disagrees)).then_some(shown)
    }

    /// The decimal mark that the cells show, or an error if they could all be grouped thousands.
    pub(super) fn decimal(&self, options: &ReadOptions) -> Result<Decimal> {
        if let Some(stated) = options.dialect.decimal {
            return Ok(stated);
        }
        let with_mark = |mark: char, decimal| {
            let format = NumberFormat::new(options, decimal);
            let cells = self.lines.iter().flat_map(|line| line.cells.iter().map(move |cell| (line.start, cell.trim())));
            cells.filter(|(_, cell)| cell.contains(mark) && format.parse(cell.as_bytes()).is_some()).collect::<Vec<_>>()
        };
        let commas = with_mark(',', Decimal::Comma);
        // Only where commas are the rule, as with semicolons between cells, might a point group thousands.
        if commas.is_empty() && self.delimiter != b';' {
            return Ok(Decimal::Point);
        }
        let points = with_mark('.', Decimal::Point);
        let is_certain =
            |cells: &[(usize, &str)], mark| cells.iter().filter(|(_, cell)| !number::is_grouped(cell, mark)).count();
        match (is_certain(&points, '.'), is_certain(&commas, ','), commas.first().or(points.first())) {
            (0, 0, Some(&(start, cell))) => Err(self.source.place(start).error(format!(
                "{} could have a decimal mark or a thousands separator. Give --decimal point or --decimal comma",
                words::quote(cell)
            ))),
            (points, commas, _) if commas > points => Ok(Decimal::Comma),
            _ => Ok(Decimal::Point),
        }
    }
}

/// The delimiter that leaves the most of the text in numbers, among those on which about the most lines agree.
fn likeliest_delimiter(text: &str, options: &ReadOptions) -> u8 {
    let formats = [Decimal::Point, Decimal::Comma].map(|decimal| NumberFormat::new(options, decimal));
    let score = |delimiter: u8| {
        let mut records = Records::new(text.as_bytes(), delimiter);
        let mut by_length = HashMap::<usize, (usize, usize)>::new();
        for _ in 0..MOST_LINES {
            if !records.advance() {
                break;
            }
            let numbers = records.cells().filter(|cell| formats.iter().any(|format| format.parse(cell).is_some()));
            let (numeric_bytes, lines) = by_length.entry(records.cells().count()).or_default();
            *numeric_bytes += numbers.map(|cell| cell.len() + 1).sum::<usize>();
            *lines += 1;
        }
        by_length.into_iter().filter(|&(length, _)| length > 1).map(|(_, score)| score).max()
    };
    let present: Vec<_> = DELIMITERS.into_iter().filter(|&delimiter| text.contains(char::from(delimiter))).collect();
    match present[..] {
        [only] if only != b' ' => only,
        _ => {
            let scored = present.into_iter().filter_map(|delimiter| Some((delimiter, score(delimiter)?)));
            // Spaces also part the words of any text, so they must uncover numbers in more than a title.
            let plausible = scored.filter(|&(delimiter, (bytes, lines))| delimiter != b' ' || (bytes > 0 && lines > 1));
            let plausible: Vec<_> = plausible.collect();
            // A mark inside cells, as in `17;17`, can uncover many numbers, but not as many on every line.
            let most_lines = plausible.iter().map(|&(_, (bytes, lines))| if bytes > 0 { lines } else { 0 }).max();
            let agreed = plausible.into_iter().filter(|&(_, (_, lines))| Some(lines + lines / 4 + 2) >= most_lines);
            agreed.min_by_key(|&(_, score)| Reverse(score)).map_or(b',', |(delimiter, _)| delimiter)
        }
    }
}
