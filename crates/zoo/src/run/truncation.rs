//! Where the stick is cut.

use crate::error::Error;
use crate::settings::Settings;
use crate::signal::record::Record;

/// The most components of any fit.
pub(crate) const MOST_COMPONENTS: usize = 1000;

/// The truncation binds when more than this share of draws use all of it.
const BINDING_SHARE: f64 = 0.05;

/// How many free components a model has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Truncation {
    /// The user asked for this many components, whatever the data hold.
    Exactly(usize),
    /// The stick is cut here, below what the data could hold.
    Cap(usize),
    /// As many as the data need, up to this.
    Grow(usize),
}

impl Truncation {
    /// For data whose signal has rank `most` at most, where the user may have asked for exactly some `dimensions`.
    pub(crate) fn exactly(dimensions: usize, settings: &Settings, most: usize) -> Result<Self, Error> {
        match settings.max_dimensions {
            Some(_) => Err(Error::Setting("give --dimensions or --max-dimensions, not both".into())),
            None if (1..=most).contains(&dimensions) => Ok(Self::Exactly(dimensions)),
            None => Err(Error::Setting(format!("these data allow 1 to {most} dimensions, not {dimensions}"))),
        }
    }

    /// For an adaptive model of data whose signal has rank `most` at most.
    pub(crate) fn adaptive(settings: &Settings, most: usize, notes: &mut Vec<String>) -> Self {
        match settings.max_dimensions {
            None => Self::Grow(most.min(MOST_COMPONENTS)),
            Some(cap) if cap < most => Self::Cap(cap),
            Some(cap) => {
                if cap > most {
                    notes.push(format!(
                        "The cap of {cap} dimensions was lowered to {most}, the most that these data can hold."
                    ));
                }
                Self::Exactly(most)
            }
        }
    }

    pub(crate) fn most(self) -> usize {
        let (Self::Exactly(most) | Self::Cap(most) | Self::Grow(most)) = self;
        most
    }

    /// The next truncation to try, if this one binds and can grow.
    pub(crate) fn grown<'a>(self, components: usize, records: impl Iterator<Item = &'a Record>) -> Option<usize> {
        (components < self.most() && binds(components, records))
            .then(|| with_spare(components + components / 8).min(self.most()))
    }

    pub(crate) fn warning<'a>(self, components: usize, records: impl Iterator<Item = &'a Record>) -> Option<String> {
        let imposed = matches!(self, Self::Cap(_)) || components == MOST_COMPONENTS;
        (imposed && binds(components, records)).then(|| {
            format!(
                "The cap of {components} dimensions binds: the data may hold more. Raise or remove --max-dimensions."
            )
        })
    }
}

fn binds<'a>(components: usize, records: impl Iterator<Item = &'a Record>) -> bool {
    let (full, all) =
        records.fold((0, 0), |(full, all), record| (full + usize::from(record.dimension >= components), all + 1));
    full as f64 > BINDING_SHARE * all as f64
}

/// Room for the weak dimensions that lie just under the detectable ones.
pub(crate) fn with_spare(dimension: usize) -> usize {
    dimension + (dimension / 4).clamp(4, 8).max(dimension / 10)
}
