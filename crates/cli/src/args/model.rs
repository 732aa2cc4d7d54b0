//! The options of the two commands that fit.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use stickbreak_io::ReadOptions;
use stickbreak_zoo::{
    BayesianPca, CountNoise, Estimator, Factorization, Method, RealNoise, Rotation, Treatment, Until, Variant,
};

use super::InputArgs;

const MODEL: &str = "Model";
const RESULTS: &str = "Results";
const SAMPLING: &str = "Sampling";

#[derive(Args)]
pub(crate) struct FitArgs {
    /// The folder to write the fit to
    #[arg(long, value_name = "DIR")]
    pub(crate) out: PathBuf,

    /// The form of the model
    #[arg(long, help_heading = MODEL, default_value = "adaptive")]
    model: ModelArg,
    /// Where the stick is cut [default: from the data, growing as needed; 30 for basic]
    #[arg(long, help_heading = MODEL, value_name = "K")]
    max_dimensions: Option<NonZeroUsize>,

    /// Columns whose effects are fitted and not counted; add =numeric or =categorical to say which one is
    #[arg(long, help_heading = MODEL, value_name = "NAMES", value_delimiter = ',')]
    covariates: Vec<String>,

    /// How the factors are rotated
    #[arg(long, help_heading = RESULTS, default_value = "oblimin")]
    rotation: RotationArg,
    /// Give scores of unit variance [default: scaled by their dimension's size]
    #[arg(long, help_heading = RESULTS)]
    whiten: bool,

    /// How to explore the posterior
    #[arg(long, help_heading = SAMPLING, default_value = "auto")]
    method: MethodArg,
    /// When to stop
    #[arg(long, help_heading = SAMPLING, default_value = "settled")]
    until: UntilArg,
    /// The number of chains [default: 4, or 2 for a large table that may stop once settled]
    #[arg(long, help_heading = SAMPLING, value_name = "N")]
    chains: Option<NonZeroUsize>,
    /// The exact number of draws per chain [default: as --until says]
    #[arg(long, help_heading = SAMPLING, value_name = "N")]
    draws: Option<NonZeroUsize>,
    /// The exact number of warm-up steps per chain [default: until the chains agree]
    #[arg(long, help_heading = SAMPLING, value_name = "N")]
    warmup: Option<usize>,
    /// The most sweeps or gradients per chain, before giving up on converging [default: from the data's size]
    #[arg(long, help_heading = SAMPLING, value_name = "N")]
    budget: Option<NonZeroUsize>,
    /// The seed of the random numbers
    #[arg(long, help_heading = SAMPLING, default_value_t = 1)]
    seed: u64,

    #[command(flatten)]
    pub(crate) input: InputArgs,
}

#[derive(Args)]
pub(crate) struct PcaArgs {
    #[command(flatten)]
    pub(crate) fit: FitArgs,
    /// Exactly this many components; --model basic needs it
    #[arg(long, help_heading = MODEL, value_name = "K", required_if_eq("model", "basic"), conflicts_with = "max_dimensions")]
    dimensions: Option<NonZeroUsize>,
    /// The noise about the signal, in the adaptive model
    #[arg(long, help_heading = MODEL, default_value = "robust")]
    noise: RealNoiseArg,
    /// Take these columns as real, log or ordinal, as in q1:q9,age=ordinal; may be repeated
    #[arg(long, help_heading = MODEL, value_name = "NAMES=HOW", value_parser = treatment)]
    treat: Vec<(Vec<String>, Treatment)>,
    /// INPUT is a correlation or covariance matrix of this many rows
    #[arg(long, help_heading = "Reading a table", value_name = "N")]
    observations: Option<usize>,
}

