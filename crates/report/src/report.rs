//! Every figure of a fit, and the page that holds them.

use stickbreak_zoo::Fit;

use crate::figures::Figures;
use crate::{Context, Figure, page};

/// A fit's figures, drawn once for both the page and their own files.
#[derive(Debug)]
pub struct Report {
    figures: Figures,
    html: String,
}

impl Report {
    /// Draws every figure that the fit and the context allow.
    pub fn new(fit: &Fit, context: &Context<'_>) -> Self {
        let figures = Figures::new(fit, context);
        Self { html: page::render(fit, context, &figures), figures }
    }

    /// The page: one HTML document that runs no script and loads nothing.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// The page's figures in order, after an `overview` that gathers the main ones.
    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        let Figures { overview, dimension, components, adequacy, sampling } = &self.figures;
        std::iter::once(overview).chain([dimension, components, adequacy, sampling].into_iter().flatten())
    }

    /// The figure of this [name](Figure::name), if the fit has one.
    pub fn figure(&self, name: &str) -> Option<&Figure> {
        self.figures().find(|figure| figure.name == name)
    }
}
