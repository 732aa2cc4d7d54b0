//! A fit's answer in plain words.

use std::fmt;

use crate::fit::Fit;
use crate::fit::parts::{Dimension, Major, Question, SHARES};

/// Numbers of dimensions less probable than this go unmentioned.
const WORTH_MENTIONING: f64 = 0.01;
const MOST_MENTIONED: usize = 5;

/// The likeliest numbers, such as `5 (0.91), 6 (0.09)`.
fn chances(probabilities: &[f64]) -> String {
    let mut likely: Vec<(usize, f64)> = probabilities.iter().copied().enumerate().collect();
    likely.retain(|(_, probability)| *probability >= WORTH_MENTIONING);
    likely.sort_by(|first, second| second.1.total_cmp(&first.1));
    let chance = |(count, probability): &(usize, f64)| format!("{count} ({probability:.2})");
    likely.iter().take(MOST_MENTIONED).map(chance).collect::<Vec<_>>().join(", ")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Fit {
    fn headline(&self) -> String {
        let Dimension { estimate, major: Major { estimate: major, .. }, imposed, .. } = self.dimension;
        if let Some(imposed) = imposed {
            let finding = match estimate {
                0 => "None is detectable: the data look like noise.".into(),
                1 if imposed == 1 => "It is detectable, and the data may have more.".into(),
                all if all == imposed => "All are detectable, and the data may have more.".into(),
                1 => "Only 1 is detectable.".into(),
                some => format!("Only {some} are detectable."),
            };
            return format!("You asked for {}. {finding}", counted(imposed, "dimension"));
        }
        let headline = match estimate.saturating_sub(major) {
            _ if estimate == 0 => "The data have no detectable dimension: they look like noise.".into(),
            0 => format!("The data have {}.", counted(estimate, "detectable dimension")),
            minor => {
                format!("The data have {}, and {}.", counted(major, "major dimension"), counted(minor, "minor one"))
            }
        };
        if let Some(map) =
            self.predictor.family.map().filter(|map| map.rank() < map.width() && map.rank() <= estimate + 1)
        {
            return format!(
                "The table has exact rank {}: its other columns follow from that many. {headline}",
                map.rank()
            );
        }
        if estimate == self.run.truncation { headline + " That is the most that this fit allows." } else { headline }
    }

    /// Which count to use for what, if there are minor dimensions as well as major ones.
    pub fn advice(&self) -> Option<String> {
        let (detectable, major) = (self.dimension.estimate, self.dimension.major.estimate);
        (major < detectable).then(|| {
            format!(
                "Keep {major} to name, plot or build scales on. Keep all {detectable} to impute, denoise or predict."
            )
        })
    }

    /// How much of the total variance, and of the signal, the leading dimensions carry.
    fn shares(&self) -> Vec<String> {
        let Dimension { estimate, major, for_share, imposed, .. } = &self.dimension;
        let (shares, mut sentences) = (&self.components.variance_shares, Vec::new());
        let percent = |count: usize| format!("{:.0}%", 100.0 * shares.iter().take(count).sum::<f64>());
        if !shares.is_empty() {
            let all = percent(shares.len());
            sentences.push(match major.estimate {
                major if major < *estimate && imposed.is_none() => format!(
                    "Share of the total variance, noise included: {} in the major dimensions, {all} in all {estimate}.",
                    percent(major)
                ),
                _ => format!("Share of the total variance, noise included: {all}."),
            });
        }
        if *estimate > 1 {
            let needed = |(count, share): (&usize, f64)| format!("{count} for {:.0}%", 100.0 * share);
            let needed: Vec<String> = for_share.iter().zip(SHARES).map(needed).collect();
            sentences.push(format!("Dimensions needed to carry the signal, noise aside: {}.", needed.join(", ")));
        }
        sentences
    }

    /// The answer as a few sentences, the most important first.
    pub fn answer(&self) -> Vec<String> {
        let mut sentences = vec![self.headline()];
        let [detectable, major] =
            [&self.dimension.probabilities, &self.dimension.major.probabilities].map(|shares| chances(shares));
        match self.advice() {
            Some(advice) => sentences.extend([
                advice,
                format!("Probabilities of the major count: {major}."),
                format!("Probabilities of the detectable count: {detectable}."),
            ]),
            None if self.dimension.imposed.is_none() => sentences.push(format!("Probabilities: {detectable}.")),
            None => {}
        }
        sentences.extend(self.shares());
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
