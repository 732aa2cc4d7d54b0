//! A fit's answer in plain words.

use std::fmt;

use crate::fit::Fit;
use crate::fit::parts::{Question, SHARES};

/// Numbers of dimensions less probable than this go unmentioned.
const WORTH_MENTIONING: f64 = 0.01;
const MOST_MENTIONED: usize = 5;

impl Fit {
    /// The answer as a few sentences, the most important first.
    pub fn answer(&self) -> Vec<String> {
        let dimension = &self.dimension;
        let mut likely: Vec<(usize, f64)> = dimension.probabilities.iter().copied().enumerate().collect();
        likely.retain(|(_, probability)| *probability >= WORTH_MENTIONING);
        likely.sort_by(|first, second| second.1.total_cmp(&first.1));
        let chances: Vec<String> = likely
            .iter()
            .take(MOST_MENTIONED)
            .map(|(count, probability)| format!("{count} ({probability:.2})"))
            .collect();
        let mut sentences = vec![
            match dimension.estimate {
                0 => "The data have no detectable dimension: they look like noise.".into(),
                1 => "The data have 1 detectable dimension.".into(),
                estimate => format!("The data have {estimate} detectable dimensions."),
            },
            format!("Probabilities: {}.", chances.join(", ")),
        ];
        if dimension.estimate == self.run.truncation {
            sentences[0].push_str(" That is the most that this fit allows.");
        }
        if dimension.estimate > 0 {
            let shares = dimension.for_share.iter().zip(SHARES);
            let shares: Vec<String> =
                shares.map(|(count, share)| format!("{count} for {:.0}%", 100.0 * share)).collect();
            sentences.push(format!("Dimensions needed to carry the signal: {}.", shares.join(", ")));
        }
        let meaning = match (self.question, self.shape.images) {
            (Question::MeanImage, _) => {
                "the rank of the log mean image; pca counts the ways in which the images differ"
            }
            (Question::CountTable, _) => "the patterns in the log mean counts, apart from any row and column effects",
            (Question::Variation, Some(_)) => {
                "the ways in which the images differ; factorize counts the rank of their mean"
            }
            (Question::Variation, None) => "the ways in which the rows differ, beyond each column's own noise",
        };
        sentences.push(format!("This counts {meaning}."));
        sentences
    }
}

/// The answer, then the notes and the warnings, a line each.
impl fmt::Display for Fit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.answer().iter().chain(&self.notes).try_for_each(|line| writeln!(formatter, "{line}"))?;
        self.warnings.iter().try_for_each(|warning| writeln!(formatter, "Warning: {warning}"))
    }
}
