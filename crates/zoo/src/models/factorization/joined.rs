//! Joining a factorization to its counts.

use std::sync::Arc;

use ndarray::s;
use stickbreak_samplers::ChainRng;

use crate::data::counts::{CountData, MOST_STORED_CELLS};
use crate::data::covariates::{Coding, Covariates};
use crate::data::shape::{checked_rows, list};
use crate::data::sparse_counts::StoredCounts;
use crate::density::Density;
use crate::density::count_cells::CellwiseCounts;
use crate::density::counts::CountDensity;
use crate::error::Error;
use crate::family::binomial;
use crate::family::counts::{CountFamily, CountLaw};
use crate::family::stray_counts::StrayCounts;
use crate::fit::parts::Question;
use crate::fit::predictor::{Family, RowContext, SIMULATED_FROM};
use crate::gibbs::State;
use crate::gibbs::counts::Counts;
use crate::gibbs::counts::problem::{CountProblem, arrange};
use crate::gibbs::counts::quantities::typical_shared_signal;
use crate::gibbs::counts::start::start_counts;
use crate::linalg::row_major;
use crate::models::factorization::FactorizationOptions;
use crate::models::factorization::scout::scout;
use crate::run::scout::fork;
use crate::run::truncation::Truncation;
use crate::run::{Description, Model};
use crate::settings::{Settings, Variant};
use crate::signal::factors::{Side, Sides};
use crate::signal::record::detection_threshold;
use crate::signal::stick::{WeightPrior, Weighting};

/// The published model's truncation.
const BASIC_COMPONENTS: usize = 30;
/// A line is named when this share of its cells are strays or dropouts.
const STRAY_LINE: f64 = 0.5;

pub(crate) struct CountModel {
    problem: Arc<CountProblem>,
    prior: WeightPrior,
    /// Without it, each chain finds its own start.
    scouted: Option<State<Counts>>,
    description: Description,
}

fn check_suits(data: &CountData, family: CountFamily, adaptive: bool) -> Result<(), Error> {
    if family == CountFamily::NegativeBinomial && data.histogram.is_none() {
        return Err(Error::Setting(
            "learning the dispersion takes a histogram of the values; give one, or use --model basic".into(),
        ));
    }
    if data.covariates != Covariates::new() && (!adaptive || data.shape.images.is_some()) {
        return Err(Error::Setting("covariates are for the rows of a table, under the adaptive model".into()));
    }
    Ok(())
}

/// The counts as their family stores them, and the terms of their log likelihood that no histogram gives.
fn restated(data: &CountData, family: CountFamily) -> Result<(StoredCounts, f64), Error> {
    if family != CountFamily::Binomial {
        return Ok((data.counts.clone(), 0.0));
    }
    if data.shape.images.is_some() {
        return Err(Error::Setting("binomial noise is for tables, and not for stacks".into()));
    }
    Error::limit("the number of cells", data.shape.rows * data.shape.columns, MOST_STORED_CELLS)?;
    let layer = binomial::Binomial::restate(data.counts.select(&(0..data.shape.rows).collect::<Vec<_>>()).remove(0))?;
    let constant =
        layer.sums.iter().zip(layer.counts()).map(|(&sum, &count)| binomial::Binomial::log_constant(sum, count)).sum();
    Ok((StoredCounts::Dense([layer].into()), constant))
}

/// The numbers of rows and of columns that have values.
fn lines_with_values(counts: &Sides<StoredCounts>) -> Result<[usize; 2], Error> {
    let margins = counts.0.each_ref().map(|counts| counts.margins(&[], |_, _, count| count));
    let [rows, columns] = margins.each_ref().map(|lines| lines.iter().filter(|[_, count, _]| *count > 0.0).count());
    if rows.min(columns) < 2 {
        return Err(Error::TooLittleData(format!(
            "factorize needs at least 2 rows and 2 columns with values, and the data have {rows} and {columns}"
        )));
    }
    if margins[0].iter().all(|[sum, ..]| *sum == 0.0) {
        return Err(Error::TooLittleData("factorize needs some counts above zero, and the data are all zeros".into()));
    }
    Ok([rows, columns])
}

