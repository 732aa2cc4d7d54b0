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
}

impl Scale {
    fn stepped(title: &str, low: f64, high: f64, step: f64) -> Self {
        // Adding zero turns −0 into 0.
        let multiples = (0..=8).map(|index| ((low / step).ceil() + f64::from(index)) * step + 0.0);
        let ticks = multiples.take_while(|tick| *tick <= high).map(|tick| (tick, rounded(tick, step))).collect();
        Self { title: title.into(), low, high, ticks }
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

    /// How far along the axis a value lies, from 0 to 1. Values beyond an end are drawn at it.
    pub(crate) fn fraction(&self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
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
