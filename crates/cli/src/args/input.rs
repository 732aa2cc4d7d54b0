//! The options that say how to read INPUT.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use stickbreak_io::{Absent, Decimal, Dialect, LongColumns, ReadOptions};

const TABLE: &str = "Reading a table";
const LONG: &str = "Reading a long table (one line per cell)";
const TEXT: &str = "Reading text";

#[derive(Args)]
pub(crate) struct InputArgs {
    /// Parquet, CSV or TSV (gzipped or not), a workbook, .npy, .npz, .mtx, .h5ad, a 10x folder, or images
    #[arg(value_name = "INPUT")]
    pub(crate) path: PathBuf,

    /// Use only these columns as features; FIRST:LAST is a run of columns
    #[arg(long, help_heading = TABLE, value_name = "NAMES", value_delimiter = ',')]
    columns: Vec<String>,
    /// Leave these columns out
    #[arg(long, help_heading = TABLE, value_name = "NAMES", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Take these columns as labels, even if they are numeric
    #[arg(long, help_heading = TABLE, value_name = "NAMES", value_delimiter = ',')]
    labels: Vec<String>,
    /// A marker of a missing value, besides NA, NaN and the like; may be repeated
    #[arg(long, help_heading = TABLE, value_name = "MARKER", allow_negative_numbers = true)]
    missing: Vec<String>,
    /// Answers in words from lowest to highest, between commas or |; may be repeated for other scales
    #[arg(long, help_heading = TABLE, value_name = "ANSWERS", value_parser = scale)]
    order: Vec<Scale>,
    /// Keep rows and columns of totals, and fit a table that looks like correlations or like answers in words
    #[arg(long, help_heading = TABLE)]
    as_is: bool,
    /// A workbook's sheet [default: the first with a table of numbers]
    #[arg(long, help_heading = TABLE, value_name = "NAME")]
    sheet: Option<String>,
    /// The layer of an .h5ad file to read in place of X, or "raw"
    #[arg(long, help_heading = TABLE, value_name = "NAME")]
    layer: Option<String>,
    /// The file has one row per feature
    #[arg(long, help_heading = TABLE)]
    transpose: bool,
    /// Each row is an image of this height and width, row by row
    #[arg(long, help_heading = TABLE, value_name = "HxW", value_parser = shape)]
    shape: Option<[usize; 2]>,

    /// The column of row keys [default: row]
    #[arg(long, help_heading = LONG, value_name = "NAME")]
    row: Option<String>,
    /// The column of column keys [default: col]
    #[arg(long, help_heading = LONG, value_name = "NAME")]
    col: Option<String>,
    /// The column of values [default: value]
    #[arg(long, help_heading = LONG, value_name = "NAME")]
    value: Option<String>,
    /// The column of image keys, in a stack [default: image]
    #[arg(long, help_heading = LONG, value_name = "NAME")]
    image: Option<String>,
    /// What a pair with no line means
    #[arg(long, help_heading = LONG)]
    absent: Option<AbsentArg>,

    /// The first line has the columns' names
    #[arg(long, help_heading = TEXT, conflicts_with = "no_header")]
    header: bool,
    /// The first line is data
    #[arg(long, help_heading = TEXT)]
    no_header: bool,
    /// Such as shift_jis or windows-1252 [default: UTF-8]
    #[arg(long, help_heading = TEXT, value_name = "NAME")]
    encoding: Option<String>,
    /// The character between cells, or "tab"
    #[arg(long, help_heading = TEXT, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark; the other mark may then group thousands
    #[arg(long, help_heading = TEXT)]
    decimal: Option<DecimalArg>,
    /// Lines, or a sheet's rows, to leave out, such as 2,3 or 1-5
    #[arg(long, help_heading = TEXT, value_name = "LINES", value_delimiter = ',', value_parser = lines)]
    skip_lines: Vec<[usize; 2]>,
}

#[derive(Clone)]
struct Scale(Vec<String>);

#[derive(Clone, Copy, ValueEnum)]
enum AbsentArg {
    Zero,
    Missing,
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalArg {
    Point,
    Comma,
}

impl InputArgs {
    pub(crate) fn options(&self) -> ReadOptions {
        ReadOptions {
            columns: self.columns.clone(),
            exclude: self.exclude.clone(),
            labels: self.labels.clone(),
            missing: self.missing.clone(),
            order: self.order.iter().map(|scale| scale.0.clone()).collect(),
            as_is: self.as_is,
            sheet: self.sheet.clone(),
            layer: self.layer.clone(),
            transpose: self.transpose,
            shape: self.shape,
            long: LongColumns {
                row: self.row.clone(),
                column: self.col.clone(),
                value: self.value.clone(),
                image: self.image.clone(),
            },
            absent: self.absent.map(|absent| match absent {
                AbsentArg::Zero => Absent::Zero,
                AbsentArg::Missing => Absent::Missing,
            }),
            dialect: Dialect {
                encoding: self.encoding.clone(),
                delimiter: self.delimiter,
                decimal: self.decimal.map(|decimal| match decimal {
                    DecimalArg::Point => Decimal::Point,
                    DecimalArg::Comma => Decimal::Comma,
                }),
                header: (self.header || self.no_header).then_some(self.header),
                skip_lines: self.skip_lines.clone(),
            },
            ..ReadOptions::default()
        }
    }
}

fn shape(text: &str) -> Result<[usize; 2], &'static str> {
    let side = |side: &str| side.trim().parse().ok().filter(|&side| side > 0);
    let sides = text.split_once(['x', 'X', '×']).and_then(|(height, width)| Some([side(height)?, side(width)?]));
    sides.ok_or("give the height and the width, such as 28x20")
}

fn scale(text: &str) -> Result<Scale, &'static str> {
    let answers = text.split(if text.contains('|') { '|' } else { ',' }).map(|answer| answer.trim().to_owned());
    let answers: Vec<_> = answers.collect();
    let is_scale = answers.len() > 1 && !answers.contains(&String::new());
    is_scale.then_some(Scale(answers)).ok_or("give two or more answers, such as \"Never,Sometimes,Often\"")
}

fn lines(text: &str) -> Result<[usize; 2], &'static str> {
    let (first, last) = text.split_once(['-', ':']).unwrap_or((text, text));
    match [first, last].map(|line| line.trim().parse()) {
        [Ok(first), Ok(last)] if 0 < first && first <= last => Ok([first, last]),
        _ => Err("give line numbers from 1, such as 2,3 or 1-5"),
    }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one character other than a quote, or \"tab\""),
    }
}
