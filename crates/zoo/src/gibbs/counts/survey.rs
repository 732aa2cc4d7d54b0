//! What one pass learns of the cells' Fisher information.

use ndarray::{Array2, Axis};
use stickbreak_autodiff::kernels;
use stickbreak_autodiff::kernels::axpy;

use crate::gibbs::counts::pass::{CellValue, Pass};

/// What a survey may gather beside the margins.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extra {
    Cells,
    Terms,
}

pub(crate) struct Survey {
    /// The information summed along each line, and along each line of the other side.
    pub(crate) own: Vec<f64>,
    pub(crate) across: Vec<f64>,
    /// That of each cell, if it was asked for.
    pub(crate) cells: Option<Array2<f64>>,
    /// The sum of the cells' terms, if that was.
    pub(crate) terms: f64,
}

impl Survey {
    /// That of the `lines` lines that a pass is set to.
    pub(crate) fn new(pass: &mut dyn Pass, lines: usize, extra: Option<Extra>) -> Self {
        let [keep_cells, with_terms] = [Extra::Cells, Extra::Terms].map(|own| extra == Some(own));
        pass.evaluate(&[CellValue::Information, CellValue::Term][..=usize::from(with_terms)]);
        let mut terms = 0.0;
        let (mut own, mut across, mut cells, mut line) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for index in 0..lines {
            if with_terms {
                pass.read(1, index, &mut line);
                terms += kernels::sum(&line);
            }
            pass.read(0, index, &mut line);
            across.resize(line.len(), 0.0);
            own.push(kernels::sum(&line));
            axpy(1.0, &line, &mut across);
            cells.extend_from_slice(if keep_cells { &line } else { &[] });
        }
        let cells = keep_cells.then(|| Array2::from_shape_vec((lines, across.len()), cells).expect("whole lines"));
        Self { own, across, cells, terms }
    }

    /// Adds the lines that follow these.
    pub(crate) fn join(mut self, later: Self) -> Self {
        self.terms += later.terms;
        self.own.extend(later.own);
        axpy(1.0, &later.across, &mut self.across);
        if let (Some(cells), Some(later)) = (&mut self.cells, later.cells) {
            cells.append(Axis(0), later.view()).expect("lines have one width");
        }
        self
    }
}