#[derive(Args)]
pub(crate) struct FactorizeArgs {
    #[command(flatten)]
    pub(crate) fit: FitArgs,
    /// Exactly this many components
    #[arg(long, help_heading = MODEL, value_name = "K", conflicts_with = "max_dimensions")]
    dimensions: Option<NonZeroUsize>,
    /// Give rows and columns effects that are not counted as dimensions [default for an adaptive table]
    #[arg(long, help_heading = MODEL, conflicts_with = "no_effects")]
    effects: bool,
    /// Use the intercept alone [default for a stack, and for basic]
    #[arg(long, help_heading = MODEL)]
    no_effects: bool,
    /// The distribution of a count about its mean [default: negative-binomial; poisson for basic]
    #[arg(long, help_heading = MODEL)]
    noise: Option<NoiseArg>,
    /// A column of known factors, one per row or image, that multiply its means
    #[arg(long, help_heading = MODEL, value_name = "NAME")]
    exposure: Option<String>,
    /// For an INPUT with the columns row, col, sum and count: a table with the columns value and count
    #[arg(long, help_heading = "Reading a reduced stack", value_name = "FILE")]
    histogram: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModelArg {
    /// Learns the scale and the noise, and suits any data
    Adaptive,
    /// The published model, exactly
    Basic,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodArg {
    /// The fastest exact method
    Auto,
    /// Exact and fast
    Gibbs,
    /// Exact, but slow unless the data are small
    Nuts,
    /// Quick and approximate
    Advi,
}

#[derive(Clone, Copy, ValueEnum)]
enum RotationArg {
    /// Lets the factors correlate
    Oblimin,
    /// Keeps them uncorrelated
    Varimax,
}

#[derive(Clone, Copy, ValueEnum)]
enum NoiseArg {
    Poisson,
    NegativeBinomial,
    /// Successes out of a known number of trials, which --exposure gives
    Binomial,
}

#[derive(Clone, Copy, ValueEnum)]
enum RealNoiseArg {
    /// Allows for noisy rows, stray cells, ratings, floors and log scales
    Robust,
    /// Plain normal noise on the values as they are
    Gaussian,
}

#[derive(Clone, Copy, ValueEnum)]
enum UntilArg {
    /// A cheap fit converges; a costly one stops once its answer is known
    Settled,
    /// Go on until every dimension has converged
    Converged,
}

fn treatment(text: &str) -> Result<(Vec<String>, Treatment), &'static str> {
    const FORM: &str = "give names and then =real, =log or =ordinal, such as income,rent=log";
    let (names, how) = text.rsplit_once('=').filter(|(names, _)| !names.is_empty()).ok_or(FORM)?;
    let treatment = match how {
        "real" => Treatment::Real,
        "log" => Treatment::Log,
        "ordinal" => Treatment::Ordinal,
        _ => return Err(FORM),
    };
    Ok((names.split(',').map(String::from).collect(), treatment))
}

impl FitArgs {
    fn read_options(&self) -> ReadOptions {
        ReadOptions { covariates: self.covariates.clone(), ..self.input.options() }
    }

    fn estimator<Options: Default>(&self) -> Estimator<Options> {
        let chains = self.chains.map(NonZeroUsize::get);
        let mut estimator = chains.into_iter().fold(Estimator::new().seed(self.seed), Estimator::chains);
        let settings = &mut estimator.settings;
        settings.variant = match self.model {
            ModelArg::Adaptive => Variant::Adaptive,
            ModelArg::Basic => Variant::Basic,
        };
        settings.method = match self.method {
            MethodArg::Auto => Method::Auto,
            MethodArg::Gibbs => Method::Gibbs,
            MethodArg::Nuts => Method::Nuts,
            MethodArg::Advi => Method::Advi,
        };
        settings.rotation = match self.rotation {
            RotationArg::Oblimin => Rotation::Oblimin,
            RotationArg::Varimax => Rotation::Varimax,
        };
        settings.until = match self.until {
            UntilArg::Settled => Until::Settled,
            UntilArg::Converged => Until::Converged,
        };
        settings.whiten = self.whiten;
        settings.max_dimensions = self.max_dimensions.map(NonZeroUsize::get);
        settings.draws = self.draws.map(NonZeroUsize::get);
        settings.budget = self.budget.map(NonZeroUsize::get);
        settings.warmup = self.warmup;
        estimator
    }
}

impl PcaArgs {
    pub(crate) fn model(&self) -> BayesianPca {
        let mut model: BayesianPca = self.fit.estimator();
        model.options.dimensions = self.dimensions.map(NonZeroUsize::get);
        model.noise(match self.noise {
            RealNoiseArg::Robust => RealNoise::Robust,
            RealNoiseArg::Gaussian => RealNoise::Gaussian,
        })
    }

    pub(crate) fn read_options(&self) -> ReadOptions {
        let treatments = self.treat.iter().flat_map(|(names, how)| names.iter().map(|name| (name.clone(), *how)));
        ReadOptions { treatments: treatments.collect(), observations: self.observations, ..self.fit.read_options() }
    }
}

impl FactorizeArgs {
    pub(crate) fn model(&self) -> Factorization {
        let mut model: Factorization = self.fit.estimator();
        model.options.dimensions = self.dimensions.map(NonZeroUsize::get);
        model.options.effects = (self.effects || self.no_effects).then_some(self.effects);
        model.options.noise = self.noise.map(|noise| match noise {
            NoiseArg::Poisson => CountNoise::Poisson,
            NoiseArg::NegativeBinomial => CountNoise::NegativeBinomial,
            NoiseArg::Binomial => CountNoise::Binomial,
        });
        model
    }

    pub(crate) fn read_options(&self) -> ReadOptions {
        ReadOptions { exposure: self.exposure.clone(), histogram: self.histogram.clone(), ..self.fit.read_options() }
    }
}
