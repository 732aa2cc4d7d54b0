//! Numbers as people and programs type them.

use super::options::{Decimal, ReadOptions};
use crate::{words, write};

/// What pandas, R, spreadsheets and databases write for a missing value, in any case.
const MISSING: [&str; 9] = ["", "NA", "NaN", "#N/A", "N/A", "<NA>", "null", "None", "\\N"];

/// How a column's numbers are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Plain,
    /// `12%`, which is 0.12.
    Percent,
    /// The words of this one of the user's scales, which count from 1.
    Answers(usize),
}

/// Reads the cells of numeric columns.
#[derive(Clone)]
pub(crate) struct NumberFormat {
    decimal: Decimal,
    /// Only a stated decimal mark makes `1,234` safe to read as a thousand and more.
    allows_grouping: bool,
    markers: Vec<String>,
    scales: Vec<Vec<String>>,
}

impl NumberFormat {
    /// The options' decimal mark overrides the one that was `seen`.
    pub(crate) fn new(options: &ReadOptions, seen: Decimal) -> Self {
        let stated = options.dialect.decimal;
        let markers = options.missing.iter().map(|marker| marker.trim().to_owned()).collect();
        Self {
            decimal: stated.unwrap_or(seen),
            allows_grouping: stated.is_some(),
            markers,
            scales: options.order.clone(),
        }
    }

    /// The cell's value in any spelling, NaN if it is missing, or `None` if it is not a number.
    pub(crate) fn parse(&self, cell: &[u8]) -> Option<f64> {
        let mut others = [Spelling::Percent].into_iter().chain((0..self.scales.len()).map(Spelling::Answers));
        self.parse_plain(cell).or_else(|| others.find_map(|spelling| self.parse_as(spelling, cell)))
    }

    /// The same in one spelling. A bare `5` among percentages could mean either, and so is not a number.
    #[inline]
    pub(crate) fn parse_as(&self, spelling: Spelling, cell: &[u8]) -> Option<f64> {
        match spelling {
            Spelling::Plain => self.parse_plain(cell),
            _ => self.parse_spelled(spelling, str::from_utf8(cell).ok()?.trim()),
        }
    }

    fn parse_spelled(&self, spelling: Spelling, cell: &str) -> Option<f64> {
        match (spelling, cell.strip_suffix(['%', '％']).map(str::trim_end)) {
            _ if self.is_missing(cell) && self.answer(spelling, cell).is_none() => Some(f64::NAN),
            (Spelling::Answers(_), _) => self.answer(spelling, cell).map(|place| (place + 1) as f64),
            (_, Some(number)) if self.markers.iter().any(|marker| marker == number) => Some(f64::NAN),
            (_, Some(number)) => self.parse_plain(number.as_bytes()).filter(|_| !number.is_empty()).map(hundredth),
            (_, None) => self.parse_plain(cell.as_bytes()).filter(|&number| number == 0.0),
        }
    }

    /// The cell's place on its scale, from 0, in any case.
    fn answer(&self, spelling: Spelling, cell: &str) -> Option<usize> {
        let Spelling::Answers(scale) = spelling else { return None };
        let lower = |text| str::chars(text).flat_map(char::to_lowercase);
        self.scales[scale].iter().position(|answer| lower(answer.trim()).eq(lower(cell)))
    }