impl CountModel {
    /// With nothing learned from the data beforehand.
    pub(crate) fn new(data: &CountData, settings: &Settings, options: &FactorizationOptions) -> Result<Self, Error> {
        settings.validate()?;
        let (adaptive, is_stack) = (settings.variant == Variant::Adaptive, data.shape.images.is_some());
        let (family, with_effects) = (options.family(settings, is_stack), options.has_effects(settings, is_stack));
        check_suits(data, family, adaptive)?;
        let (by_row, log_constant) = restated(data, family)?;
        let counts = Sides([by_row.clone(), by_row.transposed()]);
        let [rows, columns] = lines_with_values(&counts)?;
        let (coding, terms) = Coding::learn(&data.covariates, data.shape.rows)?;

        let (most, mut notes) = ((rows - terms.nrows()).min(columns) - usize::from(with_effects), Vec::new());
        let truncation = match (options.dimensions, settings.max_dimensions.unwrap_or(BASIC_COMPONENTS)) {
            (Some(dimensions), _) => Truncation::exactly(dimensions, settings, most)?,
            _ if adaptive => Truncation::adaptive(settings, most.max(1), &mut notes),
            (_, components) if components < rows.min(columns) => Truncation::Cap(components),
            (_, components) => Truncation::Exactly(components),
        };
        let checked = checked_rows(data.shape.rows, data.shape.columns);
        let kept_terms = row_major(terms.slice(s![.., ..;terms.ncols().div_ceil(SIMULATED_FROM)]));
        let description = Description {
            question: if is_stack { Question::MeanImage } else { Question::CountTable },
            shape: data.shape,
            truncation,
            components: truncation.most(),
            scouted_work: None,
            reported: options.dimensions,
            threshold: detection_threshold(rows, columns),
            cells: data.counts.shape().iter().product(),
            lines: data.shape.rows + data.shape.columns,
            family: Family::Counts { with_exposure: data.with_exposure },
            context: RowContext { count_family: Some(family), coding, terms: kept_terms, ..RowContext::default() },
            sample: data.sample.clone(),
            sample_exposure: data.sample_exposure.clone(),
            sample_covariates: data.covariates.select(&checked),
            observed_mean: if family == CountFamily::Binomial {
                data.means(&data.counts.transposed())
            } else {
                data.means(&counts[Side::Columns])
            },
            notes,
        };

        let (priors, (lines, margins, column_histograms)) = (settings.priors, arrange(&counts, family, with_effects));
        let problem = CountProblem {
            lines,
            family,
            histogram: data.histogram.clone(),
            log_constant,
            column_histograms,
            stray_laws: Vec::new(),
            margins,
            counts: counts[Side::Rows].clone(),
            terms,
            threshold: description.threshold,
            is_stack,
            with_effects,
            priors,
            rule: options.acceptance,
            shared_preconditioner: options.shared_preconditioner,
        };
        let weighting = if adaptive { Weighting::scaled_stick(&priors) } else { Weighting::Stick };
        let prior = WeightPrior {
            weighting,
            effect_scale: (with_effects || !problem.terms.is_empty()).then_some(priors.effect_scale),
            length_rule: options.length_acceptance,
        };
        Ok(Self { problem: Arc::new(problem), prior, scouted: None, description })
    }

    /// The same with a warm state, if the model is adaptive.
    pub(crate) fn scouted(mut self, settings: &Settings) -> Result<Self, Error> {
        if settings.variant == Variant::Basic {
            return Ok(self);
        }
        let problem = Arc::get_mut(&mut self.problem).expect("no chain has started");
        problem.stray_laws = problem.column_histograms.iter().map(StrayCounts::for_column).collect();
        let description = &mut self.description;
        let state = scout(&self.problem, self.prior, description.truncation, settings)?;
        (description.components, description.scouted_work) = (state.factors.free.len(), Some(state.work()));
        let lone = typical_shared_signal(&state.likelihood, &state.factors).lone_lines;
        for ((side, kind), outliers) in
            [(Side::Rows, "row"), (Side::Columns, "column")].into_iter().zip(state.likelihood.outliers.iter().cycle())
        {
            let is_wild = |&line: &usize| {
                lone.contains(&(side, line))
                    || outliers.left_out[side].get(line).len() as f64
                        > STRAY_LINE * state.factors.lines[side.other()] as f64
            };
            let lines: Vec<String> =
                (0..state.factors.lines[side]).filter(is_wild).map(|line| (line + 1).to_string()).collect();
            description.notes.extend(
                (!lines.is_empty())
                    .then(|| format!("Discounted, for being like no other: {}.", list(kind, lines.into_iter()))),
            );
        }
        Ok(Self { scouted: Some(state), ..self })
    }
}

impl Model for CountModel {
    type Likelihood = Counts;

    fn description(&self) -> &Description {
        &self.description
    }

    fn density(&self, start: &State<Counts>) -> Box<dyn Density<Counts>> {
        match CountDensity::new(start) {
            Some(density) => Box::new(density),
            None => Box::new(CellwiseCounts::new(start)),
        }
    }

    fn start(&self, components: usize, rng: &mut ChainRng) -> Result<State<Counts>, Error> {
        Ok(match &self.scouted {
            Some(scouted) => fork(scouted, components, rng),
            None => start_counts(&self.problem, self.prior, components, rng),
        })
    }
}
