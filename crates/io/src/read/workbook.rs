//! A workbook's sheet, written out as text so that its titles, headers and labels are found as a CSV file's are.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets};

use super::options::{Dialect, ReadOptions};
use super::text::{Sheet, Text};
use crate::error::{self, AtPath, Error, Result};
use crate::limits::{self, MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES};
use crate::{words, write};

type Workbook = Sheets<BufReader<File>>;

/// The cells that have something in them.
#[derive(Default)]
struct Cells {
    /// Each one's row and column, from 0, and where its text is.
    places: Vec<([u32; 2], std::ops::Range<u32>)>,
    texts: String,
    numbers: usize,
}

pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Text> {
    check_inflated_size(path)?;
    let mut workbook = decode(path, || calamine::open_workbook_auto(path))?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<_> = (sheets.filter(|sheet| sheet.visible == SheetVisible::Visible || options.sheet.is_some()))
        .map(|sheet| sheet.name.clone())
        .collect();
    let mut notes = Vec::new();
    let (name, cells) = match &options.sheet {
        Some(wanted) => {
            let found = names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
            let name = found.ok_or_else(|| {
                Error::file(
                    path,
                    format!("no sheet is called {wanted:?} (--sheet). The sheets are {}", words::list(&names)),
                )
            })?;
            (name, Cells::read(path, &mut workbook, name, options)?)
        }
        None => {
            let (name, cells) = first_table(path, &mut workbook, &names, options)?;
            let others = words::list(names.iter().filter(|other| *other != name));
            notes.extend((!others.is_empty()).then(|| format!("--sheet reads another sheet: {others}.")));
            (name, cells)
        }
    };
    Ok(Text::sheet(path, cells.into_sheet(path, name.clone(), notes)?))
}

/// The first sheet that is not a cover or a page of notes, or else the fullest.
fn first_table<'a>(
    path: &Path,
    workbook: &mut Workbook,
    names: &'a [String],
    options: &ReadOptions,
) -> Result<(&'a String, Cells)> {
    const FEWEST_NUMBERS: usize = 20;
    let mut fullest: Option<(_, Cells)> = None;
    for name in names {
        let cells = Cells::read(path, workbook, name, options)?;
        let is_table = cells.numbers >= FEWEST_NUMBERS && 4 * cells.numbers >= cells.places.len();
        if is_table || fullest.as_ref().is_none_or(|(_, other)| cells.places.len() > other.places.len()) {
            fullest = Some((name, cells));
        }
        if is_table {
            break;
        }
    }
    fullest.ok_or_else(|| Error::file(path, "it has no visible sheet"))
}

impl Cells {
    fn read(path: &Path, workbook: &mut Workbook, name: &str, options: &ReadOptions) -> Result<Self> {
        let mut cells = Self::default();
        let mut add = |(row, column): (u32, u32), cell: &Data| {
            if !Dialect::holds_line(&options.dialect.skip_lines, row as usize + 1) {
                cells.add([row, column], cell);
            }
            check_size(path, cells.places.len(), cells.texts.len()).and_then(|()| options.check_interrupt())
        };
        if let Sheets::Xlsx(workbook) = workbook {
            // A range would hold every empty cell between two that are far apart.
            let mut reader = decode(path, || workbook.worksheet_cells_reader(name))?;
            while let Some(cell) = decode(path, || reader.next_cell())? {
                add(cell.get_position(), &cell.get_value().clone().into())?;
            }
        } else {
            let range = decode(path, || workbook.worksheet_range(name))?;
            let (top, left) = range.start().unwrap_or_default();
            range
                .used_cells()
                .try_for_each(|(row, column, cell)| add((top + row as u32, left + column as u32), cell))?;
        }
        Ok(cells)
    }

    fn add(&mut self, place: [u32; 2], cell: &Data) {
        let start = self.texts.len();
        match cell {
            Data::Float(number) => self.texts += write::digits(*number, &mut zmij::Buffer::new()),
            Data::DateTime(date) if date.is_datetime() => {
                let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
                let (date_text, time) =
                    (format!("{year:04}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}"));
                self.texts += &match date.as_f64() {
                    ..1.0 => time,
                    days if days.fract() == 0.0 => date_text,
                    _ => format!("{date_text} {time}"),
                };
            }
            Data::DateTime(span) => {
                let seconds = (span.as_f64() * 86_400.0).round() as i64;
                self.texts +=
                    &format!("{}:{:02}:{:02}", seconds / 3600, (seconds / 60 % 60).abs(), (seconds % 60).abs());
            }
            other => self.texts += &other.to_string(),
        }
        if !self.texts[start..].trim().is_empty() {
            self.numbers += usize::from(matches!(cell, Data::Float(_) | Data::Int(_)));
            self.places.push((place, start as u32..self.texts.len() as u32));
        }
    }

    /// Commas between the cells, without the rows and columns that are empty.
    fn into_sheet(mut self, path: &Path, name: String, notes: Vec<String>) -> Result<Sheet> {
        self.places.sort_by_key(|&(place, _)| place);
        let columns: std::collections::BTreeSet<_> = self.places.iter().map(|&([_, column], _)| column).collect();
        let lines = || self.places.chunk_by(|left, right| left.0[0] == right.0[0]);
        check_size(path, lines().count().saturating_mul(columns.len()), 0)?;
        let (mut writer, mut rows) = (csv::Writer::from_writer(Vec::new()), Vec::new());
        for line in lines() {
            rows.push((writer.get_ref().len(), line[0].0[0] as usize + 1));
            let mut cells = line.iter().peekable();
            let cell = |&column: &u32| {
                let text = std::iter::from_fn(|| cells.next_if(|(place, _)| place[1] == column)).last();
                text.map_or("", |(_, text)| &self.texts[text.start as usize..text.end as usize])
            };
            writer.write_record(columns.iter().map(cell)).at(path)?;
            writer.flush().at(path)?;
        }
        let bytes = writer.into_inner().map_err(csv::IntoInnerError::into_error).at(path)?.into();
        Ok(Sheet { name, bytes, rows, notes })
    }
}

fn check_size(path: &Path, cells: usize, bytes: usize) -> Result<()> {
    if cells > MAX_SHEET_CELLS || bytes as u64 > MAX_WORKBOOK_BYTES {
        let limit = format!("{MAX_SHEET_CELLS} cells or {} MB", MAX_WORKBOOK_BYTES >> 20);
        return Err(Error::too_large(path, format!("a sheet is over the limit of {limit}. Save it as CSV")));
    }
    Ok(())
}

/// Inflates the archive's parts once for nothing, since the sizes that it states may be false.
fn check_inflated_size(path: &Path) -> Result<()> {
    let file = File::open(path).at(path)?;
    let (length, mut total) = (file.metadata().at(path)?.len(), 0);
    // An `.xls` file is no archive, and a damaged one is for the workbook's reader to describe.
    let Ok(mut archive) = zip::ZipArchive::new(BufReader::new(file)) else { return Ok(()) };
    for part in 0..archive.len() {
        let Ok(part) = archive.by_index(part) else { continue };
        let most = limits::most_inflated(length).min(MAX_WORKBOOK_BYTES);
        total += io::copy(&mut io::Read::take(part, most + 1 - total), &mut io::sink()).at(path)?;
        limits::check_inflated(path, total, length)?;
        check_size(path, 0, total as usize)?;
    }
    Ok(())
}

fn decode<T, E: std::fmt::Display>(path: &Path, step: impl FnOnce() -> Result<T, E>) -> Result<T> {
    error::decode(path, "workbook", step)
}
