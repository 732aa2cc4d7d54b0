//! One model on one design, whatever the model's type.

use std::fmt;

use stickbreak_diagnostics::{Calibrated, Calibration};

use crate::error::Error;
use crate::models::calibration::design::Design;
use crate::models::estimator::Estimator;
use crate::models::member::Member;
use crate::settings::{Method, Settings};

pub(crate) const ALL: &[Method] = &[Method::Gibbs, Method::Nuts, Method::Advi];
pub(crate) const EXACT: &[Method] = &[Method::Gibbs, Method::Nuts];
pub(crate) const GIBBS: &[Method] = &[Method::Gibbs];

/// Gaps in a fifth of the cells, in every row and column.
pub(crate) fn scattered(row: usize, column: usize) -> bool {
    (row + 2 * column).is_multiple_of(5)
}

type Run = dyn Fn(&Settings, &Calibration) -> Result<Calibrated, Error>;

/// A problem on which to calibrate a model's samplers.
pub struct CalibrationCase {
    /// The model's command, and what sets this case apart.
    pub name: String,
    /// The size of the data and of the model, in words.
    pub size: String,
    /// The methods that it is meant for.
    pub methods: &'static [Method],
    /// How many times further apart than usual its Gibbs draws must be, to be nearly independent.
    pub spacing: usize,
    run: Box<Run>,
}

impl CalibrationCase {
    /// The [`spacing`](Self::spacing) for counts that may be strays, on a few rows. A high count is then slow to change
    /// between being a stray and raising its column's dispersion.
    pub const STRAY_SPACING: usize = 5;

    /// `model` must have been given `components` as its number of components.
    pub fn new(
        name: impl Into<String>,
        model: Estimator<impl Member>,
        components: usize,
        design: Design,
        methods: &'static [Method],
    ) -> Self {
        let run = move |settings: &Settings, calibration: &Calibration| {
            let Settings { variant, max_dimensions, .. } = model.settings;
            let settings = Settings { variant, max_dimensions, ..settings.clone() };
            Estimator { settings, options: model.options.clone() }.calibrate(&design, calibration)
        };
        Self { name: name.into(), size: format!("{design}, K = {components}"), methods, spacing: 1, run: Box::new(run) }
    }

    /// Calibrates under these settings, but for the variant and the truncation, which are the case's own.
    pub fn run(&self, settings: &Settings, calibration: &Calibration) -> Result<Calibrated, Error> {
        (self.run)(settings, calibration)
    }
}

impl fmt::Debug for CalibrationCase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("CalibrationCase").field("name", &self.name).finish_non_exhaustive()
    }
}
