//! New data from a saved fit, written block by block.

use stickbreak_zoo::Control;

use super::saved::SavedFit;
use crate::error::{Error, Result};
use crate::read::Values;
use crate::table::{Column, Content, Features};
use crate::write::{Output, TableWriter};

const SIMULATED_CELLS_AT_ONCE: usize = 1 << 21;

/// The golden ratio's multiples keep the blocks of nearby seeds apart.
pub(super) fn block_seed(seed: u64, block: u64) -> u64 {
    seed.wrapping_add(block.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

impl SavedFit {
    /// Writes `rows` posterior predictive rows or images. Images without column names are written in long form,
    /// except to an array.
    pub fn simulate(&self, out: impl Into<Output>, rows: usize, seed: u64, control: &Control) -> Result<()> {
        let out = out.into();
        let long_width = match self.features {
            Features::Pixels([_, width]) if !out.is_array() => Some(width),
            _ => None,
        };
        let content = if self.options.values == Values::Counts { Content::Integer } else { Content::Real };
        let columns = match long_width {
            Some(_) => {
                let keys = ["image", "row", "col"].map(|name| Column::new(name, Content::Integer));
                keys.into_iter().chain([Column::new("value", content)]).collect()
            }
            None => self.features.names().map(|name| Column::new(name, content)).collect(),
        };
        let mut writer = TableWriter::of_images(out.clone(), columns, self.description.image_shape)?;
        let step = (SIMULATED_CELLS_AT_ONCE / self.features.len()).max(1);
        for (first, block) in (0..rows).step_by(step).zip(0_u64..) {
            control.check().map_err(|_| Error::Interrupted)?;
            let seed = block_seed(seed, block);
            let mut values = self.fit.simulate(step.min(rows - first), seed).map_err(Error::model(out.path()))?;
            if let Some(width) = long_width {
                let line = |((image, pixel), &value): ((usize, usize), &f64)| {
                    [(first + image + 1) as f64, (pixel / width + 1) as f64, (pixel % width + 1) as f64, value]
                };
                values = values.indexed_iter().map(line).collect::<Vec<_>>().into();
            }
            writer.write(&[], values.view())?;
        }
        writer.finish()
    }
}
