//! The preconditioner of the lines of counts, from a typical Fisher information of their cells.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, Axis};
use stickbreak_autodiff::kernels::sum;

use super::pass::Survey;
use crate::linalg::{Eigen, LaneCholesky, LineMajor, Metric, Rows, eigen, gram, product, row_major, scale_columns};

/// In cells x unknowns², the work up to which each line always has its own precision matrix, and beyond which none has.
const CHEAP_WORK: usize = 1_000_000;
const MOST_WORK: usize = 60_000_000;
/// Between them, lines share one if the cells' information has a relative variance under this about its margins.
const SEPARABLE_VARIANCE: f64 = 0.8;

/// The information as one side sees it. It is fixed once warm-up ends.
#[derive(Clone, Default)]
pub(super) struct Guide {
    /// The sums along each of this side's lines, and along each of the other's.
    pub(super) own: Vec<f64>,
    across: Vec<f64>,
    /// The square root of each cell's. Without it, the product of the margins stands in.
    roots: Option<Array2<f64>>,
}

impl Guide {
    pub(super) fn can_keep_cells(cells: usize, unknowns: usize) -> bool {
        cells * unknowns * unknowns <= MOST_WORK
    }

    /// One that keeps whatever cells the survey has.
    pub(super) fn per_line(Survey { own, across, cells, .. }: Survey) -> Self {
        Self { own, across, roots: cells.map(|cells| cells.mapv_into(f64::sqrt)) }
    }

    /// One that keeps them only if they are worth their cost.
    pub(super) fn new(mut survey: Survey, unknowns: usize) -> Self {
        let (total, mut misfit) = (sum(&survey.own), 0.0);
        for (line, margin) in survey.cells.iter().flat_map(|cells| cells.rows()).zip(&survey.own) {
            let misfits = line.iter().zip(&survey.across).map(|(cell, across)| {
                let separable = margin * across / total;
                (cell - separable).powi(2) / separable.max(f64::MIN_POSITIVE)
            });
            misfit += misfits.sum::<f64>();
        }
        survey
            .cells
            .take_if(|cells| cells.len() * unknowns * unknowns > CHEAP_WORK && misfit < SEPARABLE_VARIANCE * total);
        Self::per_line(survey)
    }

    /// The same information as the other side sees it.
    pub(super) fn transposed(&self) -> Self {
        let roots = self.roots.as_ref().map(|roots| row_major(roots.t()));
        Self { own: self.across.clone(), across: self.own.clone(), roots }
    }

    /// Moves a share of the way back to an earlier guide.
    pub(super) fn blend(&mut self, share: f64, earlier: &Self) {
        let blend = |own: &mut [f64], other: &[f64]| {
            own.iter_mut().zip(other).for_each(|(own, other)| *own += share * (other - *own))
        };
        blend(&mut self.own, &earlier.own);
        blend(&mut self.across, &earlier.across);
        if let (Some(own), Some(other)) = (&mut self.roots, &earlier.roots) {
            blend(own.flat_mut(), other.flat());
        }
    }

    pub(super) fn preconditioner(&self, design: &Array2<f64>) -> Preconditioner<'_> {
        if let Some(roots) = &self.roots {
            return Preconditioner::PerLine { design: LineMajor::new(design.view()), size: design.nrows(), roots };
        }
        let total = sum(&self.across).max(f64::MIN_POSITIVE);
        let roots: Vec<f64> = self.across.iter().map(|margin| (margin / total).sqrt()).collect();
        let shared = eigen(gram(scale_columns(design.clone(), &roots).view()).view());
        Preconditioner::Separable { shared, multiples: &self.own }
    }

    /// The unknowns of all the lines that come closest to adding `targets`, which are lines x cells.
    pub(super) fn imitate(&self, metric: &Metric<'_>, design: &Array2<f64>, targets: Array2<f64>) -> Array2<f64> {
        let weighted = match &self.roots {
            Some(roots) => targets * roots * roots,
            None => {
                let own = ArrayView1::from(&self.own).insert_axis(Axis(1));
                scale_columns(targets, &self.across) * own / sum(&self.across).max(f64::MIN_POSITIVE)
            }
        };
        metric.colour(metric.whiten(product(design.view(), weighted.t())))
    }
}

/// A guide joined to a design.
pub(super) enum Preconditioner<'a> {
    Separable { shared: Eigen, multiples: &'a [f64] },
    PerLine { design: LineMajor, size: usize, roots: &'a Array2<f64> },
}

impl Preconditioner<'_> {
    pub(super) fn metric(&self, lines: Range<usize>) -> Metric<'_> {
        match self {
            Self::Separable { shared, multiples } => Metric::separable(shared, &multiples[lines]),
            Self::PerLine { design, size, roots } => Metric::PerLine(LaneCholesky::new(
                *size,
                lines.len(),
                #[inline(always)]
                |line, square| {
                    square.add_outer(1.0, design, roots.line(lines.start + line).iter().copied().enumerate())
                },
            )),
        }
    }
}