    /// The spelling that most of a column's first cells have.
    pub(crate) fn spelling_of<'a>(&self, cells: impl Iterator<Item = &'a str> + Clone) -> Spelling {
        let cells = cells.map(str::trim);
        let present = || cells.clone().filter(|cell| !self.is_missing(cell) && *cell != "0").count();
        let answers = |spelling| {
            let own = cells.clone().filter(|cell| self.answer(spelling, cell).is_some());
            // A scale such as 0, 1, 2, "3 or more" is not to take every column of small counts.
            let has_word = own.clone().any(|cell| cell.parse::<f64>().is_err());
            (spelling, if has_word { own.count() } else { 0 })
        };
        let percent = (Spelling::Percent, cells.clone().filter(|cell| cell.ends_with(['%', '％'])).count());
        let best =
            (0..self.scales.len()).rev().map(Spelling::Answers).map(answers).chain([percent]).max_by_key(|own| own.1);
        best.filter(|&(_, count)| count > 0 && 2 * count > present()).map_or(Spelling::Plain, |(spelling, _)| spelling)
    }

    /// A value as such a column would have it. An answer is the nearest one.
    pub(crate) fn spell(&self, spelling: Spelling, value: f64) -> String {
        let digits = |value| {
            let digits = write::digits(value, &mut zmij::Buffer::new()).to_owned();
            if self.decimal == Decimal::Comma { digits.replace('.', ",") } else { digits }
        };
        match spelling {
            _ if value.is_nan() => String::new(),
            Spelling::Plain => digits(value),
            Spelling::Percent => digits(100.0 * value) + "%",
            Spelling::Answers(scale) => {
                let answers = &self.scales[scale];
                answers[(value.round() as usize).clamp(1, answers.len()) - 1].trim().to_owned()
            }
        }
    }

    #[inline]
    fn parse_plain(&self, cell: &[u8]) -> Option<f64> {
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
        let cell = bare(cell);
        let (whole, fraction) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
        // Spaces and apostrophes can only be grouping.
        let separators =
            [' ', '\u{a0}', '\u{202f}', '\'', '’'].into_iter().chain(self.allows_grouping.then_some(separator));
        let grouping = separators.into_iter().find(|&separator| is_grouped(whole, separator));
        let plain = grouping.map_or_else(|| whole.to_owned(), |separator| whole.replace(separator, "")) + fraction;
        if plain.contains(separator) { None } else { fast_float2::parse(plain.replace(mark, ".")).ok() }
    }
}

/// The cell in ASCII, with no currency sign, and with an accountant's `(5)` or `5-` as `-5`.
fn bare(cell: &str) -> String {
    const FULL_WIDTH_OFFSET: u32 = 0xfee0;
    let narrow = |mark: char| match mark {
        '\u{2212}' => '-',
        '！'..='～' => char::from_u32(u32::from(mark) - FULL_WIDTH_OFFSET).unwrap_or(mark),
        other => other,
    };
    let cell: String = cell.chars().map(narrow).collect();
    let unadorned = |text| str::trim_matches(text, |mark: char| mark.is_whitespace() || "$€£¥".contains(mark));
    let cell = unadorned(&cell);
    let bracketed = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    match bracketed.or_else(|| cell.strip_prefix('-')).or_else(|| cell.strip_suffix('-')) {
        Some(size) => format!("-{}", unadorned(size)),
        None => cell.to_owned(),
    }
}

/// The decimal mark that a number shows by having thousands too, as `1,234.5` and `1,234,567` do. Points alone may be an address.
pub(crate) fn mark_beside_grouping(cell: &str) -> Option<Decimal> {
    let cell = bare(cell.trim_end_matches('%'));
    let shows = |separator: char, mark: char| match cell.split_once(mark) {
        Some((whole, fraction)) => is_grouped(whole, separator) && fraction.bytes().all(|byte| byte.is_ascii_digit()),
        None => is_grouped(&cell, separator) && separator == ',' && cell.matches(separator).count() > 1,
    };
    [(Decimal::Point, ',', '.'), (Decimal::Comma, '.', ',')]
        .into_iter()
        .find(|own| shows(own.1, own.2))
        .map(|own| own.0)
}

/// Moving the point gives the very number that `0.0347` would, where dividing 3.47 by 100 may not.
fn hundredth(number: f64) -> f64 {
    fast_float2::parse(format!("{number}e-2")).unwrap_or(number)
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

/// Whether a cell that does not parse is still meant as a number, as `<5` and `1,234` are. A column of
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
pub(crate) fn not_a_number(cell: &str, spelling: Spelling) -> String {
    let problem = match spelling {
        Spelling::Answers(_) => "is not among the answers of --order. Add it there, or name it with --missing",
        Spelling::Percent => {
            "is not a percentage, as the rest of its column is. Mend it, or name it with --missing if it marks a gap"
        }
        Spelling::Plain if is_decorated_number(cell) => {
            "is not a number. Remove any unit from it, or state the decimal mark with --decimal point or --decimal comma"
        }
        Spelling::Plain => {
            "is not a number. Mend it, or name it with --missing if it marks a gap. If the column is not data, choose \
             the ones that are with --columns FIRST:LAST, or name it with --labels"
        }
    };
    format!("{} {problem}", words::quote(cell))
}
