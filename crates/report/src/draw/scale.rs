//! Axes: which values they span, and where their ticks go.

use crate::number::rounded;

/// The share of an axis left clear at each end.
const PADDING: f64 = 0.04;
/// Beyond this, differences would overflow.
const LARGEST: f64 = 1e300;

/// The least and the greatest of the values that can be drawn, or 0 and 1 if there are none.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let drawable = values.into_iter().filter(|value| value.abs() < LARGEST).map(|value| (value, value));
    drawable.reduce(|(low, high), (value, _)| (low.min(value), high.max(value))).unwrap_or((0.0, 1.0))
}

/// The multiple of 1, 2 or 5 that cuts `span` into three to seven parts.
fn round_step(span: f64) -> f64 {
    let decade = 10_f64.powf((span / 7.0).log10().floor());
    decade * [1.0, 2.0, 5.0].into_iter().find(|multiple| span / (multiple * decade) <= 7.0).unwrap_or(10.0)
}

/// A labelled axis.
#[derive(Clone)]
pub(crate) struct Scale {
    pub(crate) title: String,
    pub(crate) low: f64,
    pub(crate) high: f64,
    pub(crate) ticks: Vec<(f64, String)>,
    logarithmic: bool,
}

impl Scale {
    fn stepped(title: &str, low: f64, high: f64, step: f64) -> Self {
        // Adding zero turns −0 into 0.
        let multiples = (0..=12).map(|index| ((low / step).ceil() + f64::from(index)) * step + 0.0);
        let ticks = multiples.take_while(|tick| *tick <= high).map(|tick| (tick, rounded(tick, step))).collect();
        Self { title: title.into(), low, high, ticks, logarithmic: false }
    }

    /// A linear axis that holds all of `values`.
    pub(crate) fn linear(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        let size = low.abs().max(high.abs());
        let padding = match high - low {
            _ if size < LARGEST.recip() => 1.0,
            span if span > 1e-13 * size => PADDING * span,
            _ => PADDING * size,
        };
        Self::stepped(title, low - padding, high + padding, round_step(high - low + 2.0 * padding))
    }

    /// A linear axis from exactly zero, in percent.
    pub(crate) fn shares(title: &str, largest: f64) -> Self {
        let high = (1.0 + PADDING) * largest.max(0.01);
        let step = round_step(high);
        let mut scale = Self::stepped(title, 0.0, high, step);
        scale.ticks.iter_mut().for_each(|(tick, label)| *label = rounded(100.0 * *tick, 100.0 * step) + "%");
        scale
    }

    /// An axis of whole numbers, with room for a bar at each.
    pub(crate) fn whole(title: &str, first: usize, last: usize) -> Self {
        let (first, last) = (first as f64, last.max(first) as f64);
        let padding = (0.02 * (last - first)).max(0.6);
        let step = if last - first < 12.0 { 1.0 } else { round_step(last - first) };
        let mut scale = Self::stepped(title, first - padding, last + padding, step);
        scale.ticks.retain(|(tick, _)| (first..=last).contains(tick));
        scale
    }

    /// Names from the top down, at 0, 1, 2 and so on.
    pub(crate) fn names(names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<(f64, String)> = (0..).map(f64::from).zip(names).collect();
        Self { title: String::new(), low: ticks.len() as f64 - 0.3, high: -0.5, ticks, logarithmic: false }
    }

    /// A logarithmic axis that holds the positive `values`, or a linear one from zero if they are close together.
    pub(crate) fn logarithmic(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (least, greatest) = extent(values.into_iter().filter(|value| *value > LARGEST.recip()));
        let decades = (greatest / least).log10();
        if !(1.0..300.0).contains(&decades) {
            return Self::linear(title, [0.0, greatest]);
        }
        let padding = 10_f64.powf(PADDING * decades);
        let (low, high) = (least / padding, greatest * padding);
        let multiples: &[f64] = if decades < 2.4 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let exponents =
            (low.log10().floor() as i32..=high.log10().floor() as i32).step_by((decades / 6.0).ceil() as usize);
        let ticks =
            exponents.flat_map(|exponent| multiples.iter().map(move |multiple| multiple * 10_f64.powi(exponent)));
        let ticks = ticks.filter(|tick| (low..=high).contains(tick)).map(|tick| (tick, rounded(tick, tick))).collect();
        Self { title: format!("{title} (log scale)"), low, high, ticks, logarithmic: true }
    }

    /// The same axis with its ticks in percent.
    pub(crate) fn in_percent(mut self) -> Self {
        self.ticks.iter_mut().for_each(|(tick, label)| *label = rounded(100.0 * *tick, 100.0 * *tick) + "%");
        self
    }

    /// The inverse of [`fraction`](Self::fraction).
    pub(crate) fn value_at(&self, fraction: f64) -> f64 {
        if self.logarithmic {
            self.low * (self.high / self.low).powf(fraction)
        } else {
            self.low + fraction * (self.high - self.low)
        }
    }

    /// How far along the axis a value lies, from 0 to 1. Values beyond an end are drawn at it.
    pub(crate) fn fraction(&self, value: f64) -> f64 {
        if self.logarithmic {
            (value.clamp(self.low, self.high) / self.low).ln() / (self.high / self.low).ln()
        } else {
            ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: &Scale) -> Vec<&str> {
        scale.ticks.iter().map(|(_, label)| label.as_str()).collect()
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(&Scale::linear("", [-0.3, 0.61])), ["−0.2", "0", "0.2", "0.4", "0.6"]);
        assert_eq!(labels(&Scale::shares("", 0.62)), ["0%", "10%", "20%", "30%", "40%", "50%", "60%"]);
        assert_eq!(labels(&Scale::whole("", 0, 2)), ["0", "1", "2"]);
    }

    #[test]
    fn a_logarithmic_axis_spaces_decades_evenly_and_pins_zero_to_its_foot() {
        let scale = Scale::logarithmic("", [0.0, 0.1, 1000.0]);
        assert_eq!(labels(&scale), ["0.1", "1", "10", "100", "1,000"]);
        assert!((scale.fraction(10.0) - 0.5).abs() < 1e-12);
        assert!((scale.value_at(0.5) - 10.0).abs() < 1e-12);
        assert_eq!(scale.fraction(0.0), 0.0);
    }

    #[test]
    fn any_values_give_an_axis_with_distinct_ticks() {
        let cases: [&[f64]; 7] =
            [&[], &[0.0], &[7.0], &[f64::NAN, f64::INFINITY], &[1e9, 1e9 + 0.01], &[1e-18, 3e-18], &[-1e299, 1e299]];
        for values in cases {
            let scale = Scale::linear("", values.iter().copied());
            let labels = labels(&scale);
            assert!(labels.len() >= 2 && labels.windows(2).all(|pair| pair[0] != pair[1]), "{values:?}: {labels:?}");
        }
    }
}
