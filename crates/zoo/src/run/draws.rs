//! A sampler's draws as they come, with no canonical form, summary or check.

use crate::error::Error;
use crate::run::Model;
use crate::settings::Settings;
use crate::signal::record::{Record, Snapshot};

/// All that is kept of one draw.
pub(crate) struct FullDraw {
    record: Record,
    pub(crate) snapshot: Snapshot,
}

impl FullDraw {
    /// The values of a recorded quantity; none if the model lacks it.
    pub(crate) fn vector(&self, name: &str) -> &[f64] {
        self.record.blocks.iter().find(|block| block.name == name).map_or(&[], |block| &block.values)
    }

    pub(crate) fn scalar(&self, name: &str) -> Option<f64> {
        self.vector(name).first().copied()
    }
}

/// The draws of a fit with exactly this many components, chain after chain.
pub(crate) fn draws(model: &impl Model, settings: &Settings, components: usize) -> Result<Vec<FullDraw>, Error> {
    let most = model.description().truncation.most();
    if most != components {
        return Err(Error::Setting(format!("these data allow {most} components, not {components}")));
    }
    let sampled = super::sample(model, settings, components)?;
    settings.control.check()?;
    let records: Vec<Record> = sampled.records.into_iter().flatten().collect();
    Error::limit("the number of draws kept in full", records.len(), sampled.snapshots.len())?;
    Ok(records.into_iter().zip(sampled.snapshots).map(|(record, snapshot)| FullDraw { record, snapshot }).collect())
}
