//! Ten posteriors of posteriordb (Magnusson, Bürkner, Vehtari and contributors), written as a user would write them.
//!
//! Each model's fields are those of its `data.json`. Ten more, of harder kinds, are [`simulated`].

mod latent;
mod regression;
pub mod simulated;
mod time_series;

pub use latent::{EightSchools, GaussianMixture, PoissonProcess};
pub use regression::{Diamonds, KidScore, Kilpisjarvi, LinearRegression, Mesquite};
use serde::de::DeserializeOwned;
use stickbreak_model::Model;
pub use time_series::{Autoregression, Garch};

/// One posterior of the collection.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Its name, which is that of its folder in posteriordb unless it is simulated.
    pub name: &'static str,
    /// Makes the model from the text of its `data.json`.
    pub load: fn(&str) -> serde_json::Result<Box<dyn Model>>,
    /// The target acceptance, where the default is known to diverge.
    pub target_acceptance: Option<f64>,
}

const fn entry<M: Model + DeserializeOwned + 'static>(name: &'static str) -> Entry {
    Entry { name, load: |text| Ok(Box::new(serde_json::from_str::<M>(text)?)), target_acceptance: None }
}

/// All ten.
pub const ENTRIES: [Entry; 10] = [
    entry::<EightSchools>("eight_schools-eight_schools_noncentered"),
    entry::<KidScore>("kidiq-kidscore_interaction"),
    entry::<LinearRegression>("sblrc-blr"),
    entry::<Mesquite>("mesquite-logmesquite"),
    entry::<Kilpisjarvi>("kilpisjarvi_mod-kilpisjarvi"),
    entry::<Autoregression>("arK-arK"),
    entry::<Garch>("garch-garch11"),
    Entry { target_acceptance: Some(0.95), ..entry::<PoissonProcess>("gp_pois_regr-gp_pois_regr") },
    entry::<GaussianMixture>("low_dim_gauss_mix-low_dim_gauss_mix"),
    entry::<Diamonds>("diamonds-diamonds"),
];
