//! Filling a text table's gaps by copying its bytes and replacing only those of the gaps.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::ops::Range;
use std::path::Path;

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use ndarray::{ArrayView1, ArrayView2};

use super::TextFrame;
use super::chunks::{Chunk, Chunks};
use super::records::{self, Records};
use super::source::Text;
use crate::error::{AtPath, Error, Result};
use crate::read::rewrite::{Plan, Rewriter};
use crate::texts::Texts;
use crate::write::{self, TextFile};

pub(super) struct Patcher<'a> {
    frame: &'a TextFrame,
    fields: Vec<usize>,
    /// The output's, which is the input's unless its extension asks for another.
    delimiter: u8,
    chunks: Chunks<'a>,
    chunk: Chunk,
    /// The start of each record left in the chunk, and whether it is a row of the table.
    records: VecDeque<(usize, bool)>,
    copy: Copy<'a>,
}

impl<'a> Patcher<'a> {
    pub(super) fn new(frame: &'a TextFrame, plan: Plan<'_>, delimiter: u8) -> Result<Self> {
        Ok(Self {
            frame,
            fields: plan.fields,
            delimiter,
            chunks: Chunks::new(&frame.text, frame.delimiter, frame.top)?,
            chunk: Chunk::default(),
            records: VecDeque::new(),
            copy: Copy::start(&frame.text, plan.out.path())?,
        })
    }

    /// The start of the next row in the chunk, after dealing with the records before it.
    fn next_row(&mut self) -> Result<Option<usize>> {
        loop {
            match self.records.pop_front() {
                Some((start, true)) => return Ok(Some(start)),
                Some((start, false)) => self.patch(start, None)?,
                None => {
                    let Some(chunk) = self.chunks.next().transpose()? else { return Ok(None) };
                    let mut records = Records::new(&chunk.bytes, self.frame.delimiter);
                    while records.advance() {
                        let is_row =
                            chunk.start + records.start() >= self.frame.body_start && self.frame.is_row(&records);
                        self.records.push_back((records.start(), is_row));
                    }
                    self.chunk = chunk;
                }
            }
        }
    }

    fn patch(&mut self, start: usize, fills: Option<ArrayView1<'_, f64>>) -> Result<()> {
        let (frame, bytes) = (self.frame, &self.chunk.bytes);
        let fills = fills.into_iter().flatten().zip(&self.fields).filter(|(value, _)| !value.is_nan());
        let mut fills = fills.peekable();
        let is_converted = self.delimiter != frame.delimiter;
        if !is_converted && fills.peek().is_none() {
            return Ok(());
        }
        let (spans, end) = records::spans(bytes, start, frame.delimiter);
        let cell = |span: &Range<usize>| String::from_utf8_lossy(&bytes[span.clone()]);
        let mut cells: Vec<_> = if is_converted { spans.iter().map(cell).collect() } else { Vec::new() };
        for (&value, &field) in fills {
            let span = spans.get(field).ok_or_else(|| Error::changed(&frame.text.path))?;
            let value = frame.format.spell(frame.schema.fields[field].spelling, value);
            let new = in_place_of(&cell(span), &value, self.delimiter);
            match cells.get_mut(field) {
                Some(cell) => *cell = new.into(),
                None => self.copy.replace(self.chunk.start + span.start..self.chunk.start + span.end, &new)?,
            }
        }
        if is_converted {
            let cells = cells
                .iter()
                .map(|cell| if cell.starts_with('"') { cell.clone() } else { quoted_for(cell, self.delimiter) });
            let line = join(cells, self.delimiter);
            self.copy.replace(self.chunk.start + start..self.chunk.start + end, &line)?;
        }
        Ok(())
    }

    fn copy_the_rest(&mut self) -> Result<()> {
        match self.next_row()? {
            None => self.copy.advance(usize::MAX, true),
            Some(_) => Err(Error::changed(&self.frame.text.path)),
        }
    }
}

