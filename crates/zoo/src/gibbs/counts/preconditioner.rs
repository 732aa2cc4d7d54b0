//! The preconditioner of the lines of counts, from a typical Fisher information of their cells.

use ndarray::Array2;
use stickbreak_autodiff::kernels::sum;

use crate::gibbs::counts::survey::Survey;
use crate::linalg::{BatchedCholesky, Eigen, LineMajor, Metric, Rows, eigen, product, row_major, scale_columns};
use crate::numeric::blend;

/// In cells x unknowns², the work up to which each line always has its own precision matrix, and beyond which none has.
const CHEAP_WORK: usize = 1_000_000;
const MOST_WORK: usize = 60_000_000;
/// Between them, lines share one if the cells' information has a relative variance under this about its margins.
const SEPARABLE_VARIANCE: f64 = 0.8;

/// The information as one side sees it. It is fixed once warm-up ends.
#[derive(Clone, Default)]
pub(crate) struct TypicalInformation {
    /// The sums along each of this side's lines, and along each of the other's.
    pub(crate) own: Vec<f64>,
    across: Vec<f64>,
    /// The square root of each cell's. Without it, the product of the margins stands in.
    roots: Option<Array2<f64>>,
}

impl TypicalInformation {
    pub(crate) fn can_keep_cells(cells: usize, unknowns: usize) -> bool {
        cells * unknowns * unknowns <= MOST_WORK
    }

    pub(crate) fn separable(own: Vec<f64>, across: Vec<f64>) -> Self {
        Self { own, across, roots: None }
    }

    /// One that keeps the survey's cells only if they are worth their cost.
    pub(crate) fn new(mut survey: Survey, unknowns: usize) -> Self {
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
        Self { own: survey.own, across: survey.across, roots: survey.cells.map(|cells| cells.mapv_into(f64::sqrt)) }
    }

    /// The same information as the other side sees it.
    pub(crate) fn transposed(&self) -> Self {
        let roots = self.roots.as_ref().map(|roots| row_major(roots.t()));
        Self { own: self.across.clone(), across: self.own.clone(), roots }
    }

    /// Moves a share of the way back to an earlier typical.
    pub(crate) fn blend(&mut self, share: f64, earlier: &Self) {
        blend(&mut self.own, &earlier.own, share);
        blend(&mut self.across, &earlier.across, share);
        if let (Some(own), Some(other)) = (&mut self.roots, &earlier.roots) {
            blend(own, other, share);
        }
    }

    /// Whether lines share one precision matrix, which suits some of them better than others.
    pub(crate) fn is_separable(&self) -> bool {
        self.roots.is_none()
    }

    pub(crate) fn preconditioner(&self, design: Array2<f64>) -> Preconditioner<'_> {
        if let Some(roots) = &self.roots {
            return Preconditioner { form: Form::PerLine { by_line: LineMajor::new(design.view()), roots }, design };
        }
        let shared = self.shared(&design).1;
        let design = product(shared.vectors.view(), design.view());
        Preconditioner { form: Form::Separable { shared, multiples: &self.own }, design }
    }

    /// The design with each cell weighted by its share of the information, and a line's information per unit of its own.
    fn shared(&self, design: &Array2<f64>) -> (Array2<f64>, Eigen) {
        let total = sum(&self.across).max(f64::MIN_POSITIVE);
        let weighted = scale_columns(design.clone(), &self.across) / total;
        let information = eigen(product(weighted.view(), design.t()).view());
        (weighted, information)
    }

    /// The unknowns of all the lines that come closest to adding some targets, going by the margins alone. `contract`
    /// multiplies a matrix by the targets, which are cells x lines.
    pub(crate) fn imitate(
        &self,
        design: &Array2<f64>,
        contract: impl FnOnce(&Array2<f64>) -> Array2<f64>,
    ) -> Array2<f64> {
        let (weighted, shared) = self.shared(design);
        let metric = Metric::separable(&shared, &self.own);
        metric.colour(metric.whiten(scale_columns(contract(&weighted), &self.own)))
    }
}

enum Form<'a> {
    Separable { shared: Eigen, multiples: &'a [f64] },
    PerLine { by_line: LineMajor, roots: &'a Array2<f64> },
}

/// A typical joined to a design, in the coordinates that make it cheapest to apply. The prior is the same in those.
pub(crate) struct Preconditioner<'a> {
    form: Form<'a>,
    pub(crate) design: Array2<f64>,
}

impl Preconditioner<'_> {
    /// Unknowns in its coordinates.
    pub(crate) fn enter(&self, unknowns: Array2<f64>) -> Array2<f64> {
        match &self.form {
            Form::Separable { shared, .. } => product(shared.vectors.view(), unknowns.view()),
            Form::PerLine { .. } => unknowns,
        }
    }

    /// The inverse of [`enter`](Self::enter).
    pub(crate) fn leave(&self, unknowns: Array2<f64>) -> Array2<f64> {
        match &self.form {
            Form::Separable { shared, .. } => product(shared.vectors.t(), unknowns.view()),
            Form::PerLine { .. } => unknowns,
        }
    }

    pub(crate) fn metric(&self, lines: &[usize]) -> Metric<'static> {
        match &self.form {
            Form::Separable { shared, multiples } => {
                Metric::diagonal(&shared.values, &lines.iter().map(|&line| multiples[line]).collect::<Vec<_>>())
            }
            Form::PerLine { by_line, roots } => Metric::PerLine(BatchedCholesky::new(
                self.design.nrows(),
                lines.len(),
                #[inline(always)]
                |line, square| square.add_outer(1.0, by_line, roots.line(lines[line]).iter().copied().enumerate()),
            )),
        }
    }
}
