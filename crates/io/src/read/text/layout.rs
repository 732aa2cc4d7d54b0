//! What the first lines of a text table are: a title, a header or data.

use std::collections::{BTreeMap, HashSet};

use super::records::clean;
use super::sample::{Line, Sample};
use crate::error::Result;
use crate::read::frame::{Field, Holds};
use crate::read::number::{self, NumberFormat, Spelling};
use crate::read::sequence::{self, LEADING_COLUMNS, Sequence};
use crate::read::{answers, input, roles};
use crate::table::{self, Index, LabelType};
use crate::words;

pub(super) struct Layout {
    pub(super) fields: Vec<Field>,
    pub(super) has_header: bool,
    /// The offsets of the line below any title, and of the first row of data.
    pub(super) top: usize,
    pub(super) body_start: usize,
    pub(super) notes: Vec<String>,
}

impl Layout {
    pub(super) fn infer(sample: &Sample<'_>, format: &NumberFormat, header: Option<bool>) -> Result<Self> {
        let (path, place) = (&sample.source.path, |line: &Line| sample.source.place(line.start));
        let judge = Judge { format, width: usual_width(&sample.lines) };
        let lines = &sample.lines[..];
        let top = (0..lines.len()).find(|&line| !judge.is_title(&lines[line..])).unwrap_or(0);
        let Some((first, below)) = lines[top..].split_first() else { return Err(input::no_rows(path)) };
        let has_header = header.unwrap_or_else(|| judge.is_header(first, below));
        // With no header below them, empty and nearly empty lines of full width are rows like any other.
        let top = if has_header {
            top
        } else {
            lines[..top].iter().position(|line| judge.is_sparse_row(line)).unwrap_or(top)
        };
        let body = &lines[top + usize::from(has_header)..];
        let (further, body) = body.split_at(if has_header { judge.further_headers(body) } else { 0 });
        let body_start = body.first().ok_or_else(|| input::no_rows(path))?.start;

        let mut notes = Vec::new();
        if top > 0 {
            notes.push(format!("Skipped the title above {}.", place(&lines[top]).position));
        }
        if !further.is_empty() {
            let places: Vec<_> = further.iter().map(|line| place(line).position).collect();
            notes.push(format!("Skipped as further headers, with words above the numbers: {}.", places.join(" and ")));
        }
        let names = if has_header {
            let numbers = first.cells.iter().filter(|cell| judge.number(cell).is_some_and(f64::is_finite)).count();
            if header.is_none() && 2 * numbers > first.cells.len() {
                notes.push("The first line is names, though most are numbers. --no-header overrides this.".to_owned());
            }
            judge.names(first, body).ok_or_else(|| {
                let (names, cells) = (first.cells.len(), judge.width);
                place(first)
                    .error(format!("the header has {}, but the rows have {cells} cells", words::count(names, "name")))
            })?
        } else {
            notes.extend(
                header.is_none().then(|| "The first line is data, not names. --header overrides this.".to_owned()),
            );
            let trailing_delimiter = judge.width > 1 && column(body, judge.width - 1).all(str::is_empty);
            (0..judge.width - usize::from(trailing_delimiter)).map(table::stand_in_name).collect()
        };
        let mut numeric = 0;
        let field = |(position, name)| {
            let field = judge.field(position, name, body, numeric < LEADING_COLUMNS);
            numeric += usize::from(field.holds == Holds::Numbers && field.index == Index::No);
            field
        };
        let mut fields: Vec<_> = names.into_iter().enumerate().map(field).collect();
        let renamed = table::make_unique(fields.iter_mut().map(|field| &mut field.name));
        notes.extend((!renamed.is_empty()).then(|| format!("Repeated names became {}.", words::list(renamed))));
        notes.extend(note_on_units(&fields, body));
        Ok(Self { fields, has_header, top: lines[top].start, body_start, notes })
    }
}

fn note_on_units(fields: &[Field], body: &[Line]) -> Option<String> {
    let has_unit = |cell: &str| {
        let number = cell.trim_end_matches(|mark: char| mark.is_alphabetic() || "°/".contains(mark));
        cell.is_empty() || (number.len() < cell.len() && number::is_decorated_number(number))
    };
    let texts = fields.iter().enumerate().filter(|(_, field)| field.holds == Holds::Text);
    let measured: Vec<_> =
        texts.filter(|&(position, _)| column(body, position).all(has_unit)).map(|(_, field)| &field.name).collect();
    (!measured.is_empty())
        .then(|| format!("Taken as labels, since their numbers have units: {}.", words::list(measured)))
}