impl Rewriter for Patcher<'_> {
    fn write(&mut self, fills: ArrayView2<'_, f64>) -> Result<()> {
        fills.rows().into_iter().try_for_each(|row| {
            let start = self.next_row()?.ok_or_else(|| Error::changed(&self.frame.text.path))?;
            self.patch(start, Some(row))
        })
    }

    fn add_lines(&mut self, keys: &[(usize, Texts)], values: ArrayView2<'_, f64>) -> Result<()> {
        self.copy_the_rest()?;
        let TextFrame { schema, format, line_end, .. } = self.frame;
        // Only the first call sees the file's last chunk.
        let is_unended = std::mem::take(&mut self.chunk.bytes).last().is_some_and(|last| !b"\r\n".contains(last));
        let mut lines = if is_unended { line_end.to_string() } else { String::new() };
        for (line, &value) in values.iter().enumerate() {
            let value = format.spell(schema.fields[self.fields[0]].spelling, value);
            let cell = |field: usize| {
                let text = match keys.iter().find(|(key, _)| *key == field) {
                    Some((_, cells)) => write::guarded(cells.get(line)),
                    None if field == self.fields[0] => value.as_str().into(),
                    None => "".into(),
                };
                // Between spaces an empty cell would vanish.
                let is_lost = text.is_empty() && self.delimiter == b' ';
                Cow::from(if is_lost { "NA".to_owned() } else { quoted_for(&text, self.delimiter).into_owned() })
            };
            lines += &join((0..schema.fields.len()).map(cell), self.delimiter);
            lines += line_end;
        }
        self.copy.insert(&lines)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.copy_the_rest()?;
        self.frame.text.check_unchanged()?;
        // The input may be the very file that is replaced, which Windows refuses while it is open.
        drop((self.chunks, self.copy.raw));
        self.copy.file.commit()
    }
}

/// A new cell with the old one's quotes, or else its padding.
fn in_place_of(old: &str, new: &str, delimiter: u8) -> String {
    match quoted_for(new, delimiter) {
        _ if old.starts_with('"') => quoted(new),
        Cow::Owned(quoted) => quoted,
        Cow::Borrowed(_) => {
            [&old[..old.len() - old.trim_start().len()], new, &old.trim_start()[old.trim().len()..]].concat()
        }
    }
}

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

fn quoted_for(cell: &str, delimiter: u8) -> Cow<'_, str> {
    let needs_quotes = cell.starts_with('"') || cell.bytes().any(|byte| [delimiter, b'\r', b'\n'].contains(&byte));
    if needs_quotes { quoted(cell).into() } else { cell.into() }
}

fn join<'a>(cells: impl Iterator<Item = Cow<'a, str>>, delimiter: u8) -> String {
    cells.collect::<Vec<_>>().join(&char::from(delimiter).to_string())
}

/// Copies a file's own bytes, given offsets in its decoded text. Encoding that text again would not always give them.
struct Copy<'a> {
    path: &'a Path,
    raw: BufReader<Box<dyn Read + Send>>,
    encoding: &'static Encoding,
    /// It is fed the same bytes, only to count what they decode to.
    decoder: Option<(Decoder, Vec<u8>)>,
    position: usize,
    file: TextFile,
}

impl<'a> Copy<'a> {
    fn start(text: &'a Text, out: &Path) -> Result<Self> {
        let (mut raw, mut head, mut file) = (text.raw()?, Vec::new(), TextFile::create(out)?);
        raw.by_ref().take(3).read_to_end(&mut head).at(&text.path)?;
        let (encoding, mark) = Encoding::for_bom(&head).unwrap_or((text.encoding.unwrap_or(UTF_8), 0));
        file.write(&head[..mark])?;
        let raw: Box<dyn Read + Send> = Box::new(Cursor::new(head.split_off(mark)).chain(raw));
        let decoder = (encoding != UTF_8).then(|| (encoding.new_decoder_without_bom_handling(), Vec::new()));
        Ok(Self { path: &text.path, raw: BufReader::with_capacity(1 << 16, raw), encoding, decoder, position: 0, file })
    }

    fn advance(&mut self, to: usize, is_kept: bool) -> Result<()> {
        while self.position < to {
            let (raw, left) = (self.raw.fill_buf().at(self.path)?, to - self.position);
            // A byte decodes to three at most, besides a character in progress, so this never passes the offset.
            let count = raw.len().min(if self.decoder.is_some() { (left / 8).max(1) } else { left });
            if count == 0 {
                break;
            }
            self.position += self.decoder.as_mut().map_or(count, |(decoder, scratch)| {
                scratch.resize(scratch.len().max(4 * count + 16), 0);
                decoder.decode_to_utf8(&raw[..count], scratch, false).2
            });
            if is_kept {
                self.file.write(&raw[..count])?;
            }
            self.raw.consume(count);
        }
        Ok(())
    }

    fn replace(&mut self, span: Range<usize>, text: &str) -> Result<()> {
        self.advance(span.start, true)?;
        self.insert(text)?;
        self.advance(span.end, false)
    }

    fn insert(&mut self, text: &str) -> Result<()> {
        let in_units = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let bytes = match self.encoding {
            encoding if encoding == UTF_16LE => in_units(u16::to_le_bytes),
            encoding if encoding == UTF_16BE => in_units(u16::to_be_bytes),
            encoding => encoding.encode(text).0,
        };
        self.file.write(&bytes)
    }
}
