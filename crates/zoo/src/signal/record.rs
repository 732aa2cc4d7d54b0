//! What is kept of each draw, and how the draws of several chains become named quantities.

use ndarray::{Array2, Array3};
use stickbreak_diagnostics::Draws;

use crate::linalg::Rows;
use crate::signal::row_model::RowModel;

/// A signal is detectable above this multiple of (rows x columns)^¼, below which no method can tell it from noise.
const DETECTION_MARGIN: f64 = 1.3;

/// The singular value, in units of noise, above which a dimension counts.
pub(crate) fn detection_threshold(rows: usize, columns: usize) -> f64 {
    DETECTION_MARGIN * (rows as f64 * columns as f64).powf(0.25)
}

/// What a quantity means for convergence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It must have mixed well.
    Gate,
    /// It must have mixed roughly.
    LooseGate,
    /// One per dimension, proportional to this power of its canonical singular value. Detectable ones are gates.
    Spectrum { power: i32 },
    /// It is only reported.
    Reported,
}

#[derive(Debug, Clone)]
pub(crate) struct Quantity {
    pub(crate) name: &'static str,
    pub(crate) role: Role,
    pub(crate) values: Vec<f64>,
    indexed: bool,
}

/// The quantities of one draw. Every record of a run has the same blocks.
#[derive(Debug, Clone)]
pub(crate) struct Record {
    pub(crate) dimension: usize,
    /// For counts, the geometric mean of the columns' dispersions.
    pub(crate) typical_dispersion: f64,
    pub(crate) blocks: Vec<Quantity>,
    /// The canonical loadings as dimensions x columns, in any signs, when they are few enough to keep.
    pub(crate) loadings: Option<Array2<f64>>,
}

impl Record {
    /// `strengths` are the singular values of the signal in units of noise.
    pub(crate) fn new(log_likelihood: f64, strengths: Vec<f64>, threshold: f64) -> Self {
        let dimension = strengths.iter().filter(|&&strength| strength > threshold).count();
        let mut record = Self { dimension, typical_dispersion: 0.0, blocks: Vec::with_capacity(12), loadings: None };
        record.scalar("log_likelihood", Role::Gate, log_likelihood);
        record.scalar("dimension", Role::Reported, dimension as f64);
        record.vector("strength", Role::Reported, strengths);
        record
    }

    pub(crate) fn scalar(&mut self, name: &'static str, role: Role, value: f64) {
        self.blocks.push(Quantity { name, role, values: vec![value], indexed: false });
    }

    pub(crate) fn vector(&mut self, name: &'static str, role: Role, values: Vec<f64>) {
        self.blocks.push(Quantity { name, role, values, indexed: true });
    }

    /// The singular values of the signal in units of noise.
    pub(crate) fn strengths(&self) -> &[f64] {
        &self.blocks[2].values
    }

    /// How many numbers it holds.
    pub(crate) fn size(&self) -> usize {
        self.blocks.iter().map(|block| block.values.len()).sum::<usize>()
            + self.loadings.as_ref().map_or(0, Array2::len)
    }

    pub(crate) fn name(&self, block: usize, index: usize) -> String {
        let Quantity { name, indexed, .. } = self.blocks[block];
        if indexed { format!("{name}[{}]", index + 1) } else { name.into() }
    }
}

/// A draw in enough detail for the canonical form and for predictions. Only a few hundred are kept.
#[derive(Debug, Clone)]
pub(crate) struct Snapshot {
    pub(crate) model: RowModel,
    /// What a unit of each free component adds to a row, as components x columns.
    pub(crate) pattern: Array2<f64>,
    /// A matrix with the right singular vectors of the signal, and its singular values per root of a row.
    pub(crate) signal: Array2<f64>,
    /// For real values, each column's noise variance on the scale of `signal`.
    pub(crate) variances: Vec<f64>,
    /// The training rows' free components, centred, where the canonical form is that of their signal. They are most of
    /// a tall table's snapshot, and single precision is far finer than their posterior.
    pub(crate) rows: Option<Array2<f32>>,
    /// The effects of those rows, if they have any.
    pub(crate) row_effects: Vec<f64>,
}

impl Snapshot {
    pub(crate) fn size(&self) -> usize {
        self.model.size() + self.pattern.len() + self.signal.len() + self.rows.as_ref().map_or(0, Array2::len)
    }
}

/// Names every quantity, and the loadings of the first `loaded` dimensions. The chains must be of one length.
pub(crate) fn tabulate(chains: Vec<Vec<Record>>, loaded: usize) -> Draws {
    let (count, draws, first) = (chains.len(), chains[0].len(), &chains[0][0]);
    let blocks = first.blocks.iter().enumerate();
    let mut names: Vec<String> = blocks
        .flat_map(|(block, Quantity { values, .. })| (0..values.len()).map(move |index| first.name(block, index)))
        .collect();
    let columns = first.loadings.as_ref().map_or(0, Array2::ncols);
    names.extend((1..=loaded).flat_map(|k| (1..=columns).map(move |column| format!("loading[{column},{k}]"))));
    let mut values = Vec::with_capacity(count * draws * names.len());
    for record in chains.into_iter().flatten() {
        record.blocks.iter().for_each(|block| values.extend_from_slice(&block.values));
        values.extend(record.loadings.iter().flat_map(|loadings| &loadings.flat()[..loaded * columns]));
    }
    let values = Array3::from_shape_vec((count, draws, names.len()), values).expect("records share one layout");
    Draws::new(names, values).expect("one name was made for each value")
}
