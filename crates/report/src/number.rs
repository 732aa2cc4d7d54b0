//! Numbers as people read them.

/// Shows `value` down to the leading digit of `resolution`, with an exponent where plain digits would be too many.
pub(crate) fn rounded(value: f64, resolution: f64) -> String {
    if !value.is_finite() {
        return "–".into();
    }
    let place = (resolution * (1.0 + 1e-9)).log10().floor();
    let digits = if value == 0.0 {
        "0".into()
    } else if (place >= -5.0 || (value.abs() >= 0.01 && place >= -12.0)) && value.abs() < 1e10 {
        grouped(&format!("{:.*}", (-place).max(0.0) as usize, value.abs()))
    } else {
        let decimals = ((value.abs() * (1.0 + 1e-9)).log10().floor() - place).clamp(0.0, 15.0);
        format!("{:.*e}", decimals as usize, value.abs()).replace('-', "−")
    };
    let negative = value < 0.0 && digits.contains(|digit| ('1'..='9').contains(&digit));
    if negative { format!("−{digits}") } else { digits }
}

/// Three significant digits, or the whole number if that has more.
pub(crate) fn significant(value: f64) -> String {
    rounded(value, value.abs() / 100.0)
}

pub(crate) fn whole(count: usize) -> String {
    grouped(&count.to_string())
}

/// A count and its noun, such as `1 chain` or `4 chains`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", whole(count), if count == 1 { "" } else { "s" })
}

/// A share that is never rounded to nothing or to everything.
pub(crate) fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent < 0.1 => "<0.1%".into(),
        percent if percent < 9.95 => format!("{percent:.1}%"),
        percent if percent < 99.5 => format!("{percent:.0}%"),
        _ => ">99%".into(),
    }
}

/// Puts commas between the thousands of an unsigned number.
fn grouped(digits: &str) -> String {
    let (mut text, whole) = (digits.to_owned(), digits.find('.').unwrap_or(digits.len()));
    (1..whole).rev().skip(2).step_by(3).for_each(|position| text.insert(position, ','));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_shown_to_their_resolution() {
        let cases = [
            (-6_830_299.4, 20.0, "−6,830,299"),
            (1234.567, 0.03, "1,234.57"),
            (999.0, 1.0, "999"),
            (5.011_262_3, 7e-6, "5.011262"),
            (-0.0004, 0.01, "0.00"),
            (2.5e-9, 5e-10, "2.5e−9"),
            (3e12, 1e12, "3e12"),
            (f64::NAN, 1.0, "–"),
        ];
        for (value, resolution, text) in cases {
            assert_eq!(rounded(value, resolution), text);
        }
    }
}
