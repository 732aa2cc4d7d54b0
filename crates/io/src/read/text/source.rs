//! Where a text's bytes come from: a file, perhaps compressed, or a workbook's sheet.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::error::{AtPath, Error, Place, Result};
use crate::limits::Inflating;
use crate::read::options::Dialect;
use crate::read::stamp::Stamp;

pub(crate) struct Text {
    pub(crate) path: PathBuf,
    pub(super) origin: Origin,
    /// Only if the user named one other than UTF-8.
    pub(super) encoding: Option<&'static Encoding>,
    skipped: Vec<[usize; 2]>,
}

pub(super) enum Origin {
    File(Stamp),
    #[cfg_attr(not(feature = "workbooks"), expect(dead_code, reason = "only workbooks have sheets"))]
    Sheet(Sheet),
}

/// A sheet's cells, written out with commas between them.
pub(crate) struct Sheet {
    pub(crate) name: String,
    pub(crate) bytes: Arc<[u8]>,
    /// The offset of each row that has cells, and its number in the sheet.
    pub(crate) rows: Vec<(usize, usize)>,
    pub(crate) notes: Vec<String>,
}

impl Text {
    pub(crate) fn file(path: &Path, dialect: &Dialect) -> Result<Self> {
        let encoding = dialect.encoding.as_deref().map(|name| find_encoding(path, name)).transpose()?;
        let (origin, skipped) = (Origin::File(Stamp::of(path)?), dialect.skip_lines.clone());
        Ok(Self { path: path.to_owned(), origin, encoding: encoding.filter(|&own| own != UTF_8), skipped })
    }

    #[cfg(feature = "workbooks")]
    pub(crate) fn sheet(path: &Path, sheet: Sheet) -> Self {
        Self { path: path.to_owned(), origin: Origin::Sheet(sheet), encoding: None, skipped: Vec::new() }
    }

    /// The bytes in their own encoding.
    pub(super) fn raw(&self) -> Result<Box<dyn Read + Send>> {
        let stamp = match &self.origin {
            Origin::File(stamp) => stamp.check(&self.path).map(|()| stamp)?,
            Origin::Sheet(sheet) => return Ok(Box::new(Cursor::new(sheet.bytes.clone()))),
        };
        let mut file = BufReader::new(File::open(&self.path).at(&self.path)?);
        Ok(match file.fill_buf().at(&self.path)? {
            [0x1f, 0x8b, ..] => Box::new(Inflating::new(MultiGzDecoder::new(file), stamp.length)),
            _ => Box::new(file),
        })
    }

    /// The bytes as UTF-8, without a byte-order mark, and with skipped lines blank. With no encoding they pass unchecked.
    pub(crate) fn decoded(&self) -> Result<impl Read + use<>> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(Blanking { text: decoder.build(self.raw()?), skipped: self.skipped.clone(), lines: Lines::default() })
    }

    pub(crate) fn check_unchanged(&self) -> Result<()> {
        if let Origin::File(stamp) = &self.origin { stamp.check(&self.path) } else { Ok(()) }
    }

    /// The line or the row that holds this offset of the decoded text. It reads the file again that far.
    pub(crate) fn place(&self, offset: usize) -> Place {
        let position = match &self.origin {
            Origin::Sheet(Sheet { name, rows, .. }) => {
                let row = rows.iter().take_while(|&&(start, _)| start <= offset).last().map_or(1, |&(_, row)| row);
                format!("sheet {name:?}, row {row}")
            }
            Origin::File(_) => {
                let mut lines = Lines::default();
                if let Ok(text) = self.decoded() {
                    BufReader::new(text.take(offset as u64))
                        .bytes()
                        .map_while(Result::ok)
                        .for_each(|byte| lines.pass(byte));
                }
                format!("line {}", lines.ended + 1)
            }
        };
        Place::new(&self.path, position)
    }

    /// The offset of the first of these decoded bytes that is not text. UTF-16 with no byte-order mark shows as zeros.
    pub(super) fn first_non_text(&self, bytes: &[u8]) -> Option<usize> {
        // A decoder leaves this mark for bytes that it cannot decode.
        let undecoded = self.encoding.and_then(|_| memchr::memmem::find(bytes, "\u{fffd}".as_bytes()));
        undecoded
            .or_else(|| str::from_utf8(bytes).err().map(|error| error.valid_up_to()))
            .or_else(|| memchr::memchr(0, bytes))
    }

    /// The error for such bytes, which begin at `start`.
    pub(super) fn not_text(&self, bytes: &[u8], start: usize) -> Error {
        let (name, other) = self.encoding.map_or(("UTF-8", "its"), |encoding| (encoding.name(), "another"));
        self.place(start + self.first_non_text(bytes).unwrap_or(0)).error(format!(
            "the text is not {name}. Name {other} encoding with --encoding, such as shift_jis, windows-1252 or utf-16le"
        ))
    }
}

/// Counts line ends, whether LF, CRLF or CR.
#[derive(Default)]
struct Lines {
    ended: usize,
    last: u8,
}

impl Lines {
    fn pass(&mut self, byte: u8) {
        self.ended += usize::from(byte == b'\r' || (byte == b'\n' && self.last != b'\r'));
        self.last = byte;
    }
}

/// Turns skipped lines into spaces, so that every other byte keeps its offset.
struct Blanking<R> {
    text: R,
    skipped: Vec<[usize; 2]>,
    lines: Lines,
}

impl<R: Read> Read for Blanking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        if self.skipped.iter().any(|&[_, last]| self.lines.ended < last) {
            for byte in &mut buffer[..count] {
                self.lines.pass(*byte);
                if !b"\r\n".contains(byte) && Dialect::holds_line(&self.skipped, self.lines.ended + 1) {
                    *byte = b' ';
                }
            }
        }
        Ok(count)
    }
}

fn find_encoding(path: &Path, name: &str) -> Result<&'static Encoding> {
    // Python's names for common encodings are not all among the web's.
    let label = match name.to_ascii_lowercase().as_str() {
        "cp932" => "shift_jis",
        "latin-1" => "latin1",
        "utf-8-sig" => "utf-8",
        _ => name,
    };
    Encoding::for_label(label.as_bytes()).ok_or_else(|| {
        Error::file(path, format!("--encoding {name} is not known. Names such as shift_jis, windows-1252 and gbk are"))
    })
}
