//! Text that is safe in markup and fits its space.

use std::borrow::Cow;
use std::fmt::{self, Write};

use unicode_width::UnicodeWidthChar;

/// No label that fits a figure is longer, even if its characters have no width.
const MOST_IN_A_LABEL: usize = 200;

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($target:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt(&mut $target, format_args!($($format)*));
    }};
}
pub(crate) use put;

/// Displays text so that HTML and XML read it as text, in an element or a quoted attribute.
pub(crate) struct Escaped<'a>(pub(crate) &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => formatter.write_str("&amp;"),
            '<' => formatter.write_str("&lt;"),
            '>' => formatter.write_str("&gt;"),
            '"' => formatter.write_str("&quot;"),
            // XML has no way to write these.
            '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}' => formatter.write_char('�'),
            _ => formatter.write_char(character),
        })
    }
}

/// A character's width in ems. The reader's font is unknown, so this errs on the wide side.
fn advance(character: char) -> f64 {
    match character {
        'i' | 'j' | 'l' | 'I' | 'f' | 't' | ' ' | '.' | ',' | ':' | ';' | '\'' | '[' | ']' => 0.3,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 0.95,
        _ if character.is_uppercase() => 0.73,
        _ => [0.0, 0.58, 1.0][character.width().unwrap_or(1).min(2)],
    }
}

/// The estimated width of a line of text in a font of this size.
pub(crate) fn width(text: &str, size: f64) -> f64 {
    size * text.chars().map(advance).sum::<f64>()
}

/// Shortens text to fit `room`. It loses its middle, since long names tend to differ at one end or the other.
pub(crate) fn fitted(text: &str, size: f64, room: f64) -> Cow<'_, str> {
    if text.chars().nth(MOST_IN_A_LABEL).is_none() && width(text, size) <= room {
        return text.into();
    }
    let bytes_within = |characters: &mut dyn Iterator<Item = char>, share: f64| {
        let mut left = share * (room / size - advance('…'));
        let kept = characters.take(MOST_IN_A_LABEL / 2).take_while(|&character| {
            left -= advance(character);
            left >= 0.0
        });
        kept.map(char::len_utf8).sum::<usize>()
    };
    let (head, tail) = (bytes_within(&mut text.chars(), 0.55), bytes_within(&mut text.chars().rev(), 0.45));
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}

/// At most `limit` characters, and a mark if there were more.
pub(crate) fn clipped(text: &str, limit: usize) -> Cow<'_, str> {
    text.char_indices().nth(limit).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_control_characters_become_text() {
        assert_eq!(Escaped("<a b=\"c\">&\0").to_string(), "&lt;a b=&quot;c&quot;&gt;&amp;�");
    }

    #[test]
    fn a_long_label_keeps_both_ends_and_fits() {
        for label in ["first_of_a_very_long_family_of_column_names_17", "first_一人当たりの年間消費支出の合計額_17"]
        {
            let short = fitted(label, 12.0, 120.0);
            assert!(short.starts_with("first") && short.ends_with("17") && width(&short, 12.0) <= 120.0, "{short}");
        }
        assert_eq!(fitted("身長", 12.0, 24.0), "身長");
    }
}
