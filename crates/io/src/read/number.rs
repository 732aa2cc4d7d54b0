//! Numbers as people and programs type them.

use super::options::{Decimal, ReadOptions};
use crate::words;

/// What pandas, R, spreadsheets and databases write for a missing value, in any case.
const MISSING: [&str; 9] = ["", "NA", "NaN", "#N/A", "N/A", "<NA>", "null", "None", "\\N"];

/// Reads the cells of numeric columns.
#[derive(Clone)]
pub(crate) struct NumberFormat {
    decimal: Decimal,
    /// Only a stated decimal mark makes `1,234` safe to read as a thousand and more.
    allows_grouping: bool,
    markers: Vec<String>,
}

impl NumberFormat {
    /// The options' decimal mark overrides the one that was `seen`.
    pub(crate) fn new(options: &ReadOptions, seen: Decimal) -> Self {
        let stated = options.dialect.decimal;
        let markers = options.missing.iter().map(|marker| marker.trim().to_owned()).collect();
        Self { decimal: stated.unwrap_or(seen), allows_grouping: stated.is_some(), markers }
    }

    /// The cell's value, NaN if it is missing, or `None` if it is not a number.
    #[inline]
    pub(crate) fn parse(&self, cell: &[u8]) -> Option<f64> {
        match self.decimal {
            Decimal::Point => fast_float2::parse(cell).ok(),
            Decimal::Comma => parse_with_comma(cell),
        }
        .or_else(|| self.parse_unusual(str::from_utf8(cell).ok()?))
    }

    pub(crate) fn is_missing(&self, cell: &str) -> bool {
        let cell = cell.trim();
        MISSING.iter().any(|marker| marker.eq_ignore_ascii_case(cell))
            || self.markers.iter().any(|marker| marker == cell)
    }

    fn parse_unusual(&self, cell: &str) -> Option<f64> {
        let cell = cell.trim();
        if self.is_missing(cell) {
            return Some(f64::NAN);
        }
        if let Some(truth) = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(cell)) {
            return Some(truth as f64);
        }
        let (mark, separator) = match self.decimal {
            Decimal::Point => ('.', ','),
            Decimal::Comma => (',', '.'),
        };
        let cell = cell.replace('\u{2212}', "-");
        let (whole, fraction) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
        // Spaces and apostrophes can only be grouping.
        let separators =
            [' ', '\u{a0}', '\u{202f}', '\'', '’'].into_iter().chain(self.allows_grouping.then_some(separator));
        let grouping = separators.into_iter().find(|&separator| is_grouped(whole, separator));
        let plain = grouping.map_or_else(|| whole.to_owned(), |separator| whole.replace(separator, "")) + fraction;
        if plain.contains(separator) { None } else { fast_float2::parse(plain.replace(mark, ".")).ok() }
    }
}

fn parse_with_comma(cell: &[u8]) -> Option<f64> {
    let mut buffer = [0; 32];
    let swapped = buffer.get_mut(..cell.len())?;
    for (target, &byte) in swapped.iter_mut().zip(cell) {
        *target = match byte {
            b',' => b'.',
            b'.' => b',',
            other => other,
        };
    }
    fast_float2::parse(swapped).ok()
}

/// Whether this is a whole number with `separator` between its thousands.
pub(crate) fn is_grouped(whole: &str, separator: char) -> bool {
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let Some((first, rest)) = whole.trim_start_matches(['-', '+']).split_once(separator) else { return false };
    (1..=3).contains(&first.len())
        && digits(first)
        && !first.starts_with('0')
        && rest.split(separator).all(|group| group.len() == 3 && digits(group))
}

/// Whether a cell that does not parse is still meant as a number, as `12%`, `$5` and `1,234.5` are. A column of
/// these must be an error, not a label.
pub(crate) fn is_decorated_number(cell: &str) -> bool {
    let bare = cell.trim_matches(|mark: char| mark.is_whitespace() || "%$€£¥()<>+-".contains(mark));
    let is_decimal = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit()) && text.parse::<f64>().is_ok();
    let after_grouping = |separator, mark| {
        let (whole, fraction) = bare.split_once(mark).unwrap_or((bare, ""));
        is_grouped(whole, separator) && fraction.bytes().all(|byte| byte.is_ascii_digit())
    };
    is_decimal(&bare.replacen(',', ".", 1)) || after_grouping(',', '.') || after_grouping('.', ',')
}

/// The message for a cell of a numeric column that does not parse.
pub(crate) fn not_a_number(cell: &str) -> String {
    let advice = if is_decorated_number(cell) {
        "Remove any unit from it, or state the decimal mark with --decimal point or --decimal comma"
    } else {
        "Mend it, name it with --missing if it marks a gap, or name the column with --labels if it holds text"
    };
    format!("{} is not a number. {advice}", words::quote(cell))
}