/// The commonest number of cells in a line. A tie goes to the later lines, which are the data.
fn usual_width(lines: &[Line]) -> usize {
    let mut tally = BTreeMap::<usize, (usize, usize)>::new();
    for (position, line) in lines.iter().enumerate().filter(|(_, line)| line.cells.len() > 1) {
        let entry = tally.entry(line.cells.len()).or_default();
        *entry = (entry.0 + 1, position);
    }
    tally.into_iter().max_by_key(|&(_, rank)| rank).map_or(1, |(width, _)| width)
}

fn column(lines: &[Line], position: usize) -> impl Iterator<Item = &str> + Clone {
    lines.iter().filter_map(move |line| line.cells.get(position)).map(|cell| cell.trim())
}

struct Judge<'a> {
    format: &'a NumberFormat,
    width: usize,
}

impl Judge<'_> {
    fn number(&self, cell: &str) -> Option<f64> {
        self.format.parse(cell.as_bytes())
    }

    fn is_word(&self, cell: &str) -> bool {
        self.number(cell).is_none()
    }

    /// Whether the first of these lines stands above the table.
    fn is_title(&self, lines: &[Line]) -> bool {
        let cells = &lines[0].cells;
        let filled = cells.iter().filter(|cell| !cell.trim().is_empty()).count();
        let starts_with_word = cells.first().is_some_and(|cell| self.is_word(cell));
        let is_comment = starts_with_word && cells[0].starts_with('#');
        let names_follow = lines.get(1).is_some_and(|next| {
            let words = next.cells.iter().filter(|cell| self.is_word(cell)).count();
            next.cells.len() + 1 >= self.width && words == next.cells.len()
        });
        let is_short = cells.len() + 1 < self.width || (cells.len() < self.width && names_follow);
        let numbers = cells.iter().filter(|cell| self.number(cell).is_some_and(f64::is_finite)).count();
        // A first line such as `0,1,2` may be a header or a ragged row, but is not to be skipped.
        let is_prose = starts_with_word && (numbers < 2 || is_comment);
        filled == 0
            || (self.width > 1 && filled == 1 && starts_with_word)
            || (is_prose && names_follow && (is_comment || 2 * filled <= self.width))
            || (is_prose && is_short && (is_comment || names_follow || 2 * filled <= self.width))
    }

    /// How many of the lines below a header have words above the numbers, as units or the wording of questions do.
    fn further_headers(&self, body: &[Line]) -> usize {
        const MOST: usize = 4;
        let is_heading = |line: &usize| {
            let cells = &body[*line].cells;
            if cells.iter().filter(|cell| self.is_word(cell)).nth(1).is_none() {
                return false;
            }
            let is_above_numbers = |&(position, _): &(usize, &String)| {
                let mut below =
                    column(&body[line + 1..], position).take(20).filter(|cell| !self.format.is_missing(cell));
                self.is_numeric(below.clone()) && below.any(|cell| !self.is_word(cell))
            };
            let above: Vec<_> = cells.iter().enumerate().filter(is_above_numbers).map(|(_, cell)| cell).collect();
            let words = above.iter().filter(|cell| self.is_word(cell) && !number::is_decorated_number(cell)).count();
            words > 1
                && 2 * words > above.len()
                && !above.iter().any(|cell| self.number(cell).is_some_and(f64::is_finite))
        };
        (0..MOST.min(body.len() / 2)).take_while(is_heading).count()
    }

    fn is_sparse_row(&self, line: &Line) -> bool {
        line.cells.len() == self.width && !line.cells[0].starts_with('#')
    }

    /// Whether most of the column's cells that are not missing are meant as numbers.
    fn is_numeric<'a>(&self, cells: impl Iterator<Item = &'a str>) -> bool {
        let votes = cells.map(|cell| match self.number(cell) {
            Some(number) => isize::from(!number.is_nan()),
            None if number::is_decorated_number(cell) => 1,
            None => -1,
        });
        votes.sum::<isize>() >= 0
    }

    fn is_header(&self, first: &Line, below: &[Line]) -> bool {
        let cells = &first.cells;
        if below.is_empty() || cells.len() + 1 == self.width {
            return cells.iter().any(|cell| self.is_word(cell))
                || (!below.is_empty() && self.is_numbering(cells.iter(), below));
        }
        let (numeric, text): (Vec<_>, Vec<_>) =
            (0..cells.len()).partition(|&position| self.is_numeric(column(below, position)));
        let above_numbers = || numeric.iter().map(|&position| &cells[position]);
        let words: Vec<_> =
            above_numbers().filter(|cell| self.is_word(cell) && !number::is_decorated_number(cell)).collect();
        // One cell such as `1.2.3` among numbers is a typo in a row of data.
        let has_names =
            2 * words.len() > numeric.len() || words.iter().any(|word| clean(word).starts_with(char::is_alphabetic));
        let names_a_label = text.iter().any(|&position| roles::is_label_name(clean(&cells[position])));
        numeric.is_empty()
            || has_names
            || names_a_label
            || self.is_numbering(above_numbers(), below)
            || self.is_axis(above_numbers(), numeric.iter().filter_map(|&position| below[0].cells.get(position)))
            || (cells[0].trim().is_empty() && self.is_row_names(below))
    }

    /// Whether these cells number the columns: from 0 as pandas does, or at length from anywhere, as years do.
    fn is_numbering<'a>(&self, cells: impl Iterator<Item = &'a String>, below: &[Line]) -> bool {
        let numbers = |cells: &mut dyn Iterator<Item = &String>| -> Vec<_> {
            cells.filter_map(|cell| cell.trim().parse::<i32>().ok().map(f64::from)).collect()
        };
        let cells: Vec<_> = cells.skip_while(|cell| cell.trim().is_empty()).collect();
        let own = numbers(&mut cells.iter().copied());
        if own.len() < cells.len().max(2) || !sequence::is_consecutive(&own) {
            return false;
        }
        let next = numbers(&mut below[0].cells.iter());
        own[0] == 0.0 || (own.len() >= 5 && !(next.len() == own.len() && sequence::is_consecutive(&next)))
    }

    /// Whether these cells rise or fall in even steps, as wavelengths do, and those of the next line do not.
    fn is_axis<'a>(&self, cells: impl Iterator<Item = &'a String>, next: impl Iterator<Item = &'a String>) -> bool {
        let number = |cell: &String| self.number(cell).unwrap_or(f64::NAN);
        let (own, next): (Vec<_>, Vec<_>) = (cells.map(number).collect(), next.map(number).collect());
        own.len() >= 8 && sequence::has_even_steps(&own) && !sequence::has_even_steps(&next)
    }

    /// Whether the first column could be row names: all different, and text or counting up.
    fn is_row_names(&self, lines: &[Line]) -> bool {
        let names = column(lines, 0);
        let numbers: Vec<_> = names.clone().map_while(|cell| self.number(cell)).collect();
        names.clone().collect::<HashSet<_>>().len() == lines.len()
            && (!self.is_numeric(names) || sequence::counts_up(&numbers))
    }

    /// One name per column, the first empty if it is the row names; `None` if the header does not fit the rows.
    fn names(&self, header: &Line, body: &[Line]) -> Option<Vec<String>> {
        let mut names: Vec<_> = header.cells.iter().map(|cell| clean(cell).to_owned()).collect();
        // numpy writes the header as a comment.
        if names[0] == "#" && names.len() > self.width {
            names.remove(0);
        } else if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name.to_owned();
        }
        let is_padding = |position: usize| {
            names.get(position).is_none_or(String::is_empty) && column(body, position).all(str::is_empty)
        };
        let padding = (1..self.width.max(names.len())).rev().take_while(|&position| is_padding(position)).count();
        let width = self.width.max(names.len()) - padding;
        names.truncate(width);
        // R's `write.table` gives the row names no heading.
        if names.len() + 1 == width {
            names.insert(0, String::new());
        }
        // If the rows are the shorter, the first of them is the ragged one, and reading it says so.
        (names.len() == width).then_some(names)
    }

    fn field(&self, position: usize, name: String, body: &[Line], is_leading: bool) -> Field {
        let cells = column(body, position);
        let (name, index) = match position {
            _ if !name.is_empty() => (name, Index::No),
            0 => ("index".to_owned(), Index::Unnamed),
            _ => (table::stand_in_name(position), Index::No),
        };
        let mut field = Field { index, label_type: Some(LabelType::Text), ..Field::new(name, Holds::Text) };
        if !self.is_numeric(cells.clone()) {
            field.vocabulary = answers::vocabulary(cells, self.format);
            return field;
        }
        (field.holds, field.spelling) = (Holds::Numbers, self.format.spelling_of(cells.clone()));
        let is_whole =
            |cell: &str| cell.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') || self.format.is_missing(cell);
        if cells.clone().all(is_whole) {
            field.label_type = None;
        }
        let starts_count = cells.clone().next().is_some_and(|first| matches!(self.number(first), Some(0.0 | 1.0)));
        if field.spelling == Spelling::Plain && (is_leading || starts_count) {
            let numbers: Vec<_> = cells.map(|cell| self.number(cell).unwrap_or(f64::NAN)).collect();
            field.sequence = Sequence::of(&numbers, is_leading);
        }
        field
    }
}
